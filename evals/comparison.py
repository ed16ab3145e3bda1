"""Paired comparison of two evals on the tasks and seeds that they share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel

from rocket_agent.errors import InputError
from rocket_agent.evals.fingerprint import summarize_changes
from rocket_agent.evals.intervals import (
    Interval,
    compute_bootstrap_interval,
    compute_mcnemar_p_value,
    compute_paired_interval,
)
from rocket_agent.evals.scores import format_seeds, has_verdict
from rocket_agent.evals.store import WORLD_ASSIGNMENT_CHANGE, EvalStore, Manifest, Results, flatten_settings
from rocket_agent.evals.task_differences import list_task_differences
from rocket_agent.runs.result import Result

_MIN_BOOTSTRAP_SAMPLES = 5


class Difference(BaseModel):
    """Paired statistics. Each difference is the second eval's value minus the first's."""

    pairs: int
    first: float
    second: float
    difference: float
    interval: Interval
    only_first: int  # number of seeds on which only the first eval succeeded
    only_second: int
    p_value: float
    ticks_difference: float | None  # the mean, on seeds where both succeeded
    ticks_interval: Interval | None


class TaskDifference(Difference):
    """A `Difference` for one task, with the seeds on which only one eval succeeded."""

    seeds_only_first: list[int]
    seeds_only_second: list[int]


class Comparison(BaseModel):
    """The result of `compare_evals`, and the output of `compare --json`."""

    format: Literal[2] = 2
    first: dict[str, Any]  # the parts and options of each
    second: dict[str, Any]
    overall: Difference  # over the pairs of all tasks
    tasks: dict[str, TaskDifference]
    left_out: dict[str, str]  # the reason for each excluded task
    left_out_details: dict[str, str]  # by task, the fields or seeds that differ
    privileged: dict[str, bool]  # whether `first` and `second` acted on ground truth
    protocols: dict[str, list[str]]  # of `first` and `second`
    input_differences: list[str]  # in code, weights, servers and worlds


def compare_evals(first: EvalStore, second: EvalStore) -> Comparison:
    """Pair the episodes of `first` and `second`. Raises `InputError`, with the causes, if none pair."""
    first_results, second_results = first.load_results(), second.load_results()
    pairs = defaultdict(list)
    for key, result in first_results.items():
        if key in second_results and has_verdict(result) and has_verdict(second_results[key]):
            pairs[key.task].append((result, second_results[key]))

    first_tasks, second_tasks = (
        {task.name: task for task in store.manifest.tasks} for store in (first, second)
    )
    left_out, details = {}, {}
    for name, task in (first_tasks | second_tasks).items():
        if name not in first_tasks or name not in second_tasks:
            left_out[name] = "only one eval has it"
            details[name] = str((first if name in first_tasks else second).directory)
        elif changes := list_task_differences(first_tasks[name], second_tasks[name]):
            left_out[name] = "the two evals define it differently"
            details[name] = summarize_changes(changes)
        elif not task.scored:
            left_out[name] = "it is unscored"
        elif not pairs[name]:
            left_out[name] = "no seed has a verdict in both"
            details[name] = (
                f"seeds {_format_evaluated_seeds(first_results, name)} "
                f"vs {_format_evaluated_seeds(second_results, name)}"
            )
    shared_names = [name for name in first_tasks if name not in left_out]
    if not shared_names:
        reasons = [
            f"{name}: {explain_omission(reason, details.get(name))}" for name, reason in left_out.items()
        ]
        raise InputError(
            "\n".join([f"{first.directory} and {second.directory} have nothing to compare.", *reasons])
        )
    sides = {"first": first_results.values(), "second": second_results.values()}
    return Comparison(
        first=flatten_settings(first.manifest.settings),
        second=flatten_settings(second.manifest.settings),
        overall=compute_difference([pair for name in shared_names for pair in pairs[name]]),
        tasks={name: _compute_task_difference(pairs[name]) for name in shared_names},
        left_out=left_out,
        left_out_details=details,
        privileged={side: any(result.privileged for result in results) for side, results in sides.items()},
        protocols={
            side: sorted({result.protocol for result in filter(has_verdict, results)})
            for side, results in sides.items()
        },
        input_differences=list_input_differences(first.manifest, second.manifest),
    )


def list_input_differences(first: Manifest, second: Manifest) -> list[str]:
    """Describe how the code, weights, servers and worlds of `second` differ from those of `first`."""
    differences = [WORLD_ASSIGNMENT_CHANGE] if first.has_separate_worlds != second.has_separate_worlds else []
    if first.fingerprint and second.fingerprint:
        return differences + first.fingerprint.list_differences(second.fingerprint)
    if (first.fingerprint or second.fingerprint) and "voxel" in (first.settings.world, second.settings.world):
        differences.append("the voxel terrain differs, because 0.1.0 stored one of the evals")
    return differences


def explain_omission(reason: str, details: str | None) -> str:
    """Join a task's entries in `left_out` and `left_out_details`."""
    return f"{reason} ({details})" if details else reason


def _format_evaluated_seeds(results: Results, task_name: str) -> str:
    seeds = (key.seed for key, result in results.items() if key.task == task_name and has_verdict(result))
    return format_seeds(seeds) or "none"


def _compute_task_difference(pairs: Sequence[tuple[Result, Result]]) -> TaskDifference:
    first, second = (
        {result.seed for result in side if result.outcome == "success"} for side in zip(*pairs, strict=True)
    )
    return TaskDifference(
        **dict(compute_difference(pairs)),
        seeds_only_first=sorted(first - second),
        seeds_only_second=sorted(second - first),
    )


def compute_difference(pairs: Sequence[tuple[Result, Result]]) -> Difference:
    """Return the statistics of `pairs`, each the first and the second eval's result on one seed."""
    outcome_counts = Counter(
        (baseline.outcome == "success", candidate.outcome == "success") for baseline, candidate in pairs
    )
    both, only_first, only_second = (
        outcome_counts[True, True],
        outcome_counts[True, False],
        outcome_counts[False, True],
    )
    ticks = [
        candidate.ticks - baseline.ticks
        for baseline, candidate in pairs
        if baseline.outcome == candidate.outcome == "success"
    ]
    return Difference(
        pairs=len(pairs),
        first=(both + only_first) / len(pairs),
        second=(both + only_second) / len(pairs),
        difference=(only_second - only_first) / len(pairs),
        interval=compute_paired_interval(both, only_first, only_second, outcome_counts[False, False]),
        only_first=only_first,
        only_second=only_second,
        p_value=compute_mcnemar_p_value(only_first, only_second),
        ticks_difference=fmean(ticks) if ticks else None,
        ticks_interval=compute_bootstrap_interval(ticks) if len(ticks) >= _MIN_BOOTSTRAP_SAMPLES else None,
    )
