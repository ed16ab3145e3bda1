"""Detects attacks from the player's health, and finds monsters with the localizer and the tracker."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rocket_agent.game import Mask, Point, Pose
from rocket_agent.graphs.loop.context import Context
from rocket_agent.parts import Cue
from rocket_agent.player import Player
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.spatial import camera

ALL_MONSTERS = " or ".join(MONSTERS)
# A spider is neutral by day, so only its attack starts a fight.
WATCHED_MONSTERS = " or ".join(name for name in MONSTERS if name != "spider")
ALERT_DISTANCE = 9.0  # blocks, within which the agent reacts to one of these
# Keys of `SpatialMemory.cooldown_end_ticks`: for the next check of the view, and for an unreachable monster.
WATCH, IGNORE = "watch", "ignore"
_ATTACK_MEMORY_TICKS = 100
_MONSTER_SIZE = 1.9  # blocks; the height of a zombie, and the width of a spider


class Threat(NamedTuple):
    """A monster in the current frame. The tracker follows it."""

    yaw: float
    distance: float
    is_creeper: bool


def was_attacked(player: Player, start_tick: int) -> bool:
    """Return whether `player` has recently lost health after `start_tick`.

    A loss of exactly 1 is ignored, since that is starvation, poison or burning.
    """
    ticks = range(max(start_tick, player.tick - _ATTACK_MEMORY_TICKS), player.tick + 1)
    health_values = [player.history[tick].health for tick in ticks if tick in player.history]
    return any(
        0 < after < before and not math.isclose(before - after, 1, abs_tol=1e-3)
        for before, after in pairwise(health_values)
    )


def find_threat(context: Context, description: str) -> Threat | None:
    """Prompt the tracker with the best match of `description` in view, and return it, if there is one."""
    perception, pose = context.perception, context.player.observation.pose
    points = perception.try_locate(context.frame, description)
    mask = perception.start_track(context.frame, Cue(points=(points[0],))) if points else None
    if mask is None:
        return None
    east, _, south = camera.compute_ray(pose, *points[0]).tolist()
    is_creeper = any(
        _contains_point(mask, point) for point in perception.try_locate(context.frame, "creeper")
    )
    return Threat(math.degrees(math.atan2(-east, south)), _estimate_distance(mask, pose), is_creeper)


def _estimate_distance(mask: Mask, pose: Pose) -> float:
    """Return the distance at which a monster has the size of `mask` from `pose`. Occlusion increases it."""
    pixel_count = max(np.count_nonzero(mask.any(axis=axis)) for axis in (0, 1))
    return _MONSTER_SIZE * camera.compute_focal_length(pose) / max(int(pixel_count), 1)


def _contains_point(mask: Mask, point: Point) -> bool:
    return bool(mask[point[1], point[0]])
