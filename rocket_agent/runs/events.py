"""The events of a trace: one model for each value of a line's `event` key.

Field names are the stored keys. Adding a field with a default keeps `TRACE_FORMAT`; any other change
increments it and needs a migration in `parse_event`.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, ValidationError

from rocket_agent.errors import FailureCause
from rocket_agent.game import Interaction, Point, Pose, Vector
from rocket_agent.runs.result import Outcome
from rocket_agent.steps import Mark, Step

TRACE_FORMAT = 1

# Why a rollout stopped: the step's condition holds, the target or another object was mined or killed, the
# tracker lost the target, the player makes no progress, or the tracker's `interval` elapsed.
StopReason: TypeAlias = Literal["done", "harvested", "wrong", "lost", "stuck", "stale"]
StepStatus: TypeAlias = Literal["waiting", "running", "retrying", "done", "skipped", "failed"]


class TraceEvent(BaseModel):
    """An event of any name. Events that a user's part or node logs have this type, with extra fields."""

    model_config = ConfigDict(frozen=True, extra="allow")

    tick: int = 0  # set by the episode when the event is emitted
    event: str

    def get_payload(self) -> dict[str, Any]:
        """Return the fields that were set, without `tick` and `event`."""
        stored_keys = self.model_fields_set - {"tick", "event"}
        return {key: value for key, value in self if key in stored_keys}


class PlanEvent(TraceEvent):
    """The planner returned `steps` for `goal`."""

    event: Literal["plan"] = "plan"
    goal: str
    inventory: dict[str, int]
    steps: list[str]


class ReasoningEvent(TraceEvent):
    """The planner's model explained a plan or a search direction. `reflection` is on a failure before it."""

    event: Literal["reasoning"] = "reasoning"
    purpose: str
    reasoning: str = ""
    reflection: str = ""


class PlanRejectedEvent(TraceEvent):
    """A reply of the planner's model was unusable."""

    event: Literal["plan_rejected"] = "plan_rejected"
    fault: str


class GoalCheckEvent(TraceEvent):
    """The planner ended a free-language goal, for which it had stated `condition`."""

    event: Literal["goal_check"] = "goal_check"
    goal: str
    condition: str
    is_met: bool


class StepEvent(TraceEvent):
    """The loop started a step."""

    event: Literal["step"] = "step"
    step: Step


class StepFailedEvent(TraceEvent):
    """A step failed in the node `stage`, and the loop returns to `plan`."""

    event: Literal["step_failed"] = "step_failed"
    stage: str
    failure: str  # the step and the message, for display
    cause: FailureCause = "error"


class LocateEvent(TraceEvent):
    """The localizer returned `points` for `target`."""

    event: Literal["locate"] = "locate"
    target: str
    points: list[Point]


class SegmentEvent(TraceEvent):
    """The tracker was prompted at `mark`, and returned a mask of `area` pixels."""

    event: Literal["segment"] = "segment"
    mark: Mark
    area: int


class InstructionEvent(TraceEvent):
    """A text policy was given the goal `text`."""

    event: Literal["instruction"] = "instruction"
    text: str


class VerifyEvent(TraceEvent):
    """The `verify` node ran after a rollout that stopped for the reason `ending`."""

    event: Literal["verify"] = "verify"
    ending: StopReason
    pose: Pose


class ExploreEvent(TraceEvent):
    """The explorer chose a move. The other fields are those of its class in `rocket_agent.search`."""

    event: Literal["explore"] = "explore"
    move: str
    x: float | None = None
    y: int | float | None = None
    z: float | None = None
    yaw: int | float | None = None
    length: int | float | None = None
    also: tuple[str, ...] | None = None
    blind: bool | None = None
    to_the_sky: bool | None = None
    items: dict[str, int] | None = None
    pose: Pose


class InterruptionEvent(TraceEvent):
    """An assist interrupted the current step to run the node `node`."""

    event: Literal["interruption"] = "interruption"
    node: str


class InventoryEvent(TraceEvent):
    """The inventory changed."""

    event: Literal["inventory"] = "inventory"
    inventory: dict[str, int]


class StationLeftEvent(TraceEvent):
    """A crafting table or furnace could not be retrieved from the position `place`."""

    event: Literal["station_left"] = "station_left"
    item: str
    place: Vector


class TaskStepEvent(TraceEvent):
    """The task step at the path `step` changed its status."""

    event: Literal["task_step"] = "task_step"
    step: str
    status: StepStatus
    reason: str | None = None


class ModelCallEvent(TraceEvent):
    """`part` called a model. The prompt, the reply or the error are extra fields."""

    event: Literal["model_call"] = "model_call"
    part: str
    model: str | None = None
    input_tokens: int | None = None
    cached_input_tokens: int | None = None  # among `input_tokens`
    output_tokens: int | None = None


class FeatureDroppedEvent(TraceEvent):
    """A model server rejected the request field `feature`, which later requests omit."""

    event: Literal["feature_dropped"] = "feature_dropped"
    feature: str


class PersonEvent(TraceEvent):
    """A guide gave a command. `order` is its class in `rocket_agent.graphs.guide`."""

    event: Literal["person"] = "person"
    order: str
    frame: int | None = None
    cue: dict[str, Any] | None = None
    interaction: Interaction | None = None
    down: float | None = None
    right: float | None = None
    item: str | None = None
    step: Step | None = None


class ReportEvent(TraceEvent):
    """How a guide's command ended."""

    event: Literal["report"] = "report"
    report: str


class UnsavedAnswersEvent(TraceEvent):
    """The run paused with `answers` given since its last checkpoint, which a resume asks for again."""

    event: Literal["unsaved_answers"] = "unsaved_answers"
    answers: list[bool]


class ResumeEvent(TraceEvent):
    """The run continued from a checkpoint. `exact` is False if the world could not be restored."""

    event: Literal["resume"] = "resume"
    parts: dict[str, str]
    exact: bool


class EndEvent(TraceEvent):
    """The episode ended."""

    event: Literal["end"] = "end"
    outcome: Outcome
    reason: str


EVENT_TYPES = {model.model_fields["event"].default: model for model in TraceEvent.__subclasses__()}


def parse_event(line: Mapping[str, Any]) -> TraceEvent:
    """Return a line of a trace as its model, or as a plain `TraceEvent` if it matches none."""
    if model := EVENT_TYPES.get(line["event"]):
        with suppress(ValidationError):  # a user's event may reuse a built-in name
            return model.model_validate(line)
    return TraceEvent.model_validate(line)
