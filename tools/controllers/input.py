"""Keyboard and mouse input for scripted controllers."""

from collections.abc import Callable

from rocket_agent.game import Action, Observation, Pose
from rocket_agent.parts.specs import WorldSpec
from rocket_agent.player import Player
from rocket_agent.rules import count_matching

_CONFIRMATION_MARGIN = 9  # ticks that a server may take, beyond the report delay
TURN_SPEED = 45.0  # degrees per tick
IDLE = Action()


def get_confirmation_timeout(spec: WorldSpec) -> int:
    """Return the ticks to wait for a change that the server of a world with `spec` must confirm."""
    return spec.report_delay + _CONFIRMATION_MARGIN


class InputController:
    """Sends actions to `player`, which counts their ticks under the name `controller`."""

    def __init__(self, player: Player, controller: str = "crafter") -> None:
        self._player, self._controller = player, controller

    @property
    def observation(self) -> Observation:
        return self._player.observation

    @property
    def pose(self) -> Pose:
        return self.observation.pose

    @property
    def tick(self) -> int:
        return self._player.tick

    @property
    def report_delay(self) -> int:
        """The most ticks by which the inventory and the counters lag behind the frame."""
        return self._player.world_spec.report_delay

    @property
    def confirmation_timeout(self) -> int:
        return get_confirmation_timeout(self._player.world_spec)

    def count_items(self, item_or_tag: str) -> int:
        """Return how many items in the reported inventory match `item_or_tag`."""
        return count_matching(self.observation.inventory, item_or_tag)

    def send_action(self, action: Action) -> None:
        """Send `action` for one tick."""
        self._player.act(action, self._controller)

    def wait_ticks(self, ticks: int) -> None:
        """Send no input for `ticks` ticks."""
        self._player.wait(ticks, self._controller)

    def repeat_action(self, action: Action, ticks: int) -> None:
        """Send `action` for `ticks` ticks."""
        self._player.repeat_action(action, ticks, self._controller)

    def tap_buttons(self, action: Action) -> None:
        """Press the buttons of `action` and release them, because buttons are edge-triggered."""
        self.send_action(action)
        self.wait_ticks(1)

    def wait_until(
        self, predicate: Callable[[], bool], ticks: int | None = None, action: Action = IDLE
    ) -> bool:
        """Send `action` until `predicate` is true. Return False if that takes more than `ticks` ticks.

        The default of `ticks` is `confirmation_timeout`.
        """
        for _ in range(self.confirmation_timeout if ticks is None else ticks):
            if predicate():
                return True
            self.send_action(action)
        return predicate()

    def turn_camera(self, pitch: float, yaw: float) -> None:
        """Turn to the absolute `pitch` and `yaw`, at `TURN_SPEED`."""
        self._player.turn_camera(pitch, yaw, self._controller, TURN_SPEED)
