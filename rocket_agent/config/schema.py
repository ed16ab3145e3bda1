"""Types for the names, ranges and keys in task files and on the command line."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StrictInt,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails

from rocket_agent.errors import make_unknown_name_error

_RANGE = re.compile(r"\s*(-?\d{1,18})\s*(?:\.\.\s*(-?\d{1,18})\s*)?")


class StrictModel(BaseModel):
    """A frozen model for user-written values. An unknown key is reported with the closest field name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    extra_keys: ClassVar[tuple[str, ...]] = ()  # keys that are accepted in addition to the fields

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, raw_value: Any) -> Any:
        known = {*cls.model_fields, *cls.extra_keys}
        errors = {
            str(key): make_unknown_name_error("key", str(key), known)
            for key in (raw_value if isinstance(raw_value, Mapping) else ())
            if key not in known
        }
        if errors:
            details = [
                InitErrorDetails(type="value_error", loc=(key,), input=key, ctx={"error": error})
                for key, error in errors.items()
            ]
            raise ValidationError.from_exception_data(cls.__name__, details)
        return raw_value


def normalize_id(name: str) -> str:
    """Convert a `name` such as `minecraft:Oak Log` to `oak_log`. A tag keeps its `#`."""
    return "_".join(name.lower().replace("minecraft:", "").split())


def parse_range(text: str) -> tuple[int, int]:
    """Return the inclusive bounds of a `text` such as `3..7` or `3`. Raises `ValueError` if invalid."""
    if not (match := _RANGE.fullmatch(text)):
        raise ValueError(f"{text!r} is neither a whole number nor a range such as 3..7")
    return _validate_range((int(match[1]), int(match[2] or match[1])))


def wrap_in_list(value: Any) -> Any:
    """Return `[value]` for a string or an integer, and otherwise `value`."""
    return [value] if isinstance(value, str | int) else value


def _validate_range(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"the range {bounds[0]}..{bounds[1]} is empty: put the smaller number first")
    return bounds


ResourceName: TypeAlias = Annotated[str, AfterValidator(normalize_id)]
IntRange: TypeAlias = Annotated[
    tuple[StrictInt, StrictInt],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else parse_range(str(value))),
    AfterValidator(_validate_range),
]
