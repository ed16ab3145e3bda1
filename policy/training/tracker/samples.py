"""Training samples: the crops, masks, priors and prompts of one target through one clip."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from torch.utils.data import IterableDataset, get_worker_info

from rocket_agent.game import Box, Frame, Point
from rocket_agent.parts import Cue
from rocket_agent.policy.training.tracker.scenes import Clip, ClipGenerator, Target
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.sam2.crop import Window
from rocket_agent.tools.trackers.sam2.distilled.inputs import (
    INPUT_SIZE,
    PRIOR_SIZE,
    encode_prompt,
    select_window,
)

TARGETS_PER_CLIP = 4
DISTRACTOR_PROBABILITY = 0.25  # that a prior also covers one of the clip's targets
MIN_VISIBLE_AREA = 4  # input pixels; a smaller mask counts as absent
_INPUT_SHAPE = INPUT_SIZE, INPUT_SIZE

Sample: TypeAlias = dict[str, NDArray[Any]]  # each array's first axis is the clip's frames
ByteMask: TypeAlias = NDArray[np.uint8]  # 0 or 255


class SampleStream(IterableDataset[Sample]):
    """An endless stream of `chunk_size` stacked samples. Each data loader worker has its own scenes."""

    def __init__(self, seed: tuple[int, ...], chunk_size: int) -> None:
        self._seed, self._chunk_size = seed, chunk_size

    def __iter__(self) -> Iterator[Sample]:
        cv2.setNumThreads(1)
        worker = get_worker_info()
        samples = generate_samples(np.random.default_rng([*self._seed, worker.id if worker else 0]))
        while True:
            chunk = list(islice(samples, self._chunk_size))
            yield {name: np.stack([sample[name] for sample in chunk]) for name in chunk[0]}


def generate_samples(rng: np.random.Generator) -> Iterator[Sample]:
    """Yield samples from an endless sequence of clips."""
    generator = ClipGenerator(int(rng.integers(2**31)))
    while True:
        clip = generator.generate_clip(TARGETS_PER_CLIP)
        for target in clip.targets:
            yield _make_sample(rng, clip, target)


def _make_sample(rng: np.random.Generator, clip: Clip, target: Target) -> Sample:
    rows, last_visible = [], None
    for frame, view in zip(clip.frames, clip.views, strict=True):
        mask = target.render_mask(view)
        prior = np.zeros((PRIOR_SIZE, PRIOR_SIZE), np.uint8)
        if last_visible is None:
            window = select_window(get_bounding_box(mask > 0), frame, np.exp(rng.normal(0.05, 0.15)))
        elif rng.random() < (0.12 if mask.any() else 0.3):  # the tracker has lost the object
            window = select_window(get_bounding_box(last_visible > 0), frame, rng.choice([2, 10, 10]))
        else:
            distractor = None
            if rng.random() < DISTRACTOR_PROBABILITY:
                distractor = clip.targets[rng.integers(len(clip.targets))].render_mask(view)
            window, prior = _simulate_flow(rng, last_visible, mask, distractor, frame)
        cropped_mask = window.crop_fast(mask, _INPUT_SHAPE)
        is_visible = cv2.countNonZero(cropped_mask) >= MIN_VISIBLE_AREA
        cue = _sample_cue(rng, cropped_mask, target.accepts_point) if is_visible else Cue()
        points, labels = encode_prompt(cue, Window(0, 0, *_INPUT_SHAPE))
        image = window.crop_fast(frame, _INPUT_SHAPE)
        rows.append((image, cropped_mask, prior, points, labels, is_visible))
        if last_visible is None or mask.any():
            last_visible = mask
    names = "images", "masks", "priors", "points", "labels", "visible"
    return {name: np.stack(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}


def _simulate_flow(
    rng: np.random.Generator, previous: ByteMask, current: ByteMask, distractor: ByteMask | None, frame: Frame
) -> tuple[Window, ByteMask]:
    """Return the window and the prior that an imperfect optical flow from `previous` would give.

    The flow's mask may have lost a part, or have spread onto `distractor`, the mask of another object.
    """
    is_accurate = current.any() and rng.random() < 0.35
    source = current if is_accurate else previous
    if rng.random() < 0.15:
        source = _remove_part(rng, source)
    if distractor is not None and distractor.any():
        source = source | (distractor if rng.random() < 0.6 else _remove_part(rng, distractor))
    corners = np.array(get_bounding_box(source > 0)).reshape(2, 2)
    centre, size = corners.mean(axis=0), corners[1] - corners[0]
    error = rng.choice([0.03, 0.08, 0.2])
    shift, scale = rng.normal(0, error, 2) * (size + 10), np.exp(rng.normal(0, error, 2))
    if not is_accurate and current.any():
        displacement = np.array(get_bounding_box(current > 0)).reshape(2, 2).mean(axis=0) - centre
        shift += displacement * min(rng.uniform(0.2, 2.0), 1)
    if rng.random() < 0.04:  # the flow followed the background
        shift += rng.normal(0, 1, 2) * (size + 10)
    x0, y0, x1, y1 = ((corners - centre) * scale + centre + shift).round().astype(int).ravel().tolist()
    window = select_window(
        (x0, y0, x1, y1), frame, np.exp(rng.normal(0.1, 0.2)) if rng.random() < 0.9 else 10
    )
    zoom = 4 * PRIOR_SIZE / np.array(window[2:])
    matrix = np.column_stack(
        [np.diag(scale * zoom), (centre * (1 - scale) + shift - window[:2]) * zoom - 0.5]
    )
    prior = cv2.warpAffine(source, matrix, (4 * PRIOR_SIZE, 4 * PRIOR_SIZE))
    return window, np.asarray(
        cv2.resize(prior, (PRIOR_SIZE, PRIOR_SIZE), interpolation=cv2.INTER_AREA), np.uint8
    )


def _remove_part(rng: np.random.Generator, mask: ByteMask) -> ByteMask:
    x0, y0, x1, y1 = get_bounding_box(mask > 0)
    x, y = rng.integers((x0, y0), (x1, y1))
    partial = mask.copy()
    halves = partial[:, :x], partial[:, x + 1 :], partial[:y], partial[y + 1 :]
    halves[rng.integers(4)].fill(0)
    return partial if partial.any() else mask


def _sample_cue(rng: np.random.Generator, mask: ByteMask, accepts_point: bool) -> Cue:
    inside = (mask > mask.max() // 2).view(np.uint8)
    if accepts_point and rng.random() < 0.5:
        depth = cv2.distanceTransform(inside, cv2.DIST_L1, 3).clip(0, INPUT_SIZE)
        return Cue(points=_sample_points(rng, depth > rng.choice([0, 0.4]) * depth.max(), 1))
    box: Box | None = None
    if rng.random() < (0.75 if accepts_point else 0.9):
        corners = np.reshape(get_bounding_box(inside), (2, 2))
        noise = rng.normal(0, rng.choice([0.01, 0.05]), (2, 2)) * (corners[1] - corners[0])
        x0, y0, x1, y1 = (corners + noise).round().clip(0, INPUT_SIZE).astype(int).ravel().tolist()
        box = x0, y0, x1, y1
        if rng.random() < 0.75:
            return Cue(box=box)
    surroundings = cv2.dilate(inside, np.ones((31, 31), np.uint8)) > inside
    negatives = _sample_points(rng, surroundings, int(rng.integers(3)))
    return Cue(_sample_points(rng, inside > 0, int(rng.integers(1 if box else 2, 5))), negatives, box)


def _sample_points(rng: np.random.Generator, mask: NDArray[np.bool_], count: int) -> tuple[Point, ...]:
    indices = np.flatnonzero(mask)
    chosen = rng.choice(indices, count).tolist() if len(indices) else []
    return tuple((index % INPUT_SIZE, index // INPUT_SIZE) for index in chosen)
