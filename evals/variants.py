"""Expands the axes of a sweep into the settings of each variant."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from rocket_agent import registry
from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.settings import PART_KINDS, STACKS, Settings, read_config_file

MAX_VARIANTS = 256


def expand_sweep(base: Settings, axes: Sequence[str]) -> dict[str, Settings]:
    """Return the settings of each combination of `axes` applied to `base`, keyed by label.

    An axis is text such as `tracker=sam2,oracle`, `tracker.size=256,384`, `assists=none,hopping+pouring` or
    `config=a.yaml,b.yaml`. An option of `base` or of an axis applies to the variants whose part takes it.

    Raises:
        InputError: An axis is invalid or repeated, or there are more than `MAX_VARIANTS` combinations.
    """
    choices = dict(map(_parse_axis, axes))
    if len(choices) < len(axes):
        raise InputError("Each part or option may be swept only once.")
    if math.prod(map(len, choices.values())) > MAX_VARIANTS:
        raise InputError(f"A sweep may have at most {MAX_VARIANTS} combinations.")
    stems = [Path(path).stem for path in choices.get("config", ())]
    variants, file_options = {}, {}
    for values in product(*choices.values()):
        combination, arguments = dict(zip(choices, values, strict=True)), base.model_dump()
        config = read_config_file(Path(combination["config"]).expanduser()) if stems else {}
        _apply_config(arguments, config)
        for name, value in combination.items():
            kind, _, option = name.partition(".")
            if option:
                arguments["options"].setdefault(kind, {})[option] = value
            elif kind != "config":
                arguments[kind] = value.replace("+", ",") if kind == "assists" else value
        if stems and len(set(stems)) == len(stems):
            combination["config"] = Path(combination["config"]).stem
        label = ", ".join(f"{name}={value}" for name, value in redact_secrets(combination).items())
        if label in variants:
            raise InputError(f"The sweep has {label} twice.")
        variants[label], file_options[label] = Settings.from_choices(**arguments), config.get("options", {})
    variants = {
        label: _drop_inapplicable_options(each, variants, file_options[label])
        for label, each in variants.items()
    }
    _reject_shared_api_keys(base, variants)
    return variants


def _reject_shared_api_keys(base: Settings, variants: dict[str, Settings]) -> None:
    """Raise `InputError` if a key of `base` would be sent to the default servers of several providers."""
    for kind, options in base.options.items():
        providers = {
            each.parts[kind].partition(":")[0].lower()
            for each in variants.values()
            if "base_url" not in (values := each.options.get(kind, {}))
            and values.get("api_key_env", "") == options.get("api_key_env")
        }
        if len(providers) > 1:
            raise InputError(
                f"{kind}.api_key_env would send one key to {' and '.join(sorted(providers))}. Give each "
                "variant its own in a config file, with --sweep config=A.yaml,B.yaml."
            )


def _apply_config(arguments: dict[str, Any], config: dict[str, Any]) -> None:
    """Override `arguments` with `config`. Its `stack` replaces the parts that are still defaults."""
    if "stack" in config:
        for kind, default in STACKS[arguments["stack"]].items():
            arguments[kind] = None if arguments[kind] == default else arguments[kind]
    for kind, options in config.get("options", {}).items():
        arguments["options"].setdefault(kind, {}).update(options)
    arguments["prices"] |= config.get("prices", {})
    arguments |= {key: value for key, value in config.items() if key not in ("options", "prices")}


def _drop_inapplicable_options(
    settings: Settings, variants: dict[str, Settings], file_options: dict[str, dict[str, Any]]
) -> Settings:
    """Remove the options that only another variant's part takes. Any other unknown one is refused later."""

    def is_inapplicable(kind: str, name: str) -> bool:
        parts = {variant.parts[kind] for variant in variants.values()}
        if len(parts) == 1 or name in file_options.get(kind, {}):
            return False
        accepting_parts = {part for part in parts if registry.accepts_option(kind, part, name)}
        return bool(accepting_parts) and settings.parts[kind] not in accepting_parts

    options = {
        kind: kept
        for kind, values in settings.options.items()
        if (kept := {name: value for name, value in values.items() if not is_inapplicable(kind, name)})
    }
    return settings.model_copy(update={"options": options})


def _parse_axis(text: str) -> tuple[str, list[str]]:
    name, _, raw_values = text.partition("=")
    kind, dot, option = name.strip().partition(".")
    values = [value.strip() for value in raw_values.split(",")]
    is_known = kind.lower() in PART_KINDS or (kind.lower() in ("assists", "config") and not dot)
    if not is_known or (dot and not option) or not all(values):
        raise InputError(
            "Expected PART=A,B, PART.OPTION=A,B, assists=A,B or config=A.yaml,B.yaml, such as "
            f"tracker=sam2,oracle, for {name!r}."
        )
    return kind.lower() + dot + option.replace("-", "_"), values
