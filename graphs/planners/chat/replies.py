"""The chat planner's replies, and their conversion to steps and conditions.

Each class in `rocket_agent.steps.Step` is its own reply model, except `Interact`: its `Condition` has open
mappings, which OpenAI's strict `json_schema` does not allow.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from types import NoneType
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, Union, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from rocket_agent.conditions import Condition, Region
from rocket_agent.config.schema import normalize_id
from rocket_agent.errors import make_unknown_name_error
from rocket_agent.game import Interaction
from rocket_agent.graphs.planners.validation import PlanValidationError, resolve_name
from rocket_agent.parts import PlayerStatus
from rocket_agent.rules import BLOCKS, MAX_COUNT, MOBS, parse_item_id
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.spatial.raycast import SCREEN_BLOCKS
from rocket_agent.steps import STEP_TYPES, Interact, Mark

MAX_STEPS = 64
_MAX_REPORTED_ERRORS = 5
_MAX_JSON_CANDIDATES = 200  # opening braces to try in one reply
_WAYPOINT_RADIUS = 3  # cells on each axis
_OPENING_STATS = {block: stat for stat, block in SCREEN_BLOCKS.items()}
_COUNT_FIELDS = [
    name
    for name, field in Condition.model_fields.items()
    if field.annotation == Condition.model_fields["has"].annotation and name != "stats"
]
_INTERACTIONS = [each.value for each in Interaction if each not in (Interaction.CRAFT, Interaction.SWITCH)]


class Until(BaseModel):
    kind: Literal["has", "mined", "killed", "used", "opened"]
    name: str
    count: int = Field(1, ge=1, le=MAX_COUNT)

    def to_condition(self) -> Condition:
        """Return the equivalent `Condition`, or raise `InputError` if `name` is unknown."""
        name = normalize_id(self.name)
        if self.kind == "opened":
            if name not in _OPENING_STATS:
                raise make_unknown_name_error("block with a screen", name, _OPENING_STATS)
            return Condition(stats={_OPENING_STATS[name]: self.count})
        if self.kind == "mined":
            resolve_name("block", name, BLOCKS)
        elif self.kind == "killed":
            resolve_name("mob", name, MOBS)
        else:
            name = parse_item_id(self.name)
        return Condition.model_validate({self.kind: {name: self.count}})


class SuccessClause(Until):
    """One clause of the condition of a whole goal."""

    kind: Literal[*_COUNT_FIELDS, "opened", "at"]  # type: ignore[valid-type]

    def to_goal_condition(self, status: PlayerStatus | None) -> Condition:
        """Return the equivalent `Condition`, for an evaluator that is created at the pose of `status`."""
        if self.kind != "at":
            return self.to_condition()
        if status is None or self.name not in status.waypoints:
            raise make_unknown_name_error("waypoint", self.name, status.waypoints if status else ())
        cells = zip("xyz", get_cell(status.waypoints[self.name]), get_cell(status.pose.position), strict=True)
        ranges = {
            axis: (end - start - _WAYPOINT_RADIUS, end - start + _WAYPOINT_RADIUS)
            for axis, end, start in cells
        }
        return Condition(at=Region(**ranges))


class Pixel(BaseModel):
    tick: int
    x: int
    y: int


class InteractStep(BaseModel):
    __doc__ = Interact.__doc__

    kind: Literal["interact"]
    interaction: Interaction = Field(json_schema_extra={"type": "string", "enum": [*_INTERACTIONS]})
    target: str = Field(description=Interact.model_fields["target"].description)
    hold: str | None = Field(None, description="The item to have in hand.")
    mark: Pixel | None = Field(
        None, description="A pixel on the target in any frame that shows it, counted from the top left."
    )
    until: Until | None = Field(
        None,
        description="`has` is a total in the inventory, and the others count from the step's start. `opened` "
        "is for a chest, crafting_table or furnace. Null ends an approach on arrival, and a use after one.",
    )

    def to_step(self) -> Interact:
        """Return the equivalent `Interact`. Raises `InputError` for an unknown name in `until`."""
        return Interact(
            interaction=self.interaction,
            target=" ".join(self.target.split()),
            until=self.until.to_condition() if self.until else None,
            hold=self.hold or None,
            mark=Mark(tick=self.mark.tick, point=(self.mark.x, self.mark.y)) if self.mark else None,
        )


REPLY_STEP_TYPES: dict[str, type[BaseModel]] = {**STEP_TYPES, "interact": InteractStep}


def _remove_unused_keys(raw_step: Any) -> Any:
    """Without an enforced schema, a model may add a key, or give null for one that is not nullable."""
    if isinstance(raw_step, dict) and (step_type := REPLY_STEP_TYPES.get(str(raw_step.get("kind")))):
        return {
            key: raw_step[key]
            for key, field in step_type.model_fields.items()
            if key in raw_step and (raw_step[key] is not None or NoneType in get_args(field.annotation))
        }
    return raw_step


ReplyStep: TypeAlias = Annotated[  # type: ignore[valid-type]
    Union[*REPLY_STEP_TYPES.values()], Field(discriminator="kind"), BeforeValidator(_remove_unused_keys)
]


class PlanReply(BaseModel):
    reflection: str = ""
    reasoning: str = ""
    impossible: str | None = None
    steps: list[ReplyStep] = Field(max_length=MAX_STEPS)
    success: Annotated[list[SuccessClause], BeforeValidator(lambda clauses: clauses or [])] = []


class ViewReply(BaseModel):
    reasoning: str = ""
    view: int


ReplyT = TypeVar("ReplyT", bound=BaseModel)


def parse_reply(text: str, reply_type: type[ReplyT]) -> ReplyT:
    """Parse the last JSON object in `text` that has the required keys of `reply_type`. The rest is ignored.

    Raises:
        PlanValidationError: `text` has no JSON object, or the object does not match the schema.
    """
    if "{" not in text:
        raise PlanValidationError("It holds no JSON object.")
    required_keys = {name for name, field in reply_type.model_fields.items() if field.is_required()}
    candidates = [source for source, value in _find_json_objects(text) if required_keys <= value.keys()]
    try:
        return reply_type.model_validate_json(
            candidates[-1] if candidates else text[text.find("{") : text.rfind("}") + 1]
        )
    except ValidationError as error:
        errors = [
            f"{'.'.join(map(str, detail['loc'])) or 'reply'}: {detail['msg']}" for detail in error.errors()
        ]
        raise PlanValidationError("\n".join(errors[:_MAX_REPORTED_ERRORS])) from None


def _find_json_objects(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the source and the value of each outermost JSON object in `text`."""
    decoder, end = json.JSONDecoder(), 0
    for _ in range(_MAX_JSON_CANDIDATES):
        if not (match := re.compile(r'\{\s*"').search(text, end)):
            return
        end = match.end()
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(text, match.start())
            yield text[match.start() : end], value
