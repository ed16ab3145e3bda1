"""Relabelling a directory of recordings on a pool of workers, with one job per segment."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rocket_agent.errors import InputError
from rocket_agent.evals.digests import digest_bytes
from rocket_agent.evals.fingerprint import (
    MISSING_FINGERPRINT,
    Fingerprint,
    StaleResultsError,
    list_plugin_modules,
)
from rocket_agent.evals.input_tracking import InputTracker
from rocket_agent.game import Frame
from rocket_agent.policy.data.backward_tracking import read_posed_frames, track_backward
from rocket_agent.policy.data.events import find_events
from rocket_agent.policy.data.labels import LABELS, Labels, decode_mask, initialize_label_directory
from rocket_agent.policy.data.recordings import LOG, VIDEO, Segment, find_stems
from rocket_agent.policy.data.relabel_config import RelabelConfig
from rocket_agent.pool import JobContext, JobFailure, Pool
from rocket_agent.runs.overlay import annotate_frame
from rocket_agent.runs.video import VideoWriter
from rocket_agent.settings import Settings

PREVIEW = ".preview.mp4"
# Labelling runs none of these.
_UNUSED_SOURCES = tuple(f"rocket_agent/{name}/" for name in ("graphs", "tasks", "worlds", "policy/training"))
Item = TypeVar("Item")


class RelabelJob(NamedTuple):
    segment: Segment
    labels: Path
    preview: Path | None
    is_labelled: bool  # only the preview is missing


class LabelCounts(NamedTuple):
    """Statistics of one segment's labels."""

    ticks: int
    labelled_ticks: int
    interactions: Counter[str]

    @classmethod
    def from_labels(cls, labels: Labels) -> "LabelCounts":
        """Count the ticks, prompted ticks and interactions of `labels`."""
        interactions = Counter(label.interaction.value for label in labels.labels)
        return cls(labels.ticks, sum(map(bool, labels.prompting())), interactions)


class CorruptSegment(NamedTuple):
    reason: str


class RelabelRun:
    """The pending jobs for `directory`. Labels go beside the recordings, or into a mirrored tree at `out`.

    Raises:
        InputError: There are no recordings, the output is not writable, or existing labels were made with
            other settings, code or weights.
    """

    def __init__(
        self,
        directory: Path,
        out: Path | None,
        settings: Settings,
        config: RelabelConfig,
        preview: bool = False,
    ) -> None:
        self._settings, self._config = settings, config
        self._fingerprint = Fingerprint.from_settings(settings, ())
        self._verified_fingerprints: list[object] = []
        self.completed_counts: list[LabelCounts] = []
        self.pending_jobs: list[RelabelJob] = []
        segments, output_directory = _list_segments(directory), out or directory
        for segment in segments:
            output_segment = Segment(output_directory.absolute() / segment.stem.relative_to(directory))
            labels = self._load_existing_labels(output_segment.get_path(LABELS))
            video = output_segment.get_path(PREVIEW) if preview else None
            if labels and (video is None or video.exists()):
                self.completed_counts.append(LabelCounts.from_labels(labels))
            else:
                self.pending_jobs.append(
                    RelabelJob(
                        Segment(segment.stem.absolute()),
                        output_segment.get_path(LABELS),
                        video,
                        labels is not None,
                    )
                )
        if output_directory.resolve() != directory.resolve():
            initialize_label_directory(output_directory, directory)
        if self.pending_jobs and not os.access(output_directory, os.W_OK):
            raise InputError(f"Cannot write to {output_directory}. Give --out a directory for the labels.")

    def relabel_segments(
        self, pool: Pool
    ) -> Iterator[tuple[Segment, LabelCounts | CorruptSegment | JobFailure]]:
        """Run the pending jobs on `pool`. Yield each segment and its outcome once its labels are stored."""
        with closing(
            pool.run_jobs(
                partial(RelabelWorker, self._settings, self._config, self._fingerprint), self.pending_jobs
            )
        ) as outcomes:
            for job, outcome in outcomes:
                yield job.segment, outcome

    def _load_existing_labels(self, path: Path) -> Labels | None:
        try:
            labels = Labels.read(path)
        except InputError:  # missing or corrupt, so the segment is labelled again
            return None
        if (labels.source, labels.method) != (requested := _get_provenance(self._settings, self._config)):
            raise InputError(
                f"{path} was made with {_format_provenance(labels.source, labels.method)}, "
                f"not {_format_provenance(*requested)}. "
                "To keep both, give --out another directory."
            )
        if labels.fingerprint is None:
            raise StaleResultsError(path, [MISSING_FINGERPRINT])
        if labels.fingerprint not in self._verified_fingerprints:
            stored = Fingerprint.model_validate(labels.fingerprint)
            if changes := stored.find_changes(_condense_sources(self._fingerprint)):
                raise StaleResultsError(path, changes)
            self._verified_fingerprints.append(labels.fingerprint)
        return labels


