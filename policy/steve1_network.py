"""The STEVE-1 network: VPT, conditioned on the video embedding that a prior predicts from text."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.policy.config import Steve1Config
from rocket_agent.policy.vpt_network import VptNetwork

CONTEXT_LENGTH = 77  # tokens, including the start and end tokens
_HEAD_SIZE = 64


class Steve1Network(VptNetwork):
    policy_name = "steve1"
    config: Steve1Config

    def __init__(self, config: Steve1Config) -> None:
        super().__init__(config)
        self.text_encoder = TextEncoder(config)
        self.prior = nn.Sequential()
        for in_width in (config.latent_width + config.embedding_width, config.prior_width):
            width = config.prior_width
            self.prior.extend([nn.Linear(in_width, width), nn.LayerNorm(width), nn.ReLU()])
        self.prior.append(nn.Linear(config.prior_width, config.embedding_width))
        self.goal_projection = nn.Linear(config.embedding_width, config.width)

    def encode_goals(self, token_ids: Tensor, latents: Tensor) -> Tensor:
        """Return [B, width] for the texts `token_ids`, [B, length], and the prior's `latents`."""
        prior_inputs = torch.cat([latents.to(self.dtype), self.text_encoder(token_ids)], dim=-1)
        return self.goal_projection(self.prior(prior_inputs))


class TextEncoder(nn.Module):
    """CLIP's text transformer. Attention is causal, so the input needs no padding."""

    def __init__(self, config: Steve1Config) -> None:
        super().__init__()
        width = config.text_width
        self.token_embedding = nn.Embedding(config.vocabulary_size, width)
        self.positions = nn.Parameter(torch.zeros(CONTEXT_LENGTH, width))
        self.blocks = nn.Sequential(*(TextBlock(width) for _ in range(config.text_blocks)))
        self.norm = nn.LayerNorm(width)
        self.projection = nn.Parameter(torch.zeros(width, config.embedding_width))

    def forward(self, token_ids: Tensor) -> Tensor:
        x = self.blocks(self.token_embedding(token_ids) + self.positions[: token_ids.shape[1]])
        end_indices = token_ids.argmax(dim=-1)  # the end token has the highest id
        return self.norm(x[torch.arange(len(x), device=x.device), end_indices]) @ self.projection


class TextBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.attention_output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.linear1, self.linear2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(self.norm1(x)).unflatten(-1, (-1, _HEAD_SIZE)).transpose(1, 2)
        query, key, value = heads.chunk(3, dim=1)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.attention_output(attended.transpose(1, 2).flatten(2))
        hidden = self.linear1(self.norm2(x))
        return x + self.linear2(hidden * torch.sigmoid(1.702 * hidden))  # QuickGELU
