"""The protocols of an agent's parts, and the values that they receive."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from rocket_agent.conditions import Condition
from rocket_agent.game import Action, Box, Frame, Interaction, Mask, Observation, Point, Pose
from rocket_agent.scene import Scene
from rocket_agent.search import Move, Search
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import CompletedStep, Goal, Step, StepFailure


@runtime_checkable
class World(Protocol):
    """An environment. Construction must be cheap: slow initialization belongs in the first `reset`.

    A world with fewer natural blocks and mobs than Minecraft's overworld lists them in a frozenset,
    `resources`. It may declare other differences in a `WorldSpec`, `spec`.
    """

    def reset(self, seed: int, scene: Scene) -> Observation:
        """Start an episode with `seed` and `scene`, and return its first observation."""

    def step(self, action: Action) -> Observation:
        """Apply `action` for one tick, and return the next observation."""

    def close(self) -> None:
        """Release all resources. This method must be idempotent."""


@runtime_checkable
class Localizer(Protocol):
    def locate(self, frame: Frame, description: str) -> Sequence[Point]:
        """Return candidate points for `description` in `frame`, best first. Empty if it is not visible."""


@dataclass(frozen=True)
class Cue:
    """A segmentation prompt for one object in a frame."""

    points: tuple[Point, ...] = ()
    negatives: tuple[Point, ...] = ()  # points outside the object
    box: Box | None = None
    fixed: bool = False  # the object is static, so a tracker may run its model less often


@runtime_checkable
class Tracker(Protocol):
    """Tracks one object. To prompt on an earlier frame, start there and track the subsequent frames."""

    model_frames: int  # the total number of frames that its model has run on

    def start(self, frame: Frame, cue: Cue) -> Mask | None:
        """Reset, and return the mask that `cue` selects in `frame`, or None if it selects nothing."""

    def track(self, frame: Frame) -> Mask | None:
        """Return the object's mask in the next `frame`, or None while it is lost. It may reappear."""


@runtime_checkable
class Policy(Protocol):
    def reset(self, seed: int) -> None:
        """Clear the recurrent state, and seed action sampling with `seed`."""

    def act(self, frame: Frame, mask: Mask | None, interaction: Interaction | None) -> Action:
        """Return the action for `interaction` on `mask` in `frame`. `mask` is None while it is occluded."""


@dataclass(frozen=True)
class PlayerStatus:
    """The player's state and what it knows of its surroundings."""

    pose: Pose
    health: float
    food: int
    remaining_ticks: int | None  # until the nearest tick limit
    waypoints: Mapping[str, Sequence[float]]  # positions by name
    memory: SpatialMemory


@dataclass(frozen=True)
class SearchContext:
    """The optional argument `search` of a planner's `choose_view`."""

    status: PlayerStatus
    yaws: Sequence[float]  # of each view
    elapsed_ticks: int  # of the step that searches


@dataclass(frozen=True)
class Situation:
    """The input of `Planner.plan`."""

    goal: Goal
    inventory: Mapping[str, int]  # stations that the crafter has placed count as held
    resources: frozenset[str] | None = None  # blocks and mobs to be found; None for Minecraft's overworld
    completed_steps: Sequence[CompletedStep] = ()  # oldest first
    step_failures: Sequence[StepFailure] = ()  # oldest first
    # A few frames by tick, ending with the current one. Empty when there is no world, as in `plan`.
    frames: Mapping[int, Frame] = field(default_factory=dict)
    localizer: Localizer | None = None
    tracker: Tracker | None = None
    frame_history: Mapping[int, Frame] = field(default_factory=dict)  # every recent tick, for `tracker`
    status: PlayerStatus | None = None
    is_after_failure: bool = False  # no step has been completed since the last of `step_failures`
    is_first_plan: bool = True  # for a free-language goal
    success: Condition | None = None  # of the first `Plan` for a free-language goal
    is_success_met: bool = False

    @property
    def accepts_success(self) -> bool:
        """Whether the `success` of a `Plan` for this situation would be used."""
        return self.is_first_plan and self.goal.build_condition() is None

    @property
    def done(self) -> list[str]:
        """The description of each of `completed_steps`."""
        return [completed.description for completed in self.completed_steps]

    @property
    def failures(self) -> list[str]:
        """The description of each of `step_failures`."""
        return [failure.description for failure in self.step_failures]


class Plan(list[Step]):
    """The `steps` that a planner returns, with a condition `success` for a free-language goal.

    The first plan's condition counts from that tick, and the goal cannot end until it holds.
    """

    def __init__(self, steps: Iterable[Step] = (), success: Condition | None = None) -> None:
        super().__init__(steps)
        self.success = success


@runtime_checkable
class Planner(Protocol):
    def plan(self, situation: Situation) -> Sequence[Step]:
        """Return the remaining steps for `situation`. Raises `PlanningError` if the goal is unreachable."""


@runtime_checkable
class Explorer(Protocol):
    def next_move(self, search: Search) -> Move | None:
        """Return the next move of `search`, whose target is not visible. None ends the run as a failure."""


@dataclass(frozen=True)
class Episode:
    """The argument of a part's optional `begin` method."""

    seed: int
    folder: Path | None  # the run directory, if there is one
    log: Callable[[str, Mapping[str, Any]], None]  # adds an event, by name and fields, to the trace