class RelabelWorker:
    """A pool worker that keeps its tracker loaded between jobs."""

    def __init__(self, settings: Settings, config: RelabelConfig, fingerprint: Fingerprint) -> None:
        self._fingerprint, self._input_tracker = fingerprint, InputTracker(list_plugin_modules(settings))
        self._tracker, self._config = settings.build_unprivileged_part("tracker"), config
        fingerprint.add_loaded(self._input_tracker.collect_inputs())
        self._source, self._options = _get_provenance(settings, config)

    def run_job(self, job: RelabelJob, job_context: JobContext) -> LabelCounts | CorruptSegment:
        """Label the segment of `job`, or read its labels. Return `CorruptSegment` on an `InputError`."""
        try:
            labels = (
                Labels.read(job.labels)
                if job.is_labelled
                else self._label_segment(job.segment, job_context.send_heartbeat)
            )
        except InputError as error:
            return CorruptSegment(str(error))
        if not job.is_labelled:
            self._fingerprint.add_loaded(self._input_tracker.collect_inputs(job.segment.stem.parent))
            fingerprint = _condense_sources(self._fingerprint).model_dump(exclude_defaults=True)
            labels = replace(labels, fingerprint=fingerprint)
            job.labels.parent.mkdir(parents=True, exist_ok=True)
            labels.write(job.labels)
        if job.preview:
            write_preview(
                _iterate_with_heartbeat(job.segment.frames(), job_context.send_heartbeat), labels, job.preview
            )
        return LabelCounts.from_labels(labels)

    def _label_segment(self, segment: Segment, send_heartbeat: Callable[[], None]) -> Labels:
        events, ticks = find_events(segment.read_lines(), self._config), sum(1 for _ in segment.read_lines())
        posed_frames = _iterate_with_heartbeat(read_posed_frames(segment), send_heartbeat)
        first = next(posed_frames)
        height, width = first.frame.shape[:2]
        labels = track_backward(chain([first], posed_frames), events, self._tracker, self._config)
        found = [label for label in labels if label.masks]
        return Labels(ticks, (width, height), self._source, found, method=self._options)

    def close(self) -> None:
        """Stop tracking input files."""
        self._input_tracker.close()


def write_preview(frames: Iterable[Frame], labels: Labels, path: Path) -> None:
    """Write `frames` to the video `path`, each annotated with its mask and event from `labels`."""
    partial_path = path.with_name(f".{path.name}.partial")
    with VideoWriter(partial_path) as video:
        for tick, (frame, label) in enumerate(zip(frames, labels.prompting(), strict=False)):
            if label:
                mask = decode_mask(label.runs_at(tick), labels.size[::-1])
                caption = f"{label.interaction}: {label.event} in {label.stop - tick}"
                frame = annotate_frame(frame, mask=mask, interaction=label.interaction, caption=caption)
            video.write(frame)
    partial_path.replace(path)


def _list_segments(directory: Path) -> list[Segment]:
    """Return the segments in `directory`, including those with a missing file, so that they are reported."""
    videos = (stem for stem in find_stems(directory, VIDEO) if not f"{stem}{VIDEO}".endswith(PREVIEW))
    if not (stems := {*find_stems(directory, LOG), *videos}):
        raise InputError(f"{directory} contains no recordings: there is no {VIDEO} or {LOG} file in it.")
    return [Segment(stem) for stem in sorted(stems)]


def _condense_sources(fingerprint: Fingerprint) -> Fingerprint:
    """Return `fingerprint` with one digest per source directory, since every label file stores a copy."""
    entries = defaultdict[str, list[str]](list)
    for name, digest in sorted(fingerprint.sources.items()):
        if not name.startswith(_UNUSED_SOURCES):
            entries[name.rpartition("/")[0]].append(f"{name} {digest}")
    sources = {directory: digest_bytes("\n".join(lines).encode()) for directory, lines in entries.items()}
    return fingerprint.model_copy(update={"sources": sources})


def _get_provenance(settings: Settings, config: RelabelConfig) -> tuple[str, dict[str, Any]]:
    redacted = settings.to_redacted_dict()
    options = redacted["options"].get("tracker", {})
    return redacted["tracker"], asdict(config) | {f"tracker.{name}": value for name, value in options.items()}


def _format_provenance(source: str, options: dict[str, Any]) -> str:
    return " ".join([source, *(f"{name}={value}" for name, value in options.items())])


def _iterate_with_heartbeat(items: Iterable[Item], send_heartbeat: Callable[[], None]) -> Iterator[Item]:
    for item in items:
        send_heartbeat()
        yield item
