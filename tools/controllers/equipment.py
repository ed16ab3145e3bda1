"""Selects the item that the player holds."""

from collections.abc import Collection

from rocket_agent.errors import StepError
from rocket_agent.game import INVENTORY_SLOTS, Action
from rocket_agent.rules import can_harvest, get_durability, mining_ticks
from rocket_agent.rules.screens import HOTBAR, INVENTORY
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.screen import open_inventory, use_screen

# Equivalent to an empty hand: no button places, damages or consumes these.
INERT_ITEMS = frozenset(["stick", "coal", "charcoal", "flint", "feather", "leather", "iron_ingot", "diamond"])


def hold_item(controls: InputController, items: Collection[str]) -> None:
    """Hold one of `items` from the inventory. The most durable kind is preferred.

    Raises:
        StepError: The inventory has none of `items`, or the item is not reported as held in time.
    """
    if not any(item in items for item in controls.observation.inventory):
        raise StepError(f"There is no {' or '.join(sorted(items))} in the inventory to hold.")
    held_item = held.item if (held := controls.observation.held) else None
    *_, slot, item = min(
        (-get_durability(stack.item), slot not in HOTBAR, stack.item != held_item, slot, stack.item)
        for slot, stack in enumerate(controls.observation.slots)
        if stack and stack.item in items
    )
    _select_slot(controls, slot)
    if not controls.wait_until(
        lambda: (stack := controls.observation.held) is not None and stack.item == item
    ):
        raise StepError(f"Could not equip the {item}.")


def empty_hand(controls: InputController) -> None:
    """Select an empty slot or one of `INERT_ITEMS`. Do nothing if the inventory has neither."""
    slots = controls.observation.slots
    candidate_slots = [
        index
        for index in range(INVENTORY_SLOTS)
        if (stack := slots[index]) is None or stack.item in INERT_ITEMS
    ]
    if candidate_slots:
        _select_slot(
            controls, min(candidate_slots, key=lambda slot: (slot not in HOTBAR, slots[slot] is not None))
        )
        controls.wait_until(lambda: (stack := controls.observation.held) is None or stack.item in INERT_ITEMS)


def hold_best_tool(controls: InputController, block: str) -> int:
    """Hold the item that mines `block` fastest, and return its mining time in ticks."""
    tool = min([None, *controls.observation.inventory], key=lambda item: mining_ticks(block, item))
    if tool:
        hold_item(controls, [tool])
    else:
        empty_hand(controls)
    return mining_ticks(block, tool)


def has_harvest_tool(controls: InputController, block: str) -> bool:
    """Return whether `block` drops an item when mined by hand or with an item in the inventory."""
    return any(can_harvest(block, item) for item in (None, *controls.observation.inventory))


def _select_slot(controls: InputController, slot: int) -> None:
    """Select `slot` even if it is reported as held: the report may be stale, and it costs one tick."""
    if slot not in HOTBAR:
        slots = controls.observation.slots
        # Use an empty hotbar slot, or else the last one that holds no tool.
        hotbar_slot = min(
            HOTBAR,
            key=lambda index: (
                (1, get_durability(stack.item), -index) if (stack := slots[index]) else (0, 0, index)
            ),
        )
        open_inventory(controls)
        with use_screen(controls, INVENTORY) as screen:
            screen.swap_with_hotbar(slot, hotbar_slot)
        controls.wait_until(lambda: controls.observation.slots[hotbar_slot] != slots[hotbar_slot])
        slot = hotbar_slot
    controls.send_action(Action(hotbar=slot))
