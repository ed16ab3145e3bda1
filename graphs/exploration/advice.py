"""Asks the planner which way to search."""

import inspect
import math

from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.situation import build_player_status
from rocket_agent.graphs.loop.state import AgentState, get_progress
from rocket_agent.parts import SearchContext
from rocket_agent.parts.capabilities import SupportsViewSelection

_MAX_VIEW_OFFSET = 2.0  # blocks between the player and the position of a view that is still valid


def request_search_advice(context: Context, state: AgentState) -> float | None:
    """Return the yaw of the view that the planner selects from the last scan here, or else None."""
    planner, player = context.planner, context.player
    views = [player.history[tick] for tick in state.get("scan_ticks", ()) if tick in player.history]
    if not (views and isinstance(planner, SupportsViewSelection)):
        return None
    if math.dist(views[-1].pose.position, player.observation.pose.position) > _MAX_VIEW_OFFSET:
        return None
    yaws, options = [view.pose.yaw for view in views], {}
    if "search" in inspect.signature(planner.choose_view).parameters:
        elapsed_ticks = player.tick - state["step_start_tick"]
        options["search"] = SearchContext(build_player_status(context, state), yaws, elapsed_ticks)
    with context.profiler.measure_call("planner"):
        index = planner.choose_view(
            get_progress(state).step.target, [view.frame for view in views], **options
        )
    return None if index is None else yaws[index]
