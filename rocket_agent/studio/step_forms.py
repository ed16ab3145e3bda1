"""Describes the steps that a person can order, and parses the text of their form."""

from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue, TypeAdapter, ValidationError

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.runs.files import format_validation_error
from rocket_agent.steps import STEP_TYPES, BaseStep, Interact

_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)
# A person gives an interaction by pointing.
_FORM_TYPES = {kind: step_type for kind, step_type in STEP_TYPES.items() if step_type is not Interact}


def describe_step_forms() -> dict[str, Any]:
    """Return the description and the fields of each kind of step."""
    return {
        kind: {
            "description": step_type.__doc__,
            "fields": {
                name: {
                    "required": field.is_required(),
                    "description": field.description,
                    "example": field.default if isinstance(field.default, int | str) else None,
                }
                for name, field in step_type.model_fields.items()
                if name != "kind"
            },
        }
        for kind, step_type in _FORM_TYPES.items()
    }


def parse_step_form(kind: str, fields: Mapping[str, str]) -> BaseStep:
    """Return the step of `kind` with the typed `fields`. Raises `InputError` if invalid."""
    if (step_type := _FORM_TYPES.get(kind)) is None:
        raise make_unknown_name_error("step", kind, _FORM_TYPES)
    try:
        values = {name: _parse_field(text) for name, text in fields.items()}
        return step_type.model_validate(values).parse_item_names()
    except ValidationError as error:
        raise InputError(f"{format_validation_error(error)}.") from None


def _parse_field(text: str) -> JsonValue:
    """Return `text`, unless it is null, as for a `count` of all, or a list in JSON."""
    if text.lower() == "null":
        return None
    return _JSON.validate_json(text) if text.startswith("[") else text
