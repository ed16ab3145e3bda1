"""Measuring a tracker's backward labels against the voxel world's ground truth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pydantic import BaseModel

from rocket_agent.game import Interaction, Mask
from rocket_agent.parts import Tracker
from rocket_agent.policy.data.backward_tracking import read_posed_frames, track_backward
from rocket_agent.policy.data.events import find_events
from rocket_agent.policy.data.labels import Label, decode_mask
from rocket_agent.policy.data.outlines import PosedFrame
from rocket_agent.policy.data.recordings import RecordingWriter
from rocket_agent.policy.data.relabel_config import RelabelConfig
from rocket_agent.policy.training.demonstrations import DemonstrationGenerator
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.tools.trackers.masks import compute_iou
from rocket_agent.tools.trackers.oracle import OracleTracker

# The other interactions have no object at the crosshair, only a screen, the ground or the sky.
MEASURED_INTERACTIONS = (Interaction.MINE, Interaction.HUNT, Interaction.USE)
EVENTS_PER_WORLD, WORLDS_PER_SEED = 10, 1000
BUCKET_FRAMES = 8  # per row of the report


class Sample(NamedTuple):
    """One frame of one label."""

    interaction: Interaction
    back: int
    iou: float | None  # None if the target is hidden
    has_mask: bool


class Score(BaseModel):
    iou: float | None  # the mean over the frames
    frames: int  # in which the target is visible

    @classmethod
    def from_samples(cls, samples: Sequence[Sample]) -> "Score":
        """Return the mean IoU and the count of the `samples` that have an IoU."""
        ious = [sample.iou for sample in samples if sample.iou is not None]
        return cls(iou=fmean(ious) if ious else None, frames=len(ious))


class LabelAccuracy(BaseModel):
    events: int
    overall: Score
    by_interaction: dict[str, Score]
    by_frames_back: dict[str, Score]
    hidden_frames: int
    hidden_but_masked: int


def measure_label_accuracy(
    tracker: Tracker, config: RelabelConfig, events: int, seed: int, on_progress: Callable[[int], None]
) -> LabelAccuracy:
    """Relabel new demonstrations through mp4 and jsonl files, and return the IoU against ground truth.

    Args:
        tracker: The tracker to measure.
        config: The relabelling parameters.
        events: The number of events to score.
        seed: Determines the demonstrations.
        on_progress: Called with the number of events scored so far.
    """
    samples: list[Sample] = []
    with TemporaryDirectory() as temporary_directory:
        worlds = (DemonstrationGenerator(TrainingWorld(seed * WORLDS_PER_SEED + index)) for index in count())
        compared = (
            frames
            for demonstrations in worlds
            for frames in islice(
                _score_events(demonstrations, tracker, config, Path(temporary_directory)), EVENTS_PER_WORLD
            )
        )
        for event_count, frames in enumerate(islice(compared, events), 1):
            samples += frames
            on_progress(event_count)
    buckets = (
        range(start, min(start + BUCKET_FRAMES, config.back))
        for start in range(0, config.back, BUCKET_FRAMES)
    )
    hidden = [sample for sample in samples if sample.iou is None]
    return LabelAccuracy(
        events=events,
        overall=Score.from_samples(samples),
        by_interaction={
            kind: Score.from_samples([sample for sample in samples if sample.interaction is kind])
            for kind in MEASURED_INTERACTIONS
        },
        by_frames_back={
            f"{bucket[0]}..{bucket[-1]}": Score.from_samples(
                [sample for sample in samples if sample.back in bucket]
            )
            for bucket in buckets
        },
        hidden_frames=len(hidden),
        hidden_but_masked=sum(sample.has_mask for sample in hidden),
    )


def _score_events(
    demonstrations: DemonstrationGenerator, tracker: Tracker, config: RelabelConfig, temporary_directory: Path
) -> Iterator[list[Sample]]:
    """Yield each event's samples. The reference is the oracle tracker, prompted at the same crosshair."""
    oracle, point_config = OracleTracker(), replace(config, box=0)
    oracle.attach(demonstrations.world)
    for demonstration in demonstrations:
        with RecordingWriter(temporary_directory / "lesson") as writer:
            for tick in demonstration:
                writer.write_tick(tick.observation, tick.action)
        all_events = find_events(writer.segment.read_lines(), config)
        events = [event for event in all_events if event.interaction in MEASURED_INTERACTIONS]
        original_frames = [PosedFrame(tick.observation.frame, None) for tick in demonstration]
        height, width = original_frames[0].frame.shape[:2]
        true_labels = track_backward(original_frames, events, oracle, point_config)
        labels = track_backward(read_posed_frames(writer.segment), events, tracker, config)
        for event, true_label, label in zip(events, true_labels, labels, strict=False):
            samples = []
            for index in range(event.start, event.tick + 1):
                true_mask, mask = (
                    _decode_mask_at(each, index, (height, width)) for each in (true_label, label)
                )
                iou = compute_iou(mask, true_mask) if true_mask.any() else None
                samples.append(Sample(event.interaction, event.tick - index, iou, bool(mask.any())))
            yield samples


def _decode_mask_at(label: Label, tick: int, shape: tuple[int, int]) -> Mask:
    return decode_mask(label.runs_at(tick) if tick >= label.start else [], shape)
