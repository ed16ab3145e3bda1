"""Food, armor and monsters in Minecraft 1.16.5."""

from collections.abc import Mapping
from typing import NamedTuple

MONSTERS = ("zombie", "skeleton", "spider", "creeper")
# Every mob that the peaceful difficulty removes.
HOSTILE_MOBS = frozenset(
    {
        *MONSTERS,
        *("blaze", "cave_spider", "drowned", "elder_guardian", "enderman", "endermite", "evoker", "ghast"),
        *("giant", "guardian", "husk", "illusioner", "magma_cube", "phantom", "piglin_brute", "pillager"),
        *("ravager", "silverfish", "slime", "stray", "vex", "vindicator", "witch", "wither"),
        *("wither_skeleton", "zoglin", "zombie_villager", "zombified_piglin"),
    }
)
EAT_TICKS = 32  # for which `use` must be held
MIN_REGENERATION_FOOD = 18  # health regenerates at this food level and above
MIN_SPRINTING_FOOD = 7


class Food(NamedTuple):
    hunger: int  # the food levels that it restores
    saturation_modifier: float  # it adds 2 × `hunger` × this much saturation
    hunger_chance: float = 0.0  # the probability of the Hunger effect
    is_poisonous: bool = False
    remainder: str | None = None


FOODS: Mapping[str, Food] = {
    "apple": Food(4, 0.3),
    "baked_potato": Food(5, 0.6),
    "beef": Food(3, 0.3),
    "beetroot": Food(1, 0.6),
    "beetroot_soup": Food(6, 0.6, remainder="bowl"),
    "bread": Food(5, 0.6),
    "carrot": Food(3, 0.6),
    "chicken": Food(2, 0.3, hunger_chance=0.3),
    "cod": Food(2, 0.1),
    "cooked_beef": Food(8, 0.8),
    "cooked_chicken": Food(6, 0.6),
    "cooked_cod": Food(5, 0.6),
    "cooked_mutton": Food(6, 0.8),
    "cooked_porkchop": Food(8, 0.8),
    "cooked_rabbit": Food(5, 0.6),
    "cooked_salmon": Food(6, 0.8),
    "cookie": Food(2, 0.1),
    "dried_kelp": Food(1, 0.3),
    "golden_apple": Food(4, 1.2),
    "golden_carrot": Food(6, 1.2),
    "melon_slice": Food(2, 0.3),
    "mushroom_stew": Food(6, 0.6, remainder="bowl"),
    "mutton": Food(2, 0.3),
    "poisonous_potato": Food(2, 0.3, is_poisonous=True),
    "porkchop": Food(3, 0.3),
    "potato": Food(1, 0.3),
    "pufferfish": Food(1, 0.1, is_poisonous=True),
    "pumpkin_pie": Food(8, 0.3),
    "rabbit": Food(3, 0.3),
    "rabbit_stew": Food(10, 0.6, remainder="bowl"),
    "rotten_flesh": Food(4, 0.1, hunger_chance=0.8),
    "salmon": Food(2, 0.1),
    "spider_eye": Food(2, 0.8, is_poisonous=True),
    "sweet_berries": Food(2, 0.1),
    "tropical_fish": Food(1, 0.1),
}


class Armor(NamedTuple):
    slot: int  # an index into `Observation.armor`
    points: int
    toughness: float = 0.0


ARMOR_SLOT_NAMES = ("head", "chest", "legs", "feet")
_ARMOR_PIECES = ("helmet", "chestplate", "leggings", "boots")
_ARMOR_MATERIALS = {  # the points of each piece, and the toughness
    "leather": ((1, 3, 2, 1), 0),
    "golden": ((2, 5, 3, 1), 0),
    "chainmail": ((2, 5, 4, 1), 0),
    "iron": ((2, 6, 5, 2), 0),
    "diamond": ((3, 8, 6, 3), 2),
    "netherite": ((3, 8, 6, 3), 3),
}
ARMOR: Mapping[str, Armor] = {
    f"{material}_{piece}": Armor(slot, points[slot], toughness)
    for material, (points, toughness) in _ARMOR_MATERIALS.items()
    for slot, piece in enumerate(_ARMOR_PIECES)
} | {"turtle_helmet": Armor(0, 2)}


def reduce_damage(damage: float, points: int, toughness: float = 0.0) -> float:
    """Return the part of `damage` that passes through armor with these total `points` and `toughness`."""
    return damage * (1 - min(max(points - damage / (2 + toughness / 4), points / 5), 20) / 25)
