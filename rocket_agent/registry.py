"""Resolves `name[:argument]` to a part. A part's module is imported only when that part is loaded."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError, make_unknown_name_error

# Relative to this package.
BUILT_IN = {
    "world": {
        "voxel": ".worlds.voxel.world:VoxelWorld",
        "minestudio": ".worlds.minecraft.world:MineStudioWorld",
        "minerl": ".worlds.minecraft.world:MineRLWorld",
    },
    "planner": {
        "recipes": ".graphs.planners.recipes.planner:RecipePlanner",
        "openai": ".graphs.planners.chat:ChatPlanner",
    },
    "localizer": {
        "pixels": ".tools.localizers.pixels:PixelsLocalizer",
        "oracle": ".tools.localizers.oracle:OracleLocalizer",
        "unreliable": ".tools.localizers.error_injection:create_unreliable_localizer",
        "molmo": ".tools.localizers.pointing:MolmoLocalizer",
        "qwen": ".tools.localizers.pointing:QwenLocalizer",
        "gemini": ".tools.localizers.pointing:GeminiLocalizer",
    },
    "tracker": {
        "sam2": ".tools.trackers.sam2:Sam2Tracker",
        "oracle": ".tools.trackers.oracle:OracleTracker",
        "none": ".tools.trackers.segment_only:SegmentOnlyTracker",
    },
    "policy": {
        "rocket1": ".policy.rocket:Rocket1",
        "rocket1-mini": ".policy.rocket:Rocket1Mini",
        "rocket2": ".policy.rocket2:Rocket2",
        "rocket2-mini": ".policy.rocket2:Rocket2Mini",
        "steve1": ".policy.steve1:Steve1",
        "vpt": ".policy.vpt:Vpt",
        "teacher": ".policy.teacher:Teacher",
    },
    "explorer": {
        "frontier": ".graphs.exploration.explorers:Frontier",
        "random": ".graphs.exploration.explorers:RandomWalk",
        "none": ".graphs.exploration.explorers:NoSearch",
    },
    "graph": {"default": ".graphs.builder:build_graph"},
}
# The providers of LangChain's `init_chat_model`, which lists them only privately, and is slow to import.
CHAT_PROVIDERS = frozenset(
    {"anthropic", "anthropic_bedrock", "azure_ai", "azure_openai", "baseten", "bedrock", "bedrock_converse"}
    | {"bedrock_mantle_anthropic", "bedrock_mantle_openai", "cohere", "deepseek", "fireworks", "groq", "ibm"}
    | {"google_anthropic_vertex", "google_genai", "google_vertexai", "huggingface", "langsmith", "litellm"}
    | {"meta", "mistralai", "nvidia", "ollama", "openai", "openrouter", "perplexity", "together", "upstage"}
    | {"xai"}
)


class PartSpec(NamedTuple):
    """The module and attribute of a part's factory, and the argument that follows its name."""

    module: str
    attribute: str
    argument: str
    options: Mapping[str, Any] = MappingProxyType({})  # that the name implies


def list_parts(kind: str) -> dict[str, str]:
    """Return `module:Name` by name for the built-in parts and the entry points in `rocket_agent.<kind>`."""
    installed = {
        entry_point.name.lower(): entry_point.value
        for entry_point in entry_points(group=f"rocket_agent.{kind}")
    }
    return installed | BUILT_IN[kind]


def resolve_part_spec(kind: str, spec: str) -> PartSpec:
    """Resolve `spec`, which is `name[:argument]` or `package.module:Name[:argument]`, without importing.

    Raises:
        InputError: `spec` names neither a part of `kind` nor an importable module.
    """
    name, _, rest = (piece.strip() for piece in spec.partition(":"))
    # Listing entry points reads every installed package's metadata, so the built-in names go first.
    if target := BUILT_IN[kind].get(name.lower()) or list_parts(kind).get(name.lower()):
        module, _, attribute = target.partition(":")
        return PartSpec(module, attribute, rest)
    if kind == "planner" and (provider := name.lower().replace("-", "_")) in CHAT_PROVIDERS:
        return resolve_part_spec(kind, f"openai:{rest}")._replace(options={"provider": provider})
    attribute, _, argument = rest.partition(":")
    if not all(word.isidentifier() for word in (*name.split("."), attribute)):
        raise make_unknown_name_error(kind, name, list_parts(kind))
    if not is_importable(name):
        raise InputError(
            f"{make_unknown_name_error(kind, name, list_parts(kind))} There is no module of that name either."
        )
    return PartSpec(name, attribute, argument)


