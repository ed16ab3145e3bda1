"""The distilled model's inputs. Training and inference both build them here."""

import math

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Box, Frame
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.sam2.crop import Window

INPUT_SIZE = 160  # the side of the image input and of the mask output
PRIOR_SIZE = 20  # the side of the input that holds the expected mask
MEMORY_SLOTS = 3  # the prompted frame, then recent key frames from newest to oldest
PROMPT_SLOTS = 8
NEGATIVE, POSITIVE, TOP_LEFT, BOTTOM_RIGHT, PADDING = range(5)  # prompt labels

CONTEXT_FACTOR = 2.0  # the window size divided by the object size, on each axis
MIN_WINDOW_FRACTION = 0.2  # of the frame's longer side
MAX_WINDOW_ASPECT = 2.0


def select_window(box: Box, frame: Frame, scale: float = 1.0) -> Window:
    """Return the window around `box` that the model sees, enlarged by `scale` and clamped to `frame`."""
    x0, y0, x1, y1 = box
    rows, columns = frame.shape[:2]
    width, height = CONTEXT_FACTOR * (x1 - x0), CONTEXT_FACTOR * (y1 - y0)
    min_side = max(MIN_WINDOW_FRACTION * max(rows, columns), max(width, height) / MAX_WINDOW_ASPECT)
    width = min(math.ceil(scale * max(width, min_side)), columns)
    height = min(math.ceil(scale * max(height, min_side)), rows)
    x = min(max((x0 + x1 - width) // 2, 0), columns - width)
    y = min(max((y0 + y1 - height) // 2, 0), rows - height)
    return Window(x, y, width, height)


def encode_prompt(cue: Cue, window: Window) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Return PROMPT_SLOTS coordinates, as fractions of `window`, and their labels.

    Points outside `window` are omitted. If the rest do not fit, an evenly spaced subset is used.
    """
    corners = [(*cue.box[:2], TOP_LEFT), (*cue.box[2:], BOTTOM_RIGHT)] if cue.box else []
    points = [
        (x + 0.5, y + 0.5, label)
        for label, group in ((POSITIVE, cue.points), (NEGATIVE, cue.negatives))
        for x, y in group
        if 0 <= x - window.x < window.width and 0 <= y - window.y < window.height
    ]
    point_count = min(len(points), PROMPT_SLOTS - len(corners))
    points = [points[index] for index in np.linspace(0, len(points) - 1, point_count).round().astype(int)]
    padding = [(window.x, window.y, PADDING)] * (PROMPT_SLOTS - len(corners) - point_count)
    slots = np.array([*corners, *points, *padding])
    return ((slots[:, :2] - window[:2]) / window[2:]).astype(np.float32), slots[:, 2].astype(np.int64)
