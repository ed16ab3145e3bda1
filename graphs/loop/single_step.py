"""Runs one step through the agent's graph, for a tool call or for a person's command."""

from typing import Any

from rocket_agent.errors import PlanningError, StepError
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.node_wrapper import NODE_RUN_KEY
from rocket_agent.graphs.loop.run_config import build_root_config
from rocket_agent.steps import BaseStep

_RECURSION_LIMIT = 10**9  # every cycle of the loop plays a tick or is counted against a limit
_RESET_STATE: dict[str, Any] = {
    "pending_goals": [],
    "active_steps": [],
    "recent_failure_ticks": [],
    "progress": None,
}


def run_single_step(context: Context, state: dict[str, Any], step: BaseStep) -> None:
    """Run `step` as a plan of its own, from the graph state `state`, which is updated in place.

    Raises:
        StepError: The step failed, or a guide interrupted it.
    """
    assert context.graph is not None
    completed_count, failure_count = (len(state.get(key, ())) for key in ("completed_steps", "failures"))
    context.zero_tick_runs.reset_count(NODE_RUN_KEY)
    config = build_root_config({"recursion_limit": _RECURSION_LIMIT})
    with context.checkpoints.suspend_checkpoints():
        state |= context.graph.invoke({**state, **_RESET_STATE, "steps": [step]}, config, context=context)
    if error := state.pop("pending_exception", None):
        raise StepError(str(error)) if isinstance(error, PlanningError) else error
    if all(each.step != step for each in state.get("completed_steps", [])[completed_count:]):
        failures = state.get("failures", [])[failure_count:]
        raise StepError(failures[-1].description if failures else f"{step}: it was interrupted.")
