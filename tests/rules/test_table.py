"""The rules table against known values from the game."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent import rules
from rocket_agent.errors import InputError
from rocket_agent.game import ItemStack


@pytest.mark.parametrize(
    ("block", "tool", "ticks"),
    [
        ("oak_log", None, 60),
        ("oak_log", "stick", 60),
        ("oak_log", "stone_axe", 15),
        ("oak_slab", "wooden_pickaxe", 60),
        ("dirt", None, 15),
        ("grass_block", "wooden_shovel", 9),
        ("stone", None, 150),
        ("stone", "wooden_pickaxe", 23),
        ("stone", "diamond_pickaxe", 6),
        ("iron_ore", "wooden_pickaxe", 150),
        ("iron_ore", "stone_pickaxe", 23),
        ("diamond_ore", "iron_pickaxe", 15),
        ("obsidian", "diamond_pickaxe", 188),
        ("white_wool", "shears", 5),
        ("cobweb", "iron_sword", 8),
        ("oak_leaves", None, 6),
        ("oak_leaves", "diamond_axe", 6),
        ("oak_leaves", "shears", 0),
        ("poppy", None, 0),
    ],
)
def test_mining_ticks_match_game(block, tool, ticks):
    assert rules.mining_ticks(block, tool) == ticks


def test_bedrock_is_unbreakable():
    assert rules.BLOCKS["bedrock"].hardness is None
    with pytest.raises(ValueError, match="cannot be broken"):
        rules.mining_ticks("bedrock", "diamond_pickaxe")


@pytest.mark.parametrize(
    ("block", "tool", "drops"),
    [
        ("stone", None, []),
        ("stone", "wooden_pickaxe", [("cobblestone", 1)]),
        ("iron_ore", "golden_pickaxe", []),
        ("iron_ore", "stone_pickaxe", [("iron_ore", 1)]),
        ("diamond_ore", "stone_pickaxe", []),
        ("diamond_ore", "iron_pickaxe", [("diamond", 1)]),
        ("grass_block", None, [("dirt", 1)]),
        ("clay", None, [("clay_ball", 4)]),
        ("glass", "iron_pickaxe", []),
        ("oak_slab", None, [("oak_slab", 1)]),
        ("wall_torch", None, [("torch", 1)]),
        ("birch_leaves", "shears", [("birch_leaves", 1)]),
    ],
)
def test_deterministic_drops_match_game(block, tool, drops):
    assert rules.sample_block_drops(block, tool, Random(0)) == [ItemStack(*drop) for drop in drops]


def count_drops(sample_drops, sample_count=2000):
    rng = Random(0)
    return Counter((stack.item, stack.quantity) for _ in range(sample_count) for stack in sample_drops(rng))


def test_gravel_drops_flint_with_probability_one_tenth():
    drops = count_drops(lambda rng: rules.sample_block_drops("gravel", None, rng))
    assert drops.total() == 2000
    assert drops["flint", 1] == pytest.approx(200, abs=40)


def test_drop_counts_match_game_ranges():
    lapis = count_drops(lambda rng: rules.sample_block_drops("lapis_ore", "iron_pickaxe", rng))
    assert set(lapis) == {("lapis_lazuli", count) for count in range(4, 10)}
    cow = count_drops(lambda rng: rules.sample_mob_drops("cow", rng))
    assert set(cow) == {("beef", 1), ("beef", 2), ("beef", 3), ("leather", 1), ("leather", 2)}
    sheep = count_drops(lambda rng: rules.sample_mob_drops("sheep", rng))
    assert set(sheep) == {("mutton", 1), ("mutton", 2), ("white_wool", 1)}


def test_item_properties_match_game():
    assert [rules.get_stack_size(item) for item in ("dirt", "bucket", "shears")] == [64, 16, 1]
    assert [rules.get_durability(item) for item in ("wooden_pickaxe", "iron_axe", "stick", None)] == [
        59,
        250,
        0,
        0,
    ]
    assert [rules.get_attack_damage(item) for item in (None, "stone_sword", "stone_axe")] == [1, 5, 9]
    assert [rules.get_attack_speed(item) for item in (None, "stone_sword", "stone_axe")] == [4, 1.6, 0.8]
    assert [rules.get_burn_ticks(item) for item in ("coal", "oak_planks", "warped_planks")] == [1600, 300, 0]
    assert [rules.get_crafting_remainder(item) for item in ("milk_bucket", "wheat")] == ["bucket", None]


def test_smelting_recipes_match_game():
    assert [rules.get_smelting_result(item) for item in ("birch_log", "crimson_stem")] == ["charcoal", None]
    assert rules.find_smelting_inputs("glass") == {"sand", "red_sand"}


def test_count_matching_sums_tag_members():
    assert rules.count_matching({"oak_log": 2, "stripped_birch_wood": 1, "stick": 5}, "#logs") == 3
    with pytest.raises(InputError, match="Did you mean '#logs'"):
        rules.expand_tag("#log")


def test_table_is_complete_and_references_valid_items():
    assert (len(rules.RECIPES), len(set(rules.SMELTING.values()))) == (634, 53)
    referenced = {item for recipe in rules.RECIPES for accepted in recipe.ingredients for item in accepted}
    referenced |= {drop.item for block in rules.BLOCKS.values() for drop in block.drops + block.sheared}
    referenced |= {drop.item for loot in rules.MOBS.values() for drop in loot}
    assert referenced | {*rules.SMELTING, *rules.SMELTING.values()} <= set(rules.ITEMS)


@pytest.mark.parametrize(
    ("rows", "result"),
    [
        (["oak_planks birch_planks", "warped_planks oak_planks"], "crafting_table"),
        (["cobblestone cobblestone .", "cobblestone stick .", ". stick ."], "stone_axe"),
        (["cobblestone cobblestone .", "stick cobblestone .", "stick . ."], "stone_axe"),
        (["stick .", "coal ."], None),  # a torch upside down
        (["oak_planks birch_planks oak_planks", ". . .", ". . ."], None),  # a slab takes one kind
        (["oak_log stick", ". ."], None),
        ([". .", ". ."], None),
    ],
)
def test_match_recipe_returns_expected_result(rows, result):
    recipe = rules.match_recipe([[None if cell == "." else cell for cell in row.split()] for row in rows])
    assert (recipe and recipe.result.item) == result


def test_only_large_recipes_require_crafting_table():
    small = {"stick": True, "book": True, "crafting_table": True, "oak_slab": False, "iron_block": False}
    assert {item: not rules.find_recipes(item)[0].needs_table for item in small} == small


@settings(derandomize=True, deadline=None, max_examples=3)
@given(st.randoms(use_true_random=True))
def test_every_recipe_matches_when_shifted_or_mirrored(rng):
    for recipe in rules.RECIPES:
        cells = recipe.layout
        if not recipe.shaped:
            cells = [divmod(index, 3) for index in rng.sample(range(9), len(cells))]
        down, right = (rng.randint(0, 2 - max(axis)) for axis in zip(*cells, strict=True))
        grid = [[None] * 3 for _ in range(3)]
        for (row, column), accepted in zip(cells, recipe.ingredients, strict=True):
            grid[row + down][column + right] = rng.choice(sorted(accepted))
        assert rules.match_recipe(grid) == recipe
        assert rules.match_recipe([row[::-1] for row in grid]) == recipe
