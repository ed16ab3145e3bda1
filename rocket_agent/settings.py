"""The parts that make up an agent, and their options."""

import inspect
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, NonNegativeFloat, model_validator

from rocket_agent import registry
from rocket_agent.config.redaction import redact_secrets, register_secrets
from rocket_agent.config.schema import StrictModel
from rocket_agent.errors import InputError, make_unknown_name_error

PartKind: TypeAlias = Literal["world", "planner", "localizer", "tracker", "policy", "explorer", "graph"]
PART_KINDS: tuple[PartKind, ...] = get_args(PartKind)
AssistName: TypeAlias = Literal[
    "sprinting",
    "hopping",
    "lava_safety",
    "pouring",
    "steadying",
    "sneaking",
    "discarding",
    "screening",
    "defending",
    "recovering",
    "eating",
    "foraging",
    "arming",
    "lighting",
]
ASSIST_NAMES: tuple[AssistName, ...] = get_args(AssistName)

STACKS: dict[str, dict[PartKind, str]] = {
    stack: dict(zip(PART_KINDS, (*parts, "default"), strict=True))
    for stack, parts in {
        "paper": ("minestudio", "openai:gpt-4o", "molmo", "sam2:large", "rocket1", "frontier"),
        "local": ("voxel", "recipes", "pixels", "sam2", "rocket1-mini", "frontier"),
        "oracle": ("voxel", "recipes", "oracle", "oracle", "teacher", "frontier"),
    }.items()
}


class Price(NamedTuple):
    """Dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


def _validate_stack_name(name: str) -> str:
    if (stack := name.strip().lower()) not in STACKS:
        raise make_unknown_name_error("stack", name, STACKS)
    return stack


def _validate_part_kind(name: str) -> str:
    if name not in PART_KINDS:
        raise make_unknown_name_error("kind of part", name, PART_KINDS)
    return name


def parse_assists(value: str | Iterable[str]) -> tuple[AssistName, ...]:
    """Return the assists that `value` selects: `all`, `none`, or names in a list or between commas.

    Raises:
        InputError: A name is unknown.
    """
    if not isinstance(value, str | list | tuple | set | frozenset):
        raise InputError(f"assists must be all, none or a list of names, not {value!r}.")
    words = value.split(",") if isinstance(value, str) else value
    names = {str(word).strip().lower().replace("-", "_") for word in words}
    if names in ({"all"}, {"none"}):
        return ASSIST_NAMES if "all" in names else ()
    for name in sorted(names - set(ASSIST_NAMES)):
        raise make_unknown_name_error("assist", name, ASSIST_NAMES)
    return tuple(name for name in ASSIST_NAMES if name in names)


class Settings(StrictModel):
    """A stack with overrides. Parts that are omitted or None default to those of the stack."""

    model_config = ConfigDict(hide_input_in_errors=True)

    stack: Annotated[str, AfterValidator(_validate_stack_name)] = "local"
    world: str = ""
    planner: str = ""
    localizer: str = ""
    tracker: str = ""
    policy: str = ""
    explorer: str = ""
    graph: str = ""
    assists: Annotated[tuple[AssistName, ...], BeforeValidator(parse_assists)] = ASSIST_NAMES
    options: dict[Annotated[str, AfterValidator(_validate_part_kind)], dict[str, Any]] = Field(default={})
    prices: dict[str, Price] = Field(default={})  # by model name or kind of part

    @classmethod
    def from_choices(
        cls,
        stack: str = "local",
        options: Mapping[str, Mapping[str, Any]] | None = None,
        assists: str | Iterable[str] | None = None,
        prices: Mapping[str, tuple[float, float]] | None = None,
        **parts: str | None,
    ) -> "Settings":
        """Return the settings for these arguments. Imports no part. Raises `InputError` if invalid."""
        options = {_validate_part_kind(kind): values for kind, values in (options or {}).items()}
        assists = ASSIST_NAMES if assists is None else parse_assists(assists)
        settings = cls.model_validate(
            {
                "stack": _validate_stack_name(stack),
                "options": options,
                "assists": assists,
                "prices": prices,
                **parts,
            }
        )
        for kind, spec in settings.parts.items():
            registry.resolve_part_spec(kind, spec)
        return settings

    @model_validator(mode="before")
    @classmethod
    def _apply_stack_defaults(cls, raw_value: Any) -> Any:
        if not isinstance(raw_value, Mapping):
            return raw_value
        specified = {key: value for key, value in raw_value.items() if value is not None}
        return STACKS.get(str(specified.get("stack", "local")).strip().lower(), {}) | specified

    @model_validator(mode="after")
    def _register_secrets(self) -> Self:
        register_secrets(self.parts | {"options": self.options})
        return self

    @property
    def parts(self) -> dict[str, str]:
        """The `name[:argument]` string of each kind of part."""
        return {kind: getattr(self, kind) for kind in PART_KINDS}

    def build_part(self, kind: PartKind, world: object = None) -> Any:
        """Build the part of `kind` with its options.

        A tracker's `graphics` parameter, if it has one, defaults to the `WorldSpec.graphics` of `world`.
        """
        spec, options = self.parts[kind], self.options.get(kind, {})
        if (
            kind == "tracker"
            and "graphics" in inspect.signature(registry.load_factory(kind, spec)).parameters
        ):
            from rocket_agent.parts.specs import get_world_spec  # NumPy would slow `--help`

            options = {"graphics": get_world_spec(world).graphics} | options
        return registry.build_part(kind, spec, options)

    def build_unprivileged_part(self, kind: PartKind) -> Any:
        """Build the part of `kind` for use without a world.

        Raises:
            InputError: The part reads ground truth, or is a policy that takes no mask in each frame.
        """
        from rocket_agent.parts.capabilities import Privileged  # NumPy would slow `--help`
        from rocket_agent.parts.specs import get_policy_spec

        if isinstance(part := self.build_part(kind), Privileged):
            raise InputError(
                f"The {kind} {self.parts[kind]!r} reads ground truth, and here it gets only frames."
            )
        if (conditioning := get_policy_spec(part).conditioning) != "mask":
            raise InputError(
                f"The policy {self.parts[kind]!r} has conditioning={conditioning}, but this needs mask."
            )
        return part

    def to_redacted_dict(self) -> dict[str, Any]:
        """Return the settings as JSON values, without secrets."""
        return redact_secrets(
            {"stack": self.stack, **self.parts, "assists": self.assists, "options": self.options}
        ) | ({"prices": self.prices} if self.prices else {})


def parse_options(assignments: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return the values of `assignments`, each `PART.OPTION=VALUE`, by kind and option."""
    options: dict[str, dict[str, str]] = {}
    for kind, option, value in map(parse_assignment, assignments):
        options.setdefault(kind, {})[option] = value
    return options


