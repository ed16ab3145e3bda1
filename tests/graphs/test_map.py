"""The map, its depth views and sightings, and the frontier that is chosen from it."""

import math
from random import Random

import cv2
import numpy as np
import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, Task, list_checkpoints
from rocket_agent.game import Pose
from rocket_agent.graphs.exploration.explorers import Frontier
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.navigation import capture_depth, scan_surroundings
from rocket_agent.graphs.loop.serialization import StateSerializer
from rocket_agent.player import Player
from rocket_agent.runs.recorder import read_run
from rocket_agent.search import Search
from rocket_agent.spatial import camera
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.spatial.sightings import Sighting
from rocket_agent.spatial.sparse_grid import SparseGrid, Window
from rocket_agent.spatial.terrain_map import Cover, SearchRecord, TerrainMap
from rocket_agent.steps import Interact
from rocket_agent.worlds.voxel.world import VoxelWorld

WINDOW = Window.from_center((0, 0), 200)
X, Z = np.moveaxis(WINDOW.centers, -1, 0)


def create_grid(values):
    return SparseGrid().write_window(WINDOW, values.astype(np.uint8))


def plan_walk(target, cover, coverage, **memory_fields):
    record = SearchRecord(origin=(0, 0), coverage=create_grid(250 * coverage))
    terrain = TerrainMap(cover=create_grid(cover), searches={target: record})
    step, memory = (
        Interact(interaction="mine", target=target),
        SpatialMemory(terrain=terrain, **memory_fields),
    )
    return Frontier().next_move(Search(step, Pose(0, 66, 0), {}, memory, True, False, 0))


@pytest.mark.parametrize("seed", range(5))
def test_sparse_grid_matches_a_dense_array(seed):
    rng, grid, expected = np.random.default_rng(seed), SparseGrid(), np.zeros((200, 200), np.uint8)
    for x, z, size in rng.integers((-100, -100, 1), (30, 30, 70), (6, 3)).tolist():
        values = rng.integers(0, 3, (size, size), np.uint8)
        grid = grid.write_window(Window(x, z, size), values)
        expected[x + 100 : x + 100 + size, z + 100 : z + 100 + size] = values
    assert np.array_equal(grid.read_window(Window(-100, -100, 200)), expected)


def test_scan_maps_cover_height_and_occlusion():
    scene = make_flat_scene(
        "/fill ~-30 ~-2 ~-12 ~30 ~-1 ~30 grass_block",
        "/fill ~8 ~-1 ~-12 ~30 ~-1 ~8 sand",
        "/fill ~-9 ~ ~-12 ~-9 ~9 ~12 bricks",
    )
    world, terrain = VoxelWorld(), TerrainMap()
    context = Context(Player(world, world.reset(0, scene), history_length=4), *[None] * 5)
    pose = context.player.observation.pose
    for _ in scan_surroundings(context):
        terrain = terrain.add_view(capture_depth(context), "poppy", (1,))
    window = Window.from_center((pose.x, pose.z), 40)
    cells = window.get_indices([(pose.x + 13, pose.z), (pose.x, pose.z + 11), (pose.x - 24, pose.z)])
    assert terrain.cover.read_window(window)[cells].tolist() == [Cover.SAND, Cover.GRASS, Cover.UNKNOWN]
    assert terrain.heights.read_window(window)[cells] == pytest.approx([110, 110, 0], abs=1)
    _, in_the_open, behind_the_wall = terrain.searches["poppy"].coverage.read_window(window)[cells]
    assert in_the_open > 200 and behind_the_wall == 0

    memory, serializer = SpatialMemory(terrain=terrain), StateSerializer()
    memory.record_sighting("cow", pose, (100, 200))
    assert serializer.loads_typed(serializer.dumps_typed(memory)) == memory


@pytest.mark.parametrize("seed", range(10))
def test_two_bearings_triangulate_a_landmark(seed):
    rng, memory = Random(seed), SpatialMemory()
    landmark = rng.uniform(-10, 10), 75, rng.uniform(35, 60)
    for pose in Pose(-8, 64, 0), Pose(8, 64, 5):
        memory.set_target_estimate(pose, camera.project_position(pose, landmark))
    estimate = memory.last_target_estimate
    assert math.dist(estimate.position, landmark[::2]) < 2 * estimate.range_error < 15


