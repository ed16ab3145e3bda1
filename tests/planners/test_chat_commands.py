"""The chat planner's `commands` reply format."""

import json
import re
from dataclasses import replace

import pytest
from support.chat_server import ChatServer, extract_images, extract_text

from rocket_agent import Agent
from rocket_agent.errors import InputError, PlanningError
from rocket_agent.graphs.planners.chat import ChatPlanner
from rocket_agent.graphs.planners.chat.command_plans import CommandPlanBuilder
from rocket_agent.graphs.planners.chat.commands import SYNTAXES, CommandReply, parse_command
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import PlanValidationError
from rocket_agent.parts import Situation
from rocket_agent.rules import parse_items
from rocket_agent.scene import Scene
from rocket_agent.steps import CompletedStep, Goal
from rocket_agent.tasks import Task


def create_situation(inventory=""):
    return Situation(Goal(text="do the chores"), parse_items(inventory) if inventory else {})


def serialize_commands(*commands):
    return json.dumps({"steps": [f"a quote => {command}" for command in commands]})


def get_pattern(request):
    return request["response_format"]["json_schema"]["schema"]["properties"]["steps"]["items"]["pattern"]


@pytest.fixture(scope="module")
def build_plan():
    builder = CommandPlanBuilder(SourceIndex(None), RecipePlanner(), ())
    return lambda text, inventory="": builder.build_plan(
        CommandReply(steps=text.split(";")).commands, create_situation(inventory), True
    )


@pytest.mark.parametrize(
    ("text", "inventory", "expected"),
    [
        ("Get two => Get 2 Torches.; keep it => none", "", "obtain 2 torch"),
        (
            "mine 2 coal",
            "coal, wooden_pickaxe, iron_pickaxe",
            "mine coal ore with iron_pickaxe until has 3 coal",
        ),
        ("chop a tree", "", "mine tree until has 1 #logs"),
        (
            "kill 1 spider on the left",
            "iron_sword",
            "hunt spider on left with iron_sword until killed 1 spider",
        ),
        ("kill 2 chicken for feather", "", "hunt chicken until has 2 feather"),
        ("use bucket on cow", "bucket", "use cow with bucket until has 1 milk_bucket and used 1 bucket"),
        ("cook mutton at furnace", "3 mutton, furnace, coal", "smelt 3 cooked_mutton with #coals"),
        (
            "kill 1 cow; cook beef",
            "furnace, oak_log",
            "hunt cow until has 1 beef and killed 1 cow; smelt 1 cooked_beef with #logs",
        ),
        ("craft 1 bowl at the workbench", "3 oak_planks", "use crafting table; craft 1 bowl"),
        ("remember camp; go 3 left; return to camp", "", "remember camp; go to 3 east of here; go to camp"),
        ("walk to the door; open door", "", "approach door; use door"),
        ("put the dirt in the chest", "5 dirt", "store all dirt in chest"),
        ("put a torch on the chest", "5 torch", "place 1 torch on chest"),
        ("put 1 dirt on ground; put 1 dirt at 9 west", "2 dirt", "place 1 dirt by position; build 1 dirt"),
        ("take an apple from chest; eat apple", "", "take 1 apple from chest; eat apple"),
        ("equip helmet; drop 2 brick", "iron_helmet, 2 bricks", "equip iron_helmet; drop 2 bricks"),
    ],
)
def test_commands_convert_to_steps(build_plan, text, inventory, expected):
    assert "; ".join(map(str, build_plan(text, inventory))) == expected


@pytest.mark.parametrize(
    ("arguments", "start", "end"),
    [
        ("3 high at 2 south", (0, 0, 2), (0, 2, 2)),
        ("2 high 4 wide at 3 north", (0, 0, -3), (3, 1, -3)),
        ("4 long at 3 west", (-3, 0, 0), (-3, 0, 3)),
        ("2 wide 6 long at 1 north 5 west toward west", (-5, 0, -1), (-10, 0, -2)),
    ],
)
def test_build_command_gives_a_cuboid(build_plan, arguments, start, end):
    ((cuboid,),) = (step.cuboids for step in build_plan(f"build dirt {arguments}"))
    assert (cuboid.start, cuboid.end) == (start, end)