def parse_price(text: str) -> tuple[str, Price]:
    """Return the name and price in `text`, `NAME=INPUT,OUTPUT`. Raises `InputError` if it is malformed."""
    if not (match := re.fullmatch(r"\s*(.+?)\s*=\s*\$?(\d*\.?\d+)\s*,\s*\$?(\d*\.?\d+)\s*", text)):
        raise InputError(f"Expected dollars per million tokens, as in planner=2.5,10, but got {text!r}.")
    return match[1], Price(float(match[2]), float(match[3]))


def parse_assignment(text: str) -> tuple[str, str, str]:
    """Split `text`, `PART.OPTION=VALUE`, into its three fields. Raises `InputError` if malformed."""
    name, equals, value = text.partition("=")
    kind, _, option = name.strip().partition(".")
    if not (equals and option):
        raise InputError(
            f"Expected PART.OPTION=VALUE, such as tracker.device=cpu, but got {redact_secrets(name)!r}."
        )
    return kind.lower(), option.replace("-", "_"), value.strip()


def read_config_file(path: Path) -> dict[str, Any]:
    """Return only the keys in the file at `path`, so that `--stack` still supplies the omitted parts."""
    from rocket_agent.config.yaml_loader import read_yaml

    file = read_yaml(path)
    if file.data is None:
        return {}
    if not isinstance(file.data, dict):
        raise InputError(file.format_error((), "expected settings, such as `stack: local`."))
    if isinstance(
        options := file.data.get("options"), dict
    ):  # a part whose options are all commented out is None
        file.data["options"] = {kind: values for kind, values in options.items() if values is not None}
    specified_keys = {key for key, value in file.data.items() if value is not None}
    return file.validate_model(Settings).model_dump(include=specified_keys)
