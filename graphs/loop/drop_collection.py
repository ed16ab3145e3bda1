"""Picks up the items that a mined block or a killed mob has dropped."""

import math

from rocket_agent.game import CROSSHAIR, Interaction
from rocket_agent.graphs.loop.assists import is_near_lava_level
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigation import create_digger, scan_surroundings, walk_to_position
from rocket_agent.graphs.loop.point_verification import TURNING
from rocket_agent.graphs.loop.state import AgentState, get_progress
from rocket_agent.graphs.loop.step_progress import count_pickups
from rocket_agent.spatial import camera
from rocket_agent.tools.crafting.stations import PICKUP_DELAY

_DROP_RANGE = 4.5  # blocks
_HOLE_RADIUS = 110  # pixels from the crosshair
_MIN_FLOOR_PITCH = 38.0  # a block that is mined at a steeper pitch was part of the floor
_MAX_SCAN_COUNT = 2


class DropCollector:
    """Goes to where the crosshair was, and then to any drop that the localizer finds."""

    def __init__(self, context: Context, state: AgentState) -> None:
        self._context, self._state, self._progress = context, state, get_progress(state)
        self._is_mining = self._progress.step.interaction is Interaction.MINE

    def collect_drops(self) -> None:
        """Play ticks until the drop is picked up or every way to find it has been tried."""
        context, state, player = self._context, self._state, self._context.player
        pose = player.observation.pose
        if pose.pitch > 0:
            aim_position = camera.project_to_ground(pose, CROSSHAIR, 2.0 if self._is_mining else 3.0)
        else:
            aim_position = camera.offset_position(pose, pose.yaw, 1.5)

        is_in_hole = self._is_mining and pose.pitch > _MIN_FLOOR_PITCH
        may_burn = is_in_hole and is_near_lava_level(context, state)  # lava can flow in during a wait
        if not may_burn and self._wait_for_pickup():
            return
        if is_in_hole:
            digger = create_digger(context, self._progress)
            if not digger.enter_hole(*aim_position, contains_lava=self._is_lava_in_hole):
                return
            if self._wait_for_pickup():
                return
        player.turn_camera(max(pose.pitch, 20), pose.yaw, TURNING)
        if self._walk_to_visible_drop() and self._wait_for_pickup():
            return
        walk_to_position(context, state, aim_position, 40, self._is_collected)  # localizers miss many drops
        if self._wait_for_pickup():
            return
        if (
            state["spatial_memory"].is_underground
            and math.dist(pose.position, player.observation.pose.position) < 1
        ):
            create_digger(context, self._progress).dig_tunnel(pose.yaw, 3)  # the gap is too small to enter
        for _ in range(_MAX_SCAN_COUNT):
            if self._is_collected():
                return
            if not any(self._walk_to_visible_drop() for _ in scan_surroundings(context, pitch=35)):
                return
            self._wait_for_pickup()

    def _is_collected(self) -> bool:
        """A mob drops several items, so for a hunt only the step's condition counts."""
        pickup_count = count_pickups(self._context.player.observation)
        return self._progress.is_satisfied or (
            self._is_mining and pickup_count > self._progress.initial_pickup_count
        )

    def _wait_for_pickup(self) -> bool:
        player = self._context.player
        for _ in range(PICKUP_DELAY + player.world_spec.report_delay):
            if not self._is_collected():
                player.wait(1, TURNING)
        return self._is_collected()

    def _walk_to_visible_drop(self) -> bool:
        """Return whether a drop was in view and in range."""
        context, pose = self._context, self._context.player.observation.pose
        for point in context.perception.try_locate(context.frame, "dropped item"):
            position = camera.project_to_ground(pose, point, 2 * _DROP_RANGE)
            if math.dist(position, (pose.x, pose.z)) < 1.5 * _DROP_RANGE:
                walk_to_position(context, self._state, position, 60, self._is_collected)
                return True
        return False

    def _is_lava_in_hole(self) -> bool:
        points = self._context.perception.try_locate(self._context.frame, "lava")
        return any(math.dist(point, CROSSHAIR) < _HOLE_RADIUS for point in points)
