"""Checkpoint formats: this package's, and those in which each policy was released."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from torch import Tensor

from rocket_agent.errors import InputError
from rocket_agent.policy.config import NetworkConfig, PolicyConfig, Rocket2Config, Steve1Config, VptConfig
from rocket_agent.policy.temporal import DISTANCE_BASES

# Each table maps a pattern over this package's tensor names to upstream's text. Entries apply in order.
_TEMPORAL_AND_HEADS = {
    r"^(temporal\.blocks\.\d+)\.norm\.": r"\1.pre_r_ln.",
    r"\.film\.refine\.": ".injection.ff.",
    r"\.film\.amounts\.": ".injection.fc.",
    r"\.film\.norm\.": ".injection.norm.",
    r"\.query\.": ".r.orc_block.q_layer.",
    r"\.key\.": ".r.orc_block.k_layer.",
    r"\.value\.": ".r.orc_block.v_layer.",
    r"\.output\.": ".r.orc_block.proj_layer.",
    r"\.distance_mix\.": ".r.orc_block.r_layer.",
    r"\.distance_curves": ".r.orc_block.b_nd",
    r"\.mlp\.0\.": ".mlp0.norm.",
    r"\.mlp\.1\.": ".mlp0.layer.",
    r"\.mlp\.3\.": ".mlp1.layer.",
    r"^neck\.1\.": "lastlayer.norm.",
    r"^neck\.2\.": "lastlayer.layer.",
    r"^neck\.4\.": "final_ln.",
    r"^(buttons|camera)\.": r"pi_head.\1.linear_layer.",
}


class CheckpointFormat:
    """How a checkpoint with `tensors` stores a network. This base class is the native format."""

    policy_name = "rocket1"
    unused_prefixes: tuple[str, ...] = ()  # of stored tensors that inference does not use

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self.tensors = {
            name: tensor for name, tensor in tensors.items() if not name.startswith(self.unused_prefixes)
        }

    def parse_config(self, stored: Mapping[str, Any]) -> PolicyConfig:
        """Return the network configuration that `stored`, the contents of config.json, describes."""
        return NetworkConfig.model_validate(stored)

    def map_tensor_names(self, names: Iterable[str]) -> dict[str, str]:
        """Map each of the network's tensor `names` to its name in the weights file."""
        return {name: name for name in names}


class NativeRocket2Format(CheckpointFormat):
    """A ROCKET-2 network that this package has trained."""

    policy_name = "rocket2"

    def parse_config(self, stored: Mapping[str, Any]) -> Rocket2Config:
        return Rocket2Config.model_validate(stored)


class OriginalFormat(CheckpointFormat):
    """`ROCKET1` in CraftJarvis/ROCKET-1."""

    unused_prefixes = ("policy.value_head.", "policy.net.img_process.model._fc.")

    def parse_config(self, stored: Mapping[str, Any]) -> NetworkConfig:
        policy = stored["policy_config"]
        sizes = policy["policy_kwargs"]
        height, width, _ = sizes["backbone_kwargs"]["img_shape"]
        return NetworkConfig(
            input_size=(width, height),
            backbone=sizes["backbone_kwargs"]["version"],
            width=sizes["hidsize"],
            temporal_blocks=sizes["n_recurrence_layers"],
            temporal_heads=sizes["attention_heads"],
            temporal_ratio=sizes["pointwise_ratio"],
            memory=sizes["attention_memory_size"] - sizes["timesteps"],
            temperature=policy["pi_head_kwargs"]["temperature"],
        )

    def map_tensor_names(self, names: Iterable[str]) -> dict[str, str]:
        names = list(names)
        renames = _TEMPORAL_AND_HEADS | self._build_efficientnet_renames(names)
        renames |= {
            r"\.self_attn\.in_proj_": ".attn.c_attn.",
            r"\.self_attn\.out_proj\.": ".attn.c_proj.",
            r"\.linear1\.": ".mlp.c_fc.",
            r"\.linear2\.": ".mlp.c_proj.",
            r"\.norm([12])\.": r".ln_\1.",
            r"^pooling\.blocks\.": "pooling.h.",
            r"^pooling\.norm\.": "pooling.ln_f.",
            r"^pooling\.positions": "pooling.wpe.weight",
            r"^pooling\.": "spatial_fusion.transformer.transformer.",
            r"^backbone\.body\.": "img_process.model.",
            r"^backbone\.project\.": "img_process.final_layer.1.",
            r"^temporal\.interactions\.": "obj_id_layer.",
            r"^temporal\.": "recurrent_layer.",
            r"^(?!pi_head)": "net.",
            r"^": "policy.",
        }
        return _apply_renames(names, renames)

    @staticmethod
    def _build_efficientnet_renames(names: Iterable[str]) -> dict[str, str]:
        """timm groups blocks in stages, the first without expansion. Upstream numbers them consecutively."""
        renames = {
            r"body\.conv_(stem|head)\.": r"body._conv_\1.",
            r"body\.bn1\.": "body._bn0.",
            r"body\.bn2\.": "body._bn1.",
            r"(body\.blocks\.0\.\d+)\.conv_pw\.": r"\1._project_conv.",
            r"(body\.blocks\.0\.\d+)\.bn([12])\.": r"\1._bn\2.",
            r"\.conv_pw\.": "._expand_conv.",
            r"\.conv_dw\.": "._depthwise_conv.",
            r"\.conv_pwl\.": "._project_conv.",
            r"\.se\.conv_": "._se_",
            r"\.bn1\.": "._bn0.",
            r"\.bn2\.": "._bn1.",
            r"\.bn3\.": "._bn2.",
        }
        blocks = dict.fromkeys(re.findall(r"body\.blocks\.\d+\.\d+\.", " ".join(names)))
        return renames | {re.escape(block): f"body._blocks.{index}." for index, block in enumerate(blocks)}


