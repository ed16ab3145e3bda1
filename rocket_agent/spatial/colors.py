"""Classifies pixels by colour, where a localizer would be too slow.

The rules compare channels by ratio, so that they hold in dim light. Lava is the exception: it emits light.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

_Colours: TypeAlias = NDArray[np.uint8]  # RGB values along the last axis

_TEXTURE_WINDOW = np.ones((15, 15), np.uint8)  # pixels
_CLOUD_EDGE_WINDOW = np.ones((41, 41), np.uint8)  # the edges of clouds are near smooth sky
_MAX_SKY_TEXTURE = 6  # the range of any channel within _TEXTURE_WINDOW


def _split_channels(colours: _Colours) -> NDArray[np.int16]:
    return np.moveaxis(colours.astype(np.int16), -1, 0)


def is_daylight_sky(colours: _Colours) -> NDArray[np.bool_]:
    """Return whether each RGB value in `colours` could be the sky or a cloud by day. Snow passes too."""
    red, green, blue = _split_channels(colours)
    return (blue > 200) & (blue >= red) | (blue > 170) & (blue > 1.08 * red) & (green > 0.62 * blue)


def find_sky(image: _Colours) -> NDArray[np.bool_]:
    """Return the mask of sky and clouds in `image`, a frame or a crop of one at full resolution.

    A bright blue is sky. The colours of dusk, night and cloud shadow count only near an area without texture.
    """
    red, green, blue = _split_channels(image)
    is_twilight = (blue > 1.12 * np.minimum(red, green) + 2) & (blue > green)
    is_sunset = (red > 150) & (red > 1.3 * green) & (blue > 0.4 * green)
    texture = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _TEXTURE_WINDOW).max(axis=-1)
    is_night = (red < 6) & (green < 6)  # unlit rock is brighter at the brightness that the simulators set
    is_candidate = is_twilight | is_sunset | is_night
    is_smooth = is_candidate & (texture <= _MAX_SKY_TEXTURE)
    return is_daylight_sky(image) | is_candidate & (
        cv2.dilate(is_smooth.view(np.uint8), _CLOUD_EDGE_WINDOW) > 0
    )


def is_lava(colours: _Colours) -> NDArray[np.bool_]:
    """Return whether each RGB value in `colours` could be lava. A sunset and red sand have more blue."""
    red, green, blue = _split_channels(colours)
    return (red > blue + 120) & (red > 1.2 * green) & (green > 0.33 * red) & (blue < 0.33 * green)


def is_foliage(colours: _Colours) -> NDArray[np.bool_]:
    """Return whether each RGB value in `colours` could be grass or leaves, including a savanna's olive."""
    red, green, blue = _split_channels(colours)
    return (green > 1.15 * red + 2) & (green >= blue) | (green > 0.88 * red) & (blue < 0.62 * green)


def is_sand(colours: _Colours) -> NDArray[np.bool_]:
    """Return whether each RGB value in `colours` could be sand or sandstone. Soil is redder."""
    red, green, blue = _split_channels(colours)
    return (red >= green) & (green > 0.88 * red) & (blue > 0.62 * green) & (blue < 0.86 * green)


def is_water(colours: _Colours) -> NDArray[np.bool_]:
    """Return whether each RGB value in `colours` could be water. The sky passes too."""
    red, green, blue = _split_channels(colours)
    return (blue > 1.8 * red + 4) & (blue > green)
