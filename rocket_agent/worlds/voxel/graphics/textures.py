"""Procedural textures, generated from noise and simple shapes."""

import zlib
from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rocket_agent.worlds.voxel.blocks import BLOCK_SHAPES, COLORS, BlockShape

Texture: TypeAlias = NDArray[np.uint8]  # 16 × 16 × RGBA
Color: TypeAlias = tuple[int, int, int]

DYES: dict[str, Color] = dict(
    zip(
        COLORS,
        [
            *(
                (234, 236, 237),
                (240, 118, 20),
                (190, 70, 180),
                (60, 175, 218),
                (248, 198, 40),
                (112, 185, 26),
            ),
            *((238, 141, 172), (63, 68, 72), (142, 142, 135), (22, 138, 145), (122, 42, 173), (53, 57, 157)),
            *((114, 72, 41), (85, 110, 28), (161, 39, 35), (26, 26, 31)),
        ],
        strict=True,
    )
)
_WOODS: dict[str, tuple[Color, Color, Color]] = {  # bark, grain, leaves
    "oak": ((106, 82, 48), (172, 138, 84), (58, 122, 36)),
    "birch": ((218, 216, 206), (200, 183, 128), (92, 134, 60)),
    "spruce": ((62, 42, 22), (118, 87, 52), (46, 88, 54)),
    "jungle": ((90, 72, 28), (164, 118, 84), (44, 140, 24)),
    "acacia": ((106, 99, 90), (174, 94, 52), (98, 128, 30)),
    "dark_oak": ((52, 40, 26), (72, 47, 24), (38, 98, 26)),
}
_MINERALS: dict[str, Color] = {
    "coal": (32, 32, 36),
    "iron": (220, 176, 146),
    "gold": (250, 214, 62),
    "redstone": (204, 22, 16),
    "lapis": (34, 72, 186),
    "diamond": (96, 230, 222),
    "emerald": (34, 204, 92),
}
_STEM: Color = (62, 128, 42)
# The discs of a flower's head: row, column and radius.
_ROUND, _CUP = [(6.5, 7, 3)], [(6, 7, 2.3), (3.5, 5.5, 1.2), (3.5, 8.5, 1.2)]
_FLOWERS: dict[str, tuple[Color, Color, Sequence[tuple[float, float, float]]]] = {  # petals, centre, head
    "poppy": ((214, 36, 34), (48, 22, 20), _ROUND),
    "dandelion": ((252, 226, 56), (236, 168, 32), _ROUND),
    "cornflower": ((78, 112, 236), (42, 56, 160), _ROUND),
    "pink_tulip": ((240, 176, 226), (226, 140, 200), _ROUND),
    "oxeye_daisy": ((244, 244, 240), (244, 200, 44), _ROUND),
    "red_tulip": ((226, 62, 44), (176, 40, 30), _CUP),
    "orange_tulip": ((244, 142, 40), (206, 104, 24), _CUP),
    "white_tulip": ((226, 236, 232), (190, 208, 200), _CUP),
    "allium": ((184, 112, 232), (150, 84, 204), [(4.5, 7, 3.6)]),
    "blue_orchid": ((48, 184, 244), (30, 140, 214), [(5, 5, 2), (7, 9, 2.3)]),
    "azure_bluet": ((214, 222, 244), (236, 228, 140), [(7, 7, 1.5), (9, 4, 1.5), (9, 10, 1.5)]),
    "lily_of_the_valley": ((252, 252, 252), _STEM, [(4, 8, 1.5), (7, 10, 1.5), (8, 4, 1.5), (11, 10, 1.2)]),
}
# The base colour of each speckled rock, and the colours of its grains.
_ROCKS: dict[str, tuple[Color, Color, Color]] = {
    "granite": ((152, 106, 88), (184, 136, 118), (116, 80, 66)),
    "diorite": ((192, 192, 194), (232, 232, 232), (128, 128, 132)),
    "andesite": ((134, 137, 135), (164, 168, 160), (108, 112, 114)),
}
_NOISE_TEXTURES: dict[str, tuple[Color, float]] = {  # colour, contrast
    "stone": ((127, 127, 129), 0.07),
    "bedrock": ((78, 78, 80), 0.42),
    "dirt": ((134, 97, 67), 0.13),
    "grass_top": ((104, 164, 66), 0.08),
    "sand": ((220, 208, 162), 0.04),
    "smooth_sandstone": ((224, 206, 148), 0.025),
    "gravel": ((134, 125, 122), 0.19),
    "clay": ((160, 167, 181), 0.035),
    "snow": ((242, 248, 250), 0.015),
    "pillow": ((226, 226, 220), 0.015),
    "cactus_top": ((98, 146, 54), 0.06),
    "obsidian": ((28, 19, 44), 0.36),
    "water": ((52, 104, 214), 0.06),
    "skin": ((206, 152, 118), 0.025),
    "pig": ((238, 160, 158), 0.03),
    "chicken": ((240, 240, 236), 0.03),
    "sheep": ((204, 176, 152), 0.04),
    "beak": ((232, 172, 56), 0.03),
    "wattle": ((208, 36, 36), 0.03),
    "horn": ((206, 202, 190), 0.03),
    "snout": ((214, 122, 128), 0.03),
    "cart": ((112, 116, 126), 0.05),
    "zombie": ((84, 132, 66), 0.07),
    "zombie_shirt": ((24, 156, 160), 0.05),
    "zombie_trousers": ((68, 60, 150), 0.05),
    "skeleton": ((192, 192, 186), 0.06),
    "spider": ((58, 48, 42), 0.16),
    "creeper": ((92, 178, 80), 0.22),
}
_ROWS, _COLUMNS = np.indices((16, 16))
_RING = np.maximum(abs(_ROWS - 7.5), abs(_COLUMNS - 7.5)).astype(int)  # 0 at the centre, 7 at the border


