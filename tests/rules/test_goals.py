"""The verb of a goal decides its condition."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError
from rocket_agent.rules import BLOCKS, MOBS, SMELTING
from rocket_agent.rules.goals import parse_goal
from rocket_agent.steps import Goal


def build_expected_counts(field, item, count):
    return {"items": {item: count}, field: {item: count}}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cook 5 porkchops", build_expected_counts("smelted", "cooked_porkchop", 5)),
        ("Cook one raw mutton.", build_expected_counts("smelted", "cooked_mutton", 1)),
        ("cook a steak", build_expected_counts("smelted", "cooked_beef", 1)),
        ("bake bread", build_expected_counts("crafted", "bread", 1)),
        ("smelt 2 gold ore", build_expected_counts("smelted", "gold_ingot", 2)),
        ("smelt 2 raw iron", build_expected_counts("smelted", "iron_ingot", 2)),
        ("smelt 2 stone", build_expected_counts("smelted", "stone", 2)),
        ("smelt 2 stone into smooth stone", build_expected_counts("smelted", "smooth_stone", 2)),
        ("smelt 3 logs in a furnace", build_expected_counts("smelted", "charcoal", 3)),
        ("smelt and craft two iron ingots", build_expected_counts("smelted", "iron_ingot", 2)),
        ("find materials and smelt to obtain 3 glass", build_expected_counts("smelted", "glass", 3)),
        ("craft 4 more bowls from planks", build_expected_counts("crafted", "bowl", 4)),
        ("make two fence gates", build_expected_counts("crafted", "#fence_gates", 2)),
        ("craft a bowl given a crafting table", build_expected_counts("crafted", "bowl", 1)),
        ("make obsidian", {"items": {"obsidian": 1}}),
        ("gather 5 wood logs", {"items": {"#logs": 5}}),
        ("dig down, then get 3 emeralds", {"items": {"emerald": 3}}),
        ("collect 2 dirt blocks", {"items": {"dirt": 2}}),
        ("mine 6 coal ores", {"mined": {"coal_ore": 6}}),
        ("break 2 stone", {"mined": {"stone": 2}}),
        ("mine 2 iron", build_expected_counts("mined", "iron_ore", 2)),
        ("cut down two trees", build_expected_counts("mined", "#logs", 2)),
        ("chop a birch tree", build_expected_counts("mined", "birch_log", 1)),
        ("dig down to mine 2 diamonds", {"items": {"diamond": 2}, "mined": {"diamond_ore": 2}}),
        ("mine 6 redstone", {"items": {"redstone": 6}, "mined": {"redstone_ore|redstone_wire": 2}}),
        ("mine 2 cobblestone", {"items": {"cobblestone": 2}, "mined": {"cobblestone|stone": 2}}),
        ("kill 3 sheep and a pig", {"killed": {"sheep": 3, "pig": 1}}),
        ("slay two endermen and 2 wolves", {"killed": {"enderman": 2, "wolf": 2}}),
        (
            "hunt a cow, then craft a bowl",
            {"killed": {"cow": 1}, **build_expected_counts("crafted", "bowl", 1)},
        ),
    ],
)
def test_verb_determines_counts(text, expected):
    assert Goal.from_text(text) == Goal(text=text, **expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("equip a shield", "Unsupported verb 'equip'"),
        ("craft and wear a helmet", "Unsupported verb 'wear'"),
        ("kill the left sheep", "Unsupported qualifier in 'left sheep'"),
        ("kill a cow with a bow", "Unsupported qualifier"),
        ("mine iron ore with a stone pickaxe", "Unsupported qualifier 'with a stone pickaxe'"),
        ("craft a stick from birch planks", "Unsupported qualifier"),
        ("build a castle with towers", "Unknown item 'castle'"),
        ("kill 2 cowz", "Unknown mob 'cowz'. Did you mean 'cow'"),
        ("smelt a stick", "neither the input nor the result"),
        ("smelt sand into iron", "No smelting recipe turns sand into iron_ingot"),
        ("craft dirt", "no crafting or smelting recipe"),
        ("mine bedrock", "unbreakable"),
        ("mine a bucket", "no block drops it"),
        ("get a log and craft", "has no object"),
        ("kill 9999 cows", "too many"),
    ],
)
def test_parse_error_reports_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_goal(text)
    assert Goal.from_text(text).build_condition() is None


def test_every_mob_ore_and_smelting_input_is_parsed():
    for mob in MOBS:
        assert parse_goal(f"kill 2 {mob.replace('_', ' ')}").killed == {mob: 2}
    for ore in (block for block in BLOCKS if block.endswith("_ore")):
        assert parse_goal(f"mine 2 {ore.replace('_', ' ')}s").mined == {ore: 2}
    for source in SMELTING.keys() - SMELTING.values():
        assert parse_goal(f"smelt 2 {source}").smelted == {SMELTING[source]: 2}


def test_condition_counts_furnace_output_as_crafted():
    assert Goal.from_text("cook 2 beef and kill a pig").build_condition() == Condition(
        has={"cooked_beef": 2}, crafted={"cooked_beef": 2}, killed={"pig": 1}
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 9), st.integers(1, 6), st.lists(st.integers(0, 3), max_size=5))
def test_only_events_since_the_start_are_subtracted(total, goal_count, increments):
    goal = Goal.from_text(f"kill {goal_count} cows").subtract_progress({"kill_entity": {"cow": total}})
    for increment in increments:
        total += increment
        goal = goal.subtract_progress({"kill_entity": {"cow": total, "pig": 2 * total}})
    assert goal.killed == {"cow": max(goal_count - sum(increments), 0)}
    assert goal.is_met({}) == (sum(increments) >= goal_count)


def test_progress_is_preserved_across_counter_reset():
    goal = Goal.from_text("kill 3 cows")
    for total in (5, 6, 0, 1):
        goal = goal.subtract_progress({"kill_entity": {"cow": total}})
    assert goal.killed == {"cow": 1}
