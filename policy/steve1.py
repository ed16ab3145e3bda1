"""STEVE-1 as a policy."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from rocket_agent.errors import InputError
from rocket_agent.inference.hub import resolve_model_file
from rocket_agent.parts.specs import PolicySpec
from rocket_agent.policy.checkpoints import resolve_checkpoint_directory
from rocket_agent.policy.goal_policy import GoalPolicy, GuidanceScale, Temperature
from rocket_agent.policy.rocket import NucleusThreshold
from rocket_agent.policy.steve1_network import CONTEXT_LENGTH, Steve1Network

STEVE1_CHECKPOINT = "CraftJarvis/MineStudio_STEVE-1.official"
_TOKENIZER_ID, _TOKENIZER_FILE = "openai/clip-vit-base-patch16", "tokenizer.json"


class Steve1(GoalPolicy[Steve1Network]):
    """Follows a text instruction. See `GoalPolicy` for the other arguments.

    Args:
        template: Overrides `spec.instruction_template`.
        sample_prior: Whether the prior's latent is drawn for each instruction. Otherwise it is zero.

    Raises:
        ServiceError: The checkpoint has no tokenizer.json, and CLIP's cannot be downloaded.
    """

    spec = PolicySpec(conditioning="text")

    def __init__(
        self,
        checkpoint: str | Path = STEVE1_CHECKPOINT,
        *,
        template: str | None = None,
        sample_prior: bool = True,
        guidance: GuidanceScale = 4.0,
        temperature: Temperature | None = None,
        nucleus: NucleusThreshold = 1.0,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.spec = replace(self.spec, instruction_template=template or self.spec.instruction_template)
        self._sample_prior = sample_prior
        super().__init__(
            Steve1Network,
            checkpoint,
            guidance=guidance,
            temperature=temperature,
            nucleus=nucleus,
            device=device,
            precision=precision,
        )
        directory = resolve_checkpoint_directory(checkpoint)
        self._tokenizer = _load_tokenizer(directory, self._network.config.vocabulary_size)

    @torch.inference_mode()
    def set_instruction(self, instruction: str) -> None:
        """Make `instruction` the goal, truncated to 75 tokens. The memory is kept."""
        config = self._network.config
        # CLIP's start and end tokens have the two highest ids.
        start_id, end_id = config.vocabulary_size - 2, config.vocabulary_size - 1
        text_ids = self._tokenizer.encode(instruction, add_special_tokens=False).ids[: CONTEXT_LENGTH - 2]
        latent = self.rng.standard_normal(config.latent_width, np.float32) * self._sample_prior
        self._set_goal(self._network.encode_goals(*self._create_batch([start_id, *text_ids, end_id], latent)))

    def _encode_null_goal(self) -> torch.Tensor:
        network = self._network
        embedding = torch.zeros(1, network.config.embedding_width, device=network.device, dtype=network.dtype)
        return network.goal_projection(embedding)


def _load_tokenizer(directory: Path, vocabulary_size: int) -> Tokenizer:
    if not (path := directory / _TOKENIZER_FILE).is_file():
        path = resolve_model_file(_TOKENIZER_ID, _TOKENIZER_FILE)
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises this base class
        raise InputError(f"{path} is not a valid tokenizer: {error}") from None
    if (token_count := tokenizer.get_vocab_size()) != vocabulary_size:
        raise InputError(f"{path} has {token_count} tokens, but the checkpoint has {vocabulary_size}.")
    return tokenizer
