"""The `perform` node, which runs every kind of step but `Interact`, `Craft` and `Smelt`.

An executor takes the context, the node's state, the step and `data`, a JSON-serializable dict that it updates
in place and that is kept between its calls. It raises `StepError` to fail, and otherwise returns:

- None, if the step is complete.
- Sub-steps, which the loop runs before it calls the executor again. They may have failed by then.
- An empty sequence, to be called again after a checkpoint.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, Literal, TypeAlias

from langgraph.runtime import Runtime
from langgraph.types import Command

from rocket_agent.errors import StepError
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import ActiveStep, AgentState
from rocket_agent.graphs.steps.build import execute_build
from rocket_agent.graphs.steps.gathering import execute_explore, execute_obtain
from rocket_agent.graphs.steps.go_to import execute_go_to, execute_remember
from rocket_agent.graphs.steps.items import execute_drop, execute_eat, execute_equip, execute_transfer
from rocket_agent.graphs.steps.place import execute_place
from rocket_agent.steps import (
    Build,
    Drop,
    Eat,
    Equip,
    Explore,
    GoTo,
    Interact,
    Obtain,
    Place,
    Remember,
    Step,
    StepFailure,
    Store,
    Take,
)

Executor: TypeAlias = Callable[[Context, AgentState, Any, dict[str, Any]], Sequence[Step] | None]

EXECUTORS: dict[type[Step], Executor] = {
    Obtain: execute_obtain,
    Explore: execute_explore,
    Remember: execute_remember,
    GoTo: execute_go_to,
    Place: execute_place,
    Store: execute_transfer,
    Take: execute_transfer,
    Equip: execute_equip,
    Eat: execute_eat,
    Drop: execute_drop,
    Build: execute_build,
}
# The number of sub-steps in a row whose failure fails the step. `Obtain` changes its plan after each.
_MAX_FAILURES, _MAX_OBTAIN_FAILURES = 3, 10


def perform(state: AgentState, runtime: Runtime[Context]) -> Command[Literal["plan", "perform", "verify"]]:
    """Call the executor of the innermost active step once."""
    context, (*outer_steps, active) = runtime.context, state["active_steps"]
    _raise_sub_step_failure(active, state["failures"][active.failure_count :])
    context.profiler.stage, data = active.step.kind, deepcopy(active.data)
    sub_steps = EXECUTORS[type(active.step)](context, state, active.step, data)
    update: AgentState = {"spots": state["spots"]}
    if sub_steps is None:
        steps = [active.step, *active.later_steps]
        return Command(
            goto="verify",
            update=update | {"active_steps": outer_steps, "steps": steps, "stop_reason": "done"},
        )
    update |= {"active_steps": [*outer_steps, active.model_copy(update={"data": data})]}
    if sub_steps:
        return Command(goto="plan", update=update | {"steps": list(sub_steps)})
    return Command(goto="perform", update=update)


def _raise_sub_step_failure(active: ActiveStep, failures: Sequence[StepFailure]) -> None:
    """Raise the last of `failures`, unless the executor of `active` should try again."""
    if not failures:
        return
    last = failures[-1]
    if isinstance(active.step, Obtain):
        should_retry = len(failures) < _MAX_OBTAIN_FAILURES
    else:  # a failed search, or a sub-step that has had its own retries, would fail again
        is_transient = isinstance(last.step, Interact) and last.cause in ("death", "error")
        should_retry = is_transient and len(failures) < _MAX_FAILURES
    if not should_retry:
        raise StepError(last.description, cause=last.cause)
