"""The scripted walker and the three navigators, in the voxel world."""

import math
from random import Random

import pytest

from rocket_agent import Agent, Scene, Task
from rocket_agent.errors import InputError
from rocket_agent.game import Action
from rocket_agent.graphs.loop.navigation import walk_to_position
from rocket_agent.parts.specs import PolicySpec, get_policy_spec
from rocket_agent.player import Player
from rocket_agent.policy.rocket import Rocket1, Rocket1Mini
from rocket_agent.spatial.block_grid import get_column
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.spatial.routes import RouteMap
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.walking import Walker
from rocket_agent.worlds.voxel.world import VoxelWorld

ARENA = ("/fill ~-7 ~-9 ~-2 ~7 ~-1 ~12 stone", "/fill ~-7 ~ ~-2 ~7 ~5 ~12 air")


class IdlePolicy:
    def reset(self, seed):
        pass

    def act(self, frame, mask, interaction):
        return Action()


@pytest.fixture(scope="module")
def world():
    return VoxelWorld()


def run_walk(world, commands, goal_offset=(0, 9), max_ticks=250):
    """Return the walk's result, its remaining distance and the lowest health."""
    player = Player(world, world.reset(1, Scene(biome="plains", commands=(*ARENA, *commands))))
    start, health_values = player.observation.pose, []
    goal = start.x + goal_offset[0], start.z + goal_offset[1]
    with player.observe_ticks(lambda action, previous, current: health_values.append(current.health)):
        result = Walker(InputController(player, "walking")).walk_to_position(goal, max_ticks)
        player.wait(15, "idle")
    return result, math.dist(player.observation.pose.position[::2], goal), min(health_values)


@pytest.mark.parametrize(
    "commands",
    [
        ["/fill ~-2 ~-1 ~3 ~2 ~-1 ~5 lava"],
        ["/fill ~-2 ~-7 ~4 ~2 ~-1 ~4 air", "/fill ~-2 ~-8 ~4 ~2 ~-8 ~4 lava"],
        ["/fill ~-7 ~ ~3 ~7 ~ ~12 stone", "/fill ~-1 ~ ~4 ~1 ~ ~5 lava"],
        ["/fill ~-1 ~ ~4 ~1 ~2 ~4 stone"],
        ["/fill ~-6 ~-3 ~2 ~6 ~-1 ~6 water"],
    ],
    ids=["lava pool", "lava in a deep narrow pit", "lava above a step", "wall", "deep water"],
)
def test_walker_passes_hazard_without_damage(world, commands):
    result, distance, health = run_walk(world, commands)
    assert (result, health) == (True, 20)
    assert distance < 0.7


def test_walker_stops_before_goal_in_lava(world):
    result, distance, health = run_walk(world, ["/fill ~-1 ~-1 ~3 ~1 ~-1 ~5 lava"], goal_offset=(0, 4))
    assert (result, health) == (False, 20)
    assert distance > 1.5


def test_walker_reports_enclosure(world):
    result, *_ = run_walk(world, ["/fill ~-1 ~-1 ~-1 ~1 ~2 ~1 stone hollow"], max_ticks=40)
    assert result is False


@pytest.mark.parametrize("seed", range(20))
def test_route_stays_away_from_lava_and_obstacles(seed):
    rng, route_map = Random(seed), RouteMap()
    for _ in range(6):
        route_map.add_lava((rng.randint(-6, 6), rng.randint(3, 9)))
        route_map.obstacles.add((rng.randint(-6, 6), rng.randint(3, 9)))
    position, goal = (0.5, 0.5), (0.5, 12.5)
    for _ in range(400):
        if (distance := math.dist(position, waypoint := route_map.find_waypoint(position, goal))) < 0.3:
            break
        position = tuple(a + 0.2 * (b - a) / distance for a, b in zip(position, waypoint, strict=True))
        assert not route_map.is_near_lava(position)
        assert get_column(position) not in route_map.obstacles
    assert math.dist(position, goal) < 0.3


@pytest.mark.parametrize(
    ("parts", "controller"),
    [
        ({"policy": IdlePolicy()}, "walking"),
        ({"options": {"policy": {"navigation": "mask"}}}, "policy"),
        ({}, "policy"),
    ],
    ids=["script", "mask", "disc"],
)
def test_navigator_reaches_position(world, parts, controller):
    task = Task(scene=Scene(biome="plains", commands=ARENA), max_ticks=200)
    with Agent("oracle", world=world, **parts).episode(task, seed=1) as episode:
        player = episode.context.player
        goal = player.observation.pose.x + 4, player.observation.pose.z + 7
        assert walk_to_position(episode.context, {"spatial_memory": SpatialMemory()}, goal, 100)
    assert math.dist(player.observation.pose.position[::2], goal) < 0.7
    assert player.ticks_by_controller.most_common(1)[0][0] == controller


def test_only_policies_trained_on_discs_default_to_them():
    navigations = [get_policy_spec(policy).navigation for policy in (Rocket1, IdlePolicy, Rocket1Mini)]
    assert navigations == ["script", "script", "disc"]
    with pytest.raises(InputError, match="Did you mean 'disc'"):
        PolicySpec(navigation="disk")
