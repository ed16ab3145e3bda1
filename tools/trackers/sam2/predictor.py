"""SAM-2 at one input size, applied to the whole frame or to a crop around the object."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch.nn import functional

from rocket_agent.game import Box, Frame, Mask
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.masks import compute_iou, get_bounding_box
from rocket_agent.tools.trackers.sam2.backend import Backend, Candidates, Features, Memory, MemoryBank, Prompt
from rocket_agent.tools.trackers.sam2.crop import Window, WindowLogits
from rocket_agent.tools.trackers.sam2.mask_selection import remove_outlier_components, select_object_box

IMAGENET_MEAN, IMAGENET_STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
CONTINUITY_WEIGHT = 1.0  # of a candidate's IoU with the expected mask; its predicted IoU has weight 1
ABSENT_LOGIT = -1024.0


class FramePrediction(NamedTuple):
    """SAM-2's output for one frame."""

    frame: Frame
    window_logits: WindowLogits
    mask: Mask | None
    predicted_iou: float  # 0 if the object is absent
    memory: Memory


class _EncodedCrop(NamedTuple):
    frame: Frame
    window: Window
    features: Features


@dataclass(frozen=True)
class ScalePredictor:
    backend: Backend
    device: torch.device
    size: tuple[int, int]
    crops: bool
    uses_flow_prior: bool  # prefer the candidate that overlaps the flow's mask

    def segment_point(self, frame: Frame, cue: Cue) -> tuple[Cue, FramePrediction]:
        """Add the selected candidate's box to a single-point `cue`, and segment again to fill holes."""
        encoded = self._encode_crop(frame, None)
        candidate_logits = self._segment_cue(encoded, cue).logits.cpu().numpy()
        cue = replace(cue, box=select_object_box(candidate_logits, frame, cue.points[0]))
        return cue, self._make_prediction(encoded, self._segment_cue(encoded, cue), prompted=True)

    def segment_prompt(self, frame: Frame, cue: Cue) -> FramePrediction:
        """Segment `cue` as given, on a crop if it has a box and this predictor crops."""
        encoded = self._encode_crop(frame, _get_cue_extent(cue) if cue.box else None)
        return self._make_prediction(encoded, self._segment_cue(encoded, cue), prompted=True)

    def propagate_mask(self, frame: Frame, expected: Mask | None, bank: MemoryBank) -> FramePrediction:
        """Segment the object in `bank`, near `expected` unless that is None."""
        encoded = self._encode_crop(frame, None if expected is None else get_bounding_box(expected))
        candidates = self.backend.propagate_mask(encoded.features, bank)
        if self.uses_flow_prior and expected is not None:
            candidates = _select_continuation(candidates, encoded.window, expected, self.crops)
        return self._make_prediction(encoded, candidates, prompted=False)

    def reencode_memory(self, prediction: FramePrediction) -> Memory:
        """Return the memory of another predictor's `prediction`, encoded at this predictor's scale."""
        assert prediction.mask is not None
        encoded = self._encode_crop(prediction.frame, get_bounding_box(prediction.mask))
        mask = torch.from_numpy(encoded.window.crop(prediction.mask.astype("float32"), self.size))
        memory_features = self.backend.encode_memory(encoded.features, mask.to(self.device), visible=True)
        return prediction.memory._replace(features=memory_features)

    def _encode_crop(self, frame: Frame, box: Box | None) -> _EncodedCrop:
        window = Window.from_box(box, frame) if box and self.crops else Window.from_frame(frame)
        pixels = torch.from_numpy(window.crop(frame, self.size)).to(self.device)
        mean, std = IMAGENET_MEAN.to(self.device), IMAGENET_STD.to(self.device)
        return _EncodedCrop(frame, window, self.backend.encode_image((pixels / 255 - mean) / std))

    def _segment_cue(self, encoded: _EncodedCrop, cue: Cue) -> Candidates:
        corners = _get_box_corners(cue)
        labels = [2, 3][: len(corners)] + [1] * len(cue.points) + [0] * len(cue.negatives)
        origin, extent = torch.tensor(encoded.window).view(2, 2)
        points = torch.tensor([*corners, *cue.points, *cue.negatives]) - origin
        points = (points + 0.5) * torch.tensor(self.size) / extent - 0.5
        prompt = Prompt(points.to(self.device), torch.tensor(labels, device=self.device))
        return self.backend.segment(encoded.features, prompt)

    def _make_prediction(
        self, encoded: _EncodedCrop, candidates: Candidates, prompted: bool
    ) -> FramePrediction:
        """Select the candidate with the highest predicted IoU, and encode its memory."""
        index, visible = int(candidates.predicted_iou.argmax()), candidates.visible
        coarse = candidates.logits[None, None, index]
        logits = functional.interpolate(coarse, scale_factor=4.0, mode="bilinear")[0, 0]
        if not visible:
            logits.fill_(ABSENT_LOGIT)
        memory_features = self.backend.encode_memory(
            encoded.features, (logits > 0).float() if prompted else logits.sigmoid(), visible
        )
        window_logits = WindowLogits(encoded.window, logits.cpu().numpy())
        mask = window_logits.to_mask(encoded.frame)
        predicted_iou = 0.0 if mask is None else float(candidates.predicted_iou[index])
        return FramePrediction(
            encoded.frame,
            window_logits,
            mask,
            predicted_iou,
            Memory(memory_features, candidates.pointers[index]),
        )


def _select_continuation(
    candidates: Candidates, window: Window, expected: Mask, is_cropped: bool
) -> Candidates:
    """Return the candidate that best continues `expected`, without its outlier components."""
    raw_logits = candidates.logits.cpu().numpy()
    expected_crop = window.crop(expected.astype("float32"), raw_logits.shape[:0:-1]) > 0.25
    candidate_logits = [remove_outlier_components(logits, expected_crop) for logits in raw_logits]
    overlaps = torch.tensor([compute_iou(logits > 0, expected_crop) for logits in candidate_logits])
    index = int((candidates.predicted_iou.cpu() + CONTINUITY_WEIGHT * overlaps).argmax())
    logits = candidates.logits.new_tensor(candidate_logits[index])
    # Only a full-frame prediction may move the mask to a disjoint position.
    visible = candidates.visible and bool(overlaps[index] > 0 or not is_cropped)
    return Candidates(
        logits[None], candidates.predicted_iou[None, index], candidates.pointers[None, index], visible
    )


def _get_box_corners(cue: Cue) -> list[tuple[int, int]]:
    return [cue.box[:2], cue.box[2:]] if cue.box else []


def _get_cue_extent(cue: Cue) -> Box:
    """Return the bounding box of the points and the box of `cue`."""
    xs, ys = zip(*_get_box_corners(cue), *cue.points, *cue.negatives, strict=True)
    return min(xs), min(ys), max(xs), max(ys)
