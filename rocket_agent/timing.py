"""The delays of a world, which controllers, scorers and relabelling allow for."""

from dataclasses import dataclass

from rocket_agent.errors import InputError
from rocket_agent.game import SERVER_DELAY


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The part of a `WorldSpec` that declares delays, in ticks. The defaults are Minecraft's.

    Attributes:
        server_delay: From an action to its server-side effects: counters, a station's `screen_open`, a
            crafting result, damage to a mob.
        report_delay: The most ticks until the inventory and the counters show an action. It is raised to
            `server_delay` if it is lower.

    Raises:
        InputError: `server_delay` is negative.
    """

    server_delay: int = SERVER_DELAY
    report_delay: int = 0

    def __post_init__(self) -> None:
        if self.server_delay < 0:
            raise InputError(f"server_delay must not be negative, but is {self.server_delay}.")
        object.__setattr__(self, "report_delay", max(self.report_delay, self.server_delay))

    @property
    def sync_ticks(self) -> int:
        """Ticks until the effects of the last action have been reported."""
        return self.report_delay + 2


def get_timing(world: object) -> Timing:
    """Return the delays that `world.spec` declares, or Minecraft's if `world` has no `WorldSpec`."""
    spec = getattr(world, "spec", None)
    return spec if isinstance(spec, Timing) else Timing()
