"""The statistics of any number of evals, on the episodes that all of them share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from rocket_agent.errors import InputError
from rocket_agent.evals.comparison import Difference, compute_difference, list_input_differences
from rocket_agent.evals.fingerprint import summarize_changes
from rocket_agent.evals.intervals import Interval, compute_mean_rate
from rocket_agent.evals.scores import has_verdict
from rocket_agent.evals.store import EpisodeKey, EvalStore, Results, flatten_settings
from rocket_agent.evals.sweep_scores import select_shared_episodes


class EvalSummary(BaseModel):
    """One eval on one task, group or suite. A mean is None if an episode lacks its value."""

    successes: int
    episodes: int
    rate: float  # tasks have equal weights
    interval: Interval
    progress: float | None  # these three are means per episode
    cost_usd: float | None
    seconds: float
    difference: Difference | None  # from the first eval


class SharedEpisodes(NamedTuple):
    """Each mapping to an `EvalSummary` is by eval, in the order given."""

    results: dict[str, Results]  # by eval
    tasks: dict[str, dict[str, EvalSummary]]
    groups: dict[str, dict[str, EvalSummary]]
    overall: dict[str, EvalSummary]
    notes: list[str]  # what a reader must know to interpret the figures


def summarize_evals(stores: Mapping[str, EvalStore]) -> SharedEpisodes:
    """Summarize `stores`, which are by label. Raises `InputError`, with causes, if they share no episode."""
    variants = {label: (store.manifest, store.load_results()) for label, store in stores.items()}
    keys, left_out = select_shared_episodes(variants)
    notes = [f"{name} is left out, wholly or in part: {reason}." for name, reason in left_out.items()]
    if empty_labels := [
        label for label, (_, each) in variants.items() if not any(map(has_verdict, each.values()))
    ]:
        raise InputError(f"{empty_labels[0]} has no episode with a verdict, so there is nothing to compare.")
    if not keys:
        raise InputError("\n".join([f"{' and '.join(stores)} have nothing to compare.", *notes]))
    results = {label: {key: each[key] for key in sorted(keys)} for label, (_, each) in variants.items()}
    keys_by_task = defaultdict(list)
    for key in sorted(keys):
        keys_by_task[key.task].append(key)

    def summarize_tasks(names: Iterable[str]) -> dict[str, EvalSummary]:
        task_keys, baseline = (
            [keys_by_task[name] for name in names if name in keys_by_task],
            next(iter(results)),
        )
        return {
            label: _summarize_results(each, task_keys, None if label == baseline else results[baseline])
            for label, each in results.items()
        }

    manifest = next(iter(stores.values())).manifest
    return SharedEpisodes(
        results,
        {task.name: summarize_tasks([task.name]) for task in manifest.tasks if task.name in keys_by_task},
        {
            name: summarize_tasks(group.tasks)
            for name, group in manifest.groups.items()
            if not keys_by_task.keys().isdisjoint(group.tasks)
        },
        summarize_tasks(keys_by_task),
        [*_describe_conditions(stores, results), *notes],
    )


def _summarize_results(
    results: Results, task_keys: Sequence[Sequence[EpisodeKey]], baseline: Results | None
) -> EvalSummary:
    keys = [key for each in task_keys for key in each]
    counts = [(sum(results[key].outcome == "success" for key in each), len(each)) for each in task_keys]
    rate, interval = compute_mean_rate(counts)

    def compute_mean(field: str) -> float | None:
        values = [getattr(results[key], field) for key in keys]
        return None if None in values else fmean(values)

    return EvalSummary(
        successes=sum(success_count for success_count, _ in counts),
        episodes=len(keys),
        rate=rate,
        interval=interval,
        progress=compute_mean("progress"),
        cost_usd=compute_mean("cost_usd"),
        seconds=fmean(results[key].seconds for key in keys),
        difference=compute_difference([(baseline[key], results[key]) for key in keys]) if baseline else None,
    )


def _describe_conditions(stores: Mapping[str, EvalStore], results: Mapping[str, Results]) -> list[str]:
    """Return one sentence for each world, protocol, option, tick limit and difference in inputs."""
    labels_by_fact = defaultdict(list)
    first_label, first = next(iter(stores.items()))
    for label, store in stores.items():
        facts = [f"World: {store.manifest.settings.world}"]
        facts += ["Acted on ground truth"] * any(result.privileged for result in results[label].values())
        protocols = {result.protocol for result in results[label].values()} - {"standard"}
        facts += [f"Another protocol: {protocol}" for protocol in sorted(protocols)]
        settings = flatten_settings(store.manifest.settings)
        if options := [f"{name}={value}" for name, value in settings.items() if "." in name]:
            facts.append(f"Options: {', '.join(options)}")
        limits = {task.max_ticks for task in store.manifest.tasks if task.default_max_ticks}
        facts += [f"Tick limit changed to {limit:,}" for limit in sorted(limits)]
        if differences := list_input_differences(first.manifest, store.manifest):
            facts.append(f"Compared with {first_label}, {summarize_changes(differences)}")
        for fact in facts:
            labels_by_fact[fact].append(label)
    return [
        f"{fact}." if len(labels) == len(stores) else f"{fact} ({'; '.join(labels)})."
        for fact, labels in labels_by_fact.items()
    ]
