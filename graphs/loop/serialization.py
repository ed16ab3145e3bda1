"""Serializes graph state for checkpoints."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from typing import Any, get_args, get_type_hints, is_typeddict

import numpy as np
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import BaseModel

from rocket_agent.errors import TaskError
from rocket_agent.graphs.loop.state import AgentState


class StateSerializer(JsonPlusSerializer):
    """LangGraph's serializer, extended to NumPy scalars.

    Loading constructs only LangGraph's safe types and the classes in the annotations of `AgentState` and
    `state_schema`. Their module paths are stored, so moving one of them takes a migration.
    """

    def __init__(self, state_schema: type[Any] = AgentState) -> None:
        visited: set[Any] = set()
        classes = [*_find_classes(AgentState, visited), *_find_classes(state_schema, visited)]
        super().__init__(allowed_msgpack_modules=[(each.__module__, each.__name__) for each in classes])

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        """Return the type name and bytes of `obj`. Raises `TaskError` if it holds an unsupported value."""
        try:
            return super().dumps_typed(convert_numpy_scalars(obj))
        except TypeError as error:
            raise TaskError(f"The graph's state, including `notes`, must be plain data: {error}") from error


def convert_numpy_scalars(value: Any) -> Any:
    """Return `value` with each NumPy scalar in its built-in containers replaced by the Python scalar."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        converted = value.copy()
        converted.clear()
        for key, item in value.items():
            converted[convert_numpy_scalars(key)] = convert_numpy_scalars(item)
        return converted
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(convert_numpy_scalars, value))
    return value


def _find_classes(annotation: Any, visited: set[Any]) -> Iterator[type[Any]]:
    """Yield the models, dataclasses, named tuples and enums that occur in `annotation`, at any depth."""
    nested_annotations = list(get_args(annotation))
    if isinstance(annotation, type) and annotation not in visited:
        visited.add(annotation)
        is_record = issubclass(annotation, tuple | Enum) or dataclasses.is_dataclass(annotation)
        if issubclass(annotation, BaseModel):
            yield annotation
            nested_annotations += [field.annotation for field in annotation.model_fields.values()]
        elif is_record or is_typeddict(annotation):
            yield annotation
            with suppress(NameError):  # an annotation that only type checkers can resolve
                nested_annotations += get_type_hints(annotation).values()
    for nested_annotation in nested_annotations:
        yield from _find_classes(nested_annotation, visited)
