"""Pathfinding on foot over the blocks around the player."""

import heapq
import math
from typing import NamedTuple

import numpy as np
from numba import njit

from rocket_agent.game import Cell, Vector
from rocket_agent.spatial.block_grid import offset_cell
from rocket_agent.truth import GroundTruth, Traversability

_OPEN, _SOLID, _LEAVES = Traversability.OPEN, Traversability.SOLID, Traversability.LEAVES
_WATER, _HARMFUL = Traversability.WATER, Traversability.HARMFUL
_RADIUS, _DEPTH, _HEIGHT = 14, 10, 10  # extent of the search volume, in blocks
_MAX_EXPANSIONS = 500  # cells expanded in one search
_MAX_FALL = 3
_LEAVES_COST = 3.0  # of breaking one block of leaves, in steps
_HALF_WIDTH = 0.32  # half the player's width, plus a margin


class Waypoint(NamedTuple):
    """The next position to walk toward, and how to move there."""

    x: float
    z: float
    jump: bool
    is_near_hazard: bool  # lava or fire is near
    should_sneak: bool  # a step could lead down into lava
    leaves_cell: Cell | None  # leaves to break first


@njit(cache=True)
def _is_passable(traversability: int) -> bool:
    return traversability in (_OPEN, _WATER)


@njit(cache=True)
def _find_landing_level(cells: np.ndarray, x: int, y: int, z: int, can_step_up: bool) -> int:
    """Return the level at which a player at level `y` lands in column (`x`, `z`), or −1 if it is blocked."""
    if not (0 <= x < cells.shape[0] and 0 <= z < cells.shape[2] and 1 <= y < cells.shape[1] - 3):
        return -1
    if not _is_passable(cells[x, y + 1, z]):
        return -1
    if cells[x, y, z] in (_SOLID, _LEAVES):
        return y + 1 if can_step_up and _is_passable(cells[x, y + 2, z]) else -1
    for level in range(y, max(y - _MAX_FALL - 1, 0), -1):
        if not _is_passable(cells[x, level, z]):
            return -1
        if cells[x, level, z] == _WATER or cells[x, level - 1, z] in (_SOLID, _LEAVES):
            return level
    return -1


@njit(cache=True)
def _is_blocked_by_leaves(cells: np.ndarray, x: int, y: int, z: int) -> bool:
    """Return whether leaves at head height are what blocks column (`x`, `z`) at level `y`."""
    is_in_bounds = 0 <= x < cells.shape[0] and 0 <= z < cells.shape[2] and 1 <= y < cells.shape[1] - 3
    return (
        is_in_bounds
        and cells[x, y + 1, z] == _LEAVES
        and cells[x, y, z] in (_OPEN, _SOLID, _LEAVES)
        and cells[x, y - 1, z] != _HARMFUL
    )


@njit(cache=True)
def _trace_straight_line(cells: np.ndarray, start: Vector, x: float, z: float, length: float) -> int:
    """Return the level after walking `length` blocks from `start` toward (`x`, `z`), or −1 on a collision."""
    distance = max(math.hypot(x - start[0], z - start[2]), 1e-6)
    level = int(start[1])
    for step in range(1, int(length / 0.25) + 1):
        px, pz = (
            start[0] + (x - start[0]) * step * 0.25 / distance,
            start[2] + (z - start[2]) * step * 0.25 / distance,
        )
        highest, has_headroom = (
            -1,
            level + 2 < cells.shape[1] and _is_passable(cells[int(px), level + 2, int(pz)]),
        )
        for dx in (-_HALF_WIDTH, _HALF_WIDTH):
            for dz in (-_HALF_WIDTH, _HALF_WIDTH):
                corner = _find_landing_level(cells, int(px + dx), level, int(pz + dz), has_headroom)
                if corner < 0:
                    return -1
                highest = max(highest, corner)
        level = highest
    return level


@njit(cache=True)
def _find_path(cells: np.ndarray, start: Cell, goal: Vector, tolerance: float) -> list[Cell]:
    """Return an A* path to within `tolerance` of `goal`, or to the nearest cell found. It omits `start`."""
    costs = np.full(cells.shape, np.inf, dtype=np.float32)
    costs[start] = 0.0
    predecessors = {start: start}
    frontier, best, best_score = [(0.0, start)], start, math.inf
    for _ in range(_MAX_EXPANSIONS):
        if not frontier:
            break
        current = x, y, z = heapq.heappop(frontier)[1]
        distance = math.hypot(
            math.hypot(x + 0.5 - goal[0], z + 0.5 - goal[2]), max(abs(y + 1 - goal[1]) - 1.6, 0)
        )
        if distance + 0.1 * costs[current] < best_score or distance <= tolerance:
            best, best_score = current, distance + 0.1 * costs[current]
        if distance <= tolerance:
            break
        for dx, dz in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            level, cost = _find_landing_level(cells, x + dx, y, z + dz, _is_passable(cells[x, y + 2, z])), 1.0
            if (
                level < 0
                and _is_blocked_by_leaves(cells, x + dx, y, z + dz)
                and cells[x + dx, y, z + dz] != _SOLID
            ):
                level, cost = y, 1 + _LEAVES_COST
            elif level < 0 and _is_blocked_by_leaves(cells, x + dx, y, z + dz):
                level, cost = y + 1, 1 + 2 * _LEAVES_COST
            neighbour = (x + dx, level, z + dz)
            if level < 0 or level >= cells.shape[1] - 3:
                continue
            cost += costs[current] + 0.5 * abs(level - y) + (cells[neighbour] == _WATER)
            if cost < costs[neighbour]:
                costs[neighbour], predecessors[neighbour] = cost, current
                heapq.heappush(
                    frontier,
                    (
                        cost + 1.2 * math.hypot(neighbour[0] + 0.5 - goal[0], neighbour[2] + 0.5 - goal[2]),
                        neighbour,
                    ),
                )
    path = []
    while best != start:
        path.append(best)
        best = predecessors[best]
    return path[::-1]


