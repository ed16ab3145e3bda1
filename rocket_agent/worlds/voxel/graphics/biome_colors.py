"""Biome tints. As in Minecraft, a biome's temperature and downfall select a pixel of a color map."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

COLOR_MAP_NAMES = ("grass", "foliage")
COLOR_MAP_SIZE = 256
# The color map of each tinted texture.
COLOR_MAP_INDICES = {
    **dict.fromkeys(("grass_top", "grass_side", "grass", "fern", "sugar_cane"), 0),
    **{f"{wood}_leaves": 1 for wood in ("oak", "jungle", "acacia", "dark_oak")},
}
# Temperature and downfall. Other biomes have those of the plains.
_CLIMATES = {
    "plains": (0.8, 0.4),
    "forest": (0.7, 0.8),
    "flower_forest": (0.7, 0.8),
    "birch_forest": (0.6, 0.6),
    "hills": (0.2, 0.3),
    "water": (0.5, 0.5),
    "desert": (2.0, 0.0),
    "savanna": (1.2, 0.0),
    "jungle": (0.95, 0.9),
    "snow": (0.0, 0.5),
}
# For each color map, the colors of a hot and wet, a hot and dry, and a cold climate.
_CORNER_COLORS = (
    ((71, 205, 51), (191, 183, 85), (128, 180, 151)),
    ((26, 191, 0), (174, 164, 42), (96, 161, 123)),
)
_BLEND_SIZE = 5, 5  # blocks


def _get_color_map_pixel(biome: str) -> tuple[int, int]:
    temperature, downfall = _CLIMATES.get(biome, _CLIMATES["plains"])
    temperature = min(temperature, 1)
    return int(255 * (1 - temperature * downfall)), int(255 * (1 - temperature))


PLAINS_PIXEL = _get_color_map_pixel("plains")  # row and column


@cache
def get_default_color_maps(strength: float = 1.0) -> NDArray[np.uint8]:
    """Return color maps, shaped (2, 256, 256, 3), which interpolate three corner colors.

    `strength` scales each color's difference from that of the plains.
    """
    rows, columns = np.indices((COLOR_MAP_SIZE, COLOR_MAP_SIZE)) / (COLOR_MAP_SIZE - 1)
    weights = np.dstack([1 - rows, rows - columns, columns])
    weights = strength * weights + (1 - strength) * weights[PLAINS_PIXEL]
    return np.stack([weights @ colors for colors in _CORNER_COLORS]).clip(0, 255).astype(np.uint8)


def compute_climate_map(biomes: NDArray[np.int64], names: Sequence[str]) -> NDArray[np.uint8]:
    """Return the color map row and column for each x and z of `biomes`, which indexes `names`."""
    pixels = np.array([_get_color_map_pixel(name) for name in names], np.uint8)
    return np.asarray(cv2.blur(pixels[biomes], _BLEND_SIZE), np.uint8)
