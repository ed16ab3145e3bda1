"""Decides from its completed steps whether a task without `success` has succeeded."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from rocket_agent.tasks.step import TaskStep


class _Evidence(NamedTuple):
    path: str
    is_completed: bool
    is_optional: bool


def explain_missing_evidence(
    steps: Mapping[str, TaskStep], completed_paths: Collection[str], statuses: Mapping[str, str]
) -> str | None:
    """Return why a graph that ran to its end did not succeed, or None if it did.

    It succeeds if a required step met its condition, or if an optional step did and none failed.
    `completed_paths` are the steps that were ever done, and `statuses` gives each step's last status.
    """
    evidence = [
        entry
        for name, step in steps.items()
        for entry in _collect_evidence(step, name, completed_paths, statuses, is_optional=False)
    ]
    completed = [entry for entry in evidence if entry.is_completed]
    incomplete_paths = [entry.path for entry in evidence if not entry.is_completed]
    has_failure = any(statuses.get(path) == "failed" for path in incomplete_paths)
    if completed and not (has_failure and all(entry.is_optional for entry in completed)):
        return None
    details = ", ".join(f"{path} {statuses.get(path, 'did not run')}" for path in incomplete_paths)
    return f"No required step met a condition{f' ({details})' if details else ''}."


def _collect_evidence(
    step: TaskStep,
    path: str,
    completed_paths: Collection[str],
    statuses: Mapping[str, str],
    is_optional: bool,
) -> Iterator[_Evidence]:
    is_optional = is_optional or step.optional
    if path not in completed_paths:
        if step.fallback and f"{path}/fallback" in completed_paths:
            yield from _collect_evidence(
                step.fallback, f"{path}/fallback", completed_paths, statuses, is_optional
            )
        else:
            yield _Evidence(path, False, is_optional)
    elif step.has_own_condition:
        yield _Evidence(path, True, is_optional)
    else:
        for name, child in step.steps.items():
            yield from _collect_evidence(child, f"{path}/{name}", completed_paths, statuses, is_optional)
