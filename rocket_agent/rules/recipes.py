"""Crafting and smelting."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from rocket_agent.game import ItemStack
from rocket_agent.rules.items import TAGS, expand_tag
from rocket_agent.rules.table import TABLE

SMELTING_TICKS = 200  # for one item


class Recipe(NamedTuple):
    result: ItemStack
    ingredients: tuple[frozenset[str], ...]  # for each filled cell, the ids that it accepts
    layout: tuple[tuple[int, int], ...]  # each cell's row and column; arbitrary for a shapeless recipe
    shaped: bool

    @property
    def needs_table(self) -> bool:
        """Whether the recipe exceeds the inventory's 2×2 grid."""
        return any(row > 1 or column > 1 for row, column in self.layout)


@cache
def _expand_ingredient(cell: str) -> frozenset[str]:
    return expand_tag(cell)


def _parse_recipe(fields: Mapping[str, Any]) -> Recipe:
    if shaped := "shape" in fields:
        rows = enumerate(fields["shape"])
        cells = {(r, c): cell for r, row in rows for c, cell in enumerate(row.split()) if cell != "."}
    else:
        ingredients = fields["shapeless"].split()
        cells = {
            divmod(index, 2 if len(ingredients) <= 4 else 3): cell for index, cell in enumerate(ingredients)
        }
    result = ItemStack(fields["result"], fields["count"])
    return Recipe(result, tuple(map(_expand_ingredient, cells.values())), tuple(cells), shaped)


RECIPES: Sequence[Recipe] = tuple(map(_parse_recipe, TABLE["recipes"]))
SMELTING: Mapping[str, str] = TABLE["smelting"]  # the result of each input


def find_recipes(item_or_tag: str) -> list[Recipe]:
    """Return the crafting recipes whose result is in `item_or_tag`."""
    results = expand_tag(item_or_tag)
    return [recipe for recipe in RECIPES if recipe.result.item in results]


def format_ingredient(accepted: frozenset[str]) -> str:
    """Return the tag that equals the item set `accepted`, or else its ids joined by "or"."""
    return next((tag for tag, items in TAGS.items() if items == accepted), " or ".join(sorted(accepted)))


def match_recipe(grid: Sequence[Sequence[str | None]]) -> Recipe | None:
    """Return the recipe that matches the rows of `grid`, or None. A shape may be shifted or mirrored."""
    cells = {(r, c): item for r, row in enumerate(grid) for c, item in enumerate(row) if item}
    if not cells:
        return None
    top = min(r for r, _ in cells)
    left, right = min(c for _, c in cells), max(c for _, c in cells)
    shifted = {(r - top, c - left): item for (r, c), item in cells.items()}
    mirrored = {(r - top, right - c): item for (r, c), item in cells.items()}
    for recipe in RECIPES:
        if len(recipe.ingredients) != len(cells):
            continue
        if recipe.shaped:
            if _matches_shaped_recipe(recipe, shifted) or _matches_shaped_recipe(recipe, mirrored):
                return recipe
        elif _matches_shapeless_recipe(recipe, list(cells.values())):
            return recipe
    return None


def _matches_shaped_recipe(recipe: Recipe, cells: Mapping[tuple[int, int], str]) -> bool:
    return all(
        cells.get(cell) in accepted for cell, accepted in zip(recipe.layout, recipe.ingredients, strict=True)
    )


def _matches_shapeless_recipe(recipe: Recipe, items: Sequence[str]) -> bool:
    # Counting is sufficient, because no recipe has two ingredient sets that partly overlap.
    return all(
        sum(item in accepted for item in items) == recipe.ingredients.count(accepted)
        for accepted in recipe.ingredients
    )


def get_smelting_result(item: str | None) -> str | None:
    """Return the result of smelting `item`, or None if it cannot be smelted."""
    return SMELTING.get(item) if item else None


def find_smelting_inputs(item_or_tag: str) -> frozenset[str]:
    """Return the items whose smelting result is in `item_or_tag`."""
    results = expand_tag(item_or_tag)
    return frozenset(source for source, result in SMELTING.items() if result in results)
