"""The graph that `langgraph.json` serves: it takes a goal, streams the trace and returns a result.

A server keeps no live objects between requests, so an approval resumes the episode from its run directory.
A user's node then starts again at its first line, and receives the answers that it was already given.
"""

from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, Literal, Required, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from rocket_agent.graphs.agent import Agent
from rocket_agent.graphs.request_validation import load_request_task, validate_choices, validate_paused_run
from rocket_agent.runs.events import UnsavedAnswersEvent, parse_event
from rocket_agent.runs.files import generate_run_path
from rocket_agent.runs.result import Result


class Request(TypedDict, total=False):
    goal: Required[str]  # or the path of a YAML task in the server's task directory
    seed: int
    max_ticks: int
    stack: str
    parts: dict[str, str]  # by kind
    options: dict[str, dict[str, Any]]  # by kind
    assists: str | list[str]


class ServerState(Request, total=False):
    result: dict[str, Any]
    answers: list[bool]  # since the episode's last checkpoint


def _start_episode(state: ServerState, runtime: Runtime[None]) -> Command[Literal["approve", "__end__"]]:
    task, parts, options = (
        load_request_task(str(state["goal"])),
        state.get("parts", {}),
        state.get("options", {}),
    )
    validate_choices(parts, options)
    with Agent(
        state.get("stack", "local"), assists=state.get("assists"), options=options, prices=None, **parts
    ) as agent:
        run_directory = generate_run_path(state["goal"])
        play = partial(agent.run, task, state.get("seed", 0), state.get("max_ticks"), run_directory)
        return _stream_episode(play, runtime)


def _resume_episode(state: ServerState, runtime: Runtime[None]) -> Command[Literal["approve", "__end__"]]:
    run_directory = Path(state["result"]["folder"])
    answers = iter([*state["answers"], interrupt(state["result"]["paused"]) is True])
    validate_paused_run(run_directory)
    with Agent.from_run(run_directory) as agent:
        play = partial(agent.resume, run_directory, approve=lambda question: next(answers, None))
        return _stream_episode(play, runtime)


def _stream_episode(play: Callable[..., Result], runtime: Runtime[None]) -> Command[Any]:
    # The writer finds its graph through context variables, which the episode's own graph changes.
    server_context = copy_context()
    answers: list[bool] = []

    def forward_event(line: dict[str, Any]) -> None:
        if isinstance(event := parse_event(line), UnsavedAnswersEvent):
            answers.extend(event.answers)
        server_context.run(runtime.stream_writer, line)

    result = play(on_event=forward_event)
    update = {"result": result.redact_secrets().model_dump(), "answers": answers}
    return Command(goto="approve" if result.paused else "__end__", update=update)


graph = (
    StateGraph(ServerState, input_schema=Request)
    .add_node("play", _start_episode)
    .add_node("approve", _resume_episode)
    .add_edge(START, "play")
    .compile(name="rocket-agent")
)
