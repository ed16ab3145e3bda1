"""Prompts at the centre of the frame, for a target that has no outline."""

from dataclasses import replace

import cv2
import numpy as np

from rocket_agent.game import FRAME_HEIGHT, Frame
from rocket_agent.parts import Cue, Tracker
from rocket_agent.parts.validation import validate_mask
from rocket_agent.policy.data.region_growing import grow_region
from rocket_agent.tools.trackers.masks import get_bounding_box

_CROSSHAIR_RADIUS = 5  # pixels of a full-size frame, including 1 for compression blur


def create_central_cue(frame: Frame, fraction: float) -> Cue:
    """Return a prompt at the centre of `frame`, with a square box of `fraction` × its height, if above 0."""
    height, width = frame.shape[:2]
    x, y, half_size = width // 2, height // 2, round(fraction * height / 2)
    box = max(x - half_size, 0), max(y - half_size, 0), min(x + half_size, width), min(y + half_size, height)
    return Cue(points=((x, y),), box=box if half_size else None)


def create_whole_object_cue(frame: Frame, tracker: Tracker) -> Cue:
    """Return a prompt at the centre of `frame`, with a box around the entire object there.

    For a point alone, `tracker` tends to segment one body part, which region growing extends.
    """
    point = create_central_cue(frame, 0)
    partial_mask = validate_mask(tracker.start(frame, point), frame)
    return (
        point
        if partial_mask is None
        else replace(point, box=get_bounding_box(grow_region(partial_mask, frame)))
    )


def remove_crosshair(frame: Frame) -> Frame:
    """Return `frame` with the crosshair inpainted, so that a central point does not segment it."""
    height, width = frame.shape[:2]
    cross, size = (
        np.zeros((height, width), np.uint8),
        2 * round(_CROSSHAIR_RADIUS * height / FRAME_HEIGHT) + 1,
    )
    cv2.drawMarker(cross, (width // 2 - 1, height // 2 - 1), (1,), cv2.MARKER_CROSS, size, thickness=2)
    return np.asarray(cv2.inpaint(frame, cross, 2, cv2.INPAINT_TELEA), np.uint8)
