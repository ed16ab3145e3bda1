"""Online DAgger for both small policies: workers play the latest students, and the teacher labels every tick.

The two networks learn from the same batches, since generating episodes costs more than training on them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from rocket_agent.game import HOTBAR_SLOTS, Action
from rocket_agent.policy.actions import (
    BUTTON_CLASSES,
    CAMERA_CLASSES,
    CAMERA_STILL,
    decode,
    encode,
    vectorize_action,
)
from rocket_agent.policy.checkpoints import save_checkpoint
from rocket_agent.policy.config import NO_INTERACTION
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.training.cloning import initialize_button_bias
from rocket_agent.policy.training.color_augmentation import augment_colors
from rocket_agent.policy.training.dagger_examples import ROCKET2_SUBDIRECTORY, TICK, generate_episodes
from rocket_agent.policy.training.loop import Batch, Learner, ProgressCallback, Trainer, TrainingConfig
from rocket_agent.policy.training.objectives import compute_action_losses, compute_goal_losses
from rocket_agent.policy.training.replay_buffer import GenerationConfig, ReplayBuffer
from rocket_agent.policy.training.sample_stream import open_sample_stream

_PUBLISH_INTERVAL = 300  # steps between checkpoints for the workers
_HIDDEN_FRACTION = 0.15  # of chunks, in which masks disappear after an episode's first tick
_SPARSE_FRACTION, _SPARSE_DROPOUT = 0.08, 0.75  # of chunks with the paper's dropout of mask and type


class DaggerConfig(TrainingConfig):
    chunk: PositiveInt = 32  # ticks; at least the networks' attention window


class _DaggerLearner(Learner):
    def __init__(self, rocket1: RocketNetwork, rocket2: Rocket2Network) -> None:
        super().__init__()
        self.rocket1, self.rocket2 = rocket1, rocket2

    @sdpa_kernel(SDPBackend.MATH)  # the fused kernels gain nothing on a few dozen tokens
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        inputs = batch["frames"], batch["masks"], batch["sparse_interactions"]
        features, _ = self.rocket1.features(*inputs, firsts=batch["firsts"])
        losses = compute_action_losses(self.rocket1, features, batch, batch["is_target_known"])
        goal_losses = compute_goal_losses(self.rocket2, batch)
        return losses | {f"rocket2_{name}": loss for name, loss in goal_losses.items()}


def build_action_tables(device: torch.device) -> dict[str, Tensor]:
    """Return lookup tables on `device` for the classes of "buttons" and "camera".

    The table of that name has each class's horizontal mirror image. The sum of the rows of "buttons_vectors"
    and "camera_vectors" is the result of `vectorize_action`.
    """
    actions_by_head = {
        "buttons": [decode(index, CAMERA_STILL) for index in range(BUTTON_CLASSES)],
        "camera": [decode(1, index) for index in range(CAMERA_CLASSES)],
    }
    tables = {
        "buttons": [encode(_mirror_action(decode(index, 0)))[0] for index in range(BUTTON_CLASSES)],
        "camera": [encode(_mirror_action(action))[1] for action in actions_by_head["camera"]],
        **{f"{head}_vectors": [*map(vectorize_action, actions)] for head, actions in actions_by_head.items()},
    }
    return {name: torch.from_numpy(np.array(rows)).to(device) for name, rows in tables.items()}


def _mirror_action(action: Action) -> Action:
    hotbar = None if action.hotbar is None else HOTBAR_SLOTS - 1 - action.hotbar
    return replace(action, left=action.right, right=action.left, yaw=-action.yaw, hotbar=hotbar)


def unpack_bits(packed: Tensor) -> Tensor:
    """Return the booleans that `np.packbits` stored along the last axis of `packed`."""
    shifts = 7 - torch.arange(8, dtype=torch.uint8, device=packed.device)
    return (packed[..., None] >> shifts & 1).flatten(-2).bool()


def sample_batch(buffer: ReplayBuffer, config: DaggerConfig, action_tables: dict[str, Tensor]) -> Batch:
    """Return `config.batch` augmented chunks of `buffer`. Half are mirrored with `action_tables`."""
    starts = buffer.sample_indices(config.batch, config.chunk)
    ticks = torch.arange(config.chunk, device=starts.device)

    def sample_flags(probability: float, tick_count: int = 1) -> Tensor:
        return torch.rand(config.batch, tick_count, device=starts.device) < probability

    # Half of the chunks start with an episode, where the memory is empty as it is in play.
    starts = (starts - buffer.get_records(starts)["ages"] * sample_flags(0.5)[:, 0]).clamp(min=buffer.start)
    batch = buffer.get_records(starts[:, None] + ticks)
    is_mirrored, ages = sample_flags(0.5), batch["ages"]
    for head in ("buttons", "camera"):
        for name in (head, f"previous_{head}"):
            batch[name] = torch.where(is_mirrored, action_tables[head][batch[name]], batch[name])
    masks, target_masks = (
        torch.where(is_mirrored[..., None, None], planes.flip(3), planes)
        for planes in map(unpack_bits, (batch["masks"], batch["target_masks"]))
    )
    frames = torch.where(is_mirrored[..., None, None, None], batch["frames"].flip(3), batch["frames"])

    is_dropped = sample_flags(_SPARSE_FRACTION) & sample_flags(_SPARSE_DROPOUT, config.chunk) & (ages > 0)
    hidden_ticks = torch.randint_like(starts, 8, 30)[:, None] * sample_flags(_HIDDEN_FRACTION)
    sparse_masks = masks & ~(is_dropped | (ages > 0) & (ages <= hidden_ticks))[..., None, None]
    # In a chunk that starts within an episode, the target is unknown until the first mask.
    is_target_known = (ages <= ticks) | (sparse_masks.flatten(2).any(2).cumsum(1) > 0)
    previous_keys, previous_turns = (
        action_tables[f"{head}_vectors"][batch[f"previous_{head}"]] for head in ("buttons", "camera")
    )
    return batch | {
        "frames": augment_colors(frames),
        "firsts": ages == 0,
        # For ROCKET-1:
        "masks": sparse_masks,
        "sparse_interactions": batch["interactions"].masked_fill(is_dropped, NO_INTERACTION),
        "is_target_known": is_target_known,
        # For ROCKET-2:
        "goal_masks": masks,
        "target_masks": target_masks,
        "previous_actions": previous_keys + previous_turns,
        "fresh": ages == 0,
        "counted": ~batch["is_waypoint"],
    }


def train_with_dagger(
    trainer: Trainer,
    rocket1: RocketNetwork,
    rocket2: Rocket2Network,
    config: DaggerConfig,
    generation: GenerationConfig,
    report: ProgressCallback,
) -> Path:
    """Train both networks in place, and return `trainer.directory`.

    It is then the checkpoint of `rocket1`, and its `ROCKET2_SUBDIRECTORY` that of `rocket2`.

    Args:
        trainer: Runs the optimization, and resumes it from its directory.
        rocket1: The initial ROCKET-1 network, with the input size of `MINI`.
        rocket2: The initial ROCKET-2 network, with the conv backbone.
        config: The hyperparameters.
        generation: The source of the episodes.
        report: The progress callback.
    """
    trainer.initialize_directory(
        {"preset": "dagger", "pack": str(generation.resource_pack), **config.model_dump()}
    )
    torch.manual_seed(config.seed)
    generate_chunks = partial(
        generate_episodes, student_directory=trainer.directory, resource_pack=generation.resource_pack
    )
    seed = config.seed, trainer.get_completed_steps()

    def publish_weights() -> None:
        save_checkpoint(rocket1, trainer.directory)
        save_checkpoint(rocket2, trainer.directory / ROCKET2_SUBDIRECTORY)

    with open_sample_stream(generate_chunks, seed, generation.worker_count) as read_chunk:
        buffer = ReplayBuffer(TICK, read_chunk, generation.cache_bytes, trainer.device)
        action_tables = build_action_tables(trainer.device)

        def generate_batches() -> Iterator[Batch]:
            while True:
                buffer.prepare_step(config.batch * config.chunk)
                yield sample_batch(buffer, config, action_tables)

        def publish_weights_and_report(phase: str, done: int, total: int, detail: str) -> None:
            if done % _PUBLISH_INTERVAL == 0:
                publish_weights()
            report(phase, done, total, f"{buffer.stop:,} ticks, {detail}")

        batches = generate_batches()
        for network in (rocket1, rocket2):
            if not network.buttons.bias.any():
                initialize_button_bias(network, [next(batches)])
        trainer.fit_model(
            _DaggerLearner(rocket1, rocket2), config, lambda start: batches, list, publish_weights_and_report
        )
    publish_weights()
    return trainer.directory
