"""Renders an open screen over the 3D image."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from rocket_agent.game import Box, Frame, ItemStack, Point
from rocket_agent.rules import SMELTING_TICKS
from rocket_agent.rules.screens import (
    FURNACE,
    FURNACE_FUEL,
    INVENTORY,
    MAIN_INVENTORY,
    PANEL_GREY,
    SLOT_GREY,
    Layout,
)
from rocket_agent.worlds.voxel.graphics.sprites import RgbaImage, render_sprite
from rocket_agent.worlds.voxel.screens.compositing import (
    BLACK,
    WHITE,
    blit_image,
    create_image,
    fill_rectangle,
    render_stack_icon,
    render_text,
)
from rocket_agent.worlds.voxel.screens.containers import Furnace
from rocket_agent.worlds.voxel.screens.screens import Screens

BORDER_COLOUR, TEXT_COLOUR = (85, 85, 85), (64, 64, 64)
TITLES = {"inventory": "Crafting", "crafting_table": "Crafting", "furnace": "Furnace", "chest": "Chest"}
ARROW_LENGTH = 22
FLAME_POSITION: Point = (FURNACE.centres[FURNACE_FUEL][0] - 7, FURNACE.centres[FURNACE_FUEL][1] - 25)


class ScreenCapture(NamedTuple):
    """The contents of an open screen at one tick."""

    layout: Layout
    stacks: list[ItemStack | None]  # by slot index
    carried: ItemStack | None
    cursor: tuple[float, float]
    dragged_slots: tuple[int, ...]
    furnace: Furnace | None


def capture_screen(screens: Screens) -> ScreenCapture | None:
    """Copy what `draw_screen` needs from `screens`. Return None if no screen is open."""
    menu, mouse = screens.menu, screens.mouse
    if menu is None:
        return None
    stacks = [menu[slot] for slot in range(len(menu.layout.centres))]
    furnace = replace(menu.container, slots=[]) if isinstance(menu.container, Furnace) else None
    return ScreenCapture(
        menu.layout, stacks, menu.carried, (mouse.x, mouse.y), (*mouse.dragged_slots,), furnace
    )


def draw_screen(frame: Frame, screen: ScreenCapture) -> None:
    """Darken `frame` and draw `screen` over it, in place."""
    cv2.convertScaleAbs(frame, frame, alpha=0.25, beta=12)
    _draw_contents(frame, screen, 0, 0)


def render_screen_crop(screen: ScreenCapture, box: Box) -> Frame | None:
    """Return the frame's pixels in `box`, or None unless the opaque part of the panel covers `box`."""
    left, top, right, bottom = box
    panel_left, panel_top, panel_right, panel_bottom = screen.layout.panel
    if not (panel_left < left < right < panel_right and panel_top < top < bottom < panel_bottom):
        return None
    crop = np.zeros((bottom - top, right - left, 3), np.uint8)
    _draw_contents(crop, screen, left, top)
    return crop


def _draw_contents(image: Frame, screen: ScreenCapture, left: int, top: int) -> None:
    """Draw `screen` on `image`, whose top left pixel is at (`left`, `top`) of the frame."""
    layout = screen.layout
    blit_image(image, _render_panel(layout), layout.panel[0] - left, layout.panel[1] - top)
    if screen.furnace:
        _draw_progress(image, screen.furnace, left, top)
    highlighted = {layout.find_slot(*screen.cursor), *screen.dragged_slots}
    for slot, (centre_x, centre_y) in enumerate(layout.centres):
        x, y = centre_x - 8 - left, centre_y - 8 - top
        if stack := screen.stacks[slot]:
            blit_image(image, render_stack_icon(stack), x, y)
        if slot in highlighted:
            icon_area = image[max(y, 0) : max(y + 16, 0), max(x, 0) : max(x + 16, 0)]
            icon_area[:] = icon_area // 2 + 128
    x, y = int(screen.cursor[0]) - left, int(screen.cursor[1]) - top
    if screen.carried:
        blit_image(image, render_stack_icon(screen.carried), x - 8, y - 8)
    blit_image(image, render_sprite("cursor", WHITE), x, y)


