"""The distilled network: a small image encoder, and SAM 2.1 tiny's memory modules and mask decoder."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rocket_agent.inference.kernels import compute_attention
from rocket_agent.tools.trackers.sam2.backend import MAX_POINTER_AGE, Features
from rocket_agent.tools.trackers.sam2.distilled.inputs import INPUT_SIZE, MEMORY_SLOTS, PADDING, PRIOR_SIZE
from rocket_agent.tools.trackers.sam2.model import position_encoding
from rocket_agent.tools.trackers.sam2.model.decoder import MaskDecoder
from rocket_agent.tools.trackers.sam2.model.memory import MemoryAttention, MemoryEncoder
from rocket_agent.tools.trackers.sam2.model.network import (
    CHANNELS,
    IMAGE_ENCODING_WEIGHT,
    MEMORY_CHANNELS,
    STRIDE,
)
from rocket_agent.tools.trackers.sam2.model.weights import Weights

GRID_SIZE = INPUT_SIZE // STRIDE
POINTER_TOKENS = CHANNELS // MEMORY_CHANNELS
STEM_CHANNELS, TOKEN_CHANNELS = 16, 192
# The prefixes of the checkpoint's tensors that are fine-tuned.
HEAD_PREFIXES = (
    "mask_decoder.",
    "memory_",
    "object_pointer_proj.",
    "temporal_positional_encoding_projection_layer.",
    "prompt_encoder.point_embed.",
    "prompt_encoder.not_a_point_embed.",
    "prompt_encoder.no_mask_embed.",
)


class ImageFeatures(NamedTuple):
    """Maps of shape batch × rows × columns × channels, at strides 2, 4, 8 and 16."""

    stem: Tensor
    fine: Tensor
    middle: Tensor
    coarse: Tensor


class Prediction(NamedTuple):
    logits: Tensor  # batch × INPUT_SIZE × INPUT_SIZE
    predicted_iou: Tensor
    object_score: Tensor  # a logit, positive if the object is visible
    pointer: Tensor  # batch × 1 × CHANNELS


def _make_convolution(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels))


class _ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = _make_convolution(channels, channels), _make_convolution(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.second(self.first(x).relu())).relu()


class _TransformerBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 3 * channels))
        self.output = nn.Linear(channels, channels)
        self.mlp = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 4 * channels),
            nn.ReLU(),
            nn.Linear(4 * channels, channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).chunk(3, dim=-1)
        x = x + self.output(compute_attention(query, key, value, heads=3))
        return x + self.mlp(x)


def _make_stage(in_channels: int, out_channels: int, depth: int) -> nn.Sequential:
    blocks = [_ResidualBlock(out_channels) for _ in range(depth)]
    return nn.Sequential(_make_convolution(in_channels, out_channels, stride=2), nn.ReLU(), *blocks)


def _upsample_features(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


class ImageEncoder(nn.Module):
    """Replaces Hiera: four convolutional stages, three transformer blocks and a feature pyramid."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            _make_stage(*sizes)
            for sizes in ((3, STEM_CHANNELS, 0), (STEM_CHANNELS, 32, 1), (32, 64, 1), (64, 128, 2))
        )
        self.to_tokens = nn.Linear(128, TOKEN_CHANNELS)
        self.position = nn.Parameter(0.02 * torch.randn(GRID_SIZE**2, TOKEN_CHANNELS))
        blocks = [_TransformerBlock(TOKEN_CHANNELS) for _ in range(3)]
        self.transformer = nn.Sequential(*blocks, nn.LayerNorm(TOKEN_CHANNELS))
        self.to_coarse = nn.Linear(TOKEN_CHANNELS, CHANNELS)
        self.coarse_to_middle, self.middle_to_fine = nn.Conv2d(CHANNELS, 64, 1), nn.Conv2d(64, 32, 1)
        self.to_middle, self.to_fine = nn.Conv2d(64, 64, 1), nn.Conv2d(32, 32, 1)

    def forward(self, images: Tensor) -> ImageFeatures:
        """Encode batch × INPUT_SIZE × INPUT_SIZE × RGB `images`, with values from 0 to 255."""
        x, levels = (images.float().permute(0, 3, 1, 2) - 115) / 58, []
        for stage in self.stages:
            levels.append(x := stage(x))
        tokens = self.to_tokens(x.permute(0, 2, 3, 1).flatten(1, 2)) + self.position
        coarse = self.to_coarse(self.transformer(tokens)).unflatten(1, (GRID_SIZE, GRID_SIZE))
        middle = self.to_middle(levels[2]) + _upsample_features(
            self.coarse_to_middle(coarse.permute(0, 3, 1, 2))
        )
        fine = self.to_fine(levels[1]) + _upsample_features(self.middle_to_fine(middle))
        stem, fine, middle = (x.permute(0, 2, 3, 1).to(coarse.dtype) for x in (levels[0], fine, middle))
        return ImageFeatures(stem, fine, middle, coarse)


