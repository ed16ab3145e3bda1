"""Write rocket_agent/rules/table.json from the `minecraft-data` package and rule_facts.py.

pip install minecraft-data
python scripts/generate_rules.py
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import filter as filter_names
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import minecraft_data
import rule_facts as facts

TABLE = Path(__file__).parents[1] / "rocket_agent" / "rules" / "table.json"
FORMAT = 1
GAME = minecraft_data("1.16.5")
ITEM_NAMES = {item["id"]: item["name"] for item in GAME.items_list}
ITEMS, BLOCKS = list(ITEM_NAMES.values()), list(GAME.blocks_name)

T = TypeVar("T")
Entry: TypeAlias = dict[str, Any]
Variant: TypeAlias = tuple[int, int, tuple[str, ...]]  # count made, width (0 if shapeless), cells


def select_names(selector: str, names: Collection[str] = ITEMS) -> list[str]:
    """Return the `names` that match `selector`, in order. Raise `ValueError` if a term matches none."""
    selected: set[str] = set()
    for word in selector.split():
        if choices := re.search(r"\{(.*?)\}", word):
            words = [word.replace(choices[0], choice, 1) for choice in choices[1].split(",")]
            found = select_names(" ".join(words).replace("!", ""), names)
        elif word.startswith("#"):
            found = select_names(facts.TAGS[word[1:]], names)
        else:
            found = filter_names(names, word.removeprefix("!"))
        if not found:
            raise ValueError(f"{word!r} selects nothing")
        selected = selected.difference(found) if word.startswith("!") else selected.union(found)
    return [name for name in names if name in selected]


def expand_selectors(table: Mapping[str, T], names: Collection[str] = ITEMS) -> dict[str, T]:
    """Return `table`, whose keys are selectors, with one key for each matching entry of `names`."""
    return {name: value for selector, value in table.items() for name in select_names(selector, names)}


def drop_none_fields(**fields: Any) -> Entry:
    """Return the `fields` whose value is not None."""
    return {key: value for key, value in fields.items() if value is not None}


def build_items() -> dict[str, Entry]:
    """Return the table's `items` section, by item name."""
    burn_ticks, remainders = expand_selectors(facts.BURN_TICKS), expand_selectors(facts.REMAINDERS)
    return {
        name: drop_none_fields(
            title=item["displayName"],
            stack_size=item["stackSize"],
            durability=item.get("maxDurability"),
            burn_ticks=burn_ticks.get(name),
            remainder=remainders.get(name),
            **dict(zip(("attack_damage", "attack_speed"), facts.ATTACKS.get(name, ()), strict=False)),
        )
        for name, item in GAME.items_name.items()
    }


def build_harvest_tools() -> dict[str, list[str]]:
    """Map each tool that some block requires to all tools that satisfy the requirement, weakest first."""
    tools = {
        f"{tier_name}_{kind}": [f"{name}_{kind}" for name, tier in facts.TIERS.items() if tier.level >= level]
        for kind in ("pickaxe", "shovel", "sword")
        for tier_name, level in (("wooden", 0), ("stone", 1), ("iron", 2), ("diamond", 3))
        if kind == "pickaxe" or level == 0
    }
    tools["wooden_sword"].append("shears")
    return tools


def get_default_drops(block: str) -> list[Entry]:
    """Return `block`'s drops without Silk Touch: the minimum of each range, which includes Fortune."""
    as_item = block.replace("_wall_", "_").removeprefix("wall_")
    rolls = GAME.blockLoot.get(block, GAME.blockLoot.get(as_item, []))
    return [
        facts.make_drop(roll["item"], 1 if block.endswith("_slab") else roll["stackSizeRange"][0])
        for roll in rolls
        if not roll.get("silkTouch")
    ]


def build_blocks() -> dict[str, Entry]:
    """Return the table's `blocks` section, by block name."""
    unbreakable = select_names(facts.UNBREAKABLE, BLOCKS)
    materials, needs = expand_selectors(facts.MATERIALS, BLOCKS), expand_selectors(facts.NEEDS, BLOCKS)
    special_drops = expand_selectors(facts.BLOCK_DROPS, BLOCKS)
    sheared = {
        name: [facts.make_drop(name)] for name in select_names(facts.SHEARED_WHOLE, BLOCKS)
    } | facts.SHEARED
    entries = {}
    for name, block in GAME.blocks_name.items():
        minimum_tool = next((ITEM_NAMES[int(tool)] for tool in block.get("harvestTools", ())), None)
        drops = special_drops[name] if name in special_drops else get_default_drops(name)
        entries[name] = drop_none_fields(
            hardness=None if name in unbreakable else block["hardness"],
            material=materials.get(name, block.get("material")),
            needs=needs.get(name, minimum_tool),
            drops=None if drops == [facts.make_drop(name)] else drops,
            sheared=sheared.get(name),
        )
    return entries