def _draw_progress(image: Frame, furnace: Furnace, left: int, top: int) -> None:
    if furnace.is_lit:
        flame = render_sprite("flame", (255, 150, 30))
        hidden_rows = (
            len(flame) - 1 - (len(flame) - 1) * furnace.remaining_burn_ticks // furnace.total_burn_ticks
        )
        blit_image(
            image, flame[hidden_rows:], FLAME_POSITION[0] - left, FLAME_POSITION[1] + hidden_rows - top
        )
    arrow = _get_arrow_mask(ARROW_LENGTH)[:, : ARROW_LENGTH * furnace.progress // SMELTING_TICKS]
    x, y = FURNACE.centres[FURNACE.result_slot]
    blit_image(image, arrow * np.uint8(255), x - 44 - left, y - 7 - top)


@cache
def _get_arrow_mask(length: int) -> RgbaImage:
    """Return a right-pointing arrow, 15 px tall and `length` wide, as an RGBA array of zeros and ones."""
    row_offsets, tip_distances = abs(np.arange(-7, 8))[:, None], np.arange(length)[::-1]
    return np.repeat(
        np.where(tip_distances < 8, row_offsets <= tip_distances, row_offsets <= 1)[..., None], 4, axis=2
    ).astype(np.uint8)


@cache
def _render_panel(layout: Layout) -> RgbaImage:
    """Return the static parts of the screen with `layout`."""
    left, top, right, bottom = layout.panel
    image = _render_panel_background(right - left, bottom - top)
    for slot, (x, y) in enumerate(layout.centres):
        size = 26 if slot == layout.result_slot and layout is not INVENTORY else 18
        _draw_inset(image, x - left - size // 2, y - top - size // 2, size, size)
    if layout.result:
        length, gap = (16, 27) if layout is INVENTORY else (ARROW_LENGTH, 44 if layout is FURNACE else 41)
        arrow = _get_arrow_mask(length) * np.array((*SLOT_GREY, 255), np.uint8)
        blit_image(image, arrow, layout.result[0] - left - gap, layout.result[1] - top - 7)
    title = render_text(TITLES[layout.name], TEXT_COLOUR)
    title_x = (right - left - title.shape[1]) // 2 if layout is FURNACE else layout.inputs[0][0] - left - 8
    blit_image(image, title, title_x, 6)
    if layout is INVENTORY:
        _draw_inset(image, 25, 7, 51, 72)
        fill_rectangle(image, 26, 8, 49, 70, (30, 34, 42))
        blit_image(image, render_sprite("player", (214, 96, 52)).repeat(3, axis=0).repeat(3, axis=1), 32, 10)
    else:
        blit_image(
            image, render_text("Inventory", TEXT_COLOUR), 8, layout.centres[MAIN_INVENTORY[0]][1] - top - 19
        )
    if layout is FURNACE:
        flame = render_sprite("flame", SLOT_GREY)[..., 3:] // 255 * np.array((*SLOT_GREY, 255), np.uint8)
        blit_image(image, flame, FLAME_POSITION[0] - left, FLAME_POSITION[1] - top)
    return image


def _render_panel_background(width: int, height: int) -> RgbaImage:
    """Return a raised panel with clipped corners."""
    image = create_image(width, height)
    fill_rectangle(image, 1, 0, width - 2, height, BLACK)
    fill_rectangle(image, 0, 1, width, height - 2, BLACK)
    fill_rectangle(image, 1, 1, width - 2, height - 2, PANEL_GREY)
    fill_rectangle(image, 1, 1, width - 4, height - 4, WHITE)
    fill_rectangle(image, 3, 3, width - 4, height - 4, BORDER_COLOUR)
    fill_rectangle(image, 3, 3, width - 6, height - 6, PANEL_GREY)
    return image


def _draw_inset(image: RgbaImage, x: int, y: int, width: int, height: int) -> None:
    """Draw a recessed rectangle, such as a slot's background."""
    fill_rectangle(image, x, y, width, height, SLOT_GREY)
    fill_rectangle(image, x, y, width - 1, height - 1, (55, 55, 55))
    fill_rectangle(image, x + 1, y + 1, width - 1, height - 1, WHITE)
    fill_rectangle(image, x + 1, y + 1, width - 2, height - 2, SLOT_GREY)
