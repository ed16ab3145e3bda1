"""Shortest walks to one cell, which all of the monsters that chase the player share."""

import numpy as np
from numba import njit

from rocket_agent.game import Cell
from rocket_agent.truth import Traversability
from rocket_agent.worlds.voxel.blocks import TRAVERSABILITY, get_block_state
from rocket_agent.worlds.voxel.grid import Grid

_RADII = np.array([24, 12, 24])  # of the searched region
_MAX_DROP = 3  # blocks
_OPEN, _WATER, _SOLID, _LEAVES = (
    Traversability.OPEN,
    Traversability.WATER,
    Traversability.SOLID,
    Traversability.LEAVES,
)


@njit(cache=True)
def _is_passable(codes: np.ndarray, x: int, z: int, bottom: int, top: int) -> bool:
    y = bottom
    while y <= top and (codes[x, y, z] == _OPEN or codes[x, y, z] == _WATER):
        y += 1
    return y > top


@njit(cache=True)
def _compute_next_indices(codes: np.ndarray, goal: Cell) -> np.ndarray:
    """Return the flat index of the next cell from each cell toward `goal`, or −1 if it has no path."""
    width, height, length = codes.shape
    next_indices = np.full(codes.shape, -1, np.int32)
    queue, index = [goal], 0
    while index < len(queue):
        x, y, z = queue[index]
        index += 1
        for i, k in ((x - 1, z), (x + 1, z), (x, z - 1), (x, z + 1)):
            if not (0 <= i < width and 0 <= k < length):
                continue
            for j in range(max(y - 1, 1), min(y + _MAX_DROP + 1, height - 1)):
                floor, top = codes[i, j - 1, k], max(j, y) + 1
                if (
                    next_indices[i, j, k] < 0
                    and (floor in (_SOLID, _LEAVES) or codes[i, j, k] == _WATER)
                    and _is_passable(codes, i, k, j, top)
                    and _is_passable(codes, x, z, y, top)
                ):
                    next_indices[i, j, k] = (x * height + y) * length + z
                    queue.append((i, j, k))
    return next_indices


class Pathfinder:
    """Caches one search. Its results depend only on the grid and the goal, so snapshots omit it."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._key: tuple[Cell, int] | None = None

    def find_next_cell(self, start: Cell, goal: Cell) -> Cell | None:
        """Return the cell after `start` on a shortest walk to `goal`, or None if there is none in range."""
        origin = goal - _RADII
        if self._key != (key := (goal, self._grid.change_log.version)):
            low, high = tuple(origin.tolist()), tuple((goal + _RADII + 1).tolist())
            codes = TRAVERSABILITY[self._grid.copy_region(low, high, get_block_state("bedrock"))]
            self._key, self._next_indices = key, _compute_next_indices(codes, tuple(_RADII.tolist()))
        offset = start - origin
        if start == goal or (abs(offset - _RADII) > _RADII).any() or self._next_indices[*offset] < 0:
            return None
        x, y, z = (origin + np.unravel_index(self._next_indices[*offset], self._next_indices.shape)).tolist()
        return x, y, z
