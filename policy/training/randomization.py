"""Domain randomization on the CPU: textures, video settings, overlays and image quality."""

import string
from collections import deque
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Frame, Mask
from rocket_agent.policy.training.random_textures import RandomTextures
from rocket_agent.worlds.voxel.graphics.appearance import Appearance
from rocket_agent.worlds.voxel.graphics.atlas import Atlas, TextureSource
from rocket_agent.worlds.voxel.graphics.biome_colors import get_default_color_maps
from rocket_agent.worlds.voxel.graphics.resource_pack import ResourcePack
from rocket_agent.worlds.voxel.graphics.sprites import RgbaImage
from rocket_agent.worlds.voxel.screens.compositing import Layer, create_image

Value = TypeVar("Value")

_BUILTIN_FRACTION = 0.25  # of appearances, which have the built-in textures and the default settings
_PACK_FRACTION = 0.6  # of appearances, if there is a resource pack
_POOL_SIZE = 12


class _RollingPool(Generic[Value]):
    """Reuses the results of `create`, which is slow. It is called once for every `interval` samples."""

    def __init__(self, create: Callable[[], Value], interval: int, rng: Random) -> None:
        self._create, self._interval, self._rng = create, interval, rng
        self._values: deque[Value] = deque(maxlen=_POOL_SIZE)
        self._sample_count = 0

    def sample_value(self) -> Value:
        if self._sample_count % self._interval == 0:
            self._values.append(self._create())
        self._sample_count += 1
        return self._rng.choice(self._values)


class _TintedTextures(TextureSource):
    """The built-in textures, with biome tints at full strength."""

    def get_color_maps(self) -> np.ndarray:
        return get_default_color_maps()


class Overlay(NamedTuple):
    layer: Layer
    is_opaque: Mask


class RenderStyle(NamedTuple):
    """How a scene is presented."""

    appearance: Appearance
    overlay: Overlay | None = None
    has_hud: bool = True
    is_default: bool = True  # whether it has the default video settings


class StyleSampler:
    """Draws random styles.

    Args:
        rng: The source of randomness.
        samples: The pixels of a full-size frame that overlays are for.
        texture_reuse: The mean number of styles that share one set of random textures.
        resource_pack: A pack to use for most styles.
    """

    def __init__(
        self, rng: Random, samples: tuple[slice, ...], texture_reuse: int, resource_pack: Path | None
    ) -> None:
        self._rng, self._samples = rng, samples
        self._builtin_atlas = Atlas(_TintedTextures())
        self._pack_atlas = Atlas(ResourcePack(resource_pack)) if resource_pack else None
        self._atlases = _RollingPool(lambda: Atlas(RandomTextures(rng.getrandbits(48))), texture_reuse, rng)
        self._overlays = _RollingPool(self._create_overlay, 4, rng)

    def sample_style(self) -> RenderStyle:
        """Return the next random style."""
        rng = self._rng
        if self._pack_atlas and rng.random() < _PACK_FRACTION:
            atlas = self._pack_atlas
        elif rng.random() < _BUILTIN_FRACTION:
            return RenderStyle(Appearance(self._builtin_atlas))
        else:
            atlas = self._atlases.sample_value()
        red, green, blue = (min(value * rng.gauss(1, 0.08), 255.0) for value in (185, 208, 250))
        haze = rng.uniform(0.55, 1)
        appearance = Appearance(
            atlas,
            gamma=rng.choice([2.0, 1.0, rng.uniform(0, 2)]),
            fog_start=rng.choice([45.0, 68.0, rng.uniform(10, 68)]),
            horizon_color=(red, green, blue),
            zenith_color=(red * haze, green * haze**0.5, blue),
            min_vignette=rng.choice([0.0, 0.15, rng.random()]),
            hand_offset=(
                rng.gauss(0, 0.08),
                rng.gauss(0, 0.08) - 9 * (rng.random() < 0.2),
                rng.gauss(0, 0.06),
            ),
        )
        overlay = self._overlays.sample_value() if rng.random() < 0.5 else None
        return RenderStyle(appearance, overlay, has_hud=rng.random() < 0.7, is_default=False)

    def _create_overlay(self) -> Overlay:
        image = create_image(FRAME_WIDTH, FRAME_HEIGHT)
        for paint in self._rng.sample(
            [_paint_chat, _paint_toasts, _paint_arm, _paint_hotbar], self._rng.randint(1, 3)
        ):
            paint(image, self._rng)
        image = image[self._samples]
        return Overlay(Layer(image, 0, 0), image[..., 3] > 200)


