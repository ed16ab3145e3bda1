"""Executes the moves of `rocket_agent.search`, and records their results in the spatial memory."""

import math
from collections.abc import Sequence
from functools import partial

from rocket_agent.game import CROSSHAIR
from rocket_agent.graphs.exploration.caves import MAX_BACKTRACK_COUNT, record_cave_frontiers
from rocket_agent.graphs.exploration.frontiers import get_target_heights
from rocket_agent.graphs.exploration.terrain_classifier import is_ceiling, is_enclosed
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigation import (
    capture_depth,
    create_digger,
    scan_surroundings,
    walk_to_position,
)
from rocket_agent.graphs.loop.navigators import get_navigator
from rocket_agent.graphs.loop.point_verification import TURNING, is_visible, locate_verified_targets
from rocket_agent.graphs.loop.state import AgentState, get_progress
from rocket_agent.rules.terrain import CAVE_LEVEL
from rocket_agent.search import Climb, Descend, DigToTarget, LookAround, Move, Stairs, Tunnel, Walk
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.steps import Mark
from rocket_agent.tools.controllers.input import TURN_SPEED, InputController
from rocket_agent.tools.controllers.movement import look_at
from rocket_agent.tools.controllers.walking import ARRIVAL_TOLERANCE

_MIN_PROGRESS_DISTANCE = 8  # blocks; shorter moves can oscillate forever
_MAX_TICKS_PER_BLOCK = 7
_WALK_TOLERANCE = 0.15  # of a walk's length; over that last part the policy would look at the ground
_FLOOR_SCAN_PITCH, _ROOF_SCAN_PITCH = 55, -50
_MAX_STEREO_PITCH = 60
_DEFAULT_TARGET_DISTANCE = 4.0  # blocks, where the frames do not match
_MAX_TARGET_DISTANCE = 20.0  # bounds what a false detection or a false match costs
_BLIND_TUNNEL_LENGTH = 3
_MAP_INTERVAL = 24  # ticks of walking, at least, between two depth views
DEFAULT_QUERY_INTERVAL = 15  # ticks


