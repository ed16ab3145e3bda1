"""Operates an open screen, whose cursor and contents the world does not report.

Only single clicks are used. The left button is never pressed twice in a row on one slot while the cursor
carries a stack. That is the only double click with an effect, so the simulator's speed cannot matter.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rocket_agent.errors import StepError
from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Action, Box, ItemStack, Point
from rocket_agent.rules import get_stack_size
from rocket_agent.rules.screens import (
    CURSOR_START,
    DEGREES_PER_PIXEL,
    INVENTORY,
    PANEL_GREY,
    RECIPE_BOOK_SHIFT,
    Layout,
    is_panel_drawn,
    is_slot_empty,
    is_uniform_colour,
)
from rocket_agent.tools.controllers.input import InputController

# A strip of the panel's bottom margin that is visible only if the recipe book has shifted the panel.
SHIFTED_MARGIN: Box = (440, 257, 470, 259)

_MAX_DRAWING_DELAY = 2  # ticks after `screen_open`; a station's screen takes one

IDLE_CURSOR_POSITION: Point = (0, 0)


class ScreenController:
    """Operates a newly opened screen with `layout`, and tracks the `cursor` and the player's slots locally.

    Every method that sends input raises `StepError` if the screen has closed.
    """

    def __init__(self, controls: InputController, layout: Layout, cursor: Point = CURSOR_START) -> None:
        self._controls, self.layout, self._cursor = controls, layout, cursor
        controls.wait_until(lambda: is_panel_drawn(controls.observation.frame), _MAX_DRAWING_DELAY)
        self._slots = list(controls.observation.slots)
        self._x_offset = (
            RECIPE_BOOK_SHIFT
            if is_uniform_colour(controls.observation.frame, SHIFTED_MARGIN, PANEL_GREY)
            else 0
        )

    def distribute_items(self, item: str, targets: Sequence[int], count_per_slot: int) -> None:
        """Move `count_per_slot` of `item` into each slot of `targets`. Raises `StepError` if it runs out."""
        carried = 0
        for target in targets:
            remaining = count_per_slot
            while remaining:
                carried = carried or self._pick_up_stack(item, count_per_slot * len(targets))
                is_whole_stack = carried <= remaining
                self._click_slot(target, right=not is_whole_stack)
                moved = carried if is_whole_stack else 1
                carried, remaining = carried - moved, remaining - moved
        if carried:
            self.store_carried_stack(ItemStack(item, carried))

    def store_carried_stack(self, carried: ItemStack | None = None) -> None:
        """Put the cursor's stack `carried` in the last free slot, the least likely to get a pickup."""
        if free_slots := [slot for slot, stack in enumerate(self._slots) if stack is None]:
            self._click_slot(free_slots[-1])
            self._slots[free_slots[-1]] = carried

    def take_stack(self, slot: int) -> None:
        """Shift-click the contents of `slot`, which moves them between the inventory and the other slots."""
        self._click_slot(slot, shift=True)

    def throw_stack(self, item: str) -> None:
        """Drop the largest stack of `item`, with a click outside the panel."""
        self._pick_up_stack(item, get_stack_size(item))
        self._click_point(IDLE_CURSOR_POSITION)

    def throw_items(self, item: str, count: int) -> None:
        """Drop `count` of `item`, with clicks outside the panel. Raises `StepError` if it runs out."""
        while count > 0:
            carried = self._pick_up_stack(item, count)
            if carried <= count:
                self._click_point(IDLE_CURSOR_POSITION)
            else:
                for _ in range(count):
                    self._click_point(IDLE_CURSOR_POSITION, right=True)
                self.store_carried_stack(ItemStack(item, carried - count))
            count -= carried

    def exchange_stacks(self, slot: int, other_slot: int) -> None:
        """Exchange the stack in `slot` with the contents of `other_slot`, which are another item or none."""
        for index in (slot, other_slot, slot):
            self._click_slot(index)

    def split_stack(self, slot: int, empty_slot: int, count: int) -> None:
        """Move `count` items of the larger stack in `slot` to `empty_slot`."""
        self._click_slot(slot)
        for _ in range(count):
            self._click_slot(empty_slot, right=True)
        self._click_slot(slot)

    def swap_with_hotbar(self, slot: int, hotbar: int) -> None:
        """Exchange the contents of `slot` and the slot `hotbar`."""
        # Keys are handled before cursor movement, so the move needs its own tick.
        self._send_action(self._create_move_action(self._get_slot_centre(slot)))
        self._send_action(Action(hotbar=hotbar))

    def get_free_capacity(self, item: str) -> int:
        """Return how many more of `item` fit in the player's slots."""
        usable_slots = [stack for stack in self._slots if stack is None or stack.item == item]
        return sum(get_stack_size(item) - (stack.quantity if stack else 0) for stack in usable_slots)

    def move_cursor_off_slots(self) -> None:
        """Move the cursor, with its highlight and tooltip, away from every slot."""
        self._send_action(self._create_move_action(IDLE_CURSOR_POSITION))

    def is_slot_empty(self, slot: int) -> bool:
        """Return whether `slot` is drawn empty in the current frame."""
        x, y = self._get_slot_centre(slot)
        return is_slot_empty(self._controls.observation.crop_frame((x - 8, y - 8, x + 8, y + 8)), (8, 8))

    def _pick_up_stack(self, item: str, required_count: int) -> int:
        """Pick up the smallest stack of at least `required_count`, or else the largest. Return its size."""
        sizes = {slot: s.quantity for slot, s in enumerate(self._slots) if s and s.item == item}
        if not sizes:
            raise StepError(f"The inventory has no more {item} to move.")
        slot = min(sizes, key=lambda slot: (sizes[slot] < required_count, abs(sizes[slot] - required_count)))
        self._click_slot(slot)
        self._slots[slot] = None
        return sizes[slot]

    def _click_slot(self, slot: int, right: bool = False, shift: bool = False) -> None:
        self._click_point(self._get_slot_centre(slot), right, shift)

    def _click_point(self, point: Point, right: bool = False, shift: bool = False) -> None:
        self._send_action(replace(self._create_move_action(point), attack=not right, use=right, sneak=shift))
        self._send_action(Action())  # moving before the button is up would be a drag

    def _get_slot_centre(self, slot: int) -> Point:
        x, y = self.layout.centres[slot]
        return x + self._x_offset, y

    def _create_move_action(self, point: Point) -> Action:
        (x, y), self._cursor = self._cursor, point
        return Action(pitch=(point[1] - y) * DEGREES_PER_PIXEL, yaw=(point[0] - x) * DEGREES_PER_PIXEL)

    def _send_action(self, action: Action) -> None:
        if not self._controls.observation.screen_open:  # the same keys would now turn, dig and place
            raise StepError("The screen closed unexpectedly.")
        self._controls.send_action(action)