def _paint_text(image: RgbaImage, x: int, y: int, length: int, scale: float, rng: Random) -> None:
    text = "".join(rng.choices(string.ascii_letters + " " * 10, k=length))
    color = rng.choice([(255, 255, 255)] * 3 + [(85, 255, 85), (255, 255, 85), (85, 255, 255), (90, 20, 90)])
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_PLAIN, 0.65 * scale, (*color, 255), round(scale))


def _paint_chat(image: RgbaImage, rng: Random) -> None:
    scale = rng.choice([1, 1, rng.uniform(0.6, 2)])
    pitch, width, alpha = round(9 * scale), round(rng.uniform(240, 330) * scale), rng.randint(50, 150)
    for line in range(rng.choice([1, 1, 2, 3, 5, 10])):
        y = FRAME_HEIGHT - round(40 * scale) - line * pitch
        cv2.rectangle(image, (0, y - pitch), (width, y), (0, 0, 0, alpha), cv2.FILLED)
        _paint_text(image, 2, y - 1, rng.randint(8, 50), scale, rng)


def _paint_toasts(image: RgbaImage, rng: Random) -> None:
    for index in range(rng.randint(1, 4)):
        x, y, shade = FRAME_WIDTH - 160, 32 * index, rng.choice([33, 225])
        cv2.rectangle(image, (x, y), (FRAME_WIDTH, y + 30), (shade, shade, shade, 255), cv2.FILLED)
        cv2.rectangle(image, (x, y), (FRAME_WIDTH - 1, y + 30), (85, 85, 85, 255), 2)
        cv2.circle(image, (x + 16, y + 16), 6, (*rng.choices(range(256), k=3), 255), cv2.FILLED)
        for line_y in (y + 13, y + 25):
            _paint_text(image, x + 30, line_y, rng.randint(8, 20), 1, rng)


def _paint_arm(image: RgbaImage, rng: Random) -> None:
    """Paint two faces of an arm, of any size and position along the bottom edge."""
    width, x, y = rng.uniform(35, 100), rng.uniform(280, 560), rng.uniform(190, 300)
    skin_tone = np.array([230, 185, 155]) * rng.uniform(0.5, 1.1)
    color = skin_tone if rng.random() < 0.6 else np.array(rng.choices(range(256), k=3))
    slant = rng.uniform(-0.1, 0.7) * (FRAME_HEIGHT - y)
    for side, brightness in ((-0.6, rng.uniform(0.7, 1)), (1, rng.uniform(0.5, 1))):
        corners = [(x, y), (x + side * width, y + 0.3 * width)]
        corners += [(x + 1.3 * side * width + slant, FRAME_HEIGHT), (x + slant, FRAME_HEIGHT)]
        cv2.fillConvexPoly(image, np.array(corners, np.int32), (*(color * brightness).tolist(), 255))


def _paint_hotbar(image: RgbaImage, rng: Random) -> None:
    """Paint a hotbar at another GUI scale."""
    pitch = rng.randint(12, 44)
    for slot in range(9):
        x, y = round(FRAME_WIDTH / 2 + (slot - 4.5) * pitch), FRAME_HEIGHT - pitch - 1
        cv2.rectangle(image, (x, y), (x + pitch, y + pitch), (25, 25, 20, 170), cv2.FILLED)
        cv2.rectangle(image, (x, y), (x + pitch, y + pitch), (135, 135, 135, 255), max(pitch // 14, 1))
        if rng.random() < 0.5:
            corners = np.add([[rng.uniform(0.15, 0.85) * pitch for _ in "xy"] for _ in range(5)], (x, y))
            cv2.fillPoly(image, [corners.astype(np.int32)], (*rng.choices(range(256), k=3), 255))


def degrade_frame(frame: Frame, rng: Random) -> Frame:
    """Return `frame` after random resampling and JPEG compression, as in a screenshot or a video."""
    image: np.ndarray = frame
    if (choice := rng.random()) < 0.4:
        image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.4, 0.9))
    elif choice < 0.52:
        scale = rng.uniform(0.45, 0.9)
        image = cv2.resize(cv2.resize(image, None, fx=scale, fy=scale), frame.shape[1::-1])
    if rng.random() < 0.5:
        _, data = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, rng.randint(45, 95)])
        image = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))
    return image
