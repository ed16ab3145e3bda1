"""Decides an episode's outcome from the world's observations and the statuses of the task's steps."""

from typing import Any

from rocket_agent.conditions import ConditionEvaluator
from rocket_agent.game import Observation
from rocket_agent.graphs.runtime.metrics import EpisodeMetrics
from rocket_agent.parts import World
from rocket_agent.runs.result import Outcome
from rocket_agent.tasks import Task
from rocket_agent.tasks.evidence import explain_missing_evidence


class EpisodeFinished(Exception):
    """The episode's verdict. It is raised from inside a tick, to stop whichever controller is running."""

    def __init__(self, outcome: Outcome, reason: str = "", pending_question: str | None = None) -> None:
        super().__init__(reason)
        self.outcome, self.reason, self.pending_question = outcome, reason, pending_question


class EpisodeJudge:
    """Evaluates the `success` and `failure` of `task` in `world`, counting from the observation `start`."""

    def __init__(self, task: Task, world: World, start: Observation) -> None:
        self._task, self._world, self._start = task, world, start
        conditions = task.success, task.failure
        self._evaluators = [
            condition.create_evaluator(start, world) if condition else None for condition in conditions
        ]
        goal_condition = task.graph["goal"].entry_condition if task.goal and not task.success else None
        self._goal_evaluator = goal_condition and goal_condition.create_evaluator(start)
        self.verdict: EpisodeFinished | None = None  # kept, in case a user's code catches it

    @property
    def built_fraction(self) -> float:
        """The matching fraction of the blueprint in the task's `success`; 0 if it has none."""
        return evaluator.built_fraction if (evaluator := self._evaluators[0]) else 0.0

    def evaluate_start(self) -> None:
        """Set `verdict` if a condition holds at tick 0."""
        start, conditions = self._start, (self._task.success, self._task.failure)
        self._set_verdict(
            start, *(each.create_evaluator(start, self._world) if each else None for each in conditions)
        )

    def evaluate_tick(self, observation: Observation) -> None:
        """Set `verdict` if a condition holds at `observation`. It must be called for every tick."""
        self._set_verdict(observation, *self._evaluators)

    def raise_verdict(self) -> None:
        """Raise `verdict`, if it is set."""
        if self.verdict:
            raise self.verdict

    def judge_timeout(self, observation: Observation, caption: str) -> EpisodeFinished:
        """Return the verdict at the task's `max_ticks`, where the step `caption` was running."""
        if self.verdict:
            return self.verdict
        # A compiled task judges its own steps at the limit. A user's graph has only the episode's goal.
        if self._goal_evaluator and self._goal_evaluator(observation):
            return EpisodeFinished("success")
        location = f", at: {caption}" if caption else ""
        shortfall = f" Success does not hold: {self.explain_success()}." if self._task.success else ""
        return EpisodeFinished(
            "timeout", f"Not done after {self._task.max_ticks:,} ticks{location}.{shortfall}"
        )

    def explain_success(self) -> str:
        """Return the parts of the task's `success` that did not hold at the last tick."""
        return success.explain_result() if (success := self._evaluators[0]) else ""

    def judge_steps(self, metrics: EpisodeMetrics) -> EpisodeFinished:
        """Return the verdict of a task without `success` whose graph has run to its end."""
        reason = explain_missing_evidence(self._task.graph, metrics.completed_steps, metrics.step_statuses)
        return EpisodeFinished("failure", reason) if reason else EpisodeFinished("success")

    def create_snapshot(self) -> list[dict[str, Any] | None]:
        """Return the event counts of `success` and `failure`."""
        return [evaluator.create_snapshot() if evaluator else None for evaluator in self._evaluators]

    def restore_snapshot(self, condition_states: list[dict[str, Any] | None]) -> None:
        """Continue from the result of `create_snapshot`, which was taken at the tick of `start`."""
        for evaluator, condition_state in zip(self._evaluators, condition_states, strict=True):
            if evaluator and condition_state:
                evaluator.restore_snapshot(condition_state)

    def _set_verdict(
        self, observation: Observation, success: ConditionEvaluator | None, failure: ConditionEvaluator | None
    ) -> None:
        has_succeeded = success and success(observation)
        if failure and failure(observation):
            self.verdict = EpisodeFinished(
                "failure", f"The failure condition holds: {failure.explain_result()}."
            )
        elif has_succeeded:
            self.verdict = EpisodeFinished("success")
