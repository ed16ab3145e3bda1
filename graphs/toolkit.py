"""The whole agent as LangChain tools: perception, recipes, and one tool for each kind of step."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from langchain_core.tools import BaseTool
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, create_model

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError, StepError
from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Point
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.single_step import run_single_step
from rocket_agent.graphs.loop.situation import FrameHistory, build_player_status
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.rules import parse_item_id
from rocket_agent.spatial.camera import get_compass_direction
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import START_WAYPOINT, STEP_TYPES, BaseStep, Interact, Mark, Target
from rocket_agent.tasks import Task
from rocket_agent.tasks.validation import find_task_errors
from rocket_agent.tools.langchain import locate_tool, recipe_tool, track_tool
from rocket_agent.tools.langchain.base import (
    ToolArguments,
    ToolOutput,
    attach_image,
    create_tool,
    format_validation_error,
)


class Until(BaseModel):
    """Each field maps ids or tags to counts. All but `has` count from the start of the call."""

    model_config = ConfigDict(extra="forbid")

    has: dict[str, PositiveInt] = Field({}, description="Totals in the inventory, such as {'#logs': 3}.")
    mined: dict[str, PositiveInt] = Field({}, description="Blocks mined.")
    killed: dict[str, PositiveInt] = Field({}, description="Mobs killed.")
    used: dict[str, PositiveInt] = Field({}, description="Uses or placements of items.")


class InteractArguments(ToolArguments):
    __doc__ = Interact.__doc__

    interaction: Literal["mine", "hunt", "use", "approach"] = Field(
        description="`use` applies the held item, or opens a door or chest."
    )
    target: Target
    until: Until | None = Field(None, description="When to stop. It is required to mine or hunt.")
    hold: str | None = Field(None, description="The item to hold. Stone and ores need a good enough pickaxe.")
    point: Annotated[list[int], Field(min_length=2, max_length=2)] | None = Field(
        None, description="The target's [x, y] pixel in the current frame, if known."
    )


class ObserveArguments(ToolArguments):
    """Get the player's position, health, food, inventory and waypoints, and the current view."""


class _StepRunner:
    """Runs one step at a time through the agent's graph, and keeps the graph's state between steps."""

    def __init__(self, context: Context, sources: SourceIndex) -> None:
        self._context, self._sources = context, sources
        self._state: dict[str, Any] = {
            "spatial_memory": SpatialMemory(),
            "spots": {START_WAYPOINT: list(context.player.observation.pose.position)},
        }

    def describe_player(self, images: bool) -> ToolOutput:
        context, player = self._context, self._context.player
        observation, status = player.observation, build_player_status(context, cast(AgentState, self._state))
        pose, surface_y = status.pose, status.memory.descent_start_y
        description = {
            "tick": player.tick,
            "ticks_left": status.remaining_ticks,
            "position": dict(
                zip(("east", "up", "south"), (round(axis, 1) for axis in pose.position), strict=True)
            ),
            "facing": get_compass_direction(pose.yaw),
            "depth": 0 if surface_y is None else round(surface_y - pose.y),
            "health": status.health,
            "food": status.food,
            "held": observation.held and observation.held.item,
            "inventory": observation.inventory + context.crafter.stations,
            "waypoints": {name: list(map(round, position)) for name, position in status.waypoints.items()},
            "frame_size": [FRAME_WIDTH, FRAME_HEIGHT],
        }
        return attach_image(json.dumps(description), context.frame) if images else json.dumps(description)

    def run_interaction(self, until: Until | None = None, point: Point | None = None, **fields: Any) -> str:
        if point and not (0 <= point[0] < FRAME_WIDTH and 0 <= point[1] < FRAME_HEIGHT):
            raise InputError(f"`point` is outside the {FRAME_WIDTH}×{FRAME_HEIGHT} frame.")
        mark = Mark(tick=self._context.player.tick, point=point) if point else None
        step = Interact(until=until and _convert_to_condition(until), mark=mark, **fields)
        if not (step.until or step.is_self_terminating):
            raise InputError(f"To {step.interaction}, give `until`, such as {{'has': {{'#logs': 1}}}}.")
        return self._run_step(self._sources.add_postprocessing(step.parse_item_names()))

    def run_step_of_type(self, step_type: type[BaseStep], **fields: Any) -> str:
        try:
            step = step_type(**fields)
        except ValidationError as error:
            raise InputError(format_validation_error(error)) from None
        return self._run_step(step.parse_item_names())

    def _run_step(self, step: BaseStep) -> str:
        """Return a report of the completed `step`. Raises `StepError` with the cause if it fails."""
        try:
            run_single_step(self._context, self._state, step)
        except StepError as error:
            raise StepError(f"Failed: {error}\n{self._format_status()}") from None
        return f"Done: {step}.\n{self._format_status()}"

    def _format_status(self) -> str:
        player = self._context.player
        inventory = player.observation.inventory + self._context.crafter.stations
        return f"Tick: {player.tick}. Inventory: {json.dumps(inventory)}"


def _convert_to_condition(until: Until) -> Condition:
    items = {
        field: {parse_item_id(name): count for name, count in getattr(until, field).items()}
        for field in ("has", "used")
    }
    condition = Condition.model_validate(until.model_dump() | items)
    for _, message in find_task_errors(Task(success=condition)):
        raise InputError(f"until: {message}")
    return condition


def _create_arguments_model(step_type: type[BaseStep]) -> type[ToolArguments]:
    fields: dict[str, Any] = {
        name: (field.annotation, field) for name, field in step_type.model_fields.items() if name != "kind"
    }
    return create_model(step_type.__name__, __base__=ToolArguments, __doc__=step_type.__doc__, **fields)


def create_tools(
    context: Context, *, images: bool = True, know_how: Path | str | None = None
) -> list[BaseTool]:
    """Return the tools `observe`, `recipe`, `locate` and `track`, and one for each kind of step.

    The tools share their waypoints and spatial memory. A failed step is returned to the model as an error
    message with its cause. The end of the episode is raised, and ends the block of `Agent.episode`.

    Args:
        context: The context of a running episode.
        images: Whether `observe` and `track` return images. False suits a text-only model.
        know_how: A YAML file of additional domain knowledge, for `recipe` and `interact`.
    """
    runner, frames = _StepRunner(context, SourceIndex(know_how)), FrameHistory(context.player)
    return [
        create_tool("observe", ObserveArguments, partial(runner.describe_player, images)),
        recipe_tool(know_how),
        locate_tool(context.perception, frames),
        track_tool(context.tracker, frames, images),
        create_tool("interact", InteractArguments, runner.run_interaction),
        *(
            create_tool(kind, _create_arguments_model(step_type), partial(runner.run_step_of_type, step_type))
            for kind, step_type in STEP_TYPES.items()
            if step_type is not Interact
        ),
    ]
