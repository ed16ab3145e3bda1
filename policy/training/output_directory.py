"""Output directories of demonstrations and training runs, which resume only with their original settings."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import RootModel

from rocket_agent.errors import InputError
from rocket_agent.runs.files import read_model, translate_write_errors, write_atomically
from rocket_agent.runs.recorder import require_unused_directory

_FORMAT = 1
_StoredSettings = RootModel[dict[str, Any]]


def initialize_output_directory(directory: Path, settings: Mapping[str, Any]) -> None:
    """Create `directory` and store `settings` in it, or verify that it has the same `settings`.

    Raises:
        InputError: `directory` has other settings or unrelated files, or is not writable.
    """
    settings_path, text = directory / "training.json", json.dumps({"format": _FORMAT, **settings}) + "\n"
    if not settings_path.exists():
        require_unused_directory(directory)
        with translate_write_errors(directory):
            directory.mkdir(parents=True, exist_ok=True)
        write_atomically(settings_path, text)
    elif (stored := read_model(_StoredSettings, settings_path).root) != json.loads(text):
        raise InputError(
            f"{directory} was started with other settings: {json.dumps(stored)}. Choose a new directory."
        )
