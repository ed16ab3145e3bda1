"""Recording episodes from any world, split into segments like the contractors' data."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path

from rocket_agent.game import TICKS_PER_SECOND, Action, Observation
from rocket_agent.parts import World
from rocket_agent.parts.specs import WorldWrapper
from rocket_agent.policy.data.contractor_format import ContractorEncoder
from rocket_agent.policy.data.labels import LABELS
from rocket_agent.policy.data.recordings import LOG, VIDEO, RecordingWriter, Segment
from rocket_agent.scene import Scene

SEGMENT_TICKS = 5 * 60 * TICKS_PER_SECOND


class EpisodeWriter:
    """Writes STEM-000, STEM-001 and so on, each of up to `segment_ticks`. It replaces existing segments."""

    def __init__(self, stem: Path, segment_ticks: int = SEGMENT_TICKS) -> None:
        self._stem, self._segment_ticks = stem, segment_ticks
        self.encoder = ContractorEncoder()
        self._writer: RecordingWriter | None = None
        self.ticks = self.segments = 0
        self.discard_segments()

    def write_tick(self, observation: Observation, action: Action) -> None:
        """Append `observation` and the `action` that followed it, starting a new segment if necessary."""
        if self._writer is None:
            self._writer = RecordingWriter(self._get_segment(self.segments).stem, encoder=self.encoder)
            self.segments += 1
        self._writer.write_tick(observation, action)
        self.ticks += 1
        if self._writer.ticks == self._segment_ticks:
            self.close()

    def close(self) -> None:
        """Close the open segment, if there is one."""
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def discard_segments(self) -> None:
        """Delete the episode's segments and their label files."""
        self.close()
        for segment in takewhile(
            lambda segment: segment.get_path(VIDEO).exists(), map(self._get_segment, count())
        ):
            for suffix in (LABELS, LOG, VIDEO):
                segment.get_path(suffix).unlink(missing_ok=True)

    def _get_segment(self, index: int) -> Segment:
        return Segment(self._stem.with_name(f"{self._stem.name}-{index:03}"))


class RecordingWorld(WorldWrapper):
    """Passes the ticks of `world` to an `EpisodeWriter`, inside `record_episode`."""

    def __init__(self, world: World) -> None:
        self._writer: EpisodeWriter | None = None
        self._observation: Observation | None = None
        super().__init__(world)

    def reset(self, seed: int, scene: Scene) -> Observation:
        self._observation = self.world.reset(seed, scene)
        return self._observation

    def step(self, action: Action) -> Observation:
        self._write_tick(action)
        self._observation = self.world.step(action)
        return self._observation

    @contextmanager
    def record_episode(self, writer: EpisodeWriter) -> Iterator[None]:
        """Record the episode inside the block with `writer`. An exception deletes the episode's files."""
        self._writer, self._observation = writer, None
        writer.encoder = ContractorEncoder(self.spec.report_delay)
        try:
            yield
            self._write_tick(Action())  # the last observation's statistics report the last action's effect
            writer.close()
        except BaseException:
            writer.discard_segments()
            raise
        finally:
            self._writer = None

    def _write_tick(self, action: Action) -> None:
        if self._writer and self._observation:
            self._writer.write_tick(self._observation, action)
