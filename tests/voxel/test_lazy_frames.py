import copy
import gc
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Scene
from rocket_agent.game import LazyFrame, Observation, Pose
from rocket_agent.rules.screens import is_panel_drawn
from rocket_agent.worlds.voxel.graphics import renderer
from rocket_agent.worlds.voxel.world import VoxelWorld

# Water spreads, a cow walks, a flower is mined and dropped, and a lit furnace's screen is used.
SCENE = make_flat_scene(
    "/give @s coal 9",
    "/give @s sand 9",
    "/setblock ~3 ~ ~5 water",
    "/summon cow ~-2 ~ ~5",
    "/setblock ~ ~1 ~1 poppy",
    "/setblock ~ ~1 ~2 oak_leaves",
    "/setblock ~ ~1 ~3 furnace",
)
ACTIONS = [
    *[Action(attack=True)] * 10,
    *(Action(drop=True), Action(use=True), Action()),
    *(Action(pitch=10, yaw=-10.8, attack=True, sneak=True), Action()),
    *(Action(yaw=2.7, attack=True, sneak=True), Action(), Action(), Action(inventory=True)),
    *[Action(yaw=-3, left=True, hotbar=2)] * 6,
]
FIELDS = (None,) * 36, None, Pose(0, 64, 0), 20, False, {}


@pytest.fixture(scope="module")
def expected():
    """The frame and view of each tick, read before the next tick."""
    world = VoxelWorld()
    world.reset(0, SCENE)
    return [(frame := world.step(action).frame, world.view(frame)) for action in ACTIONS]


@pytest.mark.parametrize("event", ["nothing", "reset", "reset_to_other_seed", "restore", "close"])
def test_frames_read_later_in_any_order_match_their_tick(expected, event):
    world = VoxelWorld()
    world.reset(0, SCENE)
    snapshot = world.snapshot()
    observations = [world.step(action) for action in ACTIONS]
    assert any(observation.screen_open for observation in observations)
    if event.startswith("reset"):
        world.reset(int(event != "reset"), Scene())
    elif event == "restore":
        world.restore(snapshot)
        assert np.array_equal(world.step(ACTIONS[0]).frame, expected[0][0])
    elif event == "close":
        world.close()
    ticks = Random(0).sample(range(len(ACTIONS)), len(ACTIONS))
    assert all(np.array_equal(observations[tick].frame, expected[tick][0]) for tick in ticks)
    for tick in ticks[:5]:
        assert all(map(np.array_equal, world.view(observations[tick].frame), expected[tick][1]))


def test_frames_read_on_other_threads_match_their_tick(expected):
    world = VoxelWorld()
    world.reset(0, SCENE)
    with ThreadPoolExecutor(3) as pool:
        futures = [
            [pool.submit(getattr, observation, "frame") for _ in range(2)]
            for observation in map(world.step, ACTIONS)
        ]
    for (first, second), (frame, _) in zip(futures, expected, strict=True):
        assert first.result() is second.result()
        assert np.array_equal(first.result(), frame)


def test_only_a_read_renders_a_frame(monkeypatch):
    calls, rasterize_scene = [], renderer.rasterize_scene
    monkeypatch.setattr(
        renderer, "rasterize_scene", lambda *arguments: calls.append(rasterize_scene(*arguments))
    )
    world = VoxelWorld()
    world.reset(0, SCENE)
    observation = [world.step(action) for action in ACTIONS][-1]
    modified = replace(observation, health=1)
    assert "health=1" in repr(modified)
    assert not calls
    assert modified.frame is observation.frame
    world.view(modified.frame)
    assert len(calls) == 1


def test_crops_match_the_frame_and_panel_crops_render_no_scene(expected, monkeypatch):
    world, rng = VoxelWorld(), Random(0)
    world.reset(0, SCENE)
    observations = [world.step(action) for action in ACTIONS]
    with monkeypatch.context() as patch:
        patch.setattr(renderer, "rasterize_scene", None)
        for observation, (frame, _) in zip(observations, expected, strict=True):
            for _ in range(40 * is_panel_drawn(frame)):
                x, y = rng.randrange(233, 368), rng.randrange(98, 223)
                assert np.array_equal(
                    observation.crop_frame((x, y, x + 40, y + 40)), frame[y : y + 40, x : x + 40]
                )
    for observation, (frame, _) in zip(observations[::4], expected[::4], strict=True):
        assert np.array_equal(observation.crop_frame((232, 97, 240, 105)), frame[97:105, 232:240])


def test_stored_observations_do_not_retain_the_grid():
    world = VoxelWorld()
    world.reset(0, Scene())
    tracemalloc.start()
    try:
        observations = [world.reset(0, Scene()) for _ in range(4)]
        del world
        gc.collect()
        retained_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert retained_bytes < 1e6
    assert observations[0] == observations[-1]


def test_replace_sets_the_frame():
    black, white = np.zeros((2, 2, 3), np.uint8), np.full((2, 2, 3), 255, np.uint8)
    observation = Observation(black, *FIELDS)
    assert replace(observation, frame=white).frame is white
    assert replace(observation, frame=white) != observation
    assert observation.frame is black


def test_copies_hold_the_rendered_frame():
    observation = Observation(LazyFrame(lambda: np.ones((2, 2, 3), np.uint8)), *FIELDS)
    for duplicate in copy.deepcopy(observation), pickle.loads(pickle.dumps(observation)):
        assert duplicate == observation
        assert duplicate.frame is not observation.frame


def test_missing_argument_is_named():
    with pytest.raises(TypeError, match="counters"):
        Observation(np.zeros((2, 2, 3), np.uint8), *FIELDS[:-1])
