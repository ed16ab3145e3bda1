"""The constants of the conv backbone's mask embedding, shared by its torch module and its ONNX graph."""

import numpy as np
from numpy.typing import NDArray

GEOMETRY_SCALES = (1.0, 3.0, 9.0, 27.0)  # pixels


def compute_geometry_planes(input_size: tuple[int, int]) -> NDArray[np.float32]:
    """Return [10, pixels] weights for a mask of `input_size` (width, height), centred on the crosshair.

    Their products with the mask are its area, its first and second moments, its moments weighted by
    proximity to the crosshair, and its coverage of two discs there.
    """
    x, y = np.meshgrid(*(np.arange(size) - (size - 1) / 2 for size in input_size))
    distance = np.hypot(x, y)
    proximity = distance**-4
    discs = [(distance < radius) / (distance < radius).sum() for radius in (1, 4)]
    planes = [x**0, x, y, x * x, y * y, proximity, proximity * x, proximity * y, *discs]
    return np.array(planes, np.float32).reshape(len(planes), -1)
