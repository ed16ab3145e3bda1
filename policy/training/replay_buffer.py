"""A ring buffer of generated examples on the training device."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rocket_agent.policy.training.sample_stream import ChunkReader

_MIN_CAPACITY = 1024  # rows
_REUSE_RANGE = 5, 50  # batches that contain a record, on average
_POLL_INTERVAL = 8  # steps; a transfer waits for the device


class GenerationConfig(NamedTuple):
    """How examples are generated and stored during training."""

    worker_count: int = 0  # processes; with 0, the learner's own
    cache_bytes: float = 4e9
    resource_pack: Path | None = None


def unpack_rows(rows: Tensor, row_dtype: np.dtype) -> dict[str, Tensor]:
    """Return the fields of `rows`, whose last axis holds the bytes of a `row_dtype` record."""
    columns = {}
    for name, (field_dtype, offset, *_) in (row_dtype.fields or {}).items():
        data = rows[..., offset : offset + field_dtype.itemsize].clone(memory_format=torch.contiguous_format)
        values = data.view(torch.from_numpy(np.empty(0, field_dtype.base)).dtype)
        columns[name] = values.reshape(*rows.shape[:-1], *field_dtype.shape)
    return columns


def convert_to_bytes(chunk: np.ndarray, device: torch.device) -> Tensor:
    """Return the records of `chunk` on `device`, as one row of bytes each."""
    return torch.from_numpy(chunk.view(np.uint8).reshape(len(chunk), -1)).to(device)


class ReplayBuffer:
    """Holds the latest `row_dtype` records from `read_chunk`, in up to `cache_bytes` on `device`.

    A record's index is its position in the stream. The buffer has those from `start` up to `stop`.
    """

    def __init__(
        self, row_dtype: np.dtype, read_chunk: ChunkReader, cache_bytes: float, device: torch.device
    ) -> None:
        capacity = max(int(cache_bytes / row_dtype.itemsize), _MIN_CAPACITY)
        self._rows = torch.empty(capacity, row_dtype.itemsize, dtype=torch.uint8, device=device)
        self._row_dtype, self._read_chunk = row_dtype, read_chunk
        self.start = self.stop = self._step_count = 0

    def prepare_step(self, batch_rows: int) -> None:
        """Add records for the next batch of `batch_rows`, and wait for them if reuse would be too high."""
        if self._step_count % _POLL_INTERVAL == 0:
            max_count, min_count = (batch_rows * (1 + self._step_count / reuse) for reuse in _REUSE_RANGE)
            while self.stop < max_count and (chunk := self._read_chunk(self.stop < min_count)) is not None:
                indices = torch.arange(self.stop, self.stop + len(chunk), device=self._rows.device)
                self._rows[indices % len(self._rows)] = convert_to_bytes(chunk, self._rows.device)
                self.stop += len(chunk)
            self.start = max(self.stop - len(self._rows), 0)
        self._step_count += 1

    def sample_indices(self, count: int, length: int = 1) -> Tensor:
        """Return `count` random indices, each the first of `length` records that the buffer has."""
        return torch.randint(self.start, self.stop - length + 1, (count,), device=self._rows.device)

    def get_records(self, indices: Tensor) -> dict[str, Tensor]:
        """Return the fields of the records at `indices`."""
        rows = self._rows.index_select(0, indices.flatten() % len(self._rows))
        return unpack_rows(rows.unflatten(0, indices.shape), self._row_dtype)
