"""The `recipe` tool, which describes every way to get an item."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from langchain_core.tools import BaseTool

from rocket_agent import rules
from rocket_agent.rules.terrain import MINING_LEVELS
from rocket_agent.tools.domain_knowledge import DomainKnowledge, load_domain_knowledge
from rocket_agent.tools.langchain.base import Item, ToolArguments, create_tool

MAX_RECIPE_LINES = 30


class RecipeArguments(ToolArguments):
    """Look up how an item is obtained: its recipes, what smelts into it, what drops it, and other methods."""

    item: Item


def recipe_tool(know_how: Path | str | None = None) -> BaseTool:
    """Return the `recipe` tool. `know_how` is a YAML file of additional domain knowledge."""
    knowledge = load_domain_knowledge(know_how)

    def describe_item(item: str) -> str:
        item = rules.parse_item_id(item)
        lines = [
            *_describe_recipes(item),
            *_describe_uses(item, knowledge),
            *_describe_drops(item, knowledge),
        ]
        return "\n".join(lines[:MAX_RECIPE_LINES]) or f"No recipe makes {item}, and no block or mob drops it."

    return create_tool("recipe", RecipeArguments, describe_item)


def _find_recipes(item: str) -> list[rules.Recipe]:
    """Return the recipes for `item`, without those that convert one member of a tag into another."""
    members = rules.expand_tag(item)
    return [
        recipe for recipe in rules.find_recipes(item) if not any(map(members.issuperset, recipe.ingredients))
    ]


def _describe_recipes(item: str) -> Iterator[str]:
    for recipe in _find_recipes(item):
        counts = Counter(map(rules.format_ingredient, recipe.ingredients))
        ingredients = ", ".join(f"{count} {name}" for name, count in counts.items())
        location = "at a crafting table" if recipe.needs_table else "in the inventory"
        yield f"Craft {recipe.result.quantity} {recipe.result.item} {location} from {ingredients}."
    if sources := rules.find_smelting_inputs(item):
        yield f"Smelt {rules.format_ingredient(sources)} in a furnace."


def _describe_uses(item: str, knowledge: DomainKnowledge) -> Iterator[str]:
    for use in knowledge.uses:
        if use.gives in rules.expand_tag(item):
            held = use.hold or "the empty hand"
            yield f"Use {held} on {use.target}.{_describe_preparation(use.target, knowledge)}"


def _describe_drops(item: str, knowledge: DomainKnowledge) -> Iterator[str]:
    members, craftable = rules.expand_tag(item), {recipe.result.item for recipe in _find_recipes(item)}
    for block, info in rules.BLOCKS.items():
        # A crafted block drops itself, so mining it is not a source.
        if members & rules.compute_expected_drops(info.drops).keys() and block not in craftable:
            tool = f" with {info.harvest_tools[0]} or better" if info.harvest_tools else ""
            yield f"Mine {block}{tool}.{_describe_preparation(block, knowledge)}"
            if block.endswith("_ore") and (level := MINING_LEVELS.get(block.removesuffix("_ore"))):
                yield f"Search for {block} underground, near y={level}."
        elif members & rules.compute_expected_drops(info.sheared).keys():
            yield f"Mine {block} with shears."
    for mob, loot in rules.MOBS.items():
        if members & rules.compute_expected_drops(loot).keys():
            yield f"Hunt {mob}."


def _describe_preparation(target: str, knowledge: DomainKnowledge) -> str:
    preparation = knowledge.preparations.get(target)
    return f" To make {target}, use {preparation.hold} on {preparation.target}." if preparation else ""
