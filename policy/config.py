"""The architecture of a policy network, and the preprocessing of its inputs."""

import math
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Interaction, Mask

CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
MINI_WEIGHTS = Path(__file__).parent / "weights" / "rocket1-mini"
ROCKET2_MINI_WEIGHTS = MINI_WEIGHTS.with_name("rocket2-mini")

# Upstream's ids. It never trained on 1.
NO_INTERACTION = -1
INTERACTION_IDS: dict[Interaction | None, int] = {
    None: NO_INTERACTION,
    Interaction.HUNT: 0,
    Interaction.MINE: 2,
    Interaction.USE: 3,
    Interaction.CRAFT: 4,
    Interaction.SWITCH: 5,
    Interaction.APPROACH: 6,
}


class PolicyConfig(BaseModel):
    """The settings that every policy network has: its input size, temporal blocks and action heads."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input_size: tuple[PositiveInt, PositiveInt] = (224, 224)  # width, height
    width: PositiveInt = 1024
    temporal_blocks: PositiveInt = 4
    temporal_heads: PositiveInt = 8
    temporal_ratio: PositiveInt = 4
    memory: PositiveInt = 128  # attention window in ticks, including the current one
    temperature: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _validate_head_counts(self) -> Self:
        for heads in self._get_head_counts():
            if self.width % heads:
                raise ValueError(f"width={self.width} is not divisible by {heads} heads")
        return self

    def _get_head_counts(self) -> tuple[int, ...]:
        return (self.temporal_heads,)

    @property
    def tokens_per_tick(self) -> int:
        """The number of tokens that one tick adds to the temporal blocks' sequence."""
        return 1

    @property
    def is_small(self) -> bool:
        """Whether the network has the conv backbone, as the shipped ones do."""
        return isinstance(self, NetworkConfig | Rocket2Config) and self.backbone == "conv"

    @property
    def window(self) -> int:
        """The attention window in tokens, including the current one."""
        return self.memory * self.tokens_per_tick

    def resize_frame(self, frame: Frame) -> Frame:
        """Return `frame` resized to `input_size`. Raises `InputError` unless it is uint8 RGB."""
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            raise InputError(f"A frame is height × width × 3 of uint8, not {frame.shape} of {frame.dtype}.")
        return np.asarray(cv2.resize(frame, self.input_size, interpolation=cv2.INTER_LINEAR), np.uint8)

    def resize_mask(self, mask: Mask | None) -> Mask:
        """Return `mask` resized to `input_size`, or an empty mask for None."""
        if mask is None:
            return np.zeros(self.input_size[::-1], bool)
        return cv2.resize(mask.astype(np.uint8), self.input_size, interpolation=cv2.INTER_NEAREST) > 0


class NetworkConfig(PolicyConfig):
    """ROCKET-1. The defaults describe the paper's network, released as `phython96/ROCKET-1`."""

    format: Literal[1] = 1
    backbone: str = "efficientnet-b0"  # "conv", "efficientnet-bN" or "timm/NAME"
    join: Literal["late", "early"] = "late"  # fuse the interaction type after the backbone, or at its input
    keeps_thin_masks: bool = False  # upstream's nearest-neighbour resize can erase a small mask

    pooling_blocks: PositiveInt = 2
    pooling_heads: PositiveInt = 8
    pooling_ratio: PositiveInt = 4
    pooling_norm: Literal["pre", "post"] = "pre"  # "pre" has GELU and a final norm, and "post" ReLU
    positions: NonNegativeInt = 1024  # rows in the table of learned token positions; 0 for none

    interactions: int = Field(8, ge=8)  # rows in the embedding table, indexed by id + 1
    norm_after_film: bool = False
    nucleus: float = Field(0.85, ge=0, le=1)

    def _get_head_counts(self) -> tuple[int, ...]:
        return self.pooling_heads, self.temporal_heads

    @property
    def channels(self) -> int:
        """Input channels: RGB and the mask, plus one mask per interaction type if `join` is "early"."""
        return 4 + (len(Interaction) if self.join == "early" else 0)

    def resize_mask(self, mask: Mask | None) -> Mask:
        if mask is not None and self.keeps_thin_masks:
            return _resize_by_coverage(mask, self.input_size)
        return super().resize_mask(mask)


class Rocket2Config(PolicyConfig):
    """ROCKET-2 and ROCKET-3. The resampler has as many blocks and heads as the temporal transformer."""

    rocket2_format: Literal[1] = 1
    backbone: str  # "timm/NAME" or "conv", for the current frame and the goal frame
    mask_backbone: str = ""  # "timm/NAME"; the conv backbone has none
    view_tokens: PositiveInt = 1
    uses_previous_action: bool

    @model_validator(mode="after")
    def _validate_conv_sizes(self) -> Self:
        settings = self.view_tokens, self.uses_previous_action, self.input_size
        if self.is_small and settings != (1, False, MINI.input_size):
            raise ValueError(
                f"backbone=conv needs view_tokens=1, uses_previous_action=false, input_size={MINI.input_size}"
            )
        return self

    @property
    def tokens_per_tick(self) -> int:
        return 1 if self.is_small else self.view_tokens + 1 + self.uses_previous_action

    @property
    def mask_policy(self) -> NetworkConfig:
        """For the conv backbone: the ROCKET-1 network that acts on the predicted mask."""
        return MINI.model_copy(update=self.model_dump(include=set(PolicyConfig.model_fields)))

    def resize_mask(self, mask: Mask | None) -> Mask:
        return MINI.resize_mask(mask) if self.is_small else super().resize_mask(mask)


class VptConfig(PolicyConfig):
    """VPT: an IMPALA encoder before the temporal blocks."""

    stack_channels: tuple[PositiveInt, ...]


class Steve1Config(VptConfig):
    """STEVE-1: VPT with MineCLIP's text encoder, and a prior from its embeddings to those of video."""

    vocabulary_size: PositiveInt
    text_width: PositiveInt
    text_blocks: PositiveInt
    embedding_width: PositiveInt
    prior_width: PositiveInt
    latent_width: PositiveInt


def _resize_by_coverage(mask: Mask, size: tuple[int, int]) -> Mask:
    """Return the pixels of `size` that `mask` covers more than half as much as the most covered pixel."""
    image, (width, height) = np.ascontiguousarray(mask, bool).view(np.uint8), size
    factor = len(mask) // height
    resized = region = np.zeros((height, width), bool)
    if mask.shape == (height * factor, width * factor):
        # Each output pixel depends on its own block alone, so only the bounding box is resized.
        x, y, box_width, box_height = cv2.boundingRect(image)
        if not box_width:
            return resized
        left, right = x // factor, math.ceil((x + box_width) / factor)
        top, bottom = y // factor, math.ceil((y + box_height) / factor)
        image = image[top * factor : bottom * factor, left * factor : right * factor]
        region = resized[top:bottom, left:right]
    coverage = cv2.resize(image * np.uint8(255), region.shape[::-1], interpolation=cv2.INTER_AREA)
    region[:] = coverage > coverage.max() // 2
    return resized


MINI = NetworkConfig(
    input_size=(128, 72),
    backbone="conv",
    width=128,
    keeps_thin_masks=True,
    pooling_blocks=1,
    pooling_heads=2,
    pooling_ratio=1,
    positions=40,
    temporal_blocks=2,
    temporal_heads=4,
    temporal_ratio=2,
    memory=32,
    nucleus=0.92,
)
ROCKET2_MINI = Rocket2Config(
    backbone="conv", uses_previous_action=False, **MINI.model_dump(include=set(PolicyConfig.model_fields))
)
