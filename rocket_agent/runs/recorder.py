"""Writes a run directory during an episode, and reads a complete or interrupted one."""

import json
import os
import platform
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, field_validator
from pydantic_core import to_jsonable_python

from rocket_agent.config.redaction import HIDDEN, redact_secrets, redact_strings, was_redacted
from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Interaction, Mask, Point
from rocket_agent.runs.events import TRACE_FORMAT
from rocket_agent.runs.files import is_empty_directory, read_model, translate_write_errors, write_atomically
from rocket_agent.runs.overlay import annotate_frame
from rocket_agent.runs.replay_log import REPLAY_LOG_FILE, ReplayLogWriter
from rocket_agent.runs.result import Result
from rocket_agent.runs.video import VideoWriter
from rocket_agent.settings import ASSIST_NAMES, AssistName, Settings
from rocket_agent.tasks import Task
from rocket_agent.tasks.callables import resolve_file_reference

SETTINGS_FILE = "settings.json"
TRACE_FILE = "trace.jsonl"
VIDEO_FILE = "video.mp4"
MAP_FILE = "map.png"
RESULT_FILE = "result.json"
CHECKPOINTS_FILE = "checkpoints.sqlite"
VideoMode: TypeAlias = bool | Literal["deferred"]  # a deferred video is rendered later, from a replay log
_LOCK_FILE = ".lock"
_PENDING_SETTINGS_FILE = f".{SETTINGS_FILE}.draft"  # written first, and renamed after initialization
_PACKAGES = (
    "rocket-agent",
    "langgraph",
    "langchain-openai",
    "numba",
    "numpy",
    "timm",
    "torch",
    "transformers",
)


class Segment(BaseModel):
    """The configuration of a run up to `until_tick`, when a fork or a resume changed it."""

    until_tick: int
    parts: dict[str, str]
    options: dict[str, dict[str, Any]]
    paths: dict[str, str]
    max_ticks: int | None
    assists: tuple[AssistName, ...] = ASSIST_NAMES


