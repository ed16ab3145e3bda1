"""Aggregates episode results into scores. Episodes that ended in an error are excluded from every rate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from rocket_agent.evals.intervals import Interval, compute_mean_rate, compute_wilson_interval
from rocket_agent.evals.store import Manifest, Results
from rocket_agent.evals.tables import Group
from rocket_agent.runs.result import Result
from rocket_agent.settings import ASSIST_NAMES
from rocket_agent.tasks import Task

Number = TypeVar("Number", int, float)


class Milestone(BaseModel):
    """How often and how early the episodes of a task obtained one item."""

    reached: int  # episodes that ever held the item
    median_tick: float  # among those


class TaskScore(BaseModel):
    """The statistics of one task's episodes."""

    runs: int
    successes: int
    errors: int
    ticks: int
    scored: bool
    rate: float | None  # None if the task is unscored, or has only errors
    interval: Interval | None
    median_ticks: float | None  # of the successes
    published: dict[str, float]  # measured in Minecraft
    outcomes: dict[str, int]
    failure_stages: dict[str, int]
    milestones: dict[str, Milestone]  # earliest first
    seconds_by_stage: dict[str, float]  # these four are summed over the episodes
    ticks_by_controller: dict[str, int]
    tokens: dict[str, int]
    calls: dict[str, int]
    caveats: list[str]
    unconfirmed: list[str]

    @property
    def evaluated_count(self) -> int:
        """The number of episodes in the denominator of `rate`."""
        return self.runs - self.errors - (self.outcomes.get("unverified", 0) if self.scored else 0)


class GroupScore(BaseModel):
    """The mean over the rated tasks of one group."""

    tasks: list[str]  # those that have a rate
    task_count: int  # of the whole group
    rate: float | None
    interval: Interval | None
    published: dict[str, float]  # measured in Minecraft; empty unless every task of the group has a rate


class Scores(BaseModel):
    """The statistics of an eval, and the content of `report.json`."""

    format: Literal[1] = 1
    suite: str
    parts: dict[str, str]
    options: dict[str, dict[str, Any]]
    assists: list[str] = list(ASSIST_NAMES)  # 0.1.0 enabled all, and did not store them
    privileged: bool
    protocols: list[str]
    seeds: str
    rate: float | None  # the mean of the tasks' rates
    interval: Interval | None
    published: dict[str, float]  # the same mean, of figures that every one of those tasks has
    tasks: dict[str, TaskScore]
    groups: dict[str, GroupScore] = {}  # those with a task in `tasks`
    caveats: list[str] = []

    @property
    def protocol_notice(self) -> str | None:
        """A warning if ROCKET-1's published rates stand beside Minecraft episodes of another protocol."""
        labels = (label for task in self.tasks.values() for label in task.published)
        protocols = [protocol for protocol in self.protocols if protocol != "upstream"]
        if self.parts["world"] == "voxel" or not (protocols and any("ROCKET-1" in label for label in labels)):
            return None
        return (
            f"Not comparable with the published rates: these episodes used the {' and '.join(protocols)} "
            "protocol. For ROCKET-1's conditions, use --world minestudio --set world.protocol=upstream."
        )

    @property
    def runs(self) -> int:
        return sum(task.runs for task in self.tasks.values())

    @property
    def errors(self) -> int:
        return sum(task.errors for task in self.tasks.values())


def has_verdict(result: Result) -> bool:
    """Return whether the world judged the agent in `result`, so that it can count in a rate."""
    return result.outcome not in ("error", "unverified")


