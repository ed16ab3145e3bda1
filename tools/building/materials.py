"""Accounts for the items that the rest of a blueprint needs."""

from collections import Counter
from collections.abc import Mapping

from rocket_agent.rules import can_harvest, count_matching, expand_tag, get_stack_size
from rocket_agent.tools.controllers.digging import FILLER_BLOCKS

DEFAULT_SCAFFOLD_ITEM = "dirt"  # gathered if nothing is spare; it needs no tool
_MAX_STACKS_PER_TRIP = 8  # of one material


def find_missing_materials(required: Mapping[str, int], inventory: Mapping[str, int]) -> dict[str, int]:
    """Return the total to hold of each item or tag in `required` that `inventory` is short of.

    The smallest totals come first: a door or a bed consumes planks, so those are counted afterwards.
    """
    totals = {
        name: min(
            sum(count for other, count in required.items() if expand_tag(other) <= expand_tag(name)),
            _MAX_STACKS_PER_TRIP * get_stack_size(min(expand_tag(name))),
        )
        for name in required
    }
    return {
        name: total
        for name, total in sorted(totals.items(), key=lambda entry: entry[1])
        if count_matching(inventory, name) < total
    }


def select_item(name: str, required: Mapping[str, int], inventory: Mapping[str, int]) -> str | None:
    """Return the first member of the id or tag `name` in `inventory`, preferably one beyond `required`."""
    items = sorted(item for item in expand_tag(name) if inventory.get(item))
    return max(items, key=lambda item: inventory[item] > required.get(item, 0), default=None)


def count_scaffold_items(required: Mapping[str, int], inventory: Mapping[str, int]) -> Counter[str]:
    """Return the cheap blocks in `inventory` beyond `required` that can be recovered, cheapest first."""
    spare = Counter(inventory)
    for name, count in sorted(required.items(), key=lambda entry: len(expand_tag(entry[0]))):
        for item in sorted(expand_tag(name)):
            used_count = min(count, spare[item])
            spare[item], count = spare[item] - used_count, count - used_count
    return Counter(
        {
            item: spare[item]
            for item in (*FILLER_BLOCKS, *sorted(expand_tag("#planks")))
            if spare[item] and any(can_harvest(item, tool) for tool in (None, *inventory))
        }
    )