def load_factory(kind: str, spec: str) -> Callable[..., Any]:
    """Import and return the factory of `kind` that `spec` names. Raises `InputError` if that fails."""
    entry = resolve_part_spec(kind, spec)
    try:
        module = import_module(entry.module, __package__)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"Cannot import the {kind} {redact_secrets(spec)!r}: {error}") from error
    factory = getattr(module, entry.attribute, None)
    if not callable(factory):
        noun, is_factory = ("function", inspect.isfunction) if kind == "graph" else ("class", inspect.isclass)
        names = [name for name, member in vars(module).items() if is_factory(member)]
        raise make_unknown_name_error(f"{noun} in {entry.module}:", entry.attribute, names)
    return factory


def bind_options(kind: str, spec: str, options: Mapping[str, Any] | None = None) -> Callable[[], Any]:
    """Return a callable that builds the part `spec` of `kind` with its argument and `options`.

    Raises:
        InputError: The argument or an option does not match the factory's signature.
    """
    factory, (_, _, argument, implied_options) = load_factory(kind, spec), resolve_part_spec(kind, spec)
    signature = inspect.signature(factory)
    named_parameters = {
        name: parameter
        for name, parameter in signature.parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
    has_var_keyword = any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()
    )
    keywords = {**implied_options, **(options or {})}
    for name, value in keywords.items():
        if name in named_parameters:
            keywords[name] = _coerce_value(f"{kind}.{name}", value, named_parameters[name], factory)
        elif not named_parameters and not has_var_keyword:
            raise InputError(
                f"The {kind} {redact_secrets(spec)!r} takes no options, but {kind}.{name} is set."
            )
        elif not has_var_keyword:
            cause = make_unknown_name_error(f"{kind} option", name, named_parameters)
            raise InputError(f"{cause} (The {kind} is {redact_secrets(spec)!r}.)")

    arguments = []
    if argument:
        first = next(iter(signature.parameters.values()), None)
        if first is None or first.kind in (first.KEYWORD_ONLY, first.VAR_KEYWORD):
            raise InputError(f"The {kind} {spec.removesuffix(argument).rstrip(': ')!r} takes no argument.")
        arguments.append(_coerce_value(f"The {kind}'s {first.name}", argument, first, factory))
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"Cannot build the {kind} {redact_secrets(spec)!r}: {error}.") from None
    return partial(factory, *arguments, **keywords)


def accepts_option(kind: str, spec: str, name: str) -> bool:
    """Return whether the factory of the part `spec` of `kind` takes the option `name`."""
    parameters = inspect.signature(load_factory(kind, spec)).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def build_part(kind: str, spec: str, options: Mapping[str, Any] | None = None) -> Any:
    """Build the part `spec` of `kind` as `Class([argument], **options)`. Raises `InputError` if invalid."""
    return validate_part(kind, bind_options(kind, spec, options)())


def validate_part(kind: str, part: Any) -> Any:
    """Return `part`, or raise `InputError` with the members of the protocol of `kind` that it lacks."""
    from rocket_agent import parts
    from rocket_agent.parts.specs import get_policy_spec

    if kind == "graph":  # it has no protocol, and is validated when it is compiled
        return part
    protocol = getattr(parts, kind.capitalize())
    members = {*vars(protocol), *inspect.get_annotations(protocol)}
    if kind == "policy":
        members.update(get_policy_spec(part).required_methods)
    if missing := sorted(name for name in members if not name.startswith("_") and not hasattr(part, name)):
        raise InputError(f"{type(part).__name__} is not a {kind}: it has no {' or '.join(missing)}.")
    return part


def is_importable(module: str) -> bool:
    """Return whether the top-level package of `module` exists. Adds the working directory to `sys.path`."""
    # A console script's path omits the working directory. It is appended, so that it shadows nothing.
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.append(directory)
    package = module.partition(".")[0]
    return package in sys.modules or find_spec(package) is not None


def _coerce_value(label: str, value: Any, parameter: inspect.Parameter, factory: Callable[..., Any]) -> Any:
    """Convert a value, which is text if it came from the command line, to the parameter's type."""
    adapter = _create_type_adapter(parameter, factory)
    if (
        isinstance(value, str) and value == "null"
    ):  # an optional string or path would otherwise accept it literally
        with suppress(ValidationError):
            return adapter.validate_python(None)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        if isinstance(value, str):
            # Lists, mappings and the numbers in a Literal are written as JSON.
            with suppress(ValidationError):
                return adapter.validate_json(value)
        raise InputError(f"{label} is not valid: {error.errors()[0]['msg']}.") from None


def _create_type_adapter(parameter: inspect.Parameter, factory: Callable[..., Any]) -> TypeAdapter[Any]:
    annotation = parameter.annotation
    if annotation is parameter.empty:
        annotation = type(parameter.default) if isinstance(parameter.default, int | float) else Any
    try:
        holder = SimpleNamespace(__annotations__={"value": annotation})
        names = vars(sys.modules[factory.__module__])
        annotation = get_type_hints(holder, names, include_extras=True)["value"]
    except NameError:  # imported only under TYPE_CHECKING, so it is not a type that a string converts to
        annotation = Any
    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:  # a model or dataclass has its own config
        return TypeAdapter(annotation)
