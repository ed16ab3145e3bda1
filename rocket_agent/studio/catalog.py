"""The tasks, stacks and parts that the page offers."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rocket_agent import registry
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.evals.suite import BUILT_IN_SUITES, SUITES_DIRECTORY
from rocket_agent.game import TICKS_PER_SECOND
from rocket_agent.runs.overlay import INTERACTION_COLOURS
from rocket_agent.settings import ASSIST_NAMES, PART_KINDS, STACKS, Settings
from rocket_agent.studio.step_forms import describe_step_forms
from rocket_agent.tasks import Task, load_task
from rocket_agent.tasks.files import YAML_SUFFIXES


class Catalog:
    """The built-in suites and the tasks in `directories`. The page refers to a task by name, not by path."""

    def __init__(self, defaults: Settings, directories: Iterable[Path] = ()) -> None:
        self.defaults = defaults
        self._directories = {str(directory): directory for directory in directories}
        for directory in self._directories.values():
            if not directory.is_dir():
                raise InputError(f"There is no directory of tasks at {directory}.")
        self._directories |= {
            name: SUITES_DIRECTORY / name for name in BUILT_IN_SUITES if name not in self._directories
        }

    def load_task(self, name: str) -> Task:
        """Return the task called `name`. Raises `InputError` if it is unknown or invalid."""
        files = self._list_task_files()
        if name not in files:
            raise make_unknown_name_error("task", name, files)
        return load_task(files[name])

    def describe_choices(self) -> dict[str, Any]:
        """Return the response of `/api/catalog`."""
        return {
            "tasks": list(self._list_task_files()),
            "stacks": STACKS,
            "parts": {kind: list(registry.list_parts(kind)) for kind in PART_KINDS},
            "assists": ASSIST_NAMES,
            "defaults": self.defaults.to_redacted_dict(),
            "colours": {
                interaction: colour for interaction, colour in INTERACTION_COLOURS.items() if interaction
            },
            "steps": describe_step_forms(),
            "ticks_per_second": TICKS_PER_SECOND,
        }

    def _list_task_files(self) -> dict[str, Path]:
        """Scan the directories on each call, so that tasks added while the studio runs are found."""
        return {
            f"{group}/{path.name}": path
            for group, directory in self._directories.items()
            for path in sorted(directory.glob("[!._]*"))
            if path.is_file() and _is_task_file(path)
        }


def _is_task_file(path: Path) -> bool:
    if path.suffix.lower() == ".py":  # importing it would execute it
        return re.search(rb"^task\s*[:=]", path.read_bytes(), re.MULTILINE) is not None
    return path.suffix.lower() in YAML_SUFFIXES
