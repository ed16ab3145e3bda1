"""Parses item names, mob names and counts in user input."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.game import INVENTORY_SLOTS
from rocket_agent.rules.blocks import BLOCKS
from rocket_agent.rules.items import ITEMS, TAGS, expand_tag
from rocket_agent.rules.loot import MOBS

MAX_COUNT = INVENTORY_SLOTS * 64  # a full inventory
MAX_GOAL_LENGTH = 1000

_ALIASES = {
    "wood": "#logs",
    "wood_log": "#logs",
    "wooden_log": "#logs",
    "wooden_planks": "#planks",
    "wood_planks": "#planks",
    "door": "#wooden_doors",
    "fence": "#wooden_fences",
    "trapdoor": "#wooden_trapdoors",
    "gate": "#fence_gates",
    "wooden_fence_gate": "#fence_gates",
    "raw_iron": "iron_ore",
    "raw_gold": "gold_ore",
    "workbench": "crafting_table",
    "cobble": "cobblestone",
    "iron": "iron_ingot",
    "gold": "gold_ingot",
    "lapis": "lapis_lazuli",
    "seeds": "wheat_seeds",
    "milk": "milk_bucket",
    **{f"bucket_of_{liquid}": f"{liquid}_bucket" for liquid in ("water", "lava", "milk")},
    **{name.replace("wooden_", "wood_"): name for name in ITEMS if name.startswith("wooden_")},
    **{name.replace("golden_", "gold_"): name for name in ITEMS if name.startswith("golden_")},
    **{name.removesuffix("axe"): name for name in ITEMS if name.endswith("_pickaxe")},
}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS += " thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"
_IRREGULAR_PLURALS = {"endermen": "enderman"}
_COUNTS = {word: n for n, word in enumerate(_NUMBER_WORDS.split())} | {"a": 1, "an": 1, "the": 1, "some": 1}

EMPTY_GOAL_MESSAGE = 'The goal is empty. Name an item, such as "wooden pickaxe" or "3 sticks".'
_NUMBER = r"-?\d[\d.,]*"
_COUNT_FIRST = re.compile(rf"(?P<count>{_NUMBER}|{'|'.join(_COUNTS)})(?: ?[x×])? (?P<name>.+)")
_COUNT_LAST = re.compile(rf"(?P<name>.+?)(?: [x×]| ?[=:]) ?(?P<count>{_NUMBER})")


def parse_item_id(text: str) -> str:
    """Return the id or tag that `text` names: "Torches" is `torch`, and "wood" is `#logs`.

    Raises:
        InputError: The name is unknown.
    """
    key = _normalize_name(text)
    if key.startswith("#"):
        if key not in TAGS:
            raise make_unknown_name_error("tag", key, TAGS)
        return key
    if key not in _get_vocabulary():
        raise make_unknown_name_error(
            "item", key, [*ITEMS, *(tag[1:] for tag in TAGS), *_ALIASES, *_get_display_names()]
        )
    return _get_vocabulary()[key]


def find_item_id(text: str) -> str | None:
    """Return the id or tag that `text` names, or None. "Dirt blocks" is `dirt`."""
    key = _normalize_name(text)
    if key in TAGS:
        return key
    if item := _get_vocabulary().get(key):
        return item
    block = _get_vocabulary().get(re.sub("^blocks?_of_|_blocks?$", "", key))
    return block if block and expand_tag(block) <= BLOCKS.keys() else None


def find_mob_id(text: str) -> str | None:
    """Return the id of the mob that `text` names in the singular or the plural, or None."""
    key = _IRREGULAR_PLURALS.get(_normalize_name(text), _normalize_name(text))
    return next((mob for mob in MOBS if key == mob or key in _generate_inflections(mob)), None)


def validate_goal_text(text: str) -> None:
    """Raise `InputError` if `text` is empty, exceeds `MAX_GOAL_LENGTH` or is not UTF-8."""
    if len(text) > MAX_GOAL_LENGTH:
        raise InputError(f"The goal is too long: the limit is {MAX_GOAL_LENGTH} characters.")
    if not text.strip():
        raise InputError(EMPTY_GOAL_MESSAGE)
    if re.search("[\ud800-\udfff]", text):  # Python decodes an argument's invalid bytes to surrogates
        raise InputError("The goal is not UTF-8 text.")


def split_count(phrase: str) -> tuple[str, int]:
    """Return the name and the count in `phrase`, such as "two torches" or "stick x3". The default count is 1.

    Raises:
        InputError: The count is not a positive integer.
    """
    match = _COUNT_FIRST.fullmatch(phrase) or _COUNT_LAST.fullmatch(phrase)
    return (match["name"], _parse_count(match["count"])) if match else (phrase, 1)


def _parse_count(word: str) -> int:
    digits = re.sub(r",(?=\d{3}\b)", "", word)
    count = int(digits) if digits.isdecimal() else _COUNTS.get(word, 0)
    if count < 1:
        raise InputError(f"Bad count {word!r}: use a whole number from 1 to {MAX_COUNT}.")
    return count


def _normalize_name(text: str) -> str:
    return re.sub(r"[\s_'-]+", "_", text.lower().replace("minecraft:", "").strip())


def _get_display_names() -> dict[str, str]:
    titles = Counter(info.title for info in ITEMS.values())
    return {_normalize_name(info.title): name for name, info in ITEMS.items() if titles[info.title] == 1}


def _generate_inflections(name: str) -> Iterator[str]:
    """Yield candidate plural and singular forms of `name`."""
    if "_of_" in name:
        yield name.replace("_of_", "s_of_", 1)
    if name.endswith("s"):
        yield re.sub("ies$", "y", re.sub("ves$", "f", name)).removesuffix("s")
    yield from (name + "s", name + "es", re.sub("y$", "ies", re.sub("f$", "ves", name)))


@cache
def _get_vocabulary() -> dict[str, str]:
    """Return the id or tag of each accepted name.

    Later entries take precedence, so an id always maps to itself, and "coals" maps to `coal`.
    """
    tags = {tag[1:]: tag for tag in TAGS}
    items = _get_display_names() | _ALIASES | {name: name for name in ITEMS}
    spellings: dict[str, str] = {}
    for names in (tags, items):
        spellings |= {
            other: item_id for name, item_id in names.items() for other in _generate_inflections(name)
        }
        spellings |= names
    return spellings
