"""Resolves the relative paths in settings, so that a run can be rebuilt in another working directory."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from rocket_agent import registry
from rocket_agent.settings import Settings


def resolve_paths(settings: Settings, kind: str) -> dict[str, str]:
    """Return the absolute form of each existing relative path that the part `kind` is given.

    The keys are `KIND` for the part's argument and `KIND.OPTION` for an option.
    """
    spec = settings.parts[kind]
    parameters = inspect.signature(registry.load_factory(kind, spec)).parameters
    candidates = {
        kind: (registry.resolve_part_spec(kind, spec).argument, next(iter(parameters.values()), None))
    }
    for option, value in settings.options.get(kind, {}).items():
        candidates[f"{kind}.{option}"] = value, parameters.get(option)
    return {
        name: str(Path(value).resolve())
        for name, (value, parameter) in candidates.items()
        if _is_relative_path(value, parameter)
    }


def apply_paths(settings: Settings, paths: Mapping[str, str]) -> Settings:
    """Return `settings` with the arguments and options in `paths` replaced by those absolute paths."""
    parts, options = settings.parts, {kind: dict(values) for kind, values in settings.options.items()}
    for name, path in paths.items():
        kind, _, option = name.partition(".")
        if option:
            options.setdefault(kind, {})[option] = path
        else:
            parts[kind] = (
                parts[kind].strip().removesuffix(registry.resolve_part_spec(kind, parts[kind]).argument)
                + path
            )
    return settings.model_copy(update={**parts, "options": options})


def _is_relative_path(value: Any, parameter: inspect.Parameter | None) -> bool:
    if not isinstance(value, str | PurePath) or Path(value).is_absolute():
        return False
    if not os.path.exists(value):  # noqa: PTH110 (Path.exists raises for text that is too long for a name)
        return False
    # A bare word such as `cpu` may equal a directory's name by coincidence.
    return (
        isinstance(value, PurePath)
        or (parameter is not None and "Path" in str(parameter.annotation))
        or "/" in value
        or Path(value).is_file()
        or Path(value, "config.json").is_file()
    )
