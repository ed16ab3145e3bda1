import numpy as np
import pytest

from rocket_agent.worlds.voxel import terrain
from rocket_agent.worlds.voxel.blocks import STATES, get_block_state
from rocket_agent.worlds.voxel.grid import Grid
from rocket_agent.worlds.voxel.heightmap import build_state_mask
from rocket_agent.worlds.voxel.terrain_config import load_terrain_config
from rocket_agent.worlds.voxel.updates import is_supported
from rocket_agent.worlds.voxel.world import VoxelWorld


@pytest.fixture(scope="module")
def generated_terrain():
    return terrain.generate_terrain(3)


def get_block_heights(generated_terrain, name):
    return np.nonzero(generated_terrain.states == get_block_state(name).id)[1]


# Each ore's count per chunk in Minecraft 1.16 at sea level, and its maximum height.
@pytest.mark.parametrize(
    ("ore", "count", "max_height"),
    [
        ("coal_ore", 185, 128),
        ("iron_ore", 111, 64),
        ("gold_ore", 10.4, 32),
        ("redstone_ore", 29, 16),
        ("lapis_ore", 4.1, 32),
        ("diamond_ore", 3.7, 16),
    ],
)
def test_ore_heights_and_counts_match_minecraft(generated_terrain, ore, count, max_height):
    heights = get_block_heights(generated_terrain, ore)
    assert len(heights) / terrain.CHUNK_COUNT == pytest.approx(count, rel=0.15)
    assert heights.max() < max_height


def test_emerald_ore_occurs_only_in_hills(generated_terrain):
    x, _, z = np.nonzero(generated_terrain.states == get_block_state("emerald_ore").id)
    assert set(generated_terrain.biomes[x, z]) == {terrain.HILLS}


def test_caves_contain_lava_below_lava_level(generated_terrain):
    assert not (generated_terrain.states[:, :11] == 0).any()
    assert 0.01 < (generated_terrain.states[:, 11:40] == 0).mean() < 0.1
    assert np.median(get_block_heights(generated_terrain, "lava")) < 11


def test_stone_is_below_soil(generated_terrain):
    x, z = np.nonzero(generated_terrain.biomes == terrain.PLAINS)
    is_rock = build_state_mask("stone", "granite", "diorite", "andesite")
    assert is_rock[generated_terrain.states[x, generated_terrain.heights[x, z] - 6, z]].mean() > 0.8


def test_all_biomes_and_declared_resources_are_generated(generated_terrain):
    assert set(np.unique(generated_terrain.biomes)) == set(range(len(terrain.BIOMES)))
    blocks = VoxelWorld.spec.resources - {"cow", "sheep", "pig", "chicken"}
    assert {
        STATES[index].name for index in np.flatnonzero(np.bincount(generated_terrain.states.ravel()))
    } == {
        *blocks,
        *("air", "bedrock"),
    }


@pytest.mark.parametrize(
    ("biome", "block"),
    [
        ("desert", "cactus"),
        ("savanna", "acacia_log"),
        ("jungle", "jungle_log"),
        ("snow", "snow"),
        ("birch_forest", "birch_log"),
        ("flower_forest", "allium"),
    ],
)
def test_spawn_in_biome_is_near_its_blocks(generated_terrain, biome, block):
    x, y, z = terrain.find_spawn(generated_terrain, biome, np.random.default_rng(0))
    assert terrain.BIOMES[generated_terrain.biomes[x, z]] == biome
    assert generated_terrain.states[x, y + 1, z] == 0
    assert (generated_terrain.states[x - 24 : x + 24, :, z - 24 : z + 24] == get_block_state(block).id).any()


def test_regions_and_late_veins_move_no_ore_and_no_central_tree(generated_terrain):
    base_terrain = terrain.generate_terrain(3, load_terrain_config("terrain-0.1.0.yaml"))
    assert np.array_equal(generated_terrain.heights, base_terrain.heights)
    for names, area in (
        (("diamond_ore", "gold_ore", "lava"), np.s_[:]),
        (("oak_log", "birch_log", "pink_tulip"), np.s_[120:200, :, 120:200]),
    ):
        is_selected = build_state_mask(*names)
        assert np.array_equal(
            is_selected[generated_terrain.states[area]], is_selected[base_terrain.states[area]]
        )


def test_generated_plants_are_supported(generated_terrain):
    grid = Grid(generated_terrain.states)
    cells = np.argwhere(build_state_mask("sugar_cane", "cactus", "dead_bush", "fern", "snow")[grid.states])
    assert [cell for cell in map(tuple, cells.tolist()) if not is_supported(grid, cell, grid[cell])] == []
