"""Time and call counts of an episode, by stage."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Profiler:
    seconds_by_stage: dict[str, float] = field(default_factory=dict)
    call_counts: Counter[str] = field(default_factory=Counter)  # by part
    stage: str | None = None  # the node that is running
    _nested_seconds: float = 0.0

    @contextmanager
    def measure_time(self, stage: str) -> Iterator[None]:
        """Add the block's duration to `stage`, excluding the time of nested `measure_time` blocks."""
        start, outer_seconds, self._nested_seconds = time.perf_counter(), self._nested_seconds, 0.0
        try:
            yield
        finally:
            elapsed = time.perf_counter() - start
            own_seconds = elapsed - self._nested_seconds
            self.seconds_by_stage[stage] = self.seconds_by_stage.get(stage, 0.0) + own_seconds
            self._nested_seconds = outer_seconds + elapsed

    @contextmanager
    def measure_call(self, part: str) -> Iterator[None]:
        """Count one call to `part`, and measure its time."""
        self.call_counts[part] += 1
        with self.measure_time(part):
            yield
