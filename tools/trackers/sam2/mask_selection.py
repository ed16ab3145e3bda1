"""Selection among SAM-2's candidate masks.

SAM-2 gives three candidates for a single point: roughly a subpart, a part and a whole. The one with the
highest predicted IoU is often one texel or one stripe of bark, and the largest is often the whole tree or
the ground. The selected candidate is the largest that is confident and has the colour of the part. At
point-blank range all three are texels or the crosshair, so the block's face is segmented by colour.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Box, Frame, Mask, Point
from rocket_agent.parts import Cue
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.sam2.crop import Logits

# Fitted on trunks, ores, blocks, mobs and drops in the voxel world. Confidence has a weight of 1.
SIZE_WEIGHT, COLOUR_WEIGHT = 0.3, 2.0
CONFIDENT_LOGIT = 1.0
# A candidate that exceeds both this fraction of the frame width and this aspect ratio is background.
BACKGROUND_WIDTH, BACKGROUND_ASPECT = 1 / 3, 1.75
BRIGHTNESS_OFFSET = 30.0  # added to a pixel's brightness, so that noise in the dark does not count as colour

MIN_EXPECTED_FRACTION = 0.1  # a component with less of its area on the expected mask is removed

COARSE_SIZE = (160, 90)  # the resolution of point-blank face detection
NEIGHBOURHOOD_RADIUS = 24  # coarse pixels around the point
# A face is point-blank if this fraction of the neighbourhood has a gradient below FLAT_GRADIENT.
FLAT_GRADIENT, FLAT_FRACTION = 2, 0.5
COLOUR_TOLERANCE = 0.1


class _CandidateStats(NamedTuple):
    box: Box
    area: int
    confidence: float  # the fraction of its pixels above CONFIDENT_LOGIT
    colour: NDArray[np.float64]


def select_object_box(candidates: Iterable[Logits], frame: Frame, point: Point) -> Box | None:
    """Return the bounding box of the best of `candidates` for `point`, or None if all are empty."""
    if face := find_point_blank_face(frame, point):
        return face
    all_stats = [stats for logits in candidates if (stats := _measure_candidate(logits, frame, point))]
    if not all_stats:
        return None
    part = sorted(all_stats, key=lambda stats: stats.area)[len(all_stats) // 2]

    def score_candidate(stats: _CandidateStats) -> tuple[bool, float]:
        x0, y0, x1, y1 = stats.box
        is_object = x1 - x0 <= max(BACKGROUND_WIDTH * frame.shape[1], BACKGROUND_ASPECT * (y1 - y0))
        colour_shift = np.abs(stats.colour - part.colour).sum()
        score = stats.confidence + SIZE_WEIGHT * math.log(stats.area) - COLOUR_WEIGHT * colour_shift
        return is_object, score

    return max(all_stats, key=score_candidate).box


def remove_outlier_components(logits: Logits, expected: Mask) -> Logits:
    """Negate the connected components of `logits` that lie outside `expected`, unless all of them do."""
    count, labels = cv2.connectedComponents((logits > 0).view(np.uint8))
    components = labels.astype(np.intp)
    is_outlier = np.bincount(components[expected], minlength=count) < MIN_EXPECTED_FRACTION * np.bincount(
        components.ravel()
    )
    is_outlier[0] = False  # the background
    return logits if is_outlier[1:].all() else np.where(is_outlier[components], -logits, logits)


def exclude_negatives(mask: Mask, refined: Mask | None, cue: Cue) -> Mask:
    """Return a subset of `mask` that contains none of `cue.negatives`.

    `mask` is the result without the negatives, and `refined` is SAM-2's result with them. SAM-2 may ignore
    a negative, or select a larger object because of it. So only the part of `refined` inside `mask` is kept,
    and a negative that it still contains removes the pixels that are nearer to it than to any positive.
    """
    x0, y0, x1, y1 = get_bounding_box(mask)
    positives = cue.points or (((x0 + x1) // 2, (y0 + y1) // 2),)
    if refined is not None and any((mask & refined)[y, x] for x, y in positives):
        mask = mask & refined
    ys, xs = np.nonzero(mask)
    positive_distance = np.min([np.hypot(xs - x, ys - y) for x, y in positives], axis=0)
    result = mask.copy()
    for x, y in cue.negatives:
        if result[y, x]:
            is_removed = np.hypot(xs - x, ys - y) <= positive_distance
            result[ys[is_removed], xs[is_removed]] = False
    return result


def _measure_candidate(logits: Logits, frame: Frame, point: Point) -> _CandidateStats | None:
    logits = np.asarray(cv2.resize(logits, frame.shape[1::-1]), np.float32)
    if not (logits > 0).any():
        return None
    component = _find_nearest_component(logits > 0, point)
    colour = _compute_chromaticity(frame[component]).mean(axis=0)
    return _CandidateStats(
        get_bounding_box(component),
        int(component.sum()),
        float((logits[component] > CONFIDENT_LOGIT).mean()),
        colour,
    )


def find_point_blank_face(frame: Frame, point: Point) -> Box | None:
    """Return the box of a face at `point` that spans the frame's height and has large uniform texels."""
    scale = np.divide(frame.shape[1::-1], COARSE_SIZE)
    x, y = (int(coordinate) for coordinate in point / scale)
    coarse = cv2.resize(frame, COARSE_SIZE, interpolation=cv2.INTER_AREA)
    gradient = cv2.morphologyEx(coarse.mean(axis=2), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    neighbourhood = gradient[
        max(y - NEIGHBOURHOOD_RADIUS, 0) : y + NEIGHBOURHOOD_RADIUS,
        max(x - NEIGHBOURHOOD_RADIUS, 0) : x + NEIGHBOURHOOD_RADIUS,
    ]
    if (neighbourhood < FLAT_GRADIENT).mean() < FLAT_FRACTION:
        return None
    colours = _compute_chromaticity(cv2.medianBlur(coarse, 5))  # the blur removes the crosshair
    face = _find_nearest_component(np.abs(colours - colours[y, x]).sum(axis=2) < COLOUR_TOLERANCE, (x, y))
    if not (face[0].any() and face[-1].any()):  # the sky is uniform too
        return None
    x0, y0, x1, y1 = (round(coordinate) for coordinate in np.tile(scale, 2) * get_bounding_box(face))
    return x0, y0, x1, y1


def _compute_chromaticity(pixels: NDArray[Any]) -> NDArray[np.float64]:
    """Return red, green and blue as fractions of their sum, which is invariant to shading."""
    return pixels / (pixels.sum(axis=-1, keepdims=True) + BRIGHTNESS_OFFSET)


def _find_nearest_component(mask: Mask, point: Point) -> Mask:
    """Return the connected component of `mask` that is nearest to `point`."""
    _, components = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    x, y = point
    if not mask[y, x]:
        ys, xs = np.nonzero(mask)
        nearest = np.hypot(xs - x, ys - y).argmin()
        x, y = xs[nearest], ys[nearest]
    return components == components[y, x]
