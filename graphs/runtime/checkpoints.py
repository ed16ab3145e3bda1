"""A run's `checkpoints.sqlite`, which is read and written through LangGraph's `SqliteSaver`.

The thread `snapshots` holds one entry for each tick that a run can resume from: an `EpisodeSnapshot`, and the
ids of the graph checkpoints that go with it. Each of those is a thread of its own, so that it can be deleted.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple, empty_checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.graphs.loop.serialization import StateSerializer
from rocket_agent.graphs.runtime.migrations import list_format_1_checkpoints, load_format_1_checkpoint
from rocket_agent.graphs.runtime.snapshots import (
    SNAPSHOT_FORMAT,
    EpisodeSnapshot,
    GraphCheckpoint,
    SavedEpisode,
)
from rocket_agent.runs.recorder import CHECKPOINTS_FILE

_SNAPSHOT_THREAD = "snapshots"
_COMPRESSED_SUFFIX = "+zlib"
_TRIGGER_PREFIX = "branch:to:"  # of the channel through which LangGraph schedules a node


class CheckpointInfo(NamedTuple):
    tick: int
    node: str  # that runs next
    step: str  # the caption of the current step


class _CompressingSerializer(SerializerProtocol):
    def __init__(self, serializer: SerializerProtocol) -> None:
        self._serializer = serializer

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        type_name, data = self._serializer.dumps_typed(obj)
        return type_name + _COMPRESSED_SUFFIX, zlib.compress(data)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        type_name, payload = data
        if type_name.endswith(_COMPRESSED_SUFFIX):
            data = type_name.removesuffix(_COMPRESSED_SUFFIX), zlib.decompress(payload)
        return self._serializer.loads_typed(data)


class CheckpointStore:
    """Use `open_for_writing` or `open_for_reading`. Their `serializer` must know the graph's state types."""

    def __init__(self, path: Path, connection: sqlite3.Connection, serializer: SerializerProtocol) -> None:
        self._path = path
        self._saver = SqliteSaver(connection, serde=_CompressingSerializer(serializer))
        # For each graph checkpoint of the last entry that was written: the first tick that refers to it.
        self._first_ticks: dict[str, int] = {}

    @classmethod
    @contextmanager
    def open_for_writing(cls, run_directory: Path, serializer: SerializerProtocol) -> Iterator[Self]:
        """Open or create the database of `run_directory`, whose lock the caller holds."""
        path = run_directory / CHECKPOINTS_FILE
        with _translate_errors(path):
            connection = sqlite3.connect(path, check_same_thread=False)
        with closing(connection):
            store = cls(path, connection, serializer)
            with _translate_errors(path):
                store._saver.setup()
                connection.execute("PRAGMA synchronous=NORMAL")  # with a write-ahead log, safe against a kill
            yield store

    @classmethod
    @contextmanager
    def open_for_reading(cls, run_directory: Path, serializer: SerializerProtocol) -> Iterator[Self]:
        """Open the database of `run_directory`, which may be read-only or in use. It is left unchanged."""
        if not (path := run_directory / CHECKPOINTS_FILE).is_file():
            raise InputError(f"{run_directory} has no checkpoints.")
        # Without a write-ahead log the file is complete, and opening it normally would create one.
        query = "" if Path(f"{path}-wal").exists() else "?immutable=1"
        with _translate_errors(path):
            connection = sqlite3.connect(path.absolute().as_uri() + query, uri=True)
        with closing(connection):
            store = cls(path, connection, serializer)
            store._saver.is_setup = True
            yield store

    def list_checkpoints(self) -> list[CheckpointInfo]:
        """Return the checkpoints, oldest first."""
        with _translate_read_errors(self._path):
            if not self._saver.conn.execute("PRAGMA schema_version").fetchone()[0]:
                return []  # the run was killed before its tables were created
            by_tick = {row[0]: CheckpointInfo(*row) for row in list_format_1_checkpoints(self._saver)}
            for entry in self._saver.list(_build_config(_SNAPSHOT_THREAD)):
                info = CheckpointInfo(*entry.checkpoint["channel_values"]["info"])
                by_tick[info.tick] = info
            return sorted(by_tick.values())

    def load_episode(self, tick: int) -> SavedEpisode:
        """Return the checkpoint at `tick`, which must be one that `list_checkpoints` returned."""
        with _translate_read_errors(self._path):
            if (
                entry := self._saver.get_tuple(_build_config(_SNAPSHOT_THREAD, "", _format_tick(tick)))
            ) is None:
                return load_format_1_checkpoint(self._saver, tick)
            values = entry.checkpoint["channel_values"]
            if values["format"] != SNAPSHOT_FORMAT:
                raise InputError(f"The checkpoint at tick {tick} has the unknown format {values['format']}.")
            # Earlier entries may refer to these too, so a later save must not delete them.
            self._first_ticks = {checkpoint_id: -1 for _, checkpoint_id in values["graph_checkpoints"]}
            return SavedEpisode(
                EpisodeSnapshot.model_validate_json(values["snapshot"]),
                [self._load_graph_checkpoint(*reference) for reference in values["graph_checkpoints"]],
            )

    def load_last_episode(self) -> SavedEpisode | None:
        """Return the latest checkpoint, or None if there is none."""
        if not (checkpoints := self.list_checkpoints()):
            return None
        return self.load_episode(checkpoints[-1].tick)

    def save_episode(self, saved: SavedEpisode) -> None:
        """Store `saved`, replacing any checkpoint at its tick. A kill leaves the old one or the new one."""
        snapshot, references = saved.snapshot, []
        with _translate_errors(self._path):
            for namespace, checkpoint, metadata in saved.graph_checkpoints:
                references.append([namespace, checkpoint["id"]])
                if checkpoint["id"] not in self._first_ticks:  # outer graphs rarely advance
                    config = _build_config(checkpoint["id"], namespace)
                    self._saver.put(config, _prune_triggers(checkpoint), metadata, {})
            entry = empty_checkpoint()
            entry["id"] = _format_tick(snapshot.tick)
            entry["channel_values"] = {
                "format": SNAPSHOT_FORMAT,
                "info": [snapshot.tick, snapshot.node, snapshot.caption],
                "snapshot": snapshot.model_dump_json(),
                "graph_checkpoints": references,
            }
            self._saver.put(_build_config(_SNAPSHOT_THREAD), entry, {}, {})
            first_ticks = {each: self._first_ticks.get(each, snapshot.tick) for _, each in references}
            for checkpoint_id, first_tick in self._first_ticks.items():
                if first_tick == snapshot.tick and checkpoint_id not in first_ticks:
                    self._saver.delete_thread(checkpoint_id)  # only the replaced entry referred to it
        self._first_ticks = first_ticks

    def _load_graph_checkpoint(self, namespace: str, checkpoint_id: str) -> GraphCheckpoint:
        stored: CheckpointTuple | None = self._saver.get_tuple(_build_config(checkpoint_id, namespace))
        if stored is None:
            raise InputError(f"Cannot read {self._path}: the graph checkpoint {checkpoint_id} is missing.")
        return GraphCheckpoint(namespace, stored.checkpoint, stored.metadata)


