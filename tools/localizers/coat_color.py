"""Classifies a sheep's coat from pixel values. This is for `pixels` weights of format 1, which lack coats."""

from collections.abc import Collection, Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Frame

# The mean RGB value of each wool texture in the voxel world.
_COAT_RGB = {
    "white": (234, 236, 237),
    "orange": (240, 118, 20),
    "magenta": (190, 70, 180),
    "light_blue": (60, 175, 218),
    "yellow": (248, 198, 40),
    "lime": (112, 185, 26),
    "pink": (238, 141, 172),
    "gray": (63, 68, 72),
    "light_gray": (142, 142, 135),
    "cyan": (22, 138, 145),
    "purple": (122, 42, 173),
    "blue": (53, 57, 157),
    "green": (85, 110, 28),
    "brown": (114, 72, 41),
    "red": (161, 39, 35),
    "black": (26, 26, 31),
}
_FACE_BRIGHTNESS = (0.6, 0.8, 1.0)  # of a model's two pairs of sides, and its top
_SKIN_RGB = (204, 176, 152)
_MAX_BRIGHTNESS_ERROR = 0.1  # as a fraction; texture noise and the vignette scale all channels equally
_MAX_CHROMA_ERROR = 2.0  # in RGB units
# RGB factors, from daylight to moonlight, which is dim and blue.
_LIGHTS = np.array(
    [
        (level, level, min(level * tint, 1))
        for level in 0.94 ** np.arange(24)
        for tint in 1.04 ** np.arange(14)
    ]
)
_MAX_LIGHT_SAMPLES = 1000  # pixels
_MIN_LIGHT_FIT = 0.8  # of the skin pixels that the best light explains
_MIN_COAT_FRACTION = 0.2  # of the sheep's pixels in a window
_MIN_VOTE_FRACTION = 0.8  # of the coat pixels in a window
_WINDOW_SIZE = (3, 3)  # in cells


def match_coat_color(
    image: Frame, sheep_cells: NDArray[np.bool_], colors: Collection[str]
) -> NDArray[np.bool_]:
    """Return the cells of `sheep_cells`, a coarse mask over `image`, whose coat has one of `colors`.

    A cell whose color is uncertain, as under fog or on a hurt sheep, is excluded.
    """
    mask = cv2.resize(sheep_cells.astype(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
    pixels = image[mask]
    light = _estimate_light(pixels)

    def match_pixels(rgb_values: Iterable[tuple[int, int, int]]) -> NDArray[np.bool_]:
        matches = np.zeros_like(mask)
        matches[mask] = _match_colors(pixels, light * list(rgb_values)).any(axis=1)
        return matches

    coat = match_pixels(_COAT_RGB.values())
    requested = match_pixels([_COAT_RGB[color] for color in colors])
    # The network can classify a wool block as a sheep. Only a coat has legs or a face directly below it.
    skin = match_pixels([_SKIN_RGB])
    _, components = cv2.connectedComponents(requested.astype(np.uint8))
    requested &= np.isin(components, components[:-1][requested[:-1] & skin[1:]])

    requested_density, coat_density, sheep_density = (
        cv2.resize(matches.astype(np.float32), sheep_cells.shape[::-1], interpolation=cv2.INTER_AREA)
        for matches in (requested, coat, mask)
    )
    votes = cv2.blur(requested_density, _WINDOW_SIZE)
    return np.asarray(
        (requested_density > _MIN_COAT_FRACTION)
        & (votes > _MIN_VOTE_FRACTION * cv2.blur(coat_density, _WINDOW_SIZE))
        & (votes > _MIN_COAT_FRACTION * cv2.blur(sheep_density, _WINDOW_SIZE))
    )


def _estimate_light(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Return the RGB factor of the light on a sheep's `pixels`, from its skin, whose color is known."""
    samples = pixels[:: len(pixels) // _MAX_LIGHT_SAMPLES + 1]
    skin_counts = _match_colors(samples, _LIGHTS * _SKIN_RGB).sum(axis=0)
    # A dimmer light explains a shaded face as a lit one, so the first light that fits well is chosen.
    return np.asarray(_LIGHTS[np.argmax(skin_counts >= _MIN_LIGHT_FIT * skin_counts.max())])


def _match_colors(pixels: NDArray[np.uint8], rgb_values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return whether each of `pixels` (rows) shows each of `rgb_values` (columns) on a model's face."""
    values, squared_norms = pixels.astype(np.float64), (rgb_values**2).sum(1)
    scales = values @ rgb_values.T / squared_norms
    squared_errors = (values**2).sum(1, keepdims=True) - scales**2 * squared_norms
    is_face = np.any([abs(scales / face - 1) < _MAX_BRIGHTNESS_ERROR for face in _FACE_BRIGHTNESS], axis=0)
    return np.asarray(is_face & (squared_errors < _MAX_CHROMA_ERROR**2))
