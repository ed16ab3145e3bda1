"""Graphs that a user changes with `insert_node` and `replace_node`."""

import asyncio
import json
import operator
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, InputError, StepError, Task
from rocket_agent.cli import main
from rocket_agent.graphs import AgentState, build_graph, insert_node, replace_node
from rocket_agent.runs.recorder import read_run
from rocket_agent.tasks.build import group, interact, node, obtain

REPOSITORY = Path(__file__).parents[2]
EXAMPLE_GRAPH = "examples.reflective_graph:build_reflective_graph"
PLANKS = Task(scene=make_flat_scene(oak_log=1), goal="4 planks")
TWO_STEPS = Task(scene=PLANKS.scene, steps={"a": obtain("oak_planks"), "b": obtain("stick", approve=True)})
LOG_BEHIND = Task(
    scene=make_flat_scene("/setblock ~ ~1 ~-3 oak_log", iron_axe=1), goal="1 log", max_ticks=300
)


class Note(BaseModel):
    step: str


class NoteState(AgentState, total=False):
    notes: Annotated[list[Note], operator.add]


def build_graph_with(action, after="verify"):
    graph = build_graph()
    insert_node(graph, "custom", action, after=after)
    return graph


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([*map(str, arguments), "--json"])
    return exit_info.value.code, json.loads(capsys.readouterr().out)


