"""Logs an eval's episodes and final rates to TensorBoard or Weights & Biases."""

from collections.abc import Iterable, Iterator

from rocket_agent.evals.runner import Evaluation
from rocket_agent.evals.scores import Scores, has_verdict
from rocket_agent.evals.store import EpisodeKey, flatten_settings
from rocket_agent.runs.metric_logging import open_metric_logger
from rocket_agent.runs.result import Result


def log_episodes(
    evaluation: Evaluation, episodes: Iterable[tuple[EpisodeKey, Result]], backends: list[str]
) -> Iterator[tuple[EpisodeKey, Result]]:
    """Yield each of `episodes`, which `evaluation` plays, after logging it. The step is the episode count."""
    store, step = evaluation.store, evaluation.reused_count
    with open_metric_logger(
        backends, store.directory, flatten_settings(store.manifest.settings)
    ) as log_metrics:
        for key, result in episodes:
            step += 1
            if backends and has_verdict(result):
                values = {
                    "success": result.outcome == "success",
                    "progress": result.progress,
                    "ticks": result.ticks,
                    "cost_usd": result.cost_usd,
                }
                log_metrics(
                    {f"episode/{name}": float(value) for name, value in values.items() if value is not None},
                    step,
                )
            yield key, result
        if backends:
            log_metrics(_list_rates(evaluation.compute_scores()), step)


def _list_rates(scores: Scores) -> dict[str, float]:
    rates = {"rate/mean": scores.rate} | {
        f"rate/tasks/{name}": task.rate for name, task in scores.tasks.items()
    }
    return {name: rate for name, rate in rates.items() if rate is not None}
