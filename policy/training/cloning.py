"""Behaviour cloning on chunks of labelled recordings, with the memory passed from each chunk to the next."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from rocket_agent.errors import InputError
from rocket_agent.policy.actions import BUTTON_CLASSES
from rocket_agent.policy.base_network import PolicyNetwork
from rocket_agent.policy.checkpoints import save_checkpoint
from rocket_agent.policy.config import NO_INTERACTION
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.temporal import Memory
from rocket_agent.policy.training.dataset import SegmentDataset, SegmentEntry
from rocket_agent.policy.training.loop import Batch, Learner, ProgressCallback, Trainer, TrainingConfig
from rocket_agent.policy.training.objectives import compute_action_losses, compute_goal_losses

_SAMPLED_TICKS = 4096  # per validation, and for the initial button frequencies


class CloningConfig(TrainingConfig):
    chunk: PositiveInt = 128  # ticks
    dropout: float = Field(0.75, ge=0, lt=1)  # of mask and type together, at each tick
    # Batches cycle through this many groups of lanes, which decorrelates successive short chunks.
    turns: PositiveInt = 1


class _CloningLearner(Learner):
    def __init__(self, network: RocketNetwork | Rocket2Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        if isinstance(self.network, Rocket2Network):  # each chunk holds its own goal frames
            masks = {"goal_masks": batch["masks"], "target_masks": batch["masks"]}
            return compute_goal_losses(self.network, {**batch, **masks})
        group = int(batch["turn"])
        memory = Memory.from_tensors(self.recurrent_state[group]) if group in self.recurrent_state else None
        inputs = batch["frames"], batch["masks"], batch["interactions"]
        features, memory = self.network.features(*inputs, memory, batch["firsts"])
        self.recurrent_state[group] = [tensor.clone() for tensor in memory.to_tensors()]
        return compute_action_losses(self.network, features, batch, batch["counted"])


def train_policy(
    trainer: Trainer,
    network: RocketNetwork | Rocket2Network,
    config: CloningConfig,
    dataset: SegmentDataset,
    directories: Sequence[Path],
    report: ProgressCallback,
) -> Path:
    """Train `network` by behaviour cloning, and return `trainer.directory`, which is then a checkpoint.

    Args:
        trainer: Runs the optimisation, and resumes it from its directory.
        network: The initial network. It is updated in place.
        config: The hyperparameters.
        dataset: Decodes the recordings at the network's input size.
        directories: Directories of labelled recordings.
        report: The progress callback.

    Raises:
        InputError: No recording is readable, or the trainer's directory was created with other settings.
    """
    if isinstance(network, Rocket2Network) and config.dropout:
        raise InputError(f"ROCKET-2 has no mask in each tick, so --dropout must be 0, not {config.dropout}.")
    training_entries, validation_entries = dataset.split_segments(directories)
    width = network.config.input_size[0]
    sample_batch_count = min(
        math.ceil(_SAMPLED_TICKS / (config.batch * config.chunk)), config.steps
    )  # batches
    fingerprint = hashlib.sha256(network.camera.weight.numpy(force=True).tobytes()).hexdigest()[:8]
    origin = {"network": network.config.model_dump(), "first weights": fingerprint}
    trainer.initialize_directory(
        origin | {"ticks": sum(entry.ticks for entry in training_entries)} | config.model_dump()
    )

    def generate_batches(
        entries: Sequence[SegmentEntry], process_index: int, start: int = 0
    ) -> Iterator[Batch]:
        def create_lane(group: int, row: int) -> Iterator[np.ndarray]:
            consumed_chunks = len(range(group, start, config.turns))
            return dataset.read_lane(
                entries, [config.seed, process_index, group, row], config.chunk, consumed_chunks
            )

        lanes = [[create_lane(group, row) for row in range(config.batch)] for group in range(config.turns)]
        for step in count(start):
            chunks = [next(lane) for lane in lanes[step % config.turns]]
            rng = np.random.default_rng([config.seed, process_index, step])
            yield _build_batch(chunks, width, config.dropout, rng) | {
                "turn": torch.tensor(step % config.turns)
            }

    def generate_validation_batches() -> Iterator[Batch]:
        with suppress(InputError):  # the validation set is empty or corrupt, which `dataset` has reported
            yield from islice(generate_batches(validation_entries, 0), sample_batch_count)

    if not network.buttons.bias.any():
        initialize_button_bias(
            network, list(islice(generate_batches(training_entries, 0), sample_batch_count))
        )
    trainer.fit_model(
        _CloningLearner(network),
        config,
        partial(generate_batches, training_entries, trainer.process_index),
        generate_validation_batches,
        report,
    )
    if trainer.process_index == 0:
        save_checkpoint(network, trainer.directory)
    return trainer.directory


def _build_batch(
    chunks: list[np.ndarray], width: int, dropout: float, rng: np.random.Generator
) -> dict[str, Tensor]:
    columns = {name: np.stack([chunk[name] for chunk in chunks]) for name in chunks[0].dtype.names or ()}
    # A target's first mask is never dropped, because the memory has no information about it yet.
    dropped = (rng.random(columns["fresh"].shape) < dropout) & ~columns["fresh"]
    columns["masks"][dropped], columns["interactions"][dropped] = 0, NO_INTERACTION
    columns["masks"] = np.unpackbits(columns["masks"], axis=-1, count=width).view(np.bool_)
    return {name: torch.from_numpy(column) for name, column in columns.items()}


def initialize_button_bias(network: PolicyNetwork, batches: list[Batch]) -> None:
    """Set the button bias of `network` to the log frequencies in `batches`. Few classes occur."""
    counts = torch.cat([batch["buttons"].flatten() for batch in batches]).bincount(minlength=BUTTON_CLASSES)
    network.buttons.bias.data[:] = ((counts + 0.01) / counts.sum()).log()