@pytest.mark.parametrize(
    ("text", "inventory", "expected"),
    [
        ("none", "", "no command"),
        ("dance", "", "starts with one of"),
        ("walk far", "", "`walk OFFSET`"),
        ("get " + "a" * 200, "", "at most 200 characters"),
        ("get 9999 dirt", "", "2304"),
        ("build dirt 9999 long 9999 high at 2 north", "", "is invalid"),
        ("take 1 feather from chicken", "", "not a chest"),
        ("use beef on furnace", "beef", "no effect"),
        ("craft 3 bowl", "", 'with "get 3 bowl"'),
        ("craft 3 bowl", "3 oak_planks", 'with "craft 3 bowl at crafting_table"'),
        ("mine 1 diamond_ore", "", 'with "get 1 diamond"'),
        ("kill 1 pig for meat", "", 'with "kill 1 pig"'),
        ("use torch on furnace", "torch", 'with "put torch on furnace"'),
        ("kill 1 sand", "", 'with "mine 1 sand"'),
        ("cook meat", "beef, furnace, coal", 'with "smelt beef"'),
        ("equip shield", "", 'with "get 1 shield", "equip shield"'),
    ],
)
def test_rejection_names_the_cause_or_a_feasible_replacement(build_plan, text, inventory, expected):
    with pytest.raises(PlanValidationError, match=re.escape(expected)) as caught:
        build_plan(text, inventory)
    assert "Replace" not in caught.value.summary


@pytest.mark.parametrize("withhold", ["", "obtain"])
def test_examples_match_the_schema_and_are_feasible(build_plan, withhold):
    with ChatServer(serialize_commands("walk 1 north")) as server:
        ChatPlanner(base_url=server.url, reply_format="commands", withhold=withhold).plan(create_situation())
    (request,) = server.requests
    assert (request["temperature"], "tools" in request) == (0, False)
    assert bool(re.search(r"get (COUNT|\d)", extract_text(request))) == (not withhold)
    assert bool(re.fullmatch(get_pattern(request), "a quote => get 1 dirt")) == (not withhold)
    contents = [message["content"] for message in request["messages"][1:-1]]
    assert contents
    for question, answer in zip(contents[::2], contents[1::2], strict=True):
        reply = CommandReply.model_validate_json(answer)
        assert all(re.fullmatch(get_pattern(request), entry) for entry in reply.steps)
        inventory = question.splitlines()[0].removeprefix("Inventory: ").replace("empty", "")
        assert build_plan(";".join(reply.commands), inventory)
        for command in (parse_command(text, SYNTAXES) for text in reply.commands):
            assert parse_command(str(command), SYNTAXES) == command


def test_schema_excludes_the_verb_of_a_command_that_was_rejected_twice():
    with ChatServer(serialize_commands("craft 1 torch")) as server:
        planner = ChatPlanner(base_url=server.url, reply_format="commands", withhold="obtain")
        with pytest.raises(PlanningError, match="3 tries"):
            planner.plan(create_situation())
    matches = [bool(re.fullmatch(get_pattern(each), "a => craft 1 torch")) for each in server.requests]
    assert matches == [True, True, False]
    assert "Replace it" not in extract_text(server.requests[-1])


def test_model_is_called_again_only_if_its_plan_is_incomplete():
    with ChatServer(serialize_commands("walk 1 north", "walk 2 east")) as server:
        planner, resumed = (ChatPlanner(base_url=server.url, reply_format="commands") for _ in range(2))
        completed = list(map(CompletedStep.from_step, planner.plan(create_situation())))
        resumed.restore(json.loads(json.dumps(planner.snapshot())))
        situation = replace(create_situation(), is_first_plan=False)
        assert resumed.plan(replace(situation, completed_steps=completed)) == []
        assert resumed.plan(replace(situation, completed_steps=completed[:1]))
    assert len(server.requests) == 2
    assert server.requests[1]["messages"][-1]["content"].endswith("Done: go to 1 north of here")


def test_completed_plan_is_not_a_success_by_itself_and_replays(tmp_path):
    scene = Scene(biome="plains", inventory={"dirt": 3})
    task = Task(scene=scene, goal="tidy up", max_ticks=200)
    with (
        ChatServer(serialize_commands("drop 1 dirt")) as server,
        Agent("oracle", planner=ChatPlanner(base_url=server.url, reply_format="commands")) as agent,
    ):
        result = agent.run(task, out=tmp_path / "run", video=False)
    assert (result.outcome, result.inventory["dirt"]) == ("unverified", 2)
    assert [extract_images(request) for request in server.requests] == [[]]
    judged_task = Task(scene=scene, goal="tidy up", success={"stored": {"dirt": 1}}, max_ticks=200)
    with Agent("oracle", planner=ChatPlanner(replay=tmp_path / "run", reply_format="commands")) as agent:
        replayed = agent.run(judged_task)
    assert (replayed.outcome, replayed.inventory["dirt"]) == ("failure", 2)


def test_unknown_reply_format_is_rejected():
    with pytest.raises(InputError, match="commands"):
        ChatPlanner(reply_format="command")
