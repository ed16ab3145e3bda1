"""`rocket-agent resume`: continue a run from its last checkpoint."""

from functools import partial
from typing import Annotated

import typer

from rocket_agent.cli.episode_display import RunDirectoryArgument, YesFlag, play_and_exit
from rocket_agent.cli.options import JsonFlag, MaxCostOption
from rocket_agent.settings import parse_options, parse_price


def resume(
    folder: RunDirectoryArgument,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PART.OPTION=VALUE", help="A secret, or a connection option."),
    ] = None,
    prices: Annotated[
        list[str] | None,
        typer.Option("--price", metavar="NAME=IN,OUT", help="Dollars per million tokens, for later calls."),
    ] = None,
    max_cost: MaxCostOption = None,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Continue a killed, interrupted or paused run in its own directory."""
    from rocket_agent.graphs.agent import Agent

    agent = Agent.from_run(
        folder, parse_options(assignments or ()), prices=dict(map(parse_price, prices or ()))
    )
    play_and_exit(agent, partial(agent.resume, folder, max_cost=max_cost), folder, yes, as_json)
