"""Assembles an ONNX graph from a network's named tensors, in float32 or with int8 linear layers."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Tensors: TypeAlias = Mapping[str, NDArray[Any]]

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {
    "DynamicQuantizeMatMul",
    "Gelu",
    "MatMulIntegerToFloat",
    "MatMulNBits",
    "MultiHeadAttention",
}
_OPSET, _IR_VERSION = 18, 9
_BLOCK_SIZE = 128  # inputs that share a scale, in a blockwise-quantised layer
_MAX_BLOCK_LEVEL, _BLOCK_ZERO_POINT = 127, 128
_MAX_TOKEN_LEVEL = 64  # x86 without VNNI adds pairs of products in 16 bits, which larger weights overflow


class GraphBuilder:
    """Appends nodes to a graph. Values are referred to by name, and each method returns its output's name.

    Args:
        tensors: The network's parameters and buffers, by their names in the torch network.
        is_quantized: Whether linear layers compute in int8.
    """

    def __init__(self, tensors: Tensors, is_quantized: bool) -> None:
        self.tensors, self._is_quantized = tensors, is_quantized
        # Weights of linear layers are passed to the session by reference, which avoids serialising them.
        self.external_weights: dict[str, NDArray[Any]] = {}
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._initializers: list[TensorProto] = []
        self._normalized_values: set[str] = set()
        self._names = (f"value_{index}" for index in count())

    def add_input(self, name: str, dtype: type[np.generic], shape: Sequence[int]) -> str:
        """Declare the graph input `name`, with `dtype` and `shape`."""
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def add_node(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Apply `operator` to `inputs`, each a value's name or a constant."""
        return self._append_node(operator, inputs, 1, attributes)[0]

    def add_split(self, value: str, sizes: Sequence[int], axis: int = -1) -> list[str]:
        """Split `value` along `axis` into parts of `sizes`."""
        return self._append_node("Split", (value, sizes), len(sizes), {"axis": axis})

    def add_layer_norm(self, value: str, name: str, epsilon: float = 1e-5) -> str:
        """Apply the layer norm `name` to `value`."""
        weight, bias = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        output = self.add_node("LayerNormalization", value, weight, bias, epsilon=epsilon)
        self._normalized_values.add(output)
        return output

    def add_token_linear(self, tokens: str, name: str) -> str:
        """Apply the linear layer or 1×1 convolution whose tensors start with `name` to a matrix of `tokens`.

        In int8, the weights have a scale for each output, and all inputs share one. Trained transformers have
        outlier tokens, so tokens that no layer norm has equalised are divided by their peak values first.
        """
        weight, bias = self._get_linear_weights(name)
        if not self._is_quantized:
            return self._add_float_linear(tokens, weight, bias)
        levels, scales = _quantize_weights(weight, _MAX_TOKEN_LEVEL)
        quantized = self._add_external_weight(levels.T), scales, np.zeros(len(scales), np.int8)
        if tokens in self._normalized_values:
            return self.add_node("DynamicQuantizeMatMul", tokens, *quantized, "" if bias is None else bias)
        peaks = self.add_node("Add", self.add_node("ReduceMax", self.add_node("Abs", tokens), [-1]), 1e-12)
        product = self.add_node("DynamicQuantizeMatMul", self.add_node("Div", tokens, peaks), *quantized)
        product = self.add_node("Mul", product, peaks)
        return product if bias is None else self.add_node("Add", product, bias)

    def add_vector_linear(self, vector: str, name: str) -> str:
        """Apply the linear layer whose tensors start with `name` to `vector`, of one or a few rows.

        Memory bandwidth limits such a layer, so in int8 it uses the more accurate blockwise scales.
        """
        weight, bias = self._get_linear_weights(name)
        output_count, input_count = weight.shape
        if not self._is_quantized or input_count % _BLOCK_SIZE:
            return self._add_float_linear(vector, weight, bias)
        levels, scales = _quantize_weights(weight.reshape(output_count, -1, _BLOCK_SIZE), _MAX_BLOCK_LEVEL)
        product = self.add_node(
            "MatMulNBits",
            vector,
            self._add_external_weight(levels.view(np.uint8) + np.uint8(_BLOCK_ZERO_POINT)),
            scales,
            K=input_count,
            N=output_count,
            bits=8,
            block_size=_BLOCK_SIZE,
            accuracy_level=4,  # int8 products
        )
        return product if bias is None else self.add_node("Add", product, bias)

    def add_patch_linear(self, pixels: str, patch_indices: NDArray[np.int64], name: str) -> str:
        """Apply the convolution `name` to `pixels`, [count, channels], as a matrix product (im2col).

        `patch_indices` has the rows of `pixels` under the kernel for each output, and `count` for padding.
        """
        add, bias = self.add_node, self.tensors.get(f"{name}bias")
        weight = np.moveaxis(self.tensors[f"{name}weight"], 1, -1)
        weight, pixels = weight.reshape(len(weight), -1), add("Pad", pixels, [0, 0, 1, 0])
        if not self._is_quantized or bias is not None:  # only the small first layer has a bias
            return self._add_float_linear(add("Flatten", add("Gather", pixels, patch_indices)), weight, bias)
        pixels, scale, zero_point = self._append_node("DynamicQuantizeLinear", [pixels], 3, {})
        levels, scales = _quantize_weights(weight, _MAX_TOKEN_LEVEL)
        patches = add("Flatten", add("Gather", pixels, patch_indices))
        return add(
            "MatMulIntegerToFloat", patches, self._add_external_weight(levels.T), scale, scales, zero_point
        )

    def serialize_model(self, outputs: Sequence[str]) -> bytes:
        """Return the model with the float32 `outputs`. Its session needs `external_weights`."""
        declared = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "policy", self._inputs, declared, self._initializers)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()
        )

    def _get_linear_weights(self, name: str) -> tuple[NDArray[Any], NDArray[Any] | None]:
        weight = self.tensors[f"{name}weight"]
        return weight.reshape(len(weight), -1), self.tensors.get(f"{name}bias")

    def _add_float_linear(self, value: str, weight: NDArray[Any], bias: NDArray[Any] | None) -> str:
        biases = () if bias is None else (bias,)
        return self.add_node("Gemm", value, self._add_external_weight(weight), *biases, transB=1)

    def _append_node(
        self, operator: str, inputs: Sequence[Any], output_count: int, attributes: Mapping[str, Any]
    ) -> list[str]:
        input_names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        outputs = [next(self._names) for _ in range(output_count)]
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, input_names, outputs, domain=domain, **attributes))
        return outputs

    def _add_constant(self, value: ArrayLike) -> str:
        array, name = np.asarray(value), next(self._names)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        self._initializers.append(numpy_helper.from_array(array, name))
        return name

    def _add_external_weight(self, weight: NDArray[Any]) -> str:
        name = next(self._names)
        self.external_weights[name] = np.ascontiguousarray(weight)
        element_type = helper.np_dtype_to_tensor_dtype(weight.dtype)
        tensor = TensorProto(
            name=name, data_type=element_type, dims=weight.shape, data_location=TensorProto.EXTERNAL
        )
        tensor.external_data.add(key="location", value=name)
        self._initializers.append(tensor)
        return name


def _quantize_weights(weight: NDArray[Any], max_level: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return the levels of `weight` within ±`max_level`, and a scale for each vector on its last axis."""
    scales = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / max_level
    return np.rint(weight / scales[..., None]).astype(np.int8), scales
