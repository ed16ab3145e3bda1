"""Sky light and block light, as a pure function of the block states."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rocket_agent.game import Cell
from rocket_agent.spatial.block_grid import NEIGHBOUR_OFFSETS
from rocket_agent.worlds.voxel.blocks import LIGHT_EMISSION, LIGHT_OPACITY

MAX_LIGHT = 15
SKY_SHIFT = 4  # `levels` holds sky light in the high four bits, and block light in the low four
_FULL_SKY_LIGHT = MAX_LIGHT << SKY_SHIFT
_NEIGHBOUR_OFFSETS = np.array(NEIGHBOUR_OFFSETS)
_LIGHT_TABLE = np.stack([LIGHT_OPACITY, LIGHT_EMISSION], axis=1)


@njit(cache=True, nogil=True)
def _propagate_light(
    states: np.ndarray, table: np.ndarray, levels: np.ndarray, queue: list[Cell], shift: int
) -> None:
    """Spread the four bits of `levels` at `shift` from the cells in `queue`, breadth first."""
    width, height, length = levels.shape
    index = 0
    while index < len(queue):
        x, y, z = queue[index]
        index += 1
        level = np.int64(levels[x, y, z]) >> shift & MAX_LIGHT
        for step in _NEIGHBOUR_OFFSETS:
            i, j, k = x + step[0], y + step[1], z + step[2]
            if 0 <= i < width and 0 <= j < height and 0 <= k < length:
                spread_level = level - np.int64(table[states[i, j, k], 0] or 1)
                gain = spread_level - (np.int64(levels[i, j, k]) >> shift & MAX_LIGHT)
                if gain > 0:
                    levels[i, j, k] += gain << shift
                    queue.append((i, j, k))


@njit(cache=True, nogil=True)
def _relight_columns(
    states: np.ndarray, table: np.ndarray, levels: np.ndarray, x0: int, x1: int, z0: int, z1: int
) -> None:
    """Recompute `levels` in the columns from (`x0`, `z0`) up to (`x1`, `z1`). The others must be correct."""
    width, height, length = states.shape
    sky_queue, block_queue = [(0, 0, 0)][:0], [(0, 0, 0)][:0]
    sky_heights = np.zeros((x1 - x0, z1 - z0), np.int64)  # the lowest cell in direct sky light
    for x in range(x0, x1):
        for y in range(height - 1, -1, -1):
            for z in range(z0, z1):
                opacity, emission = table[states[x, y, z], 0], table[states[x, y, z], 1]
                if opacity and not sky_heights[x - x0, z - z0]:
                    sky_heights[x - x0, z - z0] = y + 1
                levels[x, y, z] = emission if sky_heights[x - x0, z - z0] else emission | _FULL_SKY_LIGHT
                if emission:
                    block_queue.append((x, y, z))
    for x in range(max(x0 - 1, 0), min(x1 + 1, width)):
        for z in range(max(z0 - 1, 0), min(z1 + 1, length)):
            if x0 <= x < x1 and z0 <= z < z1:  # direct light spreads only where a neighbour is shaded
                i, k = x - x0, z - z0
                top = sky_heights[max(i - 1, 0) : i + 2, max(k - 1, 0) : k + 2].max()
                for y in range(sky_heights[i, k], min(top + 1, height)):
                    sky_queue.append((x, y, z))
                continue
            for y in range(height):  # light enters from the adjacent columns
                if levels[x, y, z] >> SKY_SHIFT:
                    sky_queue.append((x, y, z))
                if levels[x, y, z] & MAX_LIGHT:
                    block_queue.append((x, y, z))
    _propagate_light(states, table, levels, sky_queue, SKY_SHIFT)
    _propagate_light(states, table, levels, block_queue, 0)


class LightMap:
    """The light in each cell of `states`, as `levels`. Call `update_cells` after changing `states`."""

    def __init__(self, states: NDArray[np.uint16]) -> None:
        self._states = states
        self.levels = np.zeros(states.shape, np.uint8)
        _relight_columns(states, _LIGHT_TABLE, self.levels, 0, states.shape[0], 0, states.shape[2])

    def update_cells(self, cells: NDArray[np.intp]) -> NDArray[np.intp]:
        """Update `levels` for the changed `cells`. Return the cells whose light changed. Both are 3 × N."""
        if not cells.size:
            return cells
        columns = cells[::2]
        x0, z0 = np.maximum(columns.min(axis=1) - MAX_LIGHT, 0).tolist()
        x1, z1 = np.minimum(columns.max(axis=1) + MAX_LIGHT + 1, self.levels.shape[::2]).tolist()
        previous = self.levels[x0:x1, :, z0:z1].copy()
        _relight_columns(self._states, _LIGHT_TABLE, self.levels, x0, x1, z0, z1)
        indices = np.flatnonzero(self.levels[x0:x1, :, z0:z1] != previous)
        return np.add(np.unravel_index(indices, previous.shape), [[x0], [0], [z0]])


def compute_light_at(states: NDArray[np.uint16], cell: Cell) -> tuple[int, int]:
    """Return the sky light and the block light in `cell` of `states`, from the blocks in range of it."""
    x, y, z = cell
    x0, y0, z0 = (max(coordinate - MAX_LIGHT, 0) for coordinate in cell)
    levels = LightMap(states[x0 : x + MAX_LIGHT, y0:, z0 : z + MAX_LIGHT].copy()).levels
    return divmod(levels.item(x - x0, y - y0, z - z0), 1 << SKY_SHIFT)


def is_under_sky(states: NDArray[np.uint16], cell: Cell) -> bool:
    """Return whether direct sky light reaches `cell` of `states`."""
    x, y, z = cell
    return not LIGHT_OPACITY[states[x, max(y, 0) :, z]].any()
