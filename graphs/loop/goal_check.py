"""Evaluates the success condition that a planner states for a free-language goal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel

from rocket_agent.conditions import Condition
from rocket_agent.game import Action, Observation
from rocket_agent.player import Player


class GoalCheck(BaseModel):
    """Exists from the goal's first plan to its end. Field names are stored in checkpoints."""

    condition: Condition | None = None  # None if that plan stated none
    condition_state: dict[str, Any] | None = None  # the snapshot of its evaluator
    is_met: bool = False

    @classmethod
    def from_condition(cls, condition: Condition | None, start: Observation) -> Self:
        """Return the check of `condition`, whose events and regions count from `start`."""
        if condition is None:
            return cls()
        evaluator = condition.create_evaluator(start)
        return cls(condition=condition, is_met=evaluator(start), condition_state=evaluator.create_snapshot())


@contextmanager
def track_goal_check(player: Player, check: GoalCheck) -> Iterator[None]:
    """Update `check`, which must have a condition, in place after each tick in the block."""
    assert check.condition and check.condition_state
    evaluator = check.condition.create_evaluator(player.observation)
    evaluator.restore_snapshot(check.condition_state)

    def record_tick(action: Action, previous: Observation, current: Observation) -> None:
        check.is_met = evaluator(current)

    try:
        with player.observe_ticks(record_tick):
            yield
    finally:
        check.condition_state = evaluator.create_snapshot()