def list_checkpoints(folder: Path | str) -> list[CheckpointInfo]:
    """Return the checkpoints of the run directory `folder`, oldest first. The run may be in progress.

    Raises:
        InputError: Its `checkpoints.sqlite` is missing or damaged.
    """
    with CheckpointStore.open_for_reading(Path(folder), StateSerializer()) as store:
        return store.list_checkpoints()


def has_checkpoints(run_directory: Path) -> bool:
    """Return whether the run has a checkpoint. Raises `InputError` if its database is damaged."""
    path = run_directory / CHECKPOINTS_FILE
    return path.is_file() and path.stat().st_size > 0 and bool(list_checkpoints(run_directory))


def copy_checkpoints(source: Path, destination: Path, last_tick: int, serializer: SerializerProtocol) -> None:
    """Copy the checkpoints up to `last_tick` from the run directory `source` to `destination`."""
    with (
        CheckpointStore.open_for_reading(source, serializer) as original,
        CheckpointStore.open_for_writing(destination, serializer) as copy,
    ):
        for info in original.list_checkpoints():
            if info.tick <= last_tick:
                copy.save_episode(original.load_episode(info.tick))


def _build_config(thread_id: str, namespace: str = "", checkpoint_id: str | None = None) -> RunnableConfig:
    return {
        "configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    }


def _format_tick(tick: int) -> str:
    return f"{tick:09d}"


def _prune_triggers(checkpoint: Checkpoint) -> Checkpoint:
    """Drop the versions of unscheduled nodes, which would grow with a task's finished steps."""
    values = checkpoint["channel_values"]
    versions = {
        channel: version
        for channel, version in checkpoint["channel_versions"].items()
        if channel in values or not channel.startswith(_TRIGGER_PREFIX)
    }
    seen_versions = {
        node: kept
        for node, seen in checkpoint["versions_seen"].items()
        if (kept := {channel: version for channel, version in seen.items() if channel in versions})
    }
    return {**checkpoint, "channel_versions": versions, "versions_seen": seen_versions}


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        error_code = getattr(error, "sqlite_errorcode", 0)  # unset if Python's module raised the error
        if error_code & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise ServiceError(f"Cannot write {path}: {error}.") from None
        raise InputError(f"Cannot read {path}: {error}.") from None


@contextmanager
def _translate_read_errors(path: Path) -> Iterator[None]:
    """SQLite has no checksums, so a damaged row can raise any exception while it is decoded."""
    try:
        with _translate_errors(path):
            yield
    except (InputError, ServiceError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {path}: {type(error).__name__}: {error}.") from None
