"""The renderer's only primitive, a textured parallelogram."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rocket_agent.worlds.voxel.blocks import Cuboid
from rocket_agent.worlds.voxel.graphics.atlas import TextureKey, get_texture_index

# Cutouts and water are two-sided. Nearby leaves are cutouts, which show the inner faces between them.
SOLID, LEAVES, INNER_LEAVES, CUTOUT, WATER = range(5)

QUAD = np.dtype(
    [
        # The top left corner, and the edges that run right and down from it when seen from outside.
        *((name, "f4") for name in ("x", "y", "z", "ax", "ay", "az", "bx", "by", "bz")),
        *((name, "f4") for name in ("u", "v", "du", "dv")),  # the part of the texture shown, in sixteenths
        *((name, "f4") for name in ("light00", "light10", "light01", "light11")),  # at each corner
        ("hurt", "f4"),  # the strength of the red tint
        ("texture", "i4"),
        ("mode", "i4"),
        ("side", "i4"),  # the index in NORMALS of the neighbour that can occlude it, or −1
        *((name, "i4") for name in ("label", "cell_x", "cell_y", "cell_z", "entity")),  # ground truth
    ]
)
# Each face of a unit cube: its corner, right edge and down edge. South, west, north, east, up, down.
_FACES = np.array(
    [
        [(0, 1, 1), (1, 0, 0), (0, -1, 0)],
        [(0, 1, 0), (0, 0, 1), (0, -1, 0)],
        [(1, 1, 0), (-1, 0, 0), (0, -1, 0)],
        [(1, 1, 1), (0, 0, -1), (0, -1, 0)],
        [(0, 1, 0), (1, 0, 0), (0, 0, 1)],
        [(0, 0, 1), (1, 0, 0), (0, 0, -1)],
    ]
)
NORMALS = np.cross(_FACES[:, 2], _FACES[:, 1])
_FACE_LIGHT = (0.8, 0.6, 0.8, 0.6, 1.0, 0.5)  # as in Minecraft


def get_geometry_view(quads: np.ndarray) -> NDArray[np.float32]:
    """Return a writable view of each quad's corner and two edges, shaped (quads, 3, 3)."""
    return quads.view(np.float32).reshape(len(quads), -1)[:, :9].reshape(-1, 3, 3)


def build_plane(
    corner: ArrayLike, right: ArrayLike, down: ArrayLike, texture_index: int, light: float = 1.0
) -> np.ndarray:
    """Return one two-sided cutout quad, with edges `right` and `down`, that shows a whole texture."""
    quad = np.zeros(1, dtype=QUAD)
    get_geometry_view(quad)[0] = np.array([corner, right, down])
    quad[["du", "dv", "texture", "mode", "side"]] = 16, 16, texture_index, CUTOUT, -1
    quad[["light00", "light10", "light01", "light11"]] = light
    return quad


def build_box(cuboid: Cuboid, textures: Sequence[str], stretch: bool = False) -> np.ndarray:
    """Return the six faces of `cuboid`, with `textures` in the order of `NORMALS`.

    A face shows the whole texture with `stretch`, and otherwise the part that its position in the block
    selects.
    """
    return _copy_quads(_build_cached_box(cuboid, tuple(textures), stretch))


def _copy_quads(quads: np.ndarray) -> np.ndarray:
    return quads.view(np.uint32).copy().view(QUAD)  # many times faster than a field-by-field copy


@cache
def _build_cached_box(cuboid: Cuboid, textures: tuple[str, ...], stretch: bool) -> np.ndarray:
    low, size = np.array(cuboid[:3]), np.subtract(cuboid[3:], cuboid[:3])
    quads = np.zeros(6, dtype=QUAD)
    corners = low + _FACES[:, 0] * size
    get_geometry_view(quads)[:] = _FACES * size
    get_geometry_view(quads)[:, 0] = corners
    for start, extent, edge in (("u", "du", _FACES[:, 1]), ("v", "dv", _FACES[:, 2])):
        quads[start] = 0 if stretch else 16 * ((corners - _FACES[:, 0]) * edge).sum(axis=1)
        quads[extent] = 16 if stretch else 16 * abs(edge) @ size
    for corner in ("light00", "light10", "light01", "light11"):
        quads[corner] = _FACE_LIGHT
    quads["texture"] = [get_texture_index(TextureKey(name)) for name in textures]
    quads["side"] = np.where(((corners - _FACES[:, 0]) * NORMALS).sum(axis=1) == 0, np.arange(6), -1)
    return quads


def build_rotation_matrix(axis: int, degrees: float) -> NDArray[np.float64]:
    """Return the matrix that rotates row vectors by `degrees` about `axis`: x (0, pitch), y (1, yaw) or z
    (2).
    """
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    i, j = ((1, 2), (0, 2), (0, 1))[axis]
    matrix = np.eye(3)
    matrix[i, i], matrix[i, j], matrix[j, i], matrix[j, j] = cos, sin, -sin, cos
    return matrix


def transform_quads(quads: np.ndarray, matrix: NDArray[np.float64], offset: ArrayLike) -> np.ndarray:
    """Return a copy of `quads`, multiplied by `matrix` and then translated by `offset`."""
    copy = _copy_quads(quads)
    shape = get_geometry_view(copy)
    shape[:] = shape @ matrix
    shape[:, 0] += np.asarray(offset)
    return copy


def concatenate_quads(models: Sequence[np.ndarray]) -> np.ndarray:
    """Return the quads of all `models` as one `QUAD` array."""
    return np.concatenate([np.zeros(0, np.uint32), *(model.view(np.uint32) for model in models)]).view(QUAD)
