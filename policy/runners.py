"""Selects a checkpoint's runtime: ONNX Runtime for float32 and int8 on the CPU, and otherwise PyTorch."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.game import Frame, Mask
from rocket_agent.inference.onnx_runtime import SerializedGraph
from rocket_agent.policy.actions import LogProbs
from rocket_agent.policy.config import (
    CONFIG_FILE,
    MINI_WEIGHTS,
    WEIGHTS_FILE,
    NetworkConfig,
    PolicyConfig,
    Rocket2Config,
)
from rocket_agent.policy.onnx_export.runner import OnnxRunner
from rocket_agent.tools.graph_cache import load_cached_graph

if TYPE_CHECKING:
    import torch

    from rocket_agent.policy.base_network import PolicyNetwork


class NetworkRunner(Protocol):
    """A loaded network with the memory of one episode."""

    config: PolicyConfig

    def reset(self) -> None:
        """Clear the episode's memory."""

    def compute_log_probs(self, frame: Frame, mask: Mask, interaction_id: int) -> tuple[LogProbs, LogProbs]:
        """Return ROCKET-1's log-probabilities for one tick's `frame`, `mask` and `interaction_id`."""

    def run_tick(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Return both heads' log-probabilities and any other output for `inputs`, with a row per stream."""


def _load_shipped_graph(config: NetworkConfig) -> SerializedGraph:
    def build_shipped_graph() -> SerializedGraph:
        from rocket_agent.policy.onnx_export.network import build_graph

        return build_graph(config, load_file(MINI_WEIGHTS / WEIGHTS_FILE), is_quantized=False)

    package = Path(__file__).parent
    sources = sorted([*package.glob("*.py"), *package.glob("onnx_export/*.py")])
    return load_cached_graph(
        [MINI_WEIGHTS / CONFIG_FILE, MINI_WEIGHTS / WEIGHTS_FILE, *sources], build_shipped_graph
    )


def load_runner(checkpoint: str | Path, device_name: str, precision: str) -> NetworkRunner:
    """Load the ROCKET-1 `checkpoint` for inference on `device_name` in `precision`.

    Raises:
        InputError: An argument is unknown or unsupported, or the checkpoint is invalid.
    """
    if (checkpoint, device_name, precision) == (MINI_WEIGHTS, "cpu", "float32"):
        # The shipped checkpoint needs no validation, which would import torch and take seconds.
        config = NetworkConfig.model_validate_json((MINI_WEIGHTS / CONFIG_FILE).read_bytes())
        return OnnxRunner(config, _load_shipped_graph(config))

    from rocket_agent.policy.checkpoints import load_network

    device, precision = parse_runtime_options(device_name, precision)
    return create_runner(load_network(checkpoint), device, precision)


def parse_runtime_options(device_name: str, precision: str) -> tuple["torch.device", str]:
    """Return the device `device_name` and the normalised `precision`. Raises `InputError` if unknown."""
    from rocket_agent.inference.devices import PRECISIONS, select_device

    device, precision = select_device(device_name), precision.strip().lower()
    if precision not in (choices := ["auto", *PRECISIONS, "int8"]):
        raise make_unknown_name_error("precision", precision, choices)
    return device, precision


def create_runner(
    network: "PolicyNetwork", device: "torch.device", precision: str, stream_count: int = 1
) -> NetworkRunner:
    """Return a runner of `network` for `stream_count` streams. Afterwards `network` can only encode goals.

    On a CPU, the precision "auto" is int8 for the released architectures and float32 for the conv backbone.
    Otherwise it is bfloat16 where the hardware supports it.

    Raises:
        InputError: `precision` is not supported on `device` or for the network's backbone.
    """
    from rocket_agent.inference.devices import select_dtype
    from rocket_agent.policy.onnx_export.encoders import is_exportable
    from rocket_agent.policy.onnx_export.goal_networks import build_goal_graph
    from rocket_agent.policy.onnx_export.network import build_graph
    from rocket_agent.policy.torch_runner import TorchRunner

    config = network.config
    if device.type == "cpu" and precision in ("auto", "float32", "int8") and is_exportable(config):
        named_tensors = chain(network.named_parameters(), network.named_buffers())
        tensors = {name: tensor.detach().numpy() for name, tensor in named_tensors}
        del network.temporal  # most of the weights; the session has its own copy
        is_quantized = precision == "int8" or (precision == "auto" and not config.is_small)
        if isinstance(config, NetworkConfig):
            return OnnxRunner(config, build_graph(config, tensors, is_quantized))
        graph = build_goal_graph(config, tensors, is_quantized, stream_count)
        return OnnxRunner(config, graph, stream_count)
    if precision == "int8":
        backbone = config.backbone if isinstance(config, NetworkConfig | Rocket2Config) else "impala"
        raise InputError(
            "precision=int8 needs device=cpu and the backbone conv, impala, efficientnet-b0 or "
            f"timm/vit_*_patch16_224, not device={device} and {backbone}."
        )
    return TorchRunner(network, device, select_dtype(precision, device), stream_count)
