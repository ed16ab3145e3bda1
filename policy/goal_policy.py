"""The base of the policies whose goal is encoded once, with classifier-free guidance."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated, Any, Generic, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import log_softmax

from rocket_agent.game import Action, Frame, Interaction, Mask
from rocket_agent.policy.actions import LogProbs, decode
from rocket_agent.policy.base_network import Network
from rocket_agent.policy.checkpoints import load_checkpoint
from rocket_agent.policy.rocket import sample_nucleus
from rocket_agent.policy.runners import create_runner, parse_runtime_options

GuidanceScale: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Temperature: TypeAlias = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class GoalPolicy(ABC, Generic[Network]):
    """Runs a stream with the goal and, with guidance, a second stream without it on the same frames.

    Args:
        network_class: The architecture that `checkpoint` must have.
        checkpoint: A directory or a hub id.
        guidance: The scale k in (1 + k) × conditioned − k × unconditioned log-probabilities. 0 is off.
        temperature: Overrides the checkpoint's sampling temperature.
        nucleus: The sampling threshold. 0 is greedy, and 1 samples among all classes.
        device: "auto", or a name such as "cpu" or "cuda:1".
        precision: "auto", "float32", "bfloat16", "float16" or "int8".

    Raises:
        InputError: An argument is unknown or unsupported, or the checkpoint is invalid.
    """

    def __init__(
        self,
        network_class: type[Network],
        checkpoint: str | Path,
        *,
        guidance: float,
        temperature: float | None,
        nucleus: float,
        device: str,
        precision: str,
    ) -> None:
        runtime_options = parse_runtime_options(device, precision)
        self._network = load_checkpoint(checkpoint, network_class)
        self.config, self.nucleus, self.guidance = self._network.config, nucleus, guidance
        self._logit_scale = self.config.temperature / (temperature or self.config.temperature)
        stream_count = 2 if guidance else 1
        self._runner = create_runner(self._network, *runtime_options, stream_count)
        with torch.inference_mode():
            null_goal = self._encode_null_goal().float().cpu().numpy()
        self._null_goals = np.stack([null_goal] * stream_count)  # [streams, 1 tick, ...]
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Clear the memory and the goal, and seed the sampling with `seed`."""
        self._runner.reset()
        self._goals = self._null_goals.copy()
        self.rng = np.random.default_rng(abs(seed))

    def act(self, frame: Frame, mask: Mask | None = None, interaction: Interaction | None = None) -> Action:
        """Return an action for `frame` and the current goal. `mask` and `interaction` are ignored."""
        return self._sample_action(self.log_probs(frame))

    def _sample_action(self, heads: tuple[LogProbs, LogProbs]) -> Action:
        return decode(*(sample_nucleus(head, self.nucleus, self.rng) for head in heads))

    def log_probs(self, frame: Frame) -> tuple[LogProbs, LogProbs]:
        """Return the button and camera log-probabilities for `frame`, after guidance. Advances the memory.

        Raises:
            InputError: `frame` is not uint8 RGB.
        """
        buttons, camera = self._run_tick(frame)[:2]
        return self._apply_guidance(buttons), self._apply_guidance(camera)

    def _run_tick(self, frame: Frame, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        frames = self.config.resize_frame(frame)[None, None]
        return self._runner.run_tick(frames=frames, goals=self._goals, **inputs)

    def _apply_guidance(self, streams: NDArray[np.float32]) -> LogProbs:
        scores = streams[0] + self.guidance * (streams[0] - streams[-1])
        return np.asarray(log_softmax(scores * self._logit_scale), np.float32)

    def _set_goal(self, goal: torch.Tensor) -> None:
        self._goals[0] = goal.float().cpu().numpy()

    def _create_batch(self, *values: Any) -> list[torch.Tensor]:
        return [torch.as_tensor(value, device=self._network.device)[None] for value in values]

    @abstractmethod
    def _encode_null_goal(self) -> torch.Tensor:
        """Return the goal of the unconditioned stream, with a batch size of 1."""
