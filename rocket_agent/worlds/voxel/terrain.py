"""Seeded terrain generation: land, water, caves, ores and the regions of biomes."""

from collections.abc import Iterable

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rocket_agent.game import Cell
from rocket_agent.worlds.voxel import vegetation
from rocket_agent.worlds.voxel.blocks import AIR, get_block_state
from rocket_agent.worlds.voxel.heightmap import (
    HEIGHT,
    SEA_LEVEL,
    WIDTH,
    Terrain,
    build_state_mask,
    sample_noise,
)
from rocket_agent.worlds.voxel.terrain_config import BASE_BIOMES, TerrainConfig, Vein, load_terrain_config

CHUNK_COUNT = (WIDTH // 16) ** 2
LAVA_LEVEL = 11  # caves below this are flooded with lava
SPAWN_MARGIN = 56  # the minimum distance from the spawn to an edge of the world
BIOMES = load_terrain_config().biome_names
PLAINS, FOREST, HILLS, BEACH, WATER = range(len(BASE_BIOMES))
# Every block that occurs in a world of the default config.
NATURAL_BLOCKS = (
    load_terrain_config()
    .list_blocks()
    .union(
        ("grass_block", "dirt", "sand", "gravel", "clay", "stone", "water", "lava", "grass", "emerald_ore")
    )
)

_SOIL_DEPTH, _BEDDING_DEPTH = 4, 2
_STONE, _DIRT, _GRASS_BLOCK, _SAND, _WATER, _LAVA, _SNOW = (
    get_block_state(name).id for name in ("stone", "dirt", "grass_block", "sand", "water", "lava", "snow")
)


def generate_terrain(seed: int, config: TerrainConfig | None = None) -> Terrain:
    """Return the terrain of `seed` with the parameters `config`, which default to those in terrain.yaml."""
    config = config or load_terrain_config()
    rng = np.random.default_rng(seed)
    terrain = _generate_land(config, rng)
    _generate_veins(terrain, config.veins, rng)
    _generate_emeralds(terrain, rng)
    _carve_caves(terrain, rng)
    _generate_lava_pools(terrain, rng)
    whole_map = np.ones_like(terrain.heights, bool)
    vegetation.generate_trees(terrain, whole_map, rng)
    vegetation.generate_grass_and_flowers(terrain, whole_map, rng)
    # The remaining stages only edit that map, so one more biome or plant moves no hill, ore or other tree.
    if len(config.biomes) > len(BASE_BIOMES):
        _generate_regions(terrain, rng)
    vegetation.generate_plants(terrain, rng)
    _generate_veins(terrain, config.late_veins, rng)
    return terrain


def _generate_land(config: TerrainConfig, rng: np.random.Generator) -> Terrain:
    water_noise, hill_noise, forest_noise = (
        sample_noise(rng, 56, 20),
        sample_noise(rng, 56, 24),
        sample_noise(rng, 44, 12),
    )
    hill_weight = np.clip(hill_noise - 0.7, 0, 1)
    forest_weight = np.clip(forest_noise * 2 + 0.4, 0, 1)
    land = SEA_LEVEL + 3.2 + 0.9 * sample_noise(rng, 48) + 1.3 * forest_weight * sample_noise(rng, 16, 7)
    land += hill_weight * (13 + 5 * sample_noise(rng, 18, 8, 4))
    shore = np.clip((water_noise - 0.75) / 0.9, 0, 1)
    blend = shore * shore * (3 - 2 * shore)
    heights = (np.maximum(land, SEA_LEVEL) * (1 - blend) + (SEA_LEVEL - 6) * blend).round().astype(np.int64)
    biomes = np.select(
        [
            heights < SEA_LEVEL,
            (shore > 0.1) & (heights <= SEA_LEVEL + 1),
            hill_weight > 0.35,
            forest_weight > 0.5,
        ],
        [WATER, BEACH, HILLS, FOREST],
        PLAINS,
    )

    patch_noise = sample_noise(rng, 6)
    bare_rock = (biomes == HILLS) & (np.hypot(*np.gradient(heights)) + 0.3 * patch_noise > 1.15)
    seabed = np.select(
        [patch_noise > 1.2, patch_noise < -0.8],
        [get_block_state("clay").id, get_block_state("gravel").id],
        _SAND,
    )
    top = np.select([biomes == WATER, biomes == BEACH, bare_rock], [seabed, _SAND, _STONE], _GRASS_BLOCK)

    states = np.zeros((WIDTH, HEIGHT, WIDTH), dtype=np.uint16)
    states[:, : heights.min()] = _STONE
    for y in range(heights.min(), heights.max()):
        states[:, y] = np.where(y < heights, _STONE, _WATER if y < SEA_LEVEL else AIR.id)
    x, z = np.indices(heights.shape)
    for depth in (2, 3, 4):
        states[x, heights - depth, z] = np.where(top == _GRASS_BLOCK, _DIRT, top)
    states[x, heights - 1, z] = top
    for y in range(5):
        states[:, y][rng.integers(0, 5, heights.shape) >= y] = get_block_state("bedrock").id
    return Terrain(states, heights, biomes, config)


@njit(cache=True)
def _fill_spheres(
    states: np.ndarray,
    spheres: np.ndarray,
    state_id: int,
    is_replaceable: np.ndarray,
    height_limits: np.ndarray,
) -> None:
    """Write `state_id` in `spheres` (x, y, z, radius), where `is_replaceable` and below `height_limits`."""
    for sphere in spheres:
        cx, cy, cz, radius = sphere
        for x in range(max(int(cx - radius), 0), min(int(cx + radius) + 1, WIDTH)):
            for y in range(max(int(cy - radius), 0), min(int(cy + radius) + 1, HEIGHT)):
                squared_xy = (x + 0.5 - cx) ** 2 + (y + 0.5 - cy) ** 2
                if squared_xy >= radius**2:
                    continue
                for z in range(max(int(cz - radius), 0), min(int(cz + radius) + 1, WIDTH)):
                    inside = squared_xy + (z + 0.5 - cz) ** 2 < radius**2
                    if inside and is_replaceable[states[x, y, z]] and y < height_limits[x, z]:
                        states[x, y, z] = state_id


def _generate_veins(terrain: Terrain, veins: Iterable[Vein], rng: np.random.Generator) -> None:
    """Generate each vein as a short line of spheres whose radius is largest in the middle."""
    for vein in veins:
        size, sphere_count, count = vein.size, vein.sphere_count or vein.size, CHUNK_COUNT * vein.attempts
        x, z = rng.integers(0, WIDTH, (2, count, 1))
        y = (
            rng.integers(0, vein.max_height // 2, (2, count, 1)).sum(0)
            if vein.distribution == "triangular"
            else rng.integers(0, vein.max_height, (count, 1))
        )
        fractions = np.arange(sphere_count) / sphere_count
        heading = rng.random((count, 1)) * np.pi
        first, last = rng.integers(-2, 1, (2, count, 1))
        offset = (1 - 2 * fractions) * size / 8
        radius = ((np.sin(np.pi * fractions) + 1) * rng.random((count, sphere_count)) * size / 16 + 1) / 2
        line = [
            x + np.sin(heading) * offset,
            y + first + (last - first) * fractions,
            z + np.cos(heading) * offset,
        ]
        spheres = np.stack([*line, radius], axis=-1).reshape(-1, 4)
        state_id, is_replaceable = get_block_state(vein.block).id, build_state_mask(vein.replaces)
        _fill_spheres(terrain.states, spheres, state_id, is_replaceable, terrain.heights)


def _generate_emeralds(terrain: Terrain, rng: np.random.Generator) -> None:
    """Generate emerald ore as single blocks, under hills only."""
    x, z = rng.integers(0, WIDTH, (2, CHUNK_COUNT * 11 // 2))
    y = rng.integers(4, 32, len(x))
    is_emerald = (terrain.biomes[x, z] == HILLS) & (terrain.states[x, y, z] == _STONE)
    terrain.states[x[is_emerald], y[is_emerald], z[is_emerald]] = get_block_state("emerald_ore").id


def _carve_caves(terrain: Terrain, rng: np.random.Generator) -> None:
    """Carve random-walk tunnels, more of them at depth, and none where the sea would flow in."""
    count, length = CHUNK_COUNT * 2 // 3, 90
    heading = rng.uniform(0, 2 * np.pi, (count, 1)) + rng.normal(0, 0.22, (count, length)).cumsum(axis=1)
    slope = 0.4 * np.sin(
        rng.uniform(0, 2 * np.pi, (count, 1)) + rng.normal(0, 0.2, (count, length)).cumsum(axis=1)
    )
    x, z = rng.uniform(0, WIDTH, (2, count, 1))
    y = 8 + rng.random((count, 1)) * rng.uniform(8, 72, (count, 1))
    radius = 1.3 + rng.uniform(0.2, 1.7, (count, 1)) * np.sin(np.linspace(0, np.pi, length))
    path = [x + np.sin(heading).cumsum(axis=1), y + slope.cumsum(axis=1), z + np.cos(heading).cumsum(axis=1)]
    spheres = np.stack([*path, radius], axis=-1).reshape(-1, 4)
    height_limits = np.where(terrain.heights <= SEA_LEVEL + 1, terrain.heights - 8, HEIGHT)
    is_carvable = ~build_state_mask("bedrock", "water", "lava")
    _fill_spheres(terrain.states, spheres, _LAVA, is_carvable, np.full_like(height_limits, LAVA_LEVEL))
    _fill_spheres(terrain.states, spheres, AIR.id, is_carvable, height_limits)


def _generate_lava_pools(terrain: Terrain, rng: np.random.Generator) -> None:
    """Generate a surface lava pool with a stone border in about one chunk out of eighty."""
    for x, z in rng.integers(8, WIDTH - 8, (CHUNK_COUNT // 80, 2)):
        area = np.s_[x - 6 : x + 7, z - 6 : z + 7]
        heights = terrain.heights[area]
        if heights.min() <= SEA_LEVEL or np.ptp(heights) > 3:
            continue
        offset_x, offset_z = (np.indices(heights.shape) - 6) / rng.uniform(2.2, 4.2, (2, 1, 1))
        distance, level = np.hypot(offset_x, offset_z), heights.min()
        columns = terrain.states[x - 6 : x + 7, :, z - 6 : z + 7].swapaxes(1, 2)
        columns[distance < 1.5, level:] = AIR.id
        columns[distance < 1.5, level - 3 : level] = _STONE
        columns[distance < 1, level - 2 : level] = _LAVA
        heights[distance < 1.5] = level


def _generate_regions(terrain: Terrain, rng: np.random.Generator) -> None:
    """Give each biome after `BASE_BIOMES` one region, with its soil and vegetation."""
    regions = _sample_regions(terrain, rng)
    area = np.logical_or.reduce(regions)
    vegetation.clear_vegetation(terrain, area)
    for index, region in enumerate(regions, len(BASE_BIOMES)):
        terrain.biomes[region] = index
        if (biome := terrain.config.biomes[index]).soil:
            x, z = np.nonzero(region & (terrain.get_surface_states() == _GRASS_BLOCK))
            layers = [biome.soil] * _SOIL_DEPTH + [biome.bedding] * _BEDDING_DEPTH
            for depth, block in enumerate(filter(None, layers), 1):
                y = terrain.heights[x, z] - depth
                is_solid = terrain.states[x, y, z] != AIR.id
                terrain.states[x[is_solid], y[is_solid], z[is_solid]] = get_block_state(block).id
    vegetation.generate_trees(terrain, area, rng)
    vegetation.generate_grass_and_flowers(terrain, area, rng)


def _sample_regions(terrain: Terrain, rng: np.random.Generator) -> list[NDArray[np.bool_]]:
    """Return the regions' masks: irregular discs on a ring, rotated to maximize the smallest one's land."""
    config = terrain.config
    region_count = len(config.biomes) - len(BASE_BIOMES)
    is_lowland = terrain.biomes <= FOREST
    radii = config.region_radius + 3 * sample_noise(rng, 14, 5).clip(-2, 2)
    slot_angles = 2 * np.pi * rng.permutation(region_count) / region_count

    def build_masks(rotation: float, stride: int = 1) -> list[NDArray[np.bool_]]:
        offsets, samples = np.arange(0, WIDTH, stride) - WIDTH / 2, np.s_[::stride, ::stride]
        centres = config.region_distance * np.exp(1j * (slot_angles + rotation))
        return [
            is_lowland[samples]
            & ((offsets[:, None] - centre.real) ** 2 + (offsets - centre.imag) ** 2 < radii[samples] ** 2)
            for centre in centres
        ]

    rotations = np.linspace(0, 2 * np.pi / region_count, 12, endpoint=False)
    return build_masks(max(rotations, key=lambda angle: min(map(np.count_nonzero, build_masks(angle, 8)))))


def find_spawn(terrain: Terrain, biome: str | None, rng: np.random.Generator) -> Cell:
    """Return a free cell near the map's centre, or deep inside `biome` (the flattest site, for plains)."""
    is_walkable = np.isin(terrain.get_surface_states(), (_GRASS_BLOCK, _SAND)) & (
        terrain.heights >= SEA_LEVEL
    )
    biome_index = terrain.config.biome_names.index(biome) if biome else None
    best, best_score = (WIDTH // 2, int(terrain.heights[WIDTH // 2, WIDTH // 2]), WIDTH // 2), -np.inf
    for x, z in rng.integers(SPAWN_MARGIN, WIDTH - SPAWN_MARGIN, (1500 if biome else 60, 2)).tolist():
        y = int(terrain.heights[x, z])
        if (
            not is_walkable[x, z]
            or terrain.states[x, y, z] not in (AIR.id, _SNOW)
            or terrain.states[x, y + 1, z]
        ):
            continue
        score = -np.hypot(x - WIDTH / 2, z - WIDTH / 2) / WIDTH
        if biome:
            neighbourhood = np.s_[x - 10 : x + 11, z - 6 : z + 15]
            inside = terrain.biomes[neighbourhood] == biome_index
            if biome == "plains":
                headroom = terrain.states[neighbourhood[0], y + 1, neighbourhood[1]] == AIR.id
                inside &= (terrain.heights[neighbourhood] == y) & is_walkable[neighbourhood] & headroom
            score += 100 * (terrain.biomes[x, z] == biome_index) + 50 * inside.mean()
        if score > best_score:
            best, best_score = (x, y, z), score
    return best
