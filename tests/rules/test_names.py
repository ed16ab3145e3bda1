"""Parsing of item names and counts in user input."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.errors import InputError
from rocket_agent.rules import ITEMS, MAX_COUNT, TAGS, parse_item_id, parse_items


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("a Wooden Pickaxe", {"wooden_pickaxe": 1}),
        ("  3   sticks\r\n", {"stick": 3}),
        ("minecraft:furnace", {"furnace": 1}),
        ("Get two torches and a chest.", {"torch": 2, "chest": 1}),
        ("steak, wood, and 8 planks", {"cooked_beef": 1, "#logs": 1, "#planks": 8}),
        ("craft me a flint and steel", {"flint_and_steel": 1}),
        ("3x stick + stick x2 + coal=4", {"stick": 5, "coal": 4}),
        ("stick=3,2 coal", {"stick": 3, "coal": 2}),
        ("1,000 cobblestone", {"cobblestone": 1000}),
        ("2 bookshelves & a gold axe", {"bookshelf": 2, "golden_axe": 1}),
        ("2 buckets of water", {"water_bucket": 2}),
        ("a block of iron", {"iron_block": 1}),
        ("an oak plank", {"oak_planks": 1}),
        ("4 #minecraft:logs", {"#logs": 4}),
        ("a bed", {"#beds": 1}),
        ("mine 3 diamonds", {"diamond": 3}),
        ("Build a furnace", {"furnace": 1}),
        ("cook a steak", {"cooked_beef": 1}),
        ("I need an iron pick", {"iron_pickaxe": 1}),
        ("\ufeff'wooden pickaxe'", {"wooden_pickaxe": 1}),
        ("a stack of dirt", {"dirt": 64}),
        ("twenty pieces of coal", {"coal": 20}),
    ],
)
def test_parse_items_accepts_valid_text(text, items):
    assert parse_items(text) == items


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (" , and ", "empty"),
        ("wooden pikaxe", "Did you mean 'wooden_pickaxe'"),
        ("#plank", "Did you mean '#planks'"),
        ("0 sticks", "Bad count '0'"),
        ("-2 sticks", "Bad count '-2'"),
        ("1.5 sticks", "Bad count '1.5'"),
        (f"{MAX_COUNT + 1} sticks", f"limit is {MAX_COUNT}"),
        ("stick, " * 200, "limit is 1000 characters"),
    ],
)
def test_parse_items_rejects_invalid_text(text, message):
    with pytest.raises(InputError, match=message):
        parse_items(text)


def test_every_id_parses_to_itself():
    for name in (*ITEMS, *TAGS):
        assert parse_item_id(name) == name
        assert parse_items(f"2 {name.replace('_', ' ').title()}") == {name: 2}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(["stick", "a", "and", "x", "3", "-", ",", ".", "#", ":", "²", "٣", " "])))
def test_arbitrary_text_parses_or_raises_input_error(words):
    try:
        items = parse_items("".join(words))
    except InputError:
        return
    assert items
    assert all(name in ITEMS and 1 <= count <= MAX_COUNT for name, count in items.items())
