"""SAM-2 from Meta's `sam2` package and its `.pt` checkpoints, of version 2.0 or 2.1."""

import pickle
from itertools import zip_longest
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rocket_agent.errors import InputError
from rocket_agent.tools.trackers.sam2.backend import MAX_POINTER_AGE, Candidates, Features, MemoryBank, Prompt

NOT_A_POINT = -1  # the label of the padding point that replaces the prompt during propagation
# Meta's name for each model size, by the image encoder's block count.
SIZES_BY_DEPTH = {12: "t", 16: "s", 24: "b+", 48: "l"}


class MetaBackend:
    def __init__(self, path: Path, input_size: int, device: torch.device, dtype: torch.dtype) -> None:
        self._model = _build_model(path, input_size).requires_grad_(False).to(device)
        self._autocast = torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
        grid = torch.zeros(1, 1, input_size // 16, input_size // 16, device=device)
        self._image_encoding = self._model.image_encoder.neck.position_encoding(grid)
        self._memory_encoding = self._model.memory_encoder.position_encoding(grid)
        self._no_prompt = Prompt(grid.new_zeros(1, 2), torch.tensor([NOT_A_POINT], device=device))

    def encode_image(self, pixels: Tensor) -> Features:
        with self._autocast:
            return Features(*self._model.forward_image(pixels[None].permute(0, 3, 1, 2))["backbone_fpn"])

    def segment(self, features: Features, prompt: Prompt) -> Candidates:
        image = features.coarse + self._model.no_mem_embed.view(1, -1, 1, 1)
        return self._decode_masks(features, image, prompt, multimask=len(prompt.labels) == 1)

    def propagate_mask(self, features: Features, bank: MemoryBank) -> Candidates:
        def make_frame_output(memory_features: Tensor, pointer: Tensor) -> dict[str, Any]:
            encoding = self._memory_encoding[:, :, : memory_features.shape[2]]
            return {
                "maskmem_features": memory_features,
                "maskmem_pos_enc": [encoding],
                "obj_ptr": pointer[None],
            }

        # Meta indexes memories by frame number. A frame with only a pointer gets empty memory features.
        frame_index, empty = bank.prompted_age, bank.prompted.features[:, :, :0]
        frames = zip_longest(bank.recent_features, bank.pointers, fillvalue=empty)
        recent = {frame_index - age: make_frame_output(*frame) for age, frame in enumerate(frames, start=1)}
        with self._autocast:
            image = self._model._prepare_memory_conditioned_features(
                frame_idx=frame_index,
                is_init_cond_frame=False,
                current_vision_feats=[_flatten_to_tokens(features.coarse)],
                current_vision_pos_embeds=[_flatten_to_tokens(self._image_encoding)],
                feat_sizes=[features.coarse.shape[2:]],
                output_dict={
                    "cond_frame_outputs": {0: make_frame_output(*bank.prompted)},
                    "non_cond_frame_outputs": recent,
                },
                num_frames=frame_index + MAX_POINTER_AGE,
            )
        return self._decode_masks(features, image, self._no_prompt, multimask=True)

    def encode_memory(self, features: Features, mask: Tensor, visible: bool) -> Tensor:
        model = self._model
        mask = mask * model.sigmoid_scale_for_mem_enc + model.sigmoid_bias_for_mem_enc
        with self._autocast:
            encoded = model.memory_encoder(features.coarse, mask[None, None], skip_mask_sigmoid=True)
        memory_features = encoded["vision_features"]
        if visible or model.no_obj_embed_spatial is None:
            return memory_features
        return memory_features + model.no_obj_embed_spatial.view(1, -1, 1, 1)

    def _decode_masks(self, features: Features, image: Tensor, prompt: Prompt, multimask: bool) -> Candidates:
        model = self._model
        sparse, dense = model.sam_prompt_encoder((prompt.points[None], prompt.labels[None]), None, None)
        image_encoding = model.sam_prompt_encoder.get_dense_pe()
        with self._autocast:
            logits, predicted_iou, tokens, object_score = model.sam_mask_decoder(
                image_embeddings=image,
                image_pe=image_encoding,
                sparse_prompt_embeddings=sparse,
                dense_prompt_embeddings=dense,
                multimask_output=multimask,
                repeat_image=False,
                high_res_features=[features.fine, features.middle],
            )
            pointers = model.obj_ptr_proj(tokens[0]).float()
        if not (visible := bool(object_score > 0)):
            pointers = model.no_obj_ptr.expand_as(pointers)
        return Candidates(logits[0].float(), predicted_iou[0].float(), pointers, visible)


def _build_model(path: Path, input_size: int) -> Any:
    """Build Meta's model. Its version and size are inferred from the weights in `path`."""
    weights = _read_weights(path)
    depth = len({name.split(".")[3] for name in weights if name.startswith("image_encoder.trunk.blocks.")})
    if depth not in SIZES_BY_DEPTH:
        raise InputError(f"{path} is not one of Meta's SAM-2 checkpoints: it has no Hiera image encoder.")
    try:
        from sam2.build_sam import build_sam2
    except ImportError as error:
        raise InputError(
            f"{path} needs Meta's package ({error}). Install this project's `sam2` extra."
        ) from None
    version = "sam2.1" if "no_obj_embed_spatial" in weights else "sam2"
    config = f"configs/{version}/{version}_hiera_{SIZES_BY_DEPTH[depth]}.yaml"
    model = build_sam2(config, device="cpu", hydra_overrides_extra=[f"++model.image_size={input_size}"])
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"{path} does not match {config}: {' '.join(str(error).split())[:300]}") from None
    return model


def _read_weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}.")
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)["model"]
        return {str(name): tensor for name, tensor in weights.items()}
    except pickle.UnpicklingError:
        raise InputError(f"{path} is not a checkpoint of plain tensors, so it was not loaded.") from None
    except Exception as error:  # torch.load raises many exception types for a corrupt file
        raise InputError(
            f"{path} is damaged, or not one of Meta's SAM-2 checkpoints ({type(error).__name__})."
        ) from None


def _flatten_to_tokens(feature_map: Tensor) -> Tensor:
    return feature_map.flatten(2).permute(2, 0, 1)
