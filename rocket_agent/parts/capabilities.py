"""Optional protocols that a part may implement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from rocket_agent.game import Action, Frame, Interaction, Mask
from rocket_agent.parts import Episode, Planner, Situation, World
from rocket_agent.scene import Scene


@runtime_checkable
class SupportsGoalCheck(Protocol):
    """A planner that can detect an unreachable goal without a model call."""

    def check_goal(self, situation: Situation) -> None:
        """Raise `InputError` with the cause if the goal of `situation` is unreachable."""


@runtime_checkable
class SupportsTargetCheck(Protocol):
    """A localizer with a fixed vocabulary."""

    def check_target(self, description: str) -> None:
        """Raise `InputError` if `locate` can never find `description`."""


@runtime_checkable
class SupportsViewSelection(Protocol):
    """A planner that chooses where to search."""

    def choose_view(self, target: str, views: Sequence[Frame]) -> int | None:
        """Return the index of the frame in `views` in whose direction to search for `target`, or None.

        If the method has a parameter `search`, it also receives a `SearchContext`.
        """


@runtime_checkable
class SupportsSceneCheck(Protocol):
    """A world that can validate a scene without starting."""

    def lacks(self, scene: Scene) -> list[str]:
        """Return one message for each feature of `scene` that this world does not support."""


@dataclass(frozen=True)
class Capabilities:
    """The ids that a world supports in a scene. Each set may be a superset, but not a subset."""

    blocks: frozenset[str]
    obtainable_items: frozenset[str]
    placeable_items: frozenset[str]
    usable_items: frozenset[str]  # those that the `use_item` counters count
    statistics: frozenset[str]  # those that the `custom` counters count
    mobs: frozenset[str] | None = None  # None leaves them to `WorldSpec.resources`


@runtime_checkable
class SupportsCapabilities(Protocol):
    """A world that implements only part of Minecraft, and can say which part without starting."""

    def get_capabilities(self, scene: Scene) -> Capabilities:
        """Return what the world supports in `scene`."""


@runtime_checkable
class SupportsCommands(Protocol):
    """A world that runs slash commands between ticks."""

    def command(self, text: str) -> None:
        """Run the slash command `text`."""


@runtime_checkable
class Privileged(Protocol):
    """A part that acts on the world's ground truth. A run with one is marked `privileged`."""

    def attach(self, world: World) -> None:
        """Raise `InputError` if this world has no ground truth."""


@runtime_checkable
class SupportsEpisodeStart(Protocol):
    """A part with per-episode state, such as a budget or a log of model calls."""

    def begin(self, episode: Episode) -> None: ...


@runtime_checkable
class Restorable(Protocol):
    """A part whose state is stored in checkpoints, as JSON-serializable data."""

    def snapshot(self) -> Any: ...

    def restore(self, snapshot: Any) -> Any:
        """Load `snapshot`. A world returns its observation. Any other part is restored after `begin`."""


@runtime_checkable
class HasResources(Protocol):
    """A world in which only these blocks and mobs occur."""

    resources: frozenset[str] | None


@runtime_checkable
class HasInterval(Protocol):
    """A tracker that sets the number of ticks between two localizer calls."""

    interval: int


@runtime_checkable
class ReplansFreely(Protocol):
    """A planner that, if this is true, is cheap enough to be called again after every interaction."""

    replans_freely: bool


@runtime_checkable
class HasRulePlanner(Protocol):
    """A planner whose `Obtain` steps are planned by `rule_planner`, and not by the default `recipes`."""

    rule_planner: Planner


@runtime_checkable
class SupportsGoalFrame(Protocol):
    """A policy whose `PolicySpec.conditioning` is "goal_frame"."""

    def set_goal_frame(self, frame: Frame, mask: Mask, interaction: Interaction) -> None:
        """Make `interaction` on `mask` in `frame`, which may be an earlier one, the goal until `reset`."""


@runtime_checkable
class SupportsInstruction(Protocol):
    """A policy whose `PolicySpec.conditioning` is "text"."""

    def set_instruction(self, instruction: str) -> None:
        """Make `instruction` the goal until `reset`."""


@runtime_checkable
class SupportsActionRecord(Protocol):
    """A policy that takes its previous action as an input."""

    def record_action(self, action: Action) -> None:
        """Receive the `action` that was played for the last `act`, which an assist may have changed."""


@dataclass(frozen=True)
class TargetPrediction:
    """Where a policy sees its target. Coordinates are fractions of the frame's width and height."""

    visibility: float  # a probability
    point: tuple[float, float]  # x, y
    box: tuple[float, float, float, float]  # left, top, right, bottom


@runtime_checkable
class PredictsTarget(Protocol):
    """A goal-frame policy that locates its target in the frame of each `act`."""

    target_prediction: TargetPrediction | None
