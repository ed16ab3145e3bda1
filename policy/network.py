"""The ROCKET-1 network. The released checkpoints and the small one that ships here are all this class."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from rocket_agent.game import Interaction
from rocket_agent.policy.backbones import build_backbone
from rocket_agent.policy.base_network import PolicyNetwork
from rocket_agent.policy.config import INTERACTION_IDS, NO_INTERACTION, NetworkConfig
from rocket_agent.policy.temporal import Memory


class RocketNetwork(PolicyNetwork):
    """Frames are uint8 [B, T, H, W, 3] at the config's input size, masks bool [B, T, H, W], ids [B, T].

    A chunk of T ticks gives the same outputs as T single-tick calls that each receive the previous memory.
    """

    policy_name = "rocket1"
    config: NetworkConfig

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.backbone = build_backbone(config)
        self.pooling = AttentionPooling(config)
        self._add_decoder()

    def forward(
        self, frames: Tensor, masks: Tensor, interaction_ids: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Tensor, Memory]:
        """Return button logits [B, T, 8641], camera logits [B, T, 121], and the memory for the next call."""
        features, memory = self.features(frames, masks, interaction_ids, memory)
        return *self.heads(features), memory

    def features(
        self,
        frames: Tensor,
        masks: Tensor,
        interaction_ids: Tensor,
        memory: Memory | None = None,
        firsts: Tensor | None = None,
    ) -> tuple[Tensor, Memory]:
        """Return the input of the heads, [B, T, width], and the memory for the next call.

        Args:
            frames: uint8 [B, T, H, W, 3].
            masks: bool [B, T, H, W].
            interaction_ids: [B, T], from `INTERACTION_IDS`.
            memory: The previous call's memory, or None for an empty one.
            firsts: bool [B, T], True at the first tick of an episode.
        """
        planes = masks[..., None]
        if self.config.join == "early":
            types = torch.stack([interaction_ids == INTERACTION_IDS[kind] for kind in Interaction], dim=-1)
            planes = torch.cat([planes, planes & types[:, :, None, None]], dim=-1)
            interaction_ids = torch.full_like(interaction_ids, NO_INTERACTION)
        pixels = torch.cat([frames, planes.to(torch.uint8) * 255], dim=-1).flatten(0, 1)
        images = pixels.permute(0, 3, 1, 2).to(self.dtype).div_(255)  # stays channels-last
        tokens = self.backbone(images).flatten(2).transpose(1, 2)
        pooled = self.pooling(tokens).unflatten(0, frames.shape[:2])
        temporal_features, memory = self.temporal(pooled, interaction_ids.long(), memory, firsts)
        return self.neck(temporal_features), memory


class AttentionPooling(nn.Module):
    """Self-attention over a frame's tokens, followed by mean pooling."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        pre_norm = config.pooling_norm == "pre"
        self.positions = None
        if config.positions:
            self.positions = nn.Parameter(
                nn.init.normal_(torch.empty(config.positions, config.width), std=0.3)
            )
        self.blocks = nn.Sequential()
        for _ in range(config.pooling_blocks):
            block = nn.TransformerEncoderLayer(
                config.width,
                config.pooling_heads,
                config.width * config.pooling_ratio,
                dropout=0.0,
                activation="gelu" if pre_norm else "relu",
                norm_first=pre_norm,
                batch_first=True,
            )
            self.blocks.append(block)
        self.norm = nn.LayerNorm(config.width) if pre_norm else nn.Identity()

    def forward(self, tokens: Tensor) -> Tensor:
        if self.positions is not None:
            tokens = tokens + self.positions[: tokens.shape[1]].to(tokens.dtype)
        # On a CPU, the fused kernel's backward pass is much slower for a few dozen tokens.
        with sdpa_kernel(SDPBackend.MATH) if self.training and tokens.is_cpu else nullcontext():
            return self.norm(self.blocks(tokens)).mean(dim=1)
