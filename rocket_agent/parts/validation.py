"""Validates the output of parts, and converts NumPy values to plain ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Action, Frame, Mask, Point
from rocket_agent.steps import BaseStep, Step


def validate_points(output: Any, frame: Frame) -> list[Point]:
    """Return the points of `output` inside `frame`, as integers. Raises `ServiceError` if malformed."""
    height, width = frame.shape[:2]
    try:
        candidates = () if output is None else output
        return [(int(x), int(y)) for x, y in candidates if 0 <= x < width and 0 <= y < height]
    except (TypeError, ValueError):
        raise _create_output_error("localizer", "a list of (x, y) pixels", output) from None


def is_supported_target(localizer: object, description: str) -> bool:
    """Return whether the `check_target` of `localizer`, if it has one, accepts `description`."""
    try:
        getattr(localizer, "check_target", lambda description: None)(description)
    except InputError:
        return False
    return True


def validate_mask(output: Any, frame: Frame) -> Mask | None:
    """Return `output` as a boolean mask, or None if empty. Raises `ServiceError` unless it fits `frame`."""
    if output is None:
        return None
    if (mask := np.asarray(output)).shape != frame.shape[:2]:
        raise _create_output_error("tracker", f"None or a mask of shape {frame.shape[:2]}", output)
    mask = mask if mask.dtype == bool else mask > 0.5
    return mask if mask.any() else None


def validate_action(output: Any) -> Action:
    """Return `output`. Raises `ServiceError` unless it is an `Action`."""
    if not isinstance(output, Action):
        raise _create_output_error("policy", "a rocket_agent.Action", output)
    return output


def validate_steps(output: Any) -> list[Step]:
    """Return `output` as a list. Raises `ServiceError` unless it is an iterable of steps."""
    if isinstance(output, Iterable):
        output = list(output)
        if all(isinstance(step, BaseStep) for step in output):
            return output
    raise _create_output_error("planner", "a list of steps from rocket_agent.steps", output)


def _create_output_error(kind: str, expected: str, output: Any) -> ServiceError:
    actual = f"an array of shape {tuple(output.shape)}" if hasattr(output, "shape") else f"{output!r:.80}"
    return ServiceError(f"The {kind} must return {expected}, but returned {actual}.")
