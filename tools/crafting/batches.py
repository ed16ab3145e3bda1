"""Selects the inventory items that go into a crafting grid or a furnace."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rocket_agent.errors import StepError
from rocket_agent.game import ItemStack
from rocket_agent.rules import (
    SMELTING_TICKS,
    Recipe,
    expand_tag,
    find_recipes,
    find_smelting_inputs,
    format_ingredient,
    get_burn_ticks,
    get_stack_size,
)


class Batch(NamedTuple):
    """One arrangement of the crafting grid, crafted `craft_count` times."""

    recipe: Recipe
    items: tuple[str, ...]  # one for each of the recipe's cells
    craft_count: int

    @property
    def product(self) -> ItemStack:
        return ItemStack(self.recipe.result.item, self.recipe.result.quantity * self.craft_count)


class FurnaceLoad(NamedTuple):
    """One input stack for a furnace, and its fuel."""

    source: ItemStack
    fuels: list[ItemStack]  # inserted in order


def plan_batches(inventory: Counter[str], item_or_tag: str, count: int) -> list[Batch]:
    """Return batches that make at least `count` of `item_or_tag` from `inventory`.

    Raises:
        StepError: There is no recipe, or ingredients are missing.
    """
    recipes = sorted(find_recipes(item_or_tag), key=lambda recipe: recipe.needs_table)
    if not recipes:
        raise StepError(f"There is no crafting recipe for {item_or_tag}.")
    # Turning one member of a tag into another, such as by dyeing wool, makes no more of the tag.
    inventory = Counter({item: n for item, n in inventory.items() if item not in expand_tag(item_or_tag)})
    batches, missing = [], count
    while missing > 0:
        batch = next(filter(None, (_plan_batch(recipe, inventory, missing) for recipe in recipes)), None)
        if batch is None:
            shortfall = min(
                (_count_missing_ingredients(recipe, inventory, missing) for recipe in recipes),
                key=Counter.total,
            )
            names = " and ".join(f"{n} more {name}" for name, n in shortfall.items())
            raise StepError(f"Crafting {count} {item_or_tag} needs {names}.")
        batches.append(batch)
        inventory -= Counter(batch.items * batch.craft_count)
        missing -= batch.product.quantity
    return batches


def plan_furnace_load(inventory: Counter[str], item_or_tag: str, count: int, fuel: str) -> FurnaceLoad:
    """Return the next load toward `count` of `item_or_tag`, with its input and `fuel` taken from `inventory`.

    A furnace takes one input stack at a time, so the load may yield less than `count`.

    Raises:
        StepError: There is no smelting recipe, `fuel` is not a fuel, or `inventory` is insufficient.
    """
    sources = find_smelting_inputs(item_or_tag) - expand_tag(item_or_tag)
    if not sources:
        raise StepError(f"Nothing smelts into {item_or_tag}.")
    if (missing_count := count - sum(inventory[item] for item in sources)) > 0:
        raise StepError(
            f"Smelting {count} {item_or_tag} needs {missing_count} more {format_ingredient(sources)}."
        )
    item = _sort_by_quantity(inventory, sources)[0]
    source = ItemStack(item, min(count, inventory[item], get_stack_size(item)))
    return FurnaceLoad(source, _select_fuels(source, inventory - Counter({item: source.quantity}), fuel))


def _select_fuels(source: ItemStack, inventory: Counter[str], fuel: str) -> list[ItemStack]:
    fuel_items = [item for item in expand_tag(fuel) if get_burn_ticks(item)]
    if not fuel_items:
        raise StepError(f"{fuel} is not a fuel.")
    ticks, fuels = source.quantity * SMELTING_TICKS, []
    while ticks > 0:
        if not (available := _sort_by_quantity(inventory, fuel_items)):
            raise StepError(f"There is too little {fuel} to smelt {source.quantity} {source.item}.")
        item = available[0]
        fuels.append(
            ItemStack(
                item, min(math.ceil(ticks / get_burn_ticks(item)), inventory[item], get_stack_size(item))
            )
        )
        inventory[item] -= fuels[-1].quantity
        ticks -= fuels[-1].quantity * get_burn_ticks(item)
    return fuels


def _sort_by_quantity(inventory: Counter[str], items: Iterable[str]) -> list[str]:
    return sorted((item for item in items if inventory[item] > 0), key=lambda item: (-inventory[item], item))


def _plan_batch(recipe: Recipe, inventory: Counter[str], required_count: int) -> Batch | None:
    """Return the largest batch of `recipe` toward `required_count`, or None. Variants mix only if needed."""
    items: list[str] = []
    for accepted in recipe.ingredients:
        available = [
            item for item in _sort_by_quantity(inventory, accepted) if inventory[item] > items.count(item)
        ]
        if not available:
            return None
        items.append(available[0])
    limits = (min(inventory[item] // uses, get_stack_size(item)) for item, uses in Counter(items).items())
    return Batch(recipe, tuple(items), min(math.ceil(required_count / recipe.result.quantity), *limits))


def _count_missing_ingredients(recipe: Recipe, inventory: Counter[str], required_count: int) -> Counter[str]:
    craft_count = math.ceil(required_count / recipe.result.quantity)
    required = Counter(recipe.ingredients * craft_count)
    return +Counter(
        {format_ingredient(kinds): n - sum(inventory[k] for k in kinds) for kinds, n in required.items()}
    )
