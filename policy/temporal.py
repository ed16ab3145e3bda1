"""The TransformerXL: attention over a sliding window. ROCKET-1 modulates it by the interaction type."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.policy.config import NetworkConfig, PolicyConfig

DISTANCE_BASES = 10


class Memory(NamedTuple):
    """The keys and values of the last ticks, oldest first. No gradient flows through it."""

    keys: tuple[Tensor, ...]  # for each block: batch × heads × ticks × head size
    values: tuple[Tensor, ...]
    valid: Tensor  # batch × ticks

    @classmethod
    def create_empty(
        cls, config: PolicyConfig, device: torch.device, dtype: torch.dtype, batch_size: int = 1
    ) -> "Memory":
        """Return the initial memory for `config`. It has full length, so shapes stay constant."""
        heads, length = config.temporal_heads, config.window - 1
        zeros = (torch.zeros(batch_size, heads, length, config.width // heads, device=device, dtype=dtype),)
        valid = torch.zeros(batch_size, length, dtype=torch.bool, device=device)
        return cls(zeros * config.temporal_blocks, zeros * config.temporal_blocks, valid)

    def to_tensors(self) -> list[Tensor]:
        """Return the keys, the values and `valid` as one flat list."""
        return [*self.keys, *self.values, self.valid]

    @classmethod
    def from_tensors(cls, tensors: Sequence[Tensor]) -> "Memory":
        """Return the memory whose `to_tensors()` is `tensors`."""
        blocks = len(tensors) // 2
        return cls(tuple(tensors[:blocks]), tuple(tensors[blocks:-1]), tensors[-1])


class TemporalTransformer(nn.Module):
    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        self.window = config.window
        if isinstance(config, NetworkConfig):
            self.interactions = nn.Embedding(config.interactions, config.width)
        self.blocks = nn.ModuleList(TemporalBlock(config) for _ in range(config.temporal_blocks))

    def forward(
        self, x: Tensor, interaction_ids: Tensor | None, memory: Memory | None, firsts: Tensor | None = None
    ) -> tuple[Tensor, Memory]:
        batch, ticks, _ = x.shape
        valid = torch.ones(batch, ticks, dtype=torch.bool, device=x.device)
        if memory:
            valid = torch.cat([memory.valid, valid], dim=1)
        times = torch.arange(valid.shape[1], device=x.device)
        distances = times[-ticks:, None] - times
        visible = (distances >= 0) & (distances < self.window) & valid[:, None, None]
        if firsts is not None:  # a tick does not attend to earlier episodes
            episodes = functional.pad(firsts.cumsum(dim=1), (len(times) - ticks, 0))
            visible = visible & (episodes[:, None, -ticks:, None] == episodes[:, None, None])
            valid = valid & (episodes == episodes[:, -1:])
        distances = distances.clamp(0, self.window - 1)

        interaction = None if interaction_ids is None else self.interactions(interaction_ids + 1)
        retained = slice(max(0, len(times) - self.window + 1), None)
        keys, values = [], []
        for index, block in enumerate(self.blocks):
            past = (memory.keys[index], memory.values[index]) if memory else None
            x, key, value = block(x, interaction, past, distances, visible)
            keys.append(key[:, :, retained].detach())
            values.append(value[:, :, retained].detach())
        return x, Memory(tuple(keys), tuple(values), valid[:, retained])


class Film(nn.Module):
    """Feature-wise linear modulation (FiLM) of the frame's embedding by the interaction type."""

    def __init__(self, width: int, norm_after: bool) -> None:
        super().__init__()
        self.refine = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width, bias=False),
            nn.GELU(),
            nn.Linear(2 * width, width, bias=False),
        )
        self.amounts = nn.Linear(width, 2 * width)
        self.norm = nn.LayerNorm(width) if norm_after else nn.Identity()
        nn.init.normal_(self.amounts.weight, std=0.1 * width**-0.5)

    def forward(self, x: Tensor, interaction: Tensor) -> Tensor:
        scale, shift = self.compute_modulation(interaction)
        return self.norm(x * scale + shift)

    def compute_modulation(self, interaction: Tensor) -> tuple[Tensor, Tensor]:
        """Return the scale and shift for the embedding `interaction`."""
        gain, shift = self.amounts(interaction + self.refine(interaction)).chunk(2, dim=-1)
        return 1 + gain, shift


class TemporalBlock(nn.Module):
    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        width, hidden = config.width, config.width * config.temporal_ratio
        self.heads = config.temporal_heads
        self.head_size = width // self.heads
        self.norm = nn.LayerNorm(width)
        if isinstance(config, NetworkConfig):
            self.film = Film(width, config.norm_after_film)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width)
        # Each head's relative position bias is a mix of learned curves, weighted by the current tick.
        self.distance_mix = nn.Linear(width, self.heads * DISTANCE_BASES)
        self.distance_curves = nn.Parameter(torch.empty(DISTANCE_BASES, config.window))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden, bias=False), nn.ReLU(), nn.Linear(hidden, width)
        )
        nn.init.normal_(self.distance_curves, std=0.2)
        # Logits are divided by the head size, not its square root, so these weights start larger.
        for layer in (self.query, self.key):
            nn.init.normal_(layer.weight, std=0.7 * self.head_size**0.25 * width**-0.5)

    def forward(
        self,
        x: Tensor,
        interaction: Tensor | None,
        past: tuple[Tensor, Tensor] | None,
        distances: Tensor,
        visible: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the block's output, and its keys and values for the past and current ticks."""
        x = self.norm(x)  # as upstream, the skip connection starts after this and FiLM
        if interaction is not None:
            x = self.film(x, interaction)
        query, key, value, mix = (
            layer(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value, self.distance_mix)
        )
        if past:
            key, value = torch.cat([past[0], key], dim=2), torch.cat([past[1], value], dim=2)
        bias = (mix @ self.distance_curves).gather(-1, distances.expand(*mix.shape[:2], -1, -1))
        attended = functional.scaled_dot_product_attention(
            query, key, value, bias.masked_fill(~visible, -torch.inf), scale=1 / self.head_size
        )
        x = x + self.output(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x), key, value
