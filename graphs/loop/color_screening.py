"""Rules out ores and lava by color. Most queries in a mine are for these, in frames of gray rock."""

from collections.abc import Sequence

import cv2
import numpy as np

from rocket_agent.game import Frame

# Lower and upper bounds of hue (degrees), saturation and value (fractions). They are wide: a false match
# costs one localizer call, but a miss hides the target.
_HSV_BOUNDS = {
    "diamond ore": ((140, 0.15, 0.06), (205, 1, 1)),
    "emerald ore": ((100, 0.25, 0.06), (165, 1, 1)),
    "gold ore": ((30, 0.3, 0.06), (70, 1, 1)),
    "iron ore": ((5, 0.15, 0.06), (40, 0.6, 1)),
    "lapis ore": ((200, 0.35, 0.06), (260, 1, 1)),
    "redstone ore": ((-20, 0.4, 0.06), (20, 1, 1)),
    "lava": ((5, 0.7, 0.56), (60, 1, 1)),
}
_HUD = np.s_[318:, 228:412]  # the hotbar and the bars above it
_MAX_TINT = 0.35  # the saturation of the median color, above which the light distorts hues too much


def lacks_target_color(frame: Frame, description: str) -> bool:
    """Return whether `description` names an ore or lava, and no pixel of `frame` has its color.

    Torches and moonlight tint the rock, so the frame is also checked with its median color as gray.
    """
    if (bounds := _HSV_BOUNDS.get(description.lower().replace("_", " "))) is None:
        return False
    median = np.median(frame[::8, ::8], axis=(0, 1)) + 1
    if 1 - median.min() / median.max() > _MAX_TINT:
        return False
    balanced = cv2.transform(frame, np.diag(median.max() / median))
    return not any(_has_color(image, *bounds) for image in (frame, balanced))


def _has_color(image: np.ndarray, lower: Sequence[float], upper: Sequence[float]) -> bool:
    hsv, scale = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL), np.array([256 / 360, 255, 255])
    hsv[_HUD] = 0
    hsv[..., 0] -= np.uint8(round(lower[0] * scale[0]) % 256)  # wraps around, so that the range starts at 0
    return bool(cv2.inRange(hsv, scale * (0, *lower[1:]), scale * (upper[0] - lower[0], *upper[1:])).any())
