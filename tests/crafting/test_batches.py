from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.errors import StepError
from rocket_agent.game import ItemStack
from rocket_agent.rules import RECIPES, match_recipe
from rocket_agent.tools.crafting.batches import plan_batches, plan_furnace_load


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(RECIPES), st.integers(1, 70), st.randoms(use_true_random=True))
def test_batches_match_recipe_for_any_sufficient_ingredient_mix(recipe, craft_count, rng):
    item, count = recipe.result.item, recipe.result.quantity * craft_count
    inventory = Counter(rng.choice(sorted(kinds - {item})) for kinds in recipe.ingredients * craft_count)
    batches = plan_batches(inventory, item, count)
    assert sum(batch.product.quantity for batch in batches) >= count
    assert sum((Counter(batch.items * batch.craft_count) for batch in batches), Counter()) <= inventory
    for batch in batches:
        cells = dict(zip(batch.recipe.layout, batch.items, strict=True))
        assert match_recipe([[cells.get((r, c)) for c in range(3)] for r in range(3)]).result.item == item


def test_dyeing_wool_does_not_count_toward_wool_tag():
    with pytest.raises(StepError):
        plan_batches(Counter(white_wool=1, red_dye=1), "#wool", 1)


def test_smelting_input_is_not_used_as_fuel():
    load = plan_furnace_load(Counter(oak_log=3, birch_log=2), "charcoal", 3, "#logs")
    assert load == (ItemStack("oak_log", 3), [ItemStack("birch_log", 2)])


@pytest.mark.parametrize(
    ("item", "count", "fuel", "cause"),
    [
        ("stick", 1, "coal", "Nothing smelts into stick"),
        ("iron_ingot", 12, "coal", "needs 2 more iron_ore"),
        ("iron_ingot", 9, "coal", "too little coal"),
        ("iron_ingot", 1, "dirt", "not a fuel"),
    ],
)
def test_impossible_furnace_load_reports_cause(item, count, fuel, cause):
    with pytest.raises(StepError, match=cause):
        plan_furnace_load(Counter(iron_ore=10, coal=1, dirt=5), item, count, fuel)
