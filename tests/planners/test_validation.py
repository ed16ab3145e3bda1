"""Plan validation by simulation."""

import pytest
from support.step_history import parse_history

from rocket_agent.conditions import Condition
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import PlanSimulator, validate_plan
from rocket_agent.parts import Situation
from rocket_agent.steps import (
    Craft,
    Drop,
    Equip,
    Goal,
    GoTo,
    Interact,
    Obtain,
    Place,
    Remember,
    Smelt,
    Store,
    Take,
)


def build_interaction(interaction, target, hold=None, **until):
    return Interact(interaction=interaction, target=target, hold=hold, until=Condition(**until))


SOURCES = SourceIndex()
FURNACE = {"furnace": 1, "iron_ore": 3}
IRON = Smelt(item="iron_ingot", count=3, fuel="#planks")


@pytest.mark.parametrize(
    ("inventory", "step", "error_text"),
    [
        ({}, Craft(item="stik"), "Did you mean 'stick'"),
        ({"oak_planks": 3}, Craft(item="stick", count=8), "needs 1 more #planks"),
        ({"oak_planks": 3, "stick": 2}, Craft(item="wooden_pickaxe"), "needs a crafting_table"),
        ({"sand": 1}, Craft(item="glass"), "smelted, not crafted"),
        ({"iron_ore": 3, "oak_planks": 2}, IRON, "needs a furnace"),
        ({"furnace": 1, "oak_planks": 2}, IRON, "needs 3 more iron_ore"),
        ({**FURNACE, "oak_planks": 1, "warped_planks": 9}, IRON, "too little #planks"),
        (FURNACE, Smelt(item="iron_ingot", fuel="dirt"), "dirt is not a fuel"),
        (FURNACE, Smelt(item="iron_ore", fuel="coal"), "Nothing smelts into iron_ore"),
        ({}, build_interaction("mine", "stone", has={"cobblestone": 1}), "hold wooden_pickaxe or"),
        (
            {},
            build_interaction("mine", "stone", "#pickaxes", has={"cobblestone": 1}),
            "no #pickaxes in the inventory",
        ),
        (
            {"stone_pickaxe": 1},
            build_interaction("mine", "blue ore", "stone_pickaxe", has={"diamond": 1}),
            "hold iron_pickaxe",
        ),
        (
            {},
            build_interaction("mine", "iron ore", has={"iron_ingot": 1}),
            "nothing that you can mine drops iron_ingot",
        ),
        ({}, build_interaction("hunt", "pig", has={"beef": 1}), "pig does not give beef; cow does"),
        ({"oak_log": 3}, build_interaction("mine", "tree", has={"#logs": 3}), "already has 3 #logs"),
        ({}, build_interaction("mine", "floor", mined={"bedrock": 1}), "cannot be broken"),
        ({}, build_interaction("hunt", "cow", killed={"cows": 1}), "Did you mean 'cow'"),
        (
            {"bucket": 1},
            build_interaction("use", "water", "bucket", has={"water_bucket": 2}),
            "takes one bucket",
        ),
        ({"torch": 1}, build_interaction("use", "wall", "torch", used={"torch": 2}), "uses up 2 torch"),
        ({}, build_interaction("use", "chicken", killed={"chicken": 1}), "only `hunt` counts as killed"),
        ({}, build_interaction("use", "furnace", has={"cooked_beef": 1}), "takes a `craft` or `smelt` step"),
    ],
)
def test_infeasible_step_reports_cause(inventory, step, error_text):
    (message,) = validate_plan([step], Situation(Goal(text="anything"), inventory), SOURCES)
    assert message.startswith(f"Step 1 ({step}): ")
    assert error_text in message


@pytest.mark.parametrize(
    ("before", "step", "after"),
    [
        (
            {"birch_log": 1, "oak_log": 1},
            Craft(item="#planks", count=5),
            {"birch_planks": 4, "oak_planks": 4},
        ),
        ({"honey_bottle": 1}, Craft(item="sugar"), {"sugar": 3, "glass_bottle": 1}),
        ({**FURNACE, "oak_planks": 3}, IRON, {"furnace": 1, "iron_ingot": 3, "oak_planks": 1}),
        ({}, build_interaction("mine", "the tall tree", has={"#logs": 2}), {"oak_log": 2}),
        ({}, build_interaction("mine", "tree", mined={"#logs": 2}), {"oak_log": 2}),
        ({}, build_interaction("mine", "stone", mined={"stone": 2}), {}),
        ({}, build_interaction("hunt", "the left cow", killed={"cow": 1}), {"beef": 2, "leather": 1}),
        ({}, build_interaction("approach", "the dropped apple", has={"apple": 1}), {"apple": 1}),
        (
            {"bucket": 1},
            build_interaction("use", "a lava pool", "bucket", used={"bucket": 1}),
            {"lava_bucket": 1},
        ),
        ({"torch": 2}, build_interaction("use", "wall", "torch", used={"torch": 1}), {"torch": 1}),
    ],
)
def test_step_updates_inventory(before, step, after):
    simulator = PlanSimulator(before, SOURCES)
    simulator.apply_step(step)
    assert dict(simulator.inventory) == after


