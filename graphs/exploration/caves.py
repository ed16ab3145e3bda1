"""Finds where a cave continues. Walking through one exposes rock several times faster than tunneling."""

import math

import numpy as np

from rocket_agent.game import Pose, Vector
from rocket_agent.rules.terrain import LAVA_LEVEL
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.spatial.stereo import DepthView

_SECTOR_WIDTH = 8  # columns of samples, about 12 degrees
_MIN_SAMPLE_COUNT = 6  # in a sector, that reach its depth
_MIN_DEPTH, _MAX_WALK, _WALL_CLEARANCE = 6.5, 13.0, 1.5  # blocks
_MAX_DROP = 6.0  # blocks; a deeper floor on the way is a ravine
_MAX_SLOPE = 0.5
_SPACING = 4.5  # blocks between a frontier and any visited position or other frontier
MAX_BACKTRACK_COUNT = 24  # visited positions; even such a walk takes less time than finding another cave
_MAX_FRONTIER_COUNT = 24


def record_cave_frontiers(memory: SpatialMemory, view: DepthView) -> None:
    """Add the open, unvisited positions that `view` shows to `memory.cave_frontiers`, deepest view first."""
    distances, positions, found = np.nan_to_num(view.distances), view.positions, []
    for column in range(0, distances.shape[1], _SECTOR_WIDTH):
        sector = np.s_[:, column : column + _SECTOR_WIDTH]
        walkable = np.where(abs(view.directions[sector][..., 1]) < _MAX_SLOPE, distances[sector], 0).ravel()
        farthest = np.argsort(walkable)[-_MIN_SAMPLE_COUNT:]
        is_on_the_way = (distances[sector] > 0) & (distances[sector] < _MAX_WALK + _MAX_DROP)
        has_ravine = (
            is_on_the_way & (positions[sector][..., 1] < view.pose.y - _MAX_DROP)
        ).sum() >= _MIN_SAMPLE_COUNT
        if (depth := walkable[farthest[0]]) >= _MIN_DEPTH and not has_ravine:
            direction = view.directions[sector].reshape(-1, 3)[farthest].mean(axis=0)
            x, y, z = (view.pose.position + direction * min(depth - _WALL_CLEARANCE, _MAX_WALK)).tolist()
            found.append((depth, (round(x, 1), round(y, 1), round(z, 1))))
    for _, position in sorted(found, reverse=True):
        known = [*memory.visited_positions, *memory.cave_frontiers, *memory.tried_cave_frontiers]
        if all(math.dist(position, each) > _SPACING for each in known):
            memory.cave_frontiers = [*memory.cave_frontiers, position][-_MAX_FRONTIER_COUNT:]


def find_cave_waypoint(memory: SpatialMemory, pose: Pose, level: int, max_level: int) -> Vector | None:
    """Return the best frontier, or the next position of the way back to where it was seen, or None.

    A frontier qualifies if it is at most at the height `max_level`, or leads down. Near ones are preferred,
    and then those close to `level`.
    """
    path, options = np.array([*memory.visited_positions, pose.position]), []
    for frontier in memory.cave_frontiers:
        distances = np.linalg.norm(path - frontier, axis=1)
        is_in_range = LAVA_LEVEL - 1 <= frontier[1] <= max(max_level, pose.y - 2)
        if not is_in_range or distances.min() < _SPACING - 1:
            continue
        junction = int(distances.argmin())
        is_near = np.linalg.norm(path[junction:] - pose.position, axis=1) < _SPACING
        start = junction + int(is_near.argmax())  # the path since then is a loop
        cost = _SPACING * (start - junction) + distances.min() + 2 * abs(frontier[1] - level)
        if start == junction or distances[-1] < _MIN_DEPTH:
            options.append((cost, frontier))
        elif start - junction <= MAX_BACKTRACK_COUNT:
            options.append((cost, memory.visited_positions[max(start - 1, junction)]))
    return min(options)[1] if options else None
