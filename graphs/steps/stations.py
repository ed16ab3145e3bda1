"""What the executors share about the crafter's stations."""

from contextlib import suppress

from rocket_agent.errors import StepError
from rocket_agent.graphs.loop.context import Context


def try_retrieve_station(context: Context) -> None:
    """Collect the station that an earlier step placed. Losing it is reported, but fails no other step."""
    with suppress(StepError):
        context.crafter.retrieve_station()
