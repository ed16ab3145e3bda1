"""Parses goal text. The verb of each clause decides what the world must count."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.rules.blocks import BLOCKS
from rocket_agent.rules.items import TAGS, expand_tag, get_stack_size
from rocket_agent.rules.loot import MOBS
from rocket_agent.rules.names import (
    EMPTY_GOAL_MESSAGE,
    MAX_COUNT,
    find_item_id,
    find_mob_id,
    parse_item_id,
    split_count,
    validate_goal_text,
)
from rocket_agent.rules.recipes import SMELTING, find_recipes, find_smelting_inputs

_VERB_PATTERNS = {
    "get": "get|obtain|acquire|collect|gather|harvest|fetch|find|have|i want|i need",
    "craft": "craft(?: to)?",
    "make": "make|build|create",
    "smelt": "smelt",
    "cook": "cook|bake|roast",
    "mine": "mine|break|dig(?: up| out| for)?|(?:chop|cut)(?: down)?|punch",
    "kill": "kill|hunt(?: down)?|slay|defeat|combat",
}
_VERB = re.compile(
    "(?:"
    + "|".join(f"(?P<{verb}>{pattern})" for verb, pattern in _VERB_PATTERNS.items())
    + r")(?: to (?:obtain|get))?(?: me)?(?: |$)"
)
_UNSUPPORTED_VERB = re.compile(
    "(approach|breed|brew|carve|catch|climb|combine|decorate|drink|drop|dye|eat|enchant|equip|explore|fill|fish"
    "|go|hook|light|look|open|place|plant|put|repair|ride|sell|shear|shoot|sleep|survive|tame|throw|trade|trap"
    r"|use|walk|wear)\b"
)
# Phrases that state a means or the initial state. They add nothing to the condition.
_PREAMBLE = re.compile(
    r"\b(?:please|then|dig down|find materials?|open (?:your |the )?inventory)\b(?: to\b)?"
    r"|^starting (?:from|with) [^,]+,"
)
_POSTAMBLE = re.compile(
    r" (?:given (?:an? )?(?:crafting table|furnace|fuels?)(?: and fuels?)?"
    r"|with an? \w+ nearby|from the (?:ground|environment))$"
)
_WRAPPING = " .!?'\"“”\N{BYTE ORDER MARK}"
_SEPARATOR = re.compile(r"(?:(?:(?<!\d),|,(?!\d{3}\b)|[;&+]|\band\b) ?)+")
_UNIT = re.compile(r"(?:more )?(?:(piece|pair|stack)s? of )?")
_QUALIFIER = re.compile(
    r" (into|from|using|with|in|on|at|to|for|by|near|behind|below|under|without|that|or) "
)


@dataclass
class ParsedGoal:
    """Counts by id, tag or union. `items` are inventory totals, and the other fields count events."""

    items: Counter[str] = field(default_factory=Counter)
    crafted: Counter[str] = field(default_factory=Counter)
    smelted: Counter[str] = field(default_factory=Counter)
    mined: Counter[str] = field(default_factory=Counter)
    killed: Counter[str] = field(default_factory=Counter)


def parse_goal(text: str) -> ParsedGoal:
    """Parse `text`, such as "mine 4 coal ore and cook two porkchops".

    A verb applies to every phrase up to the next verb.

    Raises:
        InputError: A verb, qualifier, name or count is unsupported. The message names it.
    """
    validate_goal_text(text)
    goal, verb, has_object = ParsedGoal(), "get", True
    for phrase in _split_phrases(text):
        if (match := _VERB.match(phrase)) and not find_item_id(phrase):
            if has_object or verb != "smelt":  # "smelt and craft an ingot" smelts
                verb = str(match.lastgroup)
            phrase = phrase[match.end() :]
        if has_object := bool(phrase):
            _add_phrase(goal, verb, phrase)
    all_counts = (goal.items, goal.crafted, goal.smelted, goal.mined, goal.killed)
    if not any(all_counts):
        raise InputError(EMPTY_GOAL_MESSAGE)
    if not has_object:
        raise InputError(f"The last verb of {text!r} has no object.")
    for counts in all_counts:
        for name, count in counts.items():
            if count > MAX_COUNT:
                raise InputError(f"{count} {name} is too many: the limit is {MAX_COUNT}, a full inventory.")
    return goal


def parse_items(text: str) -> dict[str, int]:
    """Return the inventory counts, by id or tag, for `text` such as "two torches and a chest".

    Raises:
        InputError: `parse_goal` rejects `text`, or `text` requires no item.
    """
    if not (items := parse_goal(text).items):
        raise InputError(f"{text!r} names no item to hold.")
    return dict(items)


def get_max_yield(block: str, item_or_tag: str) -> int:
    """Return the largest quantity of `item_or_tag` that one `block` drops, or 0 if it drops none."""
    items, info = expand_tag(item_or_tag), BLOCKS[block]
    quantities = (
        drop.most if drop.item in items else int(drop.otherwise in items)
        for drop in (*info.drops, *info.sheared)
    )
    return max(quantities, default=0)


def _split_phrases(text: str) -> list[str]:
    words = " ".join(text.lower().split()).strip(_WRAPPING)
    # These two names contain a separator.
    words = words.replace("flint and steel", "flint_and_steel").replace("book and quill", "book_and_quill")
    words = _PREAMBLE.sub(",", _POSTAMBLE.sub("", words))
    return list(filter(None, map(str.strip, _SEPARATOR.split(words))))


def _add_phrase(goal: ParsedGoal, verb: str, phrase: str) -> None:
    name, count = split_count(phrase)
    unit = _UNIT.match(name)
    assert unit  # every group of _UNIT is optional
    name = name[unit.end() :]
    if verb == "kill":
        goal.killed[_parse_mob(name)] += count
        return
    item = _parse_item(verb, name)
    count *= max(map(get_stack_size, expand_tag(item))) if unit[1] == "stack" else 1
    if verb == "mine":
        _add_mining(goal, item, count)
        return
    if verb in ("smelt", "cook") and (product := _find_smelting_product(item)):
        item = product
        goal.smelted[item] += count
    elif verb == "smelt":
        raise InputError(f"{item} is neither the input nor the result of a smelting recipe.")
    elif verb != "get" and (find_recipes(item) or find_smelting_inputs(item)):
        goal.crafted[item] += count
    elif verb in ("craft", "cook"):
        raise InputError(f"Cannot {verb} {item}: no crafting or smelting recipe gives it.")
    goal.items[item] += count


def _parse_mob(name: str) -> str:
    if mob := find_mob_id(name):
        return mob
    words = name.split()
    if any(map(find_mob_id, words)):
        raise InputError(f"Unsupported qualifier in {name!r}: a kill is counted only by the mob's type.")
    raise make_unknown_name_error("mob", "_".join(words), MOBS)


def _parse_item(verb: str, name: str) -> str:
    if verb == "mine" and (tree := re.fullmatch(r"(.*?)trees?", name)):
        name = f"{tree[1]}log"
    if item := find_item_id(name):
        return item
    if match := _UNSUPPORTED_VERB.match(name):
        raise InputError(f"Unsupported verb {match[1]!r}: use get, craft, smelt, cook, mine or kill.")
    if match := _QUALIFIER.search(name):
        item = find_item_id(name[: match.start()]) or parse_item_id(name[: match.start()])
        other = find_item_id(split_count(name[match.end() :])[0])
        if other and verb in ("smelt", "cook") and match[1] == "into":
            if expand_tag(item).isdisjoint(find_smelting_inputs(other)):
                raise InputError(f"No smelting recipe turns {item} into {other}.")
            return other
        if other and match[1] in ("from", "using", "with", "in") and _is_implied(verb, item, other):
            return item
        raise InputError(f"Unsupported qualifier {name[match.start() + 1 :]!r} after {item}.")
    return parse_item_id(name)


def _is_implied(verb: str, item: str, means: str) -> bool:
    """Return whether `verb` on `item` necessarily involves the station or ingredient `means`."""
    if verb in ("smelt", "cook"):
        return means == "furnace"
    recipes = find_recipes(item) if verb in ("craft", "make") else []
    return bool(recipes) and all(
        (means == "crafting_table" and recipe.needs_table)
        or any(accepted <= expand_tag(means) for accepted in recipe.ingredients)
        for recipe in recipes
    )


def _find_smelting_product(item: str) -> str | None:
    """Return `item` if a furnace makes it, and otherwise the one item that a furnace makes from it."""
    if find_smelting_inputs(item):
        return item
    products = {SMELTING[member] for member in expand_tag(item) if member in SMELTING}
    return products.pop() if len(products) == 1 else None


def _add_mining(goal: ParsedGoal, item: str, count: int) -> None:
    """Count the blocks that drop `item`, or the block itself if it drops something else."""
    item = {"iron_ingot": "iron_ore", "gold_ingot": "gold_ore"}.get(item, item)
    blocks = expand_tag(item) & BLOCKS.keys()
    if blocks and all(BLOCKS[block].hardness is None for block in blocks):
        raise InputError(f"Cannot mine {item}: it is unbreakable.")
    if not all(get_max_yield(block, item) for block in blocks) or any(BLOCKS[b].sheared for b in blocks):
        goal.mined[item] += count
        return
    yields = {block: quantity for block in BLOCKS if (quantity := get_max_yield(block, item))}
    if not yields:
        raise InputError(f"Cannot mine {item}: it is not a block, and no block drops it.")
    tag = next((tag for tag, tagged in TAGS.items() if tagged == yields.keys()), None)
    goal.mined[tag or "|".join(sorted(yields))] += math.ceil(count / max(yields.values()))
    goal.items[item] += count