def test_plan_that_misses_goal_is_rejected():
    situation = Situation(Goal(text="5 sticks", items={"stick": 5}), {"oak_planks": 4})
    assert validate_plan([Craft(item="stick")], situation, SOURCES) == [
        "The plan ends with 4 stick, and the goal needs 5."
    ]
    assert validate_plan([Craft(item="stick", count=5)], situation, SOURCES) == []


@pytest.mark.parametrize(
    ("before", "step", "after"),
    [
        ({}, build_interaction("hunt", "the brown sheep", has={"brown_wool": 1}), {"brown_wool": 1}),
        (
            {"bucket": 1},
            build_interaction("use", "the pond", "bucket", used={"bucket": 1}),
            {"water_bucket": 1},
        ),
        (
            {"bucket": 1},
            build_interaction("use", "the lava lake", "bucket", used={"bucket": 1}),
            {"lava_bucket": 1},
        ),
        ({}, build_interaction("mine", "the spruce tree", has={"#logs": 2}), {"spruce_log": 2}),
        ({}, build_interaction("mine", "the spruce tree", mined={"#logs": 2}), {"spruce_log": 2}),
    ],
)
def test_target_description_selects_the_source(before, step, after):
    simulator = PlanSimulator(before, SOURCES)
    simulator.apply_step(step)
    assert dict(simulator.inventory) == after


@pytest.mark.parametrize(
    ("interaction", "target", "item"),
    [
        ("craft", "crafting table", "chest"),
        ("switch", "oak log", "oak_log"),
        ("approach", "a tree", "emerald"),
    ],
)
def test_interaction_without_a_source_gives_no_item(interaction, target, item):
    (error_text,) = validate_plan(
        [build_interaction(interaction, target, has={item: 1})], Situation(Goal.from_text(item), {}), SOURCES
    )
    assert f"does not give {item}" in error_text


@pytest.mark.parametrize(
    ("target", "is_prepared"), [("the lava pool", True), ("lava", True), ("fire", False)]
)
def test_water_on_any_description_of_lava_prepares_obsidian(target, is_prepared):
    step = build_interaction("use", target, "water_bucket", used={"water_bucket": 1})
    situation = Situation(Goal.from_text("obsidian"), {}, **parse_history([str(step)]))
    assert ("prepared obsidian" in SOURCES.find_prepared_targets(situation)) == is_prepared


PICKAXE_PARTS = {"oak_planks": 3, "stick": 2}
PICKAXE = Craft(item="wooden_pickaxe")


@pytest.mark.parametrize(
    ("inventory", "steps", "error_text"),
    [
        (PICKAXE_PARTS, [Interact(interaction="use", target="the crafting table"), PICKAXE], None),
        (
            PICKAXE_PARTS,
            [Interact(interaction="use", target="the furnace"), PICKAXE],
            "needs a crafting_table",
        ),
        (
            PICKAXE_PARTS,
            [Interact(interaction="approach", target="crafting table"), GoTo(east=9), PICKAXE],
            "needs a crafting_table",
        ),
        (
            {**PICKAXE_PARTS, "crafting_table": 1},
            [Place(item="crafting_table", target="sand"), PICKAXE],
            None,
        ),
        ({}, [Obtain(item="stone_pickaxe"), Store(item="wooden_pickaxe"), Store(item="stone_pickaxe")], None),
        ({"oak_log": 1}, [Obtain(item="stick"), Store(item="oak_log")], "the inventory has 0"),
        ({}, [Obtain(item="bedrock")], "Cannot obtain bedrock"),
        ({"torch": 2}, [Place(item="torch", target="wall", count=3)], "needs 3 torch"),
        ({"dirt": 5}, [Store(item="dirt", count=None), Drop(item="dirt")], "the inventory has 0"),
        ({}, [Take(item="oak_planks", count=None), Craft(item="crafting_table")], None),
        ({"shears": 1}, [Equip(item="shears"), Drop(item="shears")], None),
        ({}, [Remember(name="camp"), GoTo(waypoint="camp"), GoTo(waypoint="start")], None),
        ({}, [GoTo(waypoint="camp")], "Unknown waypoint 'camp'"),
    ],
)
def test_effects_of_each_step_reach_later_steps(inventory, steps, error_text):
    errors = validate_plan(steps, Situation(Goal(text="anything"), inventory), SOURCES, RecipePlanner())
    assert error_text in errors[0] if error_text else errors == []
