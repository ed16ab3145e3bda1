"""`rocket-agent eval`: run a suite of tasks over many seeds."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rocket_agent.cli.options import (
    WORKERS_PANEL,
    GpusOption,
    JsonFlag,
    LogOption,
    MaxCostOption,
    RayOption,
    WorkersOption,
    add_settings_flags,
)
from rocket_agent.cli.output import Status, console, print_json, stderr
from rocket_agent.cli.scores import print_scores, print_sweep, serialize_sweep
from rocket_agent.errors import ServiceError
from rocket_agent.pool import Pool
from rocket_agent.runs.files import RUNS_DIRECTORY
from rocket_agent.runs.metric_logging import parse_backends
from rocket_agent.settings import Settings

if TYPE_CHECKING:
    from rocket_agent.evals import Evaluation, Suite
    from rocket_agent.evals.budget import CostBudget

EVALS_DIRECTORY = RUNS_DIRECTORY / "evals"


@add_settings_flags()
def eval(
    suite: Annotated[
        str, typer.Argument(help="A built-in suite such as interaction or optimus, a table, or task files.")
    ],
    settings: Settings,
    tasks: Annotated[
        str | None, typer.Option(metavar="A,B", help="Only these tasks; * is a wildcard.")
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="FIRST..LAST", help="Both included. The default starts at 100000.")
    ] = None,
    max_ticks: Annotated[
        int | None, typer.Option(min=1, max=1_000_000, metavar="N", help="Replaces every task's own limit.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART[.OPTION]=A,B",
            help="Evaluate each value. Repeat it for all combinations. Also config=A.yaml,B.yaml and "
            "assists=all,none,NAME+NAME.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Resumed if it exists. The default is under runs/evals/."),
    ] = None,
    video: Annotated[
        bool | None,
        typer.Option(
            help="Record every episode, or none. By default the voxel world renders two failures of each "
            "task, and `report --video` renders others.",
            show_default=False,
        ),
    ] = None,
    max_cost: MaxCostOption = None,
    log: LogOption = None,
    workers: WorkersOption = None,
    ray: RayOption = None,
    gpus: GpusOption = Pool.gpus,
    patience: Annotated[
        int,
        typer.Option(
            min=1,
            max=86400,
            metavar="SECONDS",
            help="Timeout for one tick. An episode that exceeds it ends in an error.",
            rich_help_panel=WORKERS_PANEL,
        ),
    ] = int(Pool.patience),
    as_json: JsonFlag = False,
) -> None:
    """Run a suite over many seeds and report the scores. The same command resumes."""
    from rocket_agent.evals import Evaluation, load_suite
    from rocket_agent.evals.budget import CostBudget
    from rocket_agent.evals.reports import REPORT_PAGE, write_report, write_sweep_report
    from rocket_agent.evals.suite import parse_seeds
    from rocket_agent.evals.sweep import open_sweep, require_current_results
    from rocket_agent.evals.variants import expand_sweep

    pool, log_backends = Pool(workers, ray, gpus, patience), parse_backends(log)
    budget = None if max_cost is None else CostBudget(max_cost)
    selected_suite = load_suite(suite)
    if max_ticks:
        selected_suite = selected_suite.override_max_ticks(max_ticks)
    variants = expand_sweep(settings, sweep) if sweep else {"": settings}
    directory = out or _get_default_directory(selected_suite, settings, bool(sweep))
    if tasks is not None:
        selected_suite = selected_suite.only(tasks.split(","))
    if seeds is not None:
        selected_suite = replace(selected_suite, seeds=parse_seeds(seeds))

    for variant in variants.values():
        Evaluation.check_inputs(selected_suite, variant)
    if out:
        require_current_results(directory, selected_suite, variants)
    else:
        directory = _find_current_directory(directory, selected_suite, variants)

    with ExitStack() as exit_stack:
        paths = (
            exit_stack.enter_context(open_sweep(directory, settings, variants)) if sweep else {"": directory}
        )
        evaluations = {
            label: exit_stack.enter_context(Evaluation.open(paths[label], selected_suite, variant))
            for label, variant in variants.items()
        }
        if budget:
            for store in (evaluation.store for evaluation in evaluations.values()):
                for result in store.load_readable_results(store.list_keys()).values():
                    budget.add_result(result)
        try:
            _run_evaluations(evaluations, pool, video, budget, log_backends)
        except (KeyboardInterrupt, ServiceError):
            stderr.print(f"Finished episodes are in {directory}. The same command resumes.")
            raise
        if sweep:
            sweep_scores = write_sweep_report(directory, variants, selected_suite)
            scores = sweep_scores.variants
        else:
            scores = {"": write_report(evaluations[""].store, selected_suite)}

    reused_count = sum(evaluation.reused_count for evaluation in evaluations.values())
    if as_json:
        summary = serialize_sweep(sweep_scores) if sweep else scores[""].model_dump(mode="json")
        print_json(summary | {"reused": reused_count, "folder": str(directory)})
    else:
        if sweep:
            print_sweep(sweep_scores)
        else:
            print_scores(scores[""])
        console.print(f"Report: {directory / REPORT_PAGE}")
    if budget and budget.skipped_count:
        stderr.print(
            f"{budget.skipped_count:,} episodes were not run. "
            + (
                "--max-cost needs the price of every model: give it with --price."
                if budget.has_unknown_price
                else f"The models have cost ${budget.total_cost:.4f}. A higher --max-cost continues the eval."
            )
        )
        raise typer.Exit(Status.SERVICE_FAILED)
    if error_count := sum(variant_scores.errors for variant_scores in scores.values()):
        stderr.print(f"{error_count} of the episodes ended in an error. The same command retries them.")
        raise typer.Exit(Status.SERVICE_FAILED)


def _get_default_directory(suite: "Suite", settings: Settings, is_sweep: bool) -> Path:
    """Return an output directory named after a digest of `suite`, `settings` and `is_sweep`."""
    from rocket_agent.evals.store import flatten_settings

    task_definitions = [task.serialize_definition() for task in suite.tasks]
    definition = json.dumps([flatten_settings(settings, price_names=()), task_definitions, is_sweep])
    return EVALS_DIRECTORY / f"{suite.name}-{hashlib.sha256(definition.encode()).hexdigest()[:8]}"


def _find_current_directory(base: Path, suite: "Suite", variants: Mapping[str, Settings]) -> Path:
    """Return the first of `base`, `base-2`, ... that is new or holds results of the current inputs."""
    from rocket_agent.evals.fingerprint import StaleResultsError
    from rocket_agent.evals.sweep import require_current_results

    directory, suffixes, last_error = base, count(2), None
    while True:
        try:
            require_current_results(directory, suite, variants)
        except StaleResultsError as error:
            directory, last_error = Path(f"{base}-{next(suffixes)}"), error
        else:
            if last_error and not directory.exists():
                stderr.print(f"{last_error.summary} Running again in {directory}.")
            return directory


def _run_evaluations(
    evaluations: Mapping[str, "Evaluation"],
    pool: Pool,
    video: bool | None,
    budget: "CostBudget | None",
    log_backends: list[str],
) -> None:
    """Run the pending episodes. Print each unsuccessful one to a terminal, and every one to a log."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn

    from rocket_agent.evals.episode_logging import log_episodes

    reused_count = sum(evaluation.reused_count for evaluation in evaluations.values())
    pending_count = sum(len(evaluation.pending_jobs) for evaluation in evaluations.values())
    stderr.print(f"{pending_count:,} episodes to run, {reused_count:,} reused.")
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as progress:
        progress_task, start_time, finished_count = (
            progress.add_task("starting workers", total=pending_count),
            time.monotonic(),
            0,
        )

        def print_rendering_notice(video_count: int) -> None:
            stderr.print(f"Rendering {video_count:,} video{'s' * (video_count > 1)}.")
            progress.update(progress_task, description="rendering videos")

        for label, evaluation in evaluations.items():
            episodes = evaluation.play(pool, video, print_rendering_notice, budget)
            for key, result in log_episodes(evaluation, episodes, log_backends):
                finished_count += 1
                remaining_time = timedelta(
                    seconds=round(
                        (time.monotonic() - start_time) / finished_count * (pending_count - finished_count)
                    )
                )
                progress.update(progress_task, completed=finished_count, description=f"{remaining_time} left")
                if result.outcome != "success" or not stderr.is_terminal:
                    tick_text = "" if result.outcome == "timeout" else f" after {result.ticks:,} ticks"
                    outcome_text = f"{result.outcome}{tick_text}. {result.reason}".strip()
                    episode = ", ".join(filter(None, (label, key.task, f"seed {key.seed}")))
                    stderr.print(
                        f"[{finished_count}/{pending_count}, {remaining_time} left] {episode}: {outcome_text}"
                    )
