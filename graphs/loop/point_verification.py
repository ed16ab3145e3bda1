"""Checks a localizer's points across views. There is no depth, so points are compared as bearings."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from rocket_agent.errors import InputError, UnknownTargetError
from rocket_agent.game import FRAME_WIDTH, Action, Point, Pose
from rocket_agent.graphs.loop.context import Context
from rocket_agent.player import Player
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import Mark

TURNING = "turning"  # the controller name of scripted camera turns and waits
_QUERY_TURN = 2.0  # degrees; a different image for the model, in which "left" and "right" are unchanged
_MAX_BEARING_ERROR = 7.0  # degrees
_MAX_QUERY_COUNT = 4
_CANDIDATE_DEPTHS = np.geomspace(1, 48, 40)


def locate_candidates(context: Context, memory: SpatialMemory, target: str) -> list[Point]:
    """Return the localizer's points for `target`, without those in `memory.excluded_targets`.

    Raises:
        UnknownTargetError: The localizer does not know `target`.
    """
    try:
        points = context.perception.locate(context.frame, target)
    except InputError as error:
        raise UnknownTargetError(str(error), cause="unknown_target") from None
    pose, tick = context.player.observation.pose, context.player.tick
    return [point for point in points if not memory.is_excluded(pose, point, tick)]


def locate_verified_targets(
    context: Context, memory: SpatialMemory, target: str, initial_points: list[Point] | None = None
) -> list[Mark]:
    """Return the candidates for `target` that `verify_points` confirms, and record the rest as sightings."""
    player = context.player
    points = verify_points(player, partial(locate_candidates, context, memory, target), initial_points)
    if not memory.is_underground:
        for point in points[1:]:
            memory.record_sighting(target, player.observation.pose, point)
    return [Mark(tick=player.tick, point=point) for point in points]


def is_visible(context: Context, description: str) -> bool:
    """Return whether `verify_points` confirms `description`. False if the localizer does not know it."""
    return bool(
        verify_points(context.player, lambda: context.perception.try_locate(context.frame, description))
    )


def verify_points(
    player: Player, query: Callable[[], list[Point]], initial_points: list[Point] | None = None
) -> list[Point]:
    """Repeat `query` from slightly turned views until two best points agree or two results are empty.

    Args:
        player: Plays one tick for each turn.
        query: Returns the localizer's points in the current frame.
        initial_points: The result for the current frame, if it is known. An empty first result is not
            verified, since most views contain no target.

    Returns:
        The last result, which refers to the current frame. None agree for a wide target, or for many.
    """
    points = query() if initial_points is None else initial_points
    if not points:
        return []
    turn = math.copysign(_QUERY_TURN, points[0][0] - FRAME_WIDTH / 2)  # toward the point, to keep it in view
    rays, empty_count = [camera.compute_ray(player.observation.pose, *points[0])], 0
    for _ in range(_MAX_QUERY_COUNT - 1):
        pose = player.act(Action(yaw=turn), TURNING).pose
        if points := query():
            ray = camera.compute_ray(pose, *points[0])
            if _compute_min_angle(np.array(rays), ray) < _MAX_BEARING_ERROR:
                break
            rays.append(ray)
        elif (empty_count := empty_count + 1) == 2:
            break
    return points


def compute_reprojection_error(past_pose: Pose, past_point: Point, pose: Pose, point: Point) -> float:
    """Return the angle in degrees between `point` and `past_point` as seen from `pose`, at the best depth."""
    past_ray = camera.compute_ray(past_pose, *past_point)
    offsets = np.subtract(past_pose.eye, pose.eye) + _CANDIDATE_DEPTHS[:, None] * past_ray
    return _compute_min_angle(offsets[np.linalg.norm(offsets, axis=1) > 1], camera.compute_ray(pose, *point))


def _compute_min_angle(directions: np.ndarray, direction: np.ndarray) -> float:
    cosines = directions @ direction / np.linalg.norm(directions, axis=1) / np.linalg.norm(direction)
    return math.degrees(math.acos(min(cosines.max(), 1)))
