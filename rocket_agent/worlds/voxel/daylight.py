"""The sun and the sky's brightness, by Minecraft's formulas. `day_time` is in ticks, and 6,000 is noon."""

import math

from rocket_agent.scene import DAY_TICKS

_MAX_SKY_DARKENING = 11


def compute_sun_angle(day_time: int) -> float:
    """Return the sun's angle from the zenith at `day_time`, in radians from 0 to 2π, increasing westward."""
    fraction = (day_time / DAY_TICKS - 0.25) % 1
    return math.tau * (2 * fraction + 0.5 - math.cos(fraction * math.pi) / 2) / 3


def compute_sky_brightness(day_time: int) -> float:
    """Return the factor by which sky light is rendered at `day_time`: from 0.2 at night to 1 by day."""
    return 0.2 + 0.8 * min(max(2 * math.cos(compute_sun_angle(day_time)) + 0.2, 0), 1)


def compute_sky_darkening(day_time: int) -> int:
    """Return the levels that game rules subtract from sky light at `day_time`: 0 by day, 11 at night."""
    return int(_MAX_SKY_DARKENING * (0.5 - 2 * min(max(math.cos(compute_sun_angle(day_time)), -0.25), 0.25)))
