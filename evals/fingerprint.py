"""The fingerprint of stored episodes: what decided their results, besides settings and task definitions."""

import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import BaseModel

from rocket_agent import registry
from rocket_agent.config.redaction import is_secret
from rocket_agent.errors import InputError
from rocket_agent.evals import digests
from rocket_agent.evals.input_tracking import LoadedInputs, is_hub_path, is_installed_path
from rocket_agent.runs.recorder import get_package_versions
from rocket_agent.settings import Settings
from rocket_agent.tasks import Task
from rocket_agent.tasks.callables import get_callable_name

MISSING_FINGERPRINT = "it was stored by 0.1.0 without a fingerprint, so its code and weights are unknown"
_MAX_LISTED_CHANGES = 8
_SERVER_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_VARIABLE_READ = re.compile(r"""(?:environ\s*\[|environ\.get\s*\(|getenv\s*\()\s*["'](\w+)["']""")
_IMPORT = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
# Native libraries open these formats, which raises no audit event.
_WEIGHTS_SUFFIXES = ("safetensors", "onnx", "gguf", "pt", "pth", "h5")
_WEIGHTS_LITERAL = re.compile(rf"""["']([^"'\n]+\.(?:{"|".join(_WEIGHTS_SUFFIXES)}))["']""")


class StaleResultsError(InputError):
    """A directory holds results that the current settings, tasks or code would not reproduce."""

    def __init__(self, directory: Path, changes: Sequence[str]) -> None:
        self.summary = f"{directory} was made with other settings or code: {summarize_changes(changes)}."
        super().__init__(f"{self.summary} Give --out another directory.")


def summarize_changes(changes: Sequence[str]) -> str:
    """Join the first few `changes` into one line, and count the others."""
    omitted_count = len(changes) - _MAX_LISTED_CHANGES
    return "; ".join(changes[:_MAX_LISTED_CHANGES]) + (f"; and {omitted_count} more" * (omitted_count > 0))