class MineStudioFormat(CheckpointFormat):
    """`RocketPolicy` in MineStudio."""

    unused_prefixes = ("value_head.",)

    def parse_config(self, stored: Mapping[str, Any]) -> NetworkConfig:
        return NetworkConfig(
            backbone=f"timm/{stored['backbone'].removeprefix('timm/')}",
            width=stored["hiddim"],
            pooling_heads=stored["num_heads"],
            pooling_ratio=2,
            pooling_norm="post",
            positions=0,
            temporal_blocks=stored["num_layers"],
            temporal_heads=stored["num_heads"],
            memory=stored["mem_len"],
            interactions=10,
            norm_after_film=True,
            nucleus=stored.get("nucleus_prob") or 0.85,  # configs from older MineStudio lack this key
        )

    def map_tensor_names(self, names: Iterable[str]) -> dict[str, str]:
        renames = {
            r"^backbone\.body\.": "backbone.",
            r"^backbone\.project\.": "updim.",
            r"^pooling\.blocks\.": "pooling.layers.",
            r"^temporal\.interactions\.": "interaction.",
            r"^temporal\.": "recurrent.",
        }
        return _apply_renames(names, _TEMPORAL_AND_HEADS | renames)


_BACKBONES_BY_WIDTH = {
    192: "vit_tiny_patch16_224.augreg_in21k_ft_in1k",
    384: "vit_small_patch16_224.dino",
    768: "vit_base_patch16_224.dino",
}


class Rocket2Format(CheckpointFormat):
    """`CrossViewRocket` in CraftJarvis/ROCKET-2, and `RocketPolicy` in CraftJarvis/ROCKET-3."""

    policy_name = "rocket2"
    unused_prefixes = ("value_head.", "dropout_embedding")

    def parse_config(self, stored: Mapping[str, Any]) -> Rocket2Config:
        return Rocket2Config(
            backbone=f"timm/{stored['view_backbone'].removeprefix('timm/')}",
            mask_backbone=f"timm/{stored['mask_backbone'].removeprefix('timm/')}",
            width=stored["hiddim"],
            temporal_blocks=stored["num_layers"],
            temporal_heads=stored["num_heads"],
            memory=stored["mem_len"],
            view_tokens=stored["num_view_tokens"],
            uses_previous_action=stored["use_prev_action"],
        )

    def infer_stored_config(self) -> dict[str, Any]:
        """Return the config.json that the tensors' shapes imply, with upstream's backbone of each width."""
        tensors, attention = self.tensors, "recurrent.blocks.0.r.orc_block."
        _, view_tokens, width = tensors["view_cls_tokens"].shape
        uses_previous_action = "action_embedding_layer.camera_layer.weight" in tensors
        backbones = {
            key: _BACKBONES_BY_WIDTH[tensors[f"{key}.model.cls_token"].shape[-1]]
            for key in ("view_backbone", "mask_backbone")
        }
        return backbones | {
            "hiddim": width,
            "num_layers": sum(name.endswith(".b_nd") for name in tensors),
            "num_heads": len(tensors[f"{attention}r_layer.weight"]) // DISTANCE_BASES,
            "mem_len": tensors[f"{attention}b_nd"].shape[1] // (view_tokens + 1 + uses_previous_action),
            "num_view_tokens": view_tokens,
            "use_prev_action": uses_previous_action,
        }

    def map_tensor_names(self, names: Iterable[str]) -> dict[str, str]:
        renames = {
            r"^backbone\.body\.": "view_backbone.",
            r"^backbone\.project\.": "updim_obs.",
            r"^goal_projection\.": "updim_cross.",
            r"^view_queries": "view_cls_tokens",
            r"^resampler\.": "view_resampler.layers.",
            r"^interactions\.": "interaction.",
            r"^action_embedding\.camera\.": "action_embedding_layer.camera_layer.",
            r"^action_embedding\.key_tables\.": "action_embedding_layer.binary_layers.",
            r"^target\.": "aux_vis_head.",
            r"^temporal\.": "recurrent.",
        }
        return _apply_renames(names, _TEMPORAL_AND_HEADS | renames)


# Settings of VPT that change its output but not its tensors, with the values that every release has.
_VPT_SETTINGS = {
    "attention_mask_style": "clipped_causal",
    "group_norm_groups": 1,
    "pointwise_use_activation": False,
    "post_pool_groups": 1,
    "recurrence_is_residual": True,
    "scale_input_img": True,
}


