"""Plays an episode in a worker thread, and yields its events to a sync or an async consumer."""

import asyncio
import atexit
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import copy_context
from dataclasses import dataclass, replace
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import Any, Literal, TypeAlias

from rocket_agent.graphs.loop.coroutines import is_running_in
from rocket_agent.graphs.runtime.run_hooks import FrameEvent, RunHooks
from rocket_agent.runs.events import TraceEvent, parse_event
from rocket_agent.runs.result import Result

_MAX_BUFFERED_EVENTS = 8  # the episode waits for a slower consumer


@dataclass(frozen=True)
class ResultEvent:
    """The last event of a stream."""

    tick: int
    result: Result
    event: Literal["result"] = "result"


StreamEvent: TypeAlias = TraceEvent | FrameEvent | ResultEvent
_Message: TypeAlias = StreamEvent | BaseException
_Play: TypeAlias = Callable[[RunHooks], Result]


class _Producer:
    """Runs `play` in a thread that inherits the caller's context variables, such as LangChain's callbacks."""

    def __init__(self, play: _Play, hooks: RunHooks, frames: bool) -> None:
        self._play, self._caller_hooks = play, hooks
        self._cancellation, self._free_slots = Event(), Semaphore(_MAX_BUFFERED_EVENTS)
        self._hooks = replace(
            hooks,
            on_event=self._send_trace_line,
            on_frame=self._send_event if frames else None,
            cancellation=self._cancellation,
        )

    def start_episode(
        self, send: Callable[[_Message], object], event_loop: asyncio.AbstractEventLoop | None = None
    ) -> None:
        """Start the thread, which passes each message to `send` and runs async nodes on `event_loop`."""
        self._send, self._hooks = send, replace(self._hooks, event_loop=event_loop)
        self._thread = Thread(
            target=copy_context().run, args=[self._run_episode], name="episode", daemon=True
        )
        self._thread.start()

    def receive_event(self, message: _Message) -> StreamEvent:
        """Return `message` to the consumer, or raise it if it is the episode's exception."""
        if isinstance(message, BaseException):
            raise message
        self._free_slots.release()
        return message

    def cancel_episode(self) -> None:
        """Interrupt the episode at its next tick, if it is still running."""
        self._cancellation.set()
        self._free_slots.release()

    def stop_episode(self) -> None:
        """Cancel the episode, and wait until its run directory is written."""
        self.cancel_episode()
        self._thread.join()

    def _run_episode(self) -> None:
        try:
            result = self._play(self._hooks)
        except BaseException as error:
            if not self._cancellation.is_set():
                self._send(error)
        else:
            self._send(ResultEvent(result.ticks, result))

    def _send_trace_line(self, line: dict[str, Any]) -> None:
        if self._caller_hooks.on_event:
            self._caller_hooks.on_event(line)
        self._send_event(parse_event(line))

    def _send_event(self, event: StreamEvent) -> None:
        if not self._cancellation.is_set():
            # An async node runs on the consumer's event loop, which must not wait for itself.
            self._free_slots.acquire(blocking=not is_running_in(self._hooks.event_loop))
            self._send(event)


def stream_events(play: _Play, hooks: RunHooks, frames: bool) -> Iterator[StreamEvent]:
    """Yield the events of `play(hooks)`, with a `FrameEvent` for each tick if `frames`.

    Closing the generator interrupts the episode.
    """
    messages: SimpleQueue[_Message] = SimpleQueue()
    producer = _Producer(play, hooks, frames)
    producer.start_episode(messages.put)
    atexit.register(producer.stop_episode)  # a global generator is closed only after the thread is killed
    try:
        while not isinstance(event := producer.receive_event(messages.get()), ResultEvent):
            yield event
    finally:
        atexit.unregister(producer.stop_episode)
        producer.stop_episode()
    yield event


def astream_events(play: _Play, hooks: RunHooks, frames: bool) -> AsyncIterator[StreamEvent]:
    """Like `stream_events`. Async nodes run on the caller's event loop, and cancellation interrupts."""
    producer = _Producer(play, hooks, frames)
    events = _receive_events(producer)
    # After a `break`, asyncio closes the generator only later, when the next episode may have started.
    weakref.finalize(events, producer.cancel_episode)
    return events


async def _receive_events(producer: _Producer) -> AsyncIterator[StreamEvent]:
    event_loop, messages = asyncio.get_running_loop(), asyncio.Queue[_Message]()
    producer.start_episode(
        lambda each: event_loop.call_soon_threadsafe(messages.put_nowait, each), event_loop
    )
    try:
        while not isinstance(event := producer.receive_event(await messages.get()), ResultEvent):
            yield event
    finally:
        producer.cancel_episode()
        await asyncio.to_thread(producer.stop_episode)
    yield event
