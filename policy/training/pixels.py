"""Trains the `pixels` localizer on images that are generated during training."""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.policy.training.loop import Batch, Learner, ProgressCallback, Trainer, TrainingConfig
from rocket_agent.policy.training.pixels_augmentation import augment_examples
from rocket_agent.policy.training.pixels_examples import (
    COATS,
    EXAMPLE,
    LABEL_WEIGHTS,
    LABELS,
    generate_examples,
)
from rocket_agent.policy.training.replay_buffer import GenerationConfig, ReplayBuffer
from rocket_agent.policy.training.sample_stream import open_sample_stream
from rocket_agent.runs.files import write_atomically
from rocket_agent.tools.localizers.pixels import INPUT_SIZE
from rocket_agent.tools.localizers.pixels_network import PixelsNetwork, load_for_fine_tuning
from rocket_agent.tools.localizers.pixels_session import PixelsSession

TRAINING_CONFIG = TrainingConfig(steps=40_000, rate=4e-3, batch=18)  # sized for a CPU
_FALSE_POSITIVE_RATE = 0.025  # the fraction of images in which an absent label may be reported
_THRESHOLD_RANGE = 0.25, 0.8  # minimum and maximum
_MAX_CALIBRATION_BATCHES = 100
_INITIAL_FRAME_COUNT = 200  # a few frames would overfit trained weights within the first steps
_CROPS_PER_FRAME = 3  # a frame is as useful as this many fixed images, so it is reused more often
# A CPU learns more from many small crops around objects. Some full-size batches keep the context valid.
_SMALL_CROP_SIZE, _SMALL_CROPS_PER_INPUT = (160, 96), 4


class _SegmentationLearner(Learner):
    def __init__(self, network: PixelsNetwork) -> None:
        super().__init__()
        self.network = network
        self.label_weights = nn.Buffer(torch.from_numpy(LABEL_WEIGHTS).float(), persistent=False)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits, log_distances, coat_logits = (
            output.flatten(1, 2) for output in self.network(batch["frames"])
        )
        labels, coats = batch["labels"].flatten(1).long(), batch["coats"].flatten(1).long()
        log_probs = logits.log_softmax(-1)
        cell_losses = -log_probs.gather(-1, labels[..., None])[..., 0]
        zeros = torch.zeros_like(log_probs[:, 0])
        areas = zeros.scatter_add(1, labels, torch.ones_like(cell_losses))
        # Small objects have larger weights. Otherwise sky and grass would dominate.
        weights = self.label_weights[labels] * (areas.gather(1, labels) + 2).rsqrt()
        # A partly covered cell, such as a log behind gaps in leaves, is a poor target.
        coverage = batch["coverage"].flatten(1).square()
        weights = weights * (coverage + 0.05)
        weights = weights / weights.sum()
        # A query depends on a label's best cell alone, both where it is present and where it is absent.
        best_losses = zeros.scatter_reduce(1, labels, cell_losses, "amin", include_self=False)
        is_visible = self.label_weights * (zeros.scatter_add(1, labels, coverage) > 2)
        false_peaks = log_probs.max(dim=1).values.exp() * ~batch["is_present"]
        coat_losses = functional.cross_entropy(
            coat_logits.flatten(0, 1), coats.flatten(), ignore_index=-1, reduction="none"
        )
        coat_weights = (weights * (coats >= 0)).flatten()
        return {
            "labels": (weights * cell_losses).sum(),
            "misses": 0.15 * (is_visible * best_losses).sum() / is_visible.sum(),
            "false_positives": -0.02 * (self.label_weights * (1.001 - false_peaks).log()).sum(1).mean(),
            "coats": 0.1 * (coat_weights * coat_losses).sum() / (coat_weights.sum() + 1e-3),
            "distance": 0.5 * (weights * (log_distances - batch["log_distances"].flatten(1)).abs()).sum(),
        }


def train_pixels_localizer(
    trainer: Trainer,
    config: TrainingConfig,
    generation: GenerationConfig,
    report: ProgressCallback,
    initial_weights: Path | None = None,
) -> Path:
    """Train the localizer, set its thresholds, and return the weights for `--localizer pixels:FILE`.

    Args:
        trainer: Runs the optimization, and provides the output directory.
        config: The hyperparameters.
        generation: The source of the examples.
        report: The progress callback.
        initial_weights: Weights to fine-tune.

    Raises:
        InputError: `initial_weights` is invalid, or the directory was created with other settings.
    """
    if initial_weights:
        PixelsSession(initial_weights)  # rejects an invalid file before anything is written
    trainer.initialize_directory(
        {"preset": "pixels", "pack": str(generation.resource_pack), "from": str(initial_weights)}
        | config.model_dump()
    )
    torch.manual_seed(config.seed + trainer.process_index)
    learner = _SegmentationLearner(
        load_for_fine_tuning(initial_weights, LABELS, COATS)
        if initial_weights
        else PixelsNetwork(LABELS, COATS)
    )
    generate_chunks = partial(generate_examples, resource_pack=generation.resource_pack)
    seed = config.seed, trainer.process_index, trainer.get_completed_steps()
    with open_sample_stream(generate_chunks, seed, generation.worker_count) as read_chunk:
        buffer = ReplayBuffer(EXAMPLE, read_chunk, generation.cache_bytes, trainer.device)
        buffer.prepare_step(min(config.steps, _INITIAL_FRAME_COUNT))

        def sample_batch(count: int, size: tuple[int, int]) -> Batch:
            return augment_examples(buffer.get_records(buffer.sample_indices(count)), size)

        def generate_batches(start: int) -> Iterator[Batch]:
            for step in itertools.count(start):
                buffer.prepare_step(math.ceil(config.batch / _CROPS_PER_FRAME))
                if trainer.device.type != "cpu":
                    yield sample_batch(config.batch, INPUT_SIZE)
                elif step % _SMALL_CROPS_PER_INPUT:
                    yield sample_batch(config.batch, _SMALL_CROP_SIZE)
                else:
                    yield sample_batch(math.ceil(config.batch / _SMALL_CROPS_PER_INPUT), INPUT_SIZE)

        trainer.fit_model(
            learner,
            config,
            generate_batches,
            list,
            lambda phase, done, total, detail: report(
                phase, done, total, f"{buffer.stop:,} frames, {detail}"
            ),
        )
        batch_count = min(trainer.get_completed_steps() // 30 + 1, _MAX_CALIBRATION_BATCHES)
        _calibrate_thresholds(
            learner.network, (sample_batch(config.batch, INPUT_SIZE) for _ in range(batch_count))
        )
    weights = trainer.directory / "pixels.safetensors"
    if trainer.process_index == 0:
        write_atomically(weights, learner.network.cpu().to_bytes())
    return weights


@torch.no_grad()
def _calibrate_thresholds(network: PixelsNetwork, batches: Iterable[Batch]) -> None:
    """Set each label's threshold from its peak probabilities in the images of `batches` that lack it."""
    peaks = [
        network(batch["frames"])[0].softmax(-1).amax(dim=(1, 2)).masked_fill(batch["is_present"], 0)
        for batch in batches
    ]
    thresholds = torch.cat(peaks).cpu().quantile(1 - _FALSE_POSITIVE_RATE, dim=0)
    network.thresholds.copy_(thresholds.clamp(*_THRESHOLD_RANGE))
