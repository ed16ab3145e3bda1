"""Image-space randomisation of a clip: sky, colour, blur, overlaid text and compression."""

import string
from collections.abc import Sequence

import cv2
import numpy as np

from rocket_agent.game import Frame
from rocket_agent.truth import View

_CHARACTERS = list(string.ascii_letters + " " * 10)


class ImageEffects:
    """One random set of effects, which is the same for every frame of a clip."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._sky_matrix = None
        if rng.random() < 0.5:
            matrix = rng.normal(0, 0.8, (3, 3))
            self._sky_matrix = np.column_stack([matrix, rng.uniform(30, 220, 3) - matrix @ (160, 190, 255)])
        mix = np.eye(3) + rng.normal(0, 0.08, (3, 3)) + rng.uniform(-0.2, 0.5) * (1 / 3 - np.eye(3))
        self._colour_matrix = np.column_stack([mix * np.exp(rng.normal(-0.15, 0.25)), rng.normal(0, 6, 3)])
        opacity = rng.uniform(0.25, 0.65)
        self._hurt_matrix = np.column_stack([(1 - opacity) * np.eye(3), (255 * opacity, 0, 0)])
        line_count = rng.integers(1, 9) * (rng.random() < 0.25)
        self._text_lines = ["".join(rng.choice(_CHARACTERS, rng.integers(15, 60))) for _ in range(line_count)]
        self._text_origin = int(rng.integers(300) * (rng.random() < 0.4)), int(rng.integers(60, 260))
        self._blur_sigma = rng.uniform(0.4, 0.9) * (rng.random() < 0.3)
        self._jpeg_quality = int(rng.integers(35, 95)) if rng.random() < 0.6 else None

    def apply_effects(self, frame: Frame, view: View, hurt_entity_ids: Sequence[int]) -> Frame:
        """Return `frame` with the effects, and with the entities in `hurt_entity_ids` tinted red."""
        image: cv2.typing.MatLike = frame
        if self._sky_matrix is not None:
            cv2.copyTo(cv2.transform(image, self._sky_matrix), (view.surfaces == 0).view(np.uint8), image)
        if hurt_entity_ids:
            is_hurt = np.take(np.isin(view.entities, hurt_entity_ids), view.surfaces)
            cv2.copyTo(cv2.transform(image, self._hurt_matrix), is_hurt.view(np.uint8), image)
        image = cv2.transform(image, self._colour_matrix)
        if self._blur_sigma:
            image = cv2.GaussianBlur(image, (3, 3), self._blur_sigma)
        x, y = self._text_origin
        for line in self._text_lines:
            region = np.s_[y : y + 9, x : x + 330]
            image[region] = image[region] // 2
            cv2.putText(image, line, (x + 2, y + 8), cv2.FONT_HERSHEY_PLAIN, 0.7, (235, 235, 235))
            y += 9
        if self._jpeg_quality:
            _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self._jpeg_quality])
            return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)
        return np.asarray(image, np.uint8)
