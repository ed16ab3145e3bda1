"""What runs around every node of the loop: checkpoints, state tracking, failure handling and routing."""

import inspect
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, TypeAlias, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command
from langgraph.utils.runnable import RunnableCallable

from rocket_agent.errors import PlanningError, StepError, TaskError, UnknownTargetError
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.goal_check import track_goal_check
from rocket_agent.graphs.loop.hooks import TakeoverRequested
from rocket_agent.graphs.loop.state import GUIDED_NODE, PERFORM_NODE, AgentState, is_planner_step
from rocket_agent.graphs.loop.state_tracking import track_memory, track_progress
from rocket_agent.player import TickLimitError
from rocket_agent.runs.events import InterruptionEvent, StepFailedEvent
from rocket_agent.steps import Interact, StepFailure

NodeAction: TypeAlias = Callable[..., Any] | Runnable[Any, Any]

# These start without needing the tracker's or the policy's memory, so a run can resume at them.
CHECKPOINT_NODES = frozenset({"plan", "segment", "collect", "craft", "explore", PERFORM_NODE})
NODE_RUN_KEY = "/nodes"  # a key of `Context.zero_tick_runs` that is no step's path
# The nodes that an interruption can precede, and where the loop continues after it. `equip` restores the
# held tool and the track.
_RESUME_NODES = {
    **dict.fromkeys(("equip", "locate", "segment", "execute"), "equip"),
    **{name: name for name in ("explore", "craft", PERFORM_NODE)},
}
_MAX_NODE_RUNS_PER_TICK = 500
_MAX_CONSECUTIVE_FAILURES = 12
_FAILURE_WINDOW = 600  # ticks; failures further apart are not consecutive


@dataclass
class Route:
    """Where control goes after a node."""

    node_names: Collection[str]  # of the whole graph
    state_keys: Collection[str]
    default_node: str | None = None  # if the node returns no `goto`
    is_inserted: bool = False  # its default is `state["next_node"]`, as for an interruption
    inserted_node: str | None = None  # runs first, wherever the node goes
    edge_target: str | None = None  # replaces the node's own choice, unless the node fails


def convert_to_function(action: NodeAction) -> Callable[..., Any]:
    """Return `action` as a node function. That of a graph with async nodes returns an awaitable."""
    if not isinstance(action, Runnable):
        return action
    invoke = action.ainvoke if _requires_event_loop(action) else action.invoke

    def invoke_runnable(state: Any, config: RunnableConfig) -> Any:
        return invoke(state, config)

    return invoke_runnable


def _requires_event_loop(runnable: object) -> bool:
    if isinstance(runnable, CompiledStateGraph):
        return any(_requires_event_loop(node.runnable) for node in runnable.builder.nodes.values())
    return isinstance(runnable, RunnableCallable) and runnable.func is None


def call_node(context: Context, function: Callable[..., Any], state: Any, **injected: Any) -> Any:
    """Call the node `function` with `state` and LangGraph's `injected` arguments, and await its result."""
    output = function(state, **injected)
    return context.coroutines.wait_for_result(output) if inspect.isawaitable(output) else output


def wrap_node(name: str, function: Callable[..., Any], route: Route) -> Callable[..., Any]:
    """Return a synchronous node with the signature of `function`, which may be async.

    A `StepError` goes to `plan` as a failure, and a guide's takeover goes to `guided`. A `PlanningError` or a
    tick limit ends the graph, with the exception in `state["pending_exception"]`.
    """

    @wraps(function)
    def run_node(input_state: AgentState, **injected: Any) -> Command[Any]:
        context = get_runtime(Context).context
        if name in CHECKPOINT_NODES:
            if input_state.get("replan_required") and not context.crafter.pending_smelt:
                return Command(goto="plan", update=_discard_plans(input_state))
            context.checkpoints.request_checkpoint(name)
        with ExitStack() as scope:
            state = _enter_node(name, context, input_state, scope)
            try:
                command = _apply_route(name, route, context, state, function, injected)
                if name != GUIDED_NODE:
                    command = _apply_interruption(context, state, command)
            except TakeoverRequested:
                command = Command(goto=GUIDED_NODE)
            except (PlanningError, TickLimitError) as error:
                command = Command(goto=END, update={"pending_exception": error})
        tracked: dict[str, Any] = {"spatial_memory": state["spatial_memory"], "progress": state["progress"]}
        tracked["goal_check"] = state.get("goal_check")
        return replace(command, update=tracked | (command.update or {}))

    return run_node


def _discard_plans(state: AgentState) -> AgentState:
    """Active steps continue, since their executors hold progress that a new plan would repeat."""
    active_steps = [each.model_copy(update={"later_steps": []}) for each in state.get("active_steps", [])]
    return {"steps": [], "active_steps": active_steps, "replan_required": False}


