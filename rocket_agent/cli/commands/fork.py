"""`rocket-agent fork`: continue from one of a run's checkpoints, optionally with other parts."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from rocket_agent.cli.episode_display import (
    MaxTicksOption,
    OutOption,
    RunDirectoryArgument,
    YesFlag,
    play_and_exit,
)
from rocket_agent.cli.options import JsonFlag, MaxCostOption, add_override_flags
from rocket_agent.cli.output import console, print_json
from rocket_agent.runs.files import generate_run_path
from rocket_agent.settings import Settings


@add_override_flags()
def fork(
    folder: RunDirectoryArgument,
    settings: dict[str, Any],
    at: Annotated[
        int | None, typer.Option(min=0, metavar="TICK", help="Use the last checkpoint up to this tick.")
    ] = None,
    list_only: Annotated[bool, typer.Option("--list", help="List the checkpoints and exit.")] = False,
    max_ticks: MaxTicksOption = None,
    max_cost: MaxCostOption = None,
    out: OutOption = None,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Continue from a run's checkpoint in a new directory. Parts that are not specified are unchanged."""
    from rocket_agent.runs.recorder import read_run

    goal = read_run(folder).setup.goal
    if list_only:
        _print_checkpoints(folder, as_json)
        return

    from rocket_agent.graphs.agent import Agent

    options, assists, prices = (settings.pop(key, None) for key in ("options", "assists", "prices"))
    parts = Settings.from_choices(**settings).parts if "stack" in settings else settings
    agent, out = (
        Agent.from_run(folder, options, assists, prices, **parts),
        out or generate_run_path(f"fork {goal}"),
    )
    play_and_exit(
        agent, partial(agent.fork, folder, out, at, max_ticks, max_cost=max_cost), out, yes, as_json
    )


def _print_checkpoints(directory: Path, as_json: bool) -> None:
    from rocket_agent.graphs.runtime.checkpoints import list_checkpoints

    checkpoints = list_checkpoints(directory)
    if as_json:
        print_json({"checkpoints": [checkpoint._asdict() for checkpoint in checkpoints]})
        return
    for checkpoint in checkpoints:
        console.print(
            Text.assemble(f"{checkpoint.tick:>6}  ", (f"{checkpoint.node:<9}", "dim"), checkpoint.step)
        )