class VptFormat(CheckpointFormat):
    """`VPTPolicy` in MineStudio."""

    policy_name = "vpt"
    unused_prefixes: tuple[str, ...] = ("value_head.",)

    def parse_config(self, stored: Mapping[str, Any]) -> VptConfig:
        sizes = stored["policy_kwargs"]
        settings = sizes | sizes["init_norm_kwargs"] | sizes["impala_kwargs"]
        for key, expected in _VPT_SETTINGS.items():
            if settings.get(key, expected) != expected:
                raise InputError(f"The checkpoint has {key}={settings[key]}. Only {expected} is supported.")
        height, width, _ = sizes["img_shape"]
        return VptConfig(
            input_size=(width, height),
            stack_channels=tuple(int(sizes["impala_width"] * count) for count in sizes["impala_chans"]),
            width=sizes["hidsize"],
            temporal_blocks=sizes["n_recurrence_layers"],
            temporal_heads=sizes["attention_heads"],
            temporal_ratio=sizes["pointwise_ratio"],
            memory=sizes["attention_memory_size"] - sizes["timesteps"],
            temperature=stored.get("temperature", 1.0),
        )

    def map_tensor_names(self, names: Iterable[str]) -> dict[str, str]:
        renames = {
            r"\.convolution\.": ".firstconv.",
            r"\.pool_norm\.": ".n.",
            r"(\.stacks\.\d+\.blocks\.\d+)\.([01])\.": r"\1.conv\2.",
            r"^backbone\.project\.": "img_process.linear.",
            r"^backbone\.": "img_process.cnn.",
            r"^temporal\.": "recurrent_layer.",
            r"^goal_projection\.": "mineclip_embed_linear.",
            r"^(?!pi_head|prior|text_encoder)": "net.",
        }
        return _apply_renames(names, _TEMPORAL_AND_HEADS | renames)


class Steve1Format(VptFormat):
    """`SteveOnePolicy` in MineStudio. Of MineCLIP, only the text encoder is used."""

    policy_name = "steve1"
    unused_prefixes = ("value_head.", "prior.encoder.", "mineclip.")

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        # Upstream registers the text encoder under two names, of which a file may keep either.
        prefix = re.compile(r"^mineclip\.(reward_head\.)?clip_model\.(?=text_model\.)")
        super().__init__({prefix.sub("", name): tensor for name, tensor in tensors.items()})

    def parse_config(self, stored: Mapping[str, Any]) -> Steve1Config:
        # config.json has no sizes for the text encoder, and may omit those of the prior.
        vocabulary_size, text_width = self.tensors["text_model.token_embedding.weight"].shape
        embedding_width = self.tensors["text_model.projection"].shape[1]
        prior_width, prior_input_width = self.tensors["prior.decoder.0.weight"].shape
        return Steve1Config(
            **super().parse_config(stored).model_dump(),
            vocabulary_size=vocabulary_size,
            text_width=text_width,
            text_blocks=sum(name.endswith(".ln_1.weight") for name in self.tensors),
            embedding_width=embedding_width,
            prior_width=prior_width,
            latent_width=prior_input_width - embedding_width,
        )

    def map_tensor_names(self, names: Iterable[str]) -> dict[str, str]:
        renames = {
            r"^prior\.": "prior.decoder.",
            r"\.qkv\.": ".attn.in_proj_",
            r"\.attention_output\.": ".attn.out_proj.",
            r"\.linear1\.": ".mlp.c_fc.",
            r"\.linear2\.": ".mlp.c_proj.",
            r"\.norm([12])\.": r".ln_\1.",
            r"^text_encoder\.norm\.": "text_model.ln_final.",
            r"^text_encoder\.positions": "text_model.pos_embed",
            r"^text_encoder\.": "text_model.",
        }
        stored_names = super().map_tensor_names(names)
        renamed = _apply_renames(stored_names.values(), renames)
        return {name: renamed[stored_name] for name, stored_name in stored_names.items()}


def detect_format(stored: Mapping[str, Any]) -> type[CheckpointFormat] | None:
    """Return the format of the checkpoint whose config.json contains `stored`, or None if it is unknown."""
    formats: dict[str, type[CheckpointFormat]] = {
        "format": CheckpointFormat,
        "rocket2_format": NativeRocket2Format,
        "policy_config": OriginalFormat,
        "view_backbone": Rocket2Format,  # which also has `hiddim`
        "hiddim": MineStudioFormat,
        "mineclip_kwargs": Steve1Format,  # which also has `policy_kwargs`
        "policy_kwargs": VptFormat,
    }
    return next((checkpoint_format for key, checkpoint_format in formats.items() if key in stored), None)


def _apply_renames(names: Iterable[str], renames: Mapping[str, str]) -> dict[str, str]:
    stored = {name: name for name in names}
    for pattern, replacement in renames.items():
        stored = {name: re.sub(pattern, replacement, current, count=1) for name, current in stored.items()}
    return stored