def test_example_reflects_and_replaces_explore(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    (task := tmp_path / "task.yaml").write_text(LOG_BEHIND.model_dump_json(exclude_defaults=True))
    options = "--stack", "oracle", "--graph", EXAMPLE_GRAPH, "--no-video", "--out", tmp_path / "run"
    status, result = run_command(capsys, "run", task, *options)
    assert (status, result["inventory"]["oak_log"], result["parts"]["graph"]) == (0, 1, EXAMPLE_GRAPH)
    events = [event["event"] for event in read_run(tmp_path / "run").events()]
    assert (events.count("reflection"), events.count("explore")) == (1, 0)
    assert {"reflect", "explore"} <= result["seconds_by_stage"].keys()


def test_graph_is_swept_like_any_part(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    (task := tmp_path / "task.yaml").write_text(PLANKS.model_dump_json(exclude_defaults=True))
    options = (
        "--stack",
        "oracle",
        "--seeds",
        "0..0",
        "--workers",
        1,
        "--no-video",
        "--out",
        tmp_path / "sweep",
    )
    assert run_command(capsys, "eval", task, "--sweep", f"graph=default,{EXAMPLE_GRAPH}", *options)[0] == 0
    results = [json.loads(path.read_text()) for path in (tmp_path / "sweep").rglob("result.json")]
    assert {result["parts"]["graph"]: "reflect" in result["seconds_by_stage"] for result in results} == {
        "default": False,
        EXAMPLE_GRAPH: True,
    }


def test_inserted_nodes_run_in_order_before_chosen_node():
    visits = []
    graph = build_graph_with(lambda state: visits.append(("first", state["next_node"])), after="plan")
    insert_node(graph, "second", lambda state: visits.append(("second", state["next_node"])), after="plan")
    assert Agent("oracle", graph=graph).run(PLANKS).outcome == "success"
    assert visits == [("first", "craft"), ("second", "craft"), ("first", "__end__"), ("second", "__end__")]
    edges = {(edge.source, edge.target) for edge in graph.compile().get_graph().edges}
    assert {("plan", "custom"), ("custom", "second"), ("second", "craft")} <= edges


def test_inserted_node_survives_replacement_of_its_predecessor():
    visits = []
    graph = build_graph_with(lambda state: visits.append(state["next_node"]), after="explore")
    replace_node(
        graph, "explore", lambda state, runtime: runtime.context.player.turn_camera(0, 180, "test") and None
    )
    assert (Agent("oracle", graph=graph).run(LOG_BEHIND).outcome, visits) == ("success", ["locate"])


def record_note(state: NoteState, runtime):
    runtime.context.log("notes", {"steps": [note.step for note in state["notes"]]})
    return {"notes": [Note(step=state["completed_steps"][-1].description)]}


def test_custom_state_persists_across_steps_and_resume(tmp_path):
    agent = Agent("oracle", graph=lambda: build_graph_with(record_note))
    assert agent.run(TWO_STEPS, out=tmp_path, video=False).paused
    with pytest.raises(InputError, match=r"graph.*Pass it again"):
        Agent.from_run(tmp_path)
    assert agent.resume(tmp_path, approve=lambda question: True).outcome == "success"
    logged = [event["steps"] for event in read_run(tmp_path).events() if event["event"] == "notes"]
    assert logged == [[], ["craft 4 oak_planks"]]


def test_importable_graph_function_is_rebuilt_on_resume(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    from examples.reflective_graph import build_reflective_graph

    assert Agent("oracle", graph=build_reflective_graph).run(TWO_STEPS, out=tmp_path, video=False).paused
    with pytest.raises(InputError, match="fork it"):
        Agent("oracle").resume(tmp_path)
    result = Agent.from_run(tmp_path).resume(tmp_path, approve=lambda question: True)
    assert (result.outcome, result.parts["graph"]) == ("success", EXAMPLE_GRAPH)
    assert [event["event"] for event in read_run(tmp_path).events()].count("reflection") == 2


async def wait_three_ticks(state, runtime):
    await asyncio.sleep(0)
    runtime.context.player.wait(3, "async")


def compile_async_subgraph():
    class EmptyState(TypedDict, total=False):
        next_node: str

    return StateGraph(EmptyState).add_node(wait_three_ticks).add_edge(START, "wait_three_ticks").compile()


@pytest.mark.parametrize("action", [wait_three_ticks, compile_async_subgraph()], ids=["function", "subgraph"])
def test_async_nodes_run_in_loop_and_in_task_step(action):
    task = Task(scene=PLANKS.scene, steps={"a": obtain("oak_planks"), "b": node(action)})
    assert Agent("oracle", graph=build_graph_with(action)).run(task).ticks_by_controller["async"] == 6


def test_interrupt_in_custom_node_is_asked_as_approval():
    answers = []
    graph = build_graph_with(lambda state: answers.append(interrupt("Continue?")))
    result = Agent("oracle", graph=graph).run(PLANKS, approve=lambda question: question == "Continue?")
    assert (result.outcome, answers) == ("success", [True])


def test_step_error_in_custom_node_reaches_planner_state():
    failures = []

    def fail_once(state):
        failures[:] = state["failures"]
        if not failures:
            raise StepError("rejected")

    assert Agent("oracle", graph=build_graph_with(fail_once, after="plan")).run(PLANKS).outcome == "success"
    assert [(failure.step.item, failure.cause) for failure in failures] == [("#planks", "error")]


@pytest.mark.parametrize(
    ("output", "outcome", "reason"),
    [
        ({"typo": 1}, "error", "unknown state key 'typo'"),
        (Command(goto="nowhere"), "error", "goto='nowhere'"),
        ("plan", "error", "must return a dict"),
        (Command(goto="__end__"), "failure", "ended before the step was done"),
        (Command(goto="__end__", update={"pending_goals": []}), "failure", "does not hold"),
        (Command(goto="plan"), "failure", "without acting"),
    ],
)
def test_faulty_node_never_gives_success(output, outcome, reason):
    result = Agent("oracle", graph=build_graph_with(lambda state: output, after="plan")).run(PLANKS)
    assert result.outcome == outcome
    assert reason in result.reason


def test_invalid_graph_changes_are_refused():
    with pytest.raises(InputError, match="Did you mean 'verify'"):
        insert_node(build_graph(), "reflect", print, after="verfy")
    with pytest.raises(InputError, match="already has a node"):
        insert_node(build_graph(), "plan", print, after="verify")
    with pytest.raises(InputError, match="redefines the key 'progress'"):
        build_graph(TypedDict("ConflictingState", {"progress": float}))
    with pytest.raises(InputError, match="uncompiled"):
        replace_node(build_graph().compile(), "explore", print)
    with pytest.raises(InputError, match="build_graph"):
        Agent("oracle", graph=lambda: None).run(PLANKS)


@pytest.mark.parametrize("is_nested", [False, True])
def test_memory_from_timed_out_step_reaches_later_steps(is_nested):
    visited = []
    limits = {"max_ticks": 70, "optional": True}
    search = interact("mine", "log", Condition(has={"oak_log": 1}), **{} if is_nested else limits)
    search = group({"inner": search}, **limits) if is_nested else search
    read_memory = node(lambda state: visited.extend(state["spatial_memory"].visited_positions))
    Agent("oracle").run(Task(scene=make_flat_scene(), steps={"search": search, "read": read_memory}))
    assert len(visited) > 2


@pytest.mark.parametrize(
    "output", [Command(goto="verify"), Command(goto="__end__", update={"pending_goals": []})]
)
def test_node_cannot_complete_unsatisfied_interact_step(output):
    graph = build_graph()
    replace_node(graph, "equip", lambda state: output)
    task = Task(scene=make_flat_scene(), steps={"a": interact("mine", "log", Condition(has={"oak_log": 1}))})
    result = Agent("oracle", graph=graph).run(task)
    assert result.outcome == "failure"
    assert "does not hold" in result.reason


def test_misspelled_graph_function_suggests_its_name(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    with pytest.raises(InputError, match="Did you mean 'build_reflective_graph'"):
        Agent("oracle", graph=EXAMPLE_GRAPH[:-1]).run(PLANKS)
