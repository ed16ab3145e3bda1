"""Connects a guide to one episode."""

from collections.abc import Iterator
from contextlib import contextmanager

from rocket_agent.graphs.guide import Guide, GuideCommand
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.hooks import TakeoverRequested
from rocket_agent.graphs.loop.state import AgentState

_WAITING_STAGE = "waiting"  # a guide's time in `Result.seconds_by_stage`


class GuideSession:
    """Calls `guide` at the episode's hooks, and decides at which ticks it may take control."""

    def __init__(self, guide: Guide, context: Context) -> None:
        self._guide, self._context = guide, context
        self._is_takeover_allowed = False

    def enter_node(self, node: str, state: AgentState) -> None:
        """Tell the guide that `node` is about to run."""
        self._guide.at_node(node, state)

    @contextmanager
    def allow_takeover(self, is_allowed: bool = True) -> Iterator[None]:
        """If `is_allowed`, ticks in the block may raise `TakeoverRequested`, which the caller must handle."""
        was_allowed, self._is_takeover_allowed = self._is_takeover_allowed, is_allowed
        try:
            yield
        finally:
            self._is_takeover_allowed = was_allowed

    def offer_takeover(self, controller: str) -> None:
        """Call the guide before a tick of `controller`. An open screen is never interrupted: it holds items.

        Raises:
            TakeoverRequested: The guide takes control.
        """
        is_using_screen = controller == "crafter" or self._context.player.observation.screen_open
        is_interruptible = self._is_takeover_allowed and not is_using_screen
        with self._context.profiler.measure_time(_WAITING_STAGE):
            if self._guide.before_tick(is_interruptible) and is_interruptible:
                raise TakeoverRequested

    def wait_for_command(self) -> GuideCommand:
        """Return the guide's next command."""
        with self._context.profiler.measure_time(_WAITING_STAGE):
            return self._guide.next_order()
