"""Runs `pixels` weights with ONNX Runtime, which is faster than torch here and much faster to import."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rocket_agent.errors import InputError
from rocket_agent.game import Frame
from rocket_agent.inference.onnx_runtime import SerializedGraph, create_session
from rocket_agent.tools.graph_cache import load_cached_graph
from rocket_agent.tools.localizers.vocabulary import read_labels

OUTPUT_STRIDE = 4  # pixels per side of an output cell
# The input is log(value + LOG_OFFSET) - LOG_MEAN, so a texture has the same contrast under any light.
LOG_OFFSET, LOG_MEAN = 8.0, 4.3


class CellOutputs(NamedTuple):
    """Arrays by the row and column of a cell."""

    probabilities: NDArray[np.float32]  # of each label
    distances: NDArray[np.float32]  # in blocks
    features: NDArray[np.float32]


def _load_graph(path: Path, tensors: Mapping[str, NDArray[np.float32]]) -> SerializedGraph:
    """Return the graph of `tensors`, which were read from `path`. Only the shipped weights' is cached."""

    def build_graph() -> SerializedGraph:
        from rocket_agent.tools.localizers.pixels_graph import build_pixels_graph

        return SerializedGraph(build_pixels_graph(tensors), {})

    package = Path(__file__).parent
    if not path.is_relative_to(package):
        return build_graph()
    return load_cached_graph([path, *sorted(package.glob("pixels*.py"))], build_graph)


class PixelsSession:
    """The inference-only equivalent of `PixelsNetwork`, with the safetensors weights at `path`.

    Weights of format 1 have no `coats`, and their input is linear.

    Raises:
        InputError: The file is unreadable, or its tensors do not match the network.
    """

    def __init__(self, path: Path) -> None:
        self.labels, self.coats = read_labels(path), read_labels(path, "coats")
        values = np.arange(256, dtype=np.float32)
        self._input_table = np.log(values + LOG_OFFSET) - LOG_MEAN if self.coats else values / 128 - 1
        try:
            tensors = {name: tensor.astype(np.float32) for name, tensor in load_file(path).items()}
            self.thresholds: NDArray[np.float32] = tensors["thresholds"].reshape(len(self.labels))
            self._session = create_session(_load_graph(path, tensors).model)
            outputs = self.predict_cells(np.zeros((OUTPUT_STRIDE, OUTPUT_STRIDE, 3), np.uint8))
            outputs.probabilities.reshape(len(self.labels))
            if self.coats:
                self._coat_weight = tensors["coat_head.weight"].reshape(
                    len(self.coats), outputs.features.size
                )
                self._coat_bias = tensors["coat_head.bias"].reshape(len(self.coats))
        except KeyError as error:
            raise InputError(f"Cannot load `pixels` weights from {path}: no tensor {error}.") from None
        except (
            *(OSError, SafetensorError, TypeError, ValueError, InputError),
            *(Fail, InvalidArgument, RuntimeException),
        ) as error:
            raise InputError(f"Cannot load `pixels` weights from {path}: {error}") from None

    def predict_cells(self, image: Frame) -> CellOutputs:
        """Return the network's outputs for each cell of `image`."""
        inputs = {"image": cv2.LUT(image, self._input_table)[None]}
        shape = image.shape[0] // OUTPUT_STRIDE, image.shape[1] // OUTPUT_STRIDE
        probabilities, distances, features = self._session.run(None, inputs)
        return CellOutputs(
            probabilities.reshape(*shape, -1), distances.reshape(shape), features.reshape(*shape, -1)
        )

    def compute_coat_probability(
        self, features: NDArray[np.float32], colors: Collection[str]
    ) -> NDArray[np.float32]:
        """Return the probability that a sheep in each cell of `features` has one of `colors`."""
        logits = features @ self._coat_weight.T + self._coat_bias
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds[..., [coat in colors for coat in self.coats]].sum(-1) / odds.sum(-1)
