"""The executor of `Build`."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from rocket_agent.blueprint import SURVEY_RADIUS, Blueprint
from rocket_agent.errors import StepError
from rocket_agent.game import Cell
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.steps.stations import try_retrieve_station
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.steps import Build, GoTo, Obtain, Step
from rocket_agent.tools.building.builder import Builder, BuildProgress, MissingItemsError
from rocket_agent.tools.building.materials import DEFAULT_SCAFFOLD_ITEM, find_missing_materials

SITE_WAYPOINT = "building site"
_SEGMENT_TICKS = 200  # between checkpoints
_ARRIVAL_DISTANCE = SURVEY_RADIUS / 2  # blocks from the blueprint's bounds
_SPARE_SCAFFOLD_COUNT = 4  # a mined scaffold can fall out of reach
_MAX_REPEAT_COUNT = 5  # of one sub-step, with no building in between


class _BuildData(BaseModel):
    """The executor's `data`. Field names are stored in checkpoints."""

    origin: Cell
    progress: BuildProgress = BuildProgress()
    is_gathering: bool = True
    scaffold_count: int = 0  # spare blocks to gather
    sub_steps: list[str] = []  # since the last segment of building


def execute_build(
    context: Context, state: AgentState, step: Build, data: dict[str, Any]
) -> Sequence[Step] | None:
    """Return the sub-step that gathers a material or walks to the site, or else build for one segment."""
    if context.read_blocks is None:
        raise StepError(
            f"`build` needs a world that answers block queries, and a scene with survey: {SURVEY_RADIUS}."
        )
    try_retrieve_station(context)
    build = _BuildData(**data) if data else _BuildData(origin=_find_origin(context, state, step))
    blueprint = Blueprint.from_cuboids(step.cuboids, build.origin)
    builder = Builder(context.player, blueprint, context.read_blocks, build.progress)
    sub_step: Step | None = _request_items(context, build, blueprint, builder) if build.is_gathering else None
    build.is_gathering = sub_step is not None
    sub_step = sub_step or _request_walk(context, state, build, blueprint)
    if sub_step:
        build.sub_steps.append(str(sub_step))
        if build.sub_steps.count(str(sub_step)) > _MAX_REPEAT_COUNT:
            raise StepError(f"Building cannot start after {_MAX_REPEAT_COUNT} runs of `{sub_step}`.")
    else:
        try:
            builder.run_operations(_SEGMENT_TICKS)
            build.sub_steps = []
        except MissingItemsError as error:
            build.is_gathering = True
            build.scaffold_count = error.scaffold_count and error.scaffold_count + _SPARE_SCAFFOLD_COUNT
        if builder.is_complete:
            context.player.turn_camera(0, context.player.observation.pose.yaw, "turning")
            return None
    build.progress = builder.save_progress()
    data.update(build.model_dump(mode="json"))
    return [sub_step] if sub_step else []


def _find_origin(context: Context, state: AgentState, step: Build) -> Cell:
    if step.origin is None:
        return get_cell(context.crafter.wait_until_stationary())
    if step.origin not in state["spots"]:
        raise StepError(f"The step that remembers {step.origin!r} has not run.")
    return get_cell(state["spots"][step.origin])


def _request_items(
    context: Context, build: _BuildData, blueprint: Blueprint, builder: Builder
) -> Obtain | None:
    """Return the step that gathers the next missing material, and after those the scaffolds, or None."""
    inventory, required = context.player.observation.inventory, builder.required_materials
    for item, count in find_missing_materials(required, inventory).items():
        # The same trip gathers scaffolds, so that the policy does not dig for them next to the structure.
        if (height := blueprint.bounds[1][1] - build.origin[1]) > 1:
            build.scaffold_count = max(build.scaffold_count, height + _SPARE_SCAFFOLD_COUNT)
        return Obtain(item=item, count=count)
    if (missing_count := build.scaffold_count - builder.scaffold_items.total()) > 0:
        return Obtain(item=DEFAULT_SCAFFOLD_ITEM, count=inventory[DEFAULT_SCAFFOLD_ITEM] + missing_count)
    return None


def _request_walk(
    context: Context, state: AgentState, build: _BuildData, blueprint: Blueprint
) -> GoTo | None:
    """Return the walk to the nearest point of the blueprint's bounds, or None if it is near enough."""
    x, y, z = get_cell(context.player.observation.pose.position)
    east_gap, _, south_gap = blueprint.measure_gaps((x, y, z))
    walk = GoTo(waypoint=SITE_WAYPOINT, within=_ARRIVAL_DISTANCE)
    depth = min(build.origin[1], blueprint.bounds[0][1]) - y
    must_climb = depth > _ARRIVAL_DISTANCE and state["spatial_memory"].is_underground
    if max(east_gap, south_gap) < SURVEY_RADIUS and (not must_climb or str(walk) in build.sub_steps[-1:]):
        return None
    position = [
        min(max(value, low), high) + 0.5
        for value, low, high in zip((x, build.origin[1], z), *blueprint.bounds, strict=True)
    ]
    state["spots"] = state["spots"] | {SITE_WAYPOINT: position}
    return walk
