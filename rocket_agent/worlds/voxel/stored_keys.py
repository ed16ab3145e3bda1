"""Explicit snapshot keys, so that renaming a field does not change the stored format."""

from collections.abc import Mapping
from copy import copy
from typing import Any


class StoredKeys:
    """Maps stored keys to field names. Each of `keys` is its field's name; `field_names` maps the others."""

    def __init__(self, *keys: str, **field_names: str) -> None:
        self._field_names = {key: key for key in keys} | field_names

    def extend_keys(self, *keys: str, **field_names: str) -> "StoredKeys":
        """Return a mapping that also has `keys` and `field_names`, for a subclass."""
        return StoredKeys(*keys, **self._field_names, **field_names)

    def serialize_fields(self, instance: object) -> dict[str, Any]:
        """Return a shallow copy of each field of `instance`, by stored key."""
        return {key: copy(getattr(instance, name)) for key, name in self._field_names.items()}

    def parse_fields(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Return a shallow copy of each value in `data`, by field name. Older snapshots lack newer keys."""
        return {name: copy(data[key]) for key, name in self._field_names.items() if key in data}
