"""Converts the values in a client's report to those of an `Observation`."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from rocket_agent.game import Cell, ItemStack, Vector
from rocket_agent.worlds.minecraft.slots import Slots

EMPTY_NAMES = ("none", "air", "cave_air", "void_air")
_ROUNDING_ERROR = 1e-3  # of a fractional offset to a block's corner


def parse_name(name: str) -> str | None:
    """Return the id in `name`, without its namespace and block state. None for air or an empty slot."""
    name = name.removeprefix("minecraft:").partition("[")[0]
    return None if name in EMPTY_NAMES else name


def parse_stack(reported: Mapping[str, Any]) -> ItemStack | None:
    """Return the stack with the `type` and `quantity` of `reported`, or None if it is empty."""
    item = parse_name(reported["type"])
    return ItemStack(item, int(reported["quantity"])) if item else None


def parse_equipment(reported: Mapping[str, Any], slots: Slots = ()) -> ItemStack | None:
    """Return a held or worn stack. Its quantity is not reported, and is taken from `slots`."""
    item = parse_name(reported["type"])
    quantity = next((stack.quantity for stack in slots if stack and stack.item == item), 1)
    return ItemStack(item, quantity, reported["damage"]) if item else None


def parse_blocks(voxels: Iterable[Mapping[str, Any]], position: Vector) -> dict[Cell, str]:
    """Return the blocks of a query by cell, for a player at `position`.

    The engine's source is unpublished, so both conventions are accepted: whole offsets from the player's
    cell, and fractional ones from `position` to a block's corner or centre.
    """
    blocks = {}
    for voxel in voxels:
        if block := parse_name(voxel["type"]):
            x, y, z = map(_resolve_offset, position, (voxel["x"], voxel["y"], voxel["z"]))
            blocks[x, y, z] = block
    return blocks


def _resolve_offset(coordinate: float, offset: float) -> int:
    if offset == int(offset):
        return math.floor(coordinate) + int(offset)
    return math.floor(coordinate + offset + _ROUNDING_ERROR)