def compute_scores(manifest: Manifest, results: Results) -> Scores:
    """Return the scores of `results` for the tasks in `manifest`."""
    results_by_task = defaultdict(list)
    for key in sorted(results):  # sums of floats must not depend on which episode finished first
        results_by_task[key.task].append(results[key])
    tasks = {task.name: _score_task(task, results_by_task[task.name]) for task in manifest.tasks}
    rated_tasks = [task for task in tasks.values() if task.rate is not None]
    rate, interval = _compute_mean_rate(rated_tasks)
    return Scores(
        suite=manifest.suite,
        parts=manifest.settings.parts,
        options=manifest.settings.options,
        assists=list(manifest.settings.assists),
        privileged=any(result.privileged for result in results.values()),
        protocols=sorted({result.protocol for result in results.values() if result.outcome != "error"}),
        seeds=format_seeds(key.seed for key in results),
        rate=rate,
        interval=interval,
        published={
            label: round(fmean(task.published[label] for task in rated_tasks) + 1e-9, 2)  # rounds half up
            for label in (rated_tasks[0].published if rated_tasks else ())
            if all(label in task.published for task in rated_tasks)
        },
        tasks=tasks,
        groups={
            name: _score_group(group, tasks)
            for name, group in manifest.groups.items()
            if not tasks.keys().isdisjoint(group.tasks)
        },
        caveats=list(manifest.caveats),
    )


def _compute_mean_rate(tasks: Sequence[TaskScore]) -> tuple[float | None, Interval | None]:
    counts = [(task.successes, task.evaluated_count) for task in tasks]
    return compute_mean_rate(counts) if counts else (None, None)


def _score_group(group: Group, tasks: Mapping[str, TaskScore]) -> GroupScore:
    rated_names = [name for name in group.tasks if name in tasks and tasks[name].rate is not None]
    rate, interval = _compute_mean_rate([tasks[name] for name in rated_names])
    published = group.published if rated_names == group.tasks else {}
    return GroupScore(
        tasks=rated_names, task_count=len(group.tasks), rate=rate, interval=interval, published=published
    )


def _score_task(task: Task, results: Sequence[Result]) -> TaskScore:
    completed = [result for result in results if result.outcome != "error"]
    evaluated = list(filter(has_verdict, completed)) if task.scored else completed
    successes = [result for result in evaluated if result.outcome == "success"]
    failures = [result for result in evaluated if task.scored and result.outcome != "success"]
    rate = len(successes) / len(evaluated) if task.scored and evaluated else None
    return TaskScore(
        runs=len(results),
        successes=len(successes),
        errors=len(results) - len(completed),
        ticks=sum(result.ticks for result in results),
        scored=task.scored,
        rate=rate,
        interval=None if rate is None else compute_wilson_interval(rate, len(evaluated)),
        median_ticks=median(result.ticks for result in successes) if successes else None,
        published=task.published,
        outcomes=Counter(result.outcome for result in results),
        failure_stages=dict(Counter(result.stage or "unknown" for result in failures).most_common()),
        milestones=_compute_milestones(evaluated),
        seconds_by_stage=sum_by_key(result.seconds_by_stage for result in results),
        ticks_by_controller=sum_by_key(result.ticks_by_controller for result in results),
        tokens=sum_by_key(result.tokens for result in results),
        calls=sum_by_key(result.calls for result in results),
        caveats=list(task.caveats),
        unconfirmed=task.unconfirmed_assumptions,
    )


def sum_by_key(mappings: Iterable[Mapping[str, Number]]) -> dict[str, Number]:
    """Return the sum of the values of each key in `mappings`, in descending order."""
    sums: defaultdict[str, Number] = defaultdict(int)
    for mapping in mappings:
        for name, amount in mapping.items():
            sums[name] += amount
    return dict(sorted(sums.items(), key=lambda entry: -entry[1]))


def _compute_milestones(results: Iterable[Result]) -> dict[str, Milestone]:
    ticks = defaultdict(list)
    for result in results:
        for item, tick in result.milestones.items():
            if tick > 1:  # excludes the initial inventory
                ticks[item].append(tick)
    milestones = {
        item: Milestone(reached=len(values), median_tick=median(values)) for item, values in ticks.items()
    }
    return dict(sorted(milestones.items(), key=lambda entry: entry[1].median_tick))


def format_seeds(seeds: Iterable[int]) -> str:
    """Return `seeds` as ranges, such as `0..7, 100`."""
    unique_seeds = set(seeds)
    range_starts = sorted(seed for seed in unique_seeds if seed - 1 not in unique_seeds)
    range_ends = sorted(seed for seed in unique_seeds if seed + 1 not in unique_seeds)
    return ", ".join(
        f"{start}..{end}" if start < end else str(start)
        for start, end in zip(range_starts, range_ends, strict=True)
    )
