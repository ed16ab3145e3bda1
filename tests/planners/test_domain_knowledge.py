"""Built-in and user-defined uses and preparations, and replanning after failed searches."""

import json
import re

import pytest
from langchain_core.language_models import GenericFakeChatModel
from support.step_history import parse_history

from rocket_agent.errors import InputError, PlanningError
from rocket_agent.graphs.planners.chat import ChatPlanner
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import validate_plan
from rocket_agent.parts import Situation
from rocket_agent.rules import parse_items
from rocket_agent.steps import Goal, Interact

PLANNER, SOURCES = RecipePlanner(), SourceIndex()
DYE = "use sheep with pink_dye until not (has {} pink_dye)".format
SHEAR = "use the nearest sheep with shears until has {} pink_wool".format
STRIPPING = """\
preparations:
  stripped_oak_log: {target: oak_log, hold: iron_axe, once: true}
"""


def build_situation(goal, inventory, **fields):
    return Situation(Goal(text=goal, items=parse_items(goal)), inventory, **parse_history(**fields))


def plan_steps(goal, inventory, planner=PLANNER, **fields):
    return [str(step) for step in planner.plan(build_situation(goal, inventory, **fields))]


def format_search_failure(step):
    return f"{step}: not done after 1203 ticks, and the target is out of view"


def test_obsidian_preparation_repeats_after_failed_search():
    inventory = {"bucket": 1, "diamond_pickaxe": 1}
    fill, pour, mine = steps = plan_steps("obsidian", inventory)
    assert steps == [
        "use water with bucket until has 1 water_bucket",
        "use lava with water_bucket until has 1 bucket",
        "mine obsidian with diamond_pickaxe until has 1 obsidian",
    ]
    assert plan_steps(
        "obsidian", inventory, done=[fill, pour], failures=[format_search_failure(pour), f"{mine}: it broke"]
    ) == [mine]
    assert (
        plan_steps("obsidian", inventory, done=[fill, pour], failures=[format_search_failure(mine)]) == steps
    )
    assert plan_steps(
        "obsidian", inventory, done=[fill, pour] * 2, failures=[format_search_failure(mine)]
    ) == [mine]
    assert (
        plan_steps("obsidian", inventory, done=[fill, pour] * 2, failures=[format_search_failure(mine)] * 2)
        == steps
    )


def test_only_preparation_step_has_postprocessing():
    steps = PLANNER.plan(build_situation("obsidian", {"bucket": 1, "diamond_pickaxe": 1}))
    assert [(step.wait, step.take_back) for step in steps] == [(0, False), (40, True), (0, False)]


def test_obsidian_is_prepared_once_and_only_if_absent():
    inventory = {"water_bucket": 1, "diamond_pickaxe": 1}
    assert len(plan_steps("10 obsidian", inventory)) == 2
    assert len(plan_steps("10 obsidian", inventory, resources=frozenset({"obsidian", "lava"}))) == 1


@pytest.mark.parametrize(("count", "held"), [(1, {}), (1, {"pink_tulip": 1}), (8, {"pink_tulip": 8})])
def test_wool_is_dyed_by_crafting_when_cheaper(count, held):
    steps = plan_steps(f"{count} pink wool", {"shears": 1, **held})
    assert f"use sheep with shears until has {count} white_wool" in steps
    assert steps[-1] == f"craft {count} pink_wool"


def test_dyeing_and_shearing_are_interleaved():
    situation = build_situation("4 pink wool", {"shears": 1})
    steps = PLANNER.plan(situation)
    assert [str(step) for step in steps[-4:]] == [DYE(2), SHEAR(1), DYE(1), SHEAR(3)]
    assert validate_plan(steps, situation, SOURCES) == []


def test_inventory_dye_is_used_on_sheep_first():
    steps = plan_steps(
        "3 pink wool", {"shears": 1, "pink_dye": 1}, resources=frozenset({"sheep", "pink_tulip"})
    )
    assert (steps[:2], steps[-1]) == ([DYE(1), SHEAR(1)], "craft 1 pink_wool")


