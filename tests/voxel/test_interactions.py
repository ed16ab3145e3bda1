import pytest

from rocket_agent.game import SERVER_DELAY


@pytest.mark.parametrize(
    ("block", "tool", "ticks", "drop"),
    [
        ("oak_log", None, 60, "oak_log"),
        ("oak_log", "stone_axe", 15, "oak_log"),
        ("dirt", None, 15, "dirt"),
        ("stone", None, 150, None),
        ("stone", "wooden_pickaxe", 23, "cobblestone"),
        ("iron_ore", "wooden_pickaxe", 150, None),
        ("diamond_ore", "iron_pickaxe", 15, "diamond"),
        ("obsidian", "diamond_pickaxe", 188, "obsidian"),
    ],
)
def test_mining_duration_and_drops_match_minecraft(game, block, tool, ticks, drop):
    game.run_commands(f"/setblock ~ ~1 ~2 {block}", *([f"/give @s {tool}"] if tool else []))
    assert game.run_ticks(ticks - 1, attack=True).get_block(0, 1, 2).name == block
    assert game.run_ticks(1, attack=True).get_block(0, 1, 2).name == "air"
    game.run_ticks(SERVER_DELAY)
    assert [entity.item for entity in game.drops] == ([drop] if drop else [])
    assert game.counters["mine_block"] == {block: 1}


def test_releasing_attack_resets_mining_progress(game):
    game.run_commands("/setblock ~ ~1 ~2 oak_log").run_ticks(59, attack=True).run_ticks(1).run_ticks(
        59, attack=True
    )
    assert game.get_block(0, 1, 2).name == "oak_log"


@pytest.mark.parametrize(("back", "reached"), [(-0.05, True), (0.05, False)])
def test_block_reach_limit(game, back, reached):
    game.run_commands("/setblock ~ ~1 ~5 dirt", f"/tp @s ~ ~ ~{-back}").run_ticks(20, attack=True)
    assert (game.get_block(0, 1, 5).name == "air") == reached


def test_pickup_requires_proximity(game):
    game.run_commands("/setblock ~ ~1 ~4 dirt").run_ticks(15, attack=True).run_ticks(40)
    assert game.count_item("dirt") == 0
    assert game.run_ticks(25, forward=True).count_item("dirt") == 1


def test_tool_breaks_at_zero_durability(game):
    game.run_commands("/give @s wooden_shovel{Damage:57}", "/fill ~ ~1 ~2 ~ ~1 ~3 dirt").run_ticks(
        10, attack=True
    )
    assert game.inventory.held.damage == 58
    assert game.run_ticks(20, attack=True).inventory.held is None
    assert game.counters["break_item"] == {"wooden_shovel": 1}


def test_placement_rejects_cell_occupied_by_player(game):
    game.run_commands("/give @s dirt 2", "/tp @s ~ ~ ~ 0 90").click_button("use")
    assert game.count_item("dirt") == 2
    assert game.run_commands("/tp @s ~ ~ ~ 0 40").click_button("use").get_block(0, 0, 2).name == "dirt"


def test_door_placement_collision_and_drop(game):
    game.run_commands("/give @s oak_door", "/tp @s ~ ~ ~ 0 40").click_button("use")
    assert [game.get_block(0, dy, 2).properties["half"] for dy in (0, 1)] == ["lower", "upper"]
    closed_z = game.run_ticks(20, forward=True).avatar.z
    assert game.click_button("use").run_ticks(10, forward=True).avatar.z > closed_z + 1
    game.run_commands("/setblock ~ ~-1 ~-2 air", "/setblock ~ ~-1 ~-1 air").run_ticks(1)
    assert [drop.item for drop in game.drops] == ["oak_door"]


def test_two_full_strength_attacks_kill_cow_and_drop_beef(game):
    game.run_commands("/give @s diamond_sword", "/summon cow ~ ~ ~2 {NoAI:1b}", "/tp @s ~ ~ ~ 0 20")
    assert game.click_button("attack").run_ticks(10).mobs[0].health == 3
    assert game.click_button("attack").counters["kill_entity"] == {"cow": 1}
    assert game.run_ticks(15, forward=True).count_item("beef") in (1, 2, 3)


def test_animal_walks_and_panics_after_attack(game):
    [sheep] = game.run_commands("/summon sheep ~ ~ ~2", "/tp @s ~ ~ ~ 0 20").mobs
    game.click_button("attack").run_ticks(95)
    panic_distance = sheep.walk_distance
    assert 0 < game.run_ticks(600).mobs[0].walk_distance - panic_distance < 3 * panic_distance


def test_dyed_sheep_can_be_sheared_once(game):
    game.run_commands(
        "/give @s pink_dye", "/give @s shears", "/summon sheep ~ ~ ~2 {NoAI:1b}", "/tp @s ~ ~ ~ 0 25"
    )
    game.click_button("use").run_ticks(1, hotbar=1).click_button("use").click_button("use")
    assert {drop.item for drop in game.drops} == {"pink_wool"}
    assert game.counters["use_item"] == {"pink_dye": 1, "shears": 1}


def test_water_bucket_converts_lava_to_obsidian(game):
    game.run_commands(
        "/give @s bucket",
        "/fill ~-4 ~-2 ~-4 ~4 ~-2 ~6 stone",
        "/setblock ~ ~-1 ~2 water",
        "/setblock ~ ~-1 ~4 lava",
    )
    assert game.run_commands("/tp @s ~ ~ ~ 0 40").click_button("use").count_item("water_bucket") == 1
    assert game.get_block(0, -1, 2).name == "air"
    game.run_commands("/tp @s ~ ~ ~ 0 28").click_button("use").run_ticks(10)
    assert (game.count_item("bucket"), game.get_block(0, -1, 4).name) == (1, "obsidian")


def test_minecart_placement_requires_rail(game):
    game.run_commands("/give @s minecart", "/tp @s ~ ~ ~ 0 38").click_button("use")
    assert not game.mobs
    assert [mob.name for mob in game.run_commands("/setblock ~ ~ ~2 rail").click_button("use").mobs] == [
        "minecart"
    ]


def test_broken_chest_drops_contents(game):
    game.run_commands("/setblock ~ ~ ~2 chest", "/give @s diamond_axe", "/tp @s ~ ~ ~ 0 30")
    [chest] = game.containers.values()
    chest.slots[3] = game.inventory.held._replace(item="apple", quantity=5)
    game.run_ticks(12, attack=True).run_ticks(SERVER_DELAY)
    assert {drop.item: drop.quantity for drop in game.drops} == {"chest": 1, "apple": 5}
