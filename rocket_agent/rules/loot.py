"""Loot tables of blocks and mobs."""

from collections.abc import Iterable, Mapping
from random import Random
from typing import Any, NamedTuple

from rocket_agent.game import ItemStack
from rocket_agent.rules.table import TABLE


class Drop(NamedTuple):
    """`least` to `most` of `item`, with probability `chance`. A count below 1 yields nothing.

    The field names are keys in table.json.
    """

    item: str
    least: int = 1
    most: int = 1
    chance: float = 1.0
    otherwise: str | None = None  # one of this item drops with probability 1 - chance


Loot = tuple[Drop, ...]


def parse_loot(entries: Iterable[Mapping[str, Any]]) -> Loot:
    """Return the drops that the table.json `entries` describe."""
    return tuple(Drop(**fields) for fields in entries)


MOBS: Mapping[str, Loot] = {name: parse_loot(mob["drops"]) for name, mob in TABLE["mobs"].items()}


def sample_loot(loot: Loot, rng: Random) -> list[ItemStack]:
    """Return the stacks that one sample of `loot` with `rng` yields."""
    stacks = []
    for drop in loot:
        if rng.random() < drop.chance:
            stacks.append(ItemStack(drop.item, rng.randint(drop.least, drop.most)))
        elif drop.otherwise:
            stacks.append(ItemStack(drop.otherwise))
    return [stack for stack in stacks if stack.quantity > 0]


def compute_expected_drops(loot: Loot) -> dict[str, float]:
    """Return the expected count of each item in one sample of `loot`."""
    averages = {}
    for drop in loot:
        counts = [max(count, 0) for count in range(drop.least, drop.most + 1)]
        averages[drop.item] = drop.chance * sum(counts) / len(counts)
        if drop.otherwise:
            averages[drop.otherwise] = 1 - drop.chance
    return averages


def sample_mob_drops(mob: str, rng: Random) -> list[ItemStack]:
    """Return the drops of an adult `mob` that a player kills, sampled with `rng`. Wool is always white."""
    return sample_loot(MOBS[mob], rng)
