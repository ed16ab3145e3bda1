"""Scores of a sweep's variants, whose means are taken over the same episodes."""

from collections.abc import Mapping
from typing import NamedTuple

from rocket_agent.evals.scores import Scores, compute_scores, has_verdict
from rocket_agent.evals.store import EpisodeKey, Manifest, Results
from rocket_agent.evals.task_differences import list_task_differences


class SweepScores(NamedTuple):
    """Each variant's `rate`, `interval` and `published` cover only the shared episodes."""

    variants: dict[str, Scores]
    shared_episode_count: int
    left_out: dict[str, str]  # by task, why some or all of its episodes are excluded from the means


def select_shared_episodes(
    variants: Mapping[str, tuple[Manifest, Results]],
) -> tuple[set[EpisodeKey], dict[str, str]]:
    """Return the episodes with a verdict in all `variants`, and by task why any others are excluded.

    All must define a task identically. A variant without any verdict does not restrict the others.
    """
    tasks, keys = {}, {}
    for label, (manifest, results) in variants.items():
        if evaluated_keys := {key for key, result in results.items() if has_verdict(result)}:
            tasks[label], keys[label] = {task.name: task for task in manifest.tasks}, evaluated_keys
    shared_keys = set.intersection(*keys.values()) if keys else set()
    unshared_keys = set().union(*keys.values()) - shared_keys
    left_out = {}
    for name, task in {
        name: task for variant_tasks in tasks.values() for name, task in variant_tasks.items()
    }.items():
        if missing_labels := [label for label in tasks if name not in tasks[label]]:
            left_out[name] = f"it is missing from {'; '.join(missing_labels)}"
        elif changes := [
            line
            for variant_tasks in tasks.values()
            for line in list_task_differences(variant_tasks[name], task)
        ]:
            left_out[name] = f"the variants define it differently ({'; '.join(dict.fromkeys(changes))})"
        if name in left_out or not task.scored:
            shared_keys = {key for key in shared_keys if key.task != name}
        elif seed_count := sum(key.task == name for key in unshared_keys):
            left_out[name] = f"some variant has no verdict on {seed_count} of its seeds"
    return shared_keys, left_out


def score_sweep(variants: Mapping[str, tuple[Manifest, Results]]) -> SweepScores:
    """Score `variants` on their shared episodes. A variant without any verdict has no rate."""
    (shared_keys, left_out), scores = select_shared_episodes(variants), {}
    for label, (manifest, results) in variants.items():
        shared = compute_scores(manifest, {key: results[key] for key in shared_keys if key in results})
        means = {"rate": shared.rate, "interval": shared.interval, "published": shared.published}
        scores[label] = compute_scores(manifest, results).model_copy(update=means)
    return SweepScores(scores, len(shared_keys), left_out)
