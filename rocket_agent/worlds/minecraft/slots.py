"""Infers the slot index of each stack on plain MineRL.

Its engine lists the non-empty stacks in slot order, without indices. The stacks are assigned to the 36 slots,
in order, at the minimum cost given the previous layout and the recent inputs. The held item, and the slots
that an open screen shows as empty, correct a wrong assignment.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from rocket_agent.game import INVENTORY_SLOTS, Action, Frame, ItemStack
from rocket_agent.rules.screens import (
    CRAFTING_TABLE,
    CURSOR_START,
    FURNACE,
    HOTBAR,
    INVENTORY,
    MAIN_INVENTORY,
    compute_cursor_position,
    is_panel_drawn,
    is_slot_empty,
)

Slots: TypeAlias = tuple[ItemStack | None, ...]

SLOTS = range(INVENTORY_SLOTS)  # also the order in which a pickup searches for a free slot
MAX_REPORT_LAG = 4  # the maximum ticks between an input and the report of its effect
# The cost of each type of change to a slot. A lower cost means a more likely change.
PREDICTED_COST, TOUCHED_COST, INCREASE_COST, DECREASE_COST, FILL_COST, EMPTY_COST, CONTRADICTION_COST = (
    -0.5,
    1.0,
    1.5,
    2.5,
    3.0,
    4.0,
    100.0,
)
TIE_BREAK_COST = 0.001
HOVERED_COST = 0.1  # the hovered slot never appears empty, so it is the last to be assumed occupied


@dataclass
class InputEvent:
    """A click, drag or key press, and the slots that it may have changed."""

    tick: int  # when it ended
    slots: set[int] = field(default_factory=set)
    destination_slots: Sequence[int] = ()  # the targets of a shift-click, in order
    # The result of a swap. If the stacks' order is unchanged, no report shows it.
    predicted_stacks: Mapping[int, ItemStack | None] = field(default_factory=dict)


class Assignment(NamedTuple):
    cost: float
    slots: Slots


class SlotTracker:
    def __init__(self, stacks: Sequence[ItemStack]) -> None:
        """Start from an inventory that was filled in order, with slot 0 selected."""
        self.slots: Slots = (*stacks, *[None] * (INVENTORY_SLOTS - len(stacks)))
        self._tick = 0
        self._previous_action = Action()
        self._selected, self._hand_change_tick = 0, -MAX_REPORT_LAG
        self._cursor: tuple[float, float] = CURSOR_START
        self._is_at_station = False
        self._click = InputEvent(0)
        self._pending_events: list[InputEvent] = []  # not yet reflected in a report, oldest first
        self._last_event_tick = -MAX_REPORT_LAG

    def record_action(self, action: Action, screen_open: bool) -> None:
        """Record `action`. `screen_open` is whether a screen was open when it was sent."""
        self._tick += 1
        self._pending_events = [
            event for event in self._pending_events if self._tick - event.tick <= MAX_REPORT_LAG
        ]
        hotbar = action.hotbar if action.hotbar != self._previous_action.hotbar else None
        if screen_open:
            self._record_keys(action, hotbar)
            self._record_mouse(action)
            if action.attack or action.use or action.drop or hotbar is not None:
                self._last_event_tick = self._tick
        else:
            self._cursor, self._is_at_station = CURSOR_START, not action.inventory
            if hotbar is not None and hotbar != self._selected:
                self._selected, self._hand_change_tick = hotbar, self._tick
            if action.drop or action.use:
                self._pending_events.append(InputEvent(self._tick, {self._selected}))
        self._previous_action = action

    def record_respawn(self) -> None:
        """Record that the player has respawned, which selects slot 0."""
        self._selected, self._hand_change_tick = 0, self._tick

    def update_slots(self, stacks: Sequence[ItemStack], held: str | None, screen: Frame | None) -> Slots:
        """Return the most likely layout of `stacks`, given the `held` item and an open `screen`'s frame."""
        known = self._get_known_items(held, screen)
        hovered = None if screen is None else self._get_hovered_slot()
        if (
            list(stacks) != list(filter(None, self.slots))
            or any(_get_item_name(self.slots[slot]) != item for slot, item in known.items())
            or any(event.predicted_stacks for event in self._pending_events)
        ):
            previous_slots, self.slots = self.slots, self._find_best_assignment(stacks, known, hovered)
            changed = {slot for slot in SLOTS if previous_slots[slot] != self.slots[slot]}
            reported_count = next(
                (count for count, event in enumerate(self._pending_events, 1) if event.slots & changed), 0
            )
            del self._pending_events[:reported_count]
        return self.slots

    def _record_keys(self, action: Action, hotbar: int | None) -> None:
        if (slot := self._get_hovered_slot()) is None:
            return
        if hotbar is not None:
            swapped = {slot: self.slots[hotbar], hotbar: self.slots[slot]} if slot in SLOTS else {}
            self._pending_events.append(InputEvent(self._tick, {slot, hotbar}, predicted_stacks=swapped))
            if self._selected in swapped:
                self._hand_change_tick = self._tick
        if action.drop:
            self._pending_events.append(InputEvent(self._tick, {slot}))

    def _record_mouse(self, action: Action) -> None:
        self._cursor = compute_cursor_position(*self._cursor, action)
        is_down, was_down = (
            action.attack or action.use,
            self._previous_action.attack or self._previous_action.use,
        )
        if is_down and not was_down:
            self._click = InputEvent(
                self._tick, destination_slots=self._get_quick_move_order() if action.sneak else ()
            )
            self._pending_events.append(self._click)
        if is_down or was_down:  # a carried stack is placed on release
            self._click.tick = self._tick
            if (slot := self._get_hovered_slot()) is not None:
                self._click.slots.add(slot)

    def _get_hovered_slot(self) -> int | None:
        return (CRAFTING_TABLE if self._is_at_station else INVENTORY).find_slot(*self._cursor)

    def _get_quick_move_order(self) -> Sequence[int]:
        layouts = (CRAFTING_TABLE, FURNACE) if self._is_at_station else (INVENTORY,)
        if any(layout.find_slot(*self._cursor) == layout.result_slot for layout in layouts):
            return (*reversed(HOTBAR), *reversed(MAIN_INVENTORY))
        return HOTBAR if self._get_hovered_slot() in MAIN_INVENTORY else (*MAIN_INVENTORY, *HOTBAR)

    def _get_known_items(self, held: str | None, screen: Frame | None) -> dict[int, str | None]:
        """Return the observable slots' items.

        The frame is ahead of the reports, so it is used only when idle.
        """
        known: dict[int, str | None] = {}
        if (
            screen is not None
            and is_panel_drawn(screen)
            and self._tick - self._last_event_tick > MAX_REPORT_LAG
        ):
            for slot, centre in zip(SLOTS, INVENTORY.centres, strict=False):
                if is_slot_empty(screen, centre):
                    known[slot] = None
        if self._tick - self._hand_change_tick >= MAX_REPORT_LAG:
            known[self._selected] = held
        return known

    def _find_best_assignment(
        self, stacks: Sequence[ItemStack], known: Mapping[int, str | None], hovered: int | None
    ) -> Slots:
        best = {0: Assignment(0.0, ())}  # for the slots so far, by the number of stacks that they hold
        for slot in SLOTS:
            extended: dict[int, Assignment] = {}
            for used_count, assignment in best.items():
                for stack in (None, *stacks[used_count : used_count + 1]):
                    cost = assignment.cost + self._compute_change_cost(slot, stack)
                    if slot in known and known[slot] != _get_item_name(stack):
                        cost += CONTRADICTION_COST
                    if slot == hovered and stack and not self.slots[slot] and not self._may_be_filled(slot):
                        cost += HOVERED_COST
                    stack_count = used_count + (stack is not None)
                    if stack_count not in extended or cost < extended[stack_count].cost:
                        extended[stack_count] = Assignment(cost, (*assignment.slots, stack))
            best = extended
        return best[len(stacks)].slots

    def _may_be_filled(self, slot: int) -> bool:
        return any(slot in event.slots or event.destination_slots for event in self._pending_events)

    def _compute_change_cost(self, slot: int, new: ItemStack | None) -> float:
        old = self.slots[slot]
        if new == old:
            return 0.0
        for position, event in enumerate(self._pending_events):
            if slot in event.predicted_stacks and event.predicted_stacks[slot] == new:
                return PREDICTED_COST
            if slot in event.slots and (old or not event.destination_slots):
                return TOUCHED_COST + TIE_BREAK_COST * position
        if old and new and old.item == new.item:
            return INCREASE_COST if new.quantity > old.quantity else DECREASE_COST
        order = next(
            (event.destination_slots for event in self._pending_events if event.destination_slots), SLOTS
        )
        fill_cost = FILL_COST + TIE_BREAK_COST * (order.index(slot) if slot in order else INVENTORY_SLOTS)
        return (EMPTY_COST if old else 0.0) + (fill_cost if new else 0.0)


def _get_item_name(stack: ItemStack | None) -> str | None:
    return stack.item if stack else None
