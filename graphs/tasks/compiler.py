"""Compiles a task to a LangGraph graph with one node for each step."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from rocket_agent.graphs.guide.nodes import play_next_command
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state_tracking import track_memory
from rocket_agent.graphs.tasks.executors import CompiledGraph, Executor, create_executor, execute_subgraph
from rocket_agent.graphs.tasks.state import TaskState, capture_baseline
from rocket_agent.graphs.tasks.step_graph import StepGraph
from rocket_agent.steps import START_WAYPOINT
from rocket_agent.tasks import Task, TaskStep
from rocket_agent.tasks.callables import load_callables
from rocket_agent.tasks.files import validate_task
from rocket_agent.tasks.step import sort_steps, walk_final_steps


def compile_task(task: Task) -> CompiledGraph:
    """Return the steps of `task` as a graph on `TaskState`, to invoke or nest with an episode's `Context`.

    Raises:
        InputError: `task` is invalid, or its code cannot be loaded.
    """
    validate_task(task, task.name)
    callables = load_callables(step.code for _, step in task.walk_steps() if isinstance(step.code, str))
    # `place` counts its cells from the player's, so `go_to` must then end in the exact cell of its waypoint.
    aligns_to_cell = any(step.at for _, step in task.walk_steps())
    steps = task.graph
    open_ended_ids = {id(step) for step in walk_final_steps(steps) if task.success}
    factory = partial(
        create_executor, callables=callables, aligns_to_cell=aligns_to_cell, open_ended_ids=open_ended_ids
    )
    graph = _build_sequence(steps, "", factory, source="begin")
    graph.add_node("begin", _initialize_state).add_edge(START, "begin")
    # Every cycle plays a tick or is counted against a limit, so `max_ticks` is reached before this.
    return graph.compile(name=task.name).with_config(recursion_limit=100 * (task.max_ticks + 100))


def _initialize_state(state: TaskState, runtime: Runtime[Context]) -> TaskState:
    origin = capture_baseline(runtime.context.player)
    spots = {START_WAYPOINT: list(origin["pose"].position)} | state.get("spots", {})
    return {"failure": None, "spots": spots, "notes": state.get("notes", {}), "origin": origin}


def _build_sequence(
    steps: Mapping[str, TaskStep],
    path_prefix: str,
    factory: Callable[[TaskStep], Executor],
    source: str = START,
) -> StateGraph[TaskState, Context, TaskState, TaskState]:
    """There is one player, so the steps run one at a time after `source`. A failure skips the rest."""
    graph = StateGraph(TaskState, context_schema=Context)
    node_names = []
    for number, name in enumerate(sort_steps(steps), 1):
        node_names.append(f"{number}. {re.sub('[:|]', ' ', name)}")  # LangGraph reserves these characters
        graph.add_node(node_names[-1], _compile_step(steps[name], path_prefix + name, factory))
    if not node_names:
        return graph.add_node("free_play", _run_free_play).add_edge(source, "free_play")
    graph.add_edge(source, node_names[0])
    for node_name, next_name in pairwise(node_names):
        graph.add_conditional_edges(node_name, _get_step_outcome, {"done": next_name, "failed": END})
    return graph


def _compile_step(step: TaskStep, path: str, factory: Callable[[TaskStep], Executor]) -> CompiledGraph:
    fallback = _compile_step(step.fallback, f"{path}/fallback", factory) if step.fallback else None
    if step.steps:
        executor = partial(execute_subgraph, _build_sequence(step.steps, f"{path}/", factory).compile())
        return StepGraph(step, path, executor, fallback).compile_graph()
    return StepGraph(step, path, factory(step), fallback).compile_graph()


def _get_step_outcome(state: TaskState) -> Literal["done", "failed"]:
    return "failed" if state["failure"] else "done"


def _run_free_play(state: TaskState, runtime: Runtime[Context]) -> Command[Literal["free_play", "__end__"]]:
    """Play one command of the guide. This is the only node of a task that has no steps."""
    with track_memory(runtime.context, state) as state:
        has_control = play_next_command(runtime.context, state)
    return Command(
        goto="free_play" if has_control else "__end__",
        update={"spatial_memory": state["spatial_memory"], "spots": state["spots"]},
    )
