"""`rocket-agent collect`: record episodes in the format of OpenAI's contractor data."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rocket_agent.cli.options import JsonFlag, WorkersOption, add_override_flags
from rocket_agent.cli.output import Status, console, print_json, stderr
from rocket_agent.cli.progress import display_counter
from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.pool import JobFailure, Pool
from rocket_agent.settings import Settings

if TYPE_CHECKING:
    from rocket_agent.evals import Suite
    from rocket_agent.evals.collection import CollectionJob, EpisodeManifest
    from rocket_agent.evals.fingerprint import Fingerprint

_EPISODES_PANEL, _LESSONS_PANEL = "Episodes", "Lessons"


@add_override_flags()
def collect(
    source: Annotated[
        str, typer.Argument(help="A goal, a task file, a suite or directory of tasks, or `lessons`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Resumed if it exists.")],
    settings: dict[str, Any],
    seeds: Annotated[
        str | None,
        typer.Option(
            metavar="FIRST..LAST", help="Both included. The default is 0.", rich_help_panel=_EPISODES_PANEL
        ),
    ] = None,
    max_ticks: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=1_000_000,
            metavar="N",
            help="Replaces each task's limit.",
            rich_help_panel=_EPISODES_PANEL,
        ),
    ] = None,
    workers: WorkersOption = None,
    ticks: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Record at least this many.", rich_help_panel=_LESSONS_PANEL),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Seeds the generated scenes.", rich_help_panel=_LESSONS_PANEL),
    ] = 0,
    shrink: Annotated[
        int,
        typer.Option(
            min=1,
            max=10,
            metavar="N",
            help="Downscale the frames by this factor.",
            rich_help_panel=_LESSONS_PANEL,
        ),
    ] = 1,
    labels: Annotated[
        bool, typer.Option(help="Write labels from ground truth.", rich_help_panel=_LESSONS_PANEL)
    ] = True,
    as_json: JsonFlag = False,
) -> None:
    """Record an agent's episodes, or the teacher's lessons, for training. The same command resumes.

    In lessons, --policy names a student, which plays while the teacher corrects it.
    """
    if source.strip().lower() == "lessons":
        episode_flags = {"seeds": seeds, "max-ticks": max_ticks, "workers": workers}
        _reject_flags(
            "Lessons",
            episode_flags | {kind: settings.get(kind) for kind in settings.keys() - {"policy", "options"}},
        )
        if ticks is None:
            raise InputError("`collect lessons` requires --ticks, such as --ticks 10000.")
        summary = _collect_demonstrations(out, ticks, seed, shrink, labels, settings)
    else:
        _reject_flags(
            "Episodes", {"ticks": ticks, "seed": seed, "shrink": shrink > 1, "no-labels": not labels}
        )
        suite = _resolve_suite(source)
        suite = suite.override_max_ticks(max_ticks) if max_ticks else suite
        summary = _collect_episodes(
            out, suite, seeds or "0", Settings.from_choices(**settings), Pool(workers)
        )

    if as_json:
        print_json(summary | {"folder": str(out)})
    else:
        console.print(f"{out} contains {summary['ticks']:,} ticks in {summary['segments']:,} segments.")
    if error_count := summary.get("errors"):
        stderr.print(f"{error_count} of the episodes ended in an error. The same command retries them.")
        raise typer.Exit(Status.SERVICE_FAILED)


def _reject_flags(mode: str, flags: dict[str, Any]) -> None:
    if unexpected_flags := [f"--{name}" for name, value in sorted(flags.items()) if value]:
        raise InputError(
            f"{mode} take no {' or '.join(unexpected_flags)}. See `rocket-agent collect --help`."
        )


def _collect_demonstrations(
    out: Path, ticks: int, seed: int, downscale_factor: int, write_labels: bool, choices: dict[str, Any]
) -> dict[str, Any]:
    from rocket_agent.evals.collection import track_demonstration_inputs
    from rocket_agent.policy.data.recordings import find_segments
    from rocket_agent.policy.training.demonstrations import record_demonstrations

    settings = Settings.from_choices(**choices)
    with (
        track_demonstration_inputs(out, settings) as save_fingerprint,
        display_counter("ticks", ticks) as show_progress,
    ):
        student = name = None
        if "policy" in choices:
            options = sorted(settings.to_redacted_dict()["options"].get("policy", {}).items())
            name = " ".join([redact_secrets(settings.policy), *(f"{key}={value}" for key, value in options)])
            student = settings.build_unprivileged_part("policy")

        def report_progress(tick_count: int) -> None:
            save_fingerprint()
            show_progress(tick_count)

        recorded_ticks = record_demonstrations(
            out,
            ticks,
            seed=seed,
            downscale_factor=downscale_factor,
            student=student,
            student_name=name,
            write_labels=write_labels,
            on_progress=report_progress,
        )
    return {"ticks": recorded_ticks, "segments": len(find_segments(out))}


def _resolve_suite(source: str) -> "Suite":
    from rocket_agent.evals.suite import BUILT_IN_SUITES, Suite, load_suite
    from rocket_agent.graphs.runtime.task_resolution import DEFAULT_GOAL_MAX_TICKS
    from rocket_agent.rules.names import validate_goal_text
    from rocket_agent.tasks import Task
    from rocket_agent.tasks.files import TASK_SUFFIXES

    validate_goal_text(source)
    path = Path(source)
    if (
        source.strip().lower().replace("_", "-") in BUILT_IN_SUITES
        or path.suffix.lower() in TASK_SUFFIXES
        or path.is_dir()
    ):
        return load_suite(source)
    name = "_".join(re.findall(r"[a-z0-9]+", source.lower()[:40])) or "goal"
    return Suite(name, (Task(name=name, goal=source, max_ticks=DEFAULT_GOAL_MAX_TICKS),))


def _collect_episodes(
    out: Path, suite: "Suite", seeds: str, settings: Settings, pool: Pool
) -> dict[str, Any]:
    from rocket_agent.evals.collection import CollectionJob, read_manifests
    from rocket_agent.evals.fingerprint import Fingerprint
    from rocket_agent.evals.suite import parse_seeds
    from rocket_agent.graphs.runtime.target_checks import create_target_check
    from rocket_agent.tasks.requirements import find_unmet_requirements

    seed_range = parse_seeds(seeds)
    check_target = create_target_check(settings)
    if errors := [
        f"{task.name}: {requirement.message}"
        for task, requirement in find_unmet_requirements(suite.tasks, settings, seed_range, check_target)
    ]:
        raise InputError("\n".join(errors))
    episodes = [CollectionJob(out.absolute(), task, seed) for seed in seed_range for task in suite.tasks]
    fingerprint = Fingerprint.from_settings(settings, suite.tasks)
    stored_manifests = read_manifests(episodes, settings, fingerprint)
    reused = [manifest for manifest in stored_manifests if manifest]
    pending_jobs = [
        episode for episode, manifest in zip(episodes, stored_manifests, strict=True) if not manifest
    ]
    manifests = [*reused, *_record_episodes(pending_jobs, settings, fingerprint, pool)]
    return {
        "episodes": len(manifests),
        "reused": len(reused),
        "errors": len(episodes) - len(manifests),
        "outcomes": Counter(manifest.outcome for manifest in manifests),
        "ticks": sum(manifest.ticks for manifest in manifests),
        "segments": sum(manifest.segments for manifest in manifests),
    }


def _record_episodes(
    episodes: list["CollectionJob"], settings: Settings, fingerprint: "Fingerprint", pool: Pool
) -> Iterator["EpisodeManifest"]:
    from rocket_agent.evals.collection import CollectionWorker

    outcomes = pool.run_jobs(partial(CollectionWorker, settings, fingerprint), episodes)
    with closing(outcomes), display_counter("episodes", len(episodes)) as show_progress:
        for finished_count, (episode, outcome) in enumerate(outcomes, 1):
            show_progress(finished_count)
            if isinstance(outcome, JobFailure):
                stderr.print(f"{episode.stem.name}: {redact_secrets(outcome.reason)}")
            else:
                yield outcome
