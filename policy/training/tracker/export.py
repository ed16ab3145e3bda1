"""Exports the distilled network as four ONNX graphs with int8 linear layers."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from rocket_agent.policy.training.tracker.network import DistilledNetwork, ImageFeatures, TrackerHeads
from rocket_agent.runs.files import write_atomically
from rocket_agent.tools.trackers.sam2.distilled.inputs import (
    INPUT_SIZE,
    MEMORY_SLOTS,
    PRIOR_SIZE,
    PROMPT_SLOTS,
)

_MIN_FLOAT16_SIZE = 4096  # elements; above any vector of quantisation scales


class _Graph(nn.Module):
    def __init__(self, function: Callable[..., Any], network: DistilledNetwork) -> None:
        super().__init__()
        self._function, self.network = function, network

    def forward(self, *inputs: Tensor) -> Any:
        return self._function(*inputs)


@torch.no_grad()
def export_network(network: DistilledNetwork, offset_scale: float, output_directory: Path) -> None:
    """Write the graphs that `DistilledModel` loads to `output_directory`. `network` is moved to the CPU."""
    network.cpu().eval().requires_grad_(False)
    weights = network.merge_weights(offset_scale, torch.float32)
    # The exporter would store the whole flat tensor behind each view.
    heads = TrackerHeads(
        network,
        type(weights)(
            {name: x.clone() for name, x in weights.tensors.items()}, weights.device, weights.dtype
        ),
    )
    output_directory.mkdir(parents=True, exist_ok=True)

    def export_function(name: str, function: Callable[..., Any], inputs: Mapping[str, Tensor]) -> Any:
        _export_graph(_Graph(function, network).eval(), inputs, output_directory / f"{name}.onnx")
        return function(*inputs.values())

    def decode_mask(*inputs: Tensor) -> Sequence[Tensor]:
        return heads.decode_mask(ImageFeatures(*inputs[:-2]), *inputs[-2:])

    image = torch.zeros(1, INPUT_SIZE, INPUT_SIZE, 3, dtype=torch.uint8)
    features = export_function("image_encoder", network.encoder.forward, {"image": image})
    prompt = {
        "points": torch.zeros(1, PROMPT_SLOTS, 2),
        "labels": torch.zeros(1, PROMPT_SLOTS, dtype=torch.int64),
    }
    prediction = export_function("mask_decoder", decode_mask, features._asdict() | prompt)
    inputs = {"coarse": features.coarse, "logits": prediction.logits, "pointer": prediction.pointer}
    memory = export_function("memory_encoder", heads.encode_memory, inputs).repeat(1, MEMORY_SLOTS, 1)
    prior = torch.zeros(1, PRIOR_SIZE, PRIOR_SIZE, dtype=torch.uint8)
    export_function(
        "memory_attention",
        heads.attend_to_memory,
        {"coarse": features.coarse, "prior": prior, "memory": memory},
    )


def _export_graph(graph: _Graph, inputs: Mapping[str, Tensor], path: Path) -> None:
    program = torch.onnx.export(graph, tuple(inputs.values()), input_names=list(inputs), verbose=False)
    assert program is not None
    # The exporter leaves the transposes of large matrices unfolded, and only constants are quantised.
    model = optimize(program.model_proto, input_size_limit=2**22, output_size_limit=2**22)
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with local paths
    del model.graph.value_info[:]
    with TemporaryDirectory() as directory:
        quantized = Path(directory, path.name)
        # Without VNNI, x86 saturates on full-range int8 products, so weights get 7 bits.
        quantize_dynamic(model, quantized, ["MatMul"], per_channel=True, reduce_range=True)
        model = onnx.load(quantized)
    _store_as_float16(model.graph)
    write_atomically(path, model.SerializeToString())


def _store_as_float16(graph: onnx.GraphProto) -> None:
    """Halve the size of the large float32 tensors in `graph`. ONNX Runtime converts them back on loading."""
    for tensor in graph.initializer:
        array, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if array.dtype == np.float32 and array.size >= _MIN_FLOAT16_SIZE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(array.astype(np.float16), f"{name}.float16"))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
