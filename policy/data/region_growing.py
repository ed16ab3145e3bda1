"""Region growing by colour, for objects of which a tracker has segmented only a part."""

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, Frame, Mask

COLOUR_LEVELS = 16  # per channel
FOREGROUND_MARGIN = 20  # pixels around a seed mask that may be foreground, and are not sampled as background
_BLUR_SIZE = 5  # pixels


def compute_colour_similarity(frame: Frame, first_mask: Mask, second_mask: Mask) -> float:
    """Return the Bhattacharyya coefficient of two masks' colours in `frame`: 0 to 1, or 0 if one is empty."""
    return float(
        np.sqrt(
            _compute_histogram(_quantize_colours(frame[first_mask]))
            * _compute_histogram(_quantize_colours(frame[second_mask]))
        ).sum()
    )


def grow_region(seed_mask: Mask, frame: Frame) -> Mask:
    """Return the connected region of `frame` whose colours are more frequent in `seed_mask` than outside."""
    colours = _quantize_colours(frame)
    inside, outside = (
        _compute_histogram(colours[seed_mask]),
        _compute_histogram(colours[~dilate_mask(seed_mask, FOREGROUND_MARGIN)]),
    )
    probability = (inside / (inside + outside + 1e-5)).astype(np.float32)[colours]
    is_similar = cv2.blur(probability, (_BLUR_SIZE, _BLUR_SIZE)) > 0.5
    if not is_similar[seed_mask].any():
        return seed_mask
    components = cv2.connectedComponents(is_similar.view(np.uint8))[1].astype(np.intp)
    return np.asarray(components == np.bincount(components[seed_mask & is_similar]).argmax())


def dilate_mask(mask: Mask, margin: int) -> Mask:
    """Return `mask` dilated by `margin`, in pixels of a full-size frame."""
    kernel_size = 2 * round(margin * len(mask) / FRAME_HEIGHT) + 1
    return cv2.dilate(mask.view(np.uint8), np.ones((kernel_size, kernel_size), np.uint8)).view(np.bool_)


def _quantize_colours(pixels: Frame) -> NDArray[np.intp]:
    red, green, blue = np.moveaxis(pixels // (256 // COLOUR_LEVELS), -1, 0).astype(np.intp)
    return np.asarray((red * COLOUR_LEVELS + green) * COLOUR_LEVELS + blue)


def _compute_histogram(colours: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.bincount(colours, minlength=COLOUR_LEVELS**3) / max(len(colours), 1)
