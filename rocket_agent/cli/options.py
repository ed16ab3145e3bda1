"""The options that commands share.

@add_settings_flags("localizer")
def point(image: Path, settings: Settings, as_json: JsonFlag = False) -> None:
    localizer = settings.build_part("localizer")
"""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from rocket_agent.cli.output import reserve_stdout_for_json
from rocket_agent.registry import BUILT_IN
from rocket_agent.settings import (
    ASSIST_NAMES,
    PART_KINDS,
    STACKS,
    PartKind,
    Settings,
    parse_options,
    parse_price,
    read_config_file,
)

Command: TypeAlias = Callable[..., None]


def _handle_json_flag(context: typer.Context, value: bool) -> bool:
    if value:
        context.with_resource(reserve_stdout_for_json())
    return value


JsonFlag: TypeAlias = Annotated[
    bool, typer.Option("--json", help="Print one JSON object on standard output.", callback=_handle_json_flag)
]

MaxCostOption: TypeAlias = Annotated[
    float | None, typer.Option(min=0, metavar="DOLLARS", help="Stop once model calls have cost this much.")
]
LogOption: TypeAlias = Annotated[
    str | None,
    typer.Option(metavar="NAMES", help="Log metrics to these, comma-separated: tensorboard, wandb."),
]

WORKERS_PANEL = "Workers"
WorkersOption: TypeAlias = Annotated[
    int | None,
    typer.Option(min=1, max=4096, metavar="N", help="Worker processes.", rich_help_panel=WORKERS_PANEL),
]
RayOption: TypeAlias = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Use this Ray cluster, or `local`.", rich_help_panel=WORKERS_PANEL),
]
GpusOption: TypeAlias = Annotated[
    float,
    typer.Option(
        min=0, metavar="N", help="GPUs that Ray reserves for each worker.", rich_help_panel=WORKERS_PANEL
    ),
]


def add_settings_flags(*kinds: PartKind) -> Callable[[Command], Command]:
    """Return a decorator that replaces a command's `settings` with the flags of `kinds`, by default all."""
    return _create_flag_decorator(kinds or PART_KINDS, read_settings)


def add_override_flags() -> Callable[[Command], Command]:
    """Like `add_settings_flags`, but `settings` is a dictionary of only the values that were specified."""
    return _create_flag_decorator(PART_KINDS, _read_choices)


def _create_flag_decorator(
    kinds: tuple[PartKind, ...], load_settings: Callable[..., Any]
) -> Callable[[Command], Command]:
    flags = [
        _create_flag_parameter(
            "stack", str, "NAME", f"Defaults for the parts: {', '.join(STACKS)}. The default is local."
        ),
        *map(_create_part_flag, kinds),
        _create_flag_parameter(
            "set", list[str], "PART.OPTION=VALUE", "An option of a part. May be repeated."
        ),
        _create_flag_parameter("config", Path, "FILE", "A YAML file of settings, which flags override."),
    ]
    if "graph" in kinds:  # the command plays episodes
        description = f"Scripted help: all (the default), none, or some of {', '.join(ASSIST_NAMES)}."
        flags.insert(-2, _create_flag_parameter("assists", str, "NAMES", description))
        description = "Dollars per million input and output tokens, of a model or a part. May be repeated."
        flags.insert(-2, _create_flag_parameter("price", list[str], "NAME=IN,OUT", description))

    def add_flags(command: Command) -> Command:
        @wraps(command)
        def run_with_settings(**arguments: Any) -> None:
            flag_values = {
                name: arguments.pop(name)
                for name in ("stack", "assists", "price", *kinds)
                if name in arguments
            }
            settings = load_settings(arguments.pop("config"), arguments.pop("set") or (), **flag_values)
            command(settings=settings, **arguments)

        signature = inspect.signature(command, eval_str=True)
        parameters = [
            *(parameter for parameter in signature.parameters.values() if parameter.name != "settings"),
            *flags,
        ]
        # Typer reads both of these.
        run_with_settings.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run_with_settings.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run_with_settings

    return add_flags


def _create_part_flag(kind: PartKind) -> inspect.Parameter:
    if kind == "graph":
        return _create_flag_parameter(
            kind, str, "MODULE:FUNCTION", "A function that returns a changed build_graph()."
        )
    return _create_flag_parameter(kind, str, "PART", f"{', '.join(BUILT_IN[kind])} or module:Class.")


def _create_flag_parameter(name: str, value_type: Any, metavar: str, description: str) -> inspect.Parameter:
    option = typer.Option(f"--{name}", metavar=metavar, help=description, rich_help_panel="Parts")
    annotation = Annotated[value_type | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def read_settings(config: Path | None, assignments: Iterable[str], **flag_values: Any) -> Settings:
    """Return the settings. `assignments` and `flag_values` override the file `config`, and it the stack."""
    return Settings.from_choices(**_read_choices(config, assignments, **flag_values))


def _read_choices(
    config: Path | None, assignments: Iterable[str], price: Iterable[str] | None = None, **flag_values: Any
) -> dict[str, Any]:
    choices = read_config_file(config) if config else {}
    if price:
        choices["prices"] = choices.get("prices", {}) | dict(map(parse_price, price))
    choices |= {name: value for name, value in flag_values.items() if value is not None}
    for kind, options in parse_options(assignments).items():
        choices.setdefault("options", {}).setdefault(kind, {}).update(options)
    return choices
