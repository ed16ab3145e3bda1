"""Training labels: for tick ranges of a segment, an interaction and a mask of its target at every tick."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, Field, JsonValue, NonNegativeInt, PositiveInt, RootModel
from pydantic.dataclasses import dataclass

from rocket_agent.errors import InputError
from rocket_agent.game import Interaction, Mask
from rocket_agent.policy.actions import BUTTON_CLASSES, CAMERA_CLASSES
from rocket_agent.policy.data.recordings import LOG, Segment, find_stems
from rocket_agent.runs.files import read_model, translate_write_errors, write_atomically

LABELS = ".labels.json"
ORIGIN_FILE = "recordings.json"  # in a label directory that is separate from its recordings
GROUND_TRUTH = "ground truth"

# Row-major run lengths of a mask, alternating from background to foreground. Empty for an empty mask.
Runs: TypeAlias = list[NonNegativeInt]
Correction: TypeAlias = tuple[
    Annotated[int, Field(ge=0, lt=BUTTON_CLASSES)], Annotated[int, Field(ge=0, lt=CAMERA_CLASSES)]
]


def encode_mask(mask: Mask | None) -> Runs:
    """Return the run-length encoding of `mask`, which is empty for None or an empty mask."""
    if mask is None or not mask.any():
        return []
    edges = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
    return np.diff(edges, prepend=0, append=mask.size).tolist()


def decode_mask(runs: Runs, shape: tuple[int, int]) -> Mask:
    """Return the mask of `shape` (height, width) whose run-length encoding is `runs`."""
    if not runs:
        return np.zeros(shape, np.bool_)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape)


@dataclass(frozen=True)
class Label:
    """The interaction and masks for the ticks that precede one event."""

    start: NonNegativeInt
    interaction: Interaction
    event: str  # such as "mine_block:oak_log"
    masks: Sequence[Runs]  # one for each tick from `start`

    @property
    def stop(self) -> int:
        return self.start + len(self.masks)

    def runs_at(self, tick: int) -> Runs:
        """Return the run-length encoded mask at `tick`, counted from the start of the segment."""
        return self.masks[tick - self.start]


@dataclass(frozen=True)
class Labels:
    """All of one segment's labels."""

    ticks: PositiveInt
    size: tuple[PositiveInt, PositiveInt]  # the masks' width and height
    source: str  # GROUND_TRUTH, or the tracker that made the masks
    labels: list[Label]
    # The teacher's button and camera classes at every tick. They replace the recorded actions as targets.
    corrections: list[Correction] | None = None
    method: dict[str, JsonValue] = Field(default_factory=dict)  # the relabeller's and the tracker's options
    # Digests of the code and weights that `relabel` used. None in version 1, and for ground truth.
    fingerprint: dict[str, JsonValue] | None = None
    version: Literal[1, 2] = 2

    def __post_init__(self) -> None:
        width, height = self.size
        if self.corrections is not None and len(self.corrections) != self.ticks:
            raise ValueError(f"there are {len(self.corrections)} corrections for {self.ticks} ticks")
        for label in self.labels:
            if label.stop > self.ticks:
                raise ValueError(f"the label at tick {label.start} runs past the segment's end")
            if any(runs and sum(runs) != width * height for runs in label.masks):
                raise ValueError(f"the label at tick {label.start} has a mask that is not {width}×{height}")

    def prompting(self) -> list[Label | None]:
        """Return each tick's active label, or None. Of overlapping labels, the first to end is active."""
        active_labels: list[Label | None] = [None] * self.ticks
        for label in sorted(self.labels, key=lambda label: label.stop, reverse=True):
            active_labels[label.start : label.stop] = [label] * len(label.masks)
        return active_labels

    def write(self, path: Path) -> None:
        """Write the labels to `path` atomically."""
        write_atomically(path, _LabelsFile(self).model_dump_json())

    @staticmethod
    def read(path: Path) -> "Labels":
        """Return the labels stored at `path`. Raise `InputError` if the file is missing or invalid."""
        return read_model(_LabelsFile, path).root


_LabelsFile = RootModel[Labels]


class _Origin(BaseModel):
    version: Literal[1] = 1
    recordings: Path


def initialize_label_directory(labels: Path, recordings: Path) -> None:
    """Create the directory `labels`, and record in it that it mirrors the directory `recordings`.

    Raises:
        InputError: `labels` belongs to other recordings, or is not writable.
    """
    path, origin = labels / ORIGIN_FILE, _Origin(recordings=recordings.resolve())
    if path.exists() and (stored := read_model(_Origin, path)) != origin:
        raise InputError(f"{labels} contains the labels of {stored.recordings}. Choose another directory.")
    with translate_write_errors(labels):
        labels.mkdir(parents=True, exist_ok=True)
    write_atomically(path, origin.model_dump_json(indent=2))


def find_labelled(folder: Path) -> list[tuple[Segment, Path]]:
    """Return (segment, path of its labels) for each label file under the directory `folder`, sorted."""
    return [(_resolve_segment(stem), Segment(stem).get_path(LABELS)) for stem in find_stems(folder, LABELS)]


def _resolve_segment(stem: Path) -> Segment:
    if not Segment(stem).get_path(LOG).exists():
        for directory in stem.resolve().parents:
            if (directory / ORIGIN_FILE).exists():
                origin = read_model(_Origin, directory / ORIGIN_FILE)
                return Segment(origin.recordings / stem.resolve().relative_to(directory))
    return Segment(stem)
