"""Builds the visible quads of each grid section, and caches them until a block changes."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numba import njit

from rocket_agent.game import Cell
from rocket_agent.worlds.voxel.blocks import OPAQUE, STATES, BlockShape
from rocket_agent.worlds.voxel.graphics.models import build_block_model
from rocket_agent.worlds.voxel.graphics.quads import INNER_LEAVES, LEAVES, NORMALS, QUAD, concatenate_quads

SECTION = 8
_POOL_SIZE = 400_000
_MAX_QUADS_PER_SECTION = SECTION**3 * 54  # the worst case: a section full of fences
_CORNER_LIGHT = (1.0, 0.8, 0.66, 0.54)  # by the number of opaque blocks at the corner


class BlockTable(NamedTuple):
    """The per-state data that meshing needs."""

    quads: np.ndarray
    starts: np.ndarray  # the quads of state i are quads[starts[i] : starts[i + 1]]
    texture_indices: np.ndarray  # those that `quads` use
    opaque: np.ndarray
    is_leaves: np.ndarray
    fluid_ids: np.ndarray  # 0 for a non-fluid, else a distinct id for each fluid
    full_fluid_states: np.ndarray  # the state to render when the same fluid is above


class Meshes(NamedTuple):
    pool: np.ndarray
    spans: np.ndarray  # for each section, where its quads start and stop in the pool; −1 until it is meshed
    used_count: np.ndarray  # one element: the number of quads in the pool

    @classmethod
    def allocate_buffers(cls, shape: tuple[int, ...]) -> "Meshes":
        """Return buffers for a grid of `shape`, with no section meshed."""
        spans = np.full((*(size // SECTION for size in shape), 2), -1, dtype=np.int32)
        return cls(np.empty(_POOL_SIZE, dtype=QUAD), spans, np.zeros(1, dtype=np.int64))

    def invalidate_cells(self, cells: np.ndarray) -> None:
        """Discard the mesh of each section that contains or touches `cells`, whose rows are x, y and z."""
        last_section = np.subtract(self.spans.shape[:3], 1)[:, None]
        low, high = (np.clip((cells + offset) // SECTION, 0, last_section) for offset in (-1, 1))
        for corner in product(*zip(low, high, strict=True)):
            self.spans[corner] = -1


@cache
def get_block_table() -> BlockTable:
    """Return the models and rendering properties of all block states, indexed by state id."""
    models = [build_block_model(state) for state in STATES]
    quads = concatenate_quads(models)
    return BlockTable(
        quads,
        np.cumsum([0, *map(len, models)]),
        np.unique(quads["texture"]),
        OPAQUE,
        np.array([state.name.endswith("_leaves") for state in STATES]),
        np.array([{"water": 1, "lava": 2}.get(state.name, 0) for state in STATES]),
        np.array(
            [
                state.replace_properties(level=8).id if state.shape is BlockShape.FLUID else state.id
                for state in STATES
            ]
        ),
    )


@njit(cache=True, inline="always")
def _get_state_id(states: np.ndarray, x: int, y: int, z: int) -> int:
    inside = 0 <= x < states.shape[0] and 0 <= y < states.shape[1] and 0 <= z < states.shape[2]
    return states[x, y, z] if inside else 0


@njit(cache=True)
def _compute_corner_light(
    states: np.ndarray, opaque: np.ndarray, adjacent_cell: Cell, a: Cell, b: Cell, sign_a: int, sign_b: int
) -> float:
    """Return the ambient occlusion factor from the three cells at one corner of `adjacent_cell`."""
    x, y, z = adjacent_cell
    along_a = opaque[_get_state_id(states, x + sign_a * a[0], y + sign_a * a[1], z + sign_a * a[2])]
    x, y, z = x + sign_b * b[0], y + sign_b * b[1], z + sign_b * b[2]
    along_b = opaque[_get_state_id(states, x, y, z)]
    diagonal = opaque[_get_state_id(states, x + sign_a * a[0], y + sign_a * a[1], z + sign_a * a[2])]
    return _CORNER_LIGHT[3 if along_a and along_b else int(along_a) + int(along_b) + int(diagonal)]


@njit(cache=True)
def build_section_mesh(
    states: np.ndarray, block_table: BlockTable, meshes: Meshes, sx: int, sy: int, sz: int
) -> None:
    """Append the visible quads of section (`sx`, `sy`, `sz`) to `meshes`, clearing a full pool first."""
    pool, opaque, fluid_ids = meshes.pool, block_table.opaque, block_table.fluid_ids
    if meshes.used_count[0] + _MAX_QUADS_PER_SECTION > len(pool):
        meshes.spans[:] = -1
        meshes.used_count[0] = 0
    start = end = meshes.used_count[0]
    for x in range(sx * SECTION, (sx + 1) * SECTION):
        for y in range(sy * SECTION, (sy + 1) * SECTION):
            for z in range(sz * SECTION, (sz + 1) * SECTION):
                state_id = np.int64(states[x, y, z])
                is_submerged = (
                    fluid_ids[state_id]
                    and fluid_ids[state_id] == fluid_ids[_get_state_id(states, x, y + 1, z)]
                )
                if is_submerged:
                    state_id = block_table.full_fluid_states[state_id]
                for index in range(block_table.starts[state_id], block_table.starts[state_id + 1]):
                    side = block_table.quads[index].side
                    adjacent_cell = (x + NORMALS[side, 0], y + NORMALS[side, 1], z + NORMALS[side, 2])
                    neighbour = _get_state_id(states, adjacent_cell[0], adjacent_cell[1], adjacent_cell[2])
                    if side >= 0 and (
                        (opaque[neighbour] and not block_table.is_leaves[neighbour])
                        or (fluid_ids[state_id] and fluid_ids[state_id] == fluid_ids[neighbour])
                    ):
                        continue
                    pool[end] = block_table.quads[index]
                    quad = pool[end]
                    end += 1
                    quad.x, quad.y, quad.z = quad.x + x, quad.y + y, quad.z + z
                    quad.cell_x, quad.cell_y, quad.cell_z = x, y, z
                    if quad.mode == LEAVES and block_table.is_leaves[neighbour]:
                        quad.mode = INNER_LEAVES
                    if opaque[state_id]:
                        a, b = (
                            (int(quad.ax), int(quad.ay), int(quad.az)),
                            (int(quad.bx), int(quad.by), int(quad.bz)),
                        )
                        quad.light00 *= _compute_corner_light(states, opaque, adjacent_cell, a, b, -1, -1)
                        quad.light10 *= _compute_corner_light(states, opaque, adjacent_cell, a, b, 1, -1)
                        quad.light01 *= _compute_corner_light(states, opaque, adjacent_cell, a, b, -1, 1)
                        quad.light11 *= _compute_corner_light(states, opaque, adjacent_cell, a, b, 1, 1)
    meshes.spans[sx, sy, sz, 0], meshes.spans[sx, sy, sz, 1] = start, end
    meshes.used_count[0] = end
