"""Items, and the tags that name sets of them."""

from collections.abc import Mapping
from typing import NamedTuple

from rocket_agent.errors import make_unknown_name_error
from rocket_agent.rules.table import TABLE


class ItemInfo(NamedTuple):
    title: str  # the display name, such as "Steak" for cooked_beef
    stack_size: int
    durability: int = 0
    burn_ticks: int = 0
    remainder: str | None = None
    attack_damage: float = 1.0
    attack_speed: float = 4.0


ITEMS: Mapping[str, ItemInfo] = {name: ItemInfo(**fields) for name, fields in TABLE["items"].items()}
TAGS: Mapping[str, frozenset[str]] = {name: frozenset(items) for name, items in TABLE["tags"].items()}
_BARE_HAND = ItemInfo("Bare hand", stack_size=0)


def expand_tag(name_or_tag: str) -> frozenset[str]:
    """Return the ids in `name_or_tag`: a tag such as `#logs`, a union such as `dirt|stone`, or one id.

    Raises:
        InputError: The tag is unknown.
    """
    if not name_or_tag.startswith("#"):
        return frozenset(name_or_tag.split("|"))
    if name_or_tag not in TAGS:
        raise make_unknown_name_error("tag", name_or_tag, TAGS)
    return TAGS[name_or_tag]


def count_matching(counts: Mapping[str, int], name_or_tag: str) -> int:
    """Return the sum of `counts` over the ids in `name_or_tag`."""
    return sum(counts.get(name, 0) for name in expand_tag(name_or_tag))


def get_stack_size(item: str) -> int:
    """Return the maximum count of `item` in one slot."""
    return ITEMS[item].stack_size


def get_durability(item: str | None) -> int:
    """Return the number of uses until `item` breaks, or 0 if it takes no damage."""
    return _get_item_info(item).durability


def get_burn_ticks(item: str | None) -> int:
    """Return the ticks for which one `item` burns in a furnace, or 0 if it is not a fuel."""
    return _get_item_info(item).burn_ticks


def get_crafting_remainder(item: str) -> str | None:
    """Return the item that remains after `item` is crafted with or burnt, such as a milk bucket's bucket."""
    return ITEMS[item].remainder


def get_attack_damage(item: str | None) -> float:
    """Return the damage of one full-strength attack with `item`, in half hearts."""
    return _get_item_info(item).attack_damage


def get_attack_speed(item: str | None) -> float:
    """Return the number of full-strength attacks per second with `item`."""
    return _get_item_info(item).attack_speed


def _get_item_info(item: str | None) -> ItemInfo:
    return _BARE_HAND if item is None else ITEMS[item]
