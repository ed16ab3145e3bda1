"""`rocket-agent run`: play one episode."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from rocket_agent.cli.episode_display import MaxTicksOption, OutOption, YesFlag, play_and_exit
from rocket_agent.cli.options import JsonFlag, MaxCostOption, add_settings_flags
from rocket_agent.runs.files import generate_run_path
from rocket_agent.settings import Settings

if TYPE_CHECKING:
    from rocket_agent.tasks import Task


@add_settings_flags()
def run(
    goal: Annotated[
        str, typer.Argument(metavar="GOAL_OR_FILE", help='A goal such as "wooden pickaxe", or a task file.')
    ],
    settings: Settings,
    seed: Annotated[
        int, typer.Option(min=0, max=2**63 - 1, metavar="N", help="Seeds the world and the parts.")
    ] = 0,
    max_ticks: MaxTicksOption = None,
    max_cost: MaxCostOption = None,
    out: OutOption = None,
    video: Annotated[bool, typer.Option(help="Record video.mp4 in the run directory.")] = True,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Play one episode, and write its video, trace and result to a run directory."""
    from rocket_agent.graphs.agent import Agent

    task, agent = _load_goal_or_task(goal), Agent.from_settings(settings)
    directory = out or generate_run_path(task if isinstance(task, str) else task.name)
    play_and_exit(
        agent,
        partial(agent.run, task, seed, max_ticks, directory, video, max_cost=max_cost),
        directory,
        yes,
        as_json,
    )


def _load_goal_or_task(goal_or_file: str) -> "Task | str":
    """Load a task if `goal_or_file` has the form of a path, so a mistyped path never reaches a planner."""
    from rocket_agent.tasks.files import TASK_SUFFIXES, load_task

    is_path = goal_or_file.lower().endswith(TASK_SUFFIXES) or goal_or_file.startswith(("/", "./", "../"))
    return load_task(goal_or_file) if is_path else goal_or_file
