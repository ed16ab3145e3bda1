"""The slots of an open screen, and the operations that move items between them."""

from collections.abc import Callable, Sequence

from rocket_agent.game import ItemStack
from rocket_agent.rules import get_burn_ticks, get_smelting_result, match_recipe
from rocket_agent.rules.screens import (
    CHEST,
    CRAFTING_TABLE,
    FIRST_INPUT,
    FURNACE,
    FURNACE_FUEL,
    FURNACE_INPUT,
    HOTBAR,
    MAIN_INVENTORY,
    Layout,
)
from rocket_agent.rules.survival import ARMOR
from rocket_agent.worlds.voxel.screens.containers import Container
from rocket_agent.worlds.voxel.screens.inventory import Inventory
from rocket_agent.worlds.voxel.screens.stacks import (
    Slots,
    get_free_capacity,
    get_remainder_stack,
    insert_stack,
    merge_stacks,
    resize_stack,
    shrink_stack,
)

PLAYER_SLOTS = (*MAIN_INVENTORY, *HOTBAR)  # in display order


class Menu:
    def __init__(
        self,
        layout: Layout,
        inventory: Inventory,
        container: Container | None,
        increment_counter: Callable[[str, str, int], None],
        throw_stack: Callable[[ItemStack], None],
    ) -> None:
        self.layout, self.container = layout, container
        self._inventory, self._increment_counter, self._throw_stack = (
            inventory,
            increment_counter,
            throw_stack,
        )
        self.grid: Slots = [None] * layout.grid**2
        self.carried: ItemStack | None = None
        self.result_delay = 0  # ticks until the server has filled the crafting result

    def __getitem__(self, slot: int) -> ItemStack | None:
        if self.is_crafting_result(slot):
            return None if self.result_delay else self._get_crafting_result()
        slots, index = self._resolve_slot(slot)
        return slots[index]

    def __setitem__(self, slot: int, stack: ItemStack | None) -> None:
        slots, index = self._resolve_slot(slot)
        slots[index] = stack

    def is_crafting_result(self, slot: int) -> bool:
        """Return whether `slot` previews the grid's recipe. That stack does not exist until it is taken."""
        return bool(self.layout.grid) and slot == self.layout.result_slot

    def can_add_carried(self, slot: int) -> bool:
        """Return whether `slot` accepts the carried stack, and is empty or holds the same item."""
        slot_stack, carried = self[slot], self.carried
        if carried is None or not self._can_accept(slot, carried):
            return False
        return slot_stack is None or slot_stack.item == carried.item

    def click_slot(self, slot: int, is_right_click: bool) -> None:
        """Apply a left click, or a right click if `is_right_click`, to `slot`."""
        slot_stack, carried = self[slot], self.carried
        if carried is None:
            if slot_stack:
                self.carried = self._remove_items(
                    slot, (slot_stack.quantity + 1) // 2 if is_right_click else slot_stack.quantity
                )
        elif self.can_add_carried(slot):
            self._put_carried(slot, 1 if is_right_click else carried.quantity)
        elif self._can_accept(slot, carried):
            self[slot], self.carried = carried, slot_stack
        elif slot_stack and get_free_capacity(carried, slot_stack) >= slot_stack.quantity:
            self.carried = merge_stacks(carried, slot_stack, slot_stack.quantity)
            self._remove_items(slot, slot_stack.quantity)

    def quick_move(self, slot: int) -> None:
        """Shift-click `slot`.

        A crafting result is crafted repeatedly while the grid produces the same item.
        """
        first = self[slot]
        while first and (stack := self[slot]) and stack.item == first.item:
            moved_count = self._move_to_destinations(stack, slot)
            if not moved_count:
                return
            # Crafted items that do not fit are dropped.
            if (taken := self._remove_items(slot, moved_count)) and (
                excess := shrink_stack(taken, moved_count)
            ):
                self._throw_stack(excess)

    def quick_move_all(self, slot: int, item: str) -> None:
        """Shift-click every stack of `item` in the same section (player or container) as `slot`."""
        for other in PLAYER_SLOTS if slot < FIRST_INPUT else self.layout.input_slots:
            if (stack := self[other]) and stack.item == item:
                self.quick_move(other)

    def swap_with_hotbar(self, slot: int, hotbar_slot: int) -> None:
        """Swap the stacks in `slot` and `hotbar_slot`, if `slot` accepts the hotbar's stack."""
        slot_stack, hotbar_stack = self[slot], self[hotbar_slot]
        if hotbar_stack is None:
            self[hotbar_slot] = self._remove_items(slot, slot_stack.quantity) if slot_stack else None
        elif self._can_accept(slot, hotbar_stack):
            self[slot], self[hotbar_slot] = hotbar_stack, slot_stack

    def drop_from_slot(self, slot: int, whole_stack: bool) -> None:
        """Throw one item from `slot`, or all of them if `whole_stack`."""
        if (slot_stack := self[slot]) and (
            taken := self._remove_items(slot, slot_stack.quantity if whole_stack else 1)
        ):
            self._throw_stack(taken)

    def throw_carried(self, whole_stack: bool) -> None:
        """Throw one carried item, or all of them if `whole_stack`."""
        if carried := self.carried:
            quantity = carried.quantity if whole_stack else 1
            self.carried = shrink_stack(carried, quantity)
            self._throw_stack(carried._replace(quantity=quantity))

    def distribute_carried(self, slots: Sequence[int], one_each: bool) -> None:
        """Split the carried stack evenly over `slots`, or put one item in each if `one_each`."""
        count_per_slot = 1 if one_each or not self.carried else self.carried.quantity // len(slots)
        for slot in filter(self.can_add_carried, slots):
            self._put_carried(slot, count_per_slot)

    def collect_matching(self, slot: int) -> None:
        """Double-click the empty `slot`: fill the carried stack from all slots, full stacks last."""
        if self[slot]:
            return
        container_slots = [
            index
            for index in range(FIRST_INPUT, len(self.layout.centres))
            if not self.is_crafting_result(index)
        ]
        for include_full in (False, True):
            for other in (*container_slots, *PLAYER_SLOTS):
                slot_stack = self[other]
                if (
                    not self.carried
                    or not slot_stack
                    or not (include_full or get_free_capacity(slot_stack, slot_stack))
                ):
                    continue
                if quantity := min(slot_stack.quantity, get_free_capacity(self.carried, slot_stack)):
                    self.carried = merge_stacks(self.carried, slot_stack, quantity)
                    self._remove_items(other, quantity)

    def return_temporary_items(self) -> None:
        """Move the carried stack and the crafting grid's contents to the inventory."""
        for stack in filter(None, (self.carried, *self.grid)):
            self._add_to_inventory(stack)
        self.carried, self.grid = None, [None] * len(self.grid)

    def _resolve_slot(self, slot: int) -> tuple[Slots, int]:
        if slot < FIRST_INPUT:
            return self._inventory.slots, slot
        if slot in self.layout.armor_slots:
            return self._inventory.armor, slot - self.layout.armor_slots.start
        return self.container.slots if self.container else self.grid, slot - FIRST_INPUT

    def _get_crafting_result(self) -> ItemStack | None:
        grid_size = self.layout.grid
        items = [stack.item if stack else None for stack in self.grid]
        recipe = match_recipe([items[row * grid_size : (row + 1) * grid_size] for row in range(grid_size)])
        return recipe.result if recipe else None

    def _can_accept(self, slot: int, stack: ItemStack) -> bool:
        if self.layout is FURNACE and slot == FURNACE_FUEL:
            return bool(get_burn_ticks(stack.item))
        if slot in self.layout.armor_slots:
            return stack.item in ARMOR and slot == self.layout.armor_slots[ARMOR[stack.item].slot]
        return slot != self.layout.result_slot

    def _put_carried(self, slot: int, quantity: int) -> None:
        carried = self.carried
        if carried and (
            moved_count := min(quantity, carried.quantity, get_free_capacity(self[slot], carried))
        ):
            self[slot] = merge_stacks(self[slot], carried, moved_count)
            self.carried = shrink_stack(carried, moved_count)

    def _remove_items(self, slot: int, quantity: int) -> ItemStack | None:
        """Remove and return `quantity` items from `slot`. A crafting result is always taken whole."""
        slot_stack = self[slot]
        if slot_stack is None:
            return None
        if self.is_crafting_result(slot):
            quantity = slot_stack.quantity
            self._use_ingredients()
        else:
            self[slot] = shrink_stack(slot_stack, quantity)
        if slot == self.layout.result_slot:
            self._increment_counter("craft_item", slot_stack.item, quantity)
        return resize_stack(slot_stack, quantity)

    def _use_ingredients(self) -> None:
        for cell, stack in enumerate(self.grid):
            if stack is None:
                continue
            remaining, remainder = shrink_stack(stack, 1), get_remainder_stack(stack)
            self.grid[cell] = remaining or remainder
            if remaining and remainder:
                self._add_to_inventory(remainder)

    def _add_to_inventory(self, stack: ItemStack) -> None:
        if excess := resize_stack(stack, self._inventory.add_stack(stack)):
            self._throw_stack(excess)

    def _move_to_destinations(self, stack: ItemStack, source: int) -> int:
        """Add `stack` to the first destination group with free capacity. Return the number of items moved."""
        for targets in self._get_destinations(stack, source):
            excess_count = insert_stack(stack, self, sorted(targets, key=lambda target: self[target] is None))
            if excess_count < stack.quantity:
                return stack.quantity - excess_count
        return 0

    def _get_destinations(self, stack: ItemStack, source: int) -> list[Sequence[int]]:
        layout = self.layout
        if source >= FIRST_INPUT:
            return [PLAYER_SLOTS[::-1] if layout is CHEST or source == layout.result_slot else PLAYER_SLOTS]
        other_section = MAIN_INVENTORY if source in HOTBAR else HOTBAR
        if layout.armor and stack.item in ARMOR:
            return [[layout.armor_slots[ARMOR[stack.item].slot]], other_section]
        if layout is CHEST:
            return [layout.input_slots]
        if layout is CRAFTING_TABLE:
            return [layout.input_slots, other_section]
        if layout is FURNACE and get_smelting_result(stack.item):
            return [[FURNACE_INPUT]]
        if layout is FURNACE and get_burn_ticks(stack.item):
            return [[FURNACE_FUEL]]
        return [other_section]
