"""Random 16×16 textures, which replace the voxel world's own so that the model cannot memorise them."""

import zlib

import numpy as np
from numpy.typing import NDArray

from rocket_agent.worlds.voxel.graphics.atlas import Animation, TextureKey, TextureSource, get_texture_index

SKIN_COUNT = 24  # in one set of textures
SKIN_PARTS = "body", "limb", "face"
_PREFIX = "tracker_training"  # of the names of textures that the world does not have
_ROWS, _COLUMNS = np.indices((16, 16))
# Foliage, wood, soil, stone, dark fur and pale fur.
_NATURAL_COLOURS = np.array(
    [(85, 120, 55), (165, 130, 80), (110, 80, 55), (125, 125, 125), (50, 45, 40), (215, 210, 205)]
)


def sample_rgb_color(rng: np.random.Generator) -> NDArray[np.float64]:
    """Return an RGB colour, most often a natural one."""
    if rng.random() < 0.3:
        return rng.uniform(0, 255, 3)
    return (rng.choice(_NATURAL_COLOURS) * np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.08, 3))).clip(0, 255)


def _sample_noise(rng: np.random.Generator) -> NDArray[np.float64]:
    row_grain, column_grain = rng.choice([1, 1, 1, 2, 2, 4, 8], 2)
    return rng.normal(size=(16, 16))[_ROWS // row_grain, _COLUMNS // column_grain]


def _sample_pattern(rng: np.random.Generator) -> NDArray[np.float64]:
    """Return a brightness factor for each texel: noise, and perhaps boards, bricks or a border."""
    pattern = np.exp(
        rng.uniform(0.02, 0.2) * _sample_noise(rng) + rng.uniform(0, 0.12) * rng.normal(size=(16, 16))
    )
    kind, period = rng.integers(8), rng.choice([4, 4, 8])
    if kind < 2:
        joints = (_COLUMNS + _ROWS // period * rng.integers(16)) % rng.choice([8, 16]) == 0
        pattern[(_ROWS % period == 0) | (joints & (kind == 0))] *= rng.uniform(0.5, 0.85)
    elif kind == 2:
        pattern[(_ROWS % 15 == 0) | (_COLUMNS % 15 == 0)] *= rng.uniform(0.5, 1.3)
    return pattern.T if rng.random() < 0.3 else pattern


def _sample_texture(rng: np.random.Generator, colour: NDArray[np.float64]) -> NDArray[np.float64]:
    image = _sample_pattern(rng)[..., None] * colour
    if rng.random() < 0.2:
        image[_sample_noise(rng) > rng.uniform(0.3, 1.5)] = sample_rgb_color(rng)
    return image


def _sample_skin(rng: np.random.Generator) -> NDArray[np.float64]:
    """Return an RGB image for each of SKIN_PARTS."""
    colour = sample_rgb_color(rng)
    colours = [colour if rng.random() < 0.7 else sample_rgb_color(rng) for _ in SKIN_PARTS]
    images = np.stack([_sample_texture(rng, each) for each in colours])
    if rng.random() < 0.6:  # a skin has fewer texels than a block
        images = images[:, ::2, ::2].repeat(2, axis=1).repeat(2, axis=2)
    for _ in range(rng.integers(1, 5)):
        (row, column), (height, width) = rng.integers((14, 7)), rng.integers(2, 6, size=2)
        marking = (row <= _ROWS) & (row + height > _ROWS) & (column <= _COLUMNS) & (column + width > _COLUMNS)
        images[-1, marking | marking[:, ::-1]] = rng.choice([0, 30, 200, 255], 3)
    return images


def get_extra_texture_index(kind: str, skin_index: int = 0) -> int:
    """Return the atlas index of a "tuft", a "shadow", a "particle", or one of SKIN_PARTS of `skin_index`."""
    return get_texture_index(TextureKey(f"{_PREFIX} {kind} {skin_index}"))


class RandomTextureSource(TextureSource):
    """One set of textures, drawn from `seed`. It replaces each of the world's with `probability`."""

    def __init__(self, seed: int, probability: float) -> None:
        self._seed, self._probability = seed, probability

    def load_animation(self, key: TextureKey) -> Animation:
        rng = np.random.default_rng([self._seed, zlib.crc32(key.name.encode())])
        if key.name.startswith(_PREFIX):
            _, kind, skin_index = key.name.split()
            return Animation([self._paint_extra_texture(rng, kind, int(skin_index))])
        animation = super().load_animation(key)
        if rng.random() >= self._probability:
            return animation
        return Animation(
            [_add_alpha(_sample_texture(rng, sample_rgb_color(rng)), animation.frames[0][..., 3] > 0)]
        )

    def _paint_extra_texture(self, rng: np.random.Generator, kind: str, skin_index: int) -> NDArray[np.uint8]:
        if kind in SKIN_PARTS:
            skin = _sample_skin(np.random.default_rng([self._seed, skin_index]))
            return _add_alpha(skin[SKIN_PARTS.index(kind)], np.full((16, 16), True))
        ground = self.load_animation(TextureKey("grass_top")).frames[0][..., :3].astype(float)
        if kind == "shadow":
            return _add_alpha(ground, np.hypot(_ROWS - 7.5, _COLUMNS - 7.5) < 8)
        image = _sample_texture(rng, sample_rgb_color(rng))
        if kind == "particle":
            return _add_alpha(image, (rng.random((4, 4)) < 0.6).repeat(4, axis=0).repeat(4, axis=1))
        is_blade = rng.integers(0, 14, 16) + 8 * (rng.random(16) < 0.3) <= _ROWS
        return _add_alpha(ground if rng.random() < 0.8 else image, is_blade)


def _add_alpha(image: NDArray[np.float64], is_opaque: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.dstack([image.clip(0, 255), 255 * is_opaque]).astype(np.uint8)