def test_sighting_of_uncertain_range_is_followed_beyond_its_mean():
    memory, pose, distances = SpatialMemory(), Pose(0, 64, 0), []
    memory.add_sighting("tower", Sighting.from_point(pose, (320, 100)))
    while position := memory.find_nearest_sighting("tower", pose):
        distances.append(round(position[1]))
        memory.start_walk("tower", position)
    assert distances == [32, 53, 64]


@pytest.mark.parametrize(("east", "south"), [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_frontier_is_toward_unsearched_ground(east, south):
    walk = plan_walk("poppy", np.full(X.shape, Cover.GRASS), east * X + south * Z < 30)
    assert east * walk.x + south * walk.z > 25


@pytest.mark.parametrize(("target", "sign"), [("cactus", 1), ("oak log", -1)])
def test_frontier_is_toward_the_habitat(target, sign):
    cover = np.select([X > 30, X < -30], [Cover.SAND, Cover.TREES], Cover.GRASS)
    assert sign * plan_walk(target, cover, np.hypot(X, Z) < 30).x > 25


@pytest.mark.parametrize("barrier", ["none", "lava", "wall"])
def test_route_goes_around_a_barrier(barrier):
    cover = np.where((barrier == "lava") & (abs(X) < 12) & (abs(Z - 14) < 6), Cover.LAVA, Cover.GRASS)
    obstacles = [((x, 66, 8), 0) for x in (-8, 0, 8) if barrier == "wall"]
    walk = plan_walk("poppy", cover, np.hypot(X, Z - 60) > 12, obstacles=obstacles)
    assert (abs(math.degrees(math.atan2(walk.x, walk.z))) > 35) == (barrier != "none")


def test_later_target_is_noted_in_passing_and_the_map_is_stored(tmp_path):
    class FlowerPlanner:
        def plan(self, situation):
            steps = [
                Interact(interaction="mine", target=name, until=Condition(mined={name: 1}))
                for name in ("poppy", "dandelion")
            ]
            return [] if situation.done else steps

    class RecordingFrontier(Frontier):
        def next_move(self, search):
            self.sighting = search.places.find_nearest_sighting("dandelion", search.pose)
            self.expected = search.pose.x - 6, search.pose.z
            return None if search.looked else super().next_move(search)

    scene = make_flat_scene(
        "/setblock ~-6 ~-1 ~ dirt", "/setblock ~-6 ~ ~ dandelion", "/fill ~-12 ~-1 ~-12 ~12 ~-1 ~-12 stone"
    )
    agent = Agent("oracle", planner=FlowerPlanner(), explorer=(explorer := RecordingFrontier()))
    task = Task(goal="two flowers", scene=scene, success=Condition(mined={"dandelion": 1}))
    agent.run(task, max_ticks=40, out=tmp_path, video=False)
    assert explorer.sighting == pytest.approx(explorer.expected, abs=3)
    assert cv2.imread(read_run(tmp_path).directory / "map.png").shape == (512, 720, 3)


def test_resumed_search_makes_the_same_map(tmp_path, monkeypatch):
    monkeypatch.setattr("rocket_agent.graphs.runtime.runner.CHECKPOINT_INTERVAL", 10)
    scene = make_flat_scene("/setblock 1 1 1 bricks")
    task = Task(steps={"find": {"interact": "approach", "target": "bricks"}}, scene=scene, max_ticks=50)
    Agent("oracle").run(task, out=tmp_path / "run", video=False)
    tick = list_checkpoints(tmp_path / "run")[-1].tick
    assert tick > 10
    Agent.from_run(tmp_path / "run").fork(tmp_path / "run", tmp_path / "fork", at=tick)
    assert (tmp_path / "fork/map.png").read_bytes() == (tmp_path / "run/map.png").read_bytes()
