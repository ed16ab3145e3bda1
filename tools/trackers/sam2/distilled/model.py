"""The distilled model's four ONNX graphs."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Frame
from rocket_agent.inference.onnx_runtime import create_session
from rocket_agent.tools.trackers.sam2.crop import Logits

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
GRAPH_NAMES = "image_encoder", "memory_attention", "mask_decoder", "memory_encoder"


class ImageFeatures(NamedTuple):
    """Feature maps at strides 2, 4, 8 and 16."""

    stem: NDArray[np.float32]
    fine: NDArray[np.float32]
    middle: NDArray[np.float32]
    coarse: NDArray[np.float32]


class DecodedMask(NamedTuple):
    logits: Logits
    predicted_iou: float
    object_score: float  # a logit, positive if the object is visible
    pointer: NDArray[np.float32]


def is_distilled_model(directory: Path) -> bool:
    """Return whether `directory` holds a model from `rocket-agent train tracker`."""
    return (directory / f"{GRAPH_NAMES[0]}.onnx").is_file()


class DistilledModel:
    """Runs the graphs in `model_directory` on the CPU.

    Raises:
        InputError: A graph is missing or corrupt.
    """

    def __init__(self, model_directory: Path) -> None:
        self._sessions = {name: create_session(model_directory / f"{name}.onnx") for name in GRAPH_NAMES}

    def encode_image(self, image: Frame) -> ImageFeatures:
        """Encode an INPUT_SIZE × INPUT_SIZE RGB `image`."""
        return ImageFeatures(*self._run_graph("image_encoder", image=image[None]))

    def attend_to_memory(
        self, features: ImageFeatures, prior: NDArray[np.uint8], memories: list[NDArray[np.float32]]
    ) -> ImageFeatures:
        """Condition `features` on MEMORY_SLOTS `memories` and on `prior`, the expected mask from 0 to 255."""
        memory = np.concatenate(memories, axis=1)
        [coarse] = self._run_graph(
            "memory_attention", coarse=features.coarse, prior=prior[None], memory=memory
        )
        return features._replace(coarse=coarse)

    def decode_mask(
        self, features: ImageFeatures, points: NDArray[np.float32], labels: NDArray[np.int64]
    ) -> DecodedMask:
        """Predict the mask for the `points` and `labels` from `encode_prompt`."""
        logits, predicted_iou, object_score, pointer = self._run_graph(
            "mask_decoder", **features._asdict(), points=points[None], labels=labels[None]
        )
        return DecodedMask(logits[0], predicted_iou.item(), object_score.item(), pointer)

    def encode_memory(self, features: ImageFeatures, decoded: DecodedMask) -> NDArray[np.float32]:
        """Return the memory of `decoded` on the image of `features`, which are not memory-conditioned."""
        inputs = {"coarse": features.coarse, "logits": decoded.logits[None], "pointer": decoded.pointer}
        return self._run_graph("memory_encoder", **inputs)[0]

    def _run_graph(self, name: str, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return self._sessions[name].run(None, inputs)
