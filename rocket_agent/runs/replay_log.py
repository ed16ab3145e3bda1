"""The replay log: the actions and overlays of an episode, from which its video can be rendered later.

The file is gzipped JSON lines: a `ReplayHeader`, then one `ReplayFrame` for each frame of the video.
"""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt, ValidationError, model_validator

from rocket_agent.config.redaction import redact_strings
from rocket_agent.errors import InputError
from rocket_agent.game import (
    FRAME_HEIGHT,
    FRAME_WIDTH,
    TICKS_PER_SECOND,
    Action,
    Interaction,
    Mask,
    Observation,
    Point,
)
from rocket_agent.runs.files import format_validation_error

REPLAY_LOG_FILE = "replay.jsonl.gz"
_COMPRESSION_LEVEL = 4


class ReplayHeader(BaseModel):
    """The first line. A change to the fields of any line increments `format`."""

    format: Literal[1]
    world_snapshot: Any  # at tick 0


class ReplayFrame(BaseModel):
    """The overlay of the frame at `tick`, and the action that was taken from that frame."""

    tick: int
    checksum: int  # of the observation, to detect a replay that diverges
    action: Action | None = None  # None for the last frame
    mask_runs: list[NonNegativeInt] | None = None  # run lengths in row-major order, starting with background
    interaction: Interaction | None = None
    point: Point | None = None
    caption: str = ""

    @model_validator(mode="after")
    def _validate_mask_size(self) -> Self:
        if self.mask_runs is not None and sum(self.mask_runs) != FRAME_HEIGHT * FRAME_WIDTH:
            raise ValueError(f"mask_runs must cover {FRAME_WIDTH} x {FRAME_HEIGHT} pixels")
        return self

    def decode_mask(self) -> Mask | None:
        """Return the mask that `mask_runs` encodes."""
        if self.mask_runs is None:
            return None
        values = np.arange(len(self.mask_runs)) % 2 == 1
        return np.repeat(values, self.mask_runs).reshape(FRAME_HEIGHT, FRAME_WIDTH)


def encode_mask(mask: Mask) -> list[int]:
    """Return `mask` as the `mask_runs` of a `ReplayFrame`."""
    boundaries = np.flatnonzero(np.diff(mask.ravel().astype(bool, copy=False), prepend=False))
    return np.diff(boundaries, prepend=0, append=mask.size).tolist()


def compute_checksum(observation: Observation) -> int:
    """Return a checksum of the pose, health and stack sizes in `observation`. Its frame is not rendered."""
    quantities = [stack.quantity if stack else 0 for stack in observation.slots]
    return zlib.crc32(np.array([*observation.pose, observation.health, *quantities], "<f8").tobytes())


class ReplayLogWriter:
    """Writes the log at `path`, starting from `world_snapshot`. A kill loses at most the last second."""

    def __init__(self, path: Path, world_snapshot: Any) -> None:
        self._file = gzip.GzipFile(path, "wb", _COMPRESSION_LEVEL, mtime=0)
        self._caption = self._redacted_caption = ""
        self._write_line({"format": 1, "world_snapshot": redact_strings(world_snapshot)}, should_flush=True)

    def write_frame(
        self,
        tick: int,
        observation: Observation,
        action: Action | None,
        *,
        mask: Mask | None,
        interaction: Interaction | None,
        point: Point | None,
        caption: str,
    ) -> None:
        """Append the overlay of `observation` at `tick`, and the `action` that was taken from it."""
        if caption != self._caption:
            self._caption, self._redacted_caption = caption, redact_strings(caption)
        line = {
            "tick": tick,
            "checksum": compute_checksum(observation),
            "action": action and asdict(action),
            "mask_runs": None if mask is None else encode_mask(mask),
            "interaction": interaction,
            "point": None if point is None else [round(float(value)) for value in point],
            "caption": self._redacted_caption,
        }
        self._write_line(line, should_flush=tick % TICKS_PER_SECOND == 0)

    def close(self) -> None:
        """Flush and close the log file."""
        self._file.close()

    def _write_line(self, line: dict[str, Any], should_flush: bool) -> None:
        self._file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
        if should_flush:
            self._file.flush()


def read_replay_log(path: Path) -> tuple[ReplayHeader, Iterator[ReplayFrame]]:
    """Return the header and the frames of the log at `path`. A truncated log yields its complete frames.

    Raises:
        InputError: The log is missing, damaged or of another format. Iterating the frames can raise it too.
    """
    lines = _read_lines(path)
    try:
        header = ReplayHeader.model_validate(next(lines, None))
    except ValidationError as error:
        raise InputError(
            f"{path} is not a replay log of format 1: {format_validation_error(error)}"
        ) from None
    return header, _parse_frames(path, lines)


def _read_lines(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) as file, suppress(EOFError):
            yield from map(json.loads, file)
    except (OSError, ValueError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _parse_frames(path: Path, lines: Iterator[Any]) -> Iterator[ReplayFrame]:
    try:
        yield from map(ReplayFrame.model_validate, lines)
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {format_validation_error(error)}") from None
