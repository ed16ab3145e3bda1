"""The generator's stages for trees, flowers and other plants."""

from bisect import bisect
from functools import cache

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from rocket_agent.game import Cell
from rocket_agent.spatial.block_grid import HORIZONTAL_OFFSETS
from rocket_agent.worlds.voxel.blocks import AIR, OPAQUE, SOILS, get_block_state
from rocket_agent.worlds.voxel.heightmap import SEA_LEVEL, WIDTH, Terrain, build_state_mask, sample_noise
from rocket_agent.worlds.voxel.terrain_config import Plant, Tree, Weights

_DIRT, _GRASS_BLOCK, _GRASS = (get_block_state(name).id for name in ("dirt", "grass_block", "grass"))
_PATCH_THRESHOLD = 1.5  # patches are where noise of unit variance exceeds this
_SIDE_KERNEL = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.uint8)


def _dilate_mask(mask: NDArray[np.bool_], kernel: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return cv2.dilate(mask.astype(np.uint8), kernel).astype(bool)


@cache
def _compute_cumulative_probabilities(weights: Weights) -> list[float]:
    cumulative = np.cumsum([weight for _, weight in weights])
    return (cumulative / cumulative[-1]).tolist()


def generate_trees(terrain: Terrain, area: NDArray[np.bool_], rng: np.random.Generator) -> None:
    """Plant each biome's trees on the grass of `terrain` in `area`, which is a mask by x and z."""
    config = terrain.config
    density = np.array([biome.trees_per_chunk / 256 for biome in config.biomes])[terrain.biomes]
    sites = (rng.random(density.shape) < density) & (terrain.get_surface_states() == _GRASS_BLOCK) & area
    for x, z in (np.argwhere(sites[3:-3, 3:-3]) + 3).tolist():
        y, weights = int(terrain.heights[x, z]), config.biomes[terrain.biomes[x, z]].trees
        if terrain.states[x - 1 : x + 2, y + 2, z - 1 : z + 2].any():
            continue
        index = bisect(_compute_cumulative_probabilities(weights), rng.random()) if len(weights) > 1 else 0
        tree = config.trees[weights[index][0]]
        if min(x, z, WIDTH - 1 - x, WIDTH - 1 - z) >= max(tree.leaf_radii) + tree.lean:
            _place_tree(terrain.states, (x, y, z), tree, rng)


def _place_tree(states: NDArray[np.uint16], base_cell: Cell, tree: Tree, rng: np.random.Generator) -> None:
    x, y, z = base_cell
    top = y + int(rng.integers(tree.trunk_height[0], tree.trunk_height[1] + 1))
    log, leaves = get_block_state(tree.log).id, get_block_state(tree.leaves).id
    states[x, y - 1, z] = _DIRT
    states[x, y : top - tree.lean, z] = log
    if tree.lean:
        step_x, _, step_z = HORIZONTAL_OFFSETS[rng.integers(4)]
        for level in range(top - tree.lean, top):
            x, z = x + step_x, z + step_z
            states[x, level, z] = log
    corner_samples = rng.random((len(tree.leaf_radii) - tree.leaf_radii.count(0), 2, 2))
    _place_leaves(
        states, (x, top, z), np.array(tree.leaf_radii), leaves, corner_samples < tree.corner_probability
    )


@njit(cache=True)
def _place_leaves(
    states: np.ndarray, top: Cell, radii: np.ndarray, leaves: int, has_corner: np.ndarray
) -> None:
    """Write square layers of `leaves` over air, down from `top`. `has_corner` omits layers of radius 0."""
    (x, y, z), layer_index = top, 0
    for depth, radius in enumerate(radii):
        for dx in range(-radius, radius + 1):
            for dz in range(-radius, radius + 1):
                is_corner = radius > 0 and abs(dx) == radius and abs(dz) == radius
                if is_corner and not (depth and has_corner[layer_index, int(dx > 0), int(dz > 0)]):
                    continue
                if not states[x + dx, y - depth, z + dz]:
                    states[x + dx, y - depth, z + dz] = leaves
        layer_index += radius > 0


def generate_grass_and_flowers(terrain: Terrain, area: NDArray[np.bool_], rng: np.random.Generator) -> None:
    """Plant each biome's grass and flowers on the grass blocks of `terrain` in `area`."""
    x, z = np.nonzero((terrain.get_surface_states() == _GRASS_BLOCK) & area)
    y, biome_indices = terrain.heights[x, z], terrain.biomes[x, z]
    density_samples, flower_noise = rng.random(len(x)), sample_noise(rng, 5)[x, z]
    species_samples = rng.random((WIDTH // 8, WIDTH // 8))[x // 8, z // 8]  # one species in 8 × 8 blocks
    plants = np.zeros(len(x), np.uint16)
    for index, biome in enumerate(terrain.config.biomes):
        is_in_biome = biome_indices == index
        plants[is_in_biome & (density_samples < biome.grass_probability)] = _GRASS
        if biome.flowers:
            is_flower = is_in_biome & (flower_noise > biome.flower_threshold) & (density_samples > 0.9)
            flower_ids = np.array([get_block_state(name).id for name, _ in biome.flowers])
            thresholds = _compute_cumulative_probabilities(biome.flowers)
            plants[is_flower] = flower_ids[np.searchsorted(thresholds, species_samples[is_flower], "right")]
    is_air = terrain.states[x, y, z] == AIR.id
    terrain.states[x[is_air], y[is_air], z[is_air]] = plants[is_air]


def generate_plants(terrain: Terrain, rng: np.random.Generator) -> None:
    """Place the `plants` of each biome of `terrain`, and then its `cover`."""
    surface = terrain.get_surface_states()
    is_water = terrain.states[:, SEA_LEVEL - 1] == get_block_state("water").id
    is_shore = _dilate_mask(is_water, _SIDE_KERNEL) & (terrain.heights == SEA_LEVEL)
    patch_noise = sample_noise(rng, 5)
    for index, biome in enumerate(terrain.config.biomes):
        biome_columns = np.argwhere(terrain.biomes == index)
        for plant in biome.plants:
            sample_count = rng.binomial(len(biome_columns), plant.probability)
            x, z = rng.choice(biome_columns, sample_count, replace=False).T
            is_eligible = build_state_mask(*SOILS[plant.block])[surface[x, z]]
            if plant.site == "shore":
                is_eligible &= is_shore[x, z]
            elif plant.site == "patches":
                shift_x, shift_z = rng.integers(WIDTH, size=2)  # each plant has its own patches
                is_eligible &= patch_noise[x - shift_x, z - shift_z] > _PATCH_THRESHOLD
            _place_stacks(terrain, x[is_eligible], z[is_eligible], plant, rng)
        if biome.cover:
            x, z = biome_columns.T
            y = terrain.heights[x, z]
            is_bare = OPAQUE[surface[x, z]] & (terrain.states[x, y, z] == AIR.id)
            terrain.states[x[is_bare], y[is_bare], z[is_bare]] = get_block_state(biome.cover).id


def _place_stacks(
    terrain: Terrain, x: NDArray[np.intp], z: NDArray[np.intp], plant: Plant, rng: np.random.Generator
) -> None:
    y, stack_heights = terrain.heights[x, z], rng.integers(plant.height[0], plant.height[1] + 1, len(x))
    is_growing = np.ones(len(x), bool)
    for level in range(plant.height[1]):
        is_growing &= (level < stack_heights) & (terrain.states[x, y + level, z] == AIR.id)
        terrain.states[x[is_growing], y[is_growing] + level, z[is_growing]] = get_block_state(plant.block).id


def clear_vegetation(terrain: Terrain, area: NDArray[np.bool_]) -> None:
    """Remove the plants and trees of `terrain` that stand in `area`, with their overhanging leaves."""
    trees, canopy_kernel = terrain.config.trees.values(), np.ones((5, 5), np.uint8)
    is_leaves = build_state_mask(*(tree.leaves for tree in trees))
    has_trunk = build_state_mask(*(tree.log for tree in trees))[terrain.get_surface_states(offset=1)]
    x, z = np.nonzero(area)
    y = terrain.heights[x, z]
    terrain.states[x, y, z] = AIR.id
    for trunk_x, trunk_z in np.argwhere(has_trunk & area).tolist():
        trunk_y = terrain.heights[trunk_x, trunk_z]
        terrain.states[trunk_x, trunk_y:, trunk_z] = AIR.id
        terrain.states[trunk_x, trunk_y - 1, trunk_z] = _GRASS_BLOCK
    x, z = np.nonzero(
        _dilate_mask(has_trunk & area, canopy_kernel) & ~_dilate_mask(has_trunk & ~area, canopy_kernel)
    )
    columns = terrain.states[x, SEA_LEVEL:, z]
    terrain.states[x, SEA_LEVEL:, z] = np.where(is_leaves[columns], AIR.id, columns)
