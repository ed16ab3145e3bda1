"""Policies that run a ROCKET-1 network, one tick at a time."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeAlias, cast

import numpy as np
from pydantic import Field

from rocket_agent.errors import InputError
from rocket_agent.game import Action, Frame, Interaction, Mask
from rocket_agent.parts.specs import Navigation, PolicySpec
from rocket_agent.policy.actions import CAMERA_STILL, LogProbs, decode
from rocket_agent.policy.config import INTERACTION_IDS, MINI_WEIGHTS, NetworkConfig
from rocket_agent.policy.runners import load_runner

RELEASED_CHECKPOINT = "phython96/ROCKET-1"

NucleusThreshold: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class Rocket1:
    """A ROCKET-1 checkpoint as a policy.

    Args:
        checkpoint: A directory or a hub id.
        nucleus: Overrides the checkpoint's sampling threshold. 0 is greedy, and 1 samples among all classes.
        device: "auto", or a name such as "cpu" or "cuda:1".
        precision: "auto", "float32", "bfloat16", "float16" or "int8".
        navigation: Overrides `spec.navigation`.

    Raises:
        InputError: An argument is unknown or unsupported, or the checkpoint is invalid.
    """

    spec = PolicySpec()

    def __init__(
        self,
        checkpoint: str | Path = RELEASED_CHECKPOINT,
        *,
        nucleus: NucleusThreshold | None = None,
        device: str = "auto",
        precision: str = "auto",
        navigation: Navigation | None = None,
    ) -> None:
        self.spec = replace(self.spec, navigation=navigation or self.spec.navigation)
        self._runner = load_runner(checkpoint, device, precision)
        self.config = cast(NetworkConfig, self._runner.config)
        self.nucleus = self.config.nucleus if nucleus is None else nucleus
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Clear the memory, and seed the sampling with `seed`."""
        self._runner.reset()
        self.rng = np.random.default_rng(abs(seed))

    def act(self, frame: Frame, mask: Mask | None, interaction: Interaction | None) -> Action:
        return self._sample_action(self.log_probs(frame, mask, INTERACTION_IDS[interaction]))

    def _sample_action(self, heads: tuple[LogProbs, LogProbs]) -> Action:
        return decode(*(sample_nucleus(head, self.nucleus, self.rng) for head in heads))

    def log_probs(self, frame: Frame, mask: Mask | None, interaction_id: int) -> tuple[LogProbs, LogProbs]:
        """Return the log-probabilities of the 8641 button and 121 camera classes, and advance the memory.

        Args:
            frame: An RGB image of any size.
            mask: The target, at any size, or None.
            interaction_id: A value of `INTERACTION_IDS`.

        Raises:
            InputError: `frame` is not uint8 RGB, or `interaction_id` is unknown.
        """
        if interaction_id not in INTERACTION_IDS.values():
            raise InputError(
                f"The interaction id {interaction_id} is not among {list(INTERACTION_IDS.values())}."
            )
        resized = self.config.resize_frame(frame), self.config.resize_mask(mask)
        return self._runner.compute_log_probs(*resized, interaction_id)


class Rocket1Mini(Rocket1):
    """The small network that ships with the package, trained on the voxel world."""

    spec = PolicySpec(interactions=frozenset(Interaction) - {Interaction.CRAFT}, navigation="disc")

    def __init__(
        self,
        checkpoint: str | Path = MINI_WEIGHTS,
        *,
        nucleus: NucleusThreshold | None = None,
        device: str = "cpu",
        precision: str = "float32",
        navigation: Navigation | None = None,
    ) -> None:
        super().__init__(
            checkpoint, nucleus=nucleus, device=device, precision=precision, navigation=navigation
        )

    def reset(self, seed: int = 0) -> None:
        super().reset(seed)
        self._is_mining = False

    def act(self, frame: Frame, mask: Mask | None, interaction: Interaction | None) -> Action:
        heads = self.log_probs(frame, mask, INTERACTION_IDS[interaction])
        action = self._sample_action(heads)
        if self._is_mining:
            action = hold_attack(action, heads[0])
        self._is_mining = action.attack and interaction is Interaction.MINE
        return action


def hold_attack(action: Action, button_log_probs: LogProbs) -> Action:
    """Return `action`, with attack pressed if the most probable class of `button_log_probs` presses it.

    Releasing attack for one tick resets a block's breaking progress, so sampling noise must not do so.
    """
    is_likely = decode(int(button_log_probs.argmax()), CAMERA_STILL).attack
    return replace(action, attack=True) if is_likely else action


def load_policy(source: str | Path, precision: str = "auto", device: str = "auto") -> Rocket1:
    """Return the policy of `source`, a directory or a hub id. See `Rocket1` for `precision` and `device`."""
    return Rocket1(source, precision=precision, device=device)


def sample_nucleus(log_probs: LogProbs, threshold: float, rng: np.random.Generator) -> int:
    """Return a class index drawn from `log_probs` with `rng`, by nucleus (top-p) sampling.

    The nucleus includes the class at which the cumulative probability crosses `threshold`.
    """
    # Classes below the cutoff sum to under half of 1 - threshold, so they are outside the nucleus.
    cutoff = math.log((1 - threshold) / (2 * len(log_probs))) if threshold < 1 else -math.inf
    candidates = np.flatnonzero(~(log_probs < cutoff))
    order = candidates[np.argsort(-log_probs[candidates])]
    cumulative = np.exp(log_probs[order], dtype=np.float64).cumsum()
    nucleus = cumulative[: np.searchsorted(cumulative, threshold) + 1]
    return int(order[np.searchsorted(nucleus, rng.random() * nucleus[-1])])
