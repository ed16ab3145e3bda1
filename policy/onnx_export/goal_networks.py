"""The ONNX graph of one tick of ROCKET-2, STEVE-1 or VPT. Goals are encoded outside it, once each."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import TensorProto

from rocket_agent.inference.onnx_runtime import SerializedGraph
from rocket_agent.policy.actions import PREVIOUS_ACTION_KEYS
from rocket_agent.policy.config import PolicyConfig, Rocket2Config, VptConfig
from rocket_agent.policy.onnx_export.builder import GraphBuilder, Tensors
from rocket_agent.policy.onnx_export.decoder import add_decoder
from rocket_agent.policy.onnx_export.encoders import add_encoder_layers, add_vit
from rocket_agent.policy.onnx_export.goal_segmenter import add_segmenting_encoder
from rocket_agent.policy.vpt_network import BLOCKS_PER_STACK


def build_goal_graph(
    config: PolicyConfig, tensors: Tensors, is_quantized: bool, stream_count: int
) -> SerializedGraph:
    """Return the network `config` with the weights `tensors`, for `stream_count` goals that share a frame.

    Its inputs are those of the torch network's `forward` for one tick. It uses int8 if `is_quantized`.
    """
    graph, (width, height) = GraphBuilder(tensors, is_quantized), config.input_size
    add = graph.add_node
    frame = add("Squeeze", graph.add_input("frames", np.uint8, [1, 1, height, width, 3]), [0])
    image = add("Div", add("Cast", frame, to=TensorProto.FLOAT), 255.0)
    interaction_rows = mask_targets = None
    if isinstance(config, Rocket2Config) and config.is_small:
        image = add("Transpose", image, perm=[0, 3, 1, 2])
        tokens, interaction_rows, mask_targets = add_segmenting_encoder(graph, config, image, stream_count)
        _add_action_tokens(graph, config)  # for the input, which all ROCKET-2 networks have
    elif isinstance(config, Rocket2Config):
        tokens = _add_rocket2_encoder(graph, config, image, stream_count)
    else:
        assert isinstance(config, VptConfig)
        goals = graph.add_input("goals", np.float32, [stream_count, 1, config.width])
        tokens = add("Add", _add_impala(graph, config, image), add("Flatten", goals))
    outputs = add_decoder(graph, config, tokens, stream_count, interaction_rows)
    if mask_targets:
        outputs.insert(2, mask_targets)
    return SerializedGraph(graph.serialize_model(outputs), graph.external_weights)


def _add_rocket2_encoder(graph: GraphBuilder, config: Rocket2Config, image: str, stream_count: int) -> str:
    add, width = graph.add_node, config.width
    patch_count = graph.tensors["backbone.body.model.pos_embed"].shape[1] - 1
    goals = add(
        "Squeeze", graph.add_input("goals", np.float32, [stream_count, 1, patch_count + 1, width]), [1]
    )
    goal_patches, interaction = graph.add_split(goals, [patch_count, 1], axis=1)
    patches = add_vit(graph, add("Transpose", image, perm=[0, 3, 1, 2]))
    patches = graph.add_token_linear(patches, "backbone.project.")
    shared = add("Concat", graph.tensors["view_queries"][0], patches, axis=0)
    views = add("Concat", add("Expand", shared, [stream_count, 1, 1]), goal_patches, axis=1)
    views = add("Flatten", views, axis=2)
    views = add_encoder_layers(graph, views, "resampler", config.temporal_heads, False, stream_count)
    views = add("Slice", add("Reshape", views, [stream_count, -1, width]), [0], [config.view_tokens], [1])
    actions = [add("Expand", token, [stream_count, 1, 1]) for token in _add_action_tokens(graph, config)]
    return add("Flatten", add("Concat", views, interaction, *actions, axis=1), axis=2)


def _add_action_tokens(graph: GraphBuilder, config: Rocket2Config) -> list[str]:
    """Add the input "previous_actions", and return its `ActionEmbedding` if `config` has one."""
    actions = graph.add_input("previous_actions", np.float32, [1, 1, 2 + len(PREVIOUS_ACTION_KEYS)])
    if not config.uses_previous_action:
        return []
    tensors, prefix = graph.tensors, "action_embedding."
    tables = np.stack([tensors[f"{prefix}key_tables.act_{key}.weight"] for key in PREVIOUS_ACTION_KEYS])
    weight = np.concatenate([tensors[f"{prefix}camera.weight"].T, tables[:, 1] - tables[:, 0]])
    bias = tensors[f"{prefix}camera.bias"] + tables[:, 0].sum(axis=0)
    return [graph.add_node("Add", graph.add_node("MatMul", actions, weight), bias)]


def _add_impala(graph: GraphBuilder, config: VptConfig, image: str) -> str:
    """Add `ImpalaBackbone` for `image`, [1, H, W, 3]. Feature maps are [pixels, channels]."""
    add, (width, height) = graph.add_node, config.input_size

    def add_convolution_unit(value: str, name: str, patch_indices: NDArray[np.int64]) -> str:
        if f"{name}.norm.weight" in graph.tensors:
            value = _add_group_norm(graph, value, f"{name}.norm")
        return add("Relu", graph.add_patch_linear(value, patch_indices, f"{name}.layer."))

    x = add("Flatten", image, axis=3)
    for index in range(len(config.stack_channels)):
        stack = f"backbone.stacks.{index}."
        x = add_convolution_unit(x, f"{stack}convolution", _compute_patch_indices(height, width))
        x = add("Transpose", add("Reshape", x, [1, height, width, -1]), perm=[0, 3, 1, 2])
        x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        x = add("Flatten", add("Transpose", x, perm=[0, 2, 3, 1]), axis=3)
        x, height, width = _add_group_norm(graph, x, f"{stack}pool_norm"), (height + 1) // 2, (width + 1) // 2
        patch_indices = _compute_patch_indices(height, width)
        for block in range(BLOCKS_PER_STACK):
            hidden = add_convolution_unit(x, f"{stack}blocks.{block}.0", patch_indices)
            x = add("Add", x, add_convolution_unit(hidden, f"{stack}blocks.{block}.1", patch_indices))
    x = add("Flatten", add("Transpose", x), axis=0)
    for name in ("backbone.dense", "backbone.project"):
        x = add("Relu", graph.add_vector_linear(graph.add_layer_norm(x, f"{name}.norm"), f"{name}.layer."))
    return x


def _add_group_norm(graph: GraphBuilder, pixels: str, name: str) -> str:
    """Apply the group norm `name`, which has one group, to `pixels`."""
    add, weight, bias = graph.add_node, graph.tensors[f"{name}.weight"], graph.tensors[f"{name}.bias"]
    normalized = add("InstanceNormalization", add("Reshape", pixels, [1, 1, -1]), [1.0], [0.0])
    return add("Add", add("Mul", add("Reshape", normalized, [-1, len(weight)]), weight), bias)


def _compute_patch_indices(height: int, width: int) -> NDArray[np.int64]:
    """Return the indices of each pixel's 3×3 neighbourhood, with `height * width` outside the image."""
    indices = np.arange(height * width, dtype=np.int64).reshape(height, width)
    return sliding_window_view(np.pad(indices, 1, constant_values=indices.size), (3, 3)).reshape(-1, 9)
