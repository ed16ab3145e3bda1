"""One executor for each kind of task step.

An executor makes one try, and updates its `state` argument in place, so that the changes up to a failure are
kept. It fails by raising `StepError` or `PlanningError`, or by setting `state["failure"]`.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial, wraps
from typing import Any, TypeAlias

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime

from rocket_agent.errors import StepError
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.node_wrapper import NODE_RUN_KEY, call_node, convert_to_function
from rocket_agent.graphs.loop.serialization import convert_numpy_scalars
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.loop.state_tracking import invoke_subgraph
from rocket_agent.graphs.tasks.state import TaskState
from rocket_agent.graphs.tasks.user_functions import run_to_completion
from rocket_agent.player import TickLimitError
from rocket_agent.steps import Goal, GoTo, Interact, Step
from rocket_agent.tasks import TaskStep

CompiledGraph: TypeAlias = CompiledStateGraph[Any, Context, Any, Any]
Executor: TypeAlias = Callable[[Context, TaskState], None]


def create_executor(
    step: TaskStep, callables: Mapping[str, Any], aligns_to_cell: bool, open_ended_ids: Collection[int]
) -> Executor:
    """Return the executor of `step`.

    Args:
        step: Any step but a group.
        callables: The functions and nodes of the task, by the names that its steps give.
        aligns_to_cell: Whether a `go_to` step must end at rest in the cell of its waypoint.
        open_ended_ids: The `id` of each step that, without `until`, continues until the task's `success`.
    """
    entry = step.get_loop_entry()
    if isinstance(entry, GoTo) and aligns_to_cell:
        entry = entry.model_copy(update={"exact": True})
    if entry:
        return partial(_execute_loop, entry, isinstance(entry, Interact) and id(step) in open_ended_ids)
    code = callables[step.code] if isinstance(step.code, str) else step.code
    if step.node:
        return partial(_execute_node, _compile_user_node(code))
    return partial(_execute_call, partial(code, **step.arguments))


def execute_subgraph(graph: CompiledGraph, context: Context, state: TaskState) -> None:
    """Invoke `graph`, which is on `TaskState`, and copy its output to `state`."""
    output = invoke_subgraph(graph, state, state)
    if error := output.get("pending_exception"):
        raise error
    state.update(convert_numpy_scalars(output))


def _execute_loop(entry: Goal | Step, is_open_ended: bool, context: Context, state: TaskState) -> None:
    player = context.player
    assert context.graph is not None
    context.zero_tick_runs.reset_count(NODE_RUN_KEY)
    inputs = {**state.get("custom_state", {}), "pending_goals": [entry], "is_open_ended": is_open_ended}
    # No model is called for a tick that cannot be played, but a scripted step may finish on the last tick.
    is_scripted = not isinstance(entry, Goal | Interact)
    with player.defer_tick_limits(is_scripted):
        if not is_scripted:
            player.check_tick_limits()
        output = invoke_subgraph(context.graph, inputs, state)
    state["custom_state"] = {
        key: value for key, value in output.items() if key not in AgentState.__annotations__
    }
    error, progress = output.get("pending_exception"), output.get("progress")
    if isinstance(error, TickLimitError) and progress and progress.step == entry and progress.is_satisfied:
        return
    if error:
        raise error
    if output["pending_goals"]:
        raise StepError("The agent's graph ended before the step was done: `pending_goals` is not empty.")


def _enter_stage(context: Context, stage: str) -> None:
    """Start the user's code as `stage`, after retrieving any station that an earlier step placed."""
    context.profiler.stage, context.overlay.interaction = stage, None
    context.crafter.retrieve_station()


def _execute_call(function: Callable[[Context], object], context: Context, state: TaskState) -> None:
    _enter_stage(context, "call")
    with context.checkpoints.suspend_checkpoints():
        run_to_completion(partial(function, context), context.coroutines)


def _compile_user_node(code: Any) -> CompiledGraph:
    """Return a graph with `code` as its only node, so that LangGraph injects its arguments."""
    function = convert_to_function(code)

    @wraps(function)
    def run_node(state: Any, **injected: Any) -> Any:
        return call_node(get_runtime(Context).context, function, state, **injected)

    graph = StateGraph(TaskState, context_schema=Context)
    return graph.add_node("node", run_node).add_edge(START, "node").compile()


def _execute_node(graph: CompiledGraph, context: Context, state: TaskState) -> None:
    _enter_stage(context, "node")
    with context.checkpoints.suspend_checkpoints():
        execute_subgraph(graph, context, state)
