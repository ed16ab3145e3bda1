"""Eats food, wears armor and drops items. Every failure raises `StepError`."""

from rocket_agent.errors import StepError
from rocket_agent.game import MAX_FOOD, Action
from rocket_agent.rules.screens import INVENTORY
from rocket_agent.rules.survival import ARMOR, EAT_TICKS
from rocket_agent.tools.controllers.equipment import hold_item
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.screen import open_inventory, use_screen

_ALWAYS_EDIBLE_ITEMS = ("golden_apple",)


def eat_food(controls: InputController, item: str) -> None:
    """Eat one of the food `item` from the inventory. Minecraft refuses food while the food level is full."""
    if controls.observation.food >= MAX_FOOD and item not in _ALWAYS_EDIBLE_ITEMS:
        raise StepError(f"The player cannot eat {item}, because its food level is full ({MAX_FOOD}).")
    hold_item(controls, [item])

    def count_uses() -> int:
        return controls.observation.counters.get("use_item", {}).get(item, 0)

    initial_count, pose = count_uses(), controls.pose
    # Looking up and sneaking keep the click from opening a block, feeding an animal or planting a crop.
    controls.turn_camera(-90, pose.yaw)
    controls.send_action(Action(sneak=True))
    is_eaten = controls.wait_until(
        lambda: count_uses() > initial_count,
        EAT_TICKS + controls.confirmation_timeout,
        Action(use=True, sneak=True),
    )
    controls.turn_camera(pose.pitch, pose.yaw)
    if not is_eaten:
        raise StepError(f"The {item} was not eaten within {EAT_TICKS + controls.confirmation_timeout} ticks.")


def wear_armor(controls: InputController, item: str) -> None:
    """Wear the armor `item` from the inventory. The piece that it replaces moves to the inventory."""
    armor_index = ARMOR[item].slot

    def is_worn() -> bool:
        return (stack := controls.observation.armor[armor_index]) is not None and stack.item == item

    if is_worn():
        return
    if not controls.count_items(item):
        raise StepError(f"There is no {item} in the inventory to wear.")
    open_inventory(controls)
    with use_screen(controls, INVENTORY) as screen:
        slot = next(
            index for index, stack in enumerate(controls.observation.slots) if stack and stack.item == item
        )
        screen.exchange_stacks(slot, INVENTORY.armor_slots[armor_index])
    if not controls.wait_until(is_worn):
        raise StepError(f"The {item} was not reported as worn.")


def drop_items(controls: InputController, item: str, count: int) -> None:
    """Throw `count` of `item` behind the player, so that walking on does not pick them up again."""
    pose, expected_count = controls.pose, controls.count_items(item) - count
    controls.turn_camera(0, pose.yaw + 180)
    open_inventory(controls)
    with use_screen(controls, INVENTORY) as screen:  # MineStudio has no drop key
        screen.throw_items(item, count)
    controls.turn_camera(pose.pitch, pose.yaw)
    if not controls.wait_until(lambda: controls.count_items(item) <= expected_count):
        raise StepError(f"{controls.count_items(item) - expected_count} of {count} {item} were not dropped.")
