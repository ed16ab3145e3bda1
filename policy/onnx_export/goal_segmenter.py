"""The graph of ROCKET-2's conv encoder: `GoalSegmenter`, and then ROCKET-1's encoder on its mask."""

import numpy as np
from onnx import TensorProto

from rocket_agent.policy import goal_geometry
from rocket_agent.policy.config import Rocket2Config
from rocket_agent.policy.goal_geometry import GOAL_FIELD_SIZES, STRIDE
from rocket_agent.policy.onnx_export.builder import GraphBuilder
from rocket_agent.policy.onnx_export.encoders import add_convolution, add_frame_encoder


def add_segmenting_encoder(
    graph: GraphBuilder, config: Rocket2Config, image: str, stream_count: int
) -> tuple[str, str, str]:
    """Add the nodes from `image`, [1, 3, H, W], and the input "goals".

    Returns:
        For each of `stream_count` streams, its token, its row of the FiLM tables and its mask's target.
    """
    add, sizes = graph.add_node, [sum(GOAL_FIELD_SIZES), 1]
    goals = add("Flatten", graph.add_input("goals", np.float32, [stream_count, 1, sum(sizes)]))
    goals, interactions = graph.add_split(goals, sizes)
    fine = _add_unit(graph, _add_unit(graph, image, "fine.0", STRIDE), "fine.1")
    coarse = _add_unit(graph, _add_unit(graph, fine, "coarse.0", 2), "coarse.1")
    views, targets = [], []
    for goal in graph.add_split(goals, [1] * stream_count, axis=0):
        mask, target = _add_mask(graph, config, _add_logits(graph, fine, coarse, goal))
        views.append(add_frame_encoder(graph, config.mask_policy, add("Concat", image, mask, axis=1), mask))
        targets.append(target)
    rows = add("Cast", add("Add", add("Squeeze", interactions, [1]), 1.0), to=TensorProto.INT64)
    return add("Concat", *views, axis=0), rows, add("Concat", *targets, axis=0)


def _add_unit(graph: GraphBuilder, image: str, name: str, stride: int = 1, dilation: int = 1) -> str:
    name = f"segmenter.{name}"
    padding = dilation if graph.tensors[f"{name}.0.weight"].shape[-1] == 3 else 0
    attributes = {"strides": [stride] * 2, "pads": [padding] * 4, "dilations": [dilation] * 2}
    return graph.add_node("Relu", add_convolution(graph, image, f"{name}.0", f"{name}.1", 1e-5, **attributes))


def _add_logits(graph: GraphBuilder, fine: str, coarse: str, goal: str) -> str:
    add = graph.add_node
    *geometry, fine_goal, coarse_goal = graph.add_split(add("Unsqueeze", goal, [2, 3]), GOAL_FIELD_SIZES, 1)
    fine_inputs = fine, add("Abs", add("Sub", fine, fine_goal)), *_add_priors(graph, *geometry)
    fine = _add_unit(graph, add("Concat", *fine_inputs, axis=1), "compare_fine")
    pooled = add("AveragePool", fine, kernel_shape=[2, 2], strides=[2, 2])
    coarse = add("Concat", coarse, add("Abs", add("Sub", coarse, coarse_goal)), pooled, axis=1)
    descriptor = add("Flatten", add("Concat", fine_goal, coarse_goal, axis=1))
    bias = add("Unsqueeze", graph.add_vector_linear(descriptor, "segmenter.goal_bias."), [2, 3])
    context = add("Add", _add_unit(graph, coarse, "compare_coarse"), bias)
    for index, dilation in enumerate((1, 2, 1)):
        context = _add_unit(graph, context, f"context.{index}", dilation=dilation)
    hidden = _add_unit(graph, add("Add", fine, add("Resize", context, "", [1.0, 1.0, 2.0, 2.0])), "refine")
    return add("Conv", hidden, *(graph.tensors[f"segmenter.output.{key}"] for key in ("weight", "bias")))


def _add_priors(graph: GraphBuilder, angles: str, age: str, radii: str) -> list[str]:
    add, cell_angles = graph.add_node, graph.tensors["segmenter.cell_angles"]
    age = add("Min", age, goal_geometry.MAX_GOAL_AGE)
    margin = add("Add", add("Mul", age, goal_geometry.PRIOR_GROWTH), goal_geometry.MIN_PRIOR_RADIUS)
    offsets = add("Div", add("Sub", cell_angles, angles), add("Add", add("Mul", radii, 1.5), margin))
    return [
        add("Exp", add("Div", add("ReduceSumSquare", offsets, [1]), np.array([-1.0, -9.0])[:, None, None])),
        add("Tanh", offsets),
        add("Div", age, np.full(cell_angles.shape[2:], goal_geometry.MAX_GOAL_AGE)),
    ]


def _add_mask(graph: GraphBuilder, config: Rocket2Config, logits: str) -> tuple[str, str]:
    """Add `convert_logits_to_masks`."""
    add = graph.add_node
    peak = add("ReduceMax", logits)
    coverage = add("Exp", add("Sub", logits, peak))
    visibility = add("Add", add("Log", add("ReduceSum", coverage)), peak)
    coverage = add("Resize", coverage, "", np.array([1, 1, STRIDE, STRIDE], float), mode="linear")
    mask = add("Clip", add("Sub", add("Mul", coverage, 4.0), 1.0), 0.0, 1.0)
    axes = ((np.arange(size) + 0.5) / size for size in config.input_size[::-1])
    positions = np.reshape(np.meshgrid(*axes, indexing="ij"), (2, -1))
    sums = add("Gemm", add("Flatten", mask), np.concatenate([positions, positions**2]), transB=1)
    centre, squares = graph.add_split(add("Div", sums, add("ReduceSum", mask, keepdims=0)), [2, 2])
    extent = add("Sqrt", add("Mul", add("Relu", add("Sub", squares, add("Mul", centre, centre))), 3.0))
    corners = [add("Gather", add(operator, centre, extent), [1, 0], axis=1) for operator in ("Sub", "Add")]
    target = add("Concat", add("Flatten", visibility), centre, *corners, axis=1)
    return add("Where", add("Greater", visibility, 0.0), mask, 0.0), target
