"""VPT as a policy: the unconditioned baseline."""

from pathlib import Path

import torch

from rocket_agent.parts.specs import PolicySpec
from rocket_agent.policy.goal_policy import GoalPolicy, Temperature
from rocket_agent.policy.rocket import NucleusThreshold
from rocket_agent.policy.vpt_network import VptNetwork

VPT_CHECKPOINT = "CraftJarvis/MineStudio_VPT.rl_from_early_game_2x"


class Vpt(GoalPolicy[VptNetwork]):
    """Acts on the frames alone. See `GoalPolicy` for the arguments."""

    spec = PolicySpec(conditioning="none")

    def __init__(
        self,
        checkpoint: str | Path = VPT_CHECKPOINT,
        *,
        temperature: Temperature | None = None,
        nucleus: NucleusThreshold = 1.0,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        super().__init__(
            VptNetwork,
            checkpoint,
            guidance=0,
            temperature=temperature,
            nucleus=nucleus,
            device=device,
            precision=precision,
        )

    def _encode_null_goal(self) -> torch.Tensor:
        return torch.zeros(1, self.config.width)
