"""Expands a file's `graphs`: named groups of steps with parameters, which `use` inlines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from rocket_agent.config.yaml_loader import MAX_CHARACTERS, KeyPath, YamlFile
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.tasks.randomization import substitute_variables
from rocket_agent.tasks.step import Keys, TaskModel

MAX_STEPS = 2000
MAX_NESTING = 8
_SINGLE_PLACEHOLDER = re.compile(r"\$\{\s*(\w+)\s*\}")


class _Graph(TaskModel):
    parameters: dict[str, Any] = Field(default={})  # the defaults; None for a required parameter
    steps: dict[str, Any] = Field(min_length=1)


class _GraphDefinitions(BaseModel, coerce_numbers_to_str=True):
    graphs: dict[str, _Graph] | None = None


@dataclass(frozen=True)
class _ExpandedFile(YamlFile):
    sources: Mapping[Keys, Keys]  # the key path of the definition of each inlined graph

    def find_line(self, keys: KeyPath = ()) -> int:
        path = tuple(keys)
        for length in range(len(path), 0, -1):
            if source := self.sources.get(path[:length]):
                return super().find_line((*source, *path[length:]))
        return super().find_line(path)


def expand_subgraphs(file: YamlFile) -> YamlFile:
    """Return `file` with each `use` inlined and `graphs` removed. Errors still map to source lines.

    Raises:
        InputError: A graph or parameter is invalid, graphs are recursive, or a size limit is exceeded.
    """
    expander = _SubgraphExpander(file)
    data = {key: value for key, value in file.data.items() if key != "graphs"}
    if "steps" in data:
        data["steps"] = expander.expand_steps(data["steps"], ("steps",), ())
    return _ExpandedFile(file.path, file.text, data, file.root, expander.sources)


class _SubgraphExpander:
    """Inlines subgraphs. A value of the wrong type is left unchanged, for `Task` validation to report."""

    def __init__(self, file: YamlFile) -> None:
        self._graphs = file.validate_model(_GraphDefinitions).graphs or {}
        self.sources: dict[Keys, Keys] = {}
        self._file = _ExpandedFile(file.path, file.text, file.data, file.root, self.sources)
        self._step_count = self._character_count = 0

    def expand_steps(self, steps: Any, keys: Keys, graph_stack: tuple[str, ...]) -> Any:
        if not isinstance(steps, dict):
            return steps
        return {name: self._expand_step(step, (*keys, name), graph_stack) for name, step in steps.items()}

    def _expand_step(self, raw_value: Any, keys: Keys, graph_stack: tuple[str, ...]) -> Any:
        self._step_count += 1
        if self._step_count > MAX_STEPS or keys.count("steps") + keys.count("fallback") > MAX_NESTING:
            raise self._make_error(keys, f"A task may have {MAX_STEPS:,} steps, nested {MAX_NESTING} deep.")
        if not isinstance(raw_value, dict):
            return raw_value
        step = dict(raw_value)
        if "fallback" in step:
            step["fallback"] = self._expand_step(step["fallback"], (*keys, "fallback"), graph_stack)
        if "use" in step:
            if "steps" in step:
                raise self._make_error(keys, "A step has either `use` or `steps`, not both.")
            name = str(step.pop("use"))
            step["steps"] = self._inline_graph(name, step.pop("with", None) or {}, keys, graph_stack)
            graph_stack = (*graph_stack, name)
        if "steps" in step:
            step["steps"] = self.expand_steps(step["steps"], (*keys, "steps"), graph_stack)
        return step

    def _inline_graph(self, name: str, arguments: Any, keys: Keys, graph_stack: tuple[str, ...]) -> Any:
        if name not in self._graphs:
            raise self._make_error((*keys, "use"), str(make_unknown_name_error("graph", name, self._graphs)))
        if name in graph_stack:
            raise self._make_error(
                (*keys, "use"), f"These graphs use each other: {' -> '.join((*graph_stack, name))}."
            )
        if not isinstance(arguments, dict):
            raise self._make_error((*keys, "with"), "`with` takes names and values, such as {count: 3}.")
        graph = self._graphs[name]
        values = graph.parameters | arguments
        for parameter, value in values.items():
            if parameter not in graph.parameters:
                raise self._make_error(
                    (*keys, "with"),
                    str(make_unknown_name_error("parameter", str(parameter), graph.parameters)),
                )
            if value is None:
                raise self._make_error(
                    keys, f"The graph {name!r} needs a value for {parameter!r}, under `with`."
                )
        self.sources[*keys, "steps"] = ("graphs", name, "steps")
        return self._substitute_value(self._track_size(graph.steps, keys), values, (*keys, "steps"))

    def _substitute_value(self, raw_value: Any, values: Mapping[str, Any], keys: Keys) -> Any:
        match raw_value:
            case dict():
                return {
                    self._substitute_text(str(key), values, keys): self._substitute_value(
                        value, values, (*keys, key)
                    )
                    for key, value in raw_value.items()
                }
            case list():
                return [
                    self._substitute_value(value, values, (*keys, index))
                    for index, value in enumerate(raw_value)
                ]
            case str():
                # Keeps the value's type, such as a list or a condition.
                match = _SINGLE_PLACEHOLDER.fullmatch(raw_value)
                if match and match[1] in values:
                    return self._track_size(values[match[1]], keys)
                return self._substitute_text(raw_value, values, keys)
        return raw_value

    def _substitute_text(self, raw_value: str, values: Mapping[str, Any], keys: Keys) -> str:
        try:
            expanded = substitute_variables(raw_value, values)
        except ValueError as error:
            raise self._make_error(keys, f"In {raw_value!r}, {error}.") from None
        return expanded if expanded == raw_value else self._track_size(expanded, keys)

    def _track_size(self, value: Any, keys: Keys) -> Any:
        """Add `value` to the expanded size, and return it. Parameters can grow exponentially with nesting."""
        self._character_count += len(repr(value))
        if self._character_count > MAX_CHARACTERS:
            raise self._make_error(
                keys, f"These graphs expand past the limit of {MAX_CHARACTERS:,} characters."
            )
        return value

    def _make_error(self, keys: Keys, message: str) -> InputError:
        return InputError(self._file.format_error(keys, message))
