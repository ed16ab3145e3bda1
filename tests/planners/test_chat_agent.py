"""The chat planner in complete episodes, with the oracle stack's other parts."""

import json

import pytest
from support.chat_server import ChatServer, Reply, extract_images, extract_text

from rocket_agent import Agent
from rocket_agent.graphs.planners.chat import ChatPlanner
from rocket_agent.scene import Scene
from rocket_agent.tasks import Task

LOG_AHEAD = Scene(biome="plains", commands=("/fill ~-2 ~ ~ ~2 ~3 ~4 air", "/setblock ~ ~1 ~3 oak_log"))
MINE_STEP = {"kind": "interact", "interaction": "mine", "target": "oak log"}


def serialize_plan(*steps, **fields):
    return json.dumps({"steps": steps, **fields})


def test_repaired_plan_succeeds_and_replays_without_tokens(tmp_path):
    task = Task(scene=LOG_AHEAD, goal="crafting table", max_ticks=600)
    mine_step = {**MINE_STEP, "until": {"kind": "has", "name": "#logs", "count": 1}}
    planks, table = {"kind": "craft", "item": "#planks"}, {"kind": "craft", "item": "crafting_table"}
    with ChatServer(serialize_plan(mine_step, table), serialize_plan(mine_step, planks, table)) as server:
        options = {"planner": {"base_url": server.url}}
        with Agent("oracle", planner="openai:gpt-4o", options=options) as agent:
            original = agent.run(task, out=tmp_path / "run", video=False)
    assert (original.outcome, original.inventory["crafting_table"]) == ("success", 1)
    assert (original.tokens, len(extract_images(server.requests[0]))) == ({"planner": 240}, 1)

    with Agent("oracle", planner=ChatPlanner(replay=tmp_path / "run")) as agent:
        replayed = agent.run(task)
    assert (replayed.outcome, replayed.ticks, replayed.tokens) == ("success", original.ticks, {"planner": 0})


def run_script(task, *script, on_event=None, **options):
    """Return the result of `task` with the replies in `script`, and the requests."""
    with (
        ChatServer(*script) as server,
        Agent("oracle", planner=ChatPlanner(base_url=server.url, **options)) as agent,
    ):
        return agent.run(task, on_event=on_event), server.requests


@pytest.mark.parametrize(
    ("success", "outcome", "reason"),
    [
        ([], "unverified", "No condition can judge this goal."),
        (
            [{"kind": "mined", "name": "#logs"}, {"kind": "at", "name": "start"}],
            "unverified",
            "condition holds",
        ),
        ([{"kind": "mined", "name": "#logs", "count": 2}], "failure", "own condition is false"),
    ],
)
def test_free_text_goal_is_checked_with_the_first_success_condition(success, outcome, reason):
    mine_step = {**MINE_STEP, "hold": "diamond_axe", "until": {"kind": "mined", "name": "oak_log"}}
    scene = LOG_AHEAD.model_copy(update={"inventory": {"diamond_axe": 1}})
    task = Task(scene=scene, goal="knock down that thing", max_ticks=600)
    last_reply = serialize_plan(success=[{"kind": "has", "name": "diamond_axe"}])
    result, requests = run_script(
        task, serialize_plan(mine_step, success=success), last_reply, validation="off"
    )
    assert (result.outcome, reason in result.reason) == (outcome, True)
    assert "- mine oak log with diamond_axe until mined 1 oak_log" in extract_text(requests[1])


@pytest.mark.parametrize("interaction", ["approach", "use"])
def test_crafts_at_a_standing_table_and_puts_a_torch_on_it(interaction):
    commands = ("/fill ~-2 ~ ~ ~2 ~3 ~6 air", "/setblock ~ ~ ~5 crafting_table")
    scene = Scene(biome="plains", inventory={"oak_planks": 3, "torch": 1}, commands=commands)
    visit = {"kind": "interact", "interaction": interaction, "target": "the crafting table"}
    place = {"kind": "place", "item": "torch", "target": "crafting table"}
    torch = {"block": ["torch", "wall_torch"], "touching": "crafting_table", "within": 6}
    task = Task(scene=scene, goal="lay the table", success={"near": torch}, max_ticks=400)
    result, _ = run_script(task, serialize_plan(visit, {"kind": "craft", "item": "bowl"}, place))
    assert (result.outcome, result.inventory["bowl"]) == ("success", 4)


def test_failed_step_is_reported_with_its_cause_and_reflected_on(monkeypatch):
    monkeypatch.setattr("rocket_agent.graphs.exploration.node._SEARCH_TIMEOUT", 30)
    search = serialize_plan({"kind": "explore", "target": "diamond block"})
    give_up = serialize_plan(reflection="There is none.", impossible="No diamond block.")
    events, task = [], Task(scene=LOG_AHEAD, goal="go and find the treasure", max_ticks=600)
    result, requests = run_script(task, search, '{"view": 1}', give_up, on_event=events.append)
    (walk,) = (event for event in events if event.get("move") == "Walk")
    assert walk["x"] < walk["pose"][0] - 10  # view 1 faces west
    assert "View 1, facing west" in extract_text(requests[1])
    assert "the search never saw the target" in extract_text(requests[2])
    assert [event["reflection"] for event in events if "reflection" in event] == ["There is none."]
    assert result.outcome == "failure"


def test_service_error_and_invalid_plan_have_distinct_outcomes():
    with ChatServer(Reply(status=500), Reply(refusal="No."), "Chop a tree.") as server:
        planner = ChatPlanner(base_url=server.url, retries=0)
        with Agent("oracle", planner=planner) as agent:
            results = [agent.run("stick") for _ in range(3)]
    assert [(result.outcome, result.stage) for result in results] == [
        ("error", "plan"),
        ("error", "plan"),
        ("failure", "plan"),
    ]
