"""The policy presets of `train`: an initial network and hyperparameters."""

from pathlib import Path
from typing import NamedTuple

import torch

from rocket_agent.errors import InputError
from rocket_agent.policy.checkpoints import load_checkpoint
from rocket_agent.policy.config import MINI, ROCKET2_MINI, NetworkConfig, Rocket2Config
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.rocket import RELEASED_CHECKPOINT
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.training.cloning import CloningConfig


class Preset(NamedTuple):
    start: NetworkConfig | Rocket2Config | str  # an architecture to train from scratch, or a checkpoint
    config: CloningConfig

    def build_network(
        self, checkpoint: str | Path | None, join: str | None, seed: int
    ) -> RocketNetwork | Rocket2Network:
        """Return the network of `checkpoint`, or else a new one with the fusion `join`, seeded by `seed`.

        Raises:
            InputError: `join` is given for a checkpoint or for ROCKET-2, or `checkpoint` cannot be trained.
        """
        start = checkpoint or self.start
        torch.manual_seed(seed)
        if isinstance(start, NetworkConfig):
            return RocketNetwork(start.model_copy(update={"join": join or start.join}))
        if join:
            raise InputError("--join is only for training ROCKET-1 from scratch.")
        if isinstance(start, Rocket2Config):
            return Rocket2Network(start)
        if not isinstance(self.start, Rocket2Config):
            return load_checkpoint(start, RocketNetwork)
        if not (network := load_checkpoint(start, Rocket2Network)).config.is_small:
            raise InputError(f"{start} has the backbone {network.config.backbone}. Only conv can be trained.")
        return network


PRESETS = {
    "paper": Preset(NetworkConfig(), CloningConfig(steps=100_000, rate=4e-5, batch=2)),
    "mini": Preset(MINI, CloningConfig(steps=3_000, rate=1e-3, batch=4)),
    "rocket2-mini": Preset(
        ROCKET2_MINI, CloningConfig(steps=3_000, rate=1e-3, batch=16, chunk=32, dropout=0)
    ),
    "finetune": Preset(RELEASED_CHECKPOINT, CloningConfig(steps=2_000, rate=1e-5, batch=2)),
}
