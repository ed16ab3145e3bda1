"""Crop windows, and mask logits that cover one."""

import math
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Box, Frame, Mask

CONTEXT_FACTOR = 2.5  # the window size divided by the object size
MIN_WINDOW_FRACTION = 0.3  # the minimum window size divided by the frame size
SATURATED_LOGIT = 10.0
MAX_FAST_REDUCTION = 8  # above this scale factor, 2×2 supersampling aliases

Logits = NDArray[np.float32]  # mask logits at any resolution, positive on the object


class Window(NamedTuple):
    """A rectangle in frame pixels. It may extend past the frame's borders."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def from_frame(cls, frame: Frame) -> Self:
        """Return the window that covers all of `frame`."""
        return cls(0, 0, frame.shape[1], frame.shape[0])

    @classmethod
    def from_box(cls, box: Box, frame: Frame) -> Self:
        """Return a window with the aspect ratio of `frame`, centred on `box` and clamped to the frame."""
        x0, y0, x1, y1 = box
        rows, columns = frame.shape[:2]
        fraction = min(
            max(CONTEXT_FACTOR * (x1 - x0) / columns, CONTEXT_FACTOR * (y1 - y0) / rows, MIN_WINDOW_FRACTION),
            1,
        )
        width, height = math.ceil(fraction * columns), math.ceil(fraction * rows)
        x = min(max((x0 + x1 - width) // 2, 0), columns - width)
        y = min(max((y0 + y1 - height) // 2, 0), rows - height)
        return cls(x, y, width, height)

    def crop(self, image: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
        """Crop `image` to the window and resize it to `size`. Border pixels are replicated."""
        interpolation = cv2.INTER_AREA if self.width > size[0] else cv2.INTER_LINEAR
        return cv2.resize(self._extract_region(image), size, interpolation=interpolation)

    def crop_fast(self, image: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
        """Like `crop`, but with 2×2 supersampling, which is several times faster than area interpolation."""
        if self.width > MAX_FAST_REDUCTION * size[0]:
            return self.crop(image, size)
        supersampled = cv2.resize(self._extract_region(image), (2 * size[0], 2 * size[1]))
        return cv2.resize(supersampled, size, interpolation=cv2.INTER_AREA)

    def _extract_region(self, image: NDArray[Any]) -> NDArray[Any]:
        x, y, width, height = self
        cropped = image[y : y + height, x : x + width]
        if min(x, y) < 0 or cropped.shape[:2] != (height, width):  # slow, so used only at the borders
            return cv2.getRectSubPix(image, (width, height), (x + (width - 1) / 2, y + (height - 1) / 2))
        return cropped


class WindowLogits(NamedTuple):
    """Mask logits that cover a window."""

    window: Window
    logits: Logits

    @classmethod
    def from_mask(cls, mask: Mask, window: Window, size: tuple[int, int]) -> Self:
        """Return logits of `size` for the part of `mask` in `window`."""
        return cls(window, (2 * window.crop(mask.astype(np.float32), size) - 1) * SATURATED_LOGIT)

    def to_mask(self, frame: Frame) -> Mask | None:
        """Return the thresholded mask at the size of `frame`, or None if it is empty."""
        x, y, width, height = self.window
        inside = (cv2.resize(self.logits, (width, height)) > 0)[max(-y, 0) :, max(-x, 0) :]
        mask = np.zeros(frame.shape[:2], bool)
        covered = mask[max(y, 0) :, max(x, 0) :][: inside.shape[0], : inside.shape[1]]
        covered[:] = inside[: covered.shape[0], : covered.shape[1]]
        return mask if covered.any() else None
