import numpy as np
from support.grass_scene import create_grass_world, get_true_mask

from rocket_agent.game import Action
from rocket_agent.scene import Scene
from rocket_agent.worlds.voxel.world import VoxelWorld


def render_mean_color(world, label):
    frame = world.step(Action()).frame
    return frame[get_true_mask(world, frame, label)].mean(axis=0)


def test_night_darkens_blocks_and_torch_lights_them_warmly():
    world, _ = create_grass_world("/setblock ~ ~ ~4 stone", "/effect clear")
    day = render_mean_color(world, "stone")
    world.command("/time set 18000")
    night = render_mean_color(world, "stone")
    world.command("/setblock ~2 ~ ~ torch")
    torchlight = render_mean_color(world, "stone")
    assert night[0] < 0.8 * day[0] and night[2] > 1.1 * night[0]
    assert torchlight[0] > 1.2 * night[0] and torchlight[0] / torchlight[2] > night[0] / night[2]


def test_block_is_visible_through_gaps_in_leaves():
    world, observation = create_grass_world(
        "/fill ~-1 ~ ~3 ~1 ~2 ~3 oak_leaves", "/setblock ~ ~1 ~4 gold_block"
    )
    leaves, gold = (get_true_mask(world, observation.frame, name) for name in ("oak_leaves", "gold_block"))
    assert 0 < gold.sum() < 0.1 * leaves.sum()


def test_grass_is_yellower_in_savanna_than_in_forest():
    world, ratios = VoxelWorld(), []
    for biome in ("savanna", "forest"):
        world.reset(0, Scene(biome=biome))
        ratios.append(np.divide(*render_mean_color(world, "grass_block")[:2]))
    assert ratios[0] > 1.05 * ratios[1]
