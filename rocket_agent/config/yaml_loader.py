"""Loads user-written YAML with size limits, duplicate key detection and line numbers for errors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rocket_agent.config.yaml_comments import find_unquoted_tag
from rocket_agent.errors import InputError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_SCALAR_LENGTH = 10_000  # characters in one value
MAX_VALUES, MAX_CHARACTERS = 100_000, 1_000_000  # totals after alias expansion

_STRING_TAG = "tag:yaml.org,2002:str"
# YAML 1.1 reads 010 as 8, 5:00 as 300 and 2024-05-01 as a date. These are kept as strings.
_AMBIGUOUS_SCALAR = re.compile(r"[-+]?0[\d_]+$|[-+]?[\d_]+:|\d{4}-\d")

_MESSAGES_BY_ERROR_TYPE = {
    "extra_forbidden": "unknown key",
    **dict.fromkeys(("list_type", "tuple_type"), "expected a list, such as [first, second]"),
    **dict.fromkeys(("dict_type", "model_type"), "expected names with values, such as {name: value}"),
}

KeyPath: TypeAlias = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class YamlFile:
    """A parsed YAML document, with its source text and node tree."""

    path: Path
    text: str
    data: Any  # None for an empty file
    root: yaml.Node | None

    def find_line(self, keys: KeyPath = ()) -> int:
        """Return the 1-based line number of the deepest of `keys` that is in the file.

        Missing keys are skipped, such as the names of union members in pydantic's error locations.
        """
        node = self.root
        line = node.start_mark.line if node else 0
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                for name, value in node.value:
                    if name.value == str(key):
                        node, line = value, name.start_mark.line
                        break
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
                node = node.value[key]
                line = node.start_mark.line
        return line + 1

    def format_error(self, keys: KeyPath, message: str) -> str:
        """Return `message`, prefixed with the `file:line:` of `keys`."""
        return f"{self.path}:{self.find_line(keys)}: {message}"

    def validate_model(self, model: type[Model]) -> Model:
        """Return the data as a `model`. Raises `InputError` with each validation error and its line."""
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise InputError("\n".join(map(self._format_validation_error, error.errors()))) from None

    def _format_validation_error(self, details: ErrorDetails) -> str:
        message = _MESSAGES_BY_ERROR_TYPE.get(details["type"], details["msg"]).removeprefix("Value error, ")
        location = ".".join(str(key) for key in details["loc"] if key != "[key]")
        return self.format_error(details["loc"], f"{location}: {message}" if location else message)


def read_yaml(path: Path | str) -> YamlFile:
    """Read the YAML or JSON document at `path`. Raises `InputError` if it is unreadable or invalid."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 1024} KB.")
    try:
        loader = _Loader(content)
        if unquoted_tag := find_unquoted_tag(loader.text.removesuffix("\0"), MAX_DEPTH):
            line, tag = unquoted_tag
            raise InputError(
                f"{path}:{line}: YAML reads {tag} as a comment. Put it in quotes, "
                "or put a space after the # if it is a comment."
            )
        _check_limits(content)
        root = loader.get_single_node()
        return YamlFile(path, loader.text, root and loader.construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}:{line}: {', '.join(filter(None, [error.context, error.problem]))}"
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not UTF-8 text: {str(error).splitlines()[0]}.") from None


class _Loader(yaml.SafeLoader):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        # Text copied from a web page often contains no-break spaces, which look like ordinary ones.
        self.text = self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ")

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        if kind is yaml.ScalarNode and _AMBIGUOUS_SCALAR.match(value):
            return _STRING_TAG
        return super().resolve(kind, value, implicit)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _create_yaml_error("a key must be a plain value", key.start_mark)
            if key.value in lines:
                raise _create_yaml_error(
                    f"duplicate key {key.value!r}, first on line {lines[key.value]}", key.start_mark
                )
            lines[key.value] = key.start_mark.line + 1
            if key.tag.endswith(":bool"):  # for example, a step named `on`
                key.tag = _STRING_TAG
        return node

    def construct_scalar(self, node: Any) -> str:
        """Join surrogate pairs, such as JSON's escapes for an emoji, which PyYAML leaves unencodable."""
        return (
            str(super().construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # such as `!!bool maybe`
            raise _create_yaml_error(f"not a valid {node.tag.rpartition(':')[2]}", node.start_mark) from None


@dataclass
class _ExpandedSize:
    """The size of a value with its aliases expanded."""

    anchor: str | None = None
    values: int = 1
    characters: int = 0
    depth: int = 0


def _check_limits(content: bytes) -> None:
    """Check the size limits on the parser's events, before any recursion or alias expansion."""
    sizes_by_anchor: dict[str | None, _ExpandedSize] = {}
    enclosing = [_ExpandedSize()]
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append(_ExpandedSize(event.anchor, depth=1))
            completed = _ExpandedSize(values=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            completed = enclosing.pop()
        elif isinstance(event, yaml.ScalarEvent):
            completed = _ExpandedSize(event.anchor, characters=len(event.value))
            if completed.characters > MAX_SCALAR_LENGTH:
                raise _create_yaml_error(
                    f"a value is past the limit of {MAX_SCALAR_LENGTH:,} characters", event.start_mark
                )
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes_by_anchor:
                raise _create_yaml_error(
                    f"the alias *{event.anchor} is undefined or contains itself", event.start_mark
                )
            completed = sizes_by_anchor[event.anchor]
        else:
            continue
        sizes_by_anchor[completed.anchor] = completed
        parent = enclosing[-1]
        parent.values += completed.values
        parent.characters += completed.characters
        parent.depth = max(parent.depth, completed.depth + 1)
        if len(enclosing) - 1 + completed.depth > MAX_DEPTH:
            raise _create_yaml_error(f"nested deeper than the limit of {MAX_DEPTH} levels", event.start_mark)
        if parent.values > MAX_VALUES:
            raise _create_yaml_error(f"expands past the limit of {MAX_VALUES:,} values", event.start_mark)
        if parent.characters > MAX_CHARACTERS:
            raise _create_yaml_error(
                f"expands past the limit of {MAX_CHARACTERS:,} characters", event.start_mark
            )


def _create_yaml_error(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
