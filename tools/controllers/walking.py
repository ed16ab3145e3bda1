"""Walking over unknown ground by script, from the frame and the pose only."""

import math
from collections.abc import Callable

from rocket_agent.game import Action, Pose
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import get_column
from rocket_agent.spatial.lava import find_lava_columns
from rocket_agent.spatial.memory import PositionXZ
from rocket_agent.spatial.routes import RouteMap
from rocket_agent.tools.controllers.input import TURN_SPEED, InputController
from rocket_agent.tools.controllers.movement import STILL, WALKING_PITCH, step_and_measure

ARRIVAL_TOLERANCE = 0.6  # blocks
_MAX_HEADING_ERROR = 30.0  # degrees; beyond it, the ground in the walking direction may be out of view
_MIN_WALKING_SPEED = 0.12  # blocks per tick; a step or water is slower, and both need the jump key
_MIN_SLOW_TICKS = 3
_STALL_TICKS, _STALL_DISTANCE = 16, 0.5
_MAX_OBSTACLE_COUNT = 8  # in one walk
_PROBE_DISTANCE = 0.8  # blocks from the player's centre to the column that it is about to enter
_BRAKING_TIMEOUT = 6  # ticks


class Walker:
    """Walks to positions, jumps up steps, swims, and routes around lava and obstacles.

    It looks down while it moves, so it sees each column before entering it, including the floor of a pit.
    Next to lava it sneaks, which prevents a fall, and does not jump. It does not dig, and it does walk off a
    cliff that has no lava below. `route_map` holds what it has found, so reuse a walker only at one height.

    Args:
        controls: Sends the actions, and names the controller that their ticks count for.
    """

    def __init__(self, controls: InputController) -> None:
        self._controls = controls
        self.route_map = RouteMap()

    def walk_to_position(
        self,
        position: PositionXZ,
        max_ticks: int,
        should_stop: Callable[[], bool] = lambda: False,
        tolerance: float = ARRIVAL_TOLERANCE,
    ) -> bool:
        """Walk toward `position`, and stop.

        Args:
            position: The x and z to walk to.
            max_ticks: The most ticks to walk for. Stopping takes a few more.
            should_stop: Called before each tick. True ends the walk. It may play ticks after calling `stop`.
            tolerance: The distance in blocks at which the player has arrived.

        Returns:
            False if there is no route, or if `max_ticks` passed without progress.
        """
        is_unblocked = self._follow_route(position, max_ticks, should_stop, tolerance)
        self.stop()
        return is_unblocked

    def stop(self) -> None:
        """Sneak until the player stops sliding, so that it cannot slide over an edge."""
        for _ in range(_BRAKING_TIMEOUT):
            if step_and_measure(self._controls, Action(sneak=True))[0] < 3 * STILL:
                return

    def _follow_route(
        self, goal: PositionXZ, max_ticks: int, should_stop: Callable[[], bool], tolerance: float
    ) -> bool:
        controls = self._controls
        start = anchor = _get_position(controls.pose)
        ground_y, stall_ticks, slow_ticks, obstacle_count = controls.pose.y, 0, 0, 0
        for _ in range(max_ticks):
            if math.dist(_get_position(controls.pose), goal) < tolerance or should_stop():
                return True
            pose, position = controls.pose, _get_position(controls.pose)
            is_looking_down = abs(pose.pitch - WALKING_PITCH) < 1
            if is_looking_down:
                for column in find_lava_columns(controls.observation, min(ground_y, pose.y)):
                    self.route_map.add_lava(column)
            if (waypoint := self.route_map.find_waypoint(position, goal)) is None:
                return False
            yaw = camera.compute_bearing(pose, (waypoint[0], pose.y, waypoint[1]))[1]
            heading_error = camera.wrap_degrees(yaw - pose.yaw)

            if math.dist(position, anchor) > _STALL_DISTANCE:
                anchor, stall_ticks = position, 0
            elif (stall_ticks := stall_ticks + 1) > _STALL_TICKS:
                self.route_map.obstacles.add(get_column(camera.offset_position(pose, yaw, _PROBE_DISTANCE)))
                stall_ticks, obstacle_count = 0, obstacle_count + 1
                if obstacle_count > _MAX_OBSTACLE_COUNT:
                    return False

            can_advance = is_looking_down and abs(heading_error) < _MAX_HEADING_ERROR
            is_careful = not can_advance or self.route_map.is_near_lava(position)
            action = Action(
                forward=can_advance,
                sneak=is_careful,
                jump=not is_careful and slow_ticks >= _MIN_SLOW_TICKS,
                pitch=WALKING_PITCH - pose.pitch,
                yaw=max(-TURN_SPEED, min(heading_error, TURN_SPEED)),
            )
            speed, rise = step_and_measure(controls, action)
            slow_ticks = slow_ticks + 1 if speed < _MIN_WALKING_SPEED and not is_careful else 0
            if rise == 0:
                ground_y = controls.pose.y
        return math.dist(_get_position(controls.pose), goal) < math.dist(start, goal) - _STALL_DISTANCE


def _get_position(pose: Pose) -> PositionXZ:
    return pose.x, pose.z
