"""A track that runs the published network, at the cheapest input scale that gives a confident mask."""

from typing import NamedTuple

from rocket_agent.game import Frame, Mask
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.masks import compute_iou, get_bounding_box
from rocket_agent.tools.trackers.sam2.backend import Memory, MemoryBank
from rocket_agent.tools.trackers.sam2.crop import Window, WindowLogits
from rocket_agent.tools.trackers.sam2.predictor import FramePrediction, ScalePredictor
from rocket_agent.tools.trackers.sam2.track import CONFIDENT_IOU, MAX_FLOW_ERROR, Track

HIGH_CONFIDENCE_IOU = 0.9  # the predicted IoU that is required after a flow error above MAX_FLOW_ERROR
CONFIDENT_STREAK = 3  # consecutive confident key frames before returning to the crop
SAME_OBJECT_IOU = 0.6  # between two predictors' masks
LARGE_OBJECT_FRACTION = 0.15  # of the frame area; a larger object never uses the high resolution


class Predictors(NamedTuple):
    """The predictors of a tracker. They may all be the same object."""

    crop: ScalePredictor  # for most key frames
    full_frame: ScalePredictor  # for a point prompt, and for a lost object
    high_resolution: ScalePredictor  # for an object with a low predicted IoU


class MultiScaleTrack(Track[FramePrediction]):
    """Keeps `memory_length` recent key frames in the memory bank."""

    def __init__(self, predictors: Predictors, memory_length: int) -> None:
        self._predictors, self._memory_length = predictors, memory_length
        self._prompt_memories: dict[ScalePredictor, Memory] = {}  # each one's memory of the first frame
        self._edited_prompt: FramePrediction | None = None  # the first frame, if negatives changed its mask
        self._last_confident: FramePrediction | None = None  # the latest after the first frame
        self._confident_streak = CONFIDENT_STREAK

    def _segment_object(self, frame: Frame, cue: Cue) -> FramePrediction:
        self._first_frame, self._cue = frame, cue
        return self._segment_first_frame()

    def _segment_cue(self, frame: Frame, cue: Cue) -> Mask | None:
        return self._predictors.crop.segment_prompt(frame, cue).mask

    def _replace_mask(self, prediction: FramePrediction, mask: Mask) -> FramePrediction:
        crop = self._predictors.crop
        window_logits = WindowLogits.from_mask(mask, prediction.window_logits.window, crop.size)
        self._edited_prompt = prediction._replace(mask=mask, window_logits=window_logits)
        self._prompt_memories.clear()
        return self._edited_prompt._replace(memory=crop.reencode_memory(self._edited_prompt))

    def _initialize_memory(self, prediction: FramePrediction) -> None:
        self._predictor, self._bank = (
            self._predictors.crop,
            MemoryBank(prediction.memory, self._memory_length),
        )
        self._prompt_memories[self._predictor] = prediction.memory

    def _predict_mask(self, frame: Frame) -> FramePrediction:
        """Run SAM-2 on the crop, and on the whole frame if its predicted IoU is or recently was low."""
        crop, fallback = self._predictors.crop, self._select_fallback(frame)
        required_iou = HIGH_CONFIDENCE_IOU if self._flow_error > MAX_FLOW_ERROR else CONFIDENT_IOU
        is_stable = self.mask is not None and self._confident_streak >= CONFIDENT_STREAK
        prediction = self._propagate_mask(frame, crop if is_stable else fallback)
        if prediction.predicted_iou < required_iou and self._predictor is crop:
            if prediction.mask is None and fallback is crop:
                fallback = self._predictors.full_frame
            if fallback is not crop:
                prediction, self._confident_streak = self._propagate_mask(frame, fallback), 0
        self._bank.add_memory(prediction.memory)
        if prediction.predicted_iou >= CONFIDENT_IOU:
            self._last_confident = prediction
        self._confident_streak = self._confident_streak + 1 if prediction.predicted_iou >= required_iou else 0
        return prediction

    def _segment_first_frame(self) -> FramePrediction:
        frame, cue, (crop, full_frame, high_resolution) = self._first_frame, self._cue, self._predictors
        if cue.box or len(cue.points) > 1:
            return crop.segment_prompt(frame, cue)
        self._cue, uncropped = full_frame.segment_point(frame, cue)
        self._prompt_memories[full_frame] = uncropped.memory
        if crop is full_frame:
            return uncropped
        if uncropped.predicted_iou < HIGH_CONFIDENCE_IOU:
            retry_cue, retry = high_resolution.segment_point(frame, cue)
            if retry.predicted_iou > uncropped.predicted_iou:
                self._cue, uncropped = retry_cue, retry
                self._prompt_memories = {high_resolution: uncropped.memory}
        if uncropped.mask is None:
            return uncropped
        # In a crop, SAM-2 may segment only a cow's spot or an ore's fleck.
        cropped = crop.segment_prompt(frame, self._cue)
        if compute_iou(cropped.mask, uncropped.mask) >= SAME_OBJECT_IOU:
            return cropped
        return uncropped._replace(memory=crop.reencode_memory(uncropped))

    def _select_fallback(self, frame: Frame) -> ScalePredictor:
        """Return the predictor for a low predicted IoU. Only mid-sized objects gain from high resolution."""
        crop, full_frame, high_resolution = self._predictors
        if self.mask is None:
            return full_frame
        if self._cue.fixed:  # higher resolution does not distinguish identical blocks
            return crop
        zoom = frame.shape[1] / Window.from_box(get_bounding_box(self.mask), frame).width
        return (
            high_resolution
            if zoom * crop.size[0] < high_resolution.size[0] and self.mask.mean() < LARGE_OBJECT_FRACTION
            else crop
        )

    def _propagate_mask(self, frame: Frame, predictor: ScalePredictor) -> FramePrediction:
        if predictor is not self._predictor:  # memories from another scale degrade the prediction
            if predictor not in self._prompt_memories:
                self._prompt_memories[predictor] = (
                    predictor.reencode_memory(self._edited_prompt)
                    if self._edited_prompt
                    else predictor.segment_prompt(self._first_frame, self._cue).memory
                )
            self._predictor, self._bank = (
                predictor,
                MemoryBank(self._prompt_memories[predictor], self._memory_length),
            )
            if self._last_confident:
                self._bank.add_memory(predictor.reencode_memory(self._last_confident))
        return predictor.propagate_mask(frame, self.mask, self._bank)
