"""The request that an explorer receives, and the moves that it can return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from rocket_agent.game import Pose
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import Interact, Step


@dataclass(frozen=True)
class LookAround:
    """Rotate in place, and query the localizer at each quarter turn."""

    also: tuple[str, ...] = ()  # additional targets, which are recorded as sightings or viewpoints


@dataclass(frozen=True)
class Walk:
    """Have the policy approach the position (`x`, `z`), while the localizer checks for the target."""

    x: float
    z: float


@dataclass(frozen=True)
class Descend:
    """Dig a shaft down to the height `y`. Digging stops before lava."""

    y: int


@dataclass(frozen=True)
class Tunnel:
    """Dig `length` blocks along the axis nearest to `yaw`, checking the walls and bridging gaps."""

    yaw: float
    length: int
    also: tuple[str, ...] = ()  # additional targets, which are recorded in `SpatialMemory.viewpoints`
    blind: bool = False  # continue while the target is visible, for example if it is unreachable on foot


@dataclass(frozen=True)
class Climb:
    """Dig and build upward to the height `y` and, if `to_the_sky`, on until no block is overhead."""

    y: int
    to_the_sky: bool = True


@dataclass(frozen=True)
class Stairs:
    """Dig a staircase upward along the axis nearest to `yaw`, until the player is in the open."""

    yaw: float


@dataclass(frozen=True)
class DigToTarget:
    """Measure where the target toward `yaw` is, and dig, bridge and climb until it is next to the player."""

    yaw: float


@dataclass(frozen=True)
class Fetch:
    """Obtain `items`, which the search needs, and then continue the search."""

    items: Mapping[str, int]


Move: TypeAlias = LookAround | Walk | Descend | Tunnel | Climb | Stairs | DigToTarget | Fetch


@dataclass(frozen=True)
class Search:
    """The state of a search, as passed to `Explorer.next_move`."""

    step: Interact  # the step whose target is not visible
    pose: Pose
    inventory: Mapping[str, int]
    places: SpatialMemory
    looked: bool  # every direction has been checked from this position
    hindered: bool  # the previous move was blocked
    seed: int  # derived from the episode's seed; different for each move
    # False for a task's explicit steps: they score the policy, so no script may dig to the target.
    may_dig: bool = True
    advice: float | None = None  # a suggested yaw, toward a target that was lost or not reached
    later: Sequence[Step] = ()  # the remaining steps of the plan
    snags: int = 0  # consecutive failures to reach that target; 0 if `advice` is not toward a target
    # Returns the yaw that the planner prefers, or None. It may call a model, so call it only when needed.
    request_advice: Callable[[], float | None] = field(default=lambda: None, compare=False, repr=False)
