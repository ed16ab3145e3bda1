"""Recorded segments in the format of OpenAI's contractor data: an mp4, and a jsonl line for each frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from rocket_agent.errors import InputError
from rocket_agent.game import Action, Frame, Observation
from rocket_agent.policy.data.contractor_format import (
    WINDOW_HEIGHT,
    ContractorEncoder,
    Line,
    Mouse,
    parse_actions,
)
from rocket_agent.runs.files import format_validation_error, translate_write_errors, write_atomically
from rocket_agent.runs.video import VideoWriter, read_frames

VIDEO, LOG = ".mp4", ".jsonl"
_CURSOR_POLYGON = np.array([(0, 0), (0, 13), (3, 10), (5, 15), (7, 14), (5, 9), (9, 9)], np.int32)


@dataclass(frozen=True, order=True)
class Segment:
    """A recording by this package or a contractor. Files are streamed; corrupt ones raise `InputError`."""

    stem: Path

    def get_path(self, suffix: str) -> Path:
        """Return the path of the segment's file with `suffix`."""
        return self.stem.with_name(self.stem.name + suffix)  # a stem may have dots of its own

    def read_lines(self) -> Iterator[Line]:
        """Yield the parsed lines of the jsonl file."""
        path, is_empty = self.get_path(LOG), True
        try:
            # Typed characters are stored in the contractor's code page, and are not used.
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                for line_number, text in enumerate(file, 1):
                    if not text.isspace():
                        is_empty = False
                        yield _parse_line(text, path, line_number)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        if is_empty:
            raise InputError(f"{path} is empty.")

    def actions(self) -> list[Action]:
        """Return the action of each frame, including null actions."""
        # The lines do not state their recorder's version. OpenAI's layout is VERSION/NAME.jsonl.
        recorder_version = self.stem.absolute().parent.name
        return [action for _, action in parse_actions(self.read_lines(), recorder_version)]

    def null_ticks(self) -> NDArray[np.bool_]:
        """Return True for each null action of a contractor, which VPT skips. An agent's are intentional."""
        null_action = Action()
        return np.array(
            [
                line.is_by_contractor and action == null_action
                for line, action in parse_actions(self.read_lines())
            ]
        )

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """Yield the frame of each line from index `start`, with the cursor drawn on open screens."""
        frames = read_frames(self.get_path(VIDEO), start)
        for tick, line in islice(enumerate(self.read_lines()), start, None):
            if (frame := next(frames, None)) is None:
                raise InputError(f"{self.get_path(VIDEO)} has no frame for line {tick + 1} of its jsonl.")
            if line.is_by_contractor and line.is_gui_open:
                _draw_cursor(frame, line.mouse)
            yield frame


def _parse_line(text: str, path: Path, line_number: int) -> Line:
    try:
        return Line.model_validate_json(text)
    except ValidationError as error:
        raise InputError(
            f"{path} is corrupt at line {line_number}: {format_validation_error(error)}."
        ) from None


def _draw_cursor(frame: Frame, mouse: Mouse) -> None:
    height, width = frame.shape[:2]
    x, y = (int(coordinate * height / WINDOW_HEIGHT) for coordinate in (mouse.x, mouse.y))
    if 0 <= x < width and 0 <= y < height:
        cv2.fillPoly(frame[y:, x:], [_CURSOR_POLYGON], (255, 255, 255))
        cv2.polylines(frame[y:, x:], [_CURSOR_POLYGON], isClosed=True, color=(0, 0, 0))


def find_stems(directory: Path, suffix: str) -> list[Path]:
    """Return the sorted paths, without `suffix`, of the files at any depth in `directory` that end in it.

    Raises:
        InputError: `directory` is not a directory.
    """
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory.")
    return sorted(
        path.with_name(path.name.removesuffix(suffix)) for path in directory.rglob(f"[!.]*{suffix}")
    )


def find_segments(directory: Path) -> list[Segment]:
    """Return the segments at any depth in `directory` that have a jsonl file, sorted."""
    return [Segment(stem) for stem in find_stems(directory, LOG)]


class RecordingWriter:
    """Writes one segment. The jsonl is written last and atomically, so a segment that has one is complete.

    The segments of one episode share an `encoder`.
    """

    def __init__(self, stem: Path, lossless: bool = False, encoder: ContractorEncoder | None = None) -> None:
        self.segment = Segment(stem)
        with translate_write_errors(stem):
            stem.parent.mkdir(parents=True, exist_ok=True)
            self.segment.get_path(LOG).unlink(missing_ok=True)
        self._video = VideoWriter(self.segment.get_path(VIDEO), lossless)
        self._encoder = encoder or ContractorEncoder()
        self._previous_line: Line | None = None
        self._serialized_lines: list[str] = []

    @property
    def ticks(self) -> int:
        return len(self._serialized_lines)

    def write_tick(self, observation: Observation, action: Action) -> None:
        """Append `observation` and the `action` that followed it."""
        self._previous_line = self._encoder.encode_line(observation, action, self._previous_line)
        self._serialized_lines.append(self._previous_line.model_dump_json(by_alias=True) + "\n")
        self._video.write(observation.frame)

    def close(self, keep: bool = True) -> None:
        """Finish the segment. If it is empty or `keep` is False, delete its files."""
        self._video.close()
        if keep and self._serialized_lines:
            write_atomically(self.segment.get_path(LOG), "".join(self._serialized_lines))
        else:
            self.segment.get_path(VIDEO).unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self.close(keep=error is None)
