"""Labelled recordings as rows at a network's input size, read in lanes: streams of concatenated segments."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rocket_agent.errors import InputError
from rocket_agent.game import Action
from rocket_agent.policy.actions import PREVIOUS_ACTION_KEYS, encode, vectorize_action
from rocket_agent.policy.config import INTERACTION_IDS, PolicyConfig
from rocket_agent.policy.data.labels import Labels, decode_mask, find_labelled
from rocket_agent.policy.data.recordings import Segment

_BLOCK_ROWS = 128  # rows decoded at a time, which bounds the memory for a long segment
_VALIDATION_FRACTION = 0.03


class SegmentEntry(NamedTuple):
    segment: Segment
    labels: Path
    ticks: int


class SegmentDataset:
    """Decodes segments on demand, and caches short ones up to a total of `cache_bytes`."""

    def __init__(
        self, config: PolicyConfig, cache_bytes: float, on_corrupt_segment: Callable[[str], None]
    ) -> None:
        width, height = config.input_size
        self._row_dtype = np.dtype(
            [
                ("frames", "u1", (height, width, 3)),
                ("masks", "u1", (height, -(-width // 8))),  # packed bits
                *((name, "i8") for name in ("interactions", "buttons", "camera")),
                ("previous_actions", "f4", (2 + len(PREVIOUS_ACTION_KEYS),)),
                # Whether the tick starts an episode, starts a label, and contributes to the loss.
                *((name, "?") for name in ("firsts", "fresh", "counted")),
            ],
            align=True,
        )
        self._config, self._free_cache_bytes, self._on_corrupt_segment = (
            config,
            cache_bytes,
            on_corrupt_segment,
        )
        self._cache: dict[SegmentEntry, np.ndarray] = {}
        self._corrupt_entries: set[SegmentEntry] = set()

    def split_segments(self, directories: Sequence[Path]) -> tuple[list[SegmentEntry], list[SegmentEntry]]:
        """Return the training and validation segments of `directories`.

        The last segments of each directory are for validation, which keeps episodes together.

        Raises:
            InputError: A directory has no labelled recordings.
        """
        training_entries, validation_entries = [], []
        for directory in directories:
            if not (entries := list(self._list_entries(directory))):
                raise InputError(
                    f"{directory} has no labelled recordings. Run `rocket-agent relabel` on it first."
                )
            split_index = len(entries) - max(round(_VALIDATION_FRACTION * len(entries)), 1) or 1
            training_entries += entries[:split_index]
            validation_entries += entries[split_index:]
        return training_entries, validation_entries

    def _list_entries(self, directory: Path) -> Iterator[SegmentEntry]:
        for segment, path in find_labelled(directory):
            try:
                yield SegmentEntry(segment, path, Labels.read(path).ticks)
            except InputError as error:
                self._on_corrupt_segment(str(error))

    def read_lane(
        self, entries: Sequence[SegmentEntry], seed: Sequence[int], chunk_ticks: int, skipped_chunks: int
    ) -> Iterator[np.ndarray]:
        """Yield chunks of `chunk_ticks` rows from random `entries`, after the first `skipped_chunks`.

        The same `seed` gives the same sequence.

        Raises:
            InputError: All of `entries` are corrupt.
        """
        rng, ticks_to_skip = np.random.default_rng(seed), skipped_chunks * chunk_ticks
        pending: np.ndarray = np.empty(0, self._row_dtype)
        while not self._corrupt_entries.issuperset(entries):
            entry = entries[int(rng.integers(len(entries)))]
            start, ticks_to_skip = ticks_to_skip, max(ticks_to_skip - entry.ticks, 0)
            for block in self._read_blocks(entry, start) if start < entry.ticks else ():
                while len(pending) + len(block) >= chunk_ticks:
                    split_index = chunk_ticks - len(pending)
                    yield (
                        np.concatenate([pending, block[:split_index]])
                        if len(pending)
                        else block[:split_index]
                    )
                    pending, block = block[:0], block[split_index:]
                pending = np.concatenate([pending, block]) if len(pending) else block
        raise InputError("None of the recordings can be read.")

    def _read_blocks(self, entry: SegmentEntry, start: int) -> Iterator[np.ndarray]:
        if entry in self._cache:
            yield self._cache[entry][start:]
        elif entry not in self._corrupt_entries:
            rows = self._read_rows(entry, start)
            try:
                while len(block := np.array(list(islice(rows, _BLOCK_ROWS)), self._row_dtype)):
                    if len(block) == entry.ticks and block.nbytes < self._free_cache_bytes:
                        self._cache[entry], self._free_cache_bytes = (
                            block,
                            self._free_cache_bytes - block.nbytes,
                        )
                    yield block
            except InputError as error:
                self._corrupt_entries.add(entry)
                self._on_corrupt_segment(str(error))

    def _read_rows(self, entry: SegmentEntry, start: int) -> Iterator[tuple[object, ...]]:
        segment, config, labels = entry.segment, self._config, Labels.read(entry.labels)
        actions = list(segment.actions())
        classes = labels.corrections or [encode(action) for action in actions]
        is_null = np.zeros(labels.ticks, bool) if labels.corrections else segment.null_ticks()
        if len(actions) != labels.ticks or len(classes) != labels.ticks:
            raise InputError(f"{entry.labels} is for {labels.ticks} ticks, but there are {len(actions)}.")
        active_labels = labels.prompting()
        for tick, frame in zip(range(start, labels.ticks), segment.frames(start), strict=False):
            label = active_labels[tick]
            mask = config.resize_mask(decode_mask(label.runs_at(tick), labels.size[::-1]) if label else None)
            yield (
                config.resize_frame(frame),
                np.packbits(mask, axis=1),
                INTERACTION_IDS[label.interaction if label else None],
                *classes[tick],
                vectorize_action(actions[tick - 1] if tick else Action()),
                tick == 0,
                tick == 0 or label is not active_labels[tick - 1],
                not is_null[tick],
            )
