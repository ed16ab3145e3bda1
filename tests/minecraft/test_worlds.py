"""Both worlds, through their unmodified clients, against the test server."""

import socket

import numpy as np
import pytest
from support.engine_server import Faults
from support.minecraft import CLIENTS, attach_client

from rocket_agent import Task, registry
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Action, ItemStack, count_deaths
from rocket_agent.player import Player
from rocket_agent.scene import Scene
from rocket_agent.tasks.world_support import find_unsupported_features
from rocket_agent.tools.crafting import Crafter
from rocket_agent.worlds.minecraft.world import MineRLWorld, MineStudioWorld


@pytest.fixture(scope="module", params=CLIENTS)
def any_client(request):
    with attach_client(request.param) as pair:
        yield pair


@pytest.fixture(scope="module")
def minestudio():
    with attach_client() as pair:
        yield pair


def test_observations_match_engine_state_while_crafting(any_client):
    world, server = any_client
    player = Player(world, world.reset(3, Scene(inventory={"dirt": 70, "oak_log": 3}, biome="plains")))
    assert player.observation.slots[:4] == (("dirt", 64, 0), ("dirt", 6, 0), ("oak_log", 3, 0), None)
    start = server.mission.ticks

    def check_observation(action, previous, observation):
        truth = server.mission.observation
        assert np.array_equal(observation.frame, server.mission.render_frame())
        assert observation.pose == pytest.approx(truth.pose, abs=1e-3)
        assert (observation.slots, observation.held, observation.screen_open) == (
            truth.slots,
            truth.held,
            truth.screen_open,
        )
        assert observation.counters == truth.counters

    crafter = Crafter(player)
    with player.observe_ticks(check_observation):
        for item, count in [("oak_planks", 12), ("stick", 2), ("crafting_table", 1), ("wooden_pickaxe", 1)]:
            crafter.craft_item(item, count)
    crafter.equip_item("wooden_pickaxe")
    assert player.observation.held == ItemStack("wooden_pickaxe")
    assert player.observation.counters["craft_item"]["wooden_pickaxe"] == 1
    assert server.mission.ticks - start == player.tick


def test_scene_overrides_seed_and_episode_continues_after_death(any_client):
    world, server = any_client
    pose = world.reset(3, Scene(minecraft_seed=-19, minecraft_position=(-373, 64, 830))).pose
    assert server.mission.seed == -19
    assert pose == pytest.approx((-372.5, 64, 830.5, 0, 0))

    server.world.simulation.avatar.y = -100.0
    observations = [world.step(Action()) for _ in range(8)]
    assert {observation.health for observation in observations} == {20}
    assert count_deaths(observations[-1]) == 1


def test_food_health_and_armor_are_reported(any_client):
    world, server = any_client
    world.reset(3, Scene(difficulty="hard", inventory={"iron_boots": 1}, biome="plains"))
    world.step(Action(use=True))
    server.world.command("/effect give @s hunger 5 255")
    server.world.simulation.avatar.health = 7.0
    for _ in range(30):
        observation = world.step(Action())
    truth = server.mission.observation
    assert observation.armor == (None, None, None, ItemStack("iron_boots"))
    assert (observation.food, observation.health) == (truth.food, truth.health)
    assert observation.food < 20 and observation.health < 20


def test_minestudio_runs_commands_in_order_and_queries_blocks(minestudio):
    world, server = minestudio
    scene = Scene(
        commands=("setblock ~2 ~ ~-1 obsidian",),
        minecraft_commands=("/give @s coal 2",),
        voxel_commands=("/give @s flint",),
        survey=2,
    )
    assert world.reset(3, scene).inventory == {"coal": 2}
    assert server.mission.commands[-8:] == [
        *scene.build_environment_commands(),
        "/setblock ~2 ~ ~-1 obsidian",
        "/give @s coal 2",
    ]
    assert not server.mission.rejected_commands

    centre = np.floor(server.world.pose().position).astype(int)
    cells = [tuple((centre + offset - 2).tolist()) for offset in np.ndindex(5, 5, 5)]
    assert world.query_blocks() == {
        cell: name for cell in cells if (name := server.world.block(cell)) != "air"
    }
    assert "obsidian" in world.query_blocks().values()

    with pytest.raises(InputError, match="one line"):
        world.command("/time set 0\nattack 1")


