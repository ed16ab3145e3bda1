"""Mask propagation by optical flow, between SAM-2's key frames."""

from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Box, Frame, Mask
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.sam2.crop import Window, WindowLogits

THUMBNAIL_SIZE = (160, 90)
CROP_SIZE = (96, 96)
CHANGE_THRESHOLD = 8  # intensity levels; thumbnails that differ by less in every pixel are equal
SMALL_OBJECT_FRACTION = 0.05  # of the frame area; a smaller object's motion is checked by template matching
SEARCH_RADIUS = 16  # of template matching, in thumbnail pixels


class FlowFrame(NamedTuple):
    """A frame with its thumbnail and its cached crops."""

    frame: Frame
    thumbnail: Frame
    crops: dict[Window, Frame]

    @classmethod
    def from_frame(cls, frame: Frame) -> Self:
        """Copy `frame`, since a caller may decode the next one into the same array."""
        thumbnail = np.asarray(cv2.resize(frame, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA), np.uint8)
        return cls(frame.copy(), thumbnail, {})

    def get_crop(self, window: Window) -> Frame:
        """Return the crop of `window`. It is cached, since the next flow step starts from it."""
        if window not in self.crops:
            self.crops[window] = window.crop_fast(self.frame, CROP_SIZE)
        return self.crops[window]

    def differs_from(self, other: "FlowFrame") -> bool:
        """Return whether any thumbnail pixel differs from `other`'s by CHANGE_THRESHOLD or more."""
        return bool(cv2.absdiff(self.thumbnail, other.thumbnail).max() >= CHANGE_THRESHOLD)


def warp_logits(
    window_logits: WindowLogits, mask: Mask, previous: FlowFrame, current: FlowFrame
) -> tuple[WindowLogits, float]:
    """Warp `window_logits` from `previous` to `current`. Also return the mean photometric error.

    Flow between thumbnails gives the translation, even in a fast turn. Flow between crops gives the
    deformation.
    """
    shift_x, shift_y = _estimate_translation(mask, previous, current)
    window = window_logits.window._replace(
        x=window_logits.window.x + shift_x, y=window_logits.window.y + shift_y
    )
    previous_crop, current_crop = previous.get_crop(window_logits.window), current.get_crop(window)
    flow = _compute_flow(current_crop, previous_crop, finest_scale=0)
    logits = _warp_image(window_logits.logits, flow)
    dilated_mask = cv2.dilate((cv2.resize(logits, CROP_SIZE) > 0).view(np.uint8), np.ones((5, 5), np.uint8))
    error = np.mean(cv2.mean(cv2.absdiff(_warp_image(previous_crop, flow), current_crop), dilated_mask)[:3])
    return WindowLogits(window, logits), float(error)


def _estimate_translation(mask: Mask, previous: FlowFrame, current: FlowFrame) -> tuple[int, int]:
    thumbnail_mask = cv2.resize(mask.astype(np.float32), THUMBNAIL_SIZE, interpolation=cv2.INTER_LINEAR) > 0
    if not thumbnail_mask.any():
        return 0, 0
    motion = np.array(
        cv2.mean(
            _compute_flow(previous.thumbnail, current.thumbnail, finest_scale=1),
            thumbnail_mask.view(np.uint8),
        )[:2]
    )
    if thumbnail_mask.mean() < SMALL_OBJECT_FRACTION:
        motion = _match_template(
            motion, get_bounding_box(thumbnail_mask), previous.thumbnail, current.thumbnail
        )
    shift_x, shift_y = np.divide(mask.shape[::-1], THUMBNAIL_SIZE) * motion
    return round(shift_x), round(shift_y)


def _match_template(motion: NDArray[Any], box: Box, previous: Frame, current: Frame) -> NDArray[Any]:
    """Correct `motion` by template matching. On repeating textures, flow can be off by a whole block."""
    x0, y0, x1, y1 = box
    shift_x, shift_y = (round(component) for component in motion)
    search_window = Window(
        x0 + shift_x - SEARCH_RADIUS,
        y0 + shift_y - SEARCH_RADIUS,
        x1 - x0 + 2 * SEARCH_RADIUS,
        y1 - y0 + 2 * SEARCH_RADIUS,
    )
    errors = cv2.matchTemplate(
        search_window.crop(current, search_window[2:]), previous[y0:y1, x0:x1], cv2.TM_SQDIFF
    )
    min_error, _, best_position, _ = cv2.minMaxLoc(errors)
    return (
        np.add(best_position, (shift_x - SEARCH_RADIUS, shift_y - SEARCH_RADIUS))
        if min_error < errors[SEARCH_RADIUS, SEARCH_RADIUS] / 2
        else motion
    )


def _compute_flow(source: Frame, target: Frame, finest_scale: int) -> NDArray[Any]:
    """Return each pixel's displacement from `source` to `target`, solved at scale 2 ** -`finest_scale`."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(finest_scale)
    solver.setVariationalRefinementIterations(0)  # it smooths small objects' motion away
    source_gray, target_gray = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (source, target))
    return solver.calc(source_gray, target_gray, np.empty(0, np.float32))  # empty: no initial flow


def _warp_image(image: NDArray[Any], flow: NDArray[Any]) -> NDArray[Any]:
    """Sample `image` at each pixel's position plus `flow`."""
    height, width = image.shape[:2]
    resized_flow = cv2.resize(flow, (width, height))
    xs = resized_flow[..., 0] * (width / flow.shape[1]) + np.arange(width, dtype=np.float32)
    ys = resized_flow[..., 1] * (height / flow.shape[0]) + np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
