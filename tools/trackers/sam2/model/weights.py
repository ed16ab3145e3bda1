"""Construction of layers from a checkpoint's tensors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, takewhile
from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.inference.kernels import Activation, Dense

Layer: TypeAlias = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Weights:
    """The tensors under one prefix. `weights / "name"` extends the prefix. A missing key raises KeyError."""

    tensors: Mapping[str, Tensor]
    device: torch.device
    dtype: torch.dtype
    prefix: str = ""

    def __truediv__(self, name: str | int) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def has_tensor(self, name: str) -> bool:
        """Return whether `name` is a tensor, or the prefix of one."""
        full_name = self.prefix + name
        return full_name in self.tensors or any(key.startswith(f"{full_name}.") for key in self.tensors)

    def __getitem__(self, name: str) -> Tensor:
        return self.cast_tensor(self.get_float32(name))

    def get_float32(self, name: str) -> Tensor:
        """Return a float32 copy of tensor `name`, so that the file can be unmapped."""
        return self.tensors[self.prefix + name].to(self.device, torch.float32, copy=True)

    def cast_tensor(self, tensor: Tensor) -> Tensor:
        """Return `tensor`, contiguous, on this device and in this dtype."""
        return tensor.to(self.device, self.dtype, non_blocking=self.device.type == "cuda").contiguous()

    def get_affine(self, name: str) -> tuple[Tensor, Tensor]:
        """Return the matrix and bias of a linear layer or a 1×1 convolution."""
        return self.get_float32(f"{name}.weight").flatten(1), self.get_float32(f"{name}.bias")

    def create_linear(self, matrix: Tensor, bias: Tensor, activation: Activation = "none") -> nn.Module:
        """Return the linear layer that every other method builds on."""
        return Dense(self.cast_tensor(matrix), self.cast_tensor(bias), activation)

    def make_linear(self, name: str, activation: Activation = "none") -> nn.Module:
        """Return linear layer or 1×1 convolution `name`, followed by `activation`."""
        matrix, bias = self.get_affine(name)
        return self.create_linear(matrix, bias, activation)

    def make_fused_linear(self, first: str, second: str) -> nn.Module:
        """Return the composition of linear layers `first` and `second` as one layer."""
        (inner, inner_bias), (outer, outer_bias) = self.get_affine(first), self.get_affine(second)
        return self.create_linear(outer @ inner, outer @ inner_bias + outer_bias)

    def make_mlp(self, name: str, activation: Activation = "relu") -> nn.Sequential:
        """Return MLP `name`, with `activation` after each hidden layer."""
        scope = self / name
        hidden = ["proj_in", *takewhile(scope.has_tensor, (f"layers.{index}" for index in count()))]
        return nn.Sequential(
            *(scope.make_linear(layer, activation) for layer in hidden), scope.make_linear("proj_out")
        )

    def make_layer_norm(self, name: str, eps: float = 1e-5) -> Layer:
        """Return layer normalisation `name`, over the channels."""
        weight, bias = self[f"{name}.weight"], self[f"{name}.bias"]
        return partial(
            functional.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=eps
        )

    def make_convolution(self, name: str, stride: int = 1, groups: int = 1) -> Layer:
        """Return convolution `name` for channels-last maps, padded by half its kernel size."""
        kernel = self[f"{name}.weight"].contiguous(memory_format=torch.channels_last)
        bias, padding = self[f"{name}.bias"], kernel.shape[-1] // 2

        def apply_convolution(x: Tensor) -> Tensor:
            batch = x.reshape(-1, *x.shape[-3:]).permute(0, 3, 1, 2)
            output = functional.conv2d(batch, kernel, bias, stride, padding, 1, groups).permute(0, 2, 3, 1)
            return output.reshape(*x.shape[:-3], *output.shape[1:])

        return apply_convolution

    def make_upsampler(self, name: str) -> Layer:
        """Return a transposed 2×2 convolution of stride 2, computed as a linear layer."""
        kernel = self[f"{name}.weight"].permute(2, 3, 1, 0).flatten(0, 2)
        linear = self.create_linear(kernel, self[f"{name}.bias"].repeat(4))
        return lambda x: linear(x).unflatten(-1, (2, 2, -1)).transpose(-4, -3).flatten(-5, -4).flatten(-3, -2)
