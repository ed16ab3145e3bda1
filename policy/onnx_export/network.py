"""The ONNX graph of one tick of ROCKET-1."""

import numpy as np
from onnx import TensorProto

from rocket_agent.game import Interaction
from rocket_agent.inference.onnx_runtime import SerializedGraph
from rocket_agent.policy.config import INTERACTION_IDS, NO_INTERACTION, NetworkConfig
from rocket_agent.policy.onnx_export.builder import GraphBuilder, Tensors
from rocket_agent.policy.onnx_export.decoder import add_decoder
from rocket_agent.policy.onnx_export.encoders import add_frame_encoder


def build_graph(config: NetworkConfig, tensors: Tensors, is_quantized: bool) -> SerializedGraph:
    """Return the network `config` with the weights `tensors`, in int8 if `is_quantized`, else in float32."""
    graph = GraphBuilder(tensors, is_quantized)
    return SerializedGraph(graph.serialize_model(_add_network(graph, config)), graph.external_weights)


def _add_network(graph: GraphBuilder, config: NetworkConfig) -> list[str]:
    """Add one tick, and return the two heads' log-probabilities and the tick's keys and values."""
    add, (width, height) = graph.add_node, config.input_size
    frame = add("Transpose", graph.add_input("frame", np.uint8, [height, width, 3]), perm=[2, 0, 1])
    colours = add("Div", add("Cast", add("Unsqueeze", frame, [0]), to=TensorProto.FLOAT), 255.0)
    mask = add("Cast", graph.add_input("mask", np.bool_, [height, width]), to=TensorProto.FLOAT)
    mask = add("Unsqueeze", mask, [0, 1])
    interaction_row = graph.add_input("interaction_row", np.int64, [1])
    channels = [colours, mask]
    if config.join == "early":
        one_hot = np.eye(config.interactions)[:, [INTERACTION_IDS[kind] + 1 for kind in Interaction]]
        channels.append(add("Mul", mask, add("Gather", one_hot[:, :, None, None], interaction_row)))
        interaction_row = add("Identity", [NO_INTERACTION + 1])
    embedding = add_frame_encoder(graph, config, add("Concat", *channels, axis=1), mask)
    return add_decoder(graph, config, embedding, interaction_row=interaction_row)
