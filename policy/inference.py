"""Rewriting a trained network for inference: the same function, with constant terms precomputed."""

from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from rocket_agent.inference.kernels import Activation, Dense, compute_attention
from rocket_agent.policy.backbones import TimmBackbone
from rocket_agent.policy.base_network import Network
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.temporal import Film, TemporalTransformer


@torch.no_grad()
def streamline(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """Optimise the float32 `network` in place for inference on `device` in `dtype`, and return it.

    It can then be called, but no longer trained, saved or moved.
    """
    sequential_backbone: nn.Module | None = None
    if isinstance(network, RocketNetwork):
        _precompute_film(network.temporal)
        # A timm model of the user's choice need not declare its layers in the order that they run.
        if not isinstance(network.backbone, TimmBackbone):
            _fold_batch_norms(sequential_backbone := network.backbone)

    network.requires_grad_(False).to(device, dtype)
    if sequential_backbone is not None:
        _fold_activations(sequential_backbone)
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.TransformerEncoderLayer):
            network.set_submodule(name, _EncoderLayer(module))
        elif hasattr(module, "fused_attn") and device.type == "cpu":
            vars(module)["fused_attn"] = False  # timm's switch; see `compute_attention`
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            network.set_submodule(name, Dense(module.weight, module.bias))
        elif isinstance(module, nn.Conv2d) and _is_pointwise(module):
            network.set_submodule(name, _Pointwise(module))
        elif isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.contiguous(memory_format=torch.channels_last)
    return network


def _precompute_film(temporal: TemporalTransformer) -> None:
    for block in temporal.blocks:
        block.set_submodule("film", _PrecomputedFilm(cast(Film, block.film), temporal.interactions.weight))
    temporal.set_submodule("interactions", nn.Identity())


class _PrecomputedFilm(nn.Module):
    """FiLM with the scale and shift of each interaction type in a lookup table."""

    def __init__(self, film: Film, interactions: Tensor) -> None:
        super().__init__()
        scale, shift = film.compute_modulation(interactions)
        self.scale, self.shift, self.norm = nn.Buffer(scale), nn.Buffer(shift), film.norm

    def forward(self, x: Tensor, rows: Tensor) -> Tensor:
        return self.norm(self.shift[rows].addcmul(x, self.scale[rows]))


def _fold_batch_norms(backbone: nn.Module) -> None:
    for parent, convolution_name, convolution, successor_name, norm in _list_convolution_successors(backbone):
        if isinstance(norm, nn.BatchNorm2d):
            parent.set_submodule(convolution_name, fuse_conv_bn_eval(convolution, norm))
            parent.set_submodule(
                successor_name, getattr(norm, "act", nn.Identity())
            )  # timm's hold the activation


def _fold_activations(backbone: nn.Module) -> None:
    for parent, convolution_name, convolution, successor_name, activation in _list_convolution_successors(
        backbone
    ):
        if isinstance(activation, nn.SiLU) and _is_pointwise(convolution):
            parent.set_submodule(convolution_name, _Pointwise(convolution, "silu"))
            parent.set_submodule(successor_name, nn.Identity())


def _list_convolution_successors(
    backbone: nn.Module,
) -> list[tuple[nn.Module, str, nn.Conv2d, str, nn.Module]]:
    """Return (parent, name, convolution, next name, next layer) for each convolution in `backbone`."""
    return [
        (parent, convolution_name, layer, successor_name, successor)
        for parent in backbone.modules()
        for (convolution_name, layer), (successor_name, successor) in pairwise(parent.named_children())
        if isinstance(layer, nn.Conv2d)
    ]


def _is_pointwise(convolution: nn.Conv2d) -> bool:
    shape = convolution.kernel_size, convolution.stride, convolution.padding, convolution.groups
    return type(convolution) is nn.Conv2d and shape == ((1, 1), (1, 1), (0, 0), 1)


class _Pointwise(nn.Module):
    """A 1×1 convolution is a linear layer over the channels."""

    def __init__(self, convolution: nn.Conv2d, activation: Activation = "none") -> None:
        super().__init__()
        self.dense = Dense(convolution.weight.flatten(1), convolution.bias, activation)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _EncoderLayer(nn.Module):
    """PyTorch's own layer reads its weights directly, so its linear layers cannot be swapped."""

    def __init__(self, layer: nn.TransformerEncoderLayer) -> None:
        super().__init__()
        attention = layer.self_attn
        activation: Activation = "gelu" if layer.activation is nn.functional.gelu else "relu"
        self.heads, self.norm_first = attention.num_heads, layer.norm_first
        self.qkv, self.output = Dense(attention.in_proj_weight, attention.in_proj_bias), attention.out_proj
        self.mlp = nn.Sequential(Dense(layer.linear1.weight, layer.linear1.bias, activation), layer.linear2)
        self.first_norm, self.second_norm = layer.norm1, layer.norm2

    def forward(self, x: Tensor) -> Tensor:
        if self.norm_first:
            x = x + self._compute_self_attention(self.first_norm(x))
            return x + self.mlp(self.second_norm(x))
        x = self.first_norm(x + self._compute_self_attention(x))
        return self.second_norm(x + self.mlp(x))

    def _compute_self_attention(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).chunk(3, dim=-1)
        return self.output(compute_attention(query, key, value, self.heads))
