"""Image compositing for the HUD and the screens."""

import colorsys
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import Frame, ItemStack
from rocket_agent.rules import get_durability
from rocket_agent.worlds.voxel.graphics.sprites import Colour, RgbaImage, get_item_sprite, load_sprite_data

IconRenderer: TypeAlias = Callable[[str], RgbaImage]  # of an item

WHITE, SHADOW, BLACK = (255, 255, 255), (63, 63, 63), (0, 0, 0)


def create_image(width: int, height: int) -> RgbaImage:
    """Return a transparent RGBA image of `width` by `height` pixels."""
    return np.zeros((height, width, 4), np.uint8)


def fill_rectangle(
    canvas: RgbaImage, x: int, y: int, width: int, height: int, colour: Colour, alpha: int = 255
) -> None:
    """Set the `width` by `height` pixels of `canvas` at (`x`, `y`) to `colour` and `alpha`."""
    canvas[y : y + height, x : x + width] = (*colour, alpha)


def blit_image(canvas: NDArray[np.uint8], image: RgbaImage, x: int, y: int) -> None:
    """Copy the non-transparent pixels of `image` to (`x`, `y`) of `canvas`, clipped to its bounds."""
    height, width, channel_count = canvas.shape
    if x >= width or y >= height or x + image.shape[1] <= 0 or y + image.shape[0] <= 0:
        return
    target = canvas[max(y, 0) : y + image.shape[0], max(x, 0) : x + image.shape[1]]
    source = image[max(-y, 0) :, max(-x, 0) :][: target.shape[0], : target.shape[1]]
    np.copyto(target, source[..., :channel_count], where=source[..., 3:] > 0)


class Layer:
    """A translucent `image` at (`x`, `y`), premultiplied for blending onto many frames."""

    def __init__(self, image: RgbaImage, x: int, y: int) -> None:
        alpha = np.repeat(image[..., 3:], 3, axis=2)
        self._colour = (image[..., :3] * (alpha / 255)).round().astype(np.uint8)
        self._transparency = 255 - alpha
        self._area = np.s_[y : y + image.shape[0], x : x + image.shape[1]]

    def blend_onto(self, frame: Frame) -> None:
        """Alpha-blend this layer onto `frame` in place."""
        background = cv2.multiply(frame[self._area], self._transparency, scale=1 / 255)
        frame[self._area] = cv2.add(background, self._colour)


@cache
def render_text(text: str, colour: Colour) -> RgbaImage:
    """Return `text` in `colour` as an RGBA image with a transparent background."""
    glyphs = [np.pad(get_glyph(character), ((0, 0), (0, 1))) for character in text]
    return np.where(np.hstack(glyphs)[..., None], (*colour, 255), 0).astype(np.uint8)


def get_glyph(character: str) -> NDArray[np.bool_]:
    """Return the boolean bitmap of `character`."""
    return np.array(
        [[pixel == "#" for pixel in row] for row in load_sprite_data()["font"][character].split()]
    )


@lru_cache(maxsize=1024)
def render_stack_icon(stack: ItemStack, render_icon: IconRenderer = get_item_sprite) -> RgbaImage:
    """Return the icon of `stack`, from `render_icon`, with its count or durability bar.

    The count's shadow makes it 17 px square.
    """
    image = create_image(17, 17)
    blit_image(image, render_icon(stack.item), 0, 0)
    if stack.damage and (max_durability := get_durability(stack.item)):
        durability_fraction = 1 - stack.damage / max_durability
        red, green, blue = (
            round(255 * channel) for channel in colorsys.hsv_to_rgb(durability_fraction / 3, 1, 1)
        )
        fill_rectangle(image, 2, 13, 13, 2, BLACK)
        fill_rectangle(image, 2, 13, round(13 * durability_fraction), 1, (red, green, blue))
    if stack.quantity > 1:
        for offset, colour in ((1, SHADOW), (0, WHITE)):
            digits = render_text(str(stack.quantity), colour)
            blit_image(image, digits, 17 - digits.shape[1] + offset, 9 + offset)
    return image
