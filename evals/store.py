"""An eval's output directory: `eval.json`, and an atomically written run directory for each episode."""

import json
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from filelock import FileLock, Timeout
from pydantic import BaseModel, SerializerFunctionWrapHandler, field_serializer

from rocket_agent.config.redaction import redact_strings
from rocket_agent.errors import InputError
from rocket_agent.evals.fingerprint import MISSING_FINGERPRINT, Fingerprint, StaleResultsError
from rocket_agent.evals.input_tracking import LoadedInputs
from rocket_agent.evals.suite import Suite
from rocket_agent.evals.tables import Group
from rocket_agent.evals.task_differences import list_task_differences
from rocket_agent.runs.files import is_empty_directory, read_model, translate_write_errors, write_atomically
from rocket_agent.runs.recorder import RESULT_FILE, get_package_versions
from rocket_agent.runs.result import Result
from rocket_agent.settings import ASSIST_NAMES, Settings
from rocket_agent.tasks import Task

MANIFEST_FILE, EPISODES_DIRECTORY = "eval.json", "episodes"
WORLD_ASSIGNMENT_CHANGE = "a seed selects other worlds, because only one eval gives each task its own"


class EpisodeKey(NamedTuple):
    task: str
    seed: int


Results: TypeAlias = dict[EpisodeKey, Result]


class Manifest(BaseModel):
    """The content of `eval.json`: the settings and tasks of every stored episode, without secrets."""

    format: Literal[1, 2, 3] = 3
    suite: str
    settings: Settings
    versions: dict[str, str]
    tasks: list[Task]
    fingerprint: Fingerprint | None = None  # absent in format 1
    # These three are absent before format 3, and mean what they do in `Suite`.
    groups: dict[str, Group] = {}
    caveats: tuple[str, ...] = ()
    has_separate_worlds: bool = False

    @field_serializer("tasks", mode="wrap", when_used="json")
    def _redact_tasks(self, tasks: list[Task], serialize: SerializerFunctionWrapHandler) -> Any:
        return redact_strings(serialize(tasks))


def is_modified_externally(result: Result) -> bool:
    """Return whether a person guided the episode of `result` or resumed it, which an eval never does."""
    return "guide" in result.parts or result.resumed_at is not None


def flatten_settings(settings: Settings, price_names: Collection[str] | None = None) -> dict[str, Any]:
    """Return the `settings` that can change a result, keyed as `tracker` and `tracker.size`.

    The stack is omitted, because it only provides defaults. `price_names` selects prices; None selects all.
    """
    redacted = settings.to_redacted_dict()
    options = {
        f"{kind}.{name}": value
        for kind, values in redacted["options"].items()
        for name, value in values.items()
    }
    parts = {kind: redacted[kind] for kind in settings.parts}
    prices = {
        f"prices.{name}": list(price)
        for name, price in settings.prices.items()
        if price_names is None or name in price_names
    }
    return parts | {"assists": format_assists(settings.assists)} | dict(sorted((options | prices).items()))


def format_assists(assists: Collection[str]) -> str:
    """Return the enabled `assists` as `--assists` takes them: `all`, `none`, or comma-separated names."""
    return "all" if set(assists) == set(ASSIST_NAMES) else ",".join(assists) or "none"