class Fingerprint(BaseModel):
    """Digests by name. It starts with what the settings name, and gains what the workers load."""

    sources: dict[str, str] = {}  # this package's code, data and weights
    versions: dict[str, str] = {}  # of Python and the numerical dependencies; not digests
    libraries: dict[str, str] = {}  # versions of the installed packages that user code imports
    modules: dict[str, str] = {}
    module_paths: dict[str, str] = {}
    files: dict[str, str] = {}
    directories: dict[str, str] = {}  # of their file names
    variables: dict[str, str] = {}
    objects: dict[str, str] = {}  # options and steps given as Python objects
    outputs: list[str] = []  # paths that the parts write, which are therefore no inputs

    @classmethod
    def from_settings(cls, settings: Settings, tasks: Sequence[Task]) -> Self:
        """Return the fingerprint of what is known from `settings` and `tasks` before any episode."""
        fingerprint = cls(sources=digests.digest_package_sources(), versions=get_package_versions())
        for kind, spec in settings.parts.items():
            fingerprint._add_value(kind, registry.resolve_part_spec(kind, spec).argument)
            for name, value in settings.options.get(kind, {}).items():
                fingerprint._add_value(f"{kind}.{name}", value)
        has_user_code = bool(list_plugin_modules(settings, tasks))
        for task in tasks:
            for keys, step in task.walk_steps():
                if step.code:
                    has_user_code = True
                    label = ".".join(map(str, (task.name, *keys)))
                    fingerprint._add_value(label, step.arguments)
                    location = get_callable_name(step.code).rpartition(":")[0]
                    fingerprint._add_value(label, location if isinstance(step.code, str) else step.code)
        is_chat_planner = settings.planner.partition(":")[0].strip().lower() == "openai"
        if has_user_code or (is_chat_planner and not settings.options.get("planner", {}).get("base_url")):
            fingerprint.variables |= {name: digests.digest_variable(name) for name in _SERVER_VARIABLES}
        return fingerprint

    def find_changes(self, current: "Fingerprint") -> list[str]:
        """Describe each recorded input that differs now. `current` is a new `from_settings` result."""
        module_paths = {
            name: digests.find_module_file(name) or Path(path) for name, path in self.module_paths.items()
        }
        moved_directories = {
            Path(self.module_paths[name]).parent: path.parent
            for name, path in module_paths.items()
            if path != Path(self.module_paths[name])
        }
        file_paths = {name: _relocate_path(Path(name), moved_directories) for name in self.files}
        observed = Fingerprint(
            sources=current.sources,
            versions=current.versions,
            objects=current.objects,
            libraries={name: digests.get_library_version(name) for name in self.libraries},
            modules={name: digests.digest_file(path) for name, path in module_paths.items()},
            files={
                name: digests.digest_file(path)
                for name, path in file_paths.items()
                if path.exists() or not is_hub_path(path)  # `add_loaded` checks a model's next download
            },
            directories={name: digests.digest_directory(Path(name)) for name in self.directories},
            variables={name: digests.digest_variable(name) for name in self.variables},
        )
        return self.list_differences(observed)

    def list_differences(self, other: "Fingerprint") -> list[str]:
        """Describe each input that this fingerprint and `other` record differently."""
        differences = []
        for template, before, after in (
            ("the module {} has changed", self.modules, other.modules),
            ("the file {} has changed", self.files, other.files),
            ("the directory {} has gained or lost files", self.directories, other.directories),
            ("the environment variable {} has changed", self.variables, other.variables),
            ("the object given as {} has changed", self.objects, other.objects),
            ("{} was {} and is now {}", self.versions | self.libraries, other.versions | other.libraries),
        ):
            differences += [
                template.format(name, value, after[name])
                for name, value in before.items()
                if after.get(name, value) != value
            ]
        return differences + [
            f"{name} has changed"
            for name in self.sources | other.sources
            if self.sources.get(name) != other.sources.get(name)
        ]

    def merge_fingerprint(self, other: "Fingerprint") -> None:
        """Add the inputs that only `other` records, and drop those that either lists as outputs."""
        for field, entries in other:
            if isinstance(entries, dict):
                setattr(self, field, entries | getattr(self, field))
        self._drop_outputs({*self.outputs, *other.outputs})

    def add_loaded(self, loaded: LoadedInputs) -> None:
        """Add what a worker has `loaded`.

        Raises:
            InputError: The worker loaded another version of a recorded input.
        """
        self._drop_outputs({*self.outputs, *loaded.written_paths})
        # A path that exists only on a Ray node could not be checked later.
        modules = {name: entry for name, entry in loaded.modules.items() if Path(entry[0]).is_file()}
        addition = Fingerprint(
            sources=loaded.sources,
            modules={name: digest for name, (_, digest) in modules.items()},
            module_paths={name: path for name, (path, _) in modules.items()},
            files={path: digest for path, digest in loaded.files.items() if Path(path).is_file()},
        )
        if changes := self.list_differences(addition):
            raise InputError(
                f"A worker loaded other inputs than the earlier episodes: {summarize_changes(changes)}. "
                "Restore them and repeat the command, or give --out another directory."
            )
        new_paths = [path for name, path in addition.module_paths.items() if name not in self.modules]
        for path in map(Path, [*new_paths, *addition.files.keys() - self.files.keys()]):
            addition._add_references(path)
        self.merge_fingerprint(addition)

    def _add_value(self, label: str, value: Any) -> None:
        """Add the files that an option or argument names, or the digest of an arbitrary object."""
        name = label.rpartition(".")[2]
        if is_secret(name, value) or digests.is_credential_name(name):
            return
        match value:
            case None | bool() | int() | float() | "":
                pass
            case str() | PurePath():
                with suppress(OSError, ValueError, RuntimeError):  # not a valid path
                    self._add_path(Path(value).expanduser())
            case Mapping():
                for key, item in value.items():
                    self._add_value(f"{label}.{key}", item)
            case list() | tuple():
                for index, item in enumerate(value):
                    self._add_value(f"{label}.{index}", item)
            case _:
                self.objects[label] = digests.digest_bytes(pickle.dumps(value))

    def _add_path(self, path: Path) -> None:
        if path.is_dir():
            self.directories[str(path)] = digests.digest_directory(path)
            self.files |= {str(file): digests.digest_file(file) for file in digests.list_input_files(path)}
        elif path.is_file() and not digests.is_credential_file(path):
            self.files[str(path)] = digests.digest_file(path)
            self._add_references(path)

    def _add_references(self, path: Path) -> None:
        """Add the inputs that the file at `path` refers to and that raise no audit event."""
        weights: list[Path] = []
        if path.name == "config.json":
            weights = [file for suffix in _WEIGHTS_SUFFIXES for file in path.parent.glob(f"*.{suffix}")]
        elif path.suffix == ".py":
            source = path.read_text(encoding="utf-8", errors="replace")
            names = _WEIGHTS_LITERAL.findall(source)
            weights = [directory / name for name in names for directory in (path.parent, Path())]
            for name in _VARIABLE_READ.findall(source):
                if not (is_secret(name, None) or digests.is_credential_name(name)):
                    self.variables[name] = digests.digest_variable(name)
            for package in set(_IMPORT.findall(source)) - {"rocket_agent", *get_package_versions()}:
                if (module_file := digests.find_module_file(package)) and is_installed_path(module_file):
                    self.libraries[package] = digests.get_library_version(package)
        self.files |= {str(file): digests.digest_file(file) for file in weights if file.is_file()}

    def _drop_outputs(self, written_paths: set[str]) -> None:
        """Remove the written files, and the listings of the directories that contain them."""
        written = written_paths | {str(Path(path).parent) for path in written_paths}
        outputs = {name for name in (*self.files, *self.directories) if str(Path(name).absolute()) in written}
        self.outputs = sorted({*self.outputs, *(str(Path(name).absolute()) for name in outputs)})
        self.files = {name: digest for name, digest in self.files.items() if name not in outputs}
        self.directories = {name: digest for name, digest in self.directories.items() if name not in outputs}


def list_plugin_modules(settings: Settings, tasks: Iterable[Task] = ()) -> list[str]:
    """Return the modules outside this package that the parts in `settings` and the steps of `tasks` name."""
    names = [registry.resolve_part_spec(kind, spec).module for kind, spec in settings.parts.items()]
    return [name for name in (*names, *list_step_modules(tasks)) if not name.startswith(".")]


def list_step_modules(tasks: Iterable[Task]) -> Iterator[str]:
    """Yield the module of each step in `tasks` whose code is named by module and not by file."""
    for task in tasks:
        for _, step in task.walk_steps():
            if step.code and not (location := get_callable_name(step.code).rpartition(":")[0]).endswith(
                ".py"
            ):
                yield location


def _relocate_path(path: Path, moved_directories: Mapping[Path, Path]) -> Path:
    """Return where a data file is now, if the module beside it is now imported from another directory."""
    for old_directory, new_directory in moved_directories.items():
        if path.is_relative_to(old_directory) and (new_directory / path.relative_to(old_directory)).exists():
            return new_directory / path.relative_to(old_directory)
    return path
