"""`rocket-agent relabel`: label recordings by tracking backward from their events."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rocket_agent.cli.options import GpusOption, JsonFlag, RayOption, WorkersOption, add_settings_flags
from rocket_agent.cli.output import Status, console, print_json, stderr
from rocket_agent.cli.progress import display_counter
from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.policy.data.relabel_config import RelabelConfig
from rocket_agent.pool import JobFailure, Pool
from rocket_agent.settings import Settings

if TYPE_CHECKING:
    from rocket_agent.evals.relabelling import RelabelRun

_METHOD_PANEL, _ACCURACY_PANEL = "Method", "Accuracy"


@add_settings_flags("tracker")
def relabel(
    settings: Settings,
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="Recordings, from `collect` or the contractors.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The output directory. By default, that of the recordings."),
    ] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Also write each video with its masks.")] = False,
    back: Annotated[
        int,
        typer.Option(
            min=1, max=600, metavar="K", help="The maximum frames per label.", rich_help_panel=_METHOD_PANEL
        ),
    ] = RelabelConfig.back,
    box: Annotated[
        float | None,
        typer.Option(
            metavar="FRACTION",
            help="A fixed central box, relative to the frame height; 0 for a point. Fitted by default.",
            rich_help_panel=_METHOD_PANEL,
        ),
    ] = RelabelConfig.box,
    distance: Annotated[
        float,
        typer.Option(
            metavar="BLOCKS", help="Minimum distance of an approach.", rich_help_panel=_METHOD_PANEL
        ),
    ] = RelabelConfig.distance,
    workers: WorkersOption = None,
    ray: RayOption = None,
    gpus: GpusOption = Pool.gpus,
    against_truth: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="EVENTS",
            help="Instead of labelling DIR, score this many labels on new voxel demonstrations.",
            rich_help_panel=_ACCURACY_PANEL,
        ),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="The seed of those demonstrations.", rich_help_panel=_ACCURACY_PANEL
        ),
    ] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Label the target of each recorded event in the preceding frames. Repeat the command to resume."""
    from rocket_agent.evals.relabelling import RelabelRun

    config = RelabelConfig(back, box, distance)
    if folder and not against_truth:
        _relabel_recordings(
            RelabelRun(folder, out, settings, config, preview), Pool(workers, ray, gpus), as_json
        )
    elif against_truth and not (folder or out or preview):
        _print_label_accuracy(settings, config, against_truth, seed, as_json)
    else:
        raise InputError("Give either a directory of recordings, or --against-truth EVENTS without one.")


def _relabel_recordings(relabel_run: "RelabelRun", pool: Pool, as_json: bool) -> None:
    from rocket_agent.evals.relabelling import LabelCounts

    segment_counts, corruption_reasons, error_count = list(relabel_run.completed_counts), [], 0
    with display_counter("segments", len(relabel_run.pending_jobs)) as report_progress:
        for number, (segment, outcome) in enumerate(relabel_run.relabel_segments(pool), 1):
            report_progress(number)
            if isinstance(outcome, LabelCounts):
                segment_counts.append(outcome)
            elif isinstance(outcome, JobFailure):
                error_count += 1
                stderr.print(f"{segment.stem}: {redact_secrets(outcome.reason)}")
            else:
                corruption_reasons.append(outcome.reason)
                stderr.print(f"Skipped: {outcome.reason}")
    if not segment_counts and not error_count:
        raise InputError(f"Every segment is damaged. The first: {corruption_reasons[0]}")

    labels: Counter[str] = sum((counts.interactions for counts in segment_counts), Counter())
    ticks, labelled = (
        sum(counts.ticks for counts in segment_counts),
        sum(counts.labelled_ticks for counts in segment_counts),
    )
    if as_json:
        segments = {
            "segments": len(segment_counts),
            "reused": len(relabel_run.completed_counts),
            "damaged": corruption_reasons,
            "errors": error_count,
        }
        print_json(segments | {"ticks": ticks, "labelled_ticks": labelled, "labels": labels})
    else:
        console.print(
            f"Labels cover {labelled:,} of the {ticks:,} ticks in {len(segment_counts):,} segments "
            f"({len(relabel_run.completed_counts):,} found finished, "
            f"{len(corruption_reasons):,} more skipped as damaged)."
        )
        console.print(
            ", ".join(f"{name} {number:,}" for name, number in labels.most_common()) or "No events."
        )
    if error_count:
        stderr.print(f"Errors left {error_count} of the segments unlabelled. Repeat the command to retry.")
        raise typer.Exit(Status.SERVICE_FAILED)


def _print_label_accuracy(
    settings: Settings, config: RelabelConfig, events: int, seed: int, as_json: bool
) -> None:
    from rich.table import Column, Table

    from rocket_agent.policy.training.label_accuracy import measure_label_accuracy

    tracker = settings.build_unprivileged_part("tracker")
    with display_counter("events", events) as report_progress:
        accuracy = measure_label_accuracy(tracker, config, events, seed, report_progress)
    if as_json:
        print_json(accuracy)
        return
    scores_by_offset = {f"{span} frames back": score for span, score in accuracy.by_frames_back.items()}
    table = Table("", Column("Mean IoU", justify="right"), Column("Frames", justify="right"), box=None)
    for name, score in ({"all": accuracy.overall} | accuracy.by_interaction | scores_by_offset).items():
        table.add_row(name, "-" if score.iou is None else f"{score.iou:.3f}", f"{score.frames:,}")
    console.print(table)
    console.print(
        f"The target was hidden in {accuracy.hidden_frames:,} more frames, "
        f"and {accuracy.hidden_but_masked:,} of those got a mask."
    )
