"""The `Backend` for checkpoints in transformers' format."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from rocket_agent.errors import InputError
from rocket_agent.inference.kernels import capture_cuda_graph
from rocket_agent.tools.trackers.sam2.backend import MAX_POINTER_AGE, Candidates, Features, MemoryBank, Prompt
from rocket_agent.tools.trackers.sam2.model import position_encoding
from rocket_agent.tools.trackers.sam2.model.decoder import DecoderOutput, MaskDecoder
from rocket_agent.tools.trackers.sam2.model.encoder import HieraConfig, ImageEncoder
from rocket_agent.tools.trackers.sam2.model.memory import MemoryAttention, MemoryEncoder
from rocket_agent.tools.trackers.sam2.model.weights import Weights

STRIDE, CHANNELS, MEMORY_CHANNELS = 16, 256, 64
IMAGE_ENCODING_WEIGHT = 0.1
# A mask is stable if this fraction of its area remains when the threshold moves from -margin to +margin.
STABILITY_MARGIN, STABILITY_THRESHOLD = 0.05, 0.98


class _GridEncodings(NamedTuple):
    """The position encodings for one input size."""

    image: Tensor
    memory: Tensor
    decoder: Tensor
    rotary: Tensor


def load_hub_backend(model_directory: Path, device: torch.device, dtype: torch.dtype) -> "HubBackend":
    """Load `model_directory`, in transformers' format. Raise `InputError` if it is not SAM-2."""
    try:
        config = json.loads((model_directory / "config.json").read_bytes())["vision_config"][
            "backbone_config"
        ]
        tensors = load_file(model_directory / "model.safetensors")
        backend = HubBackend(Weights(tensors, device, dtype), HieraConfig.model_validate(config))
    except KeyError as error:
        raise InputError(
            f"The model in {model_directory} is not SAM-2 for video: it lacks {error}."
        ) from None
    except (OSError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"Cannot load the model in {model_directory}: {' '.join(str(error).split())[:200]}"
        ) from None
    tensors.clear()  # the layers hold copies
    return backend


