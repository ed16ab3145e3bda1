"""`--overwrite`, for the commands that write to a path that the user specifies."""

from pathlib import Path
from typing import Annotated

import typer

from rocket_agent.errors import InputError

OverwriteFlag = Annotated[bool, typer.Option("--overwrite", help="Replace the output file if it exists.")]


def check_overwrite(path: Path, overwrite: bool) -> None:
    """Raise `InputError` if `path` is an existing file that has content and `overwrite` is false."""
    if not overwrite and path.is_file() and path.stat().st_size:
        raise InputError(f"{path} already exists. Name another file, or pass --overwrite to replace it.")
