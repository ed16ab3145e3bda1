"""The memory encoder and memory attention."""

import torch
from torch import Tensor
from torch.nn import functional

from rocket_agent.inference.kernels import compute_attention
from rocket_agent.tools.trackers.sam2.model.weights import Layer, Weights

MASK_SCALE, MASK_SHIFT = 20, -10  # map probabilities to the encoder's input range


class MemoryEncoder:
    def __init__(self, weights: Weights) -> None:
        self._downsamplers = [
            (layer.make_convolution("conv", stride=2), layer.make_layer_norm("layer_norm", 1e-6))
            for layer in (weights / "mask_downsampler.layers" / index for index in range(4))
        ]
        self._mask_projection = weights.make_linear("mask_downsampler.final_conv")
        self._image_projection = weights.make_linear("feature_projection")
        self._blocks = [_FuserBlock(weights / "memory_fuser.layers" / index) for index in range(2)]
        self._output_projection = weights.make_linear("projection")

    def __call__(self, image: Tensor, mask: Tensor) -> Tensor:
        x = (mask * MASK_SCALE + MASK_SHIFT).to(image.dtype)[..., None]
        for apply_convolution, normalize in self._downsamplers:
            x = functional.gelu(normalize(apply_convolution(x)))
        x = self._mask_projection(x) + self._image_projection(image)
        for block in self._blocks:
            x = block(x)
        return self._output_projection(x)


class _FuserBlock:
    def __init__(self, weights: Weights) -> None:
        self._scale = weights["scale"]
        self._depthwise = weights.make_convolution("depthwise_conv", groups=len(self._scale))
        self._norm = weights.make_layer_norm("layer_norm", 1e-6)
        self._expand = weights.make_linear("pointwise_conv1", activation="gelu")
        self._contract = weights.make_linear("pointwise_conv2")

    def __call__(self, x: Tensor) -> Tensor:
        return x.addcmul(self._scale, self._contract(self._expand(self._norm(self._depthwise(x)))))


class MemoryAttention:
    """All tensors are [batch ×] tokens × channels, and each image and memory token has a rotary encoding."""

    def __init__(self, weights: Weights) -> None:
        self._layers = [_MemoryLayer(weights / "layers" / index) for index in range(4)]
        self._norm = weights.make_layer_norm("layer_norm")

    def __call__(
        self, image: Tensor, rotary: Tensor, memory: Tensor, memory_encoding: Tensor, memory_rotary: Tensor
    ) -> Tensor:
        memory_keys = memory + memory_encoding
        for layer in self._layers:
            image = layer(image, rotary, memory, memory_keys, memory_rotary)
        return self._norm(image)


class _MemoryLayer:
    def __init__(self, weights: Weights) -> None:
        self_attention, cross_attention = weights / "self_attn", weights / "cross_attn_image"
        self._norms = [weights.make_layer_norm(f"layer_norm{number}") for number in (1, 2, 3)]
        self._self_query = _make_rotary_projection(self_attention, "q_proj")
        self._self_key = _make_rotary_projection(self_attention, "k_proj")
        self._query = _make_rotary_projection(cross_attention, "q_proj")
        self._key = _make_rotary_projection(cross_attention, "k_proj")
        # Attention weights sum to one, so the value projection can be fused with the output projection.
        self._self_output, self._output = (
            self_attention.make_fused_linear("v_proj", "o_proj"),
            cross_attention.make_fused_linear("v_proj", "o_proj"),
        )
        self._expand, self._contract = (
            weights.make_linear("linear1", activation="relu"),
            weights.make_linear("linear2"),
        )

    def __call__(
        self, x: Tensor, rotary: Tensor, memory: Tensor, memory_keys: Tensor, memory_rotary: Tensor
    ) -> Tensor:
        normed = self._norms[0](x)
        query, key = (
            _apply_rotary(self._self_query(normed), rotary),
            _apply_rotary(self._self_key(normed), rotary),
        )
        x = x + self._self_output(compute_attention(query, key, normed))
        query, key = (
            _apply_rotary(self._query(self._norms[1](x)), rotary),
            _apply_rotary(self._key(memory_keys), memory_rotary),
        )
        x = x + self._output(compute_attention(query, key, memory))
        return x + self._contract(self._expand(self._norms[2](x)))


def _make_rotary_projection(weights: Weights, name: str) -> Layer:
    """Return linear layer `name` with its even outputs first, so that rotated pairs are half a row apart."""
    matrix, bias = (torch.cat([tensor[::2], tensor[1::2]]) for tensor in weights.get_affine(name))
    return weights.create_linear(matrix, bias)


def _apply_rotary(tokens: Tensor, rotary: Tensor) -> Tensor:
    cosines, sines = rotary.chunk(2, dim=-1)
    return (tokens * cosines).addcmul(tokens.roll(tokens.shape[-1] // 2, dims=-1), sines)
