"""A step of each released checkpoint, against upstream's."""

from collections.abc import Iterator
from statistics import fmean, median
from typing import Any, TypeAlias

import numpy as np

from rocket_agent import registry
from rocket_agent.errors import ServiceError
from rocket_agent.evals.bench import baselines
from rocket_agent.evals.bench.baselines import Ticks
from rocket_agent.evals.bench.clips import generate_voxel_clips
from rocket_agent.evals.bench.metrics import BenchOptions, Metric, compare_with_peer, time_calls
from rocket_agent.game import Interaction
from rocket_agent.policy.checkpoints import detect_policy_name
from rocket_agent.policy.config import INTERACTION_IDS, Rocket2Config, VptConfig
from rocket_agent.policy.goal_policy import GoalPolicy
from rocket_agent.policy.rocket import RELEASED_CHECKPOINT, LogProbs, Rocket1, Rocket1Mini
from rocket_agent.policy.rocket2 import ROCKET2_CHECKPOINT, Rocket2
from rocket_agent.policy.steve1 import STEVE1_CHECKPOINT, Steve1
from rocket_agent.policy.vpt import VPT_CHECKPOINT

ROCKET1_CHECKPOINTS = (RELEASED_CHECKPOINT, "CraftJarvis/MineStudio_ROCKET-1.12w_EMA")
CHECKPOINTS = (*ROCKET1_CHECKPOINTS, ROCKET2_CHECKPOINT, STEVE1_CHECKPOINT, VPT_CHECKPOINT)

NetworkPolicy: TypeAlias = Rocket1 | GoalPolicy[Any]


def measure_policy(options: BenchOptions) -> Iterator[Metric]:
    """Time each checkpoint and `rocket1-mini`. One that cannot be downloaded gives no value."""
    ticks = [tick for clip in generate_voxel_clips() for tick in zip(clip.frames, clip.masks, strict=True)][
        ::2
    ]
    for checkpoint in options.checkpoints or CHECKPOINTS:
        try:
            yield from _measure_checkpoint(checkpoint, ticks, options.device)
        except ServiceError as error:
            at_least = 3 if checkpoint in ROCKET1_CHECKPOINTS else 2
            yield Metric(name=f"Step of {checkpoint}", unit="×", at_least=at_least, detail=str(error))
    yield Metric(name="Step of rocket1-mini", value=_time_step(Rocket1Mini(), ticks) * 1000, unit="ms")


def _measure_checkpoint(checkpoint: str, ticks: Ticks, device: str) -> Iterator[Metric]:
    policy_class = registry.load_factory("policy", detect_policy_name(checkpoint))
    policy = policy_class(checkpoint, device=device)
    yield compare_with_peer(
        f"Step of {checkpoint}",
        _time_step(policy, ticks),
        lambda: _time_peer(policy, ticks, device),
        at_least=3 if isinstance(policy, Rocket1) else 2,
    )
    reference = policy_class(checkpoint, device=device, precision="float32")
    divergences = map(_compute_kl, _compute_log_probs(reference, ticks), _compute_log_probs(policy, ticks))
    detail = f"both heads summed, over {len(ticks)} ticks"
    yield Metric(name="Its KL from float32", value=fmean(divergences), under=0.01, detail=detail)


def _time_peer(policy: NetworkPolicy, ticks: Ticks, device: str) -> float:
    if isinstance(policy, Rocket1):
        return baselines.time_minestudio_policy(policy.config, ticks, device)
    if isinstance(policy.config, Rocket2Config):
        return baselines.time_upstream_rocket2(policy.config, policy.guidance, ticks, device)
    assert isinstance(policy.config, VptConfig)
    return baselines.time_minestudio_vpt(policy.config, policy.guidance, ticks, device)


def _start_episode(policy: NetworkPolicy, ticks: Ticks) -> None:
    policy.reset()
    if isinstance(policy, Rocket2):
        frame, mask = next((frame, mask) for frame, mask in ticks if mask is not None)
        policy.set_goal_frame(frame, mask, Interaction.MINE)
    elif isinstance(policy, Steve1):
        policy.set_instruction("mine log")


def _time_step(policy: NetworkPolicy, ticks: Ticks) -> float:
    _start_episode(policy, ticks)
    return median(time_calls(lambda tick: policy.act(*tick, Interaction.MINE), ticks)[1])


def _compute_log_probs(policy: NetworkPolicy, ticks: Ticks) -> list[LogProbs]:
    _start_episode(policy, ticks)
    if isinstance(policy, Rocket1):
        return [np.concatenate(policy.log_probs(*tick, INTERACTION_IDS[Interaction.MINE])) for tick in ticks]
    return [np.concatenate(policy.log_probs(frame)) for frame, _ in ticks]


def _compute_kl(reference: LogProbs, approximation: LogProbs) -> float:
    return float(np.exp(reference, dtype=np.float64) @ (reference - approximation))
