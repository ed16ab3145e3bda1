"""The `craft`, `smelt` and `equip` tools, which need only a `Crafter`."""

from typing import Annotated

from langchain_core.tools import BaseTool
from pydantic import Field

from rocket_agent import rules
from rocket_agent.tools.crafting import Crafter
from rocket_agent.tools.langchain.base import Item, ToolArguments, create_tool

Count = Annotated[int, Field(ge=1, le=rules.MAX_COUNT, description="How many to make.")]


class CraftArguments(ToolArguments):
    """Craft an item from ingredients in the inventory."""

    item: Item
    count: Count = 1


class SmeltArguments(ToolArguments):
    """Make an item in a furnace, from an input and fuel in the inventory."""

    item: Item = Field(description="What comes out, such as iron_ingot.")
    count: Count = 1
    fuel: Item = Field(description="What to burn, such as coal.")


class EquipArguments(ToolArguments):
    """Take an item from the inventory into the hand."""

    item: Item


def craft_tool(crafter: Crafter) -> BaseTool:
    """Return the `craft` tool, which calls `crafter.craft_item`."""

    def craft_item(item: str, count: int = 1) -> str:
        crafter.craft_item(item := rules.parse_item_id(item), count)
        return f"Crafted at least {count} {item}."

    return create_tool("craft", CraftArguments, craft_item)


def smelt_tool(crafter: Crafter) -> BaseTool:
    """Return the `smelt` tool, which calls `crafter.smelt_item`."""

    def smelt_item(item: str, fuel: str, count: int = 1) -> str:
        crafter.smelt_item(item := rules.parse_item_id(item), count, rules.parse_item_id(fuel))
        return f"Smelted {count} {item}."

    return create_tool("smelt", SmeltArguments, smelt_item)


def equip_tool(crafter: Crafter) -> BaseTool:
    """Return the `equip` tool, which calls `crafter.equip_item`."""

    def equip_item(item: str) -> str:
        crafter.equip_item(item := rules.parse_item_id(item))
        return f"Holding {item}."

    return create_tool("equip", EquipArguments, equip_item)
