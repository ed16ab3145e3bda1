"""Scanning the surroundings, walking to a position, and the digging controller's callbacks."""

import math
from collections.abc import Callable, Iterator

from rocket_agent.game import EYE_HEIGHT, SNEAKING_EYE_HEIGHT, Action, Pose
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigators import SCAN_PITCH, WalkRequest, get_navigator
from rocket_agent.graphs.loop.point_verification import TURNING, is_visible
from rocket_agent.graphs.loop.state import SharedState
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import PositionXZ
from rocket_agent.spatial.stereo import DepthView, estimate_depth
from rocket_agent.tools.controllers.digging import Digger
from rocket_agent.tools.controllers.input import TURN_SPEED
from rocket_agent.tools.controllers.walking import ARRIVAL_TOLERANCE

_STEREO_TICKS = 2  # between the two frames
_MIN_STEREO_BASELINE, _MAX_STEREO_ROTATION = 0.2, 15.0  # blocks, and degrees


def scan_surroundings(context: Context, pitch: float = SCAN_PITCH) -> Iterator[Pose]:
    """Face four directions in turn, the current one first. The views overlap: a frame spans 102 degrees."""
    start_yaw = context.player.observation.pose.yaw
    for index in range(4):
        yield context.player.turn_camera(pitch, start_yaw + 90 * index, TURNING, TURN_SPEED).pose


def capture_depth(context: Context) -> DepthView:
    """Return the current frame's depth, from a recent frame if the player is moving, or else by crouching."""
    player, view = context.player, context.player.observation
    other = player.history.get(player.tick - _STEREO_TICKS, view)
    rotation = math.hypot(
        view.pose.pitch - other.pose.pitch, camera.wrap_degrees(view.pose.yaw - other.pose.yaw)
    )
    if rotation > _MAX_STEREO_ROTATION or math.dist(view.pose.eye, other.pose.eye) < _MIN_STEREO_BASELINE:
        is_standing = view.pose.eye_height > (EYE_HEIGHT + SNEAKING_EYE_HEIGHT) / 2
        other = player.repeat_action(Action(sneak=is_standing), _STEREO_TICKS, TURNING)
    with context.profiler.measure_time("world"):  # a world may draw a frame only when it is read
        view.lazy_frame.read(), other.lazy_frame.read()
    return estimate_depth(view, other)


def walk_to_position(
    context: Context,
    state: SharedState,
    position: PositionXZ,
    max_ticks: int,
    should_stop: Callable[[], bool] = lambda: False,
    tolerance: float = ARRIVAL_TOLERANCE,
) -> bool:
    """Walk to `position` with the navigator of `context`.

    Args:
        context: The episode's dependencies.
        state: The running node's state, which assists read.
        position: The x and z to walk to.
        max_ticks: The most ticks to walk for.
        should_stop: Called before each tick. True ends the walk.
        tolerance: The distance in blocks at which the player has arrived.

    Returns:
        False if the player is blocked.
    """
    start_tick = context.player.tick
    request = WalkRequest(
        position, max_ticks, lambda: should_stop() or context.should_interrupt(start_tick), tolerance
    )
    return get_navigator(context).execute_walk(context, state, request)


def create_digger(
    context: Context,
    progress: StepProgress | None = None,
    is_target_visible: Callable[[], bool] = lambda: False,
    stops_in_caves: bool = False,
) -> Digger:
    """Return a digging controller that stops once `progress` is satisfied or `is_target_visible` is true."""
    start_tick = context.player.tick
    return Digger(
        context.player,
        should_stop=lambda: (
            (progress is not None and progress.is_satisfied) or context.should_interrupt(start_tick)
        ),
        is_target_visible=is_target_visible,
        is_lava_visible=lambda: is_visible(context, "lava"),
        stops_in_caves=stops_in_caves,
    )
