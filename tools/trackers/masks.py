"""Measurements of boolean masks."""

import cv2
import numpy as np

from rocket_agent.game import Box, Mask


def get_bounding_box(mask: Mask) -> Box:
    """Return (x0, y0, x1, y1) of the true pixels of `mask`, with exclusive x1 and y1."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return x, y, x + width, y + height


def compute_iou(first: Mask | None, second: Mask | None) -> float:
    """Return the intersection over union of two masks. None is an empty mask, and two empty masks give 1."""
    first_mask, second_mask = (np.False_ if mask is None else mask for mask in (first, second))
    union = np.count_nonzero(first_mask | second_mask)
    return float(np.count_nonzero(first_mask & second_mask) / union) if union else 1.0