class RunMetadata(BaseModel):
    """The configuration that a run was started with, without secrets."""

    format: Literal[1, 2] = 2
    trace_format: int = Field(TRACE_FORMAT, le=TRACE_FORMAT)
    goal: str
    seed: int
    started: datetime
    parts: dict[str, str]  # as played, so a part that was passed as an object is named by its class
    settings: Settings
    versions: dict[str, str]
    video: VideoMode = True
    task: Task | None = None  # None if the caller's own code played, which cannot be resumed
    forked_from: str | None = None
    # Format 1 lacks these.
    working_directory: str | None = None  # from which plug-in modules were imported
    paths: dict[str, str] = {}  # the absolute form of each relative path, by `KIND` or `KIND.OPTION`
    history: list[Segment] = []  # oldest first; `parts` and `settings` apply after the last
    max_cost: float | None = None  # dollars
    has_redacted_arguments: bool | None = None  # whether the stored `task` lacks a step's secret

    @field_validator("parts")
    @classmethod
    def _add_default_graph(cls, parts: dict[str, str]) -> dict[str, str]:
        return {**parts, "graph": parts.get("graph", "default")}  # format 1 has no such kind

    @classmethod
    def from_settings(cls, settings: Settings, parts: Mapping[str, str], **fields: Any) -> Self:
        """Return a new run's metadata from `settings` and `parts`, both redacted, and `fields`."""
        redacted = {"settings": settings.to_redacted_dict(), "parts": redact_secrets(parts)}
        metadata = cls(started=datetime.now(UTC), versions=get_package_versions(), **redacted, **fields)
        metadata.has_redacted_arguments = metadata.task is not None and any(
            redact_strings(redact_secrets(step.arguments, keep_plain_keys=True)) != step.arguments
            for _, step in metadata.task.walk_steps()
        )
        return metadata

    def replace_settings(self, settings: Settings, tick: int) -> Self:
        """Return a copy in which `settings` apply from `tick` on, and the previous ones are in `history`."""
        redacted = Settings.model_validate(settings.to_redacted_dict())
        return self.model_copy(update={"format": 2, "settings": redacted, "history": self.get_history(tick)})

    def get_history(self, until_tick: int) -> list[Segment]:
        """Return the segments that played ticks 0 to `until_tick`."""
        current = Segment(
            until_tick=until_tick,
            parts=self.parts,
            options=redact_secrets(self.settings.options),
            paths=self.paths,
            max_ticks=self.task.max_ticks if self.task else None,
            assists=self.settings.assists,
        )
        earlier = [segment for segment in self.history if segment.until_tick < until_tick]
        last = [*self.history, current][len(earlier)]
        return [*earlier, last.model_copy(update={"until_tick": until_tick})]

    def merge_options(
        self, changed: Collection[str], overrides: Mapping[str, Mapping[str, Any]] | None
    ) -> dict[str, dict[str, Any]]:
        """Return the recorded options, except those of the `changed` kinds, updated with `overrides`.

        Raises:
            InputError: A part or an option was not stored, and is not passed again.
        """
        options = {
            kind: dict(values) for kind, values in self.settings.options.items() if kind not in changed
        }
        for kind, name in self.parts.items():
            if kind not in changed and (name != self.settings.parts[kind] or was_redacted(name)):
                raise InputError(f"This run's {kind}, {name}, cannot be built from its name. Pass it again.")
            for option, value in options.get(kind, {}).items():
                if was_redacted(value) and option not in (overrides or {}).get(kind, {}):
                    raise InputError(f"A run directory does not keep {kind}.{option}. Set it again.")
        for kind, values in (overrides or {}).items():
            options.setdefault(kind, {}).update(values)
        return options

    def resolve_task(self, task: Task | None) -> Task:
        """Return `task`, or if it is None the stored task.

        Raises:
            InputError: The stored task is incomplete, or `task` differs from it.
        """
        if self.task is None:
            raise InputError("This run was played by its caller's own graph, and has no checkpoints.")
        stored_task, is_redacted = self._resolve_code_files(self.task), self.has_redacted_arguments
        if is_redacted is None:  # format 1 does not distinguish a redacted secret from a literal `***`
            is_redacted = any(HIDDEN in json.dumps(step.arguments) for _, step in stored_task.walk_steps())
        if task is None:
            if is_redacted:
                raise InputError(
                    "A run directory does not keep a step's secrets. Pass the task itself, in Python."
                )
            return stored_task
        task = self._resolve_code_files(task).override_max_ticks(stored_task.max_ticks)
        actual, expected = (
            redact_strings(json.loads(candidate.serialize_definition())) for candidate in (task, stored_task)
        )
        if not (_is_equal_to_stored(actual, expected) if is_redacted else actual == expected):
            raise InputError("This is not the task that the run was started with.")
        return task

    def _resolve_code_files(self, task: Task) -> Task:
        """Return `task` with its relative `file.py:name` references resolved against `working_directory`."""
        directory = Path(self.working_directory or ".").absolute()
        return task.map_code(lambda code: resolve_file_reference(code, directory))

    def to_json(self) -> str:
        """Return the metadata as JSON text, with secrets redacted."""
        task = self.task and self.task.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(redact_strings(self.model_dump(mode="json") | {"task": task}), indent=2) + "\n"


def _is_equal_to_stored(value: Any, stored: Any) -> bool:
    """Return whether two JSON values are equal wherever `stored` is not redacted."""
    if isinstance(value, dict) and isinstance(stored, dict):
        return value.keys() == stored.keys() and all(
            _is_equal_to_stored(value[key], stored[key]) for key in value
        )
    return stored in (value, HIDDEN)


