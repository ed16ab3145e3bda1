"""The VPT network: an IMPALA encoder before the temporal blocks."""

import math
from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.policy.base_network import PolicyNetwork
from rocket_agent.policy.config import VptConfig
from rocket_agent.policy.temporal import Memory

BLOCKS_PER_STACK = 2
_DENSE_WIDTH = 256


class VptNetwork(PolicyNetwork):
    policy_name = "vpt"
    config: VptConfig

    def __init__(self, config: VptConfig) -> None:
        super().__init__(config)
        self.backbone = ImpalaBackbone(config)
        self._add_decoder()

    def forward(
        self, frames: Tensor, goals: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Tensor, Memory]:
        """Return the button and camera logits, and the next memory.

        Args:
            frames: uint8 [B, T, H, W, 3]. With a batch size of 1, all goals share them.
            goals: [B, T, width], added to each frame's embedding. They are zero for VPT itself.
            memory: The previous call's memory, or None for an empty one.
        """
        images = frames.flatten(0, 1).permute(0, 3, 1, 2).to(self.dtype) / 255
        embeddings = self.backbone(images).unflatten(0, frames.shape[:2]) + goals.to(self.dtype)
        features, memory = self.temporal(embeddings, None, memory)
        return *self.heads(self.neck(features)), memory


class ImpalaBackbone(nn.Module):
    """From [N, 3, H, W] in 0..1 to [N, width]."""

    def __init__(self, config: VptConfig) -> None:
        super().__init__()
        channels = (3, *config.stack_channels)
        stack_count = len(config.stack_channels)
        self.stacks = nn.Sequential(
            *(ImpalaStack(channels[index], channels[index + 1], index > 0) for index in range(stack_count))
        )
        size = channels[-1] * math.prod(math.ceil(side / 2**stack_count) for side in config.input_size)
        self.dense = _build_linear_unit(size, _DENSE_WIDTH)
        self.project = _build_linear_unit(_DENSE_WIDTH, config.width)

    def forward(self, images: Tensor) -> Tensor:
        return self.project(self.dense(self.stacks(images).flatten(1)))


class ImpalaStack(nn.Module):
    """A convolution, a max pool that halves the resolution, and residual blocks."""

    def __init__(self, in_channels: int, channels: int, has_input_norm: bool) -> None:
        super().__init__()
        self.convolution = _build_convolution_unit(in_channels, channels, has_input_norm)
        self.pool_norm = nn.GroupNorm(1, channels)
        self.blocks = nn.ModuleList(
            nn.Sequential(*(_build_convolution_unit(channels, channels) for _ in range(2)))
            for _ in range(BLOCKS_PER_STACK)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.pool_norm(functional.max_pool2d(self.convolution(x), 3, stride=2, padding=1))
        for block in self.blocks:
            x = x + block(x)
        return x


def _build_convolution_unit(in_channels: int, channels: int, has_norm: bool = True) -> nn.Module:
    norm = nn.GroupNorm(1, in_channels) if has_norm else nn.Identity()
    return _build_unit(norm, nn.Conv2d(in_channels, channels, 3, padding=1, bias=not has_norm))


def _build_linear_unit(in_width: int, width: int) -> nn.Module:
    return _build_unit(nn.LayerNorm(in_width), nn.Linear(in_width, width, bias=False))


def _build_unit(norm: nn.Module, layer: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(norm=norm, layer=layer, activation=nn.ReLU()))
