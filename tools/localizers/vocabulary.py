"""Checks a target description against a localizer's vocabulary, without building it or importing torch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from rocket_agent import registry
from rocket_agent.errors import InputError
from rocket_agent.tools.localizers.query import parse_query

WEIGHTS = Path(__file__).parent / "weights" / "pixels.safetensors"
BUILTIN_WEIGHTS = WEIGHTS.with_name("builtin.safetensors")  # more accurate on the built-in textures
WEIGHTS_FORMAT = "2"
_READABLE_FORMATS = "1", WEIGHTS_FORMAT


def read_labels(path: Path, key: str = "labels") -> tuple[str, ...]:
    """Return the class names under `key` in the header of the `pixels` weights at `path`.

    Raises:
        InputError: The file is unreadable or has another format.
    """
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot load `pixels` weights from {path}: {error}") from None
    if metadata.get("format") not in _READABLE_FORMATS or "labels" not in metadata:
        raise InputError(f"{path} does not hold `pixels` weights of format {' or '.join(_READABLE_FORMATS)}.")
    return tuple(json.loads(metadata.get(key, "[]")))


def check_target(spec: str, options: Mapping[str, Any], description: str) -> None:
    """Raise `InputError` if the localizer `spec`, built with `options`, could never find `description`.

    `pixels`, `oracle` and `unreliable` around either have a fixed vocabulary. Any other localizer passes.
    """
    part_spec = registry.resolve_part_spec("localizer", spec)
    match part_spec.module:
        case ".tools.localizers.error_injection":
            check_target(part_spec.argument or options.get("inner", "pixels"), options, description)
        case ".tools.localizers.pixels":
            parse_query(
                description, read_labels(Path(part_spec.argument or options.get("weights") or WEIGHTS))
            )
        case ".tools.localizers.oracle":
            world_class: Any = registry.load_factory("world", "voxel")  # the only world with ground truth
            parse_query(description, tuple(world_class.label_names))