class Recorder:
    """Writes one run directory, which stays readable if the process is killed."""

    def __init__(self, directory: Path, video: VideoWriter | None) -> None:
        self.directory, self._video = directory, video
        self.replay_log: ReplayLogWriter | None = None
        self._trace = (directory / TRACE_FILE).open("a", buffering=1)

    @classmethod
    def start_run(cls, directory: Path, setup: RunMetadata) -> Self:
        """Return a recorder for the new or empty `directory`, and store `setup` in it."""
        with initialize_run_directory(directory, setup):
            (directory / TRACE_FILE).touch()
        return cls(directory, VideoWriter(directory / VIDEO_FILE) if setup.video is True else None)

    @classmethod
    def resume_run(cls, directory: Path, tick: int, log_sizes: Mapping[str, int], video: bool) -> Self:
        """Truncate the video to `tick` and the logs to `log_sizes`, and return a recorder that appends."""
        with translate_write_errors(directory):
            for name in (RESULT_FILE, MAP_FILE):
                (directory / name).unlink(missing_ok=True)
            for log in _list_logs(directory):  # a truncated log is cut at its last complete line
                os.truncate(log, log.read_bytes().rfind(b"\n", 0, log_sizes.get(log.name, 0)) + 1)
            return cls(
                directory, VideoWriter.open_for_append(directory / VIDEO_FILE, tick) if video else None
            )

    @property
    def log_sizes(self) -> dict[str, int]:
        """The size in bytes of the trace and of each part's call log, by file name."""
        return {log.name: log.stat().st_size for log in _list_logs(self.directory)}

    def get_missing_frame_ticks(self, tick: int) -> range:
        """Return the ticks before `tick` that are missing from the video."""
        return range(self._video.frames if self._video else tick, tick)

    def start_replay_log(self, world_snapshot: Any) -> None:
        """Open `replay_log`, for an episode that starts from `world_snapshot`."""
        with translate_write_errors(self.directory):
            self.replay_log = ReplayLogWriter(self.directory / REPLAY_LOG_FILE, world_snapshot)

    def write_event(self, line: Mapping[str, Any]) -> None:
        """Append `line` to the trace as one JSON line."""
        with translate_write_errors(self.directory):
            self._trace.write(json.dumps(line) + "\n")

    def write_frame(
        self,
        frame: Frame,
        *,
        mask: Mask | None = None,
        interaction: Interaction | None = None,
        point: Point | None = None,
        caption: str = "",
    ) -> None:
        """Annotate `frame` and append it to the video, if one is being recorded."""
        if self._video:
            image = annotate_frame(frame, mask=mask, interaction=interaction, point=point, caption=caption)
            with translate_write_errors(self.directory):
                self._video.write(image)

    def write_map(self, png: bytes) -> None:
        """Store the image `png` as the run's map."""
        with translate_write_errors(self.directory):
            (self.directory / MAP_FILE).write_bytes(png)

    def write_result(self, result: Result) -> None:
        """Finalize the video, then store `result`, so that a directory with a result is complete."""
        self._close_video()
        write_atomically(
            self.directory / RESULT_FILE, json.dumps(result.redact_secrets().model_dump(), indent=2) + "\n"
        )

    def close(self) -> None:
        """Close the video and the trace."""
        with translate_write_errors(self.directory), self._trace:
            self._close_video()

    def _close_video(self) -> None:
        video, self._video = self._video, None
        replay_log, self.replay_log = self.replay_log, None
        if writer := video or replay_log:
            with translate_write_errors(self.directory):
                writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextmanager
def lock_run_directory(directory: Path) -> Iterator[None]:
    """Lock `directory` until the block or the process ends. Raises `InputError` if it is already locked."""
    with translate_write_errors(directory):
        try:
            lock = FileLock(directory / _LOCK_FILE).acquire(timeout=0)
        except Timeout:
            raise InputError(f"{directory} is being played by another process.") from None
    with lock:
        yield


@contextmanager
def initialize_run_directory(directory: Path, setup: RunMetadata) -> Iterator[None]:
    """Create the unused `directory` for the block to fill, then store `setup`. Failure leaves it unused."""
    require_unused_directory(directory)  # first, so that no lock file is left among a user's files
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
    with lock_run_directory(directory), translate_write_errors(directory):
        require_unused_directory(directory)  # again, in case another run initialized it before the lock
        _roll_back_initialization(directory)
        try:
            with translate_write_errors(directory / SETTINGS_FILE):
                (directory / _PENDING_SETTINGS_FILE).write_text(setup.to_json())
            yield
            (directory / _PENDING_SETTINGS_FILE).replace(directory / SETTINGS_FILE)
        finally:
            _roll_back_initialization(directory)


