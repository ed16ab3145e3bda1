"""Turns a small ROCKET-1 network into a goal-frame policy, by training only a `GoalSegmenter` for it.

The segmenter has no memory, so a few ticks of each episode suffice, and a CPU can train it.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from rocket_agent.errors import InputError
from rocket_agent.policy.checkpoints import save_checkpoint
from rocket_agent.policy.config import ROCKET2_MINI
from rocket_agent.policy.goal_geometry import BEARING_FIELD_COUNT, MAX_GOAL_AGE
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.training.color_augmentation import augment_colors
from rocket_agent.policy.training.dagger import build_action_tables, unpack_bits
from rocket_agent.policy.training.dagger_examples import TICK, generate_episodes
from rocket_agent.policy.training.loop import Batch, Learner, ProgressCallback, Trainer, TrainingConfig
from rocket_agent.policy.training.objectives import compute_mask_losses, sample_bearing_fields
from rocket_agent.policy.training.replay_buffer import GenerationConfig, ReplayBuffer
from rocket_agent.policy.training.sample_stream import open_sample_stream

TRAINING_CONFIG = TrainingConfig(steps=5_000, rate=4e-3, batch=10)
_CHUNK_TICKS = int(MAX_GOAL_AGE) + 1
_QUERY_COUNT = 3  # frames that are segmented for each goal frame
_RECORDS_PER_GOAL = 12  # sets the rate at which episodes are generated


class _SegmenterLearner(Learner):
    def __init__(self, network: Rocket2Network) -> None:
        super().__init__()
        self.segmenter = network.segmenter

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        frames, segmenter = batch["frames"], self.segmenter
        images = frames.transpose(0, 1).flatten(0, 1).permute(0, 3, 1, 2) / 255  # the goal frames come first
        fine, coarse = segmenter.extract_features(images)
        goal_count = len(frames)
        goals = segmenter.describe_objects((fine[:goal_count], coarse[:goal_count]), batch["masks"][:, 0])
        ticks = batch["query_ticks"]
        bearings = sample_bearing_fields(segmenter, batch["masks"], batch["turns"], ticks, 0 * ticks)
        descriptors = goals[:, BEARING_FIELD_COUNT:].repeat(_QUERY_COUNT, 1)
        goals = torch.cat([bearings.transpose(0, 1).flatten(0, 1), descriptors], dim=1)
        logits = segmenter((fine[goal_count:], coarse[goal_count:]), goals)
        target_masks = batch["target_masks"].transpose(0, 1).flatten(0, 1)
        return {"mask": compute_mask_losses(logits.float(), target_masks).mean()}


def sample_batch(buffer: ReplayBuffer, goal_count: int, camera_vectors: Tensor) -> Batch:
    """Return `goal_count` goal frames of `buffer`, each with later frames of its episode to segment."""
    starts = buffer.sample_indices(4 * goal_count, _CHUNK_TICKS)
    device = starts.device

    is_episode_start = torch.rand(len(starts), device=device) < 0.5
    starts = (starts - buffer.get_records(starts)["ages"] * is_episode_start).clamp(min=buffer.start)
    records = buffer.get_records(starts)
    is_unusable = records["is_waypoint"] | (records["masks"].flatten(1).amax(dim=1) == 0)
    starts = starts[is_unusable.long().argsort(stable=True)[:goal_count]]
    ticks, rows = torch.arange(_CHUNK_TICKS, device=device), torch.arange(goal_count, device=device)[:, None]
    chunks = buffer.get_records(starts[:, None] + ticks)
    lengths = (chunks["ages"] - chunks["ages"][:, :1] == ticks).sum(dim=1, keepdim=True)
    queries = (torch.rand(goal_count, _QUERY_COUNT, device=device) * lengths).long()
    batch = {
        "frames": augment_colors(chunks["frames"][rows, torch.cat([0 * rows, queries], dim=1)]),
        "masks": unpack_bits(chunks["masks"]),
        "target_masks": unpack_bits(chunks["target_masks"][rows, queries]),
    }
    mirrored, turns = slice(goal_count // 2), camera_vectors[chunks["previous_camera"]][..., :2]
    for values in batch.values():
        values[mirrored] = values[mirrored].flip(3)
    turns[mirrored, :, 1] *= -1
    return batch | {"turns": turns, "query_ticks": queries}


def train_segmenter(
    trainer: Trainer,
    mask_policy: RocketNetwork,
    config: TrainingConfig,
    generation: GenerationConfig,
    report: ProgressCallback,
) -> Path:
    """Train a segmenter for `mask_policy`, and return `trainer.directory`, then a ROCKET-2 checkpoint.

    Args:
        trainer: Runs the optimization, and resumes it from its directory.
        mask_policy: Acts on the predicted masks. Its weights are copied, and not trained.
        config: The hyperparameters. `batch` counts goal frames.
        generation: The source of the episodes, which the teacher plays.
        report: The progress callback.

    Raises:
        InputError: `mask_policy` has another architecture than `MINI`, or the trainer's directory was
            created with other settings.
    """
    if mask_policy.config != ROCKET2_MINI.mask_policy:
        raise InputError("`train segmenter` needs --from a checkpoint with the architecture of rocket1-mini.")
    torch.manual_seed(config.seed)
    network = Rocket2Network(ROCKET2_MINI)
    network.load_state_dict(network.state_dict() | mask_policy.state_dict())
    trainer.initialize_directory(
        {"preset": "segmenter", "pack": str(generation.resource_pack), **config.model_dump()}
    )
    generate_chunks = partial(
        generate_episodes, student_directory=None, resource_pack=generation.resource_pack
    )
    seed = config.seed, trainer.get_completed_steps()
    with open_sample_stream(generate_chunks, seed, generation.worker_count) as read_chunk:
        buffer = ReplayBuffer(TICK, read_chunk, generation.cache_bytes, trainer.device)
        camera_vectors = build_action_tables(trainer.device)["camera_vectors"]

        def generate_batches(start: int) -> Iterator[Batch]:
            while True:
                buffer.prepare_step(config.batch * _RECORDS_PER_GOAL)
                yield sample_batch(buffer, config.batch, camera_vectors)

        trainer.fit_model(_SegmenterLearner(network), config, generate_batches, list, report)
    save_checkpoint(network, trainer.directory)
    return trainer.directory
