"""Trains the distilled network: on SAM-2's image features, and on ground-truth masks through whole clips."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import count
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from rocket_agent.errors import InputError
from rocket_agent.inference.devices import select_dtype
from rocket_agent.inference.hub import resolve_model_directory
from rocket_agent.policy.training.loop import Batch, Learner, ProgressCallback, Trainer, TrainingConfig
from rocket_agent.policy.training.tracker.network import (
    DistilledNetwork,
    ImageFeatures,
    Prediction,
    TrackerHeads,
    make_autocast,
)
from rocket_agent.policy.training.tracker.samples import SampleStream
from rocket_agent.tools.trackers.sam2 import HUB_IDS
from rocket_agent.tools.trackers.sam2.distilled.inputs import MEMORY_SLOTS, PADDING
from rocket_agent.tools.trackers.sam2.model.encoder import HieraConfig, ImageEncoder
from rocket_agent.tools.trackers.sam2.model.weights import Weights
from rocket_agent.tools.trackers.sam2.predictor import IMAGENET_MEAN, IMAGENET_STD

DEFAULT_CONFIG = TrainingConfig(steps=3_000, rate=2e-3, batch=48)
HEAD_OFFSET_SCALE = 0.07  # so SAM-2's own weights learn at this fraction of the rate
FROZEN_HEAD_FRACTION = 0.04  # of the steps, at the start, while the encoder's features are still noise
FEATURE_LOSS_WEIGHTS = 4.0, 0.3  # on the first step, and from FEATURE_DECAY_FRACTION of the steps on
FEATURE_DECAY_FRACTION = 0.25
SAMPLE_REUSE = 4  # the mean number of batches that a sample is in
REPLAY_STEPS = 1000  # a sample stays in the replay buffer for this many steps
_BATCH_KEYS = "images", "masks", "priors", "points", "labels", "visible", "offset_scale", "feature_weight"
_LOSS_NAMES = "features", "prompted_mask", "propagated_mask", "predicted_iou", "visibility"


class _Objective(nn.Module):
    """The loss terms as a function of tensors only, which a CUDA graph can capture."""

    def __init__(self, model_directory: Path, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        checkpoint = load_file(model_directory / "model.safetensors")
        config = json.loads((model_directory / "config.json").read_bytes())["vision_config"][
            "backbone_config"
        ]
        self._teacher = ImageEncoder(Weights(checkpoint, device, dtype), HieraConfig.model_validate(config))
        self._mean, self._std, self._dtype = IMAGENET_MEAN.to(device), IMAGENET_STD.to(device), dtype
        self.network = DistilledNetwork(checkpoint)

    def forward(self, *inputs: Tensor) -> Tensor:
        images, masks, priors, points, labels, visible, offset_scale, feature_weight = inputs
        clip_length, batch_size = visible.shape
        heads = TrackerHeads(self.network, self.network.merge_weights(offset_scale, self._dtype))
        with make_autocast(images.device, self._dtype):
            features = self.network.encoder(images.flatten(0, 1))
        frames = [ImageFeatures(*maps) for maps in zip(*(x.split(batch_size) for x in features), strict=True)]

        # Every frame is also a prompted frame, and the first one starts the track.
        prompted = heads.decode_mask(features, points.flatten(0, 1), labels.flatten(0, 1))
        first_memory = heads.encode_memory(
            frames[0].coarse, prompted.logits[:batch_size].detach(), prompted.pointer[:batch_size]
        )
        memories, predictions = [first_memory] * MEMORY_SLOTS, []
        for index in range(1, clip_length):
            conditioned = heads.attend_to_memory(
                frames[index].coarse, priors[index], torch.cat(memories, dim=1)
            )
            no_labels = torch.full_like(labels[index], PADDING)
            predictions.append(
                heads.decode_mask(frames[index]._replace(coarse=conditioned), points[index], no_labels)
            )
            if index < clip_length - 1:
                logits, _, _, pointer = predictions[-1]
                shifted = heads.encode_memory(frames[index].coarse, logits.detach(), pointer), *memories[1:-1]
                is_stored = visible[index, :, None, None]
                memories[1:] = [
                    new.where(is_stored, old) for new, old in zip(shifted, memories[1:], strict=True)
                ]
        propagated = Prediction(*map(torch.cat, zip(*predictions, strict=True)))

        targets, visible = masks.flatten(0, 1) / 255, visible.flatten().float()
        prompted_loss, prompted_iou_loss = _compute_mask_losses(prompted, targets, visible)
        propagated_loss, iou_loss = _compute_mask_losses(
            propagated, targets[batch_size:], visible[batch_size:]
        )
        terms = (
            feature_weight * self._compute_feature_loss(images[1], frames[1]),
            0.6 * prompted_loss,
            propagated_loss,
            0.5 * (prompted_iou_loss + iou_loss),
            0.5 * functional.binary_cross_entropy_with_logits(propagated.object_score, visible[batch_size:]),
        )
        return torch.stack(terms)

    def _compute_feature_loss(self, images: Tensor, features: ImageFeatures) -> Tensor:
        """Return the squared error against Hiera's three feature maps, relative to their variance."""
        with torch.no_grad():
            expected = self._teacher(((images / 255 - self._mean) / self._std).to(self._dtype))
        errors = [
            weight
            * functional.mse_loss(actual.float(), target.float())
            / target.float().var(dim=(0, 1, 2)).mean()
            for weight, actual, target in zip((0.15, 0.15, 0.7), features[1:], expected, strict=True)
        ]
        return torch.stack(errors).sum()


