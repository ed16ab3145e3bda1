"""A scene starts clean and is confirmed, through the real clients against the test engine."""

from dataclasses import replace

import numpy as np
import pytest
from support.engine_server import Faults
from support.minecraft import attach_client, requires_minerl

from rocket_agent.errors import SceneError
from rocket_agent.game import Action, ItemStack, Observation, Pose
from rocket_agent.scene import Scene
from rocket_agent.worlds.minecraft import loading
from rocket_agent.worlds.minecraft.commands import EffectLog, format_chat_message
from rocket_agent.worlds.minecraft.expectations import SceneExpectations
from rocket_agent.worlds.minecraft.reports import parse_blocks
from rocket_agent.worlds.minecraft.world import CHAT_TICKS, MineRLWorld

POSITION = (-373, 64, 830)
START = Observation(np.zeros((1, 1, 3), np.uint8), (None,) * 36, None, Pose(-0.5, 64, 0.5), 20, False, {})


@pytest.fixture(scope="module")
def minestudio():
    with attach_client() as pair:
        yield pair


def test_first_frame_has_terrain_and_no_chat():
    scene = Scene(
        inventory={"diamond": 1},  # earns an advancement before any command can run
        commands=("/kill @e[type=item]", "/setblock ~ ~ ~3 stone", "/summon sheep ~2 ~ ~4"),
        minecraft_position=POSITION,
    )
    with attach_client(faults=Faults(loading_ticks=260), warm_up_ticks=CHAT_TICKS) as (world, server):
        assert np.array_equal(world.reset(3, scene).frame, server.mission.observation.frame)
        assert (server.mission.chat_line_count, server.mission.loaded_fraction) == (0, 1)


def test_night_vision_is_restored_after_death(minestudio):
    world, server = minestudio
    server.faults = Faults()
    world.reset(3, Scene())
    server.world.simulation.avatar.y = -100.0
    states = [
        world.step(Action()) and server.world.simulation.environment.has_night_vision for _ in range(14)
    ]
    assert (states[0], states[-1], server.mission.chat_line_count) == (False, True, 0)


def test_unloaded_terrain_is_an_error(minestudio, monkeypatch):
    world, server = minestudio
    server.faults = Faults(loading_ticks=10**6)
    monkeypatch.setattr(loading, "LOADING_TIMEOUT", 20)
    with pytest.raises(SceneError, match="did not finish loading"):
        world.reset(3, Scene(minecraft_position=POSITION))


@requires_minerl
def test_position_that_the_server_undoes_is_an_error():
    with (
        attach_client(MineRLWorld, Faults(undoes_placement=True)) as (world, _),
        pytest.raises(SceneError, match=r"not at \(-373, 64, 830\)"),
    ):
        world.reset(3, Scene(minecraft_position=POSITION))


def test_upstream_protocol_plays_on_hard_without_other_entities():
    with attach_client(protocol="upstream") as (world, server):
        world.reset(3, Scene(biome="plains", commands=("/summon sheep ~ ~ ~4",)))
        simulation = server.world.simulation
    environment = simulation.environment
    assert (world.spec.protocol, environment.difficulty) == ("upstream", "hard")
    assert environment.has_daylight_cycle and environment.day_time < 50 and not environment.has_night_vision
    assert [mob.name for mob in simulation.mobs] == ["sheep"]


@pytest.mark.parametrize(
    ("commands", "blocks", "slots", "expected_message"),
    [
        (["/setblock ~1 ~ ~2 minecraft:chest[facing=north]"], {(0, 64, 2): "chest"}, [], None),
        (["execute as @p at @s run setblock ~1 ~ ~2 chest"], {(1, 64, 2): "chest"}, [], "air at (0, 64, 2)"),
        (["/fill ~ ~ ~1 ~ ~ ~2 stone", "/setblock ~ ~ ~2 air"], {(-1, 64, 1): "stone"}, [], None),
        (["/setblock ~ ~ ~2 grass_block"], {(-1, 64, 2): "dirt"}, [], None),
        (["/setblock -1 64 2 air"], {(-1, 64, 2): "stone"}, [], "left stone"),
        (["/setblock ~ ~ ~2 air"], {(-1, 64, 2): "water"}, [], None),
        (["/setblock ~ ~3 ~2 sand", "/setblock ~ ~ ~4 poppy", "/setblock ~ ~ ~40 stone"], {}, [], None),
        (
            ["/setblock ~ ~ ~1 stone", "/fill ~ ~ ~1 ~ ~ ~1 dirt replace stone"],
            {(-1, 64, 1): "dirt"},
            [],
            None,
        ),
        (["/give @p coal 2", "/give @s coal"], {}, [ItemStack("coal", 2)], "added 2 coal, not 3"),
        (["/give @s bow{Damage:5} 1"], {}, [ItemStack("bow")], None),
        (["/replaceitem entity @s hotbar.1 dirt 5"], {}, [None, ItemStack("dirt", 5)], None),
        (["/replaceitem entity @s armor.head iron_helmet"], {}, [], "not iron_helmet"),
    ],
)
def test_expectations_match_command_results(commands, blocks, slots, expected_message):
    expectations = SceneExpectations(START)
    assert all(map(expectations.add_command, commands))
    observation = replace(START, slots=(*slots, *START.slots)[:36])
    differences = " ".join(expectations.find_differences(observation, blocks))
    assert expected_message in differences if expected_message else not differences


@pytest.mark.parametrize("command", ["/tp @s ~ ~5 ~", "/clear", "/kill @e", "/setblock ^ ^ ^2 stone"])
def test_command_with_unknown_results_is_not_predicted(command):
    assert not SceneExpectations(START).add_command(command)


def test_effects_are_restored_for_their_remaining_duration():
    effects = EffectLog()
    for arguments in ("give @s speed 100 2 true", "give @p poison", "give @s haste 900", "clear @s haste"):
        effects.record_command(f"/effect {arguments}", time=10)
    assert effects.build_restore_commands(time=50) == ["/effect give @s minecraft:speed 60 2 true"]


def test_longest_command_still_fits_in_chat():
    assert format_chat_message(command := "/say " + "a" * 251) == command


@pytest.mark.parametrize(
    "offset", [(2, -1, 0), (1.2, -1, -0.3), (1.7, -0.5, 0.2)], ids=["cell", "corner", "centre"]
)
def test_block_offsets_resolve_to_the_same_cell(offset):
    voxel = dict(zip("xyz", offset, strict=True), type="minecraft:stone")
    assert parse_blocks([voxel], (-372.2, 64, 830.3)) == {(-371, 63, 830): "stone"}
