"""Writes an eval's report as JSON, CSV and HTML, from the stored episodes only."""

from collections.abc import Iterable
from pathlib import Path

from rocket_agent.evals.analysis.episodes import tabulate_episodes
from rocket_agent.evals.analysis.formats import format_csv
from rocket_agent.evals.pages import render_report_page, render_sweep_page
from rocket_agent.evals.scores import Scores, compute_scores
from rocket_agent.evals.store import EvalStore, Manifest, Results, format_assists
from rocket_agent.evals.suite import Suite
from rocket_agent.evals.sweep import list_variant_directories
from rocket_agent.evals.sweep_scores import SweepScores, score_sweep
from rocket_agent.runs.files import write_atomically
from rocket_agent.runs.recorder import VIDEO_FILE
from rocket_agent.runs.replay_log import REPLAY_LOG_FILE

REPORT_PAGE = "report.html"


def write_report(store: EvalStore, suite: Suite | None = None) -> Scores:
    """Write the report files of `store` and return its scores.

    With `suite`, only its tasks and seeds are reported; otherwise every stored episode is.
    Raises `InputError` if a reported episode is damaged.
    """
    return _write_files(store, *_select_episodes(store, suite))


def write_sweep_report(
    directory: Path, labels: Iterable[str] | None = None, suite: Suite | None = None
) -> SweepScores:
    """Write a report for each variant in `directory` and one for all of them, and return their scores.

    `labels` and `suite` restrict the variants, tasks and seeds that are reported.
    """
    variants, paths = {}, list_variant_directories(directory)
    for label in paths if labels is None else labels:
        store = EvalStore(paths[label])
        variants[label] = _select_episodes(store, suite)
        _write_files(store, *variants[label])
    scores = score_sweep(variants)
    write_atomically(
        directory / REPORT_PAGE,
        render_sweep_page(directory, scores, [manifest for manifest, _ in variants.values()], paths),
    )
    return scores


def _select_episodes(store: EvalStore, suite: Suite | None) -> tuple[Manifest, Results]:
    if suite is None:
        return store.manifest, store.load_results()
    stored_tasks = {task.name: task for task in store.manifest.tasks}  # without credentials
    tasks = [stored_tasks[task.name] for task in suite.tasks]
    return store.manifest.model_copy(update={"tasks": tasks}), store.load_results(suite)


def _write_files(store: EvalStore, manifest: Manifest, results: Results) -> Scores:
    scores = compute_scores(manifest, results)
    omitted_count = len(set(store.list_keys()) - results.keys())
    directories = {key: store.get_episode_directory(key) for key in results}
    pending_video_keys = {
        key
        for key, directory in directories.items()
        if (directory / REPLAY_LOG_FILE).exists() and not (directory / VIDEO_FILE).exists()
    }
    files = {
        "report.json": scores.model_dump_json(indent=2) + "\n",
        "tasks.csv": _format_tasks_csv(scores),
        "episodes.csv": _format_episodes_csv(manifest, results),
        REPORT_PAGE: render_report_page(
            store.directory, manifest, scores, results, omitted_count, pending_video_keys
        ),
    }
    if scores.groups:
        files["groups.csv"] = _format_groups_csv(scores)
    for name, content in files.items():
        write_atomically(store.directory / name, content)
    return scores


def _format_tasks_csv(scores: Scores) -> str:
    labels = list(dict.fromkeys(label for task in scores.tasks.values() for label in task.published))
    header = ["task", "runs", "successes", "errors", "rate", "low", "high", "median_ticks"]
    return format_csv(
        [*header, *scores.parts, "assists", "privileged", *(f"in Minecraft: {label}" for label in labels)],
        (
            [
                *(name, task.runs, task.successes, task.errors, task.rate),
                *(task.interval or (None, None)),
                *(
                    task.median_ticks,
                    *scores.parts.values(),
                    format_assists(scores.assists),
                    scores.privileged,
                ),
                *map(task.published.get, labels),
            ]
            for name, task in scores.tasks.items()
        ),
    )


def _format_groups_csv(scores: Scores) -> str:
    labels = list(dict.fromkeys(label for group in scores.groups.values() for label in group.published))
    return format_csv(
        [
            "group",
            "rated_tasks",
            "tasks",
            "rate",
            "low",
            "high",
            *(f"in Minecraft: {label}" for label in labels),
        ],
        (
            [
                *(name, len(group.tasks), group.task_count, group.rate),
                *(group.interval or (None, None)),
                *map(group.published.get, labels),
            ]
            for name, group in scores.groups.items()
        ),
    )


def _format_episodes_csv(manifest: Manifest, results: Results) -> str:
    columns, rows = tabulate_episodes(manifest.settings, results)
    return format_csv(columns, (list(map(row.get, columns)) for row in rows))
