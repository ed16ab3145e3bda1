"""A track that runs the distilled model on a window around the object."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rocket_agent.game import Box, Frame, Mask
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.sam2.crop import Window, WindowLogits
from rocket_agent.tools.trackers.sam2.distilled.inputs import (
    INPUT_SIZE,
    MEMORY_SLOTS,
    PRIOR_SIZE,
    encode_prompt,
    select_window,
)
from rocket_agent.tools.trackers.sam2.distilled.model import DecodedMask, DistilledModel, ImageFeatures
from rocket_agent.tools.trackers.sam2.mask_selection import find_point_blank_face, remove_outlier_components
from rocket_agent.tools.trackers.sam2.track import Track

MAX_PASSES = 3  # for one prompt, while the window does not fit the mask
MAX_WINDOW_RATIO = 1.5  # between the window that was used and the one that its mask calls for, on each axis
POINT_WINDOW_SCALE = 2.0  # of the first window around a point, relative to the smallest window
MIN_MEMORY_IOU = 0.5  # the predicted IoU of a key frame that is stored
MIN_TRACKED_SCORE, MIN_REACQUIRED_SCORE = 0.0, 2.0  # object scores, with and without a prior
_INPUT_SHAPE = INPUT_SIZE, INPUT_SIZE


class WindowPrediction(NamedTuple):
    window_logits: WindowLogits
    mask: Mask | None
    predicted_iou: float  # 0 if the object is absent
    features: ImageFeatures
    decoded: DecodedMask


class DistilledTrack(Track[WindowPrediction]):
    """Keeps the prompted frame and the latest confident key frames in memory."""

    def __init__(self, model: DistilledModel) -> None:
        self._model = model

    def _segment_object(self, frame: Frame, cue: Cue) -> WindowPrediction:
        """Segment in a window around the cue, and again in a window around the mask if that differs."""
        if not cue.box and len(cue.points) == 1:  # a window would show only a few texels of such a face
            cue = replace(cue, box=find_point_blank_face(frame, cue.points[0]))
        window = select_window(_get_extent(cue, cue.box), frame, 1.0 if cue.box else POINT_WINDOW_SCALE)
        prediction = self._decode_prompt(frame, window, cue)
        for _ in range(MAX_PASSES - 1):
            box = None if prediction.mask is None else get_bounding_box(prediction.mask)
            if cue.box or _has_window_size(prediction, window := select_window(_get_extent(cue, box), frame)):
                break
            if (retry := self._decode_prompt(frame, window, cue)).mask is None:
                break
            prediction = retry
        return prediction

    def _segment_cue(self, frame: Frame, cue: Cue) -> Mask | None:
        return self._decode_prompt(frame, select_window(_get_extent(cue, cue.box), frame), cue).mask

    def _replace_mask(self, prediction: WindowPrediction, mask: Mask) -> WindowPrediction:
        window_logits = WindowLogits.from_mask(mask, prediction.window_logits.window, _INPUT_SHAPE)
        decoded = prediction.decoded._replace(logits=window_logits.logits)
        return prediction._replace(window_logits=window_logits, mask=mask, decoded=decoded)

    def _initialize_memory(self, prediction: WindowPrediction) -> None:
        self._memories = [self._model.encode_memory(prediction.features, prediction.decoded)] * MEMORY_SLOTS

    def _predict_mask(self, frame: Frame) -> WindowPrediction:
        prediction = self._propagate_mask(frame, self.mask)
        if prediction.mask is None and self.mask is not None:
            prediction = self._propagate_mask(frame, None)
        mask = prediction.mask
        if mask is not None and not _has_window_size(
            prediction, select_window(get_bounding_box(mask), frame)
        ):
            prediction = self._propagate_mask(frame, mask)
        if prediction.predicted_iou >= MIN_MEMORY_IOU:
            memory = self._model.encode_memory(prediction.features, prediction.decoded)
            self._memories[1:] = memory, *self._memories[1:-1]
        return prediction

    def _propagate_mask(self, frame: Frame, expected: Mask | None) -> WindowPrediction:
        """Segment the stored object around `expected`, or in the whole frame if that is None."""
        if expected is None:
            window, prior = Window.from_frame(frame), np.zeros((PRIOR_SIZE, PRIOR_SIZE), np.uint8)
        else:
            window = select_window(get_bounding_box(expected), frame)
            prior = window.crop(expected * np.uint8(255), (PRIOR_SIZE, PRIOR_SIZE))
        features = self._model.encode_image(window.crop_fast(frame, _INPUT_SHAPE))
        conditioned = self._model.attend_to_memory(features, prior, self._memories)
        decoded = self._model.decode_mask(conditioned, *encode_prompt(Cue(), window))
        if expected is not None:
            expected_crop = window.crop_fast(expected.view(np.uint8), _INPUT_SHAPE) > 0
            decoded = decoded._replace(logits=remove_outlier_components(decoded.logits, expected_crop))
        min_score = MIN_REACQUIRED_SCORE if expected is None else MIN_TRACKED_SCORE
        return _make_prediction(frame, window, features, decoded, decoded.object_score > min_score)

    def _decode_prompt(self, frame: Frame, window: Window, cue: Cue) -> WindowPrediction:
        features = self._model.encode_image(window.crop_fast(frame, _INPUT_SHAPE))
        decoded = self._model.decode_mask(features, *encode_prompt(cue, window))
        return _make_prediction(frame, window, features, decoded, is_visible=True)


def _make_prediction(
    frame: Frame, window: Window, features: ImageFeatures, decoded: DecodedMask, is_visible: bool
) -> WindowPrediction:
    window_logits = WindowLogits(window, decoded.logits)
    mask = window_logits.to_mask(frame) if is_visible else None
    return WindowPrediction(
        window_logits, mask, 0.0 if mask is None else decoded.predicted_iou, features, decoded
    )


def _has_window_size(prediction: WindowPrediction, expected_window: Window) -> bool:
    """Return whether the window of `prediction` has about the size of `expected_window`."""
    ratios = np.divide(prediction.window_logits.window[2:], expected_window[2:])
    return bool(max(*ratios, *(1 / ratios)) <= MAX_WINDOW_RATIO)


def _get_extent(cue: Cue, box: Box | None) -> Box:
    """Return the bounding box of `box` and the positive points of `cue`."""
    xs, ys = zip(*cue.points, *([box[:2], box[2:]] if box else []), strict=True)
    return min(xs), min(ys), max(xs), max(ys)
