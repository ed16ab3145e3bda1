"""Texture indices, which all models share, and atlases, which hold one source's texels for them."""

import threading
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.worlds.voxel.graphics import biome_colors
from rocket_agent.worlds.voxel.graphics.sprites import RgbaImage, get_item_sprite
from rocket_agent.worlds.voxel.graphics.textures import Texture, get_texture

MAX_TEXTURE_COUNT = 4096
TINTED_ALPHA = 254  # marks the texels that a biome's color multiplies
_BUILTIN_TINT_STRENGTH = 0.25  # the shipped `pixels` weights were trained without tints
_LEAF_GAP_BRIGHTNESS = 0.3  # relative to the leaves, where they are rendered as opaque

# `offset` is the first texel of the first frame. A frame is its mip levels, from `size` texels wide to 1.
TEXTURE_ENTRY = np.dtype(
    [(name, "i4") for name in ("offset", "size", "frame_count", "frame_ticks", "color_map")]
)


class SkinFace(NamedTuple):
    """One face of a box of an entity's model."""

    entity: str
    box_size: tuple[float, ...]  # width, height and length, in sixteenths of a block
    side: int  # an index into `quads.NORMALS`


class TextureKey(NamedTuple):
    name: str  # of a built-in texture, or of an item
    is_item: bool = False
    skin_face: SkinFace | None = None


class Animation(NamedTuple):
    frames: list[Texture]  # square, with a power of two as their size
    frame_ticks: int = 1


class TextureSource:
    """The built-in textures. Subclasses replace some of them."""

    def load_animation(self, key: TextureKey) -> Animation:
        """Return the frames of the texture `key`, in the colors of the plains biome."""
        return Animation([get_item_sprite(key.name) if key.is_item else get_texture(key.name)])

    def get_color_maps(self) -> NDArray[np.uint8]:
        """Return the grass and foliage color maps, shaped (2, 256, 256, 3)."""
        return biome_colors.get_default_color_maps(_BUILTIN_TINT_STRENGTH)

    def render_item_icon(self, item: str) -> RgbaImage:
        """Return the 16 px icon of `item` for the hotbar."""
        return get_item_sprite(item)


_KEYS: list[TextureKey] = []
_INDICES: dict[TextureKey, int] = {}
_INDEX_LOCK = threading.Lock()  # any thread may render a frame


def get_texture_index(key: TextureKey) -> int:
    """Return the index of `key` in every atlas, and assign it on first use."""
    with _INDEX_LOCK:
        if key not in _INDICES:
            _INDICES[key] = len(_KEYS)
            _KEYS.append(key)
        return _INDICES[key]


def get_texture_key(index: int) -> TextureKey:
    """Return the key whose index is `index`."""
    return _KEYS[index]


class AtlasBuffers(NamedTuple):
    texels: NDArray[np.uint32]  # packed RGBA
    entries: np.ndarray  # a `TEXTURE_ENTRY` for each texture index; its size is 0 until it is loaded
    color_maps: NDArray[np.uint8]
    tick: int  # selects the frame of each animation


class Atlas:
    """The texels of `source`, loaded on first use."""

    def __init__(self, source: TextureSource) -> None:
        self.source = source
        self._texels, self._texel_count = np.empty(2**17, np.uint32), 0
        self._entries = np.zeros(MAX_TEXTURE_COUNT, TEXTURE_ENTRY)
        self._lock = threading.Lock()

    def load_textures(self, indices: NDArray[np.int32], tick: int) -> AtlasBuffers:
        """Load the textures of `indices` if necessary, and return the buffers for rendering `tick`."""
        with self._lock:
            for index in np.unique(indices[self._entries["size"][indices] == 0]).tolist():
                self._load_texture(index)
            return AtlasBuffers(self._texels, self._entries, self.source.get_color_maps(), tick)

    def _load_texture(self, index: int) -> None:
        key = _KEYS[index]
        frames, frame_ticks = self.source.load_animation(key)
        color_map = -1 if key.is_item else biome_colors.COLOR_MAP_INDICES.get(key.name, -1)
        levels = [level for frame in frames for level in _build_mip_levels(frame, key.name, color_map >= 0)]
        texels = np.concatenate(levels, axis=None).view("<u4")
        start, self._texel_count = self._texel_count, self._texel_count + len(texels)
        if self._texel_count > len(self._texels):
            self._texels = np.resize(self._texels, 2 * self._texel_count)
        self._texels[start : self._texel_count] = texels
        self._entries[index] = start, len(frames[0]), len(frames), frame_ticks, color_map


def _build_mip_levels(frame: Texture, name: str, is_tinted: bool) -> Iterable[np.ndarray]:
    level, is_opaque = frame.copy(), frame[..., 3] >= 128
    if is_opaque.any() and not is_opaque.all():  # transparent texels contribute to the smaller levels
        brightness = _LEAF_GAP_BRIGHTNESS if name.endswith("_leaves") else 1
        level[~is_opaque] = level[is_opaque].mean(axis=0) * brightness
    while True:
        # Only green texels are tinted, which excludes the dirt on the side of a grass block.
        level[..., 3] = np.where(level[..., 1] >= level[..., 0], TINTED_ALPHA, 255) if is_tinted else 255
        if len(level) == len(frame):  # cutouts are tested at the first level only
            level[~is_opaque, 3] = 0
        yield level
        if len(level) == 1:
            return
        level = np.asarray(cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


@cache
def get_default_atlas() -> Atlas:
    """Return the atlas of the built-in textures."""
    return Atlas(TextureSource())