@contextmanager
def use_screen(
    controls: InputController, layout: Layout, cursor: Point = CURSOR_START
) -> Iterator[ScreenController]:
    """Yield a controller for the open screen with `layout`, and close it on exit or on a `StepError`."""
    try:
        yield ScreenController(controls, layout, cursor)
    except StepError:  # anything else, such as the tick limit, ends the episode and allows no more ticks
        close_screen(controls)
        controls.wait_ticks(controls.report_delay)
        raise
    close_screen(controls)


def open_inventory(controls: InputController) -> None:
    """Open the inventory screen. Raises `StepError` on a timeout."""
    controls.tap_buttons(Action(inventory=True))
    if not controls.wait_until(lambda: controls.observation.screen_open):
        raise StepError("The inventory screen did not open.")


def close_screen(controls: InputController) -> None:
    """Close the open screen, if there is one. Raises `StepError` on a timeout."""
    if controls.observation.screen_open:
        controls.tap_buttons(Action(inventory=True))
    if not controls.wait_until(lambda: not controls.observation.screen_open):
        raise StepError("The screen did not close.")


def close_unknown_screen(controls: InputController) -> None:
    """Close a screen that another controller opened, whose cursor position and carried stack are unknown."""
    controls.wait_ticks(controls.report_delay + 1)
    if controls.observation.screen_open:
        # The cursor is clamped to the window, so a long move leaves it at a known position.
        controls.send_action(
            Action(pitch=-FRAME_HEIGHT * DEGREES_PER_PIXEL, yaw=-FRAME_WIDTH * DEGREES_PER_PIXEL)
        )
        # Minecraft 1.16 throws a carried stack to the ground when its screen closes.
        ScreenController(controls, INVENTORY, cursor=(0, 0)).store_carried_stack()
    close_screen(controls)
    controls.wait_ticks(controls.report_delay)
