"""The totals of an episode, which accumulate across resumes."""

from collections import Counter

from pydantic import BaseModel

from rocket_agent.runs.events import GoalCheckEvent, ModelCallEvent, TaskStepEvent, TraceEvent
from rocket_agent.runs.usage import Usage


class EpisodeMetrics(BaseModel):
    """Field names are stored in snapshots."""

    is_privileged: bool = False
    seconds: float = 0.0
    tracker_frame_count: int = 0
    token_counts: Counter[str] = Counter()  # by part
    model_call_counts: Counter[str] = Counter()  # by part; one request to a part can take several
    usage: dict[str, Usage] = {}  # by part
    initial_inventory: dict[str, int] = {}
    peak_inventory: Counter[str] = Counter()  # the most of each item that was ever held
    milestones: dict[str, int] = {}  # the first tick at which each item was held
    step_statuses: dict[str, str] = {}  # the last status of each task step, by path
    restarted_steps: set[str] = set()  # that were `done` in an earlier round, and have another status now
    recovery: str = ""
    met_conditions: list[str] = []  # that the planner stated for free-language goals

    @property
    def completed_steps(self) -> set[str]:
        """The paths of the task steps that were done in any round."""
        return self.restarted_steps | {
            path for path, status in self.step_statuses.items() if status == "done"
        }

    def record_event(self, event: TraceEvent) -> None:
        """Add `event` to the totals."""
        if isinstance(event, ModelCallEvent):
            self.model_call_counts[event.part] += 1
            self.token_counts[event.part] += (event.input_tokens or 0) + (event.output_tokens or 0)
        elif isinstance(event, GoalCheckEvent) and event.is_met:
            self.met_conditions.append(event.condition)
        elif isinstance(event, TaskStepEvent):
            if self.step_statuses.get(event.step) == "done":
                self.restarted_steps.add(event.step)
            self.step_statuses[event.step] = event.status
