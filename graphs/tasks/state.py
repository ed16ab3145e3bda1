"""The state of a task graph between its steps."""

from dataclasses import replace
from typing import Any, TypedDict

from rocket_agent.conditions import Condition
from rocket_agent.game import Pose
from rocket_agent.graphs.loop.state import SharedState
from rocket_agent.player import Player


class ConditionBaseline(TypedDict):
    """The pose and counters from which a condition's regions and counts are measured."""

    tick: int
    pose: Pose
    counters: dict[str, dict[str, int]]


class TaskState(SharedState, total=False):
    """The input and output of a compiled task. A graph that nests one may extend it."""

    failure: str | None  # why the task stopped before its end
    notes: dict[str, Any]  # for the user's `node` steps; it is checkpointed, so it must be plain data
    origin: ConditionBaseline  # at the start of the task
    custom_state: dict[str, Any]  # the keys that a custom graph adds to `AgentState`, kept between steps


def capture_baseline(player: Player) -> ConditionBaseline:
    """Return the baseline at the current tick."""
    counters = {group: dict(counts) for group, counts in player.observation.counters.items()}
    return ConditionBaseline(tick=player.tick, pose=player.observation.pose, counters=counters)


def evaluate_condition(condition: Condition, baseline: ConditionBaseline, player: Player) -> bool:
    """Return whether `condition` holds at the current tick, measured from `baseline`."""
    start = replace(player.observation, pose=Pose(*baseline["pose"]), counters=baseline["counters"])
    return condition.create_evaluator(start)(player.observation)
