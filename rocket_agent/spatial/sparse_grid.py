"""An unbounded horizontal grid of bytes that is cheap to copy and to store in a checkpoint."""

import base64
import zlib
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

CELL_SIZE = 4  # blocks
_TILE_SIZE = 32  # cells


class Window(NamedTuple):
    """A square of `size` by `size` cells, whose first has the indices `x` and `z`."""

    x: int
    z: int
    size: int

    @classmethod
    def from_center(cls, position: tuple[float, float], radius: float) -> Self:
        """Return the window that extends `radius` blocks around the cell of `position`, an x and a z."""
        margin = round(radius / CELL_SIZE)
        return cls(
            int(position[0] // CELL_SIZE) - margin, int(position[1] // CELL_SIZE) - margin, 2 * margin + 1
        )

    @property
    def centers(self) -> NDArray[np.float64]:
        """The world x and z of each cell's center, in the last axis."""
        return (
            np.moveaxis(np.indices((self.size, self.size), float), 0, -1) + np.add(self[:2], 0.5)
        ) * CELL_SIZE

    def get_indices(self, positions: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the array indices of `positions` (x and z in the last axis), clipped to the window."""
        indices = (np.floor_divide(positions, CELL_SIZE).astype(np.intp) - self[:2]).clip(0, self.size - 1)
        return indices[..., 0], indices[..., 1]


class SparseGrid(BaseModel):
    """Immutable. Cells that were never written are 0."""

    model_config = ConfigDict(frozen=True)

    tiles: dict[str, str] = {}  # by "X,Z" index: the cells, compressed and in Base64

    def read_window(self, window: Window) -> NDArray[np.uint8]:
        """Return the cells of `window`, indexed by x and then z."""
        values = np.zeros((window.size, window.size), np.uint8)
        for key, tile_region, window_region in _iterate_tiles(window):
            if key in self.tiles:
                values[window_region] = self._decode_tile(key)[tile_region]
        return values

    def write_window(self, window: Window, values: NDArray[np.uint8]) -> "SparseGrid":
        """Return a copy in which `window` holds `values`."""
        tiles = dict(self.tiles)
        for key, tile_region, window_region in _iterate_tiles(window):
            tile = self._decode_tile(key)
            tile[tile_region] = values[window_region]
            if key in tiles or tile.any():
                tiles[key] = base64.b64encode(zlib.compress(tile.tobytes())).decode()
        return SparseGrid(tiles=tiles)

    def _decode_tile(self, key: str) -> NDArray[np.uint8]:
        data = zlib.decompress(base64.b64decode(self.tiles[key])) if key in self.tiles else _TILE_SIZE**2
        return np.frombuffer(bytearray(data), np.uint8).reshape(_TILE_SIZE, _TILE_SIZE)


def _iterate_tiles(window: Window) -> Iterator[tuple[str, tuple[slice, slice], tuple[slice, slice]]]:
    """Yield the key of each tile that overlaps `window`, and the overlap within the tile and the window."""

    def split_axis(start: int) -> Iterator[tuple[int, slice, slice]]:
        for index in range(start // _TILE_SIZE, (start + window.size - 1) // _TILE_SIZE + 1):
            offset = index * _TILE_SIZE
            low, high = max(start, offset), min(start + window.size, offset + _TILE_SIZE)
            yield index, slice(low - offset, high - offset), slice(low - start, high - start)

    for (x, tile_x, window_x), (z, tile_z, window_z) in product(split_axis(window.x), split_axis(window.z)):
        yield f"{x},{z}", (tile_x, tile_z), (window_x, window_z)
