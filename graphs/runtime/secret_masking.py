"""Keeps a run's secrets out of its checkpoints, and restores them when the run is resumed."""

import copy
import dataclasses
from collections import deque
from collections.abc import Mapping
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from pydantic import BaseModel

from rocket_agent.config.redaction import HIDDEN


class SecretMaskingSerializer(SerializerProtocol):
    """Wraps `serializer`, and stores each of `secrets`, a mapping from label to value, as its label."""

    def __init__(self, serializer: SerializerProtocol, secrets: Mapping[str, str]) -> None:
        self._serializer = serializer
        self._secrets = {f"{HIDDEN}[{label}]": secret for label, secret in secrets.items()}
        longest_first = sorted(self._secrets.items(), key=lambda entry: -len(entry[1]))
        self._placeholders = {secret: placeholder for placeholder, secret in longest_first}

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        """Serialize `obj` with a placeholder for each secret in its strings."""
        serialized = self._serializer.dumps_typed(obj)
        if any(secret.encode(errors="replace") in serialized[1] for secret in self._placeholders):
            return self._serializer.dumps_typed(_replace_text(obj, self._placeholders))
        return serialized

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        """Deserialize `data` with the current secret for each placeholder."""
        value = self._serializer.loads_typed(data)
        return _replace_text(value, self._secrets) if HIDDEN.encode() in data[1] else value


def _replace_text(value: Any, replacements: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        for old, new in replacements.items():
            value = value.replace(old, new) if old in value else value
    elif isinstance(value, BaseModel):
        return value.model_copy(update=_replace_text(dict(value), replacements))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = copy.copy(value)
        for field in dataclasses.fields(value):  # it may be frozen
            object.__setattr__(value, field.name, _replace_text(getattr(value, field.name), replacements))
    elif isinstance(value, dict):
        return dict(_replace_text(item, replacements) for item in value.items())
    elif type(value) in (list, tuple, set, frozenset, deque):
        return type(value)(_replace_text(item, replacements) for item in value)
    elif isinstance(value, tuple):  # a named tuple
        return type(value)(*_replace_text(tuple(value), replacements))
    return value