def test_dyed_sheep_is_sheared_once():
    inventory = {"shears": 1, "pink_dye": 1}
    assert plan_steps("4 pink wool", inventory, done=[DYE(2)]) == [SHEAR(1), DYE(1), SHEAR(3)]
    assert plan_steps(
        "2 pink wool", inventory, done=[DYE(2)], failures=[format_search_failure(SHEAR(1))]
    ) == [DYE(1), SHEAR(1)]
    assert plan_steps("4 pink wool", {**inventory, "pink_wool": 2}, done=[DYE(2), SHEAR(1)]) == [
        DYE(1),
        SHEAR(3),
    ]


def test_failed_search_adds_alternative_targets():
    (narrow,) = plan_steps("9 leather", {})
    assert narrow == "hunt cow until has 9 leather"
    (wide,) = plan_steps("9 leather", {}, failures=[format_search_failure(narrow)])
    assert wide.startswith("hunt cow or horse or llama")
    assert plan_steps(
        "9 leather", {}, failures=[format_search_failure(narrow), format_search_failure(wide)]
    ) == [wide]
    assert plan_steps(
        "9 leather", {}, failures=[format_search_failure(narrow)], resources=frozenset({"cow"})
    ) == [narrow]


def test_validation_requires_dyeing_before_coloured_wool():
    dye = Interact(interaction="use", target="sheep", hold="pink_dye", until={"used": {"pink_dye": 1}})
    shear = Interact(interaction="use", target="sheep", hold="shears", until={"has": {"pink_wool": 1}})
    inventory = {"shears": 1, "pink_dye": 1}
    assert (
        "after using pink_dye on sheep"
        in validate_plan([shear], build_situation("pink wool", inventory), SOURCES)[0]
    )
    assert validate_plan([dye, shear], build_situation("pink wool", inventory), SOURCES) == []
    assert validate_plan([shear], build_situation("pink wool", inventory, done=[str(dye)]), SOURCES) == []
    assert "no pink_dye" in validate_plan([dye, dye], build_situation("pink wool", inventory), SOURCES)[0]


def test_know_how_file_extends_recipes_planner(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(STRIPPING)
    with pytest.raises(PlanningError):
        plan_steps("stripped oak log", {"iron_axe": 1})
    planner = RecipePlanner(know_how=path)
    assert plan_steps("stripped oak log", {"iron_axe": 1}, planner) == [
        "use oak log with iron_axe until used 1 iron_axe",
        "mine stripped oak log with iron_axe until has 1 stripped_oak_log",
    ]
    assert plan_steps("milk", {"bucket": 1}, planner) == ["use cow with bucket until has 1 milk_bucket"]


def test_know_how_file_extends_chat_plan_validation(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("uses: [{target: beehive, hold: shears, gives: honeycomb}]")
    until = {"kind": "has", "name": "honeycomb", "count": 1}
    reply = json.dumps(
        {"steps": [{"kind": "interact", "interaction": "use", "target": "hive", "until": until}]}
    )
    model = GenericFakeChatModel(messages=iter([reply]))
    with pytest.raises(PlanningError, match="from beehive, hold shears"):
        plan_steps(
            "honeycomb", {}, ChatPlanner(model, know_how=path, repairs=0, tools=False, json_schema=False)
        )


@pytest.mark.parametrize(
    ("text", "error_text"),
    [
        (
            "uses:\n  - target: cow\n    gives: lether",
            ":3: uses.0.gives: Unknown item 'lether'. Did you mean",
        ),
        ("uses:\n  - gives: beef\n    target: cows", ":3: Unknown block, mob or preparation 'cows'"),
        ("uses:\n  - {target: cow, gives: beef, average: 0}", ":2: uses.0.average"),
        ("preparations:\n  mud:\n    target: dirt", ":2: preparations.mud.hold: Field required"),
        ("\nversion: 2", ":2: version"),
    ],
)
def test_know_how_error_reports_line_number(tmp_path, text, error_text):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(f"{path}{error_text}")):
        RecipePlanner(know_how=path)
