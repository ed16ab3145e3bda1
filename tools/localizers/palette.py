"""Recognizes frames with the voxel world's built-in textures by their exact colors."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from rocket_agent.game import Frame

BUILTIN_PALETTE = Path(__file__).parent / "weights" / "builtin_palette.safetensors"
_SAMPLES = np.s_[4::8, 4::8]
_MIN_MATCH_FRACTION = 0.82  # misclassifies about 1% of frames with the built-in or with random textures


def _pack_colors(image: Frame) -> NDArray[np.int32]:
    """Return the pixels of `image` as a flat array of 24-bit integers."""
    red, green, blue = image.reshape(-1, 3).T.astype(np.int32)
    return np.asarray(red << 16 | green << 8 | blue)


def write_palette(frames: Iterable[Frame], path: Path) -> None:
    """Write the set of the colors of `frames` to `path`."""
    is_member = np.zeros(1 << 24, bool)
    for frame in frames:
        is_member[_pack_colors(frame)] = True
    path.write_bytes(save({"bits": np.packbits(is_member, bitorder="little")}))


class Palette:
    """The set of colors that `write_palette` stored at `path`."""

    def __init__(self, path: Path) -> None:
        self._bits = load_file(path)["bits"]

    def compute_match_fraction(self, frame: Frame) -> float:
        """Return the fraction of the distinct colors of `frame` that are in the set."""
        colors = np.sort(_pack_colors(frame[_SAMPLES]))
        colors = colors[np.diff(colors, prepend=-1) > 0]  # faster than np.unique
        return float((self._bits[colors >> 3] >> (colors & 7) & 1).mean())

    def matches_frame(self, frame: Frame) -> bool:
        """Return whether `frame` probably has the textures that the set was sampled from."""
        return self.compute_match_fraction(frame) > _MIN_MATCH_FRACTION
