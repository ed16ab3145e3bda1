"""The inputs and outputs of a benchmark row, and timing helpers."""

import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, computed_field

Item = TypeVar("Item")
Output = TypeVar("Output")


@dataclass(frozen=True)
class BenchOptions:
    footage: Path | None = None  # a directory with tracks.json
    excluded_tracks: tuple[str, ...] = ()  # left out of the footage's mean
    checkpoints: tuple[str, ...] = ()  # in place of the released ones
    device: str = "cpu"
    python: Path = Path(sys.executable)  # the interpreter of the commands that are timed


class Metric(BaseModel):
    name: str
    value: float | None = None  # None if it could not be measured, and then `detail` gives the cause
    unit: str = ""
    at_least: float | None = None
    under: float | None = None
    detail: str = ""
    baseline: float | None = None  # the value in the baseline checkout

    @computed_field  # type: ignore[prop-decorator]
    @property
    def met(self) -> bool | None:
        """Whether `value` meets its target, or None without a value or a target."""
        if self.value is None:
            return None
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.under is None else self.value < self.under

    @computed_field  # type: ignore[prop-decorator]
    @property
    def speedup(self) -> float | None:
        """The speed divided by the baseline's, or None unless both were measured and `unit` is a speed."""
        if not (self.value and self.baseline):
            return None
        if self.unit in ("ticks/s", "×"):
            return self.value / self.baseline
        return self.baseline / self.value if self.unit in ("s", "ms") else None


def time_calls(function: Callable[[Item], Output], items: Iterable[Item]) -> tuple[list[Output], list[float]]:
    """Call `function` on each of `items`. Return the outputs, and the wall-clock seconds of each call."""
    outputs, seconds = [], []
    for item in items:
        start_time = time.perf_counter()
        outputs.append(function(item))
        seconds.append(time.perf_counter() - start_time)
    return outputs, seconds


def compare_with_peer(name: str, seconds: float, time_peer: Callable[[], float], at_least: float) -> Metric:
    """Return the seconds from `time_peer` divided by `seconds`. A peer's `ImportError` gives no value."""
    metric = Metric(name=name, unit="×", at_least=at_least, detail=f"{seconds * 1000:,.1f} ms")
    try:
        peer_seconds = time_peer()
    except ImportError as error:
        return metric.model_copy(update={"detail": f"{metric.detail}; no peer: {error}"})
    detail = f"{metric.detail}, against {peer_seconds * 1000:,.1f} ms"
    return metric.model_copy(update={"value": peer_seconds / seconds, "detail": detail})
