"""Builds the ONNX graph of `PixelsNetwork` from its tensors, without torch."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from rocket_agent.tools.localizers.pixels_session import OUTPUT_STRIDE

_CONTEXT_STAGES = ("middle", "coarse", "widest")  # each halves the resolution
_OPSET_VERSION, _IR_VERSION = 18, 8
_BATCH_NORM_EPSILON = 1e-5
_MAX_ACTIVATION_LEVEL = 255
_MAX_WEIGHT_LEVEL = 64  # x86 without VNNI adds pairs of products in 16 bits, which larger weights overflow
_MIN_SCALE = 1e-6  # for a layer or a filter that is all zeros


class _FeatureMap(NamedTuple):
    """A float value of shape [1, rows, columns, channels]."""

    name: str
    maximum: float = 0  # over the calibration images; 0 if unknown


def _get_quantization(maximum: float) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Return the scale and the zero point of activations from 0 to `maximum`."""
    return np.array(max(maximum / _MAX_ACTIVATION_LEVEL, _MIN_SCALE), np.float32), np.array(0, np.uint8)


def _quantize_filters(weight: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return the levels of a convolution's `weight`, and a scale for each filter.

    Each rounding error is carried to the next tap. Adjacent inputs are similar, so the errors mostly cancel.
    """
    filters = weight.reshape(len(weight), -1)
    scales = (abs(filters).max(axis=1) / (_MAX_WEIGHT_LEVEL - 1)).clip(_MIN_SCALE)
    sums = (filters / scales[:, None]).cumsum(axis=1, dtype=np.float64).round()
    return np.diff(sums, prepend=0).astype(np.int8).reshape(weight.shape), scales


class _GraphBuilder:
    """Collects nodes and initializers. Each method returns the value that it adds."""

    def __init__(self, tensors: Mapping[str, NDArray[np.float32]]) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []
        self._tensors = tensors

    def add_node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"value_{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def list_blocks(self, stage: str) -> list[str]:
        """Return the names of the convolution blocks of `stage`, in order."""
        return sorted({name.rsplit(".", 2)[0] for name in self._tensors if name.startswith(f"{stage}.")})

    def add_blocks(self, blocks: Sequence[str], features: _FeatureMap, stride: int) -> _FeatureMap:
        """Apply `blocks` to `features`, the first with `stride`: in int8 if their maximum is known."""
        add, (value, maximum) = self.add_node, features
        if features.maximum:
            value = add("QuantizeLinear", value, *_get_quantization(maximum))
        value = add("Transpose", value, perm=(0, 3, 1, 2))
        for index, block in enumerate(blocks):
            weight, bias = self._fold_batch_norm(block)
            geometry = {"strides": [1 if index else stride] * 2, "pads": [(weight.shape[-1] - 1) // 2] * 4}
            if features.maximum:
                source = _get_quantization(maximum)
                target = _get_quantization(maximum := float(self._tensors[f"{block}.2.maxima"].max()))
                levels, scales = _quantize_filters(weight)
                bias = (bias / (source[0] * scales)).round().astype(np.int32)
                inputs = *source, levels, scales, np.array(0, np.int8), *target, bias
                value = add("QLinearConv", value, *inputs, **geometry)  # saturation at 0 is the ReLU
            else:
                value = add("Relu", add("Conv", value, weight, bias, **geometry))
                maximum = float(np.max(self._tensors.get(f"{block}.2.maxima", 0)))
        value = add("Transpose", value, perm=(0, 2, 3, 1))
        if features.maximum:
            value = add("DequantizeLinear", value, *_get_quantization(maximum))
        return _FeatureMap(value, maximum)

    def add_sum(self, first: _FeatureMap, second: _FeatureMap) -> _FeatureMap:
        return _FeatureMap(self.add_node("Add", first.name, second.name), first.maximum + second.maximum)

    def add_upsampled_sum(self, fine: _FeatureMap, coarse: _FeatureMap) -> _FeatureMap:
        """Add `coarse` to `fine`, after repeating its rows and columns, for which Resize is slower."""
        add, value = self.add_node, coarse.name
        for axis in (2, 1):
            size = add("Gather", add("Shape", fine.name), np.array(axis))
            indices = add("Div", add("Range", np.array(0), size, np.array(1)), np.array(2))
            value = add("Gather", value, indices, axis=axis)
        return self.add_sum(fine, coarse._replace(name=value))

    def _fold_batch_norm(self, block: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the weight and bias of a convolution that equals that of `block` and its batch norm."""
        gain, shift, mean, variance = (
            self._tensors[f"{block}.1.{key}"] for key in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        return self._tensors[f"{block}.0.weight"] * scale[:, None, None, None], shift - mean * scale

    def _add_constant(self, array: np.ndarray) -> str:
        self.initializers.append(numpy_helper.from_array(array, f"constant_{len(self.initializers)}"))
        return str(self.initializers[-1].name)


def build_pixels_graph(tensors: Mapping[str, NDArray[np.float32]]) -> bytes:
    """Return the serialized graph of the network whose state dict is `tensors`.

    Its input is a normalized `image`. Its outputs have a row for each cell: the label probabilities, the
    distance, and the hidden features. Convolutions after the first compute in int8 if `tensors` has the
    maxima of their activations. Weights of format 1 lack those, and the stages `widest` and `merge`.

    Raises:
        KeyError: A tensor is missing.
        ValueError: The shapes of a block's tensors differ.
    """
    builder = _GraphBuilder(tensors)
    add = builder.add_node
    stem = builder.add_blocks(["fine.0"], _FeatureMap("image"), OUTPUT_STRIDE)
    outputs = [builder.add_blocks(["fine.1"], stem, 1)]
    for blocks in filter(None, map(builder.list_blocks, _CONTEXT_STAGES)):
        outputs.append(builder.add_blocks(blocks, outputs[-1], 2))
    fine, *coarser, context = outputs
    while coarser:
        context = builder.add_upsampled_sum(coarser.pop(), context)
    if blocks := builder.list_blocks("merge"):
        context = builder.add_sum(context, builder.add_blocks(blocks, context, 1))
    # The hidden layer is linear in the context, so that part is computed before upsampling.
    fine_weight, context_weight = np.split(tensors["head.0.weight"].T, [len(tensors["fine.1.0.weight"])])
    context_term = add("Add", add("MatMul", context.name, context_weight), tensors["head.0.bias"])
    hidden = builder.add_upsampled_sum(
        _FeatureMap(add("MatMul", fine.name, fine_weight)), _FeatureMap(context_term)
    ).name
    hidden = add("Relu", add("Flatten", hidden, axis=3))
    weight, bias = tensors["head.2.weight"], tensors["head.2.bias"]
    probabilities = add("Softmax", add("Gemm", hidden, weight[1:], bias[1:], transB=1))
    distances = add("Exp", add("Gemm", hidden, weight[:1], bias[:1], transB=1))
    graph = helper.make_graph(
        builder.nodes,
        "pixels",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, (1, "height", "width", 3))],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in (probabilities, distances, hidden)
        ],
        builder.initializers,
    )
    opsets = [helper.make_opsetid("", _OPSET_VERSION)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString())
