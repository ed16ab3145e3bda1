"""`rocket-agent train`: behaviour cloning on labelled recordings, and the recipe of the shipped models."""

import os
import time
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from rocket_agent.cli.options import JsonFlag, LogOption
from rocket_agent.cli.output import console, print_json, stderr
from rocket_agent.cli.progress import display_progress
from rocket_agent.errors import InputError
from rocket_agent.runs.metric_logging import parse_backends

if TYPE_CHECKING:
    from rocket_agent.policy.training.loop import TrainingConfig

Config = TypeVar("Config", bound="TrainingConfig")


class Preset(StrEnum):
    PAPER = "paper"
    MINI = "mini"
    ROCKET2_MINI = "rocket2-mini"
    SEGMENTER = "segmenter"
    FINETUNE = "finetune"
    PIXELS = "pixels"
    TRACKER = "tracker"
    SHIPPED = "shipped"
    ADAPT = "adapt"


class Join(StrEnum):
    LATE = "late"
    EARLY = "early"


def _create_override_option(description: str) -> Any:
    return typer.Option(help=description, rich_help_panel="Preset overrides")


def train(
    preset: Annotated[
        Preset,
        typer.Argument(
            case_sensitive=False,
            help="A policy (paper, mini, rocket2-mini or finetune), segmenter, pixels, tracker, or "
            "pixels and both small policies (shipped from scratch, adapt from the shipped weights).",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the weights and loss curves. Repeat to resume.")
    ],
    data: Annotated[
        list[Path] | None, typer.Argument(help="For a policy: directories of labelled recordings.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="CHECKPOINT", help="Initial weights: a directory, hub id or pixels file."
        ),
    ] = None,
    steps: Annotated[int | None, _create_override_option("The total number of updates.")] = None,
    rate: Annotated[float | None, _create_override_option("AdamW's peak learning rate.")] = None,
    batch: Annotated[
        int | None,
        _create_override_option("Chunks, frames or clips (by the preset) in each process's batch."),
    ] = None,
    chunk: Annotated[int | None, _create_override_option("Ticks in a chunk.")] = None,
    turns: Annotated[
        int | None, _create_override_option("Episode groups that batches alternate between.")
    ] = None,
    dropout: Annotated[
        float | None, _create_override_option("Probability of dropping a tick's mask and type.")
    ] = None,
    join: Annotated[
        Join | None, _create_override_option("Fuse the interaction type after the backbone, or inside it.")
    ] = None,
    seed: Annotated[int | None, _create_override_option("Seeds the weights and the data order.")] = None,
    scale: Annotated[
        float | None,
        typer.Option(min=0.0001, max=100, help="For shipped and adapt: multiplies the steps."),
    ] = None,
    resource_pack: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="For pixels, segmenter, shipped and adapt: a pack to train on."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=0, help="For the presets without data: rendering processes. Default: all cores but 2."
        ),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="A time limit. The schedule is shortened to end within it.")
    ] = None,
    cache: Annotated[
        float, typer.Option(min=0, metavar="GB", help="Cache size for frames, for each model.")
    ] = 4,
    cpu: Annotated[bool, typer.Option("--cpu", help="Do not use a GPU.")] = False,
    precision: Annotated[str, typer.Option(metavar="NAME", help="float32, bfloat16 or float16.")] = "auto",
    log: LogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a policy, the pixels localizer or the distilled tracker."""
    training_flags = {"steps": steps, "rate": rate, "batch": batch, "seed": seed}
    cloning_flags = {"chunk": chunk, "turns": turns, "dropout": dropout}
    policy_flags = {**cloning_flags, "from": start, "join": join, "data": data or None}
    unsupported_by_preset: dict[Preset, dict[str, Any]] = {
        Preset.SHIPPED: training_flags | policy_flags,
        Preset.ADAPT: training_flags | policy_flags,
        Preset.PIXELS: policy_flags | {"scale": scale, "from": None},
        Preset.SEGMENTER: policy_flags | {"scale": scale, "from": None},
        Preset.TRACKER: policy_flags | {"scale": scale, "resource-pack": resource_pack},
    }
    generation_flags = {"scale": scale, "resource-pack": resource_pack, "workers": workers}
    if unsupported_flags := _drop_unset_flags(unsupported_by_preset.get(preset, generation_flags)):
        raise InputError(f"`train {preset}` takes no {' or '.join(unsupported_flags)}.")
    if preset not in unsupported_by_preset and not data:
        raise InputError(f"`train {preset}` needs a directory of recordings: see `collect` and `relabel`.")
    if preset is Preset.ADAPT and not resource_pack:
        raise InputError("`train adapt` needs --resource-pack.")
    deadline = minutes and time.time() + 60 * minutes

    from rocket_agent.policy.checkpoints import load_network
    from rocket_agent.policy.config import MINI_WEIGHTS
    from rocket_agent.policy.training import pixels
    from rocket_agent.policy.training.cloning import train_policy
    from rocket_agent.policy.training.dagger_examples import ROCKET2_SUBDIRECTORY
    from rocket_agent.policy.training.dataset import SegmentDataset
    from rocket_agent.policy.training.loop import Trainer
    from rocket_agent.policy.training.presets import PRESETS
    from rocket_agent.policy.training.recipe import RECIPES, train_local_models
    from rocket_agent.policy.training.replay_buffer import GenerationConfig
    from rocket_agent.worlds.voxel.graphics.resource_pack import ResourcePack

    if resource_pack:
        ResourcePack(resource_pack)  # rejects an invalid pack before anything is written
    worker_count = max((os.cpu_count() or 1) - 2, 0) if workers is None else workers
    generation = GenerationConfig(worker_count, cache * 1e9, resource_pack)
    create_trainer = partial(Trainer, cpu=cpu, precision=precision, log_backends=parse_backends(log))
    create_dataset = partial(
        SegmentDataset,
        cache_bytes=cache * 1e9,
        on_corrupt_segment=lambda cause: stderr.print(f"Skipped: {cause}"),
    )
    trainer = create_trainer(out, deadline=deadline)
    alternative_specs: dict[str, str] = {}
    with display_progress(enabled=trainer.process_index == 0) as report_progress:
        if preset in RECIPES:
            recipe = RECIPES[preset].scale_steps(scale or 1.0)
            policy, weights = train_local_models(trainer, recipe, generation, create_trainer, report_progress)
            part_specs = {"policy": f"rocket1-mini:{policy}", "localizer": f"pixels:{weights}"}
            alternative_specs = {"goal_frame_policy": f"rocket2-mini:{policy / ROCKET2_SUBDIRECTORY}"}
        elif preset is Preset.TRACKER:
            from rocket_agent.policy.training.tracker import distillation

            distillation_config = _apply_overrides(distillation.DEFAULT_CONFIG, training_flags)
            weights = distillation.train_tracker(
                trainer, distillation_config, worker_count, precision, report_progress
            )
            part_specs = {"tracker": f"sam2:{weights}"}
        elif preset is Preset.SEGMENTER:
            from rocket_agent.policy.training import segmenter

            segmenter_config = _apply_overrides(segmenter.TRAINING_CONFIG, training_flags)
            mask_policy = load_network(start or MINI_WEIGHTS)
            policy = segmenter.train_segmenter(
                trainer, mask_policy, segmenter_config, generation, report_progress
            )
            part_specs = {"policy": f"rocket2-mini:{policy}"}
        elif preset is Preset.PIXELS:
            weights = pixels.train_pixels_localizer(
                trainer,
                _apply_overrides(pixels.TRAINING_CONFIG, training_flags),
                generation,
                report_progress,
                Path(start) if start else None,
            )
            part_specs = {"localizer": f"pixels:{weights}"}
        else:
            config = _apply_overrides(PRESETS[preset].config, training_flags | cloning_flags)
            network = PRESETS[preset].build_network(start, join and join.value, config.seed)
            policy = train_policy(
                trainer, network, config, create_dataset(network.config), data or [], report_progress
            )
            name = network.policy_name + ("-mini" if network.config.is_small else "")
            part_specs = {"policy": f"{name}:{policy}"}
    if trainer.process_index == 0 and as_json:
        print_json(
            part_specs | alternative_specs | {"losses": trainer.curves[-1] if trainer.curves else None}
        )
    elif trainer.process_index == 0:
        console.print("Use it with", *(f"--{kind} {part}" for kind, part in part_specs.items()))
        for part in alternative_specs.values():
            console.print(f"or with --policy {part}")


def _drop_unset_flags(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _apply_overrides(config: Config, flags: dict[str, Any]) -> Config:
    from pydantic import ValidationError

    from rocket_agent.runs.files import format_validation_error

    try:
        return config.model_validate(config.model_dump() | _drop_unset_flags(flags))
    except ValidationError as error:
        raise InputError(f"--{format_validation_error(error)}.") from None