class _MaskRefiner(nn.Module):
    """Upsamples the decoder's logits from stride 4 to stride 1, guided by the image's edges."""

    def __init__(self) -> None:
        super().__init__()
        self.from_logits = nn.Conv2d(1, STEM_CHANNELS, 3, padding=1)
        self.from_fine = nn.Conv2d(32, STEM_CHANNELS, 1)
        self.mix = nn.Conv2d(STEM_CHANNELS, STEM_CHANNELS, 3, padding=1)
        self.from_stem = nn.Conv2d(STEM_CHANNELS, STEM_CHANNELS, 1)
        self.hidden = nn.Conv2d(STEM_CHANNELS, STEM_CHANNELS, 3, padding=1)
        self.output = nn.Conv2d(STEM_CHANNELS, 4, 1)

    def forward(self, logits: Tensor, features: ImageFeatures) -> Tensor:
        fine, stem = (x.permute(0, 3, 1, 2) for x in (features.fine, features.stem))
        x = self.mix((self.from_fine(fine) + self.from_logits((logits / 4).tanh())).relu())
        x = self.hidden((self.from_stem(stem) + _upsample_features(x)).relu()).relu()
        residual = functional.pixel_shuffle(self.output(x), 2)
        return (functional.interpolate(logits, scale_factor=4.0, mode="bilinear") + 2 * residual)[:, 0]