def build_mobs() -> dict[str, Entry]:
    """Return the table's `mobs` section, by mob name."""
    counts = expand_selectors(facts.MOB_COUNTS)

    def correct_drop(roll: Entry) -> Entry:
        if roll["dropChance"] < 1:
            return facts.make_drop(roll["item"], chance=round(roll["dropChance"], 4))
        return facts.make_drop(roll["item"], *counts.get(roll["item"], (0, 2)))

    return {
        name: {"drops": facts.MOB_DROPS.get(name) or [correct_drop(roll) for roll in rolls]}
        for name, rolls in GAME.entityLoot.items()
        if name not in ("armor_stand", "player")
    }


def format_ingredient(selector: str) -> str:
    """Return the table's notation for `selector`: a tag, or ids joined by `|`."""
    return selector if selector.startswith("#") else "|".join(select_names(selector))


def parse_variant(recipe: Entry) -> Variant:
    """Return the output count, width (0 if shapeless) and ingredient cells of `recipe`."""
    rows = recipe.get("inShape")
    ids = [cell for row in rows for cell in row] if rows else recipe["ingredients"]
    cells = tuple("." if cell is None else ITEM_NAMES[cell] for cell in ids)
    return recipe["result"]["count"], len(rows[0]) if rows else 0, cells


def merge_variants(variants: list[Variant], members: Collection[str], name: str) -> list[Variant]:
    """Merge `variants` that are listed once for each of `members` into one with the ingredient `name`."""

    def replace_cells(recipe: Variant, old: Collection[str], new: str) -> Variant:
        count, width, cells = recipe
        return count, width, tuple(new if cell in old else cell for cell in cells)

    listed = set(variants)
    merged = (
        replace_cells(recipe, members, name)
        if all(replace_cells(recipe, members, m) in listed for m in members)
        else recipe
        for recipe in variants
    )
    return list(dict.fromkeys(merged))


def build_recipes() -> Iterable[Entry]:
    """Generate the table's recipes, with variants merged over interchangeable ingredients."""
    sets = {format_ingredient(selector): select_names(selector) for selector in facts.INTERCHANGEABLE}
    for result, listed in GAME.recipes.items():
        variants = [parse_variant(recipe) for recipe in listed]
        for name, members in sets.items():
            variants = merge_variants(variants, members, name)
        for count, width, cells in variants:
            entry: Entry = {"result": ITEM_NAMES[int(result)], "count": count}
            if width:
                entry["shape"] = [
                    " ".join(cells[start : start + width]) for start in range(0, len(cells), width)
                ]
            else:
                entry["shapeless"] = " ".join(cells)
            yield entry


def serialize_section(section: object) -> str:
    """Return `section` as JSON with one entry per line."""
    if isinstance(section, dict):
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(section.items()))
        return "{\n" + ",\n".join(lines) + "\n}"
    if isinstance(section, list):
        return "[\n" + ",\n".join(map(json.dumps, section)) + "\n]"
    return json.dumps(section)


def render_table() -> str:
    """Return the JSON text of the whole rules table."""
    sections = {
        "format": FORMAT,
        "minecraft": "1.16.5",
        "items": build_items(),
        "tags": {f"#{name}": select_names(selector) for name, selector in facts.TAGS.items()},
        "speeds": {material: expand_selectors(speeds) for material, speeds in facts.SPEEDS.items()},
        "harvest_tools": build_harvest_tools(),
        "blocks": build_blocks(),
        "mobs": build_mobs(),
        "recipes": sorted(build_recipes(), key=lambda entry: entry["result"]),
        "smelting": expand_selectors(facts.SMELTING),
    }
    return (
        "{\n"
        + ",\n".join(f'"{name}": {serialize_section(body)}' for name, body in sections.items())
        + "\n}\n"
    )


if __name__ == "__main__":
    TABLE.write_text(render_table(), encoding="utf-8")
