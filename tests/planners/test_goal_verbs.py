"""Both planners honour the events that a goal counts."""

import pytest

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import validate_plan
from rocket_agent.parts import Situation
from rocket_agent.steps import Craft, Goal, Interact
from rocket_agent.worlds.voxel.world import VoxelWorld

PLANNER, SOURCES = RecipePlanner(), SourceIndex()
FURNACE = {"furnace": 1, "coal": 1}


def build_situation(text, inventory=None):
    inventory = inventory or {}
    return Situation(Goal.from_text(text).resolve_totals(inventory), inventory, VoxelWorld.spec.resources)


@pytest.mark.parametrize(
    ("text", "inventory", "expected"),
    [
        ("cook 3 beef", {**FURNACE, "beef": 3, "cooked_beef": 5}, ["smelt 3 cooked_beef with coal"]),
        ("smelt 2 iron ore", {**FURNACE, "iron_ore": 2, "iron_block": 1}, ["smelt 2 iron_ingot with coal"]),
        ("craft 4 sticks", {"stick": 4, "oak_planks": 2}, ["craft 4 stick"]),
        ("get 4 sticks", {"stick": 4}, []),
        (
            "mine 3 coal ore",
            {"wooden_pickaxe": 1, "coal": 9},
            ["mine coal ore with wooden_pickaxe until mined 3 coal_ore"],
        ),
        (
            "mine 2 coal",
            {"wooden_pickaxe": 1, "coal": 2, "coal_block": 1},
            ["mine coal ore with wooden_pickaxe until has 4 coal"],
        ),
        ("kill 3 pigs", {"stone_sword": 1}, ["hunt pig with stone_sword until killed 3 pig"]),
    ],
)
def test_recipes_planner_plans_required_events(text, inventory, expected):
    assert list(map(str, PLANNER.plan(build_situation(text, inventory)))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "mine 2 diamond ores",
        "mine 70 stone",
        "mine 5 lapis ore",
        "mine 2 obsidian",
        "mine 3 dirt",
        "mine 2 leaves",
        "chop 2 trees",
        "cook 2 chickens",
        "craft a fence gate",
        "kill a cow and craft a stone axe",
    ],
)
def test_plan_from_an_empty_inventory_is_valid(text):
    situation = build_situation(text)
    assert situation.goal.event_counts
    assert validate_plan(PLANNER.plan(situation), situation, SOURCES) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dark oak planks", "This world has no dark_oak_log"),
        ("a dark oak boat", "This world has no dark_oak_log to get #dark_oak_logs"),
        ("craft a crimson trapdoor", "This world has no crimson_"),
        ("kill a zombie", "This world has no zombie to hunt"),
        ("mine 2 nether quartz ore", "This world has no nether_quartz_ore to mine"),
        ("tame a wolf", "Unsupported verb 'tame'.*chat planner such as"),
    ],
)
def test_check_goal_error_reports_cause(text, message):
    with pytest.raises(InputError, match=message):
        PLANNER.check_goal(build_situation(text))


def build_interaction(interaction, target, hold=None, **until):
    return Interact(interaction=interaction, target=target, hold=hold, until=Condition(**until))


@pytest.mark.parametrize(
    ("text", "inventory", "steps"),
    [
        ("kill 2 cows", {}, [build_interaction("hunt", "cow", killed={"cow": 1})]),
        ("craft 4 sticks", {"stick": 4}, []),
        ("smelt 2 iron ingots", {"iron_block": 1}, [Craft(item="iron_ingot", count=2)]),
        ("mine a coal ore", {}, [build_interaction("mine", "coal ore", mined={"coal_ore": 1})]),
    ],
)
def test_validation_rejects_a_plan_without_the_events(text, inventory, steps):
    (error_text,) = validate_plan(steps, build_situation(text, inventory), SOURCES)
    assert "the goal needs" in error_text


def test_validation_counts_the_events_of_a_gathering_step():
    step = build_interaction("mine", "coal ore", "stone_pickaxe", has={"coal": 2})
    assert validate_plan([step], build_situation("mine 2 coal ore", {"stone_pickaxe": 1}), SOURCES) == []
