"""Runs the function of a `call` step to completion, whichever kind of Python function it is."""

import inspect
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from rocket_agent.errors import StepError, TaskError
from rocket_agent.graphs.loop.coroutines import CoroutineRunner


def run_to_completion(function: Callable[[], object], coroutines: CoroutineRunner) -> None:
    """Call `function`, await its result with `coroutines` if it is awaitable, and exhaust an iterator.

    Raises:
        StepError: It returned or yielded False.
        TaskError: It returned another function.
    """
    _complete_result(function(), coroutines)


def _complete_result(result: object, coroutines: CoroutineRunner) -> None:
    if isinstance(result, bool | np.bool_):
        if not result:
            raise StepError("The function returned False.")
    elif inspect.isawaitable(result):
        _complete_result(coroutines.wait_for_result(result), coroutines)
    elif isinstance(result, AsyncIterator):
        coroutines.wait_for_result(_exhaust_async_iterator(result, coroutines))
    elif isinstance(result, Generator):
        _exhaust_generator(result, coroutines)
    elif isinstance(result, Iterator):  # such as a lazy `map`
        for value in result:
            _complete_result(value, coroutines)
    elif inspect.isroutine(result) or isinstance(result, partial):
        raise TaskError("The function of a `call` step returned another function, which was never called.")


def _exhaust_generator(generator: Generator[object, None, object], coroutines: CoroutineRunner) -> None:
    with closing(generator):
        try:
            while True:
                _complete_result(next(generator), coroutines)
        except StopIteration as stop:
            _complete_result(stop.value, coroutines)


async def _exhaust_async_iterator(values: AsyncIterator[object], coroutines: CoroutineRunner) -> None:
    async for value in values:
        _complete_result(value, coroutines)
