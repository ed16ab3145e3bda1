"""A cap on the dollars that the episodes of an eval or a sweep cost together."""

import threading
from typing import Any

from rocket_agent.evals.worker import EpisodeJob
from rocket_agent.pool import JobFailure, JobGate
from rocket_agent.runs.result import Result


class CostBudget(JobGate[EpisodeJob]):
    """Admits episodes until they have cost `max_cost` dollars, and caps each at what remains at its start."""

    def __init__(self, max_cost: float) -> None:
        self.max_cost, self.total_cost, self.skipped_count = max_cost, 0.0, 0
        self.has_unknown_price = False
        self._lock = threading.Lock()

    def add_result(self, result: Result) -> None:
        """Add the known cost of the episode `result`."""
        with self._lock:
            self.total_cost += sum(usage.cost_usd or 0 for usage in result.usage.values())

    def admit_job(self, job: EpisodeJob) -> EpisodeJob | None:
        with self._lock:
            if self.has_unknown_price or (self.total_cost and self.total_cost >= self.max_cost):
                self.skipped_count += 1
                return None
            return job._replace(max_cost=self.max_cost - self.total_cost)

    def record_value(self, value: Any) -> None:
        if not isinstance(value, JobFailure):
            self.add_result(result := value[0])
            self.has_unknown_price |= result.cost_usd is None
