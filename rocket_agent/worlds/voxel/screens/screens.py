"""Translates keys, cursor motion and mouse buttons into Minecraft's screen operations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rocket_agent.game import Action, ItemStack
from rocket_agent.rules.screens import (
    CRAFTING_TABLE,
    CURSOR_START,
    DOUBLE_CLICK_TICKS,
    INVENTORY,
    LAYOUTS,
    Layout,
    compute_cursor_position,
)
from rocket_agent.worlds.voxel.screens.containers import Container
from rocket_agent.worlds.voxel.screens.inventory import Inventory
from rocket_agent.worlds.voxel.screens.menu import Menu
from rocket_agent.worlds.voxel.screens.stacks import Slots, deserialize_slots, serialize_slots
from rocket_agent.worlds.voxel.stored_keys import StoredKeys

LEFT, RIGHT = "attack", "use"
_MOUSE_KEYS = StoredKeys(
    *("x", "y", "last_button", "last_slot", "last_tick"),
    double="is_double_click",
    last_shifted="last_shifted_item",
    dragging="drag_button",
    dragged="dragged_slots",
)


@dataclass
class Mouse:
    x: float = CURSOR_START[0]
    y: float = CURSOR_START[1]
    last_button: str | None = None  # of the last press, while a double click is still possible
    last_slot: int | None = None
    last_tick: int = 0
    is_double_click: bool = False
    last_shifted_item: str | None = None  # the item that the last shift-click moved
    drag_button: str | None = None  # the button that was pressed while a stack was carried
    dragged_slots: list[int] = field(default_factory=list)


def _get_items(slots: Slots) -> list[str | None]:
    return [stack.item if stack else None for stack in slots]


class Screens:
    """The open screen, if any. A click acts on press with an empty cursor, and on release with a stack."""

    def __init__(
        self,
        inventory: Inventory,
        increment_counter: Callable[[str, str, int], None],
        throw_stack: Callable[[ItemStack], None],
        server_delay: int = 0,
    ) -> None:
        self._server_delay = server_delay
        self._inventory, self._increment_counter, self._throw_stack = (
            inventory,
            increment_counter,
            throw_stack,
        )
        self.menu: Menu | None = None
        self.mouse = Mouse()

    @property
    def is_open(self) -> bool:
        return self.menu is not None

    def open_inventory(self) -> None:
        """Open the inventory screen, with its 2x2 crafting grid."""
        self._open_menu(INVENTORY, None)

    def open_table(self) -> None:
        """Open the crafting table screen, with its 3x3 crafting grid."""
        self._open_menu(CRAFTING_TABLE, None)

    def open_container(self, container: Container) -> None:
        """Open the screen of `container`."""
        self._open_menu(container.layout, container)

    def close(self) -> None:
        """Close the open screen, if any, and return its temporary items to the player."""
        if self.menu:
            self.menu.return_temporary_items()
        self.menu = None

    def step(self, action: Action, previous_action: Action, tick: int) -> None:
        """Handle `action` in Minecraft's order: keys, cursor motion, buttons."""
        menu = self.menu
        if menu is None or (action.inventory and not previous_action.inventory):
            self.close()
            return
        menu.result_delay, previous_grid = max(menu.result_delay - 1, 0), menu.grid.copy()
        self._handle_keys(menu, action, previous_action)
        if action.pitch or action.yaw:
            self._move_cursor(menu, action)
        for button in (LEFT, RIGHT):
            is_down, was_down = getattr(action, button), getattr(previous_action, button)
            if is_down and not was_down:
                self._handle_button_press(menu, button, action.sneak, tick)
            elif was_down and not is_down:
                self._handle_button_release(menu, button, action.sneak)
        if self._server_delay and _get_items(menu.grid) != _get_items(previous_grid):
            menu.result_delay = self._server_delay + 1  # it arrives after the frame is drawn

    def snapshot(self) -> dict[str, Any] | None:
        """Return the screen's state, or None if it is closed.

        The inventory and the container are excluded.
        """
        if self.menu is None:
            return None
        temporary_stacks = serialize_slots([self.menu.carried, *self.menu.grid])
        return {
            "layout": self.menu.layout.name,
            "loose": temporary_stacks,
            "result_delay": self.menu.result_delay,
            "mouse": _MOUSE_KEYS.serialize_fields(self.mouse),
        }

    def restore(self, data: Mapping[str, Any] | None, container: Container | None) -> None:
        self.menu = None
        if data is not None:
            menu = self._open_menu(LAYOUTS[data["layout"]], container)
            menu.carried, *menu.grid = deserialize_slots(data["loose"])
            menu.result_delay = data.get("result_delay", 0)
            self.mouse = Mouse(**_MOUSE_KEYS.parse_fields(data["mouse"]))

    def _open_menu(self, layout: Layout, container: Container | None) -> Menu:
        self.close()
        self.menu = Menu(layout, self._inventory, container, self._increment_counter, self._throw_stack)
        self.mouse = Mouse()
        return self.menu

    def _get_hovered_slot(self, menu: Menu) -> int | None:
        return menu.layout.find_slot(self.mouse.x, self.mouse.y)

    def _handle_keys(self, menu: Menu, action: Action, previous_action: Action) -> None:
        slot = self._get_hovered_slot(menu)
        if slot is None or menu.carried:
            return
        if action.hotbar is not None and action.hotbar != previous_action.hotbar:
            menu.swap_with_hotbar(slot, action.hotbar)
        if action.drop and not previous_action.drop:
            menu.drop_from_slot(slot, whole_stack=action.sprint)  # sprint is the control key

    def _move_cursor(self, menu: Menu, action: Action) -> None:
        mouse = self.mouse
        mouse.x, mouse.y = compute_cursor_position(mouse.x, mouse.y, action)
        slot = self._get_hovered_slot(menu)
        if not mouse.drag_button or not menu.carried or slot is None or slot in mouse.dragged_slots:
            return
        if menu.carried.quantity > len(mouse.dragged_slots) and menu.can_add_carried(slot):
            mouse.dragged_slots.append(slot)

    def _handle_button_press(self, menu: Menu, button: str, is_shift_down: bool, tick: int) -> None:
        mouse, slot = self.mouse, self._get_hovered_slot(menu)
        is_repeat = (button, slot) == (mouse.last_button, mouse.last_slot)
        mouse.is_double_click = is_repeat and tick - mouse.last_tick < DOUBLE_CLICK_TICKS
        mouse.last_button, mouse.last_slot, mouse.last_tick = button, slot, tick
        if mouse.drag_button or (slot is None and menu.layout.contains_point(mouse.x, mouse.y)):
            return
        if menu.carried:
            mouse.drag_button, mouse.dragged_slots = button, []
        elif slot is not None:
            self._click_slot(menu, slot, button, is_shift_down)

    def _handle_button_release(self, menu: Menu, button: str, is_shift_down: bool) -> None:
        mouse, slot = self.mouse, self._get_hovered_slot(menu)
        if (
            mouse.is_double_click
            and button == LEFT
            and slot is not None
            and not menu.is_crafting_result(slot)
        ):
            if not is_shift_down:
                menu.collect_matching(slot)
            elif mouse.last_shifted_item:
                menu.quick_move_all(slot, mouse.last_shifted_item)
            mouse.last_button = None
        elif mouse.drag_button == button:
            if mouse.dragged_slots:
                menu.distribute_carried(mouse.dragged_slots, one_each=button == RIGHT)
            elif slot is not None:
                self._click_slot(menu, slot, button, is_shift_down)
            elif not menu.layout.contains_point(mouse.x, mouse.y):
                menu.throw_carried(whole_stack=button == LEFT)
        if menu.carried is None:
            mouse.last_button = None
        mouse.is_double_click, mouse.drag_button, mouse.dragged_slots = False, None, []

    def _click_slot(self, menu: Menu, slot: int, button: str, is_shift_down: bool) -> None:
        if is_shift_down:
            stack = menu[slot]
            self.mouse.last_shifted_item = stack.item if stack else None
            menu.quick_move(slot)
        else:
            menu.click_slot(slot, is_right_click=button == RIGHT)
