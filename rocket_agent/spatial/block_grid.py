"""The block grid: the cell that contains a position, and a cell's neighbours."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from rocket_agent.game import Cell

Column: TypeAlias = tuple[int, int]  # a block's x and z
BlockReader: TypeAlias = Callable[[Iterable[Cell]], dict[Cell, str]]  # returns the block id of each cell

# South, west, north, east.
HORIZONTAL_OFFSETS: tuple[Cell, ...] = ((0, 0, 1), (-1, 0, 0), (0, 0, -1), (1, 0, 0))
UP: Cell = (0, 1, 0)
DOWN: Cell = (0, -1, 0)
NEIGHBOUR_OFFSETS = (*HORIZONTAL_OFFSETS, UP, DOWN)
BLOCK_REACH = 4.5  # blocks from the eye position


def offset_cell(cell: Cell, offset: Cell) -> Cell:
    """Return the element-wise sum of `cell` and `offset`."""
    return cell[0] + offset[0], cell[1] + offset[1], cell[2] + offset[2]


def subtract_cells(cell: Cell, origin: Cell) -> Cell:
    """Return the offset of `cell` from `origin`."""
    return cell[0] - origin[0], cell[1] - origin[1], cell[2] - origin[2]


def get_cell(position: Sequence[float]) -> Cell:
    """Return the cell that contains `position`."""
    return math.floor(position[0]), math.floor(position[1]), math.floor(position[2])


def get_column(position: Sequence[float]) -> Column:
    """Return the column that contains `position`, an x and a z."""
    return math.floor(position[0]), math.floor(position[1])