class MoveExecutor:
    """Executes one move, and stops it when the current step's target comes into view.

    Args:
        context: The episode's dependencies.
        state: The running node's state. Its `spatial_memory` is updated in place.
        query_interval: Ticks between two localizer calls during a walk.
    """

    def __init__(
        self, context: Context, state: AgentState, query_interval: int = DEFAULT_QUERY_INTERVAL
    ) -> None:
        self._context, self._state, self._query_interval = context, state, query_interval
        self._player, self._memory, self._progress = (
            context.player,
            state["spatial_memory"],
            get_progress(state),
        )
        self._target = self._progress.step.target
        self.candidates: list[Mark] = []  # for the target, if it came into view
        self._scan_ticks: list[int] = []
        self._has_entered_cave = False

    def execute_move(self, move: Move) -> AgentState:
        """Execute any move but `Fetch`, and return the state keys that describe its result."""
        self._context.perception.mask = None
        update = self._execute_scan(move) if isinstance(move, LookAround) else self._execute_travel(move)
        self._progress.reset_target(self._player.observation)
        return update

    def _execute_scan(self, move: LookAround) -> AgentState:
        suggested_yaw = self._scan_for_target(move)
        return {"view_exhausted": True, "suggested_yaw": suggested_yaw, "scan_ticks": self._scan_ticks}

    def _execute_travel(self, move: Move) -> AgentState:
        start_position = self._player.observation.pose.position
        for assist in self._context.assists:
            assist.prepare_inventory(self._context, self._progress.step)
        is_backtracking = isinstance(move, Walk) and self._is_on_mine_path(move)
        match move:
            case Walk():
                is_completed = self._execute_walk(move)
            case DigToTarget():
                is_completed = self._dig_to_target(move)
            case _:
                is_completed = self._execute_dig(move)
        distance = math.dist(start_position, self._player.observation.pose.position)
        if distance > _MIN_PROGRESS_DISTANCE or self.candidates:
            self._memory.stall_count = 0
        elif not is_completed or isinstance(move, Climb):
            self._memory.stall_count += 1
        self._memory.backtrack_count = self._memory.backtrack_count + 1 if is_backtracking else 0
        if is_backtracking and (not is_completed or self._memory.backtrack_count > MAX_BACKTRACK_COUNT):
            self._memory.close_cave_frontiers(lambda position: True)
        is_inspected = (
            is_backtracking or isinstance(move, Descend) or (isinstance(move, Tunnel) and not move.blind)
        )
        return {
            "view_exhausted": not self._has_entered_cave
            and (distance < 2 or (is_completed and is_inspected)),
            "last_move_blocked": not is_completed,
            "suggested_yaw": None,
        }

    def _is_on_mine_path(self, walk: Walk) -> bool:
        visited_columns = (position[::2] for position in self._memory.visited_positions)
        return self._memory.is_underground and (walk.x, walk.z) in visited_columns

    def _detect_target(self) -> bool:
        if not self._context.policy_spec.uses_pointing:
            return False
        self.candidates = locate_verified_targets(self._context, self._memory, self._target)
        return bool(self.candidates)

    def _scan_for_target(self, move: LookAround) -> float | None:
        """Look in four directions. If the target is in none, return a yaw to search along, or None."""
        context, memory, views, ticks = self._context, self._memory, [], []
        for _ in scan_surroundings(context):
            if self._detect_target():
                return None
            views.append(self._player.observation)
            ticks.append(self._player.tick)
            self._note_other_targets(move.also)
            if not memory.is_underground:
                self._update_map()
            elif self._may_enter_caves:
                record_cave_frontiers(memory, capture_depth(context))
        # In a tunnel or a cave, the floor and the roof are too close to appear in a level view.
        for pitch in (_FLOOR_SCAN_PITCH, _ROOF_SCAN_PITCH) if memory.is_underground else ():
            for _ in scan_surroundings(context, pitch):
                if self._detect_target():
                    return None
                self._note_other_targets(move.also)
        pose = self._player.observation.pose
        memory.invalidate_sightings(self._target, pose)
        if memory.is_underground:
            return None
        memory.is_enclosed = is_enclosed(views)
        memory.has_ceiling = memory.is_enclosed and self._detect_ceiling()
        self._scan_ticks = ticks
        return memory.pop_target_yaw(self._target, pose)

    @property
    def _may_enter_caves(self) -> bool:
        return not any(assist.should_avoid_caves(self._context) for assist in self._context.assists)

    def _note_other_targets(self, descriptions: Sequence[str]) -> None:
        """Record a sighting of each of `descriptions` that is in view, or underground, the viewpoint."""
        context, memory = self._context, self._memory
        for description in descriptions:
            if not memory.is_underground:
                for point in context.perception.try_locate(context.frame, description):
                    memory.record_sighting(description, self._player.observation.pose, point)
            elif is_visible(context, description):
                memory.viewpoints[description] = self._player.observation.pose.position

    def _update_map(self) -> None:
        """Add the current view, which does not show the target, to the map of the surface."""
        memory = self._memory
        if not (memory.is_underground or self._player.observation.pose.y < CAVE_LEVEL):
            view, heights = capture_depth(self._context), get_target_heights(self._progress.step)
            memory.terrain = memory.terrain.add_view(view, self._target, heights)

    def _detect_ceiling(self) -> bool:
        view = self._player.turn_camera(-90, self._player.observation.pose.yaw, TURNING, TURN_SPEED)
        return is_ceiling(view.frame)

    def _execute_walk(self, move: Walk) -> bool:
        context, state, player = self._context, self._state, self._player
        start, last_query_tick, last_map_tick = player.observation.pose, player.tick, player.tick
        _, yaw = camera.compute_bearing(start, (move.x, start.y, move.z))
        self._memory.start_walk(self._target, (move.x, move.z))

        def is_off_route() -> bool:
            is_below_surface = player.observation.pose.y < min(start.y - 1, CAVE_LEVEL)
            has_entered_cave = is_below_surface and not self._memory.is_underground
            return has_entered_cave or any(
                assist.is_path_unsafe(context, state) for assist in context.assists
            )

        def should_stop() -> bool:
            nonlocal last_query_tick, last_map_tick
            if self._progress.is_satisfied or is_off_route():
                return True
            if player.tick - last_query_tick < self._query_interval:
                return False
            get_navigator(context).level_camera(context)
            last_query_tick = player.tick
            if self._detect_target():
                return True
            if player.tick - last_map_tick >= _MAP_INTERVAL:
                last_map_tick = player.tick
                self._update_map()
            return False

        length = math.hypot(move.x - start.x, move.z - start.z)
        max_ticks = round(_MAX_TICKS_PER_BLOCK * length) + 20
        tolerance = max(length * _WALK_TOLERANCE, ARRIVAL_TOLERANCE)
        is_completed = walk_to_position(context, state, (move.x, move.z), max_ticks, should_stop, tolerance)
        is_completed = is_completed and not is_off_route()
        if is_completed or not self._memory.is_underground:  # what blocks a walk does not block a tunnel
            self._record_heading(yaw, is_completed)
        self._memory.record_walk_end(player.observation.pose)
        return is_completed

    def _record_heading(self, yaw: float, is_completed: bool) -> None:
        if is_completed:
            self._memory.last_heading = float(yaw)
        else:
            self._memory.record_obstacle(self._player.observation.pose, float(yaw))

    def _inspect_exposed_blocks(self, move: Move) -> bool:
        """Look for the target, and for the other descriptions that a `Tunnel` lists in `also`."""
        if isinstance(move, Tunnel):
            self._note_other_targets(move.also)
            if move.blind:
                return False
        return self._detect_target()

    def _dig_to_target(self, move: DigToTarget) -> bool:
        player = self._player
        if not self._detect_target():
            return self._execute_dig(Tunnel(move.yaw, _BLIND_TUNNEL_LENGTH, blind=True))
        point, pose = self.candidates[0].point, player.observation.pose
        pitch, yaw = camera.compute_bearing(pose, tuple(pose.eye + camera.compute_ray(pose, *point)))
        # A crouch gives no parallax straight up or down, so a steep target is kept off the crosshair.
        view_pitch = min(max(pitch, -_MAX_STEREO_PITCH), _MAX_STEREO_PITCH)
        player.turn_camera(view_pitch, yaw, TURNING, TURN_SPEED)
        view = capture_depth(self._context)
        row = CROSSHAIR[1] + camera.compute_focal_length(view.pose) * math.tan(
            math.radians(pitch - view_pitch)
        )
        position = view.locate_point(
            (CROSSHAIR[0], round(row)), _DEFAULT_TARGET_DISTANCE, _MAX_TARGET_DISTANCE
        )
        self.candidates = []
        is_completed = create_digger(self._context, self._progress).dig_to_block(get_cell(position))
        look_at(InputController(player, TURNING), position)
        self._detect_target()
        return is_completed

    def _execute_dig(self, move: Move) -> bool:
        memory = self._memory
        memory.stalled_positions = []
        stops_in_caves = self._may_enter_caves
        if isinstance(move, Tunnel):  # an earlier tunnel is no cave
            pose = self._player.observation.pose
            stops_in_caves &= not move.blind and memory.compute_novelty(pose, move.yaw, 10, 5) > 0.5
        inspect_blocks = partial(self._inspect_exposed_blocks, move)
        digger = create_digger(self._context, self._progress, inspect_blocks, stops_in_caves)
        match move:
            case Descend(y):
                start_y = memory.descent_start_y = memory.descent_start_y or self._player.observation.pose.y
                is_completed = digger.dig_shaft(y)
                if self._player.observation.pose.y > start_y - 1.5:
                    memory.descent_start_y = None
            case Tunnel(yaw, length):
                memory.close_cave_frontiers(lambda position: True)
                for assist in self._context.assists:
                    length = assist.limit_tunnel_length(self._context, length)
                is_completed = digger.dig_tunnel(yaw, length)
                self._record_heading(yaw, is_completed)
            case Climb(y, until_surface):
                is_completed = digger.climb_to_level(y, until_surface)
                if until_surface:
                    memory.descent_start_y = None
            case Stairs(yaw):
                is_completed = digger.dig_stairs(yaw)
                self._record_heading(yaw, is_completed)
        self._has_entered_cave = digger.has_entered_cave
        return is_completed
