import pytest

from rocket_agent import InputError, Scene
from rocket_agent.scene import STANDARD_SETUP_COMMANDS
from rocket_agent.worlds.voxel.world import VoxelWorld


def test_local_coordinates_use_view_direction(game):
    game.run_commands("/tp @s ~ ~ ~ 90 0", "/setblock ^1 ^2 ^5 minecraft:obsidian")
    assert game.get_block(-5, 2, 1).name == "obsidian"


def test_fill_modes_and_block_states(game):
    game.run_commands(
        "/execute as @p at @s run fill ~2 ~ ~2 ~4 ~2 ~4 bricks hollow",
        "/fill ~3 ~1 ~2 ~3 ~1 ~3 chest[facing=east] keep",
    )
    assert [str(game.get_block(3, 1, dz)) for dz in (2, 3)] == ["bricks", "chest[facing=east]"]


def test_give_replaceitem_and_clear_update_slots(game):
    game.run_commands(
        "/give @p minecraft:dirt 70",
        "/replaceitem entity @s inventory.1 shears",
        "/GIVE  @s Stick",
        "/clear @s stick",
    )
    filled = {slot: stack[:2] for slot, stack in enumerate(game.inventory.slots) if stack}
    assert filled == {0: ("dirt", 64), 1: ("dirt", 6), 10: ("shears", 1)}


def test_kill_selects_by_type(game):
    game.run_commands(
        "/summon cow", "/summon minecraft:sheep ~1 ~ ~ {Color:6b, NoAI:1b}", "/kill @e[type=cow]"
    )
    assert [(mob.name, mob.color) for mob in game.mobs] == [("sheep", "pink")]
    assert game.run_commands("/kill @e[type=!player]").mobs == []
    assert game.avatar.health == 20


def test_sheep_color_ids_match_minecraft_dye_ids(game):
    expected = (
        "white orange magenta light_blue yellow lime pink gray "
        "light_gray cyan purple blue brown green red black"
    )
    game.run_commands(*(f"/summon sheep ~ ~ ~ {{Color:{color_id}}}" for color_id in range(16)))
    assert [mob.color for mob in game.mobs] == expected.split()


def test_standard_setup_commands_are_supported():
    assert VoxelWorld().lacks(Scene(commands=STANDARD_SETUP_COMMANDS)) == []


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("/summon minecraft:zombie ~3 ~ ~", "Monsters vanish on peaceful"),
        ("/summon enderman", "no mob 'enderman'"),
        ("/difficulty nromal", "Did you mean 'normal'"),
        ("/effect give @s speed", "no effect 'speed'"),
        ("/replaceitem entity @s armor.head diamond_boots", "cannot be worn in armor.head"),
        ("/replaceitem entity @s weapon.offhand shield", "no slot 'weapon.offhand'"),
        ("/setblock ~ ~ ~ tnt", "no block 'tnt'"),
        ("/setblock ~ ~ ~ stoen", "Did you mean 'stone'"),
        ("/setblock ~ ~ stone", "wrong number of arguments"),
        ("/setblock ~ ~x ~ stone", "Expected a number"),
        ("/setblock ~ ^ ~ stone", "all three"),
        ("/give @s minecraft:shovel", "Unknown item 'shovel'"),
        ("/give @s dirt 99999999", "from 1 to 6400"),
        ("/enchant @s sharpness", "no command /enchant"),
        ("/give @s air", "Unknown item 'air'"),
        ("/give @s shears{Damage:999}", "from 0 to 237"),
        ("/fill ~ ~ ~ ~ ~ ~ air replace stoen", "Did you mean 'stone'"),
        ("/gamerule keepInventory ture", "Did you mean 'true'"),
        pytest.param("execute run " * 500 + "kill", "at most 1,000 characters", id="too-long"),
    ],
)
def test_invalid_command_error_names_cause(command, expected_message):
    [error] = VoxelWorld().lacks(Scene(commands=(command,)))
    assert expected_message in error


def test_out_of_bounds_commands_are_rejected(game):
    with pytest.raises(InputError, match="at most 32,768"):
        game.run_commands("/fill 0 0 0 300 100 300 stone")
    for command in ("/tp @s 400 70 0", "/setworldspawn 400 70 0"):
        with pytest.raises(InputError, match="outside the voxel world"):
            game.run_commands(command)
