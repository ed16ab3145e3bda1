"""The settings that change how a scene looks, and the colors of its light and sky."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Vector
from rocket_agent.worlds.voxel.daylight import compute_sky_brightness, compute_sun_angle
from rocket_agent.worlds.voxel.graphics.atlas import Atlas
from rocket_agent.worlds.voxel.light import MAX_LIGHT, SKY_SHIFT

_NIGHT_HORIZON_COLOR = np.array([0.06, 0.06, 0.09])  # relative to the day's


class Appearance(NamedTuple):
    """The defaults are MineStudio's video settings. Training randomizes them."""

    atlas: Atlas
    zoom: float = 1.0  # multiplies the focal length
    gamma: float = 2.0  # Minecraft's brightness option
    fog_start: float = 45.0  # blocks
    horizon_color: Vector = (192.0, 216.0, 255.0)
    zenith_color: Vector = (116.0, 162.0, 252.0)
    min_vignette: float = 0.15  # its strength in full light, from 0 to 1. It is 1 in darkness
    hand_offset: Vector = (0.0, 0.0, 0.0)  # left, up and forward, in the units of the hand's model

    def compute_sky_colors(self, day_time: int) -> NDArray[np.float32]:
        """Return the horizon, zenith and cloud colors at `day_time`, as rows."""
        daylight = min(max(2 * math.cos(compute_sun_angle(day_time)) + 0.5, 0), 1)
        horizon = (daylight + (1 - daylight) * _NIGHT_HORIZON_COLOR) * self.horizon_color
        cloud = np.full(3, 255 * (0.1 + 0.9 * daylight))
        return np.array([horizon, np.multiply(self.zenith_color, daylight), cloud], np.float32)


def compute_light_intensity(level: int) -> float:
    """Return Minecraft's intensity, from 0 to 1, of the light `level`."""
    return level / (4 * MAX_LIGHT - 3 * level)


def get_light_colors(day_time: int, gamma: float) -> NDArray[np.float32]:
    """Return the RGB factor for each value of `LightMap.levels`, at `day_time` and brightness `gamma`."""
    return _compute_light_colors(round(compute_sky_brightness(day_time), 2), gamma)


@lru_cache(maxsize=4)
def _compute_light_colors(sky_brightness: float, gamma: float) -> NDArray[np.float32]:
    intensities = np.array([compute_light_intensity(level) for level in range(MAX_LIGHT + 1)])
    sky, block = intensities[np.array(np.divmod(np.arange(256)[:, None], 1 << SKY_SHIFT))]
    red = 1.5 * block  # block light is warm, and moonlight is blue
    colors = np.hstack([red, red * (0.36 * red + 0.64), red * (0.6 * red**2 + 0.4)])
    moonlight = 0.65 * sky_brightness + 0.35
    colors += sky * (0.95 * sky_brightness + 0.05) * (moonlight, moonlight, 1)
    colors = (0.96 * colors + 0.03).clip(0, 1)
    colors += gamma * (1 - (1 - colors) ** 4 - colors)
    return (0.96 * colors + 0.03).clip(0, 1).astype(np.float32)
