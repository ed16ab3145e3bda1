"""The crosshair, hotbar, hearts, food and armor, at Minecraft's positions for GUI scale 1."""

import math
from functools import lru_cache

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, HOTBAR_SLOTS, MAX_FOOD, Frame, ItemStack
from rocket_agent.rules.screens import HOTBAR_LEFT, HOTBAR_PITCH, HOTBAR_TOP, ICON_SIZE, get_hotbar_icon_box
from rocket_agent.rules.survival import ARMOR
from rocket_agent.worlds.voxel.graphics.sprites import Colour, RgbaImage, get_item_sprite, render_sprite
from rocket_agent.worlds.voxel.screens.compositing import (
    BLACK,
    IconRenderer,
    Layer,
    blit_image,
    create_image,
    fill_rectangle,
    render_stack_icon,
)
from rocket_agent.worlds.voxel.screens.inventory import Inventory

# The status layer's position in the frame: the hotbar, its border, and the status bars above it.
LEFT, TOP = HOTBAR_LEFT - 2, HOTBAR_TOP - 28
WIDTH, HEIGHT = FRAME_WIDTH - 2 * LEFT, FRAME_HEIGHT - TOP


def draw_hud(
    frame: Frame,
    inventory: Inventory,
    health: float,
    food: int = MAX_FOOD,
    render_icon: IconRenderer = get_item_sprite,
) -> None:
    """Draw the crosshair, the hotbar and armor of `inventory`, `health` and `food` on `frame`, in place.

    `render_icon` returns the icon of an item.
    """
    _draw_crosshair(frame)
    armor_points = sum(ARMOR[stack.item].points for stack in inventory.armor if stack)
    _get_status_layer(
        tuple(inventory.slots[:HOTBAR_SLOTS]),
        inventory.selected,
        math.ceil(health),
        food,
        armor_points,
        render_icon,
    ).blend_onto(frame)


def _draw_crosshair(frame: Frame) -> None:
    x, y = FRAME_WIDTH // 2 - 1, FRAME_HEIGHT // 2 - 1
    frame[y, x - 4 : x + 5] ^= 255
    frame[y - 4 : y + 5, x] ^= 255
    frame[y, x] ^= 255  # the centre pixel was inverted twice


@lru_cache(maxsize=32)
def _get_status_layer(
    hotbar: tuple[ItemStack | None, ...],
    selected: int,
    half_hearts: int,
    food: int,
    armor_points: int,
    render_icon: IconRenderer,
) -> Layer:
    image = create_image(WIDTH, HEIGHT)
    _paint_status_bars(image, half_hearts, food, armor_points)
    _paint_hotbar(image, hotbar, selected, render_icon)
    return Layer(image, LEFT, TOP)


def _paint_hotbar(
    image: RgbaImage, hotbar: tuple[ItemStack | None, ...], selected: int, render_icon: IconRenderer
) -> None:
    fill_rectangle(image, 1, HOTBAR_TOP - TOP - 1, WIDTH - 2, HOTBAR_PITCH + 2, BLACK, alpha=210)
    icons = [(left - LEFT, top - TOP) for left, top, _, _ in map(get_hotbar_icon_box, range(HOTBAR_SLOTS))]
    for x, y in icons:
        fill_rectangle(image, x - 2, y - 2, HOTBAR_PITCH, HOTBAR_PITCH, (92, 92, 92))
        fill_rectangle(image, x - 2, y - 2, HOTBAR_PITCH - 1, HOTBAR_PITCH - 1, (146, 146, 146))
        fill_rectangle(image, x, y, ICON_SIZE, ICON_SIZE, (28, 28, 24), alpha=165)
    x, y = icons[selected]
    fill_rectangle(image, x - 4, y - 4, 24, 23, BLACK)
    fill_rectangle(image, x - 3, y - 3, 22, 22, (236, 242, 234))
    fill_rectangle(image, x - 1, y - 1, 18, 18, (150, 164, 148))
    fill_rectangle(image, x, y, ICON_SIZE, ICON_SIZE, (28, 28, 24), alpha=165)
    for stack, (x, y) in zip(hotbar, icons, strict=True):
        if stack:
            blit_image(image, render_stack_icon(stack, render_icon), x, y)


def _paint_status_bars(image: RgbaImage, half_hearts: int, food: int, armor_points: int) -> None:
    """Paint armor, hearts, food and the experience bar, which is always empty."""
    if armor_points:
        _paint_icon_row(image, "armor_point", (206, 208, 216), armor_points, 0)
    _paint_icon_row(image, "heart", (226, 32, 38), half_hearts, 10)
    _paint_icon_row(image, "drumstick", (186, 104, 50), food, 10, is_right_aligned=True)
    fill_rectangle(image, 1, 20, WIDTH - 2, 5, (10, 14, 10))
    for x in range(2, WIDTH - 2, 10):
        fill_rectangle(image, x, 21, 9, 3, (44, 58, 48))


def _paint_icon_row(
    image: RgbaImage, sprite: str, colour: Colour, half_count: int, y: int, is_right_aligned: bool = False
) -> None:
    """Paint ten icons, of which `half_count` halves have `colour`."""
    full_icon, empty_icon = render_sprite(sprite, colour), render_sprite(sprite, (48, 44, 44))
    for index in range(10):
        x = WIDTH - 10 - 8 * index if is_right_aligned else 1 + 8 * index
        width = (0, 5, 9)[min(max(half_count - 2 * index, 0), 2)]
        left = 9 - width if is_right_aligned else 0
        blit_image(image, empty_icon, x, y)
        blit_image(image, full_icon[:, left : left + width], x + left, y)
