"""Records the episodes of `collect`, and finds those that an output directory already contains."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.evals.fingerprint import (
    MISSING_FINGERPRINT,
    Fingerprint,
    StaleResultsError,
    list_plugin_modules,
)
from rocket_agent.evals.input_tracking import InputTracker
from rocket_agent.evals.store import flatten_settings, list_setting_changes
from rocket_agent.evals.worker import AgentWorker
from rocket_agent.graphs.agent import Agent
from rocket_agent.policy.data.episodes import EpisodeWriter, RecordingWorld
from rocket_agent.pool import JobContext
from rocket_agent.runs.files import read_model, write_atomically
from rocket_agent.settings import Settings
from rocket_agent.tasks import Task

_DEMONSTRATION_FINGERPRINT_FILE = ".fingerprint.json"


class EpisodeManifest(BaseModel):
    """The record of a collected episode. It is written after all of the episode's segments."""

    version: Literal[1, 2] = 2
    played_with: dict[str, Any]  # the parts, their options, and a digest of the task
    outcome: str
    ticks: int
    segments: int
    fingerprint: Fingerprint | None = None  # absent in version 1


class CollectionJob(NamedTuple):
    """One episode to record in `directory`."""

    directory: Path
    task: Task
    seed: int

    @property
    def stem(self) -> Path:
        return self.directory / f"{self.task.name}-{self.seed}"

    @property
    def manifest_path(self) -> Path:
        return Path(f"{self.stem}.json")

    def describe_settings(self, settings: Settings) -> dict[str, Any]:
        """Return the flattened `settings` and the task's digest, as the manifest stores them."""
        digest = hashlib.sha256(self.task.serialize_definition().encode()).hexdigest()
        return flatten_settings(settings) | {"the task's digest": digest[:8]}

    def load_manifest(self, settings: Settings) -> EpisodeManifest | None:
        """Return the episode's manifest, or None if it is not recorded.

        Raises:
            InputError: It was recorded with other `settings` or another task definition.
        """
        if not self.manifest_path.exists():
            return None
        manifest = read_model(EpisodeManifest, self.manifest_path)
        if changes := list_setting_changes(manifest.played_with, self.describe_settings(settings)):
            raise InputError(
                f"{self.stem} was recorded with other settings: {'; '.join(changes)}. "
                "Give --out another directory."
            )
        return manifest


def read_manifests(
    episodes: Sequence[CollectionJob], settings: Settings, current: Fingerprint
) -> list[EpisodeManifest | None]:
    """Return the manifest of each of `episodes`, or None for one that is not recorded.

    Raises:
        InputError: A recorded episode differs from `settings`, its task or the `current` fingerprint.
    """
    manifests = [episode.load_manifest(settings) for episode in episodes]
    verified: list[Fingerprint] = []
    for episode, manifest in zip(episodes, manifests, strict=True):
        if manifest and manifest.fingerprint not in verified:
            if manifest.fingerprint is None:
                raise StaleResultsError(episode.stem, [MISSING_FINGERPRINT])
            if changes := manifest.fingerprint.find_changes(current):
                raise StaleResultsError(episode.stem, changes)
            verified.append(manifest.fingerprint)
    return manifests


@contextmanager
def track_demonstration_inputs(directory: Path, settings: Settings) -> Iterator[Callable[[], None]]:
    """Check the fingerprint of the demonstrations in `directory`, and yield a function that updates it.

    Raises:
        InputError: The demonstrations were recorded with other code or weights.
    """
    path, fingerprint = directory / _DEMONSTRATION_FINGERPRINT_FILE, Fingerprint.from_settings(settings, ())
    if any(directory.glob("world-*/*.jsonl")):
        stored = read_model(Fingerprint, path) if path.exists() else None
        if changes := stored.find_changes(fingerprint) if stored else [MISSING_FINGERPRINT]:
            raise StaleResultsError(directory, changes)
        fingerprint = stored or fingerprint
    with closing(InputTracker(list_plugin_modules(settings))) as tracker:

        def save_fingerprint() -> None:
            fingerprint.add_loaded(tracker.collect_inputs(directory))
            write_atomically(path, fingerprint.model_dump_json(indent=2))

        yield save_fingerprint


class CollectionWorker(AgentWorker):
    """Records each episode, and then its manifest with `fingerprint`."""

    def __init__(self, settings: Settings, fingerprint: Fingerprint) -> None:
        super().__init__(settings)
        self._fingerprint = fingerprint

    def create_agent(self) -> Agent:
        """Return an agent whose world this worker builds, in order to record it."""
        settings = self.settings
        self._world = RecordingWorld(settings.build_part("world"))
        options = {kind: values for kind, values in settings.options.items() if kind != "world"}
        parts: dict[str, Any] = settings.parts | {"world": self._world}
        return Agent(settings.stack, assists=settings.assists, options=options, **parts)

    def run_job(self, job: CollectionJob, job_context: JobContext) -> EpisodeManifest:
        """Play and record the episode of `job`. Raises `ServiceError` if its outcome is an error."""
        writer = EpisodeWriter(job.stem)
        with self._world.record_episode(writer):
            result = self.run_episode(job.task, job.seed, job_context)
            if result.outcome == "error":  # the world may be in any state, so this worker is replaced
                raise ServiceError(result.reason)
            self._fingerprint.add_loaded(self.input_tracker.collect_inputs(job.directory))
        manifest = EpisodeManifest(
            played_with=job.describe_settings(self.settings),
            outcome=result.outcome,
            ticks=writer.ticks,
            segments=writer.segments,
            fingerprint=self._fingerprint,
        )
        write_atomically(job.manifest_path, manifest.model_dump_json(indent=2))
        return manifest
