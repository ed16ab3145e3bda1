"""Random textures in Minecraft's style, so that a network cannot memorize one set of them."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rocket_agent.worlds.voxel.blocks import BLOCK_SHAPES, FLOWERS, MINERALS, BlockShape
from rocket_agent.worlds.voxel.graphics.atlas import Animation, SkinFace, TextureKey, TextureSource
from rocket_agent.worlds.voxel.graphics.biome_colors import get_default_color_maps
from rocket_agent.worlds.voxel.graphics.sprites import get_item_sprite
from rocket_agent.worlds.voxel.graphics.textures import Texture, get_texture, paint_texture

Image: TypeAlias = NDArray[np.float64]  # 16 × 16 × RGBA
Texels: TypeAlias = int | np.int64

# Blocks whose texture nothing else uses, and the probability that it is replaced with an unknown material's.
_DECOY_PROBABILITIES = {
    **dict.fromkeys(("granite", "diorite", "andesite"), 0.5),
    **dict.fromkeys(("clay", "bricks", "stone_bricks", "fern", "dead_bush", "cobweb"), 0.3),
    **dict.fromkeys(("gravel", "sand", "cobblestone"), 0.1),
    **dict.fromkeys(("redstone_ore", "lapis_ore"), 0.15),
    **{f"{mineral}_block": 0.25 for mineral in MINERALS},
    "stone": 0.03,
}
_ORE_COLORS = {  # shadow, body and highlight
    "coal": ((28, 28, 28), (50, 50, 50), (74, 74, 72)),
    "iron": ((140, 115, 88), (205, 165, 138), (228, 196, 172)),
    "gold": ((205, 145, 25), (248, 225, 65), (255, 252, 180)),
    "redstone": ((140, 8, 8), (225, 10, 8), (255, 80, 75)),
    "lapis": ((18, 45, 135), (28, 72, 185), (75, 115, 225)),
    "diamond": ((40, 165, 170), (85, 228, 232), (205, 252, 245)),
    "emerald": ((5, 120, 30), (28, 210, 90), (170, 250, 200)),
}
_DECOY_ORE_COLORS = (  # like copper and lichen
    ((60, 125, 105), (200, 112, 75), (90, 175, 145)),
    ((190, 105, 70), (75, 150, 120), (225, 130, 85)),
    ((85, 105, 98), (112, 132, 122), (175, 180, 140)),
)
_ROWS, _COLUMNS = np.indices((16, 16))
_RING = np.maximum(abs(_ROWS - 7.5), abs(_COLUMNS - 7.5)).astype(int)
_REPAINT_PROBABILITY = 0.8  # for a kind of texture that has a painter below
_BUILTIN_VARIANT_COUNT = 8  # noise seeds of a built-in texture, which is slow to paint
_get_builtin_variant = cache(paint_texture)


@cache
def _get_mean_color(name: str) -> NDArray[np.float64]:
    texture = get_texture(name)
    return texture[texture[..., 3] > 0, :3].mean(axis=0)


class _Painter:
    """Paints the texture `name`. `rng` draws its pattern, and `seed` identifies its set of textures."""

    def __init__(self, name: str, rng: np.random.Generator, seed: int) -> None:
        self.name, self.rng, self.seed = name, rng, seed

    def sample_noise(self, height: Texels = 1, width: Texels = 1) -> NDArray[np.float64]:
        """Return noise of unit variance, in smooth or piecewise constant runs of `height` × `width`."""
        noise = self.rng.standard_normal((32, 32))
        if self.rng.random() < 0.5:
            noise = np.asarray(cv2.blur(noise, (int(width), int(height))), float)[8:24, 8:24]
        else:
            offsets = self.rng.integers(0, 16, (2, 16))
            rows = _ROWS + offsets[0] * (height > width)
            noise = noise[rows // height, (_COLUMNS + offsets[1, :, None] * (width > height)) // width]
        return (noise - noise.mean()) / (noise.std() + 1e-6)

    def fill_noise(self, color: ArrayLike, contrast: float, height: Texels = 1, width: Texels = 1) -> Image:
        """Return `color` in a few tones, whose standard deviation is about `contrast`."""
        step = self.rng.uniform(0.5, 1.4)
        noise = self.sample_noise(height, width) + self.rng.uniform(0, 0.5) * self.rng.normal(size=(16, 16))
        tones = 1 + contrast * step * (noise / step).round().clip(-3, 3)
        return np.dstack([tones[..., None] * np.asarray(color), np.full((16, 16), 255.0)])

    def create_shared_painter(self, name: str) -> "_Painter":
        """Return a painter that gives the same result for `name` in all textures of the set."""
        return _Painter(name, np.random.default_rng([self.seed, zlib.crc32(name.encode())]), self.seed)

    def get_builtin_texture(self, name: str) -> Texture:
        """Return the built-in texture `name` with this set's noise."""
        return _get_builtin_variant(name, self.seed % _BUILTIN_VARIANT_COUNT)

    def paint_stone(self) -> Image:
        painter = self.create_shared_painter("stone")
        rng = painter.rng
        if rng.random() < 0.4:  # dark and rough, as at depth in later game versions
            color, contrast = rng.uniform(60, 100) * np.array([1, 1, 1.04]), rng.uniform(0.12, 0.26)
            return painter.fill_noise(color, contrast, rng.integers(1, 4), rng.integers(2, 6))
        return painter.fill_noise([rng.uniform(105, 140)] * 3, rng.uniform(0.04, 0.12), 1, rng.integers(1, 7))

    def paint_ore(self, colors: ArrayLike | None = None) -> Image:
        rng, image = self.rng, self.paint_stone()
        palette = np.array(_ORE_COLORS[self.name.removesuffix("_ore")] if colors is None else colors)
        palette = palette * rng.normal(1, 0.04, (3, 3)) * rng.normal(1, 0.07)
        mask, radius, aspect = np.zeros((16, 16), bool), rng.uniform(0.7, 1.8), rng.uniform(1, 2.2)
        coverage, spacing = rng.uniform(0.11, 0.3), rng.choice([-9, 0.6, 0.9])
        for row, column, scale in rng.uniform((1.5, 1.5, 0.55), (13.5, 13.5, 1.3), (40, 3)):
            distances = np.hypot(_ROWS - row, (_COLUMNS - column) / aspect) - radius * scale
            if mask.mean() < coverage and not mask[distances < spacing].any():
                mask |= distances < 0
        above, below = np.roll(mask, -1, axis=0), np.roll(mask, 1, axis=0)
        image[below & ~mask, :3] *= rng.uniform(0.7, 1.25)
        image[above & ~mask, :3] *= rng.uniform(0.7, 1.05)
        shades = (
            1 + rng.uniform(0, 1) * (1.0 * above - below) + rng.normal(0, rng.uniform(0.2, 0.7), (16, 16))
        )
        opacity = min(rng.uniform(0.7, 1.4), 1)
        image[mask, :3] += opacity * (palette[shades.round().clip(0, 2).astype(int)] - image[..., :3])[mask]
        return image

    def paint_log(self) -> Image:
        rng, color = self.rng, _get_mean_color(self.name)
        if self.name == "birch_log":
            image = self.fill_noise((218, 217, 210), rng.uniform(0.03, 0.1), 1, rng.integers(1, 5))
            marks = self.sample_noise(rng.integers(1, 3), rng.integers(3, 6)) > rng.uniform(0.9, 1.5)
            image[marks, :3] *= rng.uniform(0.18, 0.4)
        elif self.name == "jungle_log" and rng.random() < 0.7:
            image = self.fill_noise(color, rng.uniform(0.12, 0.28), 1, rng.integers(2, 7))
            image[self.sample_noise(2, 2) > 1.1, :3] *= (0.95, 1.2, 0.9)
        else:
            image = self.fill_noise(color, rng.uniform(0.08, 0.26), rng.integers(3, 10))
            image[self.sample_noise(rng.integers(3, 9)) > rng.uniform(0.7, 2), :3] *= rng.uniform(0.55, 0.85)
        if rng.random() < (0.55 if self.name == "jungle_log" else 0.06):  # vines
            vines = self.sample_noise(rng.integers(2, 5), 2) > rng.uniform(-0.2, 0.7)
            image[..., :3] *= rng.uniform(0.8, 1)
            image[vines] = self.fill_noise(np.multiply((36, 100, 14), rng.uniform(0.8, 1.3)), 0.25)[vines]
        return image

    def paint_leaves(self) -> Image:
        rng, color = self.rng, _get_mean_color(self.name) * self.rng.uniform(0.5, 1.1)
        image = self.fill_noise(color, rng.uniform(0.12, 0.32), *rng.integers(1, 3, 2))
        gaps = self.sample_noise(*rng.integers(1, 3, 2)) > rng.uniform(0.15, 1.1)
        image[gaps] *= (1, 1, 1, 0) if rng.random() < 0.65 else (*[rng.uniform(0, 0.3)] * 3, 1)
        return image

    def paint_dirt(self) -> Image:
        painter = self.create_shared_painter("dirt")
        rng = painter.rng
        image = painter.fill_noise(_get_mean_color("dirt"), rng.uniform(0.1, 0.24), 1, rng.integers(1, 3))
        image[rng.random((16, 16)) < rng.uniform(0, 0.05), :3] = 125
        return image

    def paint_grass_top(self) -> Image:
        rng = self.create_shared_painter("turf").rng
        color = np.array([rng.uniform(72, 108), 140, rng.uniform(48, 72)]) * rng.uniform(0.7, 1.15)
        return self.fill_noise(color, rng.uniform(0.05, 0.16))

    def paint_grass_side(self) -> Image:
        depths = self.rng.integers(1, self.rng.integers(4, 7), 16)
        image = np.where((depths > _ROWS)[..., None], self.paint_grass_top(), self.paint_dirt())
        image[depths == _ROWS, :3] *= self.rng.uniform(0.6, 1)
        return image

    def paint_grass_plant(self) -> Image:
        rng, image = self.rng, self.paint_grass_top()
        image[..., :3] *= (1 + 0.12 * self.sample_noise(5))[..., None] * rng.uniform(0.85, 1.15)
        mask = np.zeros((16, 16), np.uint8)
        for x in rng.integers(1, 15, rng.integers(8, 28)).tolist():
            tip = round(x + rng.normal(0.2 * (x - 7.5), 1.2)), int(rng.integers(0, 11))
            cv2.line(mask, (x, 15), tip, 255)
        image[..., 3] = mask
        return image

    def paint_flower(self) -> Image:
        """Return the built-in flower with a smaller head, on a taller stem with other leaves."""
        rng, mask = self.rng, np.zeros((16, 16), np.uint8)
        top, height, width = rng.integers((1, 4, 9), (7, 8, 15)).tolist()
        for side in (-1, 1, -1, 1)[: rng.integers(2, 5)]:
            tip = 7 + side * int(rng.integers(1, 4)), int(rng.integers(min(top + height, 11), 13))
            cv2.line(mask, (7, 15), tip, 255)
        mask[top + 2 :, 7] = 255
        image = self.fill_noise(np.multiply((66, 136, 40), rng.uniform(0.6, 1.15)), 0.2)
        image[..., 3] = mask
        head = cv2.resize(
            get_texture(self.name)[2:10], (width, height), interpolation=cv2.INTER_NEAREST_EXACT
        )
        head = head + (255 - head) * rng.uniform(0, 0.3) * (head[..., 3:] > 0)
        region = image[top : top + height, 8 - (width + 1) // 2 :][:, :width]
        region[head[..., 3] > 0] = head[head[..., 3] > 0]
        return image

    def paint_water(self) -> Image:
        rng = self.rng
        color = np.array([rng.uniform(35, 65), rng.uniform(85, 125), 215]) * rng.uniform(0.65, 1.05)
        return self.fill_noise(color, rng.uniform(0.02, 0.1), 1, rng.integers(2, 8))

    def paint_obsidian(self) -> Image:
        rng = self.rng
        image = self.fill_noise(np.multiply((16, 12, 26), rng.uniform(0.5, 1.5)), rng.uniform(0.2, 0.6), 2, 2)
        image[self.sample_noise(*rng.integers(1, 4, 2)) > rng.uniform(0.8, 1.8), :3] += (28, 18, 44)
        return image

    def paint_sandstone(self) -> Image:
        rng = self.rng
        image = self.fill_noise(_get_mean_color("sandstone"), rng.uniform(0.03, 0.08), *rng.integers(1, 4, 2))
        image[rng.integers(2, 5), :, :3] *= rng.uniform(0.8, 1)
        return image

    def paint_creeper(self) -> Image:
        rng = self.rng
        image = self.fill_noise(
            (rng.uniform(60, 110), 185, rng.uniform(55, 95)), rng.uniform(0.12, 0.3), 2, 2
        )
        image[self.sample_noise(2, 2) > rng.uniform(0.8, 1.8), :3] = (190, 212, 188)
        return image

    def paint_cobblestone(self, color: ArrayLike = (128, 128, 128)) -> Image:
        rng, image = self.rng, self.fill_noise(color, self.rng.uniform(0.04, 0.12))
        centres = rng.uniform(0, 16, (2, rng.integers(8, 18), 1, 1))
        distances = np.hypot((_ROWS - centres[0] + 8) % 16 - 8, ((_COLUMNS - centres[1] + 8) % 16 - 8) * 0.75)
        nearest, second = np.sort(distances, axis=0)[:2]
        tones = rng.normal(1.2, 0.12, len(distances))[distances.argmin(axis=0)] - 0.05 * nearest
        image[..., :3] *= np.where(second - nearest < 0.7, rng.uniform(0.55, 0.8), tones)[..., None]
        return image

    def paint_furnace(self) -> Image:
        rng, image = self.rng, self.paint_cobblestone([self.rng.uniform(95, 125)] * 3)
        base = rng.integers(8, 12)
        image[base:] = self.fill_noise([rng.uniform(120, 175)] * 3, 0.06, 1, 3)[base:]
        image[_RING == 7, :3] *= rng.uniform(0.5, 0.8)
        for bottom in () if self.name == "furnace" else (rng.integers(6, 9), rng.integers(14, 16)):
            radii = np.hypot((_ROWS - bottom) / rng.uniform(3.5, 5), (_COLUMNS - 7.5) / rng.uniform(4, 6))
            is_lit = self.name == "furnace_lit" and bottom > 9
            opening = (radii < 1) & (bottom > _ROWS)
            image[opening] = self.fill_noise((245, 160, 40) if is_lit else (26, 26, 26), 0.25)[opening]
        return image

    def paint_crafting_table(self) -> Image:
        rng, image = self.rng, self.get_builtin_texture("oak_planks").astype(float)
        dark = self.fill_noise(np.multiply((52, 36, 20), rng.uniform(0.5, 1.4)), 0.15)
        surface = self.fill_noise((170, rng.uniform(85, 120), 58), 0.08)
        if self.name.endswith("top"):
            corner_distance, pitch = abs(_ROWS - 7.5) + abs(_COLUMNS - 7.5), rng.integers(3, 5)
            image[corner_distance < 11] = surface[corner_distance < 11]
            frame = (_RING < 5) & ((_ROWS % pitch == 0) | (_COLUMNS % pitch == 0)) | (corner_distance == 11)
            frame |= _RING == 7
        else:
            apron = _ROWS + rng.uniform(0, 1) * abs(_COLUMNS - 7.5) < rng.uniform(2, 7)
            image[apron] = surface[apron]
            frame = (abs(_COLUMNS - 7.5) > rng.uniform(5.5, 7.4)) | (
                abs(_COLUMNS - 7.5) < rng.uniform(0, 1.4)
            )
            frame = frame & ~apron | np.roll(apron, 1, axis=0) & ~apron
            for column in rng.integers(2, 5), rng.integers(10, 13):
                top, handle, blade = rng.integers((4, 2, 2), (8, 4, 6))
                frame[top : top + handle, column] = True
                image[top + handle :][:blade, column : column + rng.integers(1, 4), :3] = rng.uniform(
                    170, 240
                )
        return np.where(frame[..., None], dark, image)

    def paint_chest(self) -> Image:
        rng = self.create_shared_painter("chest").rng
        color = np.array([160, rng.uniform(100, 120), rng.uniform(25, 50)]) * rng.uniform(0.8, 1.1)
        image = self.fill_noise(color, rng.uniform(0.05, 0.16), 1, rng.integers(3, 9))
        frame = _RING >= 6
        if self.name != "chest_top":
            frame |= np.isin(_ROWS, (2, 6, int(rng.integers(6, 8))))
        image[frame] = self.fill_noise(np.multiply((52, 44, 32), rng.uniform(0.6, 1.3)), 0.15)[frame]
        if self.name == "chest_front":
            image[5:9, 7:9, :3] = rng.uniform(130, 220)
        return image

    def paint_door(self) -> Image:
        rng = self.create_shared_painter(self.name.removesuffix("_upper")).rng
        color = _get_mean_color(self.name.partition("_door")[0] + "_planks") * rng.uniform(0.8, 1.1)
        image = self.fill_noise(color, rng.uniform(0.03, 0.1), rng.integers(1, 8))
        columns = abs(abs(_COLUMNS - 7.5) - rng.uniform(2.6, 3.6)) < rng.uniform(1.5, 2.6)
        panels = columns & (abs(abs(_ROWS - rng.uniform(6.5, 8)) - 3) < rng.uniform(1.5, 2.6))
        image[panels ^ np.roll(panels, (1, 1), (0, 1)) | (_COLUMNS % 15 == 0), :3] *= rng.uniform(0.55, 0.85)
        if self.name.endswith("_upper"):
            image[panels, 3] = 0 if rng.random() < (0.9 if self.name.startswith("oak") else 0.4) else 255
            image[14:, 11:14, :3] = rng.uniform(60, 150)
        return image

    def paint_cow(self) -> Image:
        rng = self.create_shared_painter("cow").rng
        image = self.fill_noise(np.multiply((68, 53, 38), rng.uniform(0.8, 1.2)), 0.1, 2, 2)
        patches = self.sample_noise(*self.rng.integers(3, 8, 2)) > rng.uniform(0.4, 1.5)
        image[patches] = self.fill_noise([rng.uniform(135, 225)] * 3, 0.12)[patches]
        return image

    def paint_skin(self) -> Image:
        rng = self.create_shared_painter("skin").rng
        skin_tone = np.array([225, 178, 145]) * rng.uniform(0.55, 1.1) + rng.uniform(0, 20)
        return self.fill_noise(skin_tone if rng.random() < 0.7 else rng.uniform(10, 245, 3), 0.05, 4, 4)

    def paint_unknown_material(self) -> Image:
        """Return a material that this world lacks: mostly earthy, and sometimes of any color."""
        rng = self.rng
        if self.name.endswith("_ore"):
            return self.paint_ore(rng.choice(_DECOY_ORE_COLORS))
        if self.name in ("andesite", "diorite", "clay") and rng.random() < 0.4:  # another grey rock
            grey = rng.uniform(60, 125) * rng.normal(1, 0.025, 3)
            return self.fill_noise(grey, rng.uniform(0.08, 0.25), *rng.integers(1, 5, 2))
        earthy = np.cumprod([rng.uniform(60, 210), rng.uniform(0.5, 0.95), rng.uniform(0.45, 0.95)])
        color = earthy if rng.random() < 0.6 else rng.uniform(0.2, 1, 3) * rng.uniform(60, 230)
        if rng.random() < 0.2:
            return self.paint_cobblestone(color)
        if rng.random() < 0.12:  # bright specks on a dark ground, which is no ore
            image = self.fill_noise(color * 0.25, 0.3, 2, 2)
            image[self.sample_noise() > 1.4, :3] = color
            return image
        image = self.fill_noise(color, rng.uniform(0.1, 0.45) ** 2, *rng.integers(1, 5, 2))
        if BLOCK_SHAPES[self.name] is BlockShape.PLANT:
            width = rng.uniform(1, 8) - rng.uniform(-0.4, 0.4) * (_ROWS - 7.5)
            image[abs(_COLUMNS - 7.5) + self.sample_noise(3) > width, 3] = 0
        return image

    def vary_builtin_texture(self, key: TextureKey) -> Image:
        """Return the built-in texture of `key` with other noise, contrast and, for a plant, proportions."""
        rng = self.rng
        texture = get_item_sprite(key.name) if key.is_item else self.get_builtin_texture(key.name)
        if key.is_item or (BLOCK_SHAPES.get(key.name) is BlockShape.PLANT and "torch" not in key.name):
            (width, height), shear = rng.uniform(0.7, 1.25, 2), rng.normal(0, 0.1)
            matrix = np.array(
                [[width, shear, 7.5 * (1 - width) - 15 * shear], [0, height, 15 * (1 - height)]]
            )
            texture = np.asarray(cv2.warpAffine(texture, matrix, (16, 16), flags=cv2.INTER_NEAREST), np.uint8)
        image = texture.astype(float)
        mean = np.average(image[..., :3], (0, 1), image[..., 3] + 1e-6)
        image[..., :3] = mean + (image[..., :3] - mean) * rng.lognormal(0.1, 0.3)
        image[..., :3] *= self.fill_noise((1, 1, 1), rng.uniform(0, 0.07), *rng.integers(1, 4, 2))[..., :3]
        return image

    def vary_skin_face(self, image: Image, face: SkinFace) -> Image:
        """Return `image` at the resolution of a skin, where a texel is a sixteenth of a block."""
        width, height, length = face.box_size
        size = np.ceil(
            [(width, height), (length, height), (width, length)][2 if face.side > 3 else face.side % 2]
        )
        if face[:2] == ("sheep", (4, 12, 4)) and self.create_shared_painter("legs").rng.random() < 0.6:
            image[:7, :, :3] = 225  # fleece on the upper legs
        elif face.entity == "hand" and self.rng.random() < 0.2:
            image[:, :5, :3] = self.rng.uniform(0, 255, 3)  # a sleeve
        coarse = cv2.resize(image, size.astype(int).tolist(), interpolation=cv2.INTER_NEAREST_EXACT)
        return np.asarray(cv2.resize(coarse, (16, 16), interpolation=cv2.INTER_NEAREST_EXACT), float)

    def shift_color(self, image: Image) -> Image:
        """Return `image` with the brightness, saturation and color cast of this texture in this set."""
        is_rock = self.name == "stone" or self.name.endswith("_ore")
        rng = self.create_shared_painter(f"color of {'stone' if is_rock else self.name}").rng
        spread = 0.4 if self.name.endswith("_wool") else 1  # only its color identifies wool
        colors, gray = image[..., :3], image[..., :3].mean(axis=2, keepdims=True)
        colors = gray + (colors - gray) * rng.lognormal(0, 0.14 * spread)
        colors *= rng.lognormal(-0.03, 0.12 * spread) * rng.lognormal(
            0, (0.015 if is_rock else 0.035) * spread, 3
        )
        return np.dstack([colors, image[..., 3]])


# By the suffix of a texture's name. The first match applies.
_PAINTERS: dict[str | tuple[str, ...], Callable[[_Painter], Image]] = {
    "_ore": _Painter.paint_ore,
    "_log": _Painter.paint_log,
    "_leaves": _Painter.paint_leaves,
    "cobblestone": _Painter.paint_cobblestone,
    "dirt": _Painter.paint_dirt,
    "grass_top": _Painter.paint_grass_top,
    "grass_side": _Painter.paint_grass_side,
    "grass": _Painter.paint_grass_plant,
    "cow": _Painter.paint_cow,
    "creeper": _Painter.paint_creeper,
    "skin": _Painter.paint_skin,
    "water": _Painter.paint_water,
    "obsidian": _Painter.paint_obsidian,
    ("furnace", "furnace_front", "furnace_lit"): _Painter.paint_furnace,
    ("crafting_table", "crafting_table_top"): _Painter.paint_crafting_table,
    ("chest", "chest_front", "chest_top"): _Painter.paint_chest,
    ("_door", "_door_upper"): _Painter.paint_door,
}
# By name, for textures whose built-in pattern is as plausible as the painter's.
_ALTERNATIVE_PAINTERS = {
    "sandstone": _Painter.paint_sandstone,
    **dict.fromkeys(FLOWERS, _Painter.paint_flower),
}


class RandomTextures(TextureSource):
    """The set of textures that `seed` determines. The blocks in `decoys` look like no block of this world."""

    # One function for all sets, so that they share the HUD's cache.
    render_item_icon = staticmethod(get_item_sprite)

    def __init__(self, seed: int) -> None:
        self._seed, rng = seed, np.random.default_rng(seed)
        self.decoys = {
            name for name, probability in _DECOY_PROBABILITIES.items() if rng.random() < probability
        }

    def get_color_maps(self) -> NDArray[np.uint8]:
        return get_default_color_maps()

    def load_animation(self, key: TextureKey) -> Animation:
        painter = _Painter(
            key.name, np.random.default_rng([self._seed, zlib.crc32(repr(key).encode())]), self._seed
        )
        paint = next((paint for suffix, paint in _PAINTERS.items() if key.name.endswith(suffix)), None)
        if key.is_item:
            image = painter.vary_builtin_texture(key)
        elif key.name in self.decoys:
            image = painter.paint_unknown_material()
        elif key.name == "stone":
            image = painter.paint_stone()
        elif paint and (key.name.endswith("_ore") or painter.rng.random() < _REPAINT_PROBABILITY):
            image = paint(painter)
        elif key.name in _ALTERNATIVE_PAINTERS and painter.rng.random() < 0.5:
            image = _ALTERNATIVE_PAINTERS[key.name](painter)
        else:
            image = painter.vary_builtin_texture(key)
        if key.skin_face:
            image = painter.vary_skin_face(image, key.skin_face)
        return Animation([painter.shift_color(image).clip(0, 255).astype(np.uint8)])
