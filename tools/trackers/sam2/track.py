"""The state of one tracked object, and the choice between optical flow and a key frame."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Generic, Protocol, TypeVar

from rocket_agent.game import Frame, Mask
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.sam2.crop import WindowLogits
from rocket_agent.tools.trackers.sam2.flow import FlowFrame, warp_logits
from rocket_agent.tools.trackers.sam2.mask_selection import exclude_negatives

# The flow's photometric error that forces a key frame: in one frame, and summed since the last key frame.
MAX_FLOW_ERROR, MAX_TOTAL_FLOW_ERROR = 10, 12
CONFIDENT_IOU = 0.7  # a threshold of predicted IoU


class KeyFramePrediction(Protocol):
    @property
    def window_logits(self) -> WindowLogits: ...

    @property
    def mask(self) -> Mask | None: ...

    @property
    def predicted_iou(self) -> float: ...


PredictionT = TypeVar("PredictionT", bound=KeyFramePrediction)


class Track(ABC, Generic[PredictionT]):
    """One object, from its prompt onwards. A subclass runs the network."""

    mask: Mask | None  # None while the object is lost
    _cue: Cue
    _window_logits: WindowLogits  # the logits of `mask`
    _flow_frame: FlowFrame  # the frame of `mask`
    _key_frame: FlowFrame
    _key_frame_age: int  # frames since the key frame
    _flow_error: float  # of the flow's last step
    _total_flow_error: float  # summed since the key frame

    def start(self, flow_frame: FlowFrame, cue: Cue) -> None:
        """Segment `cue`. Its negatives can only remove pixels from the mask that the rest of it selects."""
        self._cue, frame = cue, flow_frame.frame
        prediction = self._segment_object(frame, replace(cue, negatives=()))
        mask = prediction.mask
        if mask is not None and any(mask[y, x] for x, y in cue.negatives):
            refined = self._segment_cue(frame, replace(cue, box=cue.box or get_bounding_box(mask)))
            if not (mask := exclude_negatives(mask, refined, cue)).any():
                self.mask = None
                return
            prediction = self._replace_mask(prediction, mask)
        self._initialize_memory(prediction)
        self._set_key_frame(prediction, flow_frame)

    def copy_mask(self) -> Mask | None:
        """Return a copy of the current mask, or None while the object is lost."""
        return None if self.mask is None else self.mask.copy()

    def propagate_with_flow(self, flow_frame: FlowFrame, key_frame_interval: int) -> bool:
        """Propagate the mask to `flow_frame` with optical flow. Return False if SAM-2 must run on it."""
        self._key_frame_age += 1
        if self.mask is not None and flow_frame.differs_from(self._flow_frame):
            self._window_logits, self._flow_error = warp_logits(
                self._window_logits, self.mask, self._flow_frame, flow_frame
            )
            self.mask, self._flow_frame = self._window_logits.to_mask(flow_frame.frame), flow_frame
            self._total_flow_error += self._flow_error
        has_flow_failed = self._flow_error > MAX_FLOW_ERROR or self._total_flow_error > MAX_TOTAL_FLOW_ERROR
        if has_flow_failed and not (self._cue.fixed and self._key_frame_age == 1):
            return False
        return self._key_frame_age < key_frame_interval or not flow_frame.differs_from(self._key_frame)

    def run_key_frame(self, flow_frame: FlowFrame) -> None:
        """Run the network on `flow_frame`."""
        self._set_key_frame(self._predict_mask(flow_frame.frame), flow_frame)

    @abstractmethod
    def _segment_object(self, frame: Frame, cue: Cue) -> PredictionT:
        """Segment the object that `cue`, which has no negatives, refers to."""

    @abstractmethod
    def _segment_cue(self, frame: Frame, cue: Cue) -> Mask | None:
        """Return the network's mask for exactly `cue`, which has a box."""

    @abstractmethod
    def _replace_mask(self, prediction: PredictionT, mask: Mask) -> PredictionT:
        """Return the first frame's `prediction` as if its mask had been `mask`."""

    @abstractmethod
    def _initialize_memory(self, prediction: PredictionT) -> None:
        """Store the first frame's `prediction`."""

    @abstractmethod
    def _predict_mask(self, frame: Frame) -> PredictionT:
        """Segment the stored object in `frame`, near `self.mask` if there is one, and update the memory."""

    def _set_key_frame(self, prediction: PredictionT, flow_frame: FlowFrame) -> None:
        self._window_logits, self.mask = prediction.window_logits, prediction.mask
        self._key_frame = self._flow_frame = flow_frame
        self._key_frame_age, self._flow_error = 0, 0.0
        # A mask with a low predicted IoU gets its next key frame sooner.
        is_confident = prediction.predicted_iou >= CONFIDENT_IOU
        self._total_flow_error = 0.0 if is_confident else MAX_TOTAL_FLOW_ERROR / 2
