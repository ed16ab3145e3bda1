"""`rocket-agent probe`: measure one skill of a policy or a localizer."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rocket_agent.cli.options import JsonFlag, add_settings_flags
from rocket_agent.cli.output import console, print_json, stderr
from rocket_agent.cli.progress import display_counter
from rocket_agent.errors import InputError
from rocket_agent.settings import PartKind, Settings

_DEFAULT_TRIALS = 100


class Skill(StrEnum):
    MEMORY = "memory"
    SWITCHING = "switching"
    POINTING = "pointing"


@add_settings_flags("policy", "localizer")
def probe(
    skill: Annotated[
        Skill,
        typer.Argument(
            case_sensitive=False, help="The policy's memory or switching, or the localizer's pointing."
        ),
    ],
    settings: Settings,
    trials: Annotated[
        int | None,
        typer.Option(min=1, help="The number of scenes, frames or images. Default: 100, or a whole dataset."),
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(metavar="COCO.json", help="For pointing: labelled images to use as scenes.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For a dataset's mistakes. Default: a new one in runs/."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure one skill of a trained part, on random scenes of the voxel world or on labelled images."""
    if dataset and skill is not Skill.POINTING:
        raise InputError(f"--dataset is for `probe pointing`, not `probe {skill}`.")
    if out and not dataset:
        raise InputError("--out needs --dataset.")
    kind: PartKind = "localizer" if skill is Skill.POINTING else "policy"
    success_counts: Mapping[str, tuple[int, int]]
    details: dict[str, object] = {}
    if dataset:
        success_counts, details = _probe_dataset(settings, dataset, trials, out)
    else:
        from rocket_agent.policy.training import probes

        part = settings.build_unprivileged_part(kind)
        with stderr.status(f"Probing {skill}"):
            success_counts = probes.PROBES[skill](part, trials or _DEFAULT_TRIALS)
    if as_json:
        shares = {name: {"hits": hits, "tries": tries} for name, (hits, tries) in success_counts.items()}
        print_json({kind: settings.parts[kind], "shares": shares, **details})
        return
    for name, (hit_count, trial_count) in success_counts.items():
        console.print(f"{name:<30} {hit_count / trial_count:.2f}  {hit_count} of {trial_count}")
    if dataset:
        console.print(f"The mistakes are drawn in {details['mistakes']}.")


def _probe_dataset(
    settings: Settings, path: Path, image_count: int | None, output_directory: Path | None
) -> tuple[dict[str, tuple[int, int]], dict[str, object]]:
    """Return the hits and tries by category, and the other keys of the JSON output."""
    from rocket_agent.evals import pointing_dataset
    from rocket_agent.parts.validation import is_supported_target
    from rocket_agent.runs.recorder import require_unused_directory

    images = pointing_dataset.load_dataset(path)
    output_directory = output_directory or Path("runs", f"pointing-{datetime.now():%Y%m%d-%H%M%S}")
    require_unused_directory(output_directory)
    localizer, categories = (
        settings.build_unprivileged_part("localizer"),
        pointing_dataset.list_categories(images),
    )
    skipped = [category for category in categories if not is_supported_target(localizer, category)]
    if skipped == categories:
        raise InputError(f"The localizer supports no category of {path}: {', '.join(skipped)}.")
    if skipped:
        stderr.print(f"Skipped, since the localizer does not support them: {', '.join(skipped)}")
    count = min(image_count or len(images), len(images))
    images = [images[index * len(images) // count] for index in range(count)]
    outcomes: dict[str, list[bool]] = defaultdict(list)
    with display_counter("images", count) as report_progress:
        for index, results in enumerate(
            pointing_dataset.query_images(localizer, images, skipped, output_directory)
        ):
            for result in results:
                outcomes[result.category if result.boxes else pointing_dataset.ABSENT].append(
                    result.is_correct
                )
            report_progress(index + 1)
    counts = {
        name: (sum(outcomes[name]), len(outcomes[name]))
        for name in (*categories, pointing_dataset.ABSENT)
        if name in outcomes
    }
    return counts, {"skipped": skipped, "mistakes": str(output_directory)}
