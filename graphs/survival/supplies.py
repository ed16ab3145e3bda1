"""Decides what to eat and which gear to make, without using up the items that the task needs."""

from collections.abc import Iterable, Mapping

from rocket_agent.conditions import Condition
from rocket_agent.game import MAX_FOOD, MAX_HEALTH, Observation
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.rules import SMELTING, count_matching, expand_tag, find_recipes, find_smelting_inputs
from rocket_agent.rules.survival import FOODS, MIN_REGENERATION_FOOD, MIN_SPRINTING_FOOD
from rocket_agent.steps import Craft, Goal, Obtain, Smelt, Step

_STARVING_FOOD, _HUNGRY_FOOD = 2, 10
_LOW_HEALTH = 10
# The plans for each kind of gear, best first, each with the materials that it needs in the inventory.
_Plans = tuple[tuple[Mapping[str, int], tuple[Obtain, ...]], ...]
SWORD_PLANS: _Plans = (
    ({"crafting_table": 1, "cobblestone": 2, "stick": 1}, (Obtain(item="stone_sword"),)),
    ({"crafting_table": 1, "#planks": 2, "stick": 1}, (Obtain(item="wooden_sword"),)),
)
TORCH_PLANS: _Plans = (
    ({"#coals": 1, "stick": 1}, (Obtain(item="torch", count=4),)),
    (
        {"crafting_table": 1, "cobblestone": 8, "#logs": 3},
        (Obtain(item="charcoal"), Obtain(item="torch", count=4)),
    ),
)


def list_reserved_items(entries: Iterable[Goal | Step], success: Condition | None = None) -> frozenset[str]:
    """Return the items that `entries` name, count or use as ingredients, and those that `success` counts."""
    names: set[str] = set()
    conditions = [success]
    for entry in entries:
        conditions.append(entry.build_condition())
        names.update(name for field, name in entry if field in ("item", "fuel", "hold") and name)
        if isinstance(entry, Craft):
            names.update(*(cell for recipe in find_recipes(entry.item) for cell in recipe.ingredients))
        elif isinstance(entry, Smelt):
            names.update(find_smelting_inputs(entry.item))
    for condition in filter(None, conditions):
        for _, inner in condition.walk_conditions():
            names.update(inner.has, inner.crafted, inner.used, inner.stored)
    return frozenset().union(*map(expand_tag, names))


def is_replannable(state: AgentState) -> bool:
    """Return whether the current steps come from a goal or an `Obtain`, which can replace spent items."""
    parents = [*state["pending_goals"][:1], *(active.step for active in state["active_steps"])]
    return bool(parents) and isinstance(parents[-1], Goal | Obtain)


def select_gear_steps(context: Context, state: AgentState, plans: _Plans) -> tuple[Obtain, ...]:
    """Return the steps of the first of `plans` whose materials are spare, or no steps."""
    inventory = context.player.observation.inventory + context.crafter.stations
    spare_items = {item: count for item, count in inventory.items() if item not in context.reserved_items}
    affordable_plans = (
        steps
        for materials, steps in plans
        if all(count_matching(spare_items, name) >= count for name, count in materials.items())
    )
    return next(affordable_plans, ()) if is_replannable(state) else ()


def is_hungry(observation: Observation, is_underground: bool) -> bool:
    """Return whether to search for food. A player that `is_underground` waits until it starves."""
    if is_underground:
        return observation.food <= _STARVING_FOOD
    needs_regeneration = observation.health <= _LOW_HEALTH and observation.food < MIN_REGENERATION_FOOD
    return observation.food <= _HUNGRY_FOOD or needs_regeneration


def select_food(context: Context, state: AgentState) -> str | None:
    """Return the food in the inventory to eat now, or None.

    Food is eaten when none of it is wasted, or when health needs it to regenerate. Food that causes hunger
    is kept until the player cannot sprint, and food that the task needs until it starves.
    """
    observation = context.player.observation
    foods = [item for item in observation.inventory if item in FOODS and not FOODS[item].is_poisonous]
    if not foods or observation.food >= MIN_REGENERATION_FOOD:
        return None
    reserved_items = context.reserved_items | list_reserved_items(state["steps"])

    def get_max_level(item: str) -> int:
        if item in reserved_items or SMELTING.get(item) in reserved_items:
            return _STARVING_FOOD
        if FOODS[item].hunger_chance:
            return MIN_SPRINTING_FOOD - 1
        return MAX_FOOD if observation.health < MAX_HEALTH - 2 else MAX_FOOD - FOODS[item].hunger

    edible_foods = [item for item in foods if observation.food <= get_max_level(item)]
    return max(
        edible_foods, key=lambda item: (get_max_level(item) > _STARVING_FOOD, FOODS[item]), default=None
    )
