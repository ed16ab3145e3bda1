import json
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support.flat_scene import make_flat_scene, step_world

from rocket_agent import Action, InputError, Scene
from rocket_agent.game import BUTTONS
from rocket_agent.spatial import camera
from rocket_agent.worlds.voxel.graphics.renderer import Renderer
from rocket_agent.worlds.voxel.world import VoxelWorld

INTERACTIVE_SCENE = Scene(
    inventory={"oak_log": 9, "water_bucket": 1, "flint_and_steel": 1, "iron_sword": 1, "sand": 20},
    commands=("/summon cow ~1 ~ ~2", "/setblock ~-1 ~ ~1 furnace", "/setblock ~ ~ ~-2 chest"),
)


def generate_random_actions(seed, count):
    rng = random.Random(seed)
    for _ in range(count // 4):
        keys = {key: rng.random() < (0.08 if key == "inventory" else 0.3) for key in BUTTONS}
        turn = {"pitch": rng.gauss(0, 4), "yaw": rng.gauss(0, 8)}
        yield from [Action(**keys, **turn, hotbar=rng.choice([None, None, *range(5)]))] * 4


def are_observations_equal(a, b):
    return np.array_equal(a.frame, b.frame) and (a.slots, a.held, a.pose, a.counters) == (
        b.slots,
        b.held,
        b.pose,
        b.counters,
    )


def test_frames_are_deterministic():
    a, b = VoxelWorld(), VoxelWorld()
    assert not are_observations_equal(b.reset(2, INTERACTIVE_SCENE), a.reset(1, INTERACTIVE_SCENE))
    b.reset(1, INTERACTIVE_SCENE)
    assert all(
        are_observations_equal(a.step(action), b.step(action)) for action in generate_random_actions(0, 120)
    )


@pytest.mark.parametrize("seed", range(3))
def test_restored_world_replays_identically(seed):
    world, replica = VoxelWorld(), VoxelWorld()
    world.reset(seed, INTERACTIVE_SCENE)
    for action in generate_random_actions(seed, 100):
        observation = world.step(action)
    assert are_observations_equal(observation, replica.restore(json.loads(json.dumps(world.snapshot()))))
    assert all(
        are_observations_equal(world.step(action), replica.step(action))
        for action in generate_random_actions(seed + 9, 100)
    )


def test_frame_matches_projection_and_ground_truth():
    world = VoxelWorld()
    observation = world.reset(0, make_flat_scene("/setblock ~2 ~1 ~5 diamond_block", "/tp @s ~ ~ ~ -10 15"))
    x, y, z = observation.pose.position
    column, row = map(int, camera.project_position(observation.pose, (x + 2, y + 1.5, z + 4.5)))
    step_world(world, 3, yaw=20)  # a frame's ground truth remains available on later ticks
    view = world.view(observation.frame)
    assert observation.frame.shape == (360, 640, 3)
    assert world.label_names[view.labels[view.surfaces[row, column]]] == "diamond_block"
    assert view.distance(np.s_[row : row + 1, column : column + 1]).item() == pytest.approx(
        np.hypot(2, 4.5), abs=0.03
    )
    red, green, blue = observation.frame[row, column].astype(int)
    assert min(green, blue) > red + 60


def test_field_of_view_is_70_degrees():
    assert camera.compute_bearing(
        pose := camera.Pose(0, 0, 0), tuple(pose.eye + camera.compute_ray(pose, 320, 360))
    )[0] == pytest.approx(35)


def test_strided_render_matches_subsampled_frame():
    world = VoxelWorld()
    world.reset(5, Scene())
    full, small = (Renderer(world.simulation, stride).render_frame()[0].astype(int) for stride in (1, 5))
    assert (abs(full[2::5, 2::5] - small).max(axis=2) > 2).mean() < 0.01


def test_gymnasium_env_checker_passes():
    check_env(gymnasium.make("rocket_agent.worlds.voxel.gym_env:RocketVoxel-v0").unwrapped)


@pytest.mark.parametrize("action", [Action(yaw=float("nan")), Action(hotbar=9)])
def test_invalid_action_is_rejected(action):
    world = VoxelWorld()
    world.reset(0, Scene())
    with pytest.raises(InputError):
        world.step(action)
