"""Runs async nodes and functions from the episode's thread, which plays the world synchronously."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from threading import Thread
from typing import Any, TypeVar, cast

Value = TypeVar("Value")


class CoroutineRunner:
    """Awaits on `event_loop`, which is the caller's in `Agent.arun`, or else on a background loop."""

    def __init__(self, event_loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._event_loop = event_loop

    def wait_for_result(self, awaitable: Awaitable[Value]) -> Value:
        """Block until `awaitable` completes, and return its result or raise its exception."""
        event_loop = self._event_loop or _start_background_loop()
        coroutine = _capture_outcome(awaitable)
        if is_running_in(event_loop):  # an async node invoked a graph that has async nodes of its own
            with ThreadPoolExecutor(max_workers=1) as executor:
                value, error = executor.submit(copy_context().run, asyncio.run, coroutine).result()
        else:
            future = asyncio.run_coroutine_threadsafe(coroutine, event_loop)
            try:
                value, error = future.result()
            finally:
                future.cancel()  # after Ctrl-C
        if error:
            raise error
        return cast(Value, value)


def is_running_in(event_loop: asyncio.AbstractEventLoop | None) -> bool:
    """Return whether the calling thread is the one that runs `event_loop`."""
    try:
        return asyncio.get_running_loop() is event_loop
    except RuntimeError:
        return False


async def _capture_outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """`SystemExit` or `KeyboardInterrupt` in a task would stop its event loop, so return them as values."""
    try:
        return await awaitable, None
    except (SystemExit, KeyboardInterrupt) as error:
        return None, error


@cache
def _start_background_loop() -> asyncio.AbstractEventLoop:
    """One loop serves the process, because async HTTP clients stay bound to the loop of their first call."""
    event_loop = asyncio.new_event_loop()
    Thread(target=event_loop.run_forever, name="async-nodes", daemon=True).start()
    return event_loop
