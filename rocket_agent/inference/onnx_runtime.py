"""Creates ONNX Runtime sessions on the CPU, without importing torch."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime
from numpy.typing import NDArray

from rocket_agent.errors import InputError

MAX_THREADS = 4  # the shipped models are too small to gain from more


class SerializedGraph(NamedTuple):
    model: bytes
    external_weights: Mapping[str, NDArray[Any]]


def get_thread_count() -> int:
    """Return the threads for one session: OMP_NUM_THREADS, as for torch, or else the CPU count."""
    limit = os.environ.get("OMP_NUM_THREADS", "").strip()
    return min((int(limit) if limit.isdecimal() else 0) or os.cpu_count() or 1, MAX_THREADS)


def create_session(
    model: Path | bytes,
    initializers: Mapping[str, onnxruntime.OrtValue] | None = None,
    thread_count: int | None = None,
) -> onnxruntime.InferenceSession:
    """Load `model`, a path or a serialised graph, on `thread_count` threads (by default `get_thread_count`).

    `initializers` replace its external tensors. The session copies them.

    Raises:
        InputError: The graph is missing or corrupt, or `initializers` do not match it.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count or get_thread_count()
    options.log_severity_level = 4  # errors are raised, so do not also print them
    # Idle threads would otherwise busy-wait, and compete with the world and the other parts.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        if initializers:
            options.add_external_initializers(list(initializers), list(initializers.values()))
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's exception types have no common base
        source = model if isinstance(model, Path) else "the ONNX graph"
        raise InputError(f"Cannot load {source}: {' '.join(str(error).split())[:300]}") from None
