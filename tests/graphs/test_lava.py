"""Seeded scenes in which a script, or a policy under `lava_safety`, heads for lava."""

from random import Random

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Action, Agent, Scene, Task
from rocket_agent.player import Player
from rocket_agent.tools.controllers.digging import Digger
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import walk_to
from rocket_agent.worlds.voxel.world import VoxelWorld

ROCK = "/tp @s ~ 110 ~ 0 0", "/fill ~-5 ~-6 ~-5 ~5 ~-1 ~11 stone"


@pytest.fixture(scope="module")
def world():
    return VoxelWorld()


def run_script(world, commands, script):
    """Return the result of `script(player, digger)`, after asserting that it caused no damage."""
    scene = Scene(inventory={"iron_pickaxe": 1, "dirt": 16}, commands=(*ROCK, *commands))
    player, health_values = Player(world, world.reset(0, scene)), []

    def is_lava_visible():
        view = world.view(player.observation.frame)
        return bool((view.labels[view.surfaces] == world.label_names.index("lava")).any())

    with player.observe_ticks(lambda action, previous, current: health_values.append(current.health)):
        result = script(player, Digger(player, lambda: False, lambda: False, is_lava_visible))
        player.wait(100, "idle")
    assert min(health_values) == 20
    return result


def generate_pool(rng):
    """Return the commands for lava across the path: level with the floor, in a pit, or above a step."""
    near, depth, step = rng.randint(2, 4), rng.choice((1, 1, 2, 4)), rng.randint(0, 1)
    far, left, right = near + rng.randint(0, 2), rng.randint(-3, 0), rng.randint(0, 3)
    return [
        *[f"/fill ~-5 ~ ~{near - 1} ~5 ~ ~11 stone"] * step,
        f"/fill ~{left} ~{step - depth} ~{near} ~{right} ~{step} ~{far} air",
        f"/fill ~{left} ~{step - depth} ~{near} ~{right} ~{step - depth} ~{far} lava",
    ]


@pytest.mark.parametrize("seed", range(6))
def test_stairs_and_short_walks_stop_before_lava(world, seed):
    def move_ahead(player, digger):
        x, y, z = player.observation.pose.position
        if seed % 2:
            digger.dig_stairs(0)
        else:
            walk_to(InputController(player), (x, y, z + 9))

    run_script(world, generate_pool(Random(seed)), move_ahead)


@pytest.mark.parametrize("seed", range(4))
def test_tunnel_bridges_only_lava_below_the_floor(world, seed):
    height, near = (0, -1, 1, -2)[seed % 4], Random(seed).randint(2, 4)
    commands = [
        "/fill ~-3 ~ ~1 ~3 ~3 ~9 stone",
        f"/fill ~ ~{height} ~{near} ~ ~{max(height, 0)} ~{near + 1} air",
        f"/fill ~ ~{height} ~{near} ~ ~{height} ~{near + 1} lava",
    ]
    assert run_script(world, commands, lambda _, digger: digger.dig_tunnel(0, 6)) == (height < 0)


@pytest.mark.parametrize(("east", "south"), [(1, 0), (0, 1)])
def test_hole_at_the_rim_of_a_pool_is_not_entered(world, east, south):
    def enter_hole(player, digger):
        pose = player.turn_camera(45, 0, "turning").pose
        world.command("/setblock ~ ~-1 ~2 air")
        return digger.enter_hole(pose.x, pose.z + 2, lambda: False)

    assert not run_script(world, [f"/setblock ~{east} ~-1 ~{2 + south} lava"], enter_hole)


def test_climb_seals_lava_overhead(world):
    commands = "/fill ~-2 ~ ~-2 ~2 ~6 ~2 stone", "/fill ~ ~ ~ ~ ~1 ~ air", "/setblock ~ ~4 ~ lava"
    assert not run_script(world, commands, lambda _, digger: digger.climb_to_level(117, until_surface=False))


class ChargingPolicy:
    def reset(self, seed): ...

    def act(self, frame, mask, interaction):
        return Action(forward=True, sprint=True, jump=True)


@pytest.mark.parametrize(("assists", "is_hurt"), [("lava_safety", False), ("none", True)])
def test_lava_safety_keeps_a_rollout_out_of_a_pool(assists, is_hurt):
    pool = "/fill ~-4 ~-2 ~6 ~4 ~-2 ~15 stone", "/fill ~-3 ~-1 ~7 ~3 ~-1 ~14 lava"
    task = Task(goal="oak log", scene=make_flat_scene(*pool, "/fill ~ ~ ~17 ~ ~4 ~17 oak_log"), max_ticks=60)
    agent = Agent("oracle", world=(world := VoxelWorld()), policy=ChargingPolicy(), assists=assists)
    health_values = []
    world.step = lambda action, step=world.step: (
        health_values.append((result := step(action)).health) or result
    )
    agent.run(task, video=False)
    assert (min(health_values) < 20) == is_hurt
