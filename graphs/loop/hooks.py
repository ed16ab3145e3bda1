"""The hooks through which nodes request checkpoints and detect loops that play no ticks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from rocket_agent.player import Player


class CheckpointWriter(Protocol):
    def is_checkpoint_due(self) -> bool:
        """Return whether enough has happened since the last checkpoint."""

    def write_checkpoint(self, node: str) -> None:
        """Store the episode and the graph as they are at the start of `node`."""


class CheckpointScheduler:
    """Passes checkpoint requests to `writer`. Without one, as in `Agent.episode`, they are ignored.

    A node requests a checkpoint before it does anything else, since a resumed run starts at its first line.
    Only nodes that do not depend on the tracker's or the policy's memory may do so: neither is stored.
    """

    def __init__(self, writer: CheckpointWriter | None = None) -> None:
        self.writer = writer

    def is_checkpoint_due(self) -> bool:
        """Return whether `request_checkpoint` would write one now."""
        return self.writer is not None and self.writer.is_checkpoint_due()

    def request_checkpoint(self, node: str, required: bool = False) -> None:
        """Write a checkpoint at the start of `node`, if it is `required` or one is due."""
        if self.writer and (required or self.writer.is_checkpoint_due()):
            self.writer.write_checkpoint(node)

    @contextmanager
    def suspend_checkpoints(self) -> Iterator[None]:
        """Ignore requests in the block: a user's function can be resumed only from its first line."""
        writer, self.writer = self.writer, None
        try:
            yield
        finally:
            self.writer = writer


class ZeroTickCounter:
    """Counts how often something has run since the last tick. No tick limit would end such a loop."""

    def __init__(self, player: Player) -> None:
        self._player, self._tick = player, player.tick
        self._run_counts: Counter[str] = Counter()

    def count_run(self, key: str) -> int:
        """Count one run of `key`, and return its number of runs at the current tick."""
        if self._tick != self._player.tick:
            self._tick, self._run_counts = self._player.tick, Counter()
        self._run_counts[key] += 1
        return self._run_counts[key]

    def reset_count(self, key: str) -> None:
        """Set the count of `key` to 0."""
        self._run_counts[key] = 0


class TakeoverRequested(Exception):
    """A guide takes control. Raised before a tick, through whichever controller is running."""
