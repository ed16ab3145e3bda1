"""The blocks, items and statistics that the voxel world supports."""

from collections.abc import Iterable
from functools import lru_cache

from rocket_agent import rules
from rocket_agent.parts.capabilities import Capabilities
from rocket_agent.rules.survival import FOODS, MONSTERS
from rocket_agent.worlds.voxel.blocks import ANIMALS, BLOCK_SHAPES, COLORS

_STATISTICS = frozenset(
    {
        *(
            "deaths",
            "damage_dealt",
            "damage_taken",
            "sleep_in_bed",
            "mob_kills",
            "walk_one_cm",
            "sprint_one_cm",
        ),
        *("open_chest", "interact_with_crafting_table", "interact_with_furnace"),
    }
)
_PLACEABLE_ITEMS = frozenset(
    BLOCK_SHAPES.keys() & rules.ITEMS.keys() | {"minecart", "water_bucket", "lava_bucket"}
)
_TOOL_SUFFIXES = ("_pickaxe", "_axe", "_shovel", "_hoe", "_sword", "shears", "flint_and_steel")
_USABLE_ITEMS = _PLACEABLE_ITEMS.union(
    (item for item in rules.ITEMS if item.endswith((*_TOOL_SUFFIXES, "_dye"))), ["bucket"]
)


@lru_cache(maxsize=16)
def compute_capabilities(initial_items: frozenset[str], is_peaceful: bool) -> Capabilities:
    """Return the capabilities of a scene that gives the player `initial_items`.

    If it `is_peaceful`, there are no monsters, and the player is never hungry enough to eat.
    """
    return Capabilities(
        blocks=frozenset(BLOCK_SHAPES),
        obtainable_items=_compute_obtainable_items(
            initial_items, ANIMALS + (() if is_peaceful else MONSTERS)
        ),
        placeable_items=_PLACEABLE_ITEMS,
        usable_items=_USABLE_ITEMS.union(() if is_peaceful else FOODS),
        statistics=_STATISTICS,
    )


def _compute_obtainable_items(initial_items: Iterable[str], mobs: Iterable[str]) -> frozenset[str]:
    """Return an upper bound, which assumes that the scene contains every block and mob type."""
    items = {*initial_items, "minecart", "water_bucket", "lava_bucket", "milk_bucket"}
    items.update(f"{color}_wool" for color in COLORS)
    for block in BLOCK_SHAPES:
        items.update(
            rules.compute_expected_drops(rules.BLOCKS[block].drops),
            rules.compute_expected_drops(rules.BLOCKS[block].sheared),
        )
    for mob in mobs:
        items.update(rules.compute_expected_drops(rules.MOBS[mob]))
    previous_count = 0
    while len(items) > previous_count:
        previous_count = len(items)
        items.update(product for source, product in rules.SMELTING.items() if source in items)
        items.update(
            recipe.result.item
            for recipe in rules.RECIPES
            if not any(map(items.isdisjoint, recipe.ingredients))
        )
        items.update(
            [
                remainder
                for item in items
                if item in rules.ITEMS and (remainder := rules.get_crafting_remainder(item))
            ]
        )
    return frozenset(items)