class DistilledNetwork(nn.Module):
    """All parameters.

    SAM-2's own are one flat offset from `checkpoint`, so that a step merges them at once.
    """

    def __init__(self, checkpoint: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.encoder, self.refiner = ImageEncoder(), _MaskRefiner()
        self.prior_embedding = nn.Conv2d(1, 2 * CHANNELS, PRIOR_SIZE // GRID_SIZE, PRIOR_SIZE // GRID_SIZE)
        for parameter in self.prior_embedding.parameters():
            nn.init.zeros_(parameter)
        # Sizes with the largest power-of-two factor come first, which keeps every slice aligned in memory.
        names = sorted(name for name in checkpoint if name.startswith(HEAD_PREFIXES))
        names.sort(key=lambda name: -(checkpoint[name].numel() & -checkpoint[name].numel()))
        self.head_shapes = {name: checkpoint[name].shape for name in names}
        self.pretrained = _make_constant(torch.cat([checkpoint[name].flatten() for name in names]))
        self.head_offset = nn.Parameter(torch.zeros_like(self.pretrained))

        grid = GRID_SIZE, GRID_SIZE
        centres = (position_encoding.make_grid_coordinates(*grid) + 0.5) / GRID_SIZE
        cell_frequencies = checkpoint["shared_image_embedding.positional_embedding"].float()
        ages = torch.tensor([MAX_POINTER_AGE, *range(1, MEMORY_SLOTS)]) / MAX_POINTER_AGE
        rotary = position_encoding.make_rotary_encoding(*grid, CHANNELS)
        slot_rotary = torch.cat([rotary, rotary[:1].expand(POINTER_TOKENS, -1)])
        self.point_frequencies = _make_constant(
            checkpoint["prompt_encoder.shared_embedding.positional_embedding"]
        )
        self.decoder_encoding = _make_constant(
            position_encoding.make_fourier_encoding(centres, cell_frequencies)
        )
        self.image_encoding = _make_constant(position_encoding.make_sine_encoding(*grid, CHANNELS))
        self.memory_encoding = _make_constant(position_encoding.make_sine_encoding(*grid, MEMORY_CHANNELS))
        self.age_encoding = _make_constant(position_encoding.make_temporal_encoding(ages, CHANNELS))
        self.memory_rotary = _make_constant(slot_rotary.repeat(MEMORY_SLOTS, 1))

    def merge_weights(self, offset_scale: Tensor | float, dtype: torch.dtype) -> Weights:
        """Return SAM-2's tensors plus `offset_scale` times the learned offset, in `dtype`."""
        merged = (self.pretrained + offset_scale * self.head_offset).to(dtype)
        slices = merged.split([shape.numel() for shape in self.head_shapes.values()])
        tensors = {
            name: x.view(shape) for (name, shape), x in zip(self.head_shapes.items(), slices, strict=True)
        }
        return _DifferentiableWeights(tensors, merged.device, dtype)


def _make_constant(tensor: Tensor) -> Tensor:
    return nn.Buffer(tensor.float(), persistent=False)


class _DifferentiableWeights(Weights):
    """Builds layers from `tensors` without copying them, so that they keep their gradients."""

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name]

    def get_affine(self, name: str) -> tuple[Tensor, Tensor]:
        return self[f"{name}.weight"].flatten(1), self[f"{name}.bias"]


class TrackerHeads:
    """Everything after the image encoder, built from one set of merged `weights`.

    Inputs have a batch axis.
    """

    def __init__(self, network: DistilledNetwork, weights: Weights) -> None:
        self._network, self._weights = network, weights
        self._decoder = MaskDecoder(weights / "mask_decoder", mask_count=1)
        self._memory_encoder = MemoryEncoder(weights / "memory_encoder")
        self._memory_attention = MemoryAttention(weights / "memory_attention")
        self._pointer_projection = weights.make_mlp("object_pointer_proj")
        prompts = weights / "prompt_encoder"
        self._label_embeddings = torch.cat(
            [prompts["point_embed.weight"], prompts["not_a_point_embed.weight"]]
        )
        self._no_mask = prompts["no_mask_embed.weight"]
        self._image_encoding = weights.cast_tensor(IMAGE_ENCODING_WEIGHT * network.image_encoding)
        self._decoder_encoding = weights.cast_tensor(network.decoder_encoding)
        self._memory_rotary = weights.cast_tensor(network.memory_rotary)
        ages = weights["memory_temporal_positional_encoding"][:, 0]
        cells = weights.cast_tensor(network.memory_encoding) + torch.cat(
            [ages[-1:], ages[: MEMORY_SLOTS - 1]]
        )
        project_age = weights.make_linear("temporal_positional_encoding_projection_layer")
        pointers = project_age(weights.cast_tensor(network.age_encoding))[:, None].expand(
            -1, POINTER_TOKENS, -1
        )
        self._memory_encoding = torch.cat([cells, pointers], dim=1).flatten(0, 1)

    def attend_to_memory(self, coarse: Tensor, prior: Tensor, memory: Tensor) -> Tensor:
        """Condition `coarse` on MEMORY_SLOTS concatenated memories and on `prior`, from 0 to 255."""
        with self._make_autocast():
            embedded = self._network.prior_embedding(prior[:, None].float() / 255)
        before, after = embedded.flatten(2).mT.chunk(2, dim=-1)
        image, rotary = (
            coarse.flatten(1, 2) + self._image_encoding + before,
            self._memory_rotary[: GRID_SIZE**2],
        )
        image = self._memory_attention(image, rotary, memory, self._memory_encoding, self._memory_rotary)
        return (image + after).view_as(coarse)

    def decode_mask(self, features: ImageFeatures, points: Tensor, labels: Tensor) -> Prediction:
        """Predict a mask. To propagate one, condition `features.coarse` and set all labels to PADDING."""
        positions = position_encoding.make_fourier_encoding(points, self._network.point_frequencies)
        one_hot = labels[..., None] == torch.arange(PADDING + 1, device=labels.device)
        prompt = self._weights.cast_tensor(positions * (labels != PADDING)[..., None])
        prompt = prompt + self._weights.cast_tensor(one_hot) @ self._label_embeddings
        image = features.coarse.flatten(1, 2) + self._no_mask
        decoded = self._decoder(Features(*features[1:]), image, self._decoder_encoding, prompt)
        with self._make_autocast():
            logits = self._network.refiner(decoded.logits, features)
        pointer = self._pointer_projection(decoded.tokens)
        return Prediction(logits, decoded.predicted_iou[:, 0], decoded.object_score[:, 0, 0].float(), pointer)

    def encode_memory(self, coarse: Tensor, logits: Tensor, pointer: Tensor) -> Tensor:
        """Return one memory slot: the tokens of the masked image, then those of the object pointer."""
        cells = self._memory_encoder(coarse, logits.sigmoid()).flatten(1, 2)
        return torch.cat([cells, pointer.view(-1, POINTER_TOKENS, MEMORY_CHANNELS)], dim=1)

    def _make_autocast(self) -> torch.autocast:
        return make_autocast(self._weights.device, self._weights.dtype)


def make_autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """Return an autocast context without the weight cache, which CUDA graphs do not support."""
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32, cache_enabled=False)
