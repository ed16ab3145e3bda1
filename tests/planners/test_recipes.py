"""The recipes planner, with its plans simulated on an inventory."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.step_history import parse_history

from rocket_agent.errors import InputError, PlanningError, StepError
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.planners.sources import OVERWORLD, SourceIndex
from rocket_agent.graphs.planners.validation import PlanSimulator, validate_plan
from rocket_agent.parts import Situation
from rocket_agent.rules import BLOCKS, ITEMS, MOBS, count_matching, parse_items
from rocket_agent.steps import Goal, Interact

SMALL_WORLD = frozenset(
    {"oak_log", "birch_log", "spruce_log", "oak_leaves", "grass", "poppy", "dandelion", "cornflower"}
    | {"grass_block", "dirt", "sand", "gravel", "clay", "stone", "water", "lava"}
    | {"coal_ore", "iron_ore", "gold_ore", "redstone_ore", "lapis_ore", "diamond_ore"}
    | {"cow", "sheep", "pig", "chicken"}
)
PLANNER, SOURCES = RecipePlanner(), SourceIndex()
ANY_LOG = "oak log or birch log or spruce log"


def build_situation(goal, inventory=None, resources=SMALL_WORLD, **fields):
    items = parse_items(goal) if isinstance(goal, str) else goal
    return Situation(Goal(text=str(goal), items=items), inventory or {}, resources, **parse_history(**fields))


def plan_steps(*arguments, **keywords):
    return [str(step) for step in PLANNER.plan(build_situation(*arguments, **keywords))]


def test_wooden_pickaxe_plan_gathers_logs_once():
    assert plan_steps("wooden pickaxe") == [
        f"mine {ANY_LOG} until has 3 #logs",
        "craft 12 #planks",
        "craft 4 stick",
        "craft 1 crafting_table",
        "craft 1 wooden_pickaxe",
    ]


def test_diamond_plan_defers_furnace_stone_until_after_digging():
    assert [step for step in plan_steps("diamond") if not step.startswith("craft")] == [
        f"mine {ANY_LOG} until has 7 #logs",  # three are for replacement pickaxes
        "mine stone with wooden_pickaxe until has 3 cobblestone",
        "mine iron ore with stone_pickaxe until has 3 iron_ore",
        "mine stone with stone_pickaxe until has 8 cobblestone",
        "smelt 3 iron_ingot with #planks",
        "mine diamond ore with iron_pickaxe until has 1 diamond",
    ]


@pytest.mark.parametrize(
    ("goal", "inventory", "steps"),
    [
        ("3 sticks", {"stick": 3}, []),
        ("5 wood", {"birch_log": 2, "stone_axe": 1}, [f"mine {ANY_LOG} with stone_axe until has 5 #logs"]),
        ("crafting table", {"oak_planks": 1, "jungle_planks": 3}, ["craft 1 crafting_table"]),
        (
            "cobblestone",
            {"wooden_pickaxe": 1, "iron_pickaxe": 1},
            ["mine stone with iron_pickaxe until has 1 cobblestone"],
        ),
        ("9 iron", {"iron_block": 1}, ["craft 9 iron_ingot"]),
        ("steak", {"beef": 1, "furnace": 1, "coal": 1, "oak_planks": 9}, ["smelt 1 cooked_beef with coal"]),
        ("beef", {"stone_sword": 1}, ["hunt cow with stone_sword until has 1 beef"]),
        ("64 beef", {"wooden_sword": 1, "diamond_axe": 1}, ["hunt cow with wooden_sword until has 64 beef"]),
        ("wool", {}, ["hunt sheep until has 1 white_wool"]),
        ("3 wool", {"shears": 1}, ["use sheep with shears until has 3 white_wool"]),
        ("milk", {"bucket": 1}, ["use cow with bucket until has 1 milk_bucket"]),
        ("apple", {"shears": 1}, ["mine oak leaves until has 1 apple"]),
        ("bone meal", {"bone": 1}, ["craft 3 bone_meal"]),
        ("oak log and 4 planks", {"oak_log": 1}, [f"mine {ANY_LOG} until has 2 #logs", "craft 4 #planks"]),
        ("2 oak logs and 2 wood", {}, ["mine oak log until has 2 oak_log"]),
    ],
)
def test_plan_uses_initial_inventory(goal, inventory, steps):
    assert plan_steps(goal, inventory) == steps


def test_required_wood_species_excludes_other_species():
    assert [step for step in plan_steps("birch door") if step.startswith("mine")] == [
        "mine birch log until has 3 birch_log"
    ]


def test_surface_resources_are_gathered_before_descending():
    assert plan_steps("golden apple")[0] == "mine oak leaves until has 1 apple"
    inventory = {"iron_pickaxe": 1, "furnace": 1, "crafting_table": 1, "coal": 1}  # possibly underground
    assert plan_steps("golden apple", inventory)[0].startswith("mine gold ore")


@pytest.mark.parametrize(
    ("count", "missing_target", "flowers"),
    [
        (1, None, ["pink tulip"]),  # mixing makes two dyes, but takes two searches
        (6, None, ["poppy", "lily of the valley"]),
        (1, "pink tulip", ["poppy", "lily of the valley"]),
    ],
)
def test_recipe_depends_on_count_and_failed_searches(count, missing_target, flowers):
    failures = [f"mine {missing_target}: the target is out of view"] if missing_target else []
    resources = frozenset({"pink_tulip", "poppy", "lily_of_the_valley"})
    steps = PLANNER.plan(build_situation({"pink_dye": count}, resources=resources, failures=failures))
    assert [step.target for step in steps if isinstance(step, Interact)] == flowers


def test_extra_tools_are_crafted_for_durability():
    assert "craft 3 wooden_pickaxe" in plan_steps("128 cobblestone")  # each lasts 59 blocks


def test_tool_is_not_smelted_into_nuggets():
    assert "craft 9 iron_nugget" in plan_steps("iron nugget", {"iron_pickaxe": 1, "furnace": 1, "coal": 1})


def test_fuel_planks_are_explicit_when_inventory_has_nether_stem():
    inventory = {"beef": 1, "furnace": 1, "crimson_stem": 8, "birch_log": 1}
    assert plan_steps("steak", inventory) == ["craft 4 birch_planks", "smelt 1 cooked_beef with #planks"]


def test_nugget_recipe_is_skipped_when_crafter_would_split_reserved_block():
    inventory = {
        "iron_block": 1,
        "iron_nugget": 9,
        "crafting_table": 1,
        "iron_ore": 1,
        "furnace": 1,
        "coal": 1,
    }
    assert plan_steps("iron block and iron ingot", inventory) == ["smelt 1 iron_ingot with coal"]


def test_completed_obsidian_preparation_is_not_repeated():
    pour, mine = plan_steps("obsidian", {"water_bucket": 1, "diamond_pickaxe": 1})
    assert pour == "use lava with water_bucket until has 1 bucket"
    assert plan_steps("obsidian", {"bucket": 1, "diamond_pickaxe": 1}, done=[pour]) == [mine]


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ("cake", "It needs sugar, which needs sugar_cane. This world has no sugar_cane"),
        ("acacia boat", "which needs #acacia_logs. This world has no acacia_log to get #acacia_logs"),
        ("beacon", "no wither to get nether_star from"),
        ("bedrock", "No crafting or smelting recipe, block or mob gives bedrock"),
        ("netherite ingot", "no ancient_debris"),
        ("37 wooden swords", "would fill 37 slots"),
    ],
)
def test_unobtainable_goal_reports_root_cause(goal, cause):
    with pytest.raises(InputError, match=cause):
        PLANNER.check_goal(build_situation(goal))
    with pytest.raises(PlanningError, match=cause):
        plan_steps(goal)


def test_free_text_goal_raises_input_error():
    with pytest.raises(InputError, match="chat planner such as"):
        PLANNER.check_goal(Situation(Goal(text="kill the left sheep"), {}))


def test_overworld_names_are_valid_blocks_and_mobs():
    assert set(OVERWORLD) <= {*BLOCKS, *MOBS}


def test_every_item_has_valid_plan_or_planning_error():
    planned = set()
    for item in ITEMS:
        situation = build_situation({item: 1}, resources=None)
        try:
            steps = PLANNER.plan(situation)
        except PlanningError:
            continue
        assert validate_plan(steps, situation, SOURCES) == [], item
        planned.add(item)
    assert {"enchanting_table", "cyan_banner", "piston", "bookshelf", "jukebox", "tnt"} <= planned
    assert not planned & {"elytra", "blaze_rod", "quartz"}


GOALS = "#logs #planks #beds #wool stick torch oak_door birch_boat furnace charcoal glass cooked_beef shears"
GOALS += " iron_pickaxe iron_block iron_nugget piston blast_furnace purple_wool obsidian lava_bucket campfire"
INVENTORY_ITEMS = (
    "oak_log birch_log crimson_stem oak_planks spruce_planks warped_planks stick crafting_table furnace"
)
INVENTORY_ITEMS += (
    " cobblestone coal iron_ore iron_ingot iron_nugget iron_block stone_pickaxe bucket red_wool bamboo"
)
INVENTORY_ITEMS += " shears"


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    goal=st.dictionaries(st.sampled_from(GOALS.split()), st.integers(1, 9), min_size=1, max_size=3),
    inventory=st.dictionaries(st.sampled_from(INVENTORY_ITEMS.split()), st.integers(1, 12), max_size=8),
    seed=st.integers(0, 99),
)
def test_replanning_after_each_interaction_reaches_goal(goal, inventory, seed):
    """Replans as the graph does. Log species are random, so a craft may fail and require a new plan."""
    simulator, done = PlanSimulator(inventory, SOURCES, select_source=Random(seed).choice), []
    remaining_plans = len(plan_steps(goal, inventory)) + 5
    while steps := PLANNER.plan(build_situation(goal, simulator.inventory, done=done)):
        remaining_plans -= 1
        assert remaining_plans > 0, f"replanning does not converge: {done}"
        for step in steps:
            before = simulator.inventory.copy()
            try:
                simulator.apply_step(step)
            except StepError:
                assert step is not steps[0] or simulator.inventory != before, f"no progress at {step}"
                break
            done.append(str(step))
            if isinstance(step, Interact):
                assert set(step.target.replace(" or ", ",").replace(" ", "_").split(",")) <= {
                    *SMALL_WORLD,
                    "obsidian",
                    "the_nearest_sheep",
                }
                break
    assert all(count_matching(simulator.inventory, name) >= count for name, count in goal.items())
