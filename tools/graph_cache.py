"""A disk cache of the shipped models' ONNX graphs. Building one imports `onnx`, which takes a second."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from rocket_agent.config.directories import get_cache_directory
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.inference.onnx_runtime import SerializedGraph
from rocket_agent.runs.files import write_atomically

_MODEL_KEY = "model"


def load_cached_graph(
    input_files: Iterable[Path], build_graph: Callable[[], SerializedGraph]
) -> SerializedGraph:
    """Return the result of `build_graph`, cached by the content of `input_files`: its weights and source.

    A corrupt entry is rebuilt, and the cache need not be writable.
    """
    digest = hashlib.sha256()
    for path in input_files:
        digest.update(path.read_bytes())
    cache_path = get_cache_directory() / "graphs" / f"{digest.hexdigest()[:32]}.safetensors"
    with suppress(OSError, SafetensorError):
        arrays = load_file(cache_path)
        return SerializedGraph(arrays.pop(_MODEL_KEY).tobytes(), arrays)
    graph = build_graph()
    with suppress(OSError, InputError, ServiceError):
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        arrays = {_MODEL_KEY: np.frombuffer(graph.model, np.uint8), **graph.external_weights}
        write_atomically(cache_path, save(arrays))
    return graph
