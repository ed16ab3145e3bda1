"""Mining times and drops of blocks."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any, NamedTuple

from rocket_agent.game import ItemStack
from rocket_agent.rules.loot import Drop, Loot, parse_loot, sample_loot
from rocket_agent.rules.table import TABLE


class BlockInfo(NamedTuple):
    hardness: float | None  # None if it cannot be broken
    speeds: Mapping[str, float]  # the tools that break it faster than a bare hand
    harvest_tools: tuple[str, ...]  # the tools that obtain its drops, weakest first; empty if any does
    drops: Loot
    sheared: Loot  # the drops with shears, if they differ


def _parse_block(name: str, fields: Mapping[str, Any]) -> BlockInfo:
    return BlockInfo(
        hardness=fields.get("hardness"),
        speeds=TABLE["speeds"].get(fields.get("material"), {}),
        harvest_tools=tuple(TABLE["harvest_tools"].get(fields.get("needs"), ())),
        drops=parse_loot(fields["drops"]) if "drops" in fields else (Drop(name),),
        sheared=parse_loot(fields.get("sheared", ())),
    )


BLOCKS: Mapping[str, BlockInfo] = {
    name: _parse_block(name, fields) for name, fields in TABLE["blocks"].items()
}


def get_mining_speed(block: str, tool: str | None) -> float:
    """Return the speed of `tool` on `block`, as a multiple of a bare hand's speed."""
    return BLOCKS[block].speeds.get(tool, 1.0) if tool else 1.0


def can_harvest(block: str, tool: str | None) -> bool:
    """Return whether breaking `block` with `tool` yields its drops."""
    needed = BLOCKS[block].harvest_tools
    return not needed or tool in needed


def get_ticks_per_hardness(block: str, tool: str | None) -> int:
    """Return the ticks per unit of hardness at speed 1: more if `tool` cannot harvest `block`."""
    return 30 if can_harvest(block, tool) else 100


def mining_ticks(block: str, tool: str | None) -> int:
    """Return the ticks to break `block` with `tool`, on the ground and out of water; 0 if it is instant.

    Raises:
        ValueError: `block` is unbreakable.
    """
    hardness = BLOCKS[block].hardness
    if hardness is None:
        raise ValueError(f"{block} cannot be broken")
    ticks = hardness * get_ticks_per_hardness(block, tool) / get_mining_speed(block, tool)
    ticks = round(ticks, 6)  # so that float error adds no tick
    return math.ceil(ticks) if ticks > 1 else 0


def get_block_loot(block: str, tool: str | None) -> Loot:
    """Return the possible drops of `block` when it is broken with `tool`."""
    info = BLOCKS[block]
    if not can_harvest(block, tool):
        return ()
    return info.sheared if tool == "shears" and info.sheared else info.drops


def sample_block_drops(block: str, tool: str | None, rng: Random) -> list[ItemStack]:
    """Return the drops of `block` broken with `tool`, sampled with `rng`."""
    return sample_loot(get_block_loot(block, tool), rng)
