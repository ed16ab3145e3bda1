"""The graph from a frame and its mask to one embedding: the backbone and the attention pooling."""

import re
from itertools import count, takewhile

import numpy as np

from rocket_agent.policy.config import NetworkConfig, PolicyConfig, Rocket2Config
from rocket_agent.policy.mask_geometry import GEOMETRY_SCALES, compute_geometry_planes
from rocket_agent.policy.onnx_export.builder import GraphBuilder

_VIT_NAME = re.compile(r"timm/vit_(tiny|small|base|large)_patch16_224(\.\w+)?")
_VIT_INPUT_SIZE, _VIT_PATCH_SIZE, _VIT_HEAD_SIZE, _VIT_EPSILON = (224, 224), 16, 64, 1e-6
_CONV_STRIDES = (4, 2, 1, 2, 1)
_EFFICIENTNET_STRIDES, _EFFICIENTNET_EPSILON = (1, 2, 2, 2, 1, 2, 1), 1e-3  # strides by stage


def is_exportable(config: PolicyConfig) -> bool:
    """Return whether the backbone of `config` has an ONNX graph. The shipped and released ones do."""
    if not isinstance(config, NetworkConfig | Rocket2Config):
        return True
    is_vit = _VIT_NAME.fullmatch(config.backbone) is not None and config.input_size == _VIT_INPUT_SIZE
    return is_vit or config.backbone in ("conv", "efficientnet-b0")


def add_frame_encoder(graph: GraphBuilder, config: NetworkConfig, image: str, mask: str) -> str:
    """Add the nodes from `image` ([1, channels, H, W]) and `mask` ([1, 1, H, W]) to a [1, width] vector."""
    if config.backbone == "conv":
        tokens = _add_conv_backbone(graph, image)
    elif config.backbone == "efficientnet-b0":
        tokens = _add_efficientnet(graph, image)
    else:
        tokens = add_vit(graph, image)
    tokens = graph.add_token_linear(tokens, "backbone.project.")
    if config.backbone == "conv":
        tokens = graph.add_node("Add", tokens, _add_mask_geometry(graph, config, mask))
    return _add_pooling(graph, config, tokens)


def add_convolution(
    graph: GraphBuilder, image: str, name: str, norm_name: str, epsilon: float, **attributes: object
) -> str:
    """Add the convolution `name`, with the batch norm `norm_name` folded into it."""
    gain, shift, mean, variance = (
        graph.tensors[f"{norm_name}.{key}"] for key in ("weight", "bias", "running_mean", "running_var")
    )
    scale = gain / np.sqrt(variance + epsilon)
    weight = graph.tensors[f"{name}.weight"] * scale[:, None, None, None]
    return graph.add_node("Conv", image, weight, shift - mean * scale, **attributes)


def _add_flattening(graph: GraphBuilder, image: str) -> str:
    """Convert [1, channels, rows, columns] to [tokens, channels]."""
    return graph.add_node("Flatten", graph.add_node("Transpose", image, perm=[0, 2, 3, 1]), axis=3)


def _list_blocks(graph: GraphBuilder, prefix: str) -> list[str]:
    names = (f"{prefix}.{index}." for index in count())
    return list(takewhile(lambda name: any(key.startswith(name) for key in graph.tensors), names))


def _add_conv_backbone(graph: GraphBuilder, image: str) -> str:
    for index, stride in enumerate(_CONV_STRIDES):
        names = f"backbone.body.{3 * index}", f"backbone.body.{3 * index + 1}"
        image = add_convolution(graph, image, *names, 1e-5, strides=[stride] * 2, pads=[int(index > 0)] * 4)
        image = graph.add_node("Relu", image)
    return _add_flattening(graph, image)


def _add_mask_geometry(graph: GraphBuilder, config: NetworkConfig, mask: str) -> str:
    add = graph.add_node
    sums = add("Gemm", add("Flatten", mask), compute_geometry_planes(config.input_size), transB=1)
    area, moments, squares, weight, weighted, disc_coverage = graph.add_split(sums, [1, 2, 2, 1, 2, 2])
    divisor = add("Max", area, 1.0)
    centre = add("Div", moments, divisor)
    variance = add("Sub", add("Div", squares, divisor), add("Mul", centre, centre))
    nearest = add("Div", weighted, add("Max", weight, 1e-12))
    lengths = add("Concat", centre, nearest, add("Sqrt", add("Relu", variance)), axis=1)
    saturated = add("Flatten", add("Tanh", add("Div", lengths, np.array(GEOMETRY_SCALES)[:, None])), axis=0)
    log_area = add("Div", add("Log", add("Add", area, 1.0)), 4.0)
    features = add("Concat", saturated, disc_coverage, add("Sign", area), log_area, axis=1)
    hidden = add("Gelu", graph.add_vector_linear(features, "backbone.geometry.embed.0."))
    return graph.add_vector_linear(hidden, "backbone.geometry.embed.2.")