def list_setting_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Describe each entry that differs between the flattened settings `old` and `new`.

    Values are compared as text, because `--set` passes a string where a config file passes a number.
    """
    old_values, new_values = (
        {name: value if isinstance(value, str) else json.dumps(value) for name, value in settings.items()}
        for settings in (old, new)
    )
    return [
        f"{name} was {old_values.get(name, 'unset')} and is now {new_values.get(name, 'unset')}"
        for name in old_values | new_values
        if old_values.get(name) != new_values.get(name)
    ]


@contextmanager
def lock_output_directory(directory: Path, marker_file: str) -> Iterator[None]:
    """Create `directory` if needed, and lock it against other processes.

    Raises:
        InputError: It is locked, or is neither empty nor contains `marker_file`.
    """
    with translate_write_errors(directory):
        if not ((directory / marker_file).exists() or is_empty_directory(directory)):
            raise InputError(f"{directory} is in use for something else. Choose a new or empty directory.")
        directory.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(directory / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another eval is writing to {directory}.") from None
    with lock:
        yield


class EvalStore:
    """Reads and writes the eval in `directory`. Raises `InputError` if it has no valid `eval.json`."""

    def __init__(self, directory: Path | str) -> None:
        self.directory = Path(directory)
        if not (self.directory / MANIFEST_FILE).is_file():
            raise InputError(f"{directory} is not an eval's output: it has no {MANIFEST_FILE}.")
        self.manifest = read_model(Manifest, self.directory / MANIFEST_FILE)

    @classmethod
    @contextmanager
    def open_for_writing(cls, directory: Path, suite: Suite, settings: Settings) -> Iterator[Self]:
        """Lock `directory`, and yield a store for adding episodes of `suite` with `settings`.

        Raises:
            InputError: It has results of other settings or code. New tasks and seeds are allowed.
        """
        fingerprint = Fingerprint.from_settings(settings, suite.tasks)
        manifest = Manifest(
            suite=suite.name,
            settings=settings.to_redacted_dict(),
            versions=get_package_versions(),
            tasks=list(suite.tasks),
            fingerprint=fingerprint,
            groups=dict(suite.groups),
            caveats=suite.caveats,
            has_separate_worlds=suite.has_separate_worlds,
        )
        with lock_output_directory(directory, MANIFEST_FILE):
            if (directory / MANIFEST_FILE).exists():
                manifest = cls(directory)._merge_manifest(manifest, fingerprint)
            write_atomically(directory / MANIFEST_FILE, manifest.model_dump_json(indent=2) + "\n")
            yield cls(directory)

    def find_changes(self, settings: Settings, tasks: Iterable[Task], fingerprint: Fingerprint) -> list[str]:
        """Describe how `settings`, `tasks` and their `fingerprint` differ from the stored ones."""
        old, new = self.manifest.settings, settings
        price_names = (
            self._select_applicable_prices(old.prices | new.prices) if old.prices != new.prices else ()
        )
        changes = list_setting_changes(flatten_settings(old, price_names), flatten_settings(new, price_names))
        return changes + self.find_input_changes(tasks, fingerprint)

    def find_input_changes(self, tasks: Iterable[Task], fingerprint: Fingerprint) -> list[str]:
        """Like `find_changes`, without comparing the parts and their options."""
        stored_tasks = {task.name: task for task in self.manifest.tasks}
        changes = [
            f"the task {task.name} has changed ({difference})"
            for task in tasks
            for difference in list_task_differences(stored_tasks.get(task.name, task), task)
        ]
        if self.manifest.fingerprint is None:
            return [*changes, MISSING_FINGERPRINT]
        return changes + self.manifest.fingerprint.find_changes(fingerprint)

    def has_only_errors(self) -> bool:
        """Return whether every stored episode, if there is any, is readable and ended in an error."""
        with suppress(InputError):
            results = map(self._read_result, self.list_keys())
            return all(result.outcome == "error" and not is_modified_externally(result) for result in results)
        return False

    def record_inputs(self, loaded: LoadedInputs) -> None:
        """Add what a worker has `loaded` to the fingerprint. Raises `InputError` if they conflict."""
        assert self.manifest.fingerprint, "the store must be opened with `open_for_writing`"
        updated = self.manifest.fingerprint.model_copy(deep=True)
        updated.add_loaded(loaded)
        if updated != self.manifest.fingerprint:
            self.manifest.fingerprint = updated
            write_atomically(self.directory / MANIFEST_FILE, self.manifest.model_dump_json(indent=2) + "\n")

    def get_episode_directory(self, key: EpisodeKey) -> Path:
        """Return the run directory of the episode `key`, which need not exist."""
        return self.directory / EPISODES_DIRECTORY / key.task / str(key.seed)

    def list_keys(self) -> list[EpisodeKey]:
        """Return the key of every stored episode, ordered by task and then seed."""
        directories = {
            task.name: self.directory / EPISODES_DIRECTORY / task.name for task in self.manifest.tasks
        }
        return [
            EpisodeKey(name, seed)
            for name, directory in directories.items()
            for seed in sorted(int(path.name) for path in directory.glob("*") if path.name.isdecimal())
        ]

    def load_results(self, suite: Suite | None = None) -> Results:
        """Return the stored results, or only those of the tasks and seeds of `suite`.

        An episode that was guided or resumed outside the eval is returned as an `error`.
        """
        keys = self.list_keys()
        if suite:
            names = {task.name for task in suite.tasks}
            keys = [key for key in keys if key.task in names and key.seed in suite.seeds]
        return {key: self._load_result(key) for key in keys}

    def load_reusable_results(self, keys: Iterable[EpisodeKey]) -> Results:
        """Return the results of `keys`, except those that are missing, damaged or errors."""
        return {
            key: each for key, each in self.load_readable_results(keys).items() if each.outcome != "error"
        }

    def load_readable_results(self, keys: Iterable[EpisodeKey]) -> Results:
        """Return the results of `keys`, except those that are missing or damaged."""
        results = {}
        for key in keys:
            with suppress(InputError):
                results[key] = self._load_result(key)
        return results

    def save_episode(self, key: EpisodeKey, result: Result, files: Mapping[str, bytes]) -> None:
        """Store `result` and `files` as the episode `key`, atomically, by renaming a staging directory."""
        episode_directory = self.get_episode_directory(key)
        staging_directory = episode_directory.with_name(".partial")
        shutil.rmtree(staging_directory, ignore_errors=True)
        with translate_write_errors(episode_directory):
            if self._is_modified_externally(key):  # keep a guided run, unscored
                episode_directory.rename(
                    episode_directory.with_name(f"{key.seed}-resumed-{secrets.token_hex(3)}")
                )
            if episode_directory.exists():
                shutil.rmtree(episode_directory.rename(staging_directory))
            staging_directory.mkdir(parents=True)
            for name, content in {
                **files,
                RESULT_FILE: result.model_dump_json(indent=2).encode() + b"\n",
            }.items():
                (staging_directory / name).write_bytes(content)
            staging_directory.rename(episode_directory)

    def _select_applicable_prices(self, price_names: Iterable[str]) -> list[str]:
        """Return those of `price_names` that can apply to the tokens of a reusable episode.

        A server may report the requested model with a suffix, such as a date.
        """
        models = {
            (kind, result.parts.get(kind, "").partition(":")[2])
            for result in self.load_reusable_results(self.list_keys()).values()
            for kind in result.tokens
        }
        return [
            name
            for name in price_names
            if any(name == kind or name.startswith(model) for kind, model in models)
        ]

    def _load_result(self, key: EpisodeKey) -> Result:
        result = self._read_result(key)
        if is_modified_externally(result):
            reason = "The episode was guided or resumed outside the eval, so it is not the agent's result."
            return result.model_copy(update={"outcome": "error", "reason": reason})
        return result

    def _is_modified_externally(self, key: EpisodeKey) -> bool:
        with suppress(InputError):
            return is_modified_externally(self._read_result(key))
        return False

    def _read_result(self, key: EpisodeKey) -> Result:
        try:
            return read_model(Result, self.get_episode_directory(key) / RESULT_FILE)
        except InputError as error:
            raise InputError(f"{error} Delete its directory, or run the eval on that seed again.") from None

    def _merge_manifest(self, new: Manifest, fingerprint: Fingerprint) -> Manifest:
        old = self.manifest
        changes = self.find_changes(new.settings, new.tasks, fingerprint)
        if old.has_separate_worlds != new.has_separate_worlds:
            changes.append(WORLD_ASSIGNMENT_CHANGE)
        if old.fingerprint and not changes:
            tasks = {task.name: task for task in (*old.tasks, *new.tasks)}
            if len(tasks) > len(old.tasks):
                old.fingerprint.merge_fingerprint(fingerprint)
            return new.model_copy(update={"tasks": list(tasks.values()), "fingerprint": old.fingerprint})
        if not self.has_only_errors():
            raise StaleResultsError(self.directory, changes)
        # Every stored episode is an error, as after a mistyped option, so no result is lost.
        shutil.rmtree(self.directory / EPISODES_DIRECTORY, ignore_errors=True)
        return new
