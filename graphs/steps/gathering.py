"""The executors of `Obtain` and `Explore`."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from rocket_agent.errors import PlanningError, StepError
from rocket_agent.game import Interaction
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.situation import build_situation, is_goal_met
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.parts import Planner
from rocket_agent.parts.capabilities import HasRulePlanner
from rocket_agent.steps import MAX_ARRIVAL_DISTANCE, Explore, Goal, Interact, Obtain, Step

_get_default_rule_planner = cache(RecipePlanner)


def execute_obtain(
    context: Context, state: AgentState, step: Obtain, data: dict[str, Any]
) -> Sequence[Step] | None:
    """Return the rules' plan up to its first interaction, whose yield decides the rest."""
    goal = Goal.from_item(step.item, step.count)
    if is_goal_met(context, goal):
        return None
    try:
        steps = _select_rule_planner(context.planner).plan(build_situation(context, state, goal))
    except PlanningError as error:
        raise StepError(str(error)) from None
    interaction_indices = (index for index, each in enumerate(steps) if isinstance(each, Interact))
    return steps[: next(interaction_indices, len(steps)) + 1]


def _select_rule_planner(planner: Planner) -> Planner:
    if isinstance(planner, RecipePlanner):
        return planner
    return planner.rule_planner if isinstance(planner, HasRulePlanner) else _get_default_rule_planner()


def execute_explore(
    context: Context, state: AgentState, step: Explore, data: dict[str, Any]
) -> Sequence[Step] | None:
    """Return an approach that ends as soon as the target is tracked."""
    search = Interact(interaction=Interaction.APPROACH, target=step.target, within=MAX_ARRIVAL_DISTANCE)
    start_index = data.setdefault("start_index", len(state["completed_steps"]))
    return None if any(each.step == search for each in state["completed_steps"][start_index:]) else [search]
