"""The constants of `GoalSegmenter`, shared by its torch module and its ONNX graph. Angles are in degrees."""

import numpy as np
from numpy.typing import NDArray

STRIDE = 4  # pixels per cell
FINE_CHANNELS, COARSE_CHANNELS = 32, 64
# A goal vector: the object's expected pitch and yaw from the crosshair, their age in ticks, the object's
# angular radii, and its mean fine and coarse features. Each tick updates those before the features.
GOAL_FIELD_SIZES = [2, 1, 2, FINE_CHANNELS, COARSE_CHANNELS]
BEARING_FIELD_COUNT = sum(GOAL_FIELD_SIZES[:3])
MAX_GOAL_AGE = 31.0  # the longest in a training chunk
MIN_PRIOR_RADIUS, PRIOR_GROWTH = 3.0, 0.4  # the growth is per tick of age
# The tangents of half the vertical and horizontal field of view.
HALF_EXTENTS = (np.tan(np.radians(35)) * np.array([1, 16 / 9])).astype(np.float32)


def compute_cell_angles(input_size: tuple[int, int]) -> NDArray[np.float32]:
    """Return each cell's pitch and yaw from the crosshair, [1, 2, rows, columns], for `input_size`."""
    counts = (size // STRIDE for size in input_size[::-1])
    offsets = np.meshgrid(*((2 * np.arange(count) + 1) / count - 1 for count in counts), indexing="ij")
    return np.degrees(np.arctan(np.array([offsets]) * HALF_EXTENTS[:, None, None])).astype(np.float32)


def compute_bearing_fields(centre: NDArray[np.float64], deviation: NDArray[np.float64]) -> list[float]:
    """Return a goal vector's first values for a mask's `centre` and `deviation`, as (y, x) fractions."""
    angles = np.arctan((2 * centre - 1) * HALF_EXTENTS)
    return [*np.degrees(angles), 0, *np.degrees(2 * deviation * HALF_EXTENTS)]
