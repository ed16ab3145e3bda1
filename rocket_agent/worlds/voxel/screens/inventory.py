"""The player's inventory."""

from rocket_agent.game import INVENTORY_SLOTS, NO_ARMOR, ItemStack
from rocket_agent.rules import get_durability
from rocket_agent.worlds.voxel.screens.stacks import Slots, insert_stack, shrink_stack


class Inventory:
    def __init__(self) -> None:
        self.slots: Slots = [None] * INVENTORY_SLOTS
        self.armor: Slots = list(NO_ARMOR)
        self.selected = 0

    @property
    def held(self) -> ItemStack | None:
        return self.slots[self.selected]

    def copy(self) -> "Inventory":
        """Return an independent inventory with the same slots and selection."""
        inventory = Inventory()
        inventory.slots, inventory.selected = self.slots.copy(), self.selected
        inventory.armor = self.armor.copy()
        return inventory

    def add_stack(self, stack: ItemStack) -> int:
        """Add `stack` to the held stack, then to other stacks, then to empty slots.

        Return the excess count.
        """
        occupied_slots = [slot for slot in (self.selected, *range(INVENTORY_SLOTS)) if self.slots[slot]]
        return insert_stack(stack, self.slots, (*occupied_slots, *range(INVENTORY_SLOTS)))

    def consume_held(self) -> None:
        """Remove one item from the held stack, if there is one."""
        if held := self.held:
            self.slots[self.selected] = shrink_stack(held, 1)

    def damage_held(self, amount: int) -> bool:
        """Add `amount` of damage to the held item, if it has durability. Return whether it broke."""
        held = self.held
        if held is None or not (max_durability := get_durability(held.item)):
            return False
        is_broken = held.damage + amount >= max_durability
        self.slots[self.selected] = None if is_broken else held._replace(damage=held.damage + amount)
        return is_broken
