"""The mask decoder: two-way attention between prompt and image tokens, which outputs four masks."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from rocket_agent.inference.kernels import compute_attention
from rocket_agent.tools.trackers.sam2.backend import Features
from rocket_agent.tools.trackers.sam2.model.weights import Weights

HEAD_COUNT, MASK_COUNT = 8, 4


class DecoderOutput(NamedTuple):
    """Mask 0 is for an unambiguous prompt. Masks 1 to 3 are the candidates for an ambiguous one."""

    logits: Tensor
    predicted_iou: Tensor
    tokens: Tensor
    object_score: Tensor


class MaskDecoder:
    """Outputs the first `mask_count` masks."""

    def __init__(self, weights: Weights, mask_count: int = MASK_COUNT) -> None:
        names = ("obj_score_token", "iou_token", "mask_tokens")
        self._output_tokens = torch.cat([weights[f"{name}.weight"] for name in names])
        transformer = weights / "transformer"
        self._blocks = [
            _TwoWayBlock(transformer / "layers" / index, is_first=index == 0) for index in range(2)
        ]
        self._final_attention = _Attention(transformer / "final_attn_token_to_image")
        self._final_norm = transformer.make_layer_norm("layer_norm_final_attn")
        self._upsample_middle, self._upsample_fine = (
            weights.make_upsampler("upscale_conv1"),
            weights.make_upsampler("upscale_conv2"),
        )
        self._middle_norm = weights.make_layer_norm("upscale_layer_norm", 1e-6)
        self._hypernetworks = [
            weights.make_mlp(f"output_hypernetworks_mlps.{index}") for index in range(mask_count)
        ]
        self._iou_head, self._object_score_head = (
            weights.make_mlp("iou_prediction_head"),
            weights.make_mlp("pred_obj_score_head"),
        )

    def __call__(
        self, features: Features, image: Tensor, image_encoding: Tensor, prompt: Tensor
    ) -> DecoderOutput:
        """Decode `prompt`. `image` holds the memory-conditioned coarse features, as tokens."""
        output_tokens = self._output_tokens.expand(*prompt.shape[:-2], -1, -1)
        tokens = token_encoding = torch.cat([output_tokens, prompt], dim=-2)
        for block in self._blocks:
            tokens, image = block(tokens, token_encoding, image, image_encoding)
        tokens = self._final_norm(
            tokens + self._final_attention(tokens + token_encoding, image + image_encoding, image)
        )
        mask_count = len(self._hypernetworks)
        score_token, iou_token, *mask_tokens = tokens[..., : 2 + mask_count, :].split(1, dim=-2)

        middle = self._upsample_middle(image.view_as(features.coarse)) + features.middle
        fine = functional.gelu(
            self._upsample_fine(functional.gelu(self._middle_norm(middle))) + features.fine
        )
        filters = [head(token) for head, token in zip(self._hypernetworks, mask_tokens, strict=True)]
        logits = torch.cat(filters, dim=-2) @ fine.flatten(-3, -2).mT
        return DecoderOutput(
            logits.unflatten(-1, fine.shape[-3:-1]).float(),
            self._iou_head(iou_token)[..., 0, :mask_count].float().sigmoid(),
            torch.cat(mask_tokens, dim=-2),
            self._object_score_head(score_token),
        )


class _TwoWayBlock:
    def __init__(self, weights: Weights, is_first: bool) -> None:
        self._is_first = is_first
        self._self_attention = _Attention(weights / "self_attn")
        self._token_to_image = _Attention(weights / "cross_attn_token_to_image")
        self._image_to_token = _Attention(weights / "cross_attn_image_to_token")
        self._mlp = weights.make_mlp("mlp")
        self._norms = [weights.make_layer_norm(f"layer_norm{number}") for number in (1, 2, 3, 4)]

    def __call__(
        self, tokens: Tensor, token_encoding: Tensor, image: Tensor, image_encoding: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self._is_first:  # the tokens equal their position encoding
            tokens = self._self_attention(tokens, tokens, tokens)
        else:
            tokens = tokens + self._self_attention(tokens + token_encoding, tokens + token_encoding, tokens)
        tokens, image_keys = self._norms[0](tokens), image + image_encoding
        tokens = self._norms[1](tokens + self._token_to_image(tokens + token_encoding, image_keys, image))
        tokens = self._norms[2](tokens + self._mlp(tokens))
        return tokens, self._norms[3](
            image + self._image_to_token(image_keys, tokens + token_encoding, tokens)
        )


class _Attention:
    def __init__(self, weights: Weights) -> None:
        self._query, self._key, self._value, self._output = (
            weights.make_linear(f"{name}_proj") for name in "qkvo"
        )

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return self._output(
            compute_attention(self._query(query), self._key(key), self._value(value), HEAD_COUNT)
        )
