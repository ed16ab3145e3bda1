"""The layers that all policy networks share: the temporal blocks and the action heads."""

from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn

from rocket_agent.policy.actions import BUTTON_CLASSES, CAMERA_CLASSES
from rocket_agent.policy.config import PolicyConfig
from rocket_agent.policy.temporal import TemporalTransformer


class PolicyNetwork(nn.Module):
    """`forward` takes [B, T, ...] inputs and a memory. It returns the logits first, and the memory last."""

    policy_name: ClassVar[str]  # the value of `--policy` that runs this network

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        self.config = config

    def _add_decoder(self, config: PolicyConfig | None = None) -> None:
        """Create `temporal`, `neck` and the heads. A subclass calls this after it has created its encoder."""
        width = self.config.width
        self.temporal = TemporalTransformer(config or self.config)
        self.neck = nn.Sequential(
            nn.ReLU(),
            nn.LayerNorm(width),
            nn.Linear(width, width, bias=False),
            nn.ReLU(),
            nn.LayerNorm(width),
        )
        self.buttons = nn.Linear(width, BUTTON_CLASSES)
        self.camera = nn.Linear(width, CAMERA_CLASSES)
        for head in (self.buttons, self.camera):
            nn.init.normal_(head.weight, std=0.1 * width**-0.5)
            nn.init.zeros_(head.bias)

    @property
    def dtype(self) -> torch.dtype:
        return next(self.neck.parameters()).dtype

    @property
    def device(self) -> torch.device:
        return next(self.neck.parameters()).device

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the button and camera logits for `features`."""
        return self.buttons(features), self.camera(features)


Network = TypeVar("Network", bound=PolicyNetwork)