@pytest.mark.parametrize("client", CLIENTS)
def test_engine_crash_raises_and_reset_reconnects(client):
    with attach_client(client, Faults(die_after=90)) as (world, server):
        world.reset(1, Scene())
        with pytest.raises(ServiceError, match="lost the connection to its engine"):
            for _ in range(90):
                assert np.array_equal(world.step(Action()).frame, server.mission.render_frame())
        with pytest.raises(ServiceError, match="not running"):
            world.step(Action())
        server.faults = Faults()
        assert world.reset(1, Scene()).health == 20


def test_unresponsive_engine_times_out():
    with (
        attach_client(faults=Faults(hang_after=20), step_timeout=0.5) as (world, _),
        pytest.raises(ServiceError, match=r"did not step within 0\.5 s"),
    ):
        world.reset(1, Scene())


def test_connection_failure_reports_port():
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        port = unused_socket.getsockname()[1]
        with pytest.raises(ServiceError, match=f"no engine is listening on port {port}"):
            MineStudioWorld(port=port).reset(1, Scene())


@pytest.mark.parametrize(
    ("client", "scene", "expected_message"),
    [
        (MineRLWorld, Scene(commands=("/time set 0",)), "takes no commands"),
        (MineRLWorld, Scene(minecraft_commands=("/time set 0",)), "takes no commands"),
        (MineRLWorld, Scene(survey=2), "no block queries"),
        (MineStudioWorld, Scene(inventory={"shovel": 1}), "no item 'shovel'"),
        (MineStudioWorld, Scene(inventory={"dirt": 10**12}), "does not fit"),
        (MineStudioWorld, Scene(biome="moon"), "cannot spawn in 'moon'"),
        (MineStudioWorld, Scene(commands=("/say " + "a" * 300,)), "at most 256"),
        (MineStudioWorld, Scene(commands=("/give @s minecraft:shovel",)), "no item 'shovel'"),
        (MineStudioWorld, Scene(commands=("/setblock ~ ~ ~1 rock",)), "no block 'rock'"),
        (MineStudioWorld, Scene(commands=("/summon husk",)), "peaceful scene cannot summon husk"),
        (MineRLWorld, Scene(time="night"), "plays on hard from the morning"),
    ],
)
def test_unsupported_scene_is_rejected_before_start(client, scene, expected_message):
    world = client()
    assert expected_message in " ".join(world.lacks(scene))
    with pytest.raises(InputError, match=expected_message):
        world.reset(0, scene)


def test_minerl_ignores_voxel_commands():
    assert MineRLWorld().lacks(Scene(voxel_commands=("/give @s dirt",), inventory={"shears": 1})) == []


@pytest.mark.parametrize(
    ("world", "difficulty", "is_supported"),
    [("minestudio", "peaceful", False), ("minestudio", "easy", True), ("minerl", "peaceful", True)],
)
def test_hostile_mob_needs_a_difficulty(world, difficulty, is_supported):
    task = Task(goal="kill a zombie", success={"killed": {"zombie": 1}}, scene=Scene(difficulty=difficulty))
    errors = list(find_unsupported_features(task, registry.build_part("world", world), [task.scene]))
    assert (not errors) == is_supported


@pytest.mark.parametrize(
    "options",
    [{"port": 0}, {"port": 70000}, {"step_timeout": float("nan")}, {"protocol": "x"}, {"server_delay": -1}],
)
def test_invalid_options_are_rejected(options):
    with pytest.raises(InputError):
        MineStudioWorld(**options)
