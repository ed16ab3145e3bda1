"""Converts a goal's text or a task file to a task."""

from operator import index
from pathlib import Path

from rocket_agent.errors import InputError
from rocket_agent.rules.names import validate_goal_text
from rocket_agent.tasks import Task, load_task
from rocket_agent.tasks.files import YAML_SUFFIXES
from rocket_agent.tasks.step import MAX_TICKS

DEFAULT_GOAL_MAX_TICKS = 24_000  # the paper's limit for a diamond


def resolve_task(goal: str | Path | Task, max_ticks: int | None) -> Task:
    """Return the task that `goal` is, names or describes, with `max_ticks` as its limit unless that is None.

    Raises:
        InputError: `goal` is invalid, or `max_ticks` is out of range.
    """
    if isinstance(goal, Task):
        task = goal
    elif isinstance(goal, Path) or goal.lower().endswith(YAML_SUFFIXES):
        task = load_task(goal)
    else:
        task = create_goal_task(goal)
    if max_ticks is not None and not 1 <= max_ticks <= MAX_TICKS:
        raise InputError(f"max_ticks must be from 1 to {MAX_TICKS:,}, not {max_ticks}.")
    return task if max_ticks is None else task.override_max_ticks(index(max_ticks))


def create_goal_task(text: str) -> Task:
    """Return the task of the goal `text`, which is never read as a file name."""
    validate_goal_text(text)
    return Task(goal=text, max_ticks=DEFAULT_GOAL_MAX_TICKS)


def get_task_title(task: Task) -> str:
    """Return the text that results and pages show for `task`."""
    return task.goal or task.description or task.name
