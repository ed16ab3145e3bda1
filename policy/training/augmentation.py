"""Noise on the masks and actions of demonstrations, imitating the errors of real trackers and policies."""

import math
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from rocket_agent.game import Action, Mask

_REFERENCE_WIDTH = 128  # distortions are measured in pixels of a frame of this width


class MaskAugmentation:
    """Adds a tracker's errors to exact masks: dilation, erosion, offset, cropping, delay and dropout."""

    def __init__(self, rng: Random) -> None:
        self._rng, self._dropout_ticks, self._ticks = rng, 0, 0
        self._previous_mask: Mask | None = None
        self._dilation = rng.choice([0, 0, 0, 0, 1, 1, 2, -1])
        self._crop_ranges = [
            (rng.uniform(0, 0.4), rng.uniform(0.6, 1)) if rng.random() < 0.15 else (0.0, 1.0) for _ in "xy"
        ]

    def __call__(self, mask: Mask | None) -> Mask | None:
        rng, previous_mask, self._previous_mask = self._rng, self._previous_mask, mask
        # The first mask is never dropped. A long dropout right after it trains the use of memory.
        if self._dropout_ticks:
            self._dropout_ticks -= 1
        elif self._ticks == 1 and rng.random() < 0.2:
            self._dropout_ticks = rng.randint(16, 24)
        elif self._ticks and rng.random() < 0.008:
            self._dropout_ticks = rng.randint(1, 16)
        self._ticks += 1
        if previous_mask is not None and rng.random() < 0.06:
            mask = previous_mask
        return None if mask is None or self._dropout_ticks else self._distort_mask(mask)

    def _distort_mask(self, mask: Mask) -> Mask:
        image, pixel_size = mask.astype(np.uint8), max(mask.shape[1] // _REFERENCE_WIDTH, 1)
        x, y, width, height = cv2.boundingRect(image)
        (left, right), (top, bottom) = self._crop_ranges
        crop = np.s_[
            y + int(top * height) : y + math.ceil(bottom * height),
            x + int(left * width) : x + math.ceil(right * width),
        ]
        distorted = np.zeros_like(image)
        distorted[crop] = image[crop]
        if self._dilation:
            kernel = np.ones((abs(self._dilation) * pixel_size + 1,) * 2, np.uint8)
            distorted = np.asarray(
                (cv2.dilate if self._dilation > 0 else cv2.erode)(distorted, kernel), np.uint8
            )
        if self._rng.random() < 0.15:
            distorted = np.roll(
                distorted, [self._rng.randint(-pixel_size, pixel_size) for _ in "yx"], axis=(0, 1)
            )
        return distorted.view(np.bool_) if distorted.any() else mask


class ActionNoise:
    """Replaces the teacher's action with a random one for a few ticks, so that the data has recoveries."""

    def __init__(self, rng: Random) -> None:
        self._rng, self._ticks, self._random_action = rng, 0, Action()

    def __call__(self, action: Action) -> Action:
        rng = self._rng
        if not self._ticks and rng.random() < 0.06:
            self._ticks = rng.randint(1, 4)
            keys = {key: rng.random() < 0.3 for key in ("forward", "left", "right", "jump", "attack")}
            self._random_action = replace(Action(pitch=rng.gauss(0, 4), yaw=rng.gauss(0, 6)), **keys)
        if not self._ticks:
            return action
        self._ticks -= 1
        return self._random_action
