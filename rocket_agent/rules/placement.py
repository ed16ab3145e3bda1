"""How blocks behave when they are placed, clicked and walked through, by id."""

from functools import cache

from rocket_agent.rules.blocks import BLOCKS
from rocket_agent.rules.items import TAGS

# A placed block overwrites these.
REPLACEABLE_BLOCKS = frozenset(
    [
        *("air", "water", "lava", "fire", "snow", "vine", "dead_bush"),
        *("grass", "tall_grass", "fern", "large_fern", "seagrass", "tall_seagrass"),
    ]
)
# These have no collision, and one click breaks them.
PLANTS = frozenset(
    [
        *("grass", "tall_grass", "fern", "large_fern", "dead_bush", "seagrass", "tall_seagrass"),
        *("sugar_cane", "red_mushroom", "brown_mushroom", "wheat", "carrots", "potatoes", "beetroots"),
        *TAGS["#flowers"],
        *TAGS["#saplings"],
    ]
)
_TERRAIN_BLOCKS = frozenset(
    [
        *("stone", "granite", "diorite", "andesite", "sandstone", "sand", "red_sand", "gravel", "clay"),
        *("dirt", "coarse_dirt", "grass_block", "podzol", "snow_block"),
    ]
)

# The remaining sets hold families: see `get_family`.
_PASSABLE_FAMILIES = frozenset(
    ["air", "water", "snow", "vine", "torch", "rail", "button", "plate", "lever", "sign", "banner", "wire"]
)
_PARTIAL_FAMILIES = frozenset(
    [
        *("lava", "fire", "cobweb", "cactus", "bush", "bamboo", "kelp", "plant", "pad", "cocoa", "vines"),
        *("door", "trapdoor", "bed", "chest", "fence", "gate", "wall", "pane", "bars", "chain", "ladder"),
        *("slab", "stairs", "carpet", "farmland", "path", "lantern", "campfire", "anvil", "bell", "cake"),
        *("cauldron", "composter", "hopper", "grindstone", "stonecutter", "lectern", "stand", "pot", "rod"),
        *("head", "skull", "repeater", "comparator", "detector", "hook", "tripwire", "scaffolding", "portal"),
    ]
)
_INTERACTIVE_FAMILIES = frozenset(
    [
        *("chest", "barrel", "box", "table", "furnace", "smoker", "loom", "dispenser", "dropper"),
        *("beacon", "jukebox", "anchor"),
    ]
)
_FLOOR_BOUND_FAMILIES = frozenset(
    ["door", "bed", "rail", "carpet", "plate", "wire", "cactus", "snow", "sand", "gravel", "powder", "anvil"]
)


def get_family(block: str) -> str:
    """Return the last word of the id `block`, such as "door" for `oak_door`."""
    return block.rpartition("_")[2]


@cache
def is_passable(block: str) -> bool:
    """Return whether a player can stand inside `block` unharmed."""
    return block in PLANTS or get_family(block) in _PASSABLE_FAMILIES


@cache
def is_full_cube(block: str) -> bool:
    """Return whether `block` fills its cell. False for a name that is not a block."""
    return block in BLOCKS and not is_passable(block) and get_family(block) not in _PARTIAL_FAMILIES


def is_interactive(block: str) -> bool:
    """Return whether a click on the chest or full cube `block` uses it, unless the player sneaks."""
    return block == "note_block" or get_family(block) in _INTERACTIVE_FAMILIES


def requires_floor(block: str) -> bool:
    """Return whether `block` must be placed on a full cube."""
    return block in PLANTS or get_family(block) in _FLOOR_BOUND_FAMILIES


def is_terrain(block: str) -> bool:
    """Return whether `block` is soil, rock or leaves, and so is unlikely to be part of a building."""
    return block in _TERRAIN_BLOCKS or get_family(block) in ("leaves", "ore")
