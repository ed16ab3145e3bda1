"""Defers cyclic garbage collection during start-up.

Importing PyTorch, Numba and LangGraph creates about a million objects that live until the process exits.
Python's collector would traverse them many times, for about a fifth of the time to the first tick.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def defer_garbage_collection(is_deferred: bool = True) -> Iterator[None]:
    """If `is_deferred`, disable the collector until `resume_garbage_collection` or the end of the block."""
    if not (is_deferred and gc.isenabled()):
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        resume_garbage_collection()
        gc.unfreeze()  # moves the objects to the oldest generation, without traversing them


def resume_garbage_collection() -> None:
    """If the collector is disabled, enable it, and exclude the existing objects from its collections."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