class HubBackend:
    def __init__(self, weights: Weights, config: HieraConfig) -> None:
        self._weights = weights
        self._encode = capture_cuda_graph(ImageEncoder(weights, config), weights.device)
        self._decode_masks = capture_cuda_graph(self._run_decoder, weights.device)
        self._decoder = MaskDecoder(weights / "mask_decoder")
        self._memory_encoder = MemoryEncoder(weights / "memory_encoder")
        self._memory_attention = MemoryAttention(weights / "memory_attention")
        self._pointer_projection = weights.make_mlp("object_pointer_proj")
        self._no_pointer, self._no_memory = weights["no_object_pointer"], weights["no_memory_embedding"][0]
        self._memory_age_encodings = weights["memory_temporal_positional_encoding"].flatten(1)
        # Version 2.0 has neither of these.
        occlusion_key = "occlusion_spatial_embedding_parameter"
        ages = "temporal_positional_encoding_projection_layer"
        self._occlusion_embedding = weights[occlusion_key] if weights.has_tensor(occlusion_key) else 0.0
        self._pointer_age_projection = weights.make_linear(ages) if weights.has_tensor(ages) else None

        prompts = weights / "prompt_encoder"
        self._point_frequencies = prompts.get_float32("shared_embedding.positional_embedding")
        self._cell_frequencies = weights.get_float32("shared_image_embedding.positional_embedding")
        self._labels = prompts.get_float32("point_embed.weight")
        self._no_point, self._no_mask = prompts["not_a_point_embed.weight"], prompts["no_mask_embed.weight"]
        self._get_encodings = cache(self._make_encodings)

    def encode_image(self, pixels: Tensor) -> Features:
        return Features(*self._encode(pixels.to(self._weights.dtype)))

    def segment(self, features: Features, prompt: Prompt) -> Candidates:
        rows, columns = features.coarse.shape[:2]
        fractions = (prompt.points + 0.5) / prompt.points.new_tensor([columns * STRIDE, rows * STRIDE])
        points = (
            position_encoding.make_fourier_encoding(fractions, self._point_frequencies)
            + self._labels[prompt.labels]
        )
        image = features.coarse.flatten(0, 1) + self._no_memory
        decoded = DecoderOutput(*self._decode_masks(*features, image, self._weights.cast_tensor(points)))
        if len(points) == 1:
            return self._make_candidates(decoded, slice(1, None))
        candidates, single_mask = self._make_candidates(decoded, slice(1)), decoded.logits[0]
        if (single_mask > STABILITY_MARGIN).sum() >= STABILITY_THRESHOLD * (
            single_mask > -STABILITY_MARGIN
        ).sum():
            return candidates
        best = 1 + int(decoded.predicted_iou[1:].argmax())
        return candidates._replace(
            logits=decoded.logits[None, best], predicted_iou=decoded.predicted_iou[None, best]
        )

    def propagate_mask(self, features: Features, bank: MemoryBank) -> Candidates:
        memories = [bank.prompted.features, *bank.recent_features]
        grids = [self._get_encodings(*memory_features.shape[:2]) for memory_features in memories]
        ages = [self._memory_age_encodings[-1], *self._memory_age_encodings[: len(bank.recent_features)]]
        pointers, pointer_encoding = self._make_pointer_tokens(bank)
        image_grid = self._get_encodings(*features.coarse.shape[:2])
        # A pointer has no image position, so it gets the rotation of cell (0, 0), the identity.
        identity_rotary = image_grid.rotary[:1].expand(len(pointers), -1)
        image = self._memory_attention(
            features.coarse.flatten(0, 1) + image_grid.image,
            image_grid.rotary,
            torch.cat([*(memory_features.flatten(0, 1) for memory_features in memories), pointers]),
            torch.cat(
                [*(grid.memory + age for grid, age in zip(grids, ages, strict=True)), pointer_encoding]
            ),
            torch.cat([*(grid.rotary for grid in grids), identity_rotary]),
        )
        return self._make_candidates(
            DecoderOutput(*self._decode_masks(*features, image, self._no_point)), slice(1, None)
        )

    def encode_memory(self, features: Features, mask: Tensor, visible: bool) -> Tensor:
        memory_features = self._memory_encoder(features.coarse, mask)
        return memory_features if visible else memory_features + self._occlusion_embedding

    def _make_pointer_tokens(self, bank: MemoryBank) -> tuple[Tensor, Tensor]:
        """Split each pointer into tokens of MEMORY_CHANNELS. Also return their temporal encodings."""
        pointers = torch.stack([bank.prompted.pointer, *bank.pointers])
        tokens = pointers.view(-1, MEMORY_CHANNELS)
        if self._pointer_age_projection is None:
            return tokens, torch.zeros_like(tokens)
        ages = torch.tensor([bank.prompted_age, *range(1, len(pointers))]) / MAX_POINTER_AGE
        encoding = self._pointer_age_projection(
            self._weights.cast_tensor(position_encoding.make_temporal_encoding(ages, CHANNELS))
        )
        return tokens, encoding.repeat_interleave(CHANNELS // MEMORY_CHANNELS, dim=0)

    def _run_decoder(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, image: Tensor, points: Tensor
    ) -> DecoderOutput:
        image_encoding, prompt = (
            self._get_encodings(*coarse.shape[:2]).decoder,
            torch.cat([points, self._no_point]),
        )
        return self._decoder(Features(fine, middle, coarse), image + self._no_mask, image_encoding, prompt)

    def _make_candidates(self, decoded: DecoderOutput, selection: slice) -> Candidates:
        visible, tokens = bool(decoded.object_score > 0), decoded.tokens[selection]
        pointers = self._pointer_projection(tokens) if visible else self._no_pointer.expand_as(tokens)
        return Candidates(decoded.logits[selection], decoded.predicted_iou[selection], pointers, visible)

    def _make_encodings(self, rows: int, columns: int) -> _GridEncodings:
        cast_tensor, device = self._weights.cast_tensor, self._weights.device
        centres = (position_encoding.make_grid_coordinates(rows, columns) + 0.5) / torch.tensor(
            [columns, rows]
        )
        return _GridEncodings(
            cast_tensor(
                IMAGE_ENCODING_WEIGHT * position_encoding.make_sine_encoding(rows, columns, CHANNELS)
            ),
            cast_tensor(position_encoding.make_sine_encoding(rows, columns, MEMORY_CHANNELS)),
            cast_tensor(position_encoding.make_fourier_encoding(centres.to(device), self._cell_frequencies)),
            cast_tensor(position_encoding.make_rotary_encoding(rows, columns, CHANNELS)),
        )
