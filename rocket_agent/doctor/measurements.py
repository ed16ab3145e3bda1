"""Helpers of the live checks."""

from collections.abc import Callable

from rocket_agent.doctor.report import Finding, Verdict
from rocket_agent.player import Player
from rocket_agent.tools.controllers.input import get_confirmation_timeout

CONTROLLER = "doctor"


def measure_ticks_until(player: Player, predicate: Callable[[], bool], timeout: int = 0) -> int | None:
    """Return the ticks that `player` waits until `predicate` is true.

    None after `timeout` ticks, or after the world's confirmation timeout if that is longer.
    """
    for ticks in range(max(timeout + 1, get_confirmation_timeout(player.world_spec))):
        if predicate():
            return ticks
        player.wait(1, CONTROLLER)
    return None


def create_finding(player: Player, check: str, problems: list[str], success_detail: str) -> Finding:
    """Return the finding of `check` with the current frame of `player`. It fails if there are `problems`."""
    verdict = Verdict.FAILED if problems else Verdict.OK
    return Finding(check, verdict, "\n".join(problems) or success_detail, player.observation.frame)
