"""Limits a client of the served graph to the code, files and addresses that the server's owner chose."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rocket_agent import registry
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.graphs.runtime.task_resolution import create_goal_task
from rocket_agent.runs.files import RUNS_DIRECTORY
from rocket_agent.runs.recorder import read_run
from rocket_agent.settings import PART_KINDS
from rocket_agent.tasks import Task, load_task
from rocket_agent.tasks.files import YAML_SUFFIXES

TASK_DIRECTORY_VARIABLE = "ROCKET_AGENT_TASK_DIRECTORY"
_SERVER_OPTIONS = (
    "api_key_env",
    "base_url",
    "model_options",
    "provider",
    "display",
    "headers",
    "port",
)  # they name an address or a key
_PLAIN_WORD = re.compile(r"[\w.-]{0,100}")


def load_request_task(goal: str) -> Task:
    """Return the task of a request's `goal`, which is text or a YAML file in the task directory.

    Raises:
        InputError: The file, or a code file that it names, is outside that directory.
    """
    if not goal.lower().endswith(YAML_SUFFIXES):
        return create_goal_task(goal)
    task = load_task(_resolve_task_file(goal))
    _validate_code_files(task)
    return task


def validate_choices(parts: Mapping[str, Any], options: Mapping[str, Mapping[str, Any]]) -> None:
    """Raise `InputError` unless `parts` are installed, and no value names a path or an address."""
    for kind, spec in parts.items():
        if kind not in PART_KINDS:
            raise make_unknown_name_error("kind of part", kind, PART_KINDS)
        name, _, argument = str(spec).partition(":")
        if name.strip().lower() not in (installed := registry.list_parts(kind)):
            raise make_unknown_name_error(f"installed {kind}", name, installed)
        _validate_value(f"The argument of the {kind}", argument)
    for kind, values in options.items():
        for option, value in values.items():
            if option in _SERVER_OPTIONS:
                raise InputError(f"A request cannot set {kind}.{option}: it names an address or a key.")
            _validate_value(f"{kind}.{option}", value)


def validate_paused_run(run_directory: Path) -> None:
    """Raise `InputError` unless a request could have started it. A client can edit a thread's state."""
    if run_directory.resolve().parent != RUNS_DIRECTORY.resolve():
        raise InputError(f"{run_directory} is not in this server's {RUNS_DIRECTORY} directory.")
    metadata = read_run(run_directory).setup
    try:
        validate_choices(metadata.parts, metadata.settings.options)
    except InputError as error:
        raise InputError(f"{run_directory} was not started by this server. {error}") from None
    _validate_code_files(metadata.resolve_task(None))


def _validate_value(label: str, value: Any) -> None:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            _validate_value(label, item)
    elif isinstance(value, str) and value and (not _PLAIN_WORD.fullmatch(value) or Path(value).exists()):
        raise InputError(f"{label} must be a number or a plain word in a request, not a path, URL or module.")


def _resolve_task_file(name: str) -> Path:
    """Resolve `name`, with its symbolic links. Raises `InputError` unless it is in the task directory."""
    if not (configured := os.environ.get(TASK_DIRECTORY_VARIABLE, "").strip()):
        raise InputError(f"This server runs no task files. Set {TASK_DIRECTORY_VARIABLE} to their directory.")
    task_directory = Path(configured).expanduser().resolve()
    if not (path := (task_directory / name).resolve()).is_relative_to(task_directory):
        raise InputError(f"{name} is outside the directory that {TASK_DIRECTORY_VARIABLE} names.")
    return path


def _validate_code_files(task: Task) -> None:
    for _, step in task.walk_steps():
        if step.code and (source := step.code.rpartition(":")[0]).endswith(".py"):
            _resolve_task_file(str(Path(source).absolute()))
