"""Delivers an episode's trace events to their subscribers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from rocket_agent.runs.events import TraceEvent

EventHandler: TypeAlias = Callable[[TraceEvent], None]


class EventBus:
    """Each event goes to `sink`, which records it, and to the handlers that are subscribed at the time."""

    def __init__(self, sink: EventHandler = lambda event: None) -> None:
        self._sink = sink
        self._handlers: list[EventHandler] = []

    def emit_event(self, event: TraceEvent) -> None:
        """Deliver `event`."""
        for handler in self._handlers:
            handler(event)
        self._sink(event)

    @contextmanager
    def subscribe_handler(self, handler: EventHandler) -> Iterator[None]:
        """Call `handler` with each event that is emitted in the block."""
        self._handlers.append(handler)
        try:
            yield
        finally:
            self._handlers.remove(handler)