class _Canvas:
    """A texture under construction, with a random generator seeded by its name and `seed`."""

    def __init__(self, name: str, seed: int) -> None:
        self.rng = np.random.default_rng(zlib.crc32(name.encode()) + seed)
        self.pixels = np.zeros((16, 16, 4))

    def sample_noise(self, kernel_height: int = 1, kernel_width: int = 1) -> NDArray[np.float64]:
        """Return tileable noise of unit variance, box-blurred by `kernel_height` × `kernel_width` pixels."""
        white_noise = self.rng.standard_normal((16, 16))
        blurred = np.sum(
            [np.roll(white_noise, (y, x), (0, 1)) for y in range(kernel_height) for x in range(kernel_width)],
            axis=0,
        )
        return (blurred - blurred.mean()) / blurred.std()

    def paint_color(
        self, color: Color, contrast: float = 0.04, where: object = ..., grain: tuple[int, int] = (1, 2)
    ) -> None:
        tones = 1 + contrast * self.sample_noise(*grain).round()
        self.pixels[where] = np.dstack([tones[..., None] * color, np.full((16, 16), 255)])[where]  # type: ignore[call-overload]

    def scale_brightness(self, where: object, factor: float) -> None:
        self.pixels[where] *= (factor, factor, factor, 1)  # type: ignore[call-overload]

    def copy_texture(self, name: str) -> None:
        self.pixels[:] = get_texture(name)

    def build_joint_mask(self, height: int, length: int) -> NDArray[np.bool_]:
        """Return the mask of the joints between staggered bricks of `height` × `length` pixels."""
        return (_ROWS % height == height - 1) | (
            (_COLUMNS + _ROWS // height * (length // 2 + 1)) % length == 0
        )


def _paint_wood(canvas: _Canvas, wood: str, part: str) -> None:
    bark, grain, leaves = _WOODS[wood]
    match part:
        case "log":
            canvas.paint_color(bark, 0.04 if wood == "birch" else 0.15, grain=(6, 1))
            if wood == "birch":
                canvas.paint_color((58, 56, 50), where=canvas.sample_noise(1, 4) > 1.3)
        case "log_top":
            canvas.paint_color(grain)
            canvas.scale_brightness(_RING % 2 == 1, 0.86)
            canvas.paint_color(bark, 0.1, _RING == 7)
        case "leaves":
            canvas.paint_color(leaves, 0.17, grain=(1, 1))
            canvas.pixels[canvas.sample_noise(2, 1) > 0.9, 3] = 0
        case "planks":
            canvas.paint_color(grain, 0.05, grain=(1, 5))
            canvas.scale_brightness(canvas.build_joint_mask(4, 16), 0.7)
        case "door" | "door_upper":
            canvas.paint_color(grain, 0.04, grain=(5, 1))
            panes = (abs(abs(_COLUMNS - 7.5) - 3) < 2) & (abs(abs(_ROWS - 7.5) - 3) < 2)
            canvas.scale_brightness(panes | (_COLUMNS % 15 == 0), 0.68)
            if part == "door_upper":
                canvas.paint_color((176, 208, 226), where=panes)
                canvas.paint_color((70, 70, 76), where=np.s_[14:, 12:14])
        case "sapling":
            canvas.paint_color(bark, where=np.s_[8:, 7:9])
            canvas.paint_color(leaves, 0.2, np.hypot(_ROWS - 6, _COLUMNS - 7.5) + canvas.sample_noise() < 4.5)


def _paint_station(canvas: _Canvas, name: str) -> None:
    if name.startswith("crafting_table"):
        canvas.copy_texture("oak_planks")
        if name.endswith("top"):
            canvas.paint_color((178, 110, 58), where=_RING < 6)
            canvas.scale_brightness(
                ((_ROWS % 4 == 2) | (_COLUMNS % 4 == 2)) & (_RING < 6) | (_RING == 7), 0.5
            )
        else:
            canvas.scale_brightness((_ROWS < 3) | (abs(_COLUMNS - 7.5) > 6) | (abs(_COLUMNS - 7.5) < 1), 0.45)
            canvas.paint_color((200, 202, 208), where=np.s_[6:12, 3:5])
            canvas.paint_color((200, 202, 208), where=np.s_[5:7, 10:13])
    elif name.startswith("furnace"):
        canvas.paint_color((112, 112, 114), 0.1, grain=(2, 2))
        canvas.scale_brightness(_RING == 7, 0.62)
        canvas.scale_brightness(np.s_[8, 1:15], 1.4)
        if name != "furnace":
            canvas.paint_color((30, 30, 32), where=np.s_[3:6, 4:12])
            canvas.paint_color(
                (250, 150, 30) if name == "furnace_lit" else (30, 30, 32), 0.2, np.s_[10:14, 3:13]
            )
    else:
        canvas.paint_color((170, 116, 40), 0.06, grain=(1, 5))
        canvas.scale_brightness((_RING >= 6) | ((-1 if name == "chest_top" else 6) == _ROWS), 0.4)
        if name == "chest_front":
            canvas.paint_color((212, 212, 216), where=np.s_[5:9, 7:9])


# Each face's feature colour, and the top, bottom, left and right of the features on its left half.
_MONSTER_FACES: dict[str, tuple[Color, list[tuple[int, int, int, int]]]] = {
    "zombie": ((20, 28, 20), [(7, 9, 2, 6), (12, 13, 5, 8)]),
    "skeleton": ((52, 52, 54), [(6, 10, 2, 6), (10, 11, 7, 8), (12, 14, 3, 8)]),
    "spider": ((204, 24, 28), [(7, 10, 4, 7), (4, 6, 1, 4)]),
    "creeper": ((14, 22, 14), [(3, 7, 2, 6), (9, 12, 5, 8), (11, 15, 3, 6)]),
}


def _paint_face(canvas: _Canvas, animal: str) -> None:
    canvas.copy_texture(animal)
    if animal in _MONSTER_FACES:
        color, features = _MONSTER_FACES[animal]
        for top, bottom, left, right in features:
            canvas.paint_color(color, where=np.s_[top:bottom, left:right])
            canvas.paint_color(color, where=np.s_[top:bottom, 16 - right : 16 - left])
        return
    if animal == "cow":
        canvas.paint_color((74, 54, 38))
        canvas.paint_color((228, 224, 216), where=np.s_[:7, 6:10])
        canvas.paint_color((186, 168, 160), where=np.s_[11:, 4:12])
    for white, pupil in ((2, 0), (12, 14)):
        canvas.paint_color((250, 250, 250), 0, np.s_[5:8, white : white + 2])
        canvas.paint_color((16, 16, 18), 0, np.s_[5:8, pupil : pupil + 2])
    if animal == "sheep":
        canvas.paint_color((232, 160, 164), where=np.s_[11:, 6:10])


def _paint_special_texture(canvas: _Canvas, name: str) -> None:
    match name:
        case "grass_side":
            canvas.copy_texture("dirt")
            canvas.paint_color(_NOISE_TEXTURES["grass_top"][0], 0.08, canvas.rng.integers(2, 5, 16) > _ROWS)
        case "cobblestone":
            canvas.paint_color((134, 134, 136), 0.11, grain=(3, 3))
            canvas.scale_brightness(abs(canvas.sample_noise(4, 4)) < 0.35, 0.62)
        case "smooth_stone":
            canvas.paint_color((162, 162, 164), 0.02)
            canvas.scale_brightness(_RING == 7, 0.78)
        case "stone_bricks":
            canvas.copy_texture("stone")
            canvas.scale_brightness(canvas.build_joint_mask(8, 16), 0.66)
        case "bricks":
            canvas.paint_color((154, 82, 64), 0.08)
            canvas.paint_color((172, 160, 152), where=canvas.build_joint_mask(4, 8))
        case "sandstone":
            canvas.paint_color(_NOISE_TEXTURES["smooth_sandstone"][0], 0.04, grain=(1, 6))
            canvas.scale_brightness((_ROWS == 3) | (_ROWS > 3) & canvas.build_joint_mask(4, 8), 0.86)
        case "cut_sandstone":
            canvas.copy_texture("smooth_sandstone")
            canvas.scale_brightness((_ROWS % 8 == 7) | (_COLUMNS % 15 == 0), 0.8)
        case "glass":
            canvas.paint_color((206, 232, 238), where=(_RING == 7) | (_ROWS + _COLUMNS == 8) & (_RING < 6))
        case "lava":
            canvas.paint_color((222, 92, 16), 0.07, grain=(3, 3))
            canvas.paint_color((252, 184, 52), 0.06, canvas.sample_noise(3, 3) > 0.8)
        case "fire":
            tips = canvas.rng.integers(0, 9, 16)
            canvas.paint_color((238, 110, 18), 0.08, tips <= _ROWS)
            canvas.paint_color((254, 216, 84), 0.05, tips + 6 <= _ROWS)
        case "torch":
            canvas.paint_color((126, 96, 54), where=np.s_[8:, 7:9])
            canvas.paint_color((255, 214, 92), where=np.s_[6:8, 7:9])
        case "grass":
            blades = (canvas.rng.integers(4, 12, 16) <= _ROWS) & ((_COLUMNS + _ROWS // 7) % 2 == 0)
            canvas.paint_color((96, 156, 60), 0.11, blades & (abs(_COLUMNS - 7.5) < 7), grain=(4, 1))
        case "fern":
            fronds = (abs(_COLUMNS - 7.5) < (_ROWS - 1) / 2) & ((_ROWS + abs(_COLUMNS - 7.5)) % 3 < 2)
            canvas.paint_color((66, 126, 58), 0.11, fronds)
        case "dead_bush":
            branches = np.isin(abs(_COLUMNS - 7) + _ROWS, (7, 12)) & (_ROWS > 3) & (_COLUMNS < 14)
            canvas.paint_color((130, 88, 40), 0.12, branches | (_COLUMNS == 7) & (_ROWS > 4))
        case "sugar_cane":
            stalks = (_COLUMNS % 5 > 1) & (_COLUMNS % 5 < 4)
            canvas.paint_color((152, 202, 104), 0.05, stalks, grain=(4, 1))
            canvas.paint_color((104, 150, 66), where=stalks & ((_ROWS + _COLUMNS // 5 * 3) % 8 == 0))
        case "cactus":
            canvas.paint_color((76, 128, 42), 0.06, grain=(6, 1))
            canvas.scale_brightness(_COLUMNS % 4 == 1, 0.7)
            canvas.paint_color((214, 212, 160), where=(_COLUMNS % 4 == 3) & ((_ROWS + _COLUMNS) % 5 == 0))
        case "cobweb":
            spokes = (_ROWS == _COLUMNS) | (_ROWS + _COLUMNS == 15) | (_ROWS == 7) | (_COLUMNS == 7)
            rings = np.isin(np.hypot(_ROWS - 7.5, _COLUMNS - 7.5).astype(int), (3, 6))
            canvas.paint_color((228, 232, 236), where=spokes | rings)
        case "rail":
            canvas.paint_color((112, 86, 50), 0.08, (_ROWS % 4 // 2 == 0) & (_COLUMNS % 15 != 0))
            canvas.paint_color((176, 178, 184), where=abs(abs(_COLUMNS - 7.5) - 5) < 1)
        case "cow":
            canvas.paint_color((74, 54, 38), 0.06)
            canvas.paint_color((228, 224, 216), where=canvas.sample_noise(6, 6) > 0.7)
        case _:
            raise KeyError(name)


@cache
def get_texture(name: str) -> Texture:
    """Return the cached texture called `name`. Raise `KeyError` if there is none."""
    return paint_texture(name, seed=0)


def paint_texture(name: str, seed: int) -> Texture:
    """Return the texture `name` with the noise of `seed`. Raise `KeyError` if there is none."""
    canvas = _Canvas(name, seed)
    stem, _, part = name.rpartition("_")
    if name in _NOISE_TEXTURES:
        canvas.paint_color(*_NOISE_TEXTURES[name])
    elif wood := next((wood for wood in _WOODS if name.startswith(f"{wood}_")), None):
        _paint_wood(canvas, wood, name.removeprefix(f"{wood}_"))
    elif name.startswith(("crafting_table", "furnace", "chest")):
        _paint_station(canvas, name)
    elif name in _ROCKS:
        base, *grains = _ROCKS[name]
        canvas.paint_color(base)
        for grain in grains:
            canvas.paint_color(grain, where=canvas.sample_noise(2, 2) > 0.85)
    elif name in _FLOWERS:
        petals, centre, head = _FLOWERS[name]
        canvas.paint_color(
            _STEM, 0.1, (_ROWS > 7) & (_COLUMNS // 2 == 3) | (_ROWS > 10) & (abs(_COLUMNS - 7) == 15 - _ROWS)
        )
        for row, column, radius in head:
            canvas.paint_color(petals, 0.06, np.hypot(_ROWS - row, _COLUMNS - column) < radius)
        canvas.paint_color(centre, where=np.s_[6:8, 7:8])
    elif part == "ore":
        canvas.copy_texture("stone")
        ore_mask = (canvas.sample_noise(2, 3) > 0.75) & (_RING < 7)
        canvas.scale_brightness(np.roll(ore_mask, 1, axis=0), 0.75)
        canvas.paint_color(_MINERALS[stem], 0.1, ore_mask)
    elif part == "block":
        canvas.paint_color((222, 222, 224) if stem == "iron" else _MINERALS[stem], 0.035, grain=(1, 6))
        canvas.scale_brightness(_RING == 7, 0.78)
        canvas.scale_brightness(_RING == 6, 1.1)
    elif part == "wool":
        canvas.paint_color(DYES[stem], 0.035, grain=(2, 2))
    elif part == "face":
        _paint_face(canvas, stem)
    else:
        _paint_special_texture(canvas, name)
    return canvas.pixels.clip(0, 255).astype(np.uint8)


def get_face_texture_names(block: str) -> tuple[str, str, str, str]:
    """Return the texture names of the top, sides, front and bottom of `block`."""
    if block.endswith("_log"):
        return f"{block}_top", block, block, f"{block}_top"
    return {
        "grass_block": ("grass_top", "grass_side", "grass_side", "dirt"),
        "snow_block": ("snow", "snow", "snow", "snow"),
        "cactus": ("cactus_top", "cactus", "cactus", "cactus_top"),
        "sandstone": ("smooth_sandstone", "sandstone", "sandstone", "smooth_sandstone"),
        "cut_sandstone": ("smooth_sandstone", "cut_sandstone", "cut_sandstone", "smooth_sandstone"),
        "crafting_table": ("crafting_table_top", "crafting_table", "crafting_table", "oak_planks"),
        "furnace": ("smooth_stone", "furnace", "furnace_front", "smooth_stone"),
        "chest": ("chest_top", "chest", "chest_front", "chest_top"),
    }.get(block, (block, block, block, block))


def get_icon_faces(name: str) -> tuple[Texture, Texture, Texture] | None:
    """Return the top, side and front textures of block `name`, or None if it is not box-shaped."""
    if BLOCK_SHAPES.get(name) not in (BlockShape.CUBE, BlockShape.CHEST, BlockShape.COLUMN):
        return None
    top, side, front, _ = get_face_texture_names(name)
    return get_texture(top), get_texture(side), get_texture(front)


def get_flat_icon(name: str) -> Texture | None:
    """Return the texture of a flat block `name`, which is also its icon, or else None."""
    is_flat = BLOCK_SHAPES.get(name) in (BlockShape.PLANT, BlockShape.RAIL, BlockShape.LAYER)
    return get_texture(name) if is_flat else None