def _compute_mask_losses(prediction: Prediction, targets: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
    """Return cross-entropy plus soft IoU loss, and the error of the predicted IoU, over the visible masks."""
    logits, targets = prediction.logits.flatten(1), targets.flatten(1)
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").mean(dim=1)
    soft_iou = _compute_soft_iou(logits.sigmoid(), targets)
    iou_error = (
        prediction.predicted_iou - _compute_soft_iou((logits > 0).float(), (targets > 0.5).float())
    ).abs()
    weights = visible / visible.sum().clamp(min=1)
    return weights @ (3 * cross_entropy + 1 - soft_iou), weights @ iou_error


def _compute_soft_iou(first: Tensor, second: Tensor) -> Tensor:
    intersection = (first * second).sum(dim=1)
    return (intersection + 1) / (first.sum(dim=1) + second.sum(dim=1) - intersection + 1)


class _TrackerLearner(Learner):
    def __init__(self, objective: _Objective) -> None:
        super().__init__()
        self.objective, self._is_captured = objective, False

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        inputs = tuple(batch[name] for name in _BATCH_KEYS)
        with make_autocast(inputs[0].device, torch.float32):  # the objective sets its own precision
            if inputs[0].is_cuda and self.training and not self._is_captured:
                # A step has thousands of small kernels, and launching them takes longer than running them.
                torch.cuda.make_graphed_callables(self.objective, tuple(x.clone() for x in inputs))
                self._is_captured = True
            return dict(zip(_LOSS_NAMES, self.objective(*inputs).clone(), strict=True))


def _make_batch(samples: Batch, progress: float) -> Batch:
    """Put the frame axis first, and add the loss schedule at `progress`, from 0 to 1."""
    initial_weight, final_weight = FEATURE_LOSS_WEIGHTS
    weight = initial_weight * (final_weight / initial_weight) ** min(progress / FEATURE_DECAY_FRACTION, 1)
    return {name: tensor.transpose(0, 1).contiguous() for name, tensor in samples.items()} | {
        "offset_scale": torch.tensor(HEAD_OFFSET_SCALE * (progress >= FROZEN_HEAD_FRACTION)),
        "feature_weight": torch.tensor(weight),
    }


def _augment_samples(samples: dict[str, Tensor], generator: torch.Generator) -> Batch:
    """Mirror half of the samples, and permute the colour channels of a quarter."""
    half = len(samples["images"]) // 2
    for name in ("images", "masks", "priors"):
        samples[name][:half] = samples[name][:half].flip(3)
    points, labels = samples["points"][:half], samples["labels"][:half]
    points[..., 0] = 1 - points[..., 0]
    has_box = (labels[..., :1] > 1) & (labels[..., :1] != PADDING)
    points[..., :2, 0] = points[..., :2, 0].flip(-1).where(has_box, points[..., :2, 0])
    channels = torch.randperm(3, generator=generator).tolist()
    samples["images"][::4] = samples["images"][::4][..., channels]
    return samples


def _generate_batches(
    config: TrainingConfig, device: torch.device, worker_count: int, start: int
) -> Iterator[Batch]:
    """Yield batches from a replay buffer, to which each step adds one chunk of new samples."""
    chunk_size = max(config.batch // SAMPLE_REUSE, 1)
    capacity = chunk_size * min(REPLAY_STEPS, config.steps)
    stream = SampleStream((config.seed, 0, start), chunk_size)
    # Arrays go through pipes, since a container's shared memory is often too small for tensors.
    chunks = iter(
        DataLoader(
            stream,
            batch_size=None,
            num_workers=worker_count,
            collate_fn=dict,
            multiprocessing_context="spawn" if worker_count else None,
            prefetch_factor=8 if worker_count else None,
        )
    )
    generator, buffer = torch.Generator().manual_seed(config.seed + start), dict[str, Tensor]()
    with ThreadPoolExecutor(1) as prefetcher:
        next_chunk = prefetcher.submit(next, chunks)
        for index in count():
            chunk, next_chunk = next_chunk.result(), prefetcher.submit(next, chunks)
            offset = index * chunk_size % capacity
            for name, array in chunk.items():
                tensor = torch.from_numpy(array)
                if name not in buffer:
                    buffer[name] = tensor.new_empty((capacity, *tensor.shape[1:]), device=device)
                buffer[name][offset : offset + chunk_size] = tensor
            size = min((index + 1) * chunk_size, capacity)
            rows = torch.randint(size, (config.batch,), generator=generator).to(device)
            samples = _augment_samples({name: tensor[rows] for name, tensor in buffer.items()}, generator)
            yield _make_batch(samples, (start + index) / config.steps)


def train_tracker(
    trainer: Trainer, config: TrainingConfig, worker_count: int, precision: str, report: ProgressCallback
) -> Path:
    """Train and export the model, and return its directory, for `--tracker sam2:DIR`.

    A resumed run continues with new scenes and an empty replay buffer.

    Args:
        trainer: Owns the output directory.
        config: The step count, learning rate, batch size in clips, and seed.
        worker_count: The number of processes that generate scenes. With 0, this process does.
        precision: As given to `trainer`.
        report: Receives the progress.

    Raises:
        InputError: The `distill` extra is not installed, or `trainer` has several processes.
    """
    if trainer.process_count > 1:
        raise InputError(f"`train tracker` runs in one process, not {trainer.process_count}.")
    try:
        from rocket_agent.policy.training.tracker.export import export_network
    except ImportError as error:
        raise InputError(f"`train tracker` needs this project's `distill` extra ({error}).") from None
    trainer.initialize_directory({"preset": "tracker", **config.model_dump()})
    torch.manual_seed(config.seed)
    device = trainer.device
    objective = _Objective(resolve_model_directory(HUB_IDS["tiny"]), device, select_dtype(precision, device))

    @cache
    def get_validation_batches() -> list[Batch]:
        chunk = next(iter(SampleStream((config.seed, 1), config.batch)))
        return [_make_batch({name: torch.from_numpy(array) for name, array in chunk.items()}, progress=1)]

    generate_batches = partial(_generate_batches, config, device, worker_count)
    trainer.fit_model(_TrackerLearner(objective), config, generate_batches, get_validation_batches, report)
    export_network(objective.network, HEAD_OFFSET_SCALE, model_directory := trainer.directory / "model")
    return model_directory
