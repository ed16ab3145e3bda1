"""Draws the agent's mask, point and caption. Every function returns a new frame."""

import textwrap
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from rocket_agent.game import Frame, Interaction, Mask, Point

INTERACTION_COLOURS: dict[Interaction | None, tuple[int, int, int]] = {
    Interaction.HUNT: (255, 72, 72),
    Interaction.MINE: (255, 184, 28),
    Interaction.USE: (40, 208, 255),
    Interaction.CRAFT: (190, 120, 255),
    Interaction.SWITCH: (128, 255, 96),
    Interaction.APPROACH: (255, 96, 200),
    None: (235, 235, 235),
}
MASK_OPACITY = 0.35
MARGIN = 8
MAX_CAPTION_LENGTH = 84
_BACKGROUND_COLOUR = (16, 18, 24)


def annotate_frame(
    frame: Frame,
    *,
    mask: Mask | None = None,
    interaction: Interaction | None = None,
    point: Point | None = None,
    caption: str = "",
) -> Frame:
    """Return `frame` with `mask` and `point` in the colour of `interaction`, and `caption` at top left."""
    canvas = draw_mask(frame, mask, interaction)
    if point is not None:
        centre = round(point[0]), round(point[1])
        for radius, colour in (
            (8, _BACKGROUND_COLOUR),
            (7, (255, 255, 255)),
            (5, INTERACTION_COLOURS[interaction]),
        ):
            cv2.circle(canvas, centre, radius, colour, cv2.FILLED, cv2.LINE_AA)
    if caption:
        colours, opacity = _render_label(caption, interaction)
        label_region = canvas[MARGIN:, MARGIN:][: opacity.shape[0], : opacity.shape[1]]
        visible_region = np.s_[: label_region.shape[0], : label_region.shape[1]]
        label_region[:] = cv2.blendLinear(
            label_region, colours[visible_region], 1 - opacity[visible_region], opacity[visible_region]
        )
    return canvas


def draw_mask(frame: Frame, mask: Mask | None, interaction: Interaction | None = None) -> Frame:
    """Return `frame` with `mask` tinted and outlined in the colour of `interaction`."""
    canvas = frame.copy()
    if mask is None or not mask.any():
        return canvas
    colour, binary_mask = INTERACTION_COLOURS[interaction], mask.astype(np.uint8)
    x, y, width, height = cv2.boundingRect(binary_mask)
    box = np.s_[y : y + height, x : x + width]
    tint = np.column_stack([np.eye(3) * (1 - MASK_OPACITY), np.multiply(colour, MASK_OPACITY)])
    cv2.copyTo(cv2.transform(canvas[box], tint), binary_mask[box], canvas[box])
    outlines, _ = cv2.findContours(binary_mask[box], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
    cv2.drawContours(canvas, outlines, -1, colour, 2)
    return canvas


@lru_cache(maxsize=16)  # consecutive frames usually share a caption
def _render_label(caption: str, interaction: Interaction | None) -> tuple[Frame, NDArray[np.float32]]:
    """Return the RGB pixels and the opacity of a rounded label with a coloured dot and `caption`."""
    scale = 3  # supersampling factor, for anti-aliasing
    font = ImageFont.load_default(13 * scale)
    text = textwrap.shorten(caption, MAX_CAPTION_LENGTH, placeholder="...")
    height = 22 * scale
    width = (round(font.getlength(text) / scale) + 32) * scale
    image = Image.new("RGBA", (width, height), (*_BACKGROUND_COLOUR, 0))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, width - 1, height - 1), height / 2, (*_BACKGROUND_COLOUR, 200))
    draw.circle((12 * scale, height / 2), 4 * scale, INTERACTION_COLOURS[interaction])
    draw.text((22 * scale, height / 2), text, "white", font, anchor="lm")
    pixels = np.asarray(image.reduce(scale))
    return np.ascontiguousarray(pixels[..., :3]), pixels[..., 3] / np.float32(255)
