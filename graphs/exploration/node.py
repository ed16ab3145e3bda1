"""The `explore` node: requests one move from the explorer, and executes it."""

from dataclasses import asdict
from functools import partial
from typing import Literal, get_args

from langgraph.runtime import Runtime
from langgraph.types import Command

from rocket_agent.errors import PlanningError, StepError
from rocket_agent.game import Interaction
from rocket_agent.graphs.exploration.advice import request_search_advice
from rocket_agent.graphs.exploration.moves import DEFAULT_QUERY_INTERVAL, MoveExecutor
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.point_verification import TURNING
from rocket_agent.graphs.loop.rollout import DEFAULT_ROLLOUT_TICKS
from rocket_agent.graphs.loop.state import AgentState, get_progress, is_planner_step
from rocket_agent.graphs.loop.step_progress import StepProgress
from rocket_agent.runs.events import ExploreEvent
from rocket_agent.search import Fetch, LookAround, Move, Search
from rocket_agent.steps import Goal, Obtain

_SEARCH_TIMEOUT = 1200  # ticks of one step, after which the planner is told that the target was not found
_INITIAL_SEARCH_TICKS = 60
_SHORT_QUERY_INTERVAL = 8  # ticks between two localizer calls; a gap between trees is passed quickly


def explore(
    state: AgentState, runtime: Runtime[Context]
) -> Command[Literal["segment", "explore", "verify", "plan"]]:
    """Make one search move for a target that is out of view. A policy without pointing plays after each.

    Raises:
        PlanningError: The explorer returned None.
        StepError: A planner's step has timed out.
    """
    context, progress = runtime.context, get_progress(state)
    player, uses_pointing = context.player, context.policy_spec.uses_pointing
    elapsed_ticks = player.tick - state["step_start_tick"]
    if is_planner_step(state) and elapsed_ticks > _SEARCH_TIMEOUT:
        raise _create_timeout_error(progress, elapsed_ticks, uses_pointing)

    search = _build_search(context, state)
    if (move := context.explorer.next_move(search)) is None:
        if not uses_pointing:
            progress.reset_target(player.observation)
            return Command(goto="segment")
        raise PlanningError(
            f"The target {search.step.target!r} is out of view, and the explorer has no move."
        )
    if not isinstance(move, get_args(Move)):
        raise TypeError(f"An explorer must return a move or None, not {move!r}.")
    context.events.emit_event(ExploreEvent(move=type(move).__name__, pose=search.pose, **asdict(move)))
    if isinstance(move, Fetch) and (state["active_steps"] or not state["pending_goals"]):
        steps = [Obtain(item=item, count=count) for item, count in move.items.items()]
        return Command(goto="plan", update={"steps": [*steps, *state["steps"]]})
    if isinstance(move, Fetch):
        text = ", ".join(f"{count} {item}" for item, count in move.items.items())
        outer_goal = state["pending_goals"][0]
        purpose = f"These are supplies to search for {progress.step.target}. Plan only for them."
        if isinstance(outer_goal, Goal):
            purpose += f" You will then be asked again for the goal {outer_goal.text!r}."
        goals = [Goal(text=text, items=dict(move.items), purpose=purpose), *state["pending_goals"]]
        return Command(goto="plan", update={"pending_goals": goals, "steps": []})

    start_tick = player.tick
    executor = MoveExecutor(context, state, _select_query_interval(search, elapsed_ticks))
    update = executor.execute_move(move)
    if player.tick == start_tick:  # the explorer would return the same move forever
        progress.reset_target(player.wait(1, TURNING))
    if search.snags:  # the target is near, so a short move already gives a new view
        update["view_exhausted"] = False
    elif not (isinstance(move, LookAround) and executor.candidates):
        progress.retry_count = 0
    if progress.is_satisfied:
        return Command(goto="verify", update={"stop_reason": "done"})
    update["candidates"] = executor.candidates
    is_policy_next = bool(executor.candidates) if uses_pointing else not isinstance(move, LookAround)
    return Command(goto="segment" if is_policy_next else "explore", update=update)


def _build_search(context: Context, state: AgentState) -> Search:
    observation, progress = context.player.observation, get_progress(state)
    suggested_yaw = state.get("suggested_yaw")
    return Search(
        progress.step,
        observation.pose,
        observation.inventory,
        state["spatial_memory"],
        looked=state.get("view_exhausted", False),
        hindered=state.get("last_move_blocked", False),
        seed=context.derive_seed(),
        may_dig=is_planner_step(state),
        advice=suggested_yaw,
        later=state["steps"][1:],
        snags=0 if suggested_yaw is None else progress.retry_count,
        request_advice=partial(request_search_advice, context, state),
    )


def _create_timeout_error(progress: StepProgress, elapsed_ticks: int, uses_pointing: bool) -> StepError:
    """Return the failure of a step that has timed out, with the furthest stage that it reached."""
    prefix = f"not done after {elapsed_ticks} ticks"
    if progress.harvest_count:
        detail = f"{progress.harvest_count} mined or killed was not enough, and no other was reached"
        return StepError(f"{prefix}: {detail}", cause="target_exhausted")
    if progress.last_use_position and progress.step.interaction is Interaction.USE:
        return StepError(f"{prefix}: using the target did not have that effect", cause="no_effect")
    if not uses_pointing:
        return StepError(f"{prefix}: the policy did not reach a target", cause="target_not_reached")
    if progress.track_count:
        return StepError(f"{prefix}: the target was seen, but not reached", cause="target_not_reached")
    return StepError(f"{prefix}: the search never saw the target", cause="target_not_found")


def _select_query_interval(search: Search, elapsed_ticks: int) -> int:
    if search.snags:
        return DEFAULT_ROLLOUT_TICKS
    # Early in a search, or along a suggested yaw, the target may be small and near.
    is_target_near = elapsed_ticks < _INITIAL_SEARCH_TICKS or search.advice is not None
    return _SHORT_QUERY_INTERVAL if is_target_near else DEFAULT_QUERY_INTERVAL