def _add_efficientnet(graph: GraphBuilder, image: str) -> str:
    add = graph.add_node

    def add_unit(value: str, prefix: str, name: str, norm_index: int, stride: int = 1) -> str:
        groups = len(graph.tensors[f"{prefix}{name}.weight"]) if name == "conv_dw" else 1
        attributes = {"strides": [stride] * 2, "group": groups, "auto_pad": "SAME_UPPER"}
        norm_name = f"{prefix}bn{norm_index}"
        return add_convolution(graph, value, prefix + name, norm_name, _EFFICIENTNET_EPSILON, **attributes)

    def add_silu(value: str) -> str:
        return add("Mul", value, add("Sigmoid", value))

    def add_squeeze_excitation(value: str, prefix: str) -> str:
        reduction, expansion = (
            [graph.tensors[f"{prefix}se.conv_{layer}.{key}"] for key in ("weight", "bias")]
            for layer in ("reduce", "expand")
        )
        hidden = add_silu(add("Conv", add("GlobalAveragePool", value), *reduction))
        return add("Mul", value, add("Sigmoid", add("Conv", hidden, *expansion)))

    image = add_silu(add_unit(image, "backbone.body.", "conv_stem", 1, stride=2))
    for stage, stride in enumerate(_EFFICIENTNET_STRIDES):
        for index, prefix in enumerate(_list_blocks(graph, f"backbone.body.blocks.{stage}")):
            has_expansion = stage > 0
            hidden = add_silu(add_unit(image, prefix, "conv_pw", 1)) if has_expansion else image
            hidden = add_unit(hidden, prefix, "conv_dw", 1 + has_expansion, 1 if index else stride)
            hidden = add_squeeze_excitation(add_silu(hidden), prefix)
            hidden = add_unit(hidden, prefix, "conv_pwl" if has_expansion else "conv_pw", 2 + has_expansion)
            image = add("Add", hidden, image) if index else hidden
    image = add_silu(add_unit(image, "backbone.body.", "conv_head", 2))
    return add("Gelu", _add_flattening(graph, image))


def add_vit(graph: GraphBuilder, image: str) -> str:
    """Add the nodes from `image` ([1, channels, 224, 224], in 0..1) to the ViT's patch tokens."""
    add, tensors, prefix = graph.add_node, graph.tensors, "backbone.body.model."
    image = add("Div", add("Sub", image, tensors["backbone.mean"]), tensors["backbone.deviation"])
    weight, bias = tensors[f"{prefix}patch_embed.proj.weight"], tensors[f"{prefix}patch_embed.proj.bias"]
    patches = _add_flattening(graph, add("Conv", image, weight, bias, strides=[_VIT_PATCH_SIZE] * 2))
    positions = tensors[f"{prefix}pos_embed"][0]
    tokens = add("Add", add("Concat", tensors[f"{prefix}cls_token"][0], patches, axis=0), positions)
    for block in _list_blocks(graph, f"{prefix}blocks"):
        hidden = graph.add_layer_norm(tokens, f"{block}norm1", _VIT_EPSILON)
        hidden = _add_self_attention(graph, hidden, f"{block}attn.qkv.", len(bias) // _VIT_HEAD_SIZE)
        tokens = add("Add", tokens, graph.add_token_linear(hidden, f"{block}attn.proj."))
        hidden = graph.add_layer_norm(tokens, f"{block}norm2", _VIT_EPSILON)
        hidden = add("Gelu", graph.add_token_linear(hidden, f"{block}mlp.fc1."))
        tokens = add("Add", tokens, graph.add_token_linear(hidden, f"{block}mlp.fc2."))
    return add("Slice", tokens, [1], [len(positions)])  # without the class token


def _add_self_attention(
    graph: GraphBuilder, tokens: str, projection_name: str, head_count: int, batch_size: int = 1
) -> str:
    width = graph.tensors[f"{projection_name}weight"].shape[1]
    projected = graph.add_token_linear(tokens, projection_name)
    projected = graph.add_node("Reshape", projected, [batch_size, -1, 3 * width])
    attended = graph.add_node(
        "MultiHeadAttention", *graph.add_split(projected, [width] * 3), num_heads=head_count
    )
    return graph.add_node("Reshape", attended, [-1, width])


def add_encoder_layers(
    graph: GraphBuilder, tokens: str, name: str, head_count: int, is_pre_norm: bool, batch_size: int = 1
) -> str:
    """Apply the `nn.TransformerEncoderLayer` sequence `name` to `tokens`, [batch_size × length, width]."""
    add = graph.add_node

    def add_attention(value: str, block: str) -> str:
        attended = _add_self_attention(graph, value, f"{block}self_attn.in_proj_", head_count, batch_size)
        return graph.add_token_linear(attended, f"{block}self_attn.out_proj.")

    def add_mlp(value: str, block: str) -> str:
        hidden = add("Gelu" if is_pre_norm else "Relu", graph.add_token_linear(value, f"{block}linear1."))
        return graph.add_token_linear(hidden, f"{block}linear2.")

    for block in _list_blocks(graph, name):
        for add_branch, norm_name in (add_attention, f"{block}norm1"), (add_mlp, f"{block}norm2"):
            if is_pre_norm:
                tokens = add("Add", tokens, add_branch(graph.add_layer_norm(tokens, norm_name), block))
            else:
                tokens = graph.add_layer_norm(add("Add", tokens, add_branch(tokens, block)), norm_name)
    return tokens


def _add_pooling(graph: GraphBuilder, config: NetworkConfig, tokens: str) -> str:
    add, is_pre_norm = graph.add_node, config.pooling_norm == "pre"
    if config.positions:
        token_count = add("Shape", tokens, end=1)
        tokens = add("Add", tokens, add("Slice", graph.tensors["pooling.positions"], [0], token_count))
    tokens = add_encoder_layers(graph, tokens, "pooling.blocks", config.pooling_heads, is_pre_norm)
    if is_pre_norm:
        tokens = graph.add_layer_norm(tokens, "pooling.norm")
    return add("ReduceMean", tokens, [0])
