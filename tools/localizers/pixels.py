"""The `pixels` localizer: a small network that classifies the block or mob at each point of a frame."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Frame, Point
from rocket_agent.rules import MOBS
from rocket_agent.tools.localizers.coat_color import match_coat_color
from rocket_agent.tools.localizers.palette import BUILTIN_PALETTE, Palette
from rocket_agent.tools.localizers.pixels_session import OUTPUT_STRIDE, PixelsSession
from rocket_agent.tools.localizers.query import MIN_RANKED_DISTANCE, Order, parse_query, rank_points
from rocket_agent.tools.localizers.vocabulary import BUILTIN_WEIGHTS, WEIGHTS

INPUT_SIZE = 320, 180
_FAR_DISTANCE = 12.0  # blocks; more distant terrain gets a second pass at full resolution
_FAR_BAND_HEIGHT = 144  # rows of the frame in that pass
# A distant mob covers a few pixels and scores low. A false positive is cheap: it is verified on approach.
_DISTANT_MOB_DISTANCE = 20.0  # blocks
_DISTANT_MOB_THRESHOLD = 0.72  # as a fraction of the label's threshold
# Hysteresis: a detection is a connected region above this fraction of the threshold, with a cell above 1.
_LOW_THRESHOLD = 0.62
_CONFIDENT_PROBABILITY = 0.8  # a weaker detection is used only if no pass has one above it
_CERTAIN_PROBABILITY = 0.9  # cells above it rank by distance alone


class Prediction(NamedTuple):
    """The network's output on `image`, for each square cell of `OUTPUT_STRIDE` pixels."""

    image: Frame
    samples: tuple[slice, slice]  # the pixels of `image` in a full-size frame
    probabilities: NDArray[np.float32]
    distances: NDArray[np.float32]
    features: NDArray[np.float32]

    @property
    def is_full_size(self) -> bool:
        return self.samples[0].step == 1


class MultiScalePredictions:
    """Lazy predictions for `frame`: all of it at half resolution, then distant rows at full resolution."""

    def __init__(self, network: PixelsSession, frame: Frame) -> None:
        self._network, self.frame = network, frame

    def __iter__(self) -> Iterator[Prediction]:
        yield self._whole_frame
        if self._far_band:
            yield self._far_band

    @cached_property
    def _whole_frame(self) -> Prediction:
        # Sampled rather than averaged, which keeps the textures sharp. OpenCV copies faster than a slice.
        return self._predict_labels(_resize_nearest(self.frame, INPUT_SIZE), np.s_[1::2, 1::2])

    @cached_property
    def _far_band(self) -> Prediction | None:
        """At half resolution, a cow at 20 blocks is too small to detect."""
        sky = self._whole_frame.probabilities[..., self._network.labels.index("sky")] > 0.5
        rows, _ = np.nonzero((self._whole_frame.distances > _FAR_DISTANCE) & ~sky)
        if not rows.size:
            return None
        top = 2 * OUTPUT_STRIDE * int(np.median(rows)) - _FAR_BAND_HEIGHT // 2
        top = min(max(top, 0), FRAME_HEIGHT - _FAR_BAND_HEIGHT)
        samples = np.s_[top : top + _FAR_BAND_HEIGHT : 1, 0::1]
        return self._predict_labels(self.frame[samples], samples)

    def _predict_labels(self, image: Frame, samples: tuple[slice, slice]) -> Prediction:
        return Prediction(image, samples, *self._network.predict_cells(image))


