"""The geometry of Minecraft's screens, in a 640×360 frame at GUI scale 1 with the recipe book closed.

Slot indices have the same order on every screen: the player's 36 slots, the inputs, the result, then armor.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocket_agent.game import (
    FRAME_HEIGHT,
    FRAME_WIDTH,
    HOTBAR_SLOTS,
    INVENTORY_SLOTS,
    Action,
    Box,
    Frame,
    Point,
)

DEGREES_PER_PIXEL = 0.15  # of an action's pitch and yaw, when they move the cursor
CURSOR_START: Point = (FRAME_WIDTH // 2, FRAME_HEIGHT // 2)
DOUBLE_CLICK_TICKS = 5  # two presses within 250 ms are a double click
SLOT_PITCH = 18
RECIPE_BOOK_SHIFT = 77  # pixels by which an open recipe book shifts the panel to the right
PANEL_GREY, SLOT_GREY = (198, 198, 198), (139, 139, 139)

# The HUD's hotbar: a row of square slots, each with an item icon at its centre.
HOTBAR_PITCH, ICON_SIZE = 20, 16
HOTBAR_LEFT, HOTBAR_TOP = (FRAME_WIDTH - HOTBAR_SLOTS * HOTBAR_PITCH) // 2, FRAME_HEIGHT - HOTBAR_PITCH - 1

HOTBAR = range(HOTBAR_SLOTS)
MAIN_INVENTORY = range(HOTBAR_SLOTS, INVENTORY_SLOTS)
FIRST_INPUT = INVENTORY_SLOTS
FURNACE_INPUT, FURNACE_FUEL = FIRST_INPUT, FIRST_INPUT + 1
_PANEL_MARGIN: Box = (340, 257, 370, 259)  # below the hotbar, with or without the recipe book


def compute_cursor_position(x: float, y: float, action: Action) -> tuple[float, float]:
    """Return the position of a cursor at (`x`, `y`) after `action`, clamped to the frame."""
    return (
        min(max(x + action.yaw / DEGREES_PER_PIXEL, 0), FRAME_WIDTH),
        min(max(y + action.pitch / DEGREES_PER_PIXEL, 0), FRAME_HEIGHT),
    )


def get_hotbar_icon_box(slot: int) -> Box:
    """Return the bounding box of the HUD icon of hotbar slot `slot`."""
    margin = (HOTBAR_PITCH - ICON_SIZE) // 2
    left, top = HOTBAR_LEFT + slot * HOTBAR_PITCH + margin, HOTBAR_TOP + margin
    return left, top, left + ICON_SIZE, top + ICON_SIZE


def find_hotbar_slot(x: float, y: float) -> int | None:
    """Return the index of the HUD hotbar slot at pixel (`x`, `y`), or None."""
    slot = int((x - HOTBAR_LEFT) // HOTBAR_PITCH)
    return slot if y >= HOTBAR_TOP and slot in HOTBAR else None


def is_uniform_colour(frame: Frame, box: Box, colour: tuple[int, int, int]) -> bool:
    """Return whether every pixel of `frame` in `box` is within 4 levels of `colour`."""
    left, top, right, bottom = box
    return np.allclose(frame[top:bottom, left:right], colour, atol=4)


def is_panel_drawn(frame: Frame) -> bool:
    """Return whether `frame` shows a screen's panel. A station's is drawn one tick after `screen_open`."""
    return is_uniform_colour(frame, _PANEL_MARGIN, PANEL_GREY)


def is_slot_empty(frame: Frame, centre: Point) -> bool:
    """Return whether the slot at pixel `centre` of `frame` shows only its background."""
    x, y = centre
    return is_uniform_colour(frame, (x - 6, y - 6, x + 6, y + 6), SLOT_GREY)


def _compute_slot_centres(left: int, top: int, columns: int, rows: int) -> tuple[Point, ...]:
    return tuple((left + SLOT_PITCH * c, top + SLOT_PITCH * r) for r in range(rows) for c in range(columns))


@dataclass(frozen=True)
class Layout:
    """The slot positions of one screen."""

    name: str
    inputs: tuple[Point, ...]  # slot centres, row by row
    result: Point | None
    grid: int = 0  # the side length of the crafting grid, or 0 if there is none
    panel: Box = (232, 97, 408, 263)
    armor: tuple[Point, ...] = ()  # slot centres, from head to feet
    hotbar_y: int = 247  # of the slot centres

    @cached_property
    def centres(self) -> tuple[Point, ...]:
        """The centre of every slot, by index."""
        player_slots = _compute_slot_centres(248, self.hotbar_y, 9, 1)
        player_slots += _compute_slot_centres(248, self.hotbar_y - 58, 9, 3)
        return player_slots + self.inputs + ((self.result,) if self.result else ()) + self.armor

    @property
    def input_slots(self) -> range:
        return range(FIRST_INPUT, FIRST_INPUT + len(self.inputs))

    @property
    def result_slot(self) -> int:
        """The index of the result slot. It is out of range on a screen without one."""
        return self.input_slots.stop

    @property
    def armor_slots(self) -> range:
        return range(len(self.centres) - len(self.armor), len(self.centres))

    def find_slot(self, x: float, y: float) -> int | None:
        """Return the index of the slot at pixel (`x`, `y`), or None."""
        half = SLOT_PITCH / 2
        for slot, (centre_x, centre_y) in enumerate(self.centres):
            if -half <= x - centre_x < half and -half <= y - centre_y < half:
                return slot
        return None

    def contains_point(self, x: float, y: float) -> bool:
        """Return whether pixel (`x`, `y`) is inside the panel."""
        left, top, right, bottom = self.panel
        return left <= x < right and top <= y < bottom


INVENTORY = Layout(
    "inventory",
    _compute_slot_centres(338, 123, 2, 2),
    (394, 133),
    grid=2,
    armor=_compute_slot_centres(248, 113, 1, 4),
)
CRAFTING_TABLE = Layout("crafting_table", _compute_slot_centres(270, 122, 3, 3), (364, 140), grid=3)
FURNACE = Layout("furnace", ((296, 122), (296, 158)), (356, 140))
CHEST = Layout("chest", _compute_slot_centres(248, 122, 9, 3), None, panel=(232, 96, 408, 264))
LARGE_CHEST = Layout(
    "large_chest", _compute_slot_centres(248, 95, 9, 6), None, panel=(232, 69, 408, 291), hotbar_y=274
)
LAYOUTS = {layout.name: layout for layout in (INVENTORY, CRAFTING_TABLE, FURNACE, CHEST)}
