"""The executors of `Remember` and `GoTo`."""

import math
from collections.abc import Sequence
from typing import Any

from rocket_agent.errors import StepError
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigation import ARRIVAL_TOLERANCE, create_digger, walk_to_position
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.steps.stations import try_retrieve_station
from rocket_agent.player import Player, TickLimitError
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import GoTo, Remember, Step
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import STILL, enter_cell

_MAX_SEGMENT_TICKS = 200
_HORIZONTAL_TOLERANCE, _VERTICAL_TOLERANCE = 0.8, 3.0  # blocks
_MAX_DETOUR_COUNT = 10  # consecutive segments that end no nearer
_MIN_DIGGING_DETOUR_COUNT = 3
_MIN_DEPRESSION_DEPTH = 2.0  # blocks; a jump does not clear it
_RECENT_POSITION_COUNT = 16


def execute_remember(context: Context, state: AgentState, step: Remember, data: dict[str, Any]) -> None:
    """Add the player's position to `state["spots"]`."""
    try_retrieve_station(context)  # the player may be standing on it
    state["spots"] = state["spots"] | {step.name: list(context.player.observation.pose.position)}


def execute_go_to(
    context: Context, state: AgentState, step: GoTo, data: dict[str, Any]
) -> Sequence[Step] | None:
    """Walk one segment of the route, so that a long walk has checkpoints."""
    player = context.player
    if not data:
        if step.waypoint and step.waypoint not in state["spots"]:
            raise StepError(f"The step that remembers {step.waypoint!r} has not run.")
        x, y, z = state["spots"][step.waypoint] if step.waypoint else player.observation.pose.position
        data.update(destination=[x + step.east, y, z + step.south], min_distance=None, detour_count=0)
    destination = data["destination"]
    try:
        try_retrieve_station(context)
        if not _walk_route_segment(context, state, data, step):
            return []
        if step.exact:
            _stop_in_cell(player, destination)
    except TickLimitError:
        position = player.observation.pose.position
        is_in_cell = get_cell(position) == get_cell(destination)
        if not (is_in_cell if step.exact else math.dist(position, destination) < _HORIZONTAL_TOLERANCE):
            raise
    return None


def _walk_route_segment(context: Context, state: AgentState, route: dict[str, Any], step: GoTo) -> bool:
    """Climb out of a mine, walk straight, or detour around an obstacle. Return True at the destination."""
    player, memory, (x, y, z) = context.player, state["spatial_memory"], route["destination"]
    pose = player.observation.pose
    if memory.descent_start_y is not None and y > pose.y + _VERTICAL_TOLERANCE:
        until_surface = y > memory.descent_start_y - _VERTICAL_TOLERANCE
        level = round(min(y, memory.descent_start_y))
        if create_digger(context).climb_to_level(level, until_surface) and until_surface:
            memory.descent_start_y = None
    distance = math.hypot(x - pose.x, z - pose.z)
    if distance < max(_HORIZONTAL_TOLERANCE, step.within):
        has_known_height = not (step.east or step.south or step.within)
        if has_known_height and abs(height := y - player.observation.pose.y) > _VERTICAL_TOLERANCE:
            raise StepError(
                f"The waypoint is {abs(height):.0f} blocks {'above' if height > 0 else 'below'} here."
            )
        return True

    min_distance = route["min_distance"] or math.inf
    detour_count = 0 if distance < min_distance - 1 else route["detour_count"] + 1
    if detour_count > _MAX_DETOUR_COUNT:
        raise StepError(
            f"go_to made no progress after {_MAX_DETOUR_COUNT} detours, {distance:.0f} blocks from the "
            f"position {get_cell(route['destination'])}."
        )
    route.update(min_distance=min(distance, min_distance), detour_count=detour_count)
    if detour_count >= _MIN_DIGGING_DETOUR_COUNT and _is_in_depression(memory, pose.y, y):
        # The axis alternates, because water or lava can block the direct one.
        yaw = camera.compute_bearing(pose, (x, y, z))[1] + 90 * (detour_count // 2 % 3 - 1) * (
            detour_count > 3
        )
        create_digger(context).dig_stairs(yaw)
    tolerance = max(ARRIVAL_TOLERANCE, step.within)
    if not walk_to_position(context, state, (x, z), _MAX_SEGMENT_TICKS, tolerance=tolerance):
        pose = player.observation.pose
        yaw = camera.compute_bearing(pose, (x, y, z))[1] + 80 * (-1) ** detour_count
        walk_to_position(
            context, state, camera.offset_position(pose, yaw, 4 + 2 * detour_count), _MAX_SEGMENT_TICKS
        )
    return False


def _is_in_depression(memory: SpatialMemory, player_y: float, destination_y: float) -> bool:
    """Return whether the route is blocked by higher ground, as in a pit or a cave, and not by a building."""
    recent_heights = [position[1] for position in memory.visited_positions[-_RECENT_POSITION_COUNT:]]
    return max(destination_y, *recent_heights, player_y) >= player_y + _MIN_DEPRESSION_DEPTH


def _stop_in_cell(player: Player, destination: list[float]) -> None:
    """End at rest in the column of `destination`, because `place` counts its cells from the player's."""
    cell, position = get_cell(destination), player.observation.pose.position
    previous_position = player.history.get(player.tick - 1, player.observation).pose.position
    if get_cell(position)[::2] == cell[::2] and math.dist(position, previous_position) < STILL:
        return
    if not enter_cell(InputController(player, "aligning"), cell):
        raise StepError(f"The player is next to the waypoint, but cannot enter its cell {list(cell)}.")
