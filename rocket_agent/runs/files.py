"""Helpers for the files that runs and checkpoints store."""

import errno
import os
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError, ServiceError

Model = TypeVar("Model", bound=BaseModel)
RUNS_DIRECTORY = Path("runs")
_DISK_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` to `ServiceError` (disk failure) or `InputError`, with `path` in the message."""
    try:
        yield
    except OSError as error:
        error_type = ServiceError if error.errno in _DISK_ERRNOS else InputError
        raise error_type(f"Cannot write {path}: {error.strerror or error}.") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write `content` to `path`. After a crash or a full disk, the file is complete or unchanged."""
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")
    try:
        with translate_write_errors(path):
            temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
            temporary_path.replace(path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def generate_run_path(goal: str, root: Path = RUNS_DIRECTORY) -> Path:
    """Return a new path under `root`, named with the time, a random suffix and the words of `goal`."""
    words = re.findall(r"[a-z0-9]+", redact_secrets(goal).lower()[:40])
    return root / "-".join([f"{datetime.now():%Y%m%d-%H%M%S}", secrets.token_hex(3), *words])


def is_empty_directory(directory: Path) -> bool:
    """Return whether `directory` is absent or contains only hidden files, such as `.gitkeep`."""
    return not directory.exists() or (
        directory.is_dir() and all(path.name[0] == "." for path in directory.iterdir())
    )


def read_model(model: type[Model], path: Path) -> Model:
    """Parse the JSON file at `path` as `model`. Raises `InputError` if it is unreadable or invalid."""
    try:
        return model.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        raise InputError(
            f"{path} is damaged, or from another version: {format_validation_error(error)}."
        ) from None


def format_validation_error(error: ValidationError) -> str:
    """Return the locations and messages in `error` on one line."""
    return "; ".join(": ".join([*map(str, detail["loc"]), detail["msg"]]) for detail in error.errors())
