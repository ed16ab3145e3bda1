"""The block grid and its change log."""

from array import array

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Cell
from rocket_agent.worlds.voxel.blocks import AIR, STATES, State


class ChangeLog:
    """Every write to a grid, at 8 bytes each. The grid's version is the number of writes so far.

    An entry holds the cell's flat index and the XOR of its old and new state ids, so applying the same
    entries moves a copy of the grid forwards or backwards.
    """

    def __init__(self) -> None:
        self._entries = array("q")

    @property
    def version(self) -> int:
        return len(self._entries)

    def append_change(self, flat_index: int, old_id: int, new_id: int) -> None:
        """Record that the cell at `flat_index` changed from state `old_id` to `new_id`."""
        self._entries.append(int(flat_index) << 16 | old_id ^ new_id)

    def apply_changes(self, states: NDArray[np.uint16], version: int, target: int) -> NDArray[np.intp]:
        """Update `states` from `version` to `target`. Return the x, y and z of the written cells as rows."""
        entries = np.array(self._entries[min(version, target) : max(version, target)], dtype=np.int64)
        cells = np.unravel_index(entries >> 16, states.shape)
        np.bitwise_xor.at(states, cells, entries.astype(np.uint16))
        return np.array(cells)


class Grid:
    """State ids indexed by x, y, z. Out-of-bounds cells read as air and ignore writes."""

    def __init__(self, states: NDArray[np.uint16]) -> None:
        self.states = states
        self.edits: dict[Cell, State] = {}  # the seed and these edits determine the grid
        self.pending_updates: list[Cell] = []  # changed cells whose neighbours need a block update
        self.change_log = ChangeLog()
        self._width, self._height, self._length = states.shape

    def __contains__(self, cell: Cell) -> bool:
        x, y, z = cell
        return 0 <= x < self._width and 0 <= y < self._height and 0 <= z < self._length

    def __getitem__(self, cell: Cell) -> State:
        x, y, z = cell  # `__contains__` is inlined, because this is the simulation's most frequent call
        if 0 <= x < self._width and 0 <= y < self._height and 0 <= z < self._length:
            return STATES[self.states.item(x, y, z)]
        return AIR

    def __setitem__(self, cell: Cell, block: State) -> None:
        if cell in self and (previous := self[cell]) is not block:
            x, y, z = cell
            self.change_log.append_change((x * self._height + y) * self._length + z, previous.id, block.id)
            self.states[cell] = block.id
            self.edits[cell] = block
            self.pending_updates.append(cell)

    def copy_region(self, low: Cell, high: Cell, outside: State = AIR) -> NDArray[np.uint16]:
        """Return the state ids from `low` to `high` (exclusive), with `outside` for out-of-bounds cells."""
        region = np.full(np.subtract(high, low), outside.id, dtype=np.uint16)
        start, stop = np.clip([low, high], 0, self.states.shape)
        if (stop > start).all():
            region[tuple(map(slice, start - low, stop - low))] = self.states[tuple(map(slice, start, stop))]
        return region
