"""Renders an eval's static HTML pages. They load no external resources, and every value is escaped."""

import json
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rocket_agent.evals.scores import Scores, sum_by_key
from rocket_agent.evals.store import (
    EPISODES_DIRECTORY,
    EpisodeKey,
    EvalStore,
    Manifest,
    Results,
    format_assists,
)
from rocket_agent.evals.sweep import SWEEP_FILE
from rocket_agent.evals.sweep_scores import SweepScores
from rocket_agent.game import TICKS_PER_SECOND
from rocket_agent.runs.events import StepEvent, parse_event
from rocket_agent.runs.recorder import MAP_FILE, TRACE_FILE, VIDEO_FILE
from rocket_agent.runs.replay_log import REPLAY_LOG_FILE
from rocket_agent.runs.result import Result
from rocket_agent.tasks import Task

EPISODE_PAGE = "episode.html"


def _format_trace_value(value: Any) -> str:
    """Format a trace field without empty entries or quotes, and with floats rounded to two decimals."""
    match value:
        case float():
            return f"{value:.2f}"
        case list():
            return f"[{', '.join(map(_format_trace_value, value))}]"
        case dict():
            fields = (
                f"{name}: {_format_trace_value(item)}"
                for name, item in value.items()
                if item not in (None, "", {}, [])
            )
            return f"{{{', '.join(fields)}}}"
    return str(value)


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(sum_by_key=sum_by_key, quote=quote)
_templates.filters.update(
    format_assists=format_assists,
    format_trace_value=_format_trace_value,
    format_rate=lambda rate: f"{rate:.2f}",
    format_percent=lambda value, total=1: f"{100 * value / total if total else 0:.2f}%",
    format_number=lambda value: f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.1f}",
)


def render_report_page(
    directory: Path,
    manifest: Manifest,
    scores: Scores,
    results: Results,
    omitted_count: int,
    pending_video_keys: Set[EpisodeKey],
) -> str:
    """Return an eval's `report.html`.

    Args:
        directory: The eval's directory.
        manifest: The reported tasks.
        scores: The scores of `results`.
        results: The reported episodes.
        omitted_count: The number of stored episodes that are not in `results`.
        pending_video_keys: The episodes whose deferred videos are not rendered yet.
    """
    episodes = defaultdict(list)
    for key, result in results.items():
        episodes[key.task].append(
            (f"{EPISODES_DIRECTORY}/{quote(key.task)}/{key.seed}/{EPISODE_PAGE}", result)
        )
    tasks = {task.name: task for task in manifest.tasks}
    return render_template(
        "report.html",
        directory=directory.resolve().name,
        is_variant=(directory.resolve().parent / SWEEP_FILE).is_file(),
        scores=scores,
        episodes=episodes,
        tasks=tasks,
        versions=manifest.versions,
        omitted_count=omitted_count,
        pending_video_keys=pending_video_keys,
    )


def render_sweep_page(
    directory: Path, sweep: SweepScores, manifests: Sequence[Manifest], paths: Mapping[str, Path]
) -> str:
    """Return the `report.html` that compares the variants of `sweep`, which are in `paths`."""
    tasks = dict.fromkeys(name for scores in sweep.variants.values() for name in scores.tasks)
    return render_template(
        "sweep.html",
        **sweep._asdict(),
        tasks=tasks,
        paths=paths,
        directory=directory.resolve().name,
        definitions=[task for each in manifests for task in each.tasks],
    )


def render_episode_page(store: EvalStore, task: Task, result: Result, files: Mapping[str, bytes]) -> bytes:
    """Return `episode.html` for the episode of `task` in `store`, with this `result` and these `files`.

    The trace is embedded, because a page opened from disk cannot read other files.
    """
    events = [json.loads(line) for line in files.get(TRACE_FILE, b"").splitlines()]
    for line in events:
        if line["event"] == "step" and isinstance(event := parse_event(line), StepEvent):
            line["step"] = str(event.step)
    page = render_template(
        "episode.html",
        directory=store.directory.resolve().name,
        options=store.manifest.settings.options,
        task=task,
        result=result,
        events=events,
        video=VIDEO_FILE if VIDEO_FILE in files or REPLAY_LOG_FILE in files else None,
        is_video_deferred=REPLAY_LOG_FILE in files,
        video_selector=shlex.quote(f"{task.name}/{result.seed}"),
        trace=TRACE_FILE if TRACE_FILE in files else None,
        map=MAP_FILE if MAP_FILE in files else None,
        fps=TICKS_PER_SECOND,
    )
    return page.encode(errors="replace")


def render_template(template: str, **values: Any) -> str:
    """Return the page of the file `template` for `values`."""
    return _templates.get_template(template).render(values)
