"""A sweep's directory: `sweep.json`, and one eval for each variant in a subdirectory."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator

from rocket_agent.evals.fingerprint import Fingerprint, StaleResultsError
from rocket_agent.evals.store import (
    MANIFEST_FILE,
    EvalStore,
    flatten_settings,
    list_setting_changes,
    lock_output_directory,
)
from rocket_agent.evals.suite import Suite
from rocket_agent.runs.files import read_model, write_atomically
from rocket_agent.settings import Settings

SWEEP_FILE = "sweep.json"
_MAX_NAME_LENGTH = 100


class Sweep(BaseModel):
    """The content of `sweep.json`."""

    format: Literal[1, 2] = 2
    base: dict[str, Any]  # the flattened settings
    variants: dict[str, Annotated[str, Field(pattern=r"^[\w=+-][\w.=+-]*$")]]  # subdirectories, by label

    @field_validator("variants", mode="before")
    @classmethod
    def _migrate_format_1(cls, variants: Any) -> Any:
        """Format 1 lists only the labels, and appends a hash to a name in which characters were replaced."""
        if not isinstance(variants, list):
            return variants
        names = {}
        for label in map(str, variants):
            name, digest = _sanitize_label(label), hashlib.sha256(label.encode()).hexdigest()[:6]
            names[label] = name if name == label.replace(", ", "+") else f"{name}-{digest}"
        return names


def _sanitize_label(label: str) -> str:
    return re.sub(r"^\.|[^a-z0-9_.=+-]", "-", label.replace(", ", "+"))[:_MAX_NAME_LENGTH]


def list_variant_directories(directory: Path, new_labels: Iterable[str] = ()) -> dict[str, Path]:
    """Return the directory of each variant that has started in `directory`, and of each of `new_labels`.

    A plain eval has the one label "", whose directory is `directory` itself.
    """
    is_sweep = (directory / SWEEP_FILE).is_file()
    names = read_model(Sweep, directory / SWEEP_FILE).variants if is_sweep else {"": ""}
    names = {label: name for label, name in names.items() if (directory / name / MANIFEST_FILE).exists()}
    for label in new_labels:
        stem = re.sub("-+", "-", _sanitize_label(label.lower())).rstrip(".")
        candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        names.setdefault(label, next(name for name in candidates if name not in names.values()))
    return {label: directory / name for label, name in names.items()}


def open_evals(*directories: Path) -> dict[str, EvalStore]:
    """Return each eval in `directories` by its directory's name, and each variant of a sweep by its label.

    Raises:
        InputError: A directory holds neither an eval nor a sweep.
    """
    stores = []
    for directory in directories:
        for label, path in (list_variant_directories(directory) or {"": directory}).items():
            stores.append((label or directory.resolve().name, EvalStore(path)))
    label_counts, labelled = Counter(label for label, _ in stores), {}
    for number, (label, store) in enumerate(stores, 1):
        label = label if label_counts[label] == 1 else str(store.directory)
        labelled[f"{label} ({number})" if label in labelled else label] = store
    return labelled


@contextmanager
def open_sweep(directory: Path, base: Settings, labels: Iterable[str]) -> Iterator[dict[str, Path]]:
    """Lock the sweep in `directory`, add the variants `labels`, and yield every variant's directory.

    Raises:
        InputError: The directory is in use, or its variants were derived from settings other than `base`.
    """
    base_settings = flatten_settings(base, price_names=())  # each variant checks the prices that it used
    with lock_output_directory(directory, SWEEP_FILE):
        if list_variant_directories(directory):
            stored = read_model(Sweep, directory / SWEEP_FILE)
            if changes := list_setting_changes(stored.base, base_settings):
                raise StaleResultsError(directory, changes)
        paths = list_variant_directories(directory, labels)
        sweep = Sweep(base=base_settings, variants={label: path.name for label, path in paths.items()})
        write_atomically(directory / SWEEP_FILE, sweep.model_dump_json(indent=2) + "\n")
        yield paths


def require_current_results(directory: Path, suite: Suite, variants: Mapping[str, Settings]) -> None:
    """Check, without writing, that the eval or sweep in `directory` can be continued.

    Args:
        directory: The output directory, which need not exist.
        suite: The tasks to play.
        variants: The settings by label. A plain eval has the one label "".

    Raises:
        StaleResultsError: A stored variant, requested or not, has results of other tasks, code or weights.
    """
    for label, path in list_variant_directories(directory).items():
        store, settings = EvalStore(path), variants.get(label, next(iter(variants.values())))
        fingerprint = Fingerprint.from_settings(settings, suite.tasks)
        if label in variants:
            changes = store.find_changes(settings, suite.tasks, fingerprint)
        else:
            changes = store.find_input_changes(suite.tasks, fingerprint)
        if changes and not store.has_only_errors():
            raise StaleResultsError(store.directory, changes)