class _Detector:
    """Finds labels with the network whose weights are at `path`."""

    def __init__(self, path: Path) -> None:
        self._network = PixelsSession(path)
        self.labels = self._network.labels
        self._cached_predictions: MultiScalePredictions | None = None  # a search queries one frame repeatedly

    def find_points(
        self, frame: Frame, names: Sequence[str], colors: frozenset[str], order: Order
    ) -> list[Point]:
        """Return the pixels of a full-size `frame` with one of the labels `names`, sorted by `order`.

        Unless `colors` is empty, a sheep must have one of them.
        """
        if self._cached_predictions is None or not np.array_equal(frame, self._cached_predictions.frame):
            self._cached_predictions = MultiScalePredictions(self._network, frame)
        labels = tuple(self.labels.index(name) for name in names if name in self.labels)
        threshold = float(self._network.thresholds[list(labels)].max())
        is_mob = all(name in MOBS for name in names)
        weak_points: list[Point] = []
        for prediction in self._cached_predictions:
            probability = self._compute_probability(prediction, labels, colors, threshold)
            scores = probability / threshold
            if is_mob and prediction.is_full_size:
                scores[prediction.distances > _DISTANT_MOB_DISTANCE] /= _DISTANT_MOB_THRESHOLD
            points = _extract_points(prediction, probability, scores, order)
            if points and probability.max() > _CONFIDENT_PROBABILITY:
                return points
            weak_points = weak_points or points
        return weak_points

    def _compute_probability(
        self, prediction: Prediction, labels: tuple[int, ...], colors: frozenset[str], threshold: float
    ) -> NDArray[np.float32]:
        """Return each cell's probability of `labels`. With `colors`, sheep of other colors are excluded."""
        probability = prediction.probabilities[..., labels].sum(-1)
        if colors:
            sheep = prediction.probabilities[..., self._network.labels.index("sheep")]
            if self._network.coats:
                return probability - sheep * (
                    1 - self._network.compute_coat_probability(prediction.features, colors)
                )
            sheep_cells = (probability > _LOW_THRESHOLD * threshold) & (2 * sheep > probability)
            probability[sheep_cells & ~match_coat_color(prediction.image, sheep_cells, colors)] = 0
        return probability


class PixelsLocalizer:
    """Locates blocks and mobs by name.

    Args:
        weights: A file from `train pixels`. By default, the shipped general network is used, except for the
            labels of a second network, in frames with the built-in textures that it was trained on.

    Raises:
        InputError: `weights` is unreadable, or does not hold `pixels` weights.
    """

    def __init__(self, weights: Path | None = None) -> None:
        self._detector = _Detector(weights or WEIGHTS)
        self._builtin_detector = None if weights else _Detector(BUILTIN_WEIGHTS)

    @cached_property
    def _builtin_palette(self) -> Palette:
        return Palette(BUILTIN_PALETTE)

    def check_target(self, description: str) -> None:
        """Raise `InputError` if `description` names no label of the network."""
        parse_query(description, self._detector.labels)

    def locate(self, frame: Frame, description: str) -> list[Point]:
        """Return the pixels of `frame` that match `description`, best first."""
        query = parse_query(description, self._detector.labels)
        resized, (height, width) = _resize_nearest(frame, (FRAME_WIDTH, FRAME_HEIGHT)), frame.shape[:2]
        for labels, colors in zip(query.choices, query.coat_colors, strict=True):
            names = [self._detector.labels[label] for label in labels]
            if points := self._select_detector(resized, names).find_points(
                resized, names, colors, query.order
            ):
                return [(x * width // FRAME_WIDTH, y * height // FRAME_HEIGHT) for x, y in points]
        return []

    def _select_detector(self, frame: Frame, names: Sequence[str]) -> _Detector:
        builtin = self._builtin_detector
        if builtin and set(names) & set(builtin.labels) and self._builtin_palette.matches_frame(frame):
            return builtin
        return self._detector


def _resize_nearest(frame: Frame, size: tuple[int, int]) -> Frame:
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)


def _extract_points(
    prediction: Prediction, probability: NDArray[np.float32], scores: NDArray[np.float32], order: Order
) -> list[Point]:
    """Return the detections as full-size pixels. `scores` are 1 where `probability` is at the threshold."""
    if scores.max() <= 1:
        return []
    _, components = cv2.connectedComponents((scores > _LOW_THRESHOLD).astype(np.uint8))
    target_mask = np.isin(components, components[scores > 1])
    # An uncertain cell ranks as more distant. Otherwise a region's nearest cell is often on its fringe.
    confidence = probability.clip(0.01, _CERTAIN_PROBABILITY) / _CERTAIN_PROBABILITY
    distance = prediction.distances.clip(MIN_RANKED_DISTANCE) / confidence**3
    rows, columns = prediction.samples
    points = rank_points(target_mask, distance, order, prediction.image.shape)
    return [(columns.start + x * columns.step, rows.start + y * rows.step) for x, y in points]