def find_next_waypoint(truth: GroundTruth, goal: Vector, tolerance: float) -> Waypoint:
    """Return the next move to get within `tolerance` blocks of `goal`, on the terrain of `truth`.

    It leads straight to `goal` if that line is clear, and otherwise to the farthest directly reachable cell
    of an A* path.
    """
    pose = truth.pose()
    low = lx, ly, lz = math.floor(pose.x) - _RADIUS, math.floor(pose.y) - _DEPTH, math.floor(pose.z) - _RADIUS
    cells = truth.footing(low, (lx + 2 * _RADIUS + 1, ly + _DEPTH + _HEIGHT, lz + 2 * _RADIUS + 1))
    level = _get_feet_level(cells, pose.x - lx, pose.z - lz)
    start, local = (pose.x - lx, float(level), pose.z - lz), (goal[0] - lx, goal[1] - ly, goal[2] - lz)
    x, z, leaves_cell = local[0], local[2], None

    length = math.hypot(x - start[0], z - start[2]) - tolerance
    is_blocked = _trace_straight_line(cells, start, x, z, min(length, 4.0)) < 0
    if is_blocked and (path := _find_path(cells, (_RADIUS, level, _RADIUS), local, tolerance)):
        x, z = _find_farthest_reachable(cells, start, path[:4])
        leaves = _find_obstructing_leaves(cells, path[0], level)
        leaves_cell = leaves and offset_cell(low, leaves)

    distance = max(math.hypot(x - start[0], z - start[2]), 1e-6)
    lookahead = [
        (start[0] + (x - start[0]) * offset / distance, start[2] + (z - start[2]) * offset / distance)
        for offset in (0.3, 0.9)
    ]
    corners = {
        (int(ax + dx), int(az + dz)) for ax, az in lookahead for dx in (-0.28, 0.28) for dz in (-0.28, 0.28)
    }
    step_up = any(_find_landing_level(cells, cx, level, cz, True) > level for cx, cz in corners)
    nearby = cells[_RADIUS - 2 : _RADIUS + 3, level - 3 : level + 2, _RADIUS - 2 : _RADIUS + 3]
    is_descent = (
        0 <= _find_landing_level(cells, int(lookahead[1][0]), level, int(lookahead[1][1]), True) < level
    )
    # Sneaking only prevents a fall, so it is no use next to a cactus or a fire.
    is_near_pit = any(
        (cells[cx - 1 : cx + 2, level - 3 : level, cz - 1 : cz + 2] == _HARMFUL).any()
        for cx, cz in ((_RADIUS, _RADIUS), (int(lookahead[1][0]), int(lookahead[1][1])))
    )
    is_swimming = cells[_RADIUS, level, _RADIUS] == _WATER
    return Waypoint(
        x + lx,
        z + lz,
        bool(step_up or is_swimming),
        bool((nearby == _HARMFUL).any()),
        is_near_pit and not (is_descent or step_up or is_swimming),
        leaves_cell,
    )


def _find_farthest_reachable(cells: np.ndarray, start: Vector, path: list[Cell]) -> tuple[float, float]:
    """Return the centre of the last cell of `path` reachable in a straight line, or else of the first."""
    for column, level, row in reversed(path[1:]):
        x, z = column + 0.5, row + 0.5
        if _trace_straight_line(cells, start, x, z, math.hypot(x - start[0], z - start[2])) >= level:
            return x, z
    return path[0][0] + 0.5, path[0][2] + 0.5


def _find_obstructing_leaves(cells: np.ndarray, step: Cell, level: int) -> Cell | None:
    """Return a cell of leaves that blocks the body at `step`, or the jump up to it, or None."""
    x, y, z = step
    needed = [(x, y + 1, z), step] + ([(_RADIUS, y + 1, _RADIUS)] if y > level else [])
    return next((cell for cell in needed if cells[cell] == _LEAVES), None)


def _get_feet_level(cells: np.ndarray, x: float, z: float) -> int:
    """Return the level that the player stands on, or is about to land on."""
    columns = cells[
        int(x - 0.29) : int(x + 0.29) + 1, _DEPTH - 2 : _DEPTH + 1, int(z - 0.29) : int(z + 0.29) + 1
    ]
    lower, below, feet = (columns != _OPEN).any(axis=(0, 2))
    return _DEPTH if feet or below or not lower else _DEPTH - 1
