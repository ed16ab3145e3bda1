"""Exception types, classified by who can fix the cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal, TypeAlias

# Why a step timed out: its target was never seen, not reached, too scarce, or unchanged by a use.
TimeoutCause: TypeAlias = Literal["target_not_found", "target_not_reached", "target_exhausted", "no_effect"]
FailureCause: TypeAlias = Literal[TimeoutCause, "unknown_target", "death", "error"]


class InputError(ValueError):
    """A goal, file, name or option is invalid. Commands exit 2."""


class TaskError(InputError):
    """A defect in the task that was found only during play. A run ends as `error`, and commands exit 3."""


class ServiceError(RuntimeError):
    """A world, a model server or a download failed. A run ends as `error`, and commands exit 3."""


class SceneError(ServiceError):
    """A world ran, but did not build the scene that it was given."""


class HttpStatusError(ServiceError):
    """A server answered with the HTTP error `status`. `body` is its response text, truncated and redacted."""

    def __init__(self, message: str, status: int, body: str) -> None:
        super().__init__(message)
        self.status = status
        self.body = body

    def __reduce__(self) -> tuple[type["HttpStatusError"], tuple[str, int, str]]:
        return type(self), (str(self), self.status, self.body)  # for transfer from a worker process


class PlanningError(Exception):
    """The planner cannot reach the goal from the current state. A run ends as `failure`."""


class StepError(Exception):
    """One step failed. The graph reports it to the planner, with `cause`, and continues."""

    def __init__(self, *arguments: object, cause: FailureCause = "error") -> None:
        super().__init__(*arguments)
        self.cause = cause


class UnknownTargetError(StepError):
    """The localizer rejects a target's description. For a task's own step this becomes a `TaskError`."""


def is_keyboard_interrupt(error: BaseException | None) -> bool:
    """Return whether `error` or its context is a `KeyboardInterrupt`. Numba and some imports wrap it."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or is_keyboard_interrupt(error.__context__)
    )


def make_unknown_name_error(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a `name` of `kind` that is not in `known`, with the closest matches."""
    names = sorted(set(known))
    if nearest := get_close_matches(name, names) or get_close_matches(name.lower(), names):
        hint = f" Did you mean {' or '.join(map(repr, nearest))}?"
    else:
        hint = f" Choose from: {', '.join(names)}." if 0 < len(names) <= 16 else ""
    return InputError(f"Unknown {kind} {name!r}.{hint}")