def _enter_node(name: str, context: Context, input_state: AgentState, scope: ExitStack) -> AgentState:
    """Return the node's own copy of the state, which is tracked until `scope` closes."""
    defaults: AgentState = {
        "pending_goals": [],
        "steps": [],
        "active_steps": [],
        "completed_steps": [],
        "failures": [],
        "recent_failure_ticks": [],
        "spots": {},
    }
    state = scope.enter_context(track_memory(context, defaults | input_state))
    progress = state.get("progress")
    state["progress"] = progress = progress and progress.model_copy()
    if progress:
        scope.enter_context(track_progress(context.player, progress))
    if (check := state.get("goal_check")) and check.condition:
        state["goal_check"] = check = check.model_copy()
        scope.enter_context(track_goal_check(context.player, check))
    context.profiler.stage = name
    if context.guide:
        context.guide.enter_node(name, state)
        scope.enter_context(context.guide.allow_takeover(progress is not None or name == GUIDED_NODE))
    scope.enter_context(context.profiler.measure_time(name))
    return state


def _apply_route(
    name: str,
    route: Route,
    context: Context,
    state: AgentState,
    function: Callable[..., Any],
    injected: dict[str, Any],
) -> Command[Any]:
    """Run the node, and return its update with the node that runs next."""
    if name != GUIDED_NODE and context.zero_tick_runs.count_run(NODE_RUN_KEY) > _MAX_NODE_RUNS_PER_TICK:
        raise PlanningError(
            f"The agent ran {_MAX_NODE_RUNS_PER_TICK} nodes at tick {context.player.tick} without acting: "
            "its planner, explorer or graph chooses only steps that take no ticks."
        )
    goals, edge_target = list(state["pending_goals"]), route.edge_target
    try:
        command = _validate_output(name, route, call_node(context, function, state, **injected))
    except StepError as error:
        command, edge_target = _record_failure(name, context, state, error), None
    update = command.update or {}
    if goals and isinstance(goals[-1], Interact) and not update.get("pending_goals", state["pending_goals"]):
        _require_satisfied_step(name, goals[-1], state)
    destination = command.goto or (state["next_node"] if route.is_inserted else route.default_node)
    if context.crafter.pending_smelt:  # the furnace's screen is open
        return replace(command, goto=destination or ())
    if edge_target:
        update = {**update, "next_node": destination or state.get("next_node", END)}
        destination = edge_target
    if route.inserted_node:
        return Command(goto=route.inserted_node, update={**update, "next_node": destination or END})
    return replace(command, goto=destination or (), update=update)


def _apply_interruption(context: Context, state: AgentState, command: Command[Any]) -> Command[Any]:
    """Return `command`, redirected to the first node that an assist selects."""
    if not isinstance(command.goto, str) or command.goto not in _RESUME_NODES:
        return command
    update = command.update or {}
    for assist in context.assists:
        if node := assist.select_interruption(context, cast(AgentState, state | update), command.goto):
            context.events.emit_event(InterruptionEvent(node=node))
            return Command(goto=node, update=update | {"next_node": _RESUME_NODES[command.goto]})
    return command


def _require_satisfied_step(name: str, step: Interact, state: AgentState) -> None:
    """Only `progress` has the history that `step.until` needs, so the task's graph cannot check it later."""
    if step.until and not ((progress := state["progress"]) and progress.is_satisfied):
        raise PlanningError(f"The node {name!r} ended the step, but this does not hold: {step.until}.")


def _validate_output(name: str, route: Route, output: object) -> Command[Any]:
    """LangGraph would drop an unknown key, or end the graph at an unknown node, without an error."""
    command = output if isinstance(output, Command) else Command(update=output)
    if not isinstance(command.update, dict | None):
        raise TaskError(f"The node {name!r} must return a dict, a Command or None, not {output!r:.80}.")
    if unknown_keys := sorted((command.update or {}).keys() - route.state_keys):
        raise TaskError(
            f"The node {name!r} returned the unknown state key {unknown_keys[0]!r}. Declare it in a subclass "
            "of AgentState, and pass that to build_graph."
        )
    if command.goto and command.goto not in (END, *route.node_names):
        raise TaskError(
            f"The node {name!r} returned goto={command.goto!r}. There is one player, so it must be one of "
            f"{', '.join(route.node_names)}."
        )
    return command


def _record_failure(name: str, context: Context, state: AgentState, error: StepError) -> Command[Any]:
    step = next(iter(state["steps"] or state["pending_goals"]), None)
    if isinstance(error, UnknownTargetError) and not is_planner_step(state):
        raise TaskError(f"The localizer cannot take the target of `{step}`. {error}") from None
    failure, tick = StepFailure.from_step(step, error.cause, str(error)), context.player.tick
    context.events.emit_event(StepFailedEvent(stage=name, failure=failure.description, cause=failure.cause))
    ticks = [*(past for past in state["recent_failure_ticks"] if past > tick - _FAILURE_WINDOW), tick]
    if len(ticks) > _MAX_CONSECUTIVE_FAILURES:
        raise PlanningError(
            f"{len(ticks)} steps in a row failed. The last was {failure.description}"
        ) from None
    active_steps = state["active_steps"][:-1] if name == PERFORM_NODE else state["active_steps"]
    update = {
        "failures": [*state["failures"], failure],
        "recent_failure_ticks": ticks,
        "steps": [],
        "active_steps": active_steps,
    }
    if active_steps or is_planner_step({**state, "active_steps": []}) or isinstance(step, Interact):
        return Command(goto="plan", update=update)
    return Command(goto=END, update={**update, "pending_exception": error})  # the task's `retries` apply
