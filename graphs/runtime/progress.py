"""How much of its task an episode did, from 0 to 1."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from rocket_agent.conditions import COUNTER_GROUPS, Condition
from rocket_agent.errors import InputError, PlanningError
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.runtime.metrics import EpisodeMetrics
from rocket_agent.parts import Situation
from rocket_agent.player import Player
from rocket_agent.rules import count_matching
from rocket_agent.steps import Goal
from rocket_agent.tasks import Task, TaskStep

_MAX_UNSUCCESSFUL_PROGRESS = 0.99  # only a success has progress 1


def compute_progress(task: Task, metrics: EpisodeMetrics, player: Player, built_fraction: float) -> float:
    """Return the progress of an episode of `task` that did not succeed.

    It is the mean over the task's steps. An unfinished goal counts by its recipe tree. If there are no steps,
    or only one that no condition judges, the items and events of `success` are used. If `success` has a
    blueprint, it is `built_fraction`, the fraction of its cells that match.
    """
    if task.success and task.success.built:
        return round(min(built_fraction, _MAX_UNSUCCESSFUL_PROGRESS), 3)
    scores = list(_score_steps(task.graph, "", metrics, player))
    if len(scores) <= 1 and task.success and not any(step.entry_condition for step in task.graph.values()):
        scores = [_score_unmet_success(task.success, metrics, player)]
    return round(min(fmean(scores or [0]), _MAX_UNSUCCESSFUL_PROGRESS), 3)


def _score_unmet_success(success: Condition, metrics: EpisodeMetrics, player: Player) -> float:
    """The recipe tree scores `has`, `mined` and `killed`. If `success` requires more, that is worth half."""
    mined, killed = ({}, {}) if success.where else (success.mined, success.killed)  # counters have no region
    score = _score_goal(Goal(text="", items=success.has, mined=mined, killed=killed), metrics, player)
    scored_clauses = Condition(has=success.has, mined=mined, killed=killed, description=success.description)
    return score if success == scored_clauses else score / 2


def _score_steps(
    steps: Mapping[str, TaskStep], prefix: str, metrics: EpisodeMetrics, player: Player
) -> Iterator[float]:
    for name, step in steps.items():
        path, entry = prefix + name, step.get_loop_entry()
        if (status := metrics.step_statuses.get(path)) == "skipped":
            continue
        is_completed = bool({path, f"{path}/fallback"} & metrics.completed_steps)
        if step.steps:
            yield from (
                max(score, is_completed) for score in _score_steps(step.steps, f"{path}/", metrics, player)
            )
        elif is_completed:
            yield 1.0
        else:
            yield _score_goal(entry, metrics, player) if status and isinstance(entry, Goal) else 0.0


def _score_goal(goal: Goal, metrics: EpisodeMetrics, player: Player) -> float:
    """Return the mean completion of the steps that the rules plan for `goal` from the initial inventory."""
    try:
        steps = RecipePlanner().plan(Situation(goal, metrics.initial_inventory, player.world_spec.resources))
    except (InputError, PlanningError):
        return 0.0
    conditions = filter(None, (step.build_condition() for step in steps))
    return fmean([_score_condition(each, metrics, player) for each in conditions] or [0])


def _score_condition(condition: Condition, metrics: EpisodeMetrics, player: Player) -> float:
    """An item counts by the most that was ever held, and an event by its total in the episode."""
    counters = player.observation.counters
    fractions = [
        min(count_matching(counts, name) / count, 1)
        for field, counts in (
            ("has", metrics.peak_inventory),
            *((field, counters.get(group, {})) for field, group in COUNTER_GROUPS.items()),
        )
        for name, count in getattr(condition, field).items()
    ]
    return fmean(fractions or [0])
