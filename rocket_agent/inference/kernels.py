"""Inference kernels for torch that need no compiler: linear layers, attention and CUDA graphs."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation: TypeAlias = Literal["none", "relu", "gelu", "silu"]
TensorFunction: TypeAlias = Callable[..., Sequence[Tensor]]

MAX_SCORES_PER_CHUNK = 4_000_000  # attention scores in one chunk on a CPU, so that they stay in its cache
_WARM_UP_CALLS = 3


class Dense(nn.Module):
    """A linear layer and its activation, over given tensors. It neither copies nor owns them."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, activation: Activation = "none") -> None:
        super().__init__()
        self._weight, self._bias, self._activation = weight, bias, activation

    def forward(self, x: Tensor) -> Tensor:
        x = functional.linear(x, self._weight, self._bias)
        return x if self._activation == "none" else getattr(functional, self._activation)(x)


def compute_attention(query: Tensor, key: Tensor, value: Tensor, heads: int = 1) -> Tensor:
    """Return attention with `heads` heads over [batch ×] tokens × channels. `value` may be narrower."""
    query, key, value = (x.unflatten(-1, (heads, -1)).transpose(-3, -2) for x in (query, key, value))
    if query.is_cpu:  # where plain matrix products are two to four times as fast as the fused kernel
        chunks = (query * query.shape[-1] ** -0.5).split(
            max(MAX_SCORES_PER_CHUNK // key.shape[:-1].numel(), 1), -2
        )
        attended = torch.cat([(chunk @ key.mT).softmax(dim=-1) @ value for chunk in chunks], dim=-2)
    else:  # the fused kernels require a batch axis, and values as wide as the keys
        shape, channels = query.shape, value.shape[-1]
        value = functional.pad(value, (0, shape[-1] - channels))
        query, key, value = (x[(None,) * (4 - x.ndim)] for x in (query, key, value))
        attended = functional.scaled_dot_product_attention(query, key, value).reshape(shape)[..., :channels]
    return attended.transpose(-3, -2).flatten(-2)


def capture_cuda_graph(function: TensorFunction, device: torch.device) -> TensorFunction:
    """Return `function` as a CUDA graph, captured once for each input shape. Other devices get `function`.

    `function` must depend only on its arguments, and must never synchronise with the device.
    """
    if device.type != "cuda":
        return function
    graphs: dict[tuple[torch.Size, ...], _CapturedGraph] = {}

    def replay(*inputs: Tensor) -> Sequence[Tensor]:
        shapes = tuple(tensor.shape for tensor in inputs)
        with torch.cuda.device(device):
            if shapes not in graphs:
                graphs[shapes] = _CapturedGraph(function, inputs)
            return graphs[shapes].replay(inputs)

    return replay


class _CapturedGraph:
    def __init__(self, function: TensorFunction, inputs: Sequence[Tensor]) -> None:
        self._inputs = [tensor.clone() for tensor in inputs]
        # Libraries select kernels and allocate workspaces on their first calls, which a graph cannot capture.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_CALLS):
                function(*self._inputs)
        torch.cuda.current_stream().wait_stream(stream)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._outputs = function(*self._inputs)

    def replay(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        for static_input, tensor in zip(self._inputs, inputs, strict=True):
            static_input.copy_(tensor)
        self._graph.replay()
        return [tensor.clone() for tensor in self._outputs]  # the next replay overwrites them
