"""Checkpoints with upstream's tensor names and seeded random weights, and inputs for them."""

import json
import zlib

import numpy as np
from safetensors.numpy import save_file

BUTTON_STRIDE, CAMERA_STRIDE = 582, 6  # of the classes whose upstream log-probabilities are stored


def write_stand_in(arrays, directory):
    recipe = json.loads(arrays.pop("recipe").tobytes())
    for name, (shape, mean, deviation) in recipe["tensors"].items():
        values = np.random.RandomState(zlib.crc32(name.encode())).normal(mean, deviation, shape)
        arrays[name] = values.astype(np.float32)
    save_file(arrays, directory / "model.safetensors")
    (directory / "config.json").write_text(json.dumps(recipe["config"]))


def generate_episode(ticks):
    """Frames of coloured squares, a rectangular mask, and an interaction that changes every five ticks."""
    rng = np.random.RandomState(0)
    for interaction in np.resize(np.repeat([6, 2, -1, 0, 3, 5, 4], 5), ticks).tolist():
        squares = (rng.randint(0, 256, (9, 16, 3)) * rng.uniform(0.4, 1.0, 3)).astype(np.uint8)
        y, x = rng.randint(0, 200), rng.randint(0, 400)
        mask = np.pad(np.full((160, 240), interaction >= 0), ((y, 200 - y), (x, 400 - x)))
        yield squares.repeat(40, axis=0).repeat(40, axis=1), mask, interaction
