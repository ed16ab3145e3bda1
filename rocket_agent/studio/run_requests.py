"""The requests that start an episode from the page: a new run, a fork and a resume."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.graphs.agent import Agent
from rocket_agent.graphs.runtime.task_resolution import (
    DEFAULT_GOAL_MAX_TICKS,
    create_goal_task,
    get_task_title,
)
from rocket_agent.rules.goals import parse_goal
from rocket_agent.runs.files import generate_run_path
from rocket_agent.runs.result import Result
from rocket_agent.settings import PartKind, Settings, parse_options
from rocket_agent.steps import Goal
from rocket_agent.studio.catalog import Catalog
from rocket_agent.studio.run_store import RunStore
from rocket_agent.tasks import Task, TaskStep, load_task
from rocket_agent.tasks.step import MAX_TICKS, sort_steps

_PASTED_FILE = "pasted.yaml"


@dataclass(frozen=True)
class Launch:
    """An episode that is ready to start, with its agent and its run directory."""

    agent: Agent
    task: Task
    seed: int
    directory: Path
    play: Callable[..., Result]  # takes the agent's callbacks

    def describe_run(self) -> dict[str, Any]:
        """Return the published state that stays constant during the run."""
        return {
            "goal": redact_secrets(get_task_title(self.task)),
            "seed": str(self.seed),  # JavaScript would round a large number
            "parts": redact_secrets(self.agent.parts),
            "assists": self.agent.settings.assists,
            "outline": list(_list_step_outline(self.task.steps)),
            "success": self.task.success and str(self.task.success),
            "max_ticks": self.task.max_ticks,
            "default_max_ticks": self.task.default_max_ticks,
            "options": self.agent.settings.to_redacted_dict()["options"],
            "free_play": not self.task.graph,
        }


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class _StartRequest(RequestBody):
    options: list[str] = []  # each PART.OPTION=VALUE
    paced: bool = True


class NewRunRequest(_StartRequest):
    """At most one of `goal`, `task` and `yaml` defines the task. Only free play may omit all three."""

    goal: str | None = None
    task: str | None = None  # its name in the catalog
    yaml: str | None = None
    free_play: bool = False
    seed: int = Field(0, ge=0, lt=2**63)
    max_ticks: int | None = Field(None, ge=1, le=MAX_TICKS)
    stack: str | None = None
    parts: dict[PartKind, str] = {}
    assists: list[str] | str | None = None  # by default, the command line's

    def create_launch(self, run_store: RunStore, catalog: Catalog) -> Launch:
        """Return the launch of a new run under `run_store`, with tasks and defaults from `catalog`."""
        task = (
            _convert_to_free_play(self._resolve_task(catalog))
            if self.free_play
            else self._resolve_task(catalog)
        )
        if self.max_ticks:
            task = task.override_max_ticks(self.max_ticks)
        agent = Agent.from_settings(self._build_settings(catalog.defaults))
        directory = generate_run_path(get_task_title(task), run_store.root)
        return Launch(agent, task, self.seed, directory, partial(agent.run, task, self.seed, out=directory))

    def _resolve_task(self, catalog: Catalog) -> Task:
        match self.goal, self.task, self.yaml:
            case None, str(name), None:
                return catalog.load_task(name)
            case None, None, str(text):
                return _load_pasted_task(text)
            case None | "", None, None if self.free_play:
                return Task(description="Free play", max_ticks=DEFAULT_GOAL_MAX_TICKS)
            case str(goal), None, None:
                return create_goal_task(goal)
        raise InputError("Give one of a goal, a task and YAML.")

    def _build_settings(self, defaults: Settings) -> Settings:
        """Apply the request to `defaults`, keeping the command line's options only for unchanged parts."""
        parts = ({"graph": defaults.graph} if self.stack else defaults.parts) | {
            str(kind): name for kind, name in self.parts.items()
        }
        selected = Settings.from_choices(self.stack or defaults.stack, None, None, None, **parts)
        options = {
            kind: dict(values)
            for kind, values in defaults.options.items()
            if selected.parts[kind] == defaults.parts[kind]
        }
        for kind, values in parse_options(self.options).items():
            options.setdefault(kind, {}).update(values)
        assists = defaults.assists if self.assists is None else self.assists
        return Settings.from_choices(selected.stack, options, assists, defaults.prices, **selected.parts)


class ForkRequest(_StartRequest):
    run: str
    at: int = Field(ge=0)
    max_ticks: int | None = Field(None, ge=1, le=MAX_TICKS)
    parts: dict[PartKind, str] = {}
    assists: list[str] | str | None = None  # by default, the source run's

    def create_launch(self, run_store: RunStore, catalog: Catalog) -> Launch:
        """Return the launch of a fork of the run `self.run` in `run_store`."""
        run = run_store.open_run(self.run)
        setup, task = run.setup, run.setup.resolve_task(None)
        changed_parts = {str(kind): name for kind, name in self.parts.items() if name != setup.parts[kind]}
        agent = Agent.from_run(
            run.directory, parse_options(self.options), self.assists, None, **changed_parts
        )
        directory = generate_run_path(f"fork {setup.goal}", run_store.root)
        task = task.override_max_ticks(self.max_ticks or task.max_ticks)
        play = partial(agent.fork, run.directory, directory, self.at, self.max_ticks)
        return Launch(agent, task, setup.seed, directory, play)


class ResumeRequest(_StartRequest):
    run: str

    def create_launch(self, run_store: RunStore, catalog: Catalog) -> Launch:
        """Return the launch that resumes `self.run`. Raises `InputError` for a finished or eval run."""
        run = run_store.open_run(self.run)
        if run.eval_directory:
            raise InputError(
                "This run is an episode of an eval, whose result must not change. Fork it instead."
            )
        if run.result and run.result.final:
            raise InputError("This run has finished. Fork it instead.")
        agent, setup = Agent.from_run(run.directory, parse_options(self.options)), run.setup
        play = partial(agent.resume, run.directory)
        return Launch(agent, setup.resolve_task(None), setup.seed, run.directory, play)


def _load_pasted_task(text: str) -> Task:
    with TemporaryDirectory() as directory:
        path = Path(directory, _PASTED_FILE)
        path.write_text(text, encoding="utf-8")
        try:
            return load_task(path)
        except InputError as error:
            message = re.sub(rf"{re.escape(str(path))}:(\d+)", r"Line \1", str(error))
            raise InputError(message.replace(str(path), "The YAML")) from None


def _convert_to_free_play(task: Task) -> Task:
    """Return `task` with its scene, tick limit and conditions, but without a goal or steps."""
    if task.goal and not task.success:
        parse_goal(task.goal)  # nothing could judge a goal that it refuses
    success = task.success or (Goal.from_text(task.goal).build_condition() if task.goal else None)
    return task.model_copy(
        update={"goal": None, "steps": {}, "success": success, "description": get_task_title(task)}
    )


def _list_step_outline(steps: Mapping[str, TaskStep], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the path of each of `steps`, as the trace records it, and its description."""
    for name in sort_steps(steps):
        path, step = prefix + name, steps[name]
        yield path, str(step)
        yield from _list_step_outline(
            step.steps | ({"fallback": step.fallback} if step.fallback else {}), f"{path}/"
        )
