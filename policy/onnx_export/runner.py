"""Runs the policy network on the CPU with ONNX Runtime, one tick per call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from rocket_agent.game import Frame, Mask
from rocket_agent.inference.onnx_runtime import SerializedGraph, create_session
from rocket_agent.policy.actions import LogProbs
from rocket_agent.policy.config import PolicyConfig


class OnnxRunner:
    """Runs `graph`, which was built for the network `config` and `stream_count` streams.

    Keys and values are cached in a ring buffer with one slot for each token of the attention window.
    """

    def __init__(self, config: PolicyConfig, graph: SerializedGraph, stream_count: int = 1) -> None:
        self.config = config
        # The session copies these weights. The conv network is too small to gain from a second thread.
        weights = {
            name: OrtValue.ortvalue_from_numpy(array) for name, array in graph.external_weights.items()
        }
        self._session = create_session(graph.model, weights, thread_count=1 if config.is_small else None)
        cache_shape = get_cache_shape(config, stream_count)
        self._cache = np.zeros((2 * config.temporal_blocks, *cache_shape), np.float32)
        self._cache_inputs = {f"cache_{index}": cache for index, cache in enumerate(self._cache)}
        self.reset()

    def reset(self) -> None:
        """Clear the memory."""
        self._cache[:], self._token_count = 0, 0

    def compute_log_probs(self, frame: Frame, mask: Mask, interaction_id: int) -> tuple[LogProbs, LogProbs]:
        """Return ROCKET-1's heads for `frame` and `mask` at the input size, and advance the memory."""
        interaction_row = np.array([interaction_id + 1], np.int64)
        buttons, camera = self.run_tick(frame=frame, mask=mask, interaction_row=interaction_row)
        return buttons[0], camera[0]

    def run_tick(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Return the graph's outputs for `inputs`, and advance the memory."""
        inputs["token_count"] = np.array(self._token_count, np.int64)
        *outputs, cache_entries = self._session.run(None, inputs | self._cache_inputs)
        slot = self._token_count % self.config.window
        self._cache[:, :, slot : slot + self.config.tokens_per_tick] = cache_entries
        self._token_count += self.config.tokens_per_tick
        return list(outputs)


def get_cache_shape(config: PolicyConfig, stream_count: int) -> tuple[int, int, int]:
    """Return the shape of one block's keys or values in `config`: streams × heads, slots and head size."""
    return stream_count * config.temporal_heads, config.window, config.width // config.temporal_heads
