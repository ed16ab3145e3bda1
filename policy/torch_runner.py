"""Runs the policy network with PyTorch, one tick per call: on a GPU, in 16 bits, or with any backbone."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rocket_agent.game import Frame, Mask
from rocket_agent.inference.kernels import capture_cuda_graph
from rocket_agent.policy.actions import LogProbs
from rocket_agent.policy.base_network import PolicyNetwork
from rocket_agent.policy.inference import streamline
from rocket_agent.policy.temporal import Memory


class TorchRunner:
    """Optimises the float32 `network` in place, to run `stream_count` streams on `device` in `dtype`."""

    def __init__(
        self, network: PolicyNetwork, device: torch.device, dtype: torch.dtype, stream_count: int = 1
    ) -> None:
        self.config, self._device, self._stream_count = network.config, device, stream_count
        self._network = streamline(network, device, dtype)
        self._step = capture_cuda_graph(self._compute_step, device)
        self.reset()

    def reset(self) -> None:
        """Clear the memory."""
        memory = Memory.create_empty(self.config, self._device, self._network.dtype, self._stream_count)
        self._memory = memory.to_tensors()

    def compute_log_probs(self, frame: Frame, mask: Mask, interaction_id: int) -> tuple[LogProbs, LogProbs]:
        """Return ROCKET-1's heads for `frame` and `mask` at the input size, and advance the memory."""
        buttons, camera = self.run_tick(
            frames=frame[None, None], masks=mask[None, None], interaction_ids=np.array([[interaction_id]])
        )
        return buttons[0], camera[0]

    @torch.inference_mode()
    def run_tick(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Return the outputs for `inputs`, which are in the order of `forward`, and advance the memory."""
        tensors = (torch.as_tensor(value, device=self._device) for value in inputs.values())
        outputs, memory_count = self._step(*tensors, *self._memory), len(self._memory)
        self._memory = list(outputs[-memory_count:])
        return [output.cpu().numpy() for output in outputs[:-memory_count]]

    def _compute_step(self, *tensors: Tensor) -> list[Tensor]:
        """Compute one tick as a pure function of the inputs and the memory, which a CUDA graph can replay."""
        inputs, state = tensors[: -len(self._memory)], tensors[-len(self._memory) :]
        *outputs, memory = self._network(*inputs, Memory.from_tensors(state))
        buttons, camera, *predictions = (output[:, 0].float() for output in outputs)
        heads = [(head / self.config.temperature).log_softmax(-1) for head in (buttons, camera)]
        return [*heads, *predictions, *memory.to_tensors()]
