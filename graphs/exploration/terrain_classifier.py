"""Recognizes a pit or a cave by colour."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Frame, Observation
from rocket_agent.spatial import camera
from rocket_agent.spatial.colors import find_sky, is_daylight_sky, is_foliage, is_water

_STRIDE = 8  # pixels
_MIN_PIT_FRACTION = 0.75  # of bare pixels in a level view
_MIN_WALL_FRACTION = 0.6  # of bare pixels above the horizon
_MAX_CEILING_SKY_FRACTION = 0.05
_MIN_BRIGHTNESS = 50  # the median of the brightest channel
_MAX_BLACK = 10  # of the red channel
_ROWS, _COLUMNS = np.mgrid[0:FRAME_HEIGHT:_STRIDE, 0:FRAME_WIDTH:_STRIDE].reshape(2, -1)


def _find_bare_samples(frame: Frame) -> NDArray[np.bool_]:
    """Return whether each sampled pixel is soil, rock or bark, and not sky, water or foliage.

    In a dark frame, a black or bluish pixel may be the night sky.
    """
    colours = frame[_ROWS, _COLUMNS]
    is_bare = ~(find_sky(frame)[_ROWS, _COLUMNS] | is_foliage(colours) | is_water(colours))
    if np.median(colours.max(axis=1)) < _MIN_BRIGHTNESS:
        is_bare &= (colours[:, 0] > _MAX_BLACK) & (colours[:, 2] <= colours[:, 0])
    return is_bare


def is_enclosed(views: Sequence[Observation]) -> bool:
    """Return whether the level `views` show a pit or a cave. A desert is bare only below the horizon."""
    colours = np.concatenate([view.frame[_ROWS, _COLUMNS] for view in views])
    if (is_daylight_sky(colours) | is_foliage(colours)).mean() > 1 - _MIN_PIT_FRACTION:
        return False  # the usual case, which needs no `find_sky`
    is_bare = np.concatenate([_find_bare_samples(view.frame) for view in views])
    is_raised = np.concatenate([camera.compute_ray(view.pose, _COLUMNS, _ROWS)[:, 1] > 0 for view in views])
    return bool(
        is_bare.mean() > _MIN_PIT_FRACTION
        and is_bare[is_raised].sum() >= _MIN_WALL_FRACTION * is_raised.sum()
    )


def is_ceiling(frame: Frame) -> bool:
    """Return whether `frame`, which looks straight up, shows rock or soil rather than sky or leaves."""
    return bool(
        find_sky(frame).mean() < _MAX_CEILING_SKY_FRACTION
        and _find_bare_samples(frame).mean() > _MIN_WALL_FRACTION
    )
