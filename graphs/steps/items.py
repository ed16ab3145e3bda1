"""The executors of `Store`, `Take`, `Equip`, `Eat` and `Drop`."""

from collections.abc import Sequence
from typing import Any

from rocket_agent.conditions import Condition
from rocket_agent.errors import StepError
from rocket_agent.game import Interaction
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.steps.stations import try_retrieve_station
from rocket_agent.rules import expand_tag
from rocket_agent.rules.survival import ARMOR, FOODS
from rocket_agent.steps import Drop, Eat, Equip, Interact, Step, Store, Take
from rocket_agent.storage import CONTAINER_STATISTICS
from rocket_agent.tools.controllers.containers import reopen_container, store_items, take_items
from rocket_agent.tools.controllers.equipment import empty_hand
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.item_use import drop_items, eat_food, wear_armor

_CONTAINER_OPENED = Condition(any_of=tuple(Condition(stats={name: 1}) for name in CONTAINER_STATISTICS))
_MAX_OPENING_COUNT = 3


def execute_transfer(
    context: Context, state: AgentState, step: Store | Take, data: dict[str, Any]
) -> Sequence[Step] | None:
    """Return the interaction that opens `step.target`. After it, reopen the screen and move the items."""
    player, opening_count = context.player, data.get("opening_count", 0)
    if opening_count and reopen_container(player):
        if isinstance(step, Store):
            store_items(player, step.item, step.count or InputController(player).count_items(step.item))
        else:
            take_items(player, step.item, step.count)
        return None
    if opening_count == _MAX_OPENING_COUNT:
        raise StepError(f"The screen of {step.target!r} did not reopen in {opening_count} attempts.")
    controls = _acquire_control(context)
    if isinstance(step, Store):
        _require_items(controls, step.item, step.count or 1)
    empty_hand(controls)  # a click that misses must not place a block
    data["opening_count"] = opening_count + 1
    return [Interact(interaction=Interaction.USE, target=step.target, until=_CONTAINER_OPENED)]


def execute_equip(context: Context, state: AgentState, step: Equip, data: dict[str, Any]) -> None:
    """Wear `step.item` if it is armor, and otherwise hold it."""
    controls = _acquire_control(context)
    if step.item in ARMOR:
        wear_armor(controls, step.item)
    else:
        context.crafter.equip_item(step.item)


def execute_eat(context: Context, state: AgentState, step: Eat, data: dict[str, Any]) -> None:
    """Eat one of `step.item`."""
    if step.item not in FOODS:
        raise StepError(f"{step.item} is not a food.")
    controls = _acquire_control(context)
    _require_items(controls, step.item, 1)
    eat_food(controls, step.item)


def execute_drop(context: Context, state: AgentState, step: Drop, data: dict[str, Any]) -> None:
    """Throw `step.count` of `step.item`, or all of it."""
    controls = _acquire_control(context)
    _require_items(controls, step.item, step.count or 0)
    remaining_count = step.count or controls.count_items(step.item)
    for item in sorted(expand_tag(step.item)):
        if count := min(remaining_count, controls.count_items(item)):
            drop_items(controls, item, count)
            remaining_count -= count


def _acquire_control(context: Context) -> InputController:
    """Retrieve any station, and wait until the inventory reflects the previous step."""
    try_retrieve_station(context)
    controls = InputController(context.player)
    controls.wait_ticks(controls.report_delay)
    return controls


def _require_items(controls: InputController, item_or_tag: str, count: int) -> None:
    if (held_count := controls.count_items(item_or_tag)) < count:
        raise StepError(f"The inventory has only {held_count} of {count} {item_or_tag}.")
