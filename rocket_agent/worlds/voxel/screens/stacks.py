"""Operations on item stacks. An empty slot is None."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

from rocket_agent.game import ItemStack
from rocket_agent.rules import get_crafting_remainder, get_stack_size

Slots: TypeAlias = list[ItemStack | None]


class SlotSequence(Protocol):
    """Slots that are read and written by index."""

    def __getitem__(self, slot: int, /) -> ItemStack | None: ...

    def __setitem__(self, slot: int, stack: ItemStack | None, /) -> None: ...


def resize_stack(stack: ItemStack, quantity: int) -> ItemStack | None:
    """Return `stack` with `quantity` items, or None if `quantity` is not positive."""
    return ItemStack(stack.item, quantity, stack.damage) if quantity > 0 else None


def shrink_stack(stack: ItemStack, quantity: int) -> ItemStack | None:
    """Return `stack` with `quantity` fewer items, or None if none remain."""
    return resize_stack(stack, stack.quantity - quantity)


def merge_stacks(target: ItemStack | None, stack: ItemStack, quantity: int) -> ItemStack | None:
    """Return `target` with `quantity` items of `stack` added."""
    return resize_stack(stack, quantity + (target.quantity if target else 0))


def get_free_capacity(target: ItemStack | None, stack: ItemStack) -> int:
    """Return how many items of `stack` can be added to `target`."""
    if target is None:
        return get_stack_size(stack.item)
    return max(0, get_stack_size(stack.item) - target.quantity) if target.item == stack.item else 0


def insert_stack(stack: ItemStack, slots: SlotSequence, slot_order: Iterable[int]) -> int:
    """Insert `stack` into `slots` in `slot_order`. Return the number of items that did not fit."""
    remaining_count = stack.quantity
    for slot in slot_order:
        if moved_count := min(remaining_count, get_free_capacity(slots[slot], stack)):
            slots[slot] = merge_stacks(slots[slot], stack, moved_count)
            remaining_count -= moved_count
    return remaining_count


def get_remainder_stack(stack: ItemStack) -> ItemStack | None:
    """Return the item that remains after one of `stack` is consumed, such as a milk bucket's bucket."""
    remainder = get_crafting_remainder(stack.item)
    return ItemStack(remainder) if remainder else None


def serialize_slots(slots: Iterable[ItemStack | None]) -> list[list[Any] | None]:
    """Return `slots` in JSON-serializable form."""
    return [list(stack) if stack else None for stack in slots]


def deserialize_slots(data: Iterable[Sequence[Any] | None]) -> Slots:
    """Return the slots in `data`, a result of `serialize_slots`."""
    return [ItemStack(*fields) if fields else None for fields in data]
