"""`rocket-agent report`: score a finished or unfinished eval from its stored episodes."""

from pathlib import Path
from typing import Annotated

import typer

from rocket_agent.cli.options import JsonFlag, WorkersOption
from rocket_agent.cli.output import console, print_json, stderr
from rocket_agent.cli.progress import display_counter
from rocket_agent.cli.scores import print_scores, print_sweep, serialize_sweep
from rocket_agent.errors import InputError
from rocket_agent.pool import Pool


def report(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The output of an eval or a sweep.")],
    video: Annotated[
        list[str] | None,
        typer.Option(
            metavar="EPISODES",
            help="Render the deferred videos of TASK/SEED, TASK, `failures` or `all`. May be repeated.",
        ),
    ] = None,
    workers: WorkersOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print an eval's scores, and write them into its directory as JSON, CSV and HTML."""
    from rocket_agent.evals.reports import REPORT_PAGE, write_report, write_sweep_report
    from rocket_agent.evals.store import EvalStore
    from rocket_agent.evals.sweep import SWEEP_FILE

    if video:
        _render_selected_videos(directory, video, Pool(workers))
    if (directory / SWEEP_FILE).is_file():
        sweep = write_sweep_report(directory)
        if as_json:
            return print_json(serialize_sweep(sweep))
        print_sweep(sweep)
    else:
        scores = write_report(EvalStore(directory))
        if as_json:
            return print_json(scores)
        print_scores(scores)
    return console.print(f"Report: {directory / REPORT_PAGE}")


def _render_selected_videos(directory: Path, selectors: list[str], pool: Pool) -> None:
    from rocket_agent.evals.sweep import open_evals
    from rocket_agent.evals.videos import list_pending_videos, render_videos, select_episode_directories
    from rocket_agent.runs.recorder import VIDEO_FILE

    stores = list(open_evals(directory).values())
    selected = select_episode_directories(stores, [name for text in selectors for name in text.split(",")])
    pending, errors = list_pending_videos(selected), []
    with display_counter("videos", len(pending)) as show_progress:
        for finished_count, (episode_directory, error) in enumerate(render_videos(pending, pool), 1):
            show_progress(finished_count)
            if error:
                errors.append(f"{episode_directory} has no video. {error}")
    if errors:
        raise InputError("\n".join(errors))
    stderr.print(f"Rendered {len(pending):,} video{'s' * (len(pending) != 1)}.")
    if missing_count := sum(not (path / VIDEO_FILE).exists() for path in selected):
        stderr.print(
            f"{missing_count:,} of the selected episodes stored no replay log, as with --no-video, "
            "so they have no video."
        )
