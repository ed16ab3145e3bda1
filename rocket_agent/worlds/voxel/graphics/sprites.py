"""Item icons and HUD sprites, rendered from the shapes in `sprites.yaml`."""

import colorsys
import zlib
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any, TypeAlias

import numpy as np
import yaml
from numpy.typing import NDArray

from rocket_agent.rules import BLOCKS
from rocket_agent.worlds.voxel.graphics.textures import get_flat_icon, get_icon_faces

RgbaImage: TypeAlias = NDArray[np.uint8]  # height × width × RGBA
Colour: TypeAlias = tuple[int, int, int]

SIZE = 16
# For each shade of a material: the factor on its colour, and the white that is added.
SHADES = {"-": (0.72, 0), "o": (1.0, 0), "+": (0.75, 64), "*": (0.35, 166)}
OUTLINE_BRIGHTNESS = 0.36  # relative to the adjacent pixel
# Each visible face of a cube: its top left corner, its right and down edges, and its brightness.
CUBE_FACES = (
    ((8, 0), (7, 4), (-7, 4), 1.0),
    ((8, 8), (7, -4), (0, 8), 0.62),
    ((1, 4), (7, 4), (0, 8), 0.82),
)


@cache
def load_sprite_data() -> dict[str, Any]:
    """Return the parsed contents of sprites.yaml."""
    return yaml.safe_load(files(__package__).joinpath("sprites.yaml").read_text("utf-8"))


@cache
def get_item_sprite(item: str) -> RgbaImage:
    """Return the 16 px icon of `item`. The array is cached, so callers must not modify it."""
    if (faces := get_icon_faces(item)) is not None:
        return render_cube_icon(*faces)
    for pattern, shape in load_sprite_data()["items"].items():
        if any(fnmatchcase(item, name) for name in pattern.split()):
            return _pad_to_icon_size(render_sprite(shape, _get_material_colour(item)))
    if (flat := get_flat_icon(item)) is not None:
        return flat
    if item in BLOCKS:
        face = (
            render_sprite("tile", _get_material_colour(item))[1:-1, 1:-1].repeat(2, axis=0).repeat(2, axis=1)
        )
        return render_cube_icon(face, face, face)
    return _pad_to_icon_size(render_sprite("pouch", _get_material_colour(item)))


@cache
def render_sprite(shape: str, material: Colour) -> RgbaImage:
    """Return `shape` in the colour `material`, with a dark outline. The array is cached."""
    palette = {key: (*colour, 255) for key, colour in load_sprite_data()["palette"].items()}
    for key, (fraction, white) in SHADES.items():
        palette[key] = (*(int(part * fraction + white) for part in material), 255)
    palette["."] = (0, 0, 0, 0)
    pixels = [[palette[key] for key in row] for row in load_sprite_data()["shapes"][shape].split()]
    interior = np.pad(np.array(pixels, np.uint8), ((1, 1), (1, 1), (0, 0)))
    image = interior.copy()
    for step, axis in ((1, 0), (1, 1), (-1, 0), (-1, 1)):
        shifted = np.roll(interior, step, axis)
        edge = (image[..., 3] == 0) & (shifted[..., 3] > 0)
        image[edge] = shifted[edge] * (OUTLINE_BRIGHTNESS, OUTLINE_BRIGHTNESS, OUTLINE_BRIGHTNESS, 1)
    return image


def _get_material_colour(item: str) -> Colour:
    """Return the colour of the first material in the name `item`, or else one derived from its hash."""
    for words, (red, green, blue) in load_sprite_data()["materials"].items():
        if any(f"_{word}_" in f"_{item}_" for word in words.split()):
            return red, green, blue
    hue = zlib.crc32(item.encode()) % 360 / 360
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.35, 0.72))
    return red, green, blue


def _pad_to_icon_size(image: RgbaImage) -> RgbaImage:
    margins = [((SIZE - side) // 2, (SIZE - side + 1) // 2) for side in image.shape[:2]]
    return np.pad(image, (*margins, (0, 0)))


def render_cube_icon(top: RgbaImage, side: RgbaImage, front: RgbaImage) -> RgbaImage:
    """Return an isometric icon of a block with the textures `top`, `side` and `front`."""
    icon = np.zeros((SIZE, SIZE, 4), np.uint8)
    pixels = np.stack(np.meshgrid(np.arange(SIZE), np.arange(SIZE)), axis=-1) + 0.5
    for texture, (corner, right, down, light) in zip((top, side, front), CUBE_FACES, strict=True):
        texture_coordinates = (pixels - corner) @ np.linalg.inv([right, down])
        inside = ((texture_coordinates >= 0) & (texture_coordinates < 1)).all(axis=-1)
        columns, rows = (texture_coordinates[inside] * SIZE).astype(int).T
        icon[inside] = texture[rows, columns] * (light, light, light, 1)
    return icon