def require_unused_directory(directory: Path) -> None:
    """Raise `InputError` unless `directory` is new, empty or only partially initialized."""
    with translate_write_errors(directory):
        if not (is_empty_directory(directory) or _is_partially_initialized(directory)):
            raise InputError(f"{directory} is already in use. Choose a new or empty directory.")


def _is_partially_initialized(directory: Path) -> bool:
    return (directory / _PENDING_SETTINGS_FILE).exists() and set(directory.glob("[!.]*")) <= set(
        _list_records(directory)
    )


def _roll_back_initialization(directory: Path) -> None:
    if (pending_path := directory / _PENDING_SETTINGS_FILE).exists():
        for path in (*_list_records(directory), pending_path):
            path.unlink()


@cache
def get_package_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that can affect a result."""
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def serialize_trace_event(tick: int, event: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return `event` at `tick` as redacted JSON. `fields` may hold models, dataclasses and NumPy values."""
    line = {"tick": int(tick), "event": event}
    values = to_jsonable_python(dict(fields), inf_nan_mode="null", fallback=_serialize_unknown_value)
    return line | redact_secrets(values, keep_plain_keys=True) | line


def _serialize_unknown_value(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


@dataclass(frozen=True)
class Run:
    """The contents of a run directory, as returned by `read_run`."""

    directory: Path
    setup: RunMetadata
    result: Result | None  # None while it is running, or if it was killed
    video: Path | None

    @property
    def eval_directory(self) -> Path | None:
        """The eval that this run is an episode of, if any."""
        return find_eval_directory(self.directory)

    def events(self) -> Iterator[dict[str, Any]]:
        """Yield the trace events, oldest first, skipping a truncated last line."""
        with (self.directory / TRACE_FILE).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    yield json.loads(line)
                except ValueError:
                    if line.endswith(b"\n"):
                        raise InputError(
                            f"{self.directory / TRACE_FILE}:{number} is not valid JSON."
                        ) from None


def find_eval_directory(run_directory: Path) -> Path | None:
    """Return the eval's directory if `run_directory` is its `episodes/TASK/SEED`, and otherwise None."""
    episodes_directory = run_directory.resolve().parent.parent
    if episodes_directory.name == "episodes" and episodes_directory.with_name("eval.json").is_file():
        return episodes_directory.parent
    return None


def _list_logs(directory: Path) -> list[Path]:
    """Return the paths of the trace and of parts' call logs. Other JSONL files belong to the user."""
    return [*directory.glob(TRACE_FILE), *directory.glob("*_calls.jsonl")]


def _list_records(directory: Path) -> list[Path]:
    """Return the paths of a run's files, including SQLite's, except its settings and result."""
    return [
        *_list_logs(directory),
        *directory.glob(VIDEO_FILE),
        *directory.glob(CHECKPOINTS_FILE),
        *directory.glob(f"{CHECKPOINTS_FILE}-*"),
    ]


def copy_records(source: Path, directory: Path) -> None:
    """Copy the logs and the video of the run in `source` to `directory`."""
    for path in (*_list_logs(source), *source.glob(VIDEO_FILE)):
        shutil.copyfile(path, directory / path.name)


def read_run(folder: Path | str) -> Run:
    """Return the run in the directory `folder`. Raises `InputError` if it is not a readable run."""
    folder = Path(folder)
    if _is_partially_initialized(folder):
        raise InputError(f"The run in {folder} never began. Start it again: the directory counts as empty.")
    for name in (SETTINGS_FILE, TRACE_FILE):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not a run directory: it has no {name}.")
    video = folder / VIDEO_FILE
    return Run(
        folder,
        read_model(RunMetadata, folder / SETTINGS_FILE),
        _read_result(folder / RESULT_FILE),
        video if video.exists() and video.stat().st_size else None,
    )


def _read_result(path: Path) -> Result | None:
    """Return the result at `path`. A missing or truncated file gives None, so the run can be resumed."""
    try:
        json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return read_model(Result, path)
