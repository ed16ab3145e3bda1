"""The pool worker that `eval` and `collect` share: one agent, kept loaded between episodes."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rocket_agent import registry
from rocket_agent.evals.fingerprint import list_plugin_modules, list_step_modules
from rocket_agent.evals.input_tracking import InputTracker
from rocket_agent.pool import JobContext
from rocket_agent.runs.recorder import VideoMode
from rocket_agent.runs.result import Result
from rocket_agent.settings import Settings
from rocket_agent.tasks import Task

if TYPE_CHECKING:
    from rocket_agent.graphs.agent import Agent


class EpisodeJob(NamedTuple):
    task: Task
    seed: int
    max_cost: float | None = None  # dollars


class AgentWorker:
    """Runs episodes of the agent that `settings` describes, and tracks the inputs that they load."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.input_tracker = settings, InputTracker(list_plugin_modules(settings))
        # The slow imports happen during startup, which the heartbeat timeout does not cover.
        import_module("rocket_agent.graphs.runtime.episode")
        for kind, part in settings.parts.items():
            registry.bind_options(kind, part, settings.options.get(kind))
        self._agent = self.create_agent()

    def create_agent(self) -> "Agent":
        """Return a new agent for `settings`."""
        from rocket_agent.graphs.agent import Agent

        return Agent.from_settings(self.settings)

    def replace_agent(self) -> None:
        """Close the agent and create another, as after an error that leaves its world in an unknown state."""
        self._agent.close()
        self._agent = self.create_agent()

    def run_episode(
        self,
        task: Task,
        seed: int,
        job_context: JobContext,
        run_directory: Path | None = None,
        video: VideoMode = False,
        max_cost: float | None = None,
    ) -> Result:
        """Run `task` on `seed`, approving every step and sending a heartbeat on each tick."""
        self.input_tracker.add_plugin_modules(list_step_modules([task]))
        return self._agent.run(
            task,
            seed,
            out=run_directory,
            video=video,
            on_progress=lambda *_: job_context.send_heartbeat(),
            max_cost=max_cost,
            approve=lambda question: True,
        )

    def close(self) -> None:
        """Close the agent and its parts."""
        self._agent.close()
