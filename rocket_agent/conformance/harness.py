"""Checks for every kind of part: it does not mutate its inputs, and it can be replayed and resumed."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from rocket_agent import registry
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.parts import Episode
from rocket_agent.parts.capabilities import Restorable, SupportsEpisodeStart

SEED = 1


class ConformanceError(AssertionError):
    """A part violates the agent's contract. The message says what to change."""


class PartHarness:
    """Wraps the `part` under test, and validates it against the protocol of `kind`."""

    def __init__(self, kind: str, part: Any) -> None:
        self.part, self._name = part, type(part).__name__
        with self.translate_errors():
            registry.validate_part(kind, part)
        self._start_episode()

    def assert_condition(self, condition: object, message: str) -> None:
        """Raise `ConformanceError` with the part's name and `message` if `condition` is false."""
        if not condition:
            raise ConformanceError(f"{self._name} {message}")

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Convert `InputError` and `ServiceError` to `ConformanceError`."""
        try:
            yield
        except (InputError, ServiceError) as error:
            raise ConformanceError(str(error)) from None

    def call_method(self, method: str, *arguments: Any) -> Any:
        """Return the part's `method(*arguments)`, after checking that it mutated no argument."""
        before = deepcopy(arguments)
        output = getattr(self.part, method)(*arguments)
        self.assert_condition(
            is_deep_equal(arguments, before),
            f"changed an argument of {method}(). The agent reuses it, so work on a copy.",
        )
        return output

    def create_snapshot(self) -> Any:
        """Return the part's snapshot after a JSON round trip, as in a checkpoint."""
        state = self.part.snapshot()
        try:
            return json.loads(json.dumps(state))
        except (TypeError, ValueError) as error:
            raise ConformanceError(
                f"{self._name}.snapshot() must be JSON-serializable, but: {error}."
            ) from None

    def check_replay(self, play: Callable[[], Any], repeatable: bool, advice: str) -> None:
        """Call `play` twice. A new episode must repeat the first output, and a resume the second."""
        self._start_episode()
        first = play()
        snapshot = self.create_snapshot() if (is_restorable := isinstance(self.part, Restorable)) else None
        second = play()
        if repeatable:
            self._start_episode()
            self.assert_condition(
                is_deep_equal(play(), first),
                f"returned different output in another episode with the same seed. {advice} "
                "If it cannot be repeated, as a remote model cannot, pass repeatable=False.",
            )
        self._start_episode()
        if is_restorable:
            self.part.restore(snapshot)
        self.assert_condition(
            is_deep_equal(play(), second) or not repeatable,
            "returned different output after a resume. All state that it keeps between calls must be in "
            "snapshot(), and be restored by restore(snapshot).",
        )

    def _start_episode(self) -> None:
        if isinstance(self.part, SupportsEpisodeStart):
            self.part.begin(Episode(SEED, None, lambda event, fields: None))


def is_deep_equal(left: Any, right: Any) -> bool:
    """Compare `left` and `right` recursively through containers, dataclasses and arrays."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    if is_dataclass(left) and type(left) is type(right):
        return all(
            is_deep_equal(getattr(left, field.name), getattr(right, field.name)) for field in fields(left)
        )
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(is_deep_equal(left[key], right[key]) for key in left)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(is_deep_equal, left, right))
    return bool(left == right)
