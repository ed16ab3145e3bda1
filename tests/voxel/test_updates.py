import pytest


@pytest.mark.parametrize(("fluid", "spread"), [("water", 7), ("lava", 3)])
def test_fluid_spreads_and_disappears_without_source(game, fluid, spread):
    game.run_commands(f"/setblock ~ ~ ~12 {fluid}").run_ticks(150)
    assert [game.get_block(0, 0, 12 + n).name for n in (spread, spread + 1)] == [fluid, "air"]
    assert game.run_commands("/setblock ~ ~ ~12 air").run_ticks(300).get_block(0, 0, 13).name == "air"


def test_water_converts_flowing_lava_to_cobblestone(game):
    game.run_commands("/setblock ~ ~ ~12 lava").run_ticks(70).run_commands(
        "/setblock ~ ~ ~16 water"
    ).run_ticks(15)
    assert game.get_block(0, 0, 14).name == "cobblestone"


def test_sand_falls(game):
    game.run_commands("/setblock ~ ~5 ~3 sand").run_ticks(20)
    assert [game.get_block(0, dy, 3).name for dy in (0, 5)] == ["sand", "air"]


def test_fire_destroys_leaves_and_expires(game):
    game.run_commands("/give @s flint_and_steel", "/fill ~-1 ~ ~4 ~1 ~2 ~5 oak_leaves").click_button("use")
    assert game.get_block(0, 1, 3).name == "fire"
    game.run_ticks(3000)
    remaining_blocks = [game.get_block(x, y, z).name for x in (-1, 0, 1) for y in range(3) for z in (3, 4, 5)]
    assert "fire" not in remaining_blocks
    assert remaining_blocks.count("oak_leaves") < 18
