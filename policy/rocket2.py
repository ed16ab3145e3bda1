"""ROCKET-2 and ROCKET-3 as a policy."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from rocket_agent.game import Action, Frame, Interaction, Mask
from rocket_agent.parts.capabilities import TargetPrediction
from rocket_agent.parts.specs import PolicySpec
from rocket_agent.policy.actions import LogProbs, vectorize_action
from rocket_agent.policy.config import INTERACTION_IDS, MINI, ROCKET2_MINI_WEIGHTS
from rocket_agent.policy.goal_geometry import BEARING_FIELD_COUNT, compute_bearing_fields
from rocket_agent.policy.goal_policy import GoalPolicy, GuidanceScale, Temperature
from rocket_agent.policy.rocket import NucleusThreshold, hold_attack
from rocket_agent.policy.rocket2_network import Rocket2Network

ROCKET2_CHECKPOINT = "phython96/ROCKET-2-1x-22w"
_MIN_BEARING_LOGIT = 1.0  # a prediction of at least this visibility replaces the expected bearing


class Rocket2(GoalPolicy[Rocket2Network]):
    """Acts on an object that is masked in one goal frame. See `GoalPolicy` for the arguments."""

    spec = PolicySpec(conditioning="goal_frame")
    target_prediction: TargetPrediction | None = None  # for the frame of the last tick

    def __init__(
        self,
        checkpoint: str | Path = ROCKET2_CHECKPOINT,
        *,
        guidance: GuidanceScale = 1.5,
        temperature: Temperature | None = None,
        nucleus: NucleusThreshold = 1.0,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        super().__init__(
            Rocket2Network,
            checkpoint,
            guidance=guidance,
            temperature=temperature,
            nucleus=nucleus,
            device=device,
            precision=precision,
        )

    def reset(self, seed: int = 0) -> None:
        super().reset(seed)
        self._previous_action, self.target_prediction = Action(), None
        self._interaction: Interaction | None = None
        self._is_goal_aging = False

    @torch.inference_mode()
    def set_goal_frame(self, frame: Frame, mask: Mask, interaction: Interaction) -> None:
        """Make `interaction` on `mask` in `frame` the goal. The memory is kept."""
        self._set_goal(self._encode_goal(frame, mask, interaction))
        self._interaction, self._is_goal_aging = interaction, False

    def record_action(self, action: Action) -> None:
        """Use `action` as the next tick's previous action. By default that is the result of `act`."""
        self._previous_action = action

    def act(self, frame: Frame, mask: Mask | None = None, interaction: Interaction | None = None) -> Action:
        self.record_action(action := super().act(frame))
        return action

    def _run_tick(self, frame: Frame, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        inputs["previous_actions"] = vectorize_action(self._previous_action)[None, None]
        if self._is_goal_aging:  # see `GOAL_FIELD_SIZES`
            self._goals[0, 0, :3] += -self._previous_action.pitch, -self._previous_action.yaw, 1
        self._is_goal_aging = self.config.is_small and self._interaction is not None
        outputs = super()._run_tick(frame, **inputs)
        logit, y, x, left, top, right, bottom = outputs[2][0].tolist()
        self.target_prediction = TargetPrediction(float(expit(logit)), (x, y), (left, top, right, bottom))
        if self._is_goal_aging and logit > _MIN_BEARING_LOGIT:
            deviation = np.array([bottom - top, right - left]) / 12**0.5  # of a filled box
            self._goals[0, 0, :BEARING_FIELD_COUNT] = compute_bearing_fields(np.array([y, x]), deviation)
        return outputs

    def _encode_goal(self, frame: Frame, mask: Mask | None, interaction: Interaction | None) -> torch.Tensor:
        resized = self.config.resize_frame(frame), self.config.resize_mask(mask)
        return self._network.encode_goals(*self._create_batch(*resized, INTERACTION_IDS[interaction]))

    def _encode_null_goal(self) -> torch.Tensor:
        return self._encode_goal(np.zeros((1, 1, 3), np.uint8), None, None)


class Rocket2Mini(Rocket2):
    """The small network that ships with the package, trained on the voxel world.

    `pointing_interval` sets `spec.pointing_interval`. See `GoalPolicy` for the other arguments.
    """

    spec = PolicySpec(interactions=frozenset(Interaction) - {Interaction.CRAFT}, conditioning="goal_frame")

    def __init__(
        self,
        checkpoint: str | Path = ROCKET2_MINI_WEIGHTS,
        *,
        guidance: GuidanceScale = 0.0,
        temperature: Temperature | None = None,
        nucleus: NucleusThreshold = MINI.nucleus,
        device: str = "cpu",
        precision: str = "float32",
        pointing_interval: int = 10,
    ) -> None:
        self.spec = replace(self.spec, pointing_interval=pointing_interval)
        super().__init__(
            checkpoint,
            guidance=guidance,
            temperature=temperature,
            nucleus=nucleus,
            device=device,
            precision=precision,
        )

    def _sample_action(self, heads: tuple[LogProbs, LogProbs]) -> Action:
        action = super()._sample_action(heads)
        is_mining = self._previous_action.attack and self._interaction is Interaction.MINE
        return hold_attack(action, heads[0]) if is_mining else action
