"""The subgraph of one task step, which applies its `when`, approval, retries, repeats and fallback.

start -> approve -> prepare <-> work -> recover -> fallback -> recovered
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, cast

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from rocket_agent.conditions import Condition
from rocket_agent.errors import PlanningError, StepError, TaskError
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state_tracking import track_memory
from rocket_agent.graphs.tasks.executors import CompiledGraph, Executor
from rocket_agent.graphs.tasks.state import ConditionBaseline, TaskState, capture_baseline, evaluate_condition
from rocket_agent.player import Player, TickLimitError
from rocket_agent.runs.events import StepStatus, TaskStepEvent
from rocket_agent.steps import Goal
from rocket_agent.tasks import TaskStep
from rocket_agent.tasks.step import walk_steps

_MAX_EXTRA_TRIES_PER_TICK = 100  # of one step, beyond its own `repeat` and `retries`


class StepState(TaskState, total=False):
    step_baseline: ConditionBaseline
    try_baseline: ConditionBaseline
    completed_round_count: int
    failed_try_count: int  # in the current round


class StepTimeoutError(TickLimitError):
    """A step's own `max_ticks` was reached, as opposed to the episode's."""


class StepGraph:
    """The nodes of the step at `path`. `executor` makes one try, and `fallback` is its compiled fallback."""

    def __init__(self, step: TaskStep, path: str, executor: Executor, fallback: CompiledGraph | None) -> None:
        self._step, self._path, self._executor, self._fallback = step, path, executor, fallback
        # Only the user's code can change the result of a later round without playing a tick.
        nested_steps = walk_steps({path: step.model_copy(update={"after": ()})})
        self._runs_user_code = any(nested_step.code for _, nested_step in nested_steps)

    def compile_graph(self) -> CompiledGraph:
        """Return the step as a graph on `TaskState`. Its node names are stored in checkpoints."""
        graph = StateGraph(StepState, context_schema=Context, input_schema=TaskState, output_schema=TaskState)
        graph.add_node("start", self._start_step).add_edge(START, "start")
        graph.add_node("approve", self._request_approval)
        graph.add_node("prepare", self._prepare_try)
        graph.add_node("work", self._run_try)
        graph.add_node("recover", self._handle_failure, destinations=("fallback",) if self._fallback else ())
        graph.add_node("recovered", self._clear_optional_failure)
        if self._fallback:
            graph.add_node("fallback", self._fallback).add_edge("fallback", "recovered")
        return graph.compile(name=self._path)

    def _start_step(
        self, state: StepState, runtime: Runtime[Context]
    ) -> Command[Literal["approve", "prepare", "__end__"]]:
        step, context = self._step, runtime.context
        if step.when and not evaluate_condition(step.when, state["origin"], context.player):
            self._emit_status(context, "skipped")
            return Command(goto="__end__")
        self._emit_status(context, "waiting" if step.approve else "running")
        baseline = capture_baseline(context.player)
        update = {"step_baseline": baseline, "completed_round_count": 0, "failed_try_count": 0}
        return Command(goto="approve" if step.approve else "prepare", update=update)

    def _request_approval(
        self, state: StepState, runtime: Runtime[Context]
    ) -> Command[Literal["prepare", "recover", "__end__"]]:
        context, question = runtime.context, self._step.approve
        context.overlay.caption = str(self._step)
        try:
            context.player.check_tick_limits()
        except StepTimeoutError as error:
            return self._abort_step(context, error, {})
        context.checkpoints.request_checkpoint("approve", required=True)
        if not interrupt(question if isinstance(question, str) else f"Start {self._path} ({self._step})?"):
            return Command(goto="recover", update=self._format_failure("It was not approved."))
        self._emit_status(context, "running")
        return Command(goto="prepare")

    def _prepare_try(
        self, state: StepState, runtime: Runtime[Context]
    ) -> Command[Literal["work", "recover", "__end__"]]:
        step, context = self._step, runtime.context
        player, round_count = context.player, state["completed_round_count"]
        context.overlay.caption = str(step)
        # Required, so that a user's function is not called again once it has returned.
        context.checkpoints.request_checkpoint("prepare", required=True)
        is_last_round = round_count == step.max_iterations
        condition = step.repeat_until
        if evaluate_condition(condition, state["step_baseline"], player) if condition else is_last_round:
            self._emit_status(context, "done")
            return Command(goto="__end__")
        if is_last_round:
            reason = f"After {round_count} rounds this does not hold: {condition}."
            return Command(goto="recover", update=self._format_failure(reason))
        follows_round = round_count > 0 and not state["failed_try_count"]
        is_stalled = follows_round and state["try_baseline"]["tick"] == player.tick
        if condition and is_stalled and not self._runs_user_code:
            reason = f"A round took no ticks, so repeating it cannot make this hold: {condition}."
            return Command(goto="recover", update=self._format_failure(reason))
        max_try_count = step.max_iterations + step.retries + _MAX_EXTRA_TRIES_PER_TICK
        if context.zero_tick_runs.count_run(self._path) > max_try_count:
            raise TaskError(
                f"The step {self._path} ran {max_try_count:,} times at tick {player.tick}. "
                "Its loop of `repeat`, `repeat_until` or `retries` takes no ticks, so no limit ends it."
            )
        return Command(goto="work", update={"try_baseline": capture_baseline(player)})

    def _run_try(
        self, state: StepState, runtime: Runtime[Context]
    ) -> Command[Literal["prepare", "recover", "__end__"]]:
        """A run that is resumed inside a nested graph enters this node again, from its first line."""
        step, context = self._step, runtime.context
        task_state = {key: value for key, value in state.items() if key in TaskState.__annotations__}
        with track_memory(context, cast(TaskState, task_state)) as update:
            try:
                with context.player.defer_tick_limits():
                    with _limit_ticks(context.player, state["try_baseline"]["tick"], step.max_ticks):
                        self._call_executor(context, state, update)
                    if not update["failure"]:
                        self._confirm_success(context.player, state["try_baseline"])
            except (StepError, PlanningError) as error:
                update.update(self._format_failure(str(error)))
            except StepTimeoutError as error:
                return self._abort_step(context, error, update)
        if not update["failure"]:
            counts = {"completed_round_count": state["completed_round_count"] + 1, "failed_try_count": 0}
            return Command(goto="prepare", update={**update, **counts})
        if state["failed_try_count"] == step.retries:
            return Command(goto="recover", update=update)
        self._emit_status(context, "retrying", update["failure"])
        counts = {"failed_try_count": state["failed_try_count"] + 1}
        return Command(goto="prepare", update={**update, **counts, "failure": None})

    def _call_executor(self, context: Context, state: StepState, update: TaskState) -> None:
        """A try that reaches a tick limit with the step's condition met is complete."""
        step, player = self._step, context.player
        conditions: list[tuple[Condition | None, ConditionBaseline]] = [
            (step.repeat_until, state["step_baseline"])
        ]
        if condition := step.entry_condition:
            # `where` needs the history of the aim, which only the loop's `progress` has.
            if not any(nested.where for _, nested in condition.walk_conditions()):
                conditions.append((condition, state["try_baseline"]))
        elif (
            step.success
            and not step.steps
            and not evaluate_condition(step.success, state["try_baseline"], player)
        ):
            conditions.append((step.success, state["try_baseline"]))
        try:
            self._executor(context, update)
            # A custom graph can clear `pending_goals` without meeting the goal.
            is_goal = isinstance(step.get_loop_entry(), Goal)
            if is_goal and condition and not evaluate_condition(condition, state["try_baseline"], player):
                raise StepError(f"It ended, but this does not hold: {condition}.")
        except TickLimitError:
            if not any(each and evaluate_condition(each, baseline, player) for each, baseline in conditions):
                raise

    def _confirm_success(self, player: Player, baseline: ConditionBaseline) -> None:
        """Wait for the counters to report the try's last action, and require the step's `success`."""
        if (success := self._step.success) is None:
            return
        deadline = player.tick + player.world_spec.sync_ticks
        while not evaluate_condition(success, baseline, player):
            if player.tick >= deadline:
                raise StepError(f"It ended, but this does not hold: {success}.")
            player.wait(1, "idle")

    def _abort_step(self, context: Context, error: StepTimeoutError, update: TaskState) -> Command[Any]:
        """End with no retry or fallback, because an enclosing step has reached its `max_ticks`."""
        self._emit_status(context, "failed", str(error))
        return Command(
            goto="__end__", update={**update, **self._format_failure(str(error)), "pending_exception": error}
        )

    def _handle_failure(self, state: StepState, runtime: Runtime[Context]) -> Command[Any]:
        context, fallback = runtime.context, self._step.fallback
        self._emit_status(context, "failed", state["failure"])
        if not fallback:
            return Command(goto="recovered")
        if fallback.when and not evaluate_condition(fallback.when, state["origin"], context.player):
            context.events.emit_event(TaskStepEvent(step=f"{self._path}/fallback", status="skipped"))
            return Command(goto="recovered")  # a skipped fallback does not clear the failure
        return Command(goto="fallback", update={"failure": None})

    def _clear_optional_failure(self, state: StepState) -> TaskState:
        return {"failure": None} if self._step.optional and not state.get("pending_exception") else {}

    def _format_failure(self, reason: str) -> TaskState:
        return {"failure": f"{self._path}: {reason}"}

    def _emit_status(self, context: Context, status: StepStatus, reason: str | None = None) -> None:
        event = TaskStepEvent(step=self._path, status=status)
        context.events.emit_event(event.model_copy(update={"reason": reason}) if reason else event)


@contextmanager
def _limit_ticks(player: Player, start_tick: int, max_ticks: int | None) -> Iterator[None]:
    """Raise `StepError` from the block once `max_ticks` have been played since `start_tick`."""
    if max_ticks is None:
        yield
        return
    limit = StepTimeoutError(start_tick + max_ticks, f"Not done after {max_ticks:,} ticks.")
    player.tick_limits.append(limit)
    try:
        yield
    except StepTimeoutError as error:
        if error is not limit:
            raise
        raise StepError(str(error)) from None
    finally:
        player.tick_limits.remove(limit)
