"""Facts of Minecraft 1.16.5 that the `minecraft-data` package lacks or gets wrong.

A selector is a space-separated list of ids, `#tags` and shell patterns, in which `!` excludes names and
`{a,b}` expands to each alternative. If several selectors in a table match, the last one applies.
"""

from typing import Any, NamedTuple

TREES = "{oak,spruce,birch,jungle,acacia,dark_oak}"
WOODS = "{oak,spruce,birch,jungle,acacia,dark_oak,crimson,warped}"
TOOLS = "{sword,shovel,pickaxe,axe,hoe}"
ARMOUR = "{helmet,chestplate,leggings,boots,horse_armor}"

TAGS = {
    **{f"{tree}_logs": f"{{,stripped_}}{tree}_{{log,wood}}" for tree in TREES[1:-1].split(",")},
    "crimson_stems": "{,stripped_}crimson_{stem,hyphae}",
    "warped_stems": "{,stripped_}warped_{stem,hyphae}",
    "logs_that_burn": f"#{TREES}_logs",
    "logs": "#logs_that_burn #crimson_stems #warped_stems",
    "planks": "*_planks",
    "wooden_buttons": f"{WOODS}_button",
    "wooden_doors": f"{WOODS}_door",
    "fence_gates": f"{WOODS}_fence_gate",
    "wooden_fences": f"{WOODS}_fence",
    "wooden_pressure_plates": f"{WOODS}_pressure_plate",
    "wooden_slabs": f"{WOODS}_slab",
    "wooden_stairs": f"{WOODS}_stairs",
    "wooden_trapdoors": f"{WOODS}_trapdoor",
    "banners": "*_banner",
    "beds": "*_bed",
    "boats": "*_boat",
    "carpets": "*_carpet",
    "signs": "*_sign",
    "wool": "*_wool",
    "leaves": "*_leaves",
    "saplings": "*_sapling",
    "small_flowers": "dandelion poppy blue_orchid allium azure_bluet *_tulip oxeye_daisy cornflower"
    " lily_of_the_valley wither_rose",
    "tall_flowers": "sunflower lilac peony rose_bush",
    "flowers": "#small_flowers #tall_flowers",
    "coals": "coal charcoal",
    "gold_ores": "gold_ore nether_gold_ore",
    "sand": "sand red_sand",
    "soul_fire_base_blocks": "soul_sand soul_soil",
    "stone_tool_materials": "cobblestone blackstone",
    "stone_crafting_materials": "cobblestone blackstone",
    # The game gained these five later. They let a goal or a step ask for a tool of any tier.
    **{f"{kind}s": f"*_{kind}" for kind in TOOLS[1:-1].split(",")},
}

# The sets that a recipe's cell may accept. The package lists one recipe for each member instead.
INTERCHANGEABLE = [
    "#logs",
    "#wool",
    "#planks",
    "#wooden_slabs",
    *(f"#{tree}_logs" for tree in TREES[1:-1].split(",")),
    "#crimson_stems",
    "#warped_stems",
    "#coals",
    "#sand",
    "#soul_fire_base_blocks",
    "#stone_tool_materials",
    "{,chiseled_,cut_}sandstone",
    "{,chiseled_}sandstone",
    "{,chiseled_,cut_}red_sandstone",
    "{,chiseled_}red_sandstone",
    "quartz_block chiseled_quartz_block quartz_pillar",
    "purpur_block purpur_pillar",
]

REMAINDERS = {"{milk,water,lava}_bucket": "bucket", "honey_bottle dragon_breath": "glass_bottle"}

COLOURS = (
    "white orange magenta light_blue yellow lime pink gray light_gray cyan purple blue brown green red black"
)

SMELTING = {
    **{
        food: f"cooked_{food}"
        for food in ("beef", "chicken", "cod", "mutton", "porkchop", "rabbit", "salmon")
    },
    **{f"{colour}_terracotta": f"{colour}_glazed_terracotta" for colour in COLOURS.split()},
    **{f"{kind}_bricks": f"cracked_{kind}_bricks" for kind in ("stone", "nether", "polished_blackstone")},
    **{block: f"smooth_{block}" for block in ("stone", "sandstone", "red_sandstone")},
    **{f"{mineral}_ore": mineral for mineral in ("coal", "diamond", "emerald", "redstone")},
    "#gold_ores": "gold_ingot",
    "#logs_that_burn": "charcoal",
    "#sand": "glass",
    "ancient_debris": "netherite_scrap",
    "cactus": "green_dye",
    "chorus_fruit": "popped_chorus_fruit",
    "clay": "terracotta",
    "clay_ball": "brick",
    "cobblestone": "stone",
    "iron_ore": "iron_ingot",
    "kelp": "dried_kelp",
    "lapis_ore": "lapis_lazuli",
    "nether_quartz_ore": "quartz",
    "netherrack": "nether_brick",
    "potato": "baked_potato",
    "quartz_block": "smooth_quartz",
    "sea_pickle": "lime_dye",
    "wet_sponge": "sponge",
    f"golden_{TOOLS} golden_{ARMOUR}": "gold_nugget",
    f"iron_{TOOLS} iron_{ARMOUR} chainmail_*": "iron_nugget",
}

BURN_TICKS = {
    "lava_bucket": 20_000,
    "coal_block": 16_000,
    "dried_kelp_block": 4001,
    "blaze_rod": 2400,
    "#coals": 1600,
    "#boats": 1200,
    "scaffolding": 400,
    f"#logs_that_burn {TREES}_{{planks,stairs,trapdoor,pressure_plate,fence,fence_gate}} #banners": 300,
    "{crafting,cartography,fletching,smithing}_table {,trapped_}chest barrel bookshelf composter": 300,
    "daylight_detector jukebox ladder lectern loom note_block bow crossbow fishing_rod": 300,
    f"wooden_{TOOLS} {TREES}_{{door,sign}}": 200,
    f"{TREES}_slab": 150,
    f"stick bowl dead_bush #saplings #wool {TREES}_button": 100,
    "#carpets": 67,
    "bamboo": 50,
}


class Tier(NamedTuple):
    level: int  # which ores it can harvest
    speed: float
    damage: float  # added to the kind of tool's own
    axe_damage: float
    axe_speed: float
    hoe_speed: float


TIERS = {
    "wooden": Tier(0, 2, 0, 7, 0.8, 1),
    "golden": Tier(0, 12, 0, 7, 1.0, 1),
    "stone": Tier(1, 4, 1, 9, 0.8, 2),
    "iron": Tier(2, 6, 2, 9, 0.9, 3),
    "diamond": Tier(3, 8, 3, 9, 1.0, 4),
    "netherite": Tier(4, 9, 4, 10, 1.0, 4),
}

# Damage in half hearts, and full-strength attacks a second.
ATTACKS = {"trident": (9, 1.1)}
for _name, _tier in TIERS.items():
    ATTACKS |= {
        f"{_name}_sword": (4 + _tier.damage, 1.6),
        f"{_name}_pickaxe": (2 + _tier.damage, 1.2),
        f"{_name}_shovel": (2.5 + _tier.damage, 1.0),
        f"{_name}_axe": (_tier.axe_damage, _tier.axe_speed),
        f"{_name}_hoe": (1, _tier.hoe_speed),
    }


def _get_speeds_by_tier(kind: str) -> dict[str, float]:
    return {f"{name}_{kind}": tier.speed for name, tier in TIERS.items()}


SPEEDS: dict[str, dict[str, float]] = {
    "rock": _get_speeds_by_tier("pickaxe"),
    "wood": _get_speeds_by_tier("axe"),
    "dirt": _get_speeds_by_tier("shovel"),
    "fibre": _get_speeds_by_tier("hoe"),
    "plant": {**_get_speeds_by_tier("axe"), "#swords": 1.5},
    "bamboo": {**_get_speeds_by_tier("axe"), "#swords": 30},  # a sword breaks it instantly
    "leaves": {**_get_speeds_by_tier("hoe"), "#swords": 1.5, "shears": 15},
    "web": {"#swords": 15, "shears": 15},
    "wool": {"shears": 5},
}

_STONE_SHAPES = f"*_stairs *_slab !{WOODS}_stairs !{WOODS}_slab"
_DENSE = f"{_STONE_SHAPES} chiseled_polished_blackstone dead_*coral*"

MATERIALS = {
    f"{_DENSE} purpur_* magma_block red_nether_bricks bone_block observer *shulker_box *_ice": "rock",
    "piston sticky_piston piston_head polished_blackstone_button": "rock",
    f"{WOODS}_{{slab,button,pressure_plate}} ladder scaffolding": "wood",
    "coarse_dirt podzol": "dirt",
    "hay_block dried_kelp_block *_wart_block *sponge shroomlight target": "fibre",
    "peony chorus_plant chorus_flower dragon_egg": "plant",
    "bamboo bamboo_sapling": "bamboo",
    "*_leaves": "leaves",
    "cactus": None,
}

# The weakest tool with which a block drops items.
NEEDS = {
    f"{_DENSE} bell stonecutter": "wooden_pickaxe",
    f"{WOODS}_{{slab,pressure_plate}} peony infested_*": None,
}

UNBREAKABLE = (
    "air cave_air void_air water lava bubble_column bedrock barrier *command_block structure_block jigsaw"
    " moving_piston nether_portal end_portal end_portal_frame end_gateway"
)


def make_drop(item: str, minimum: int = 1, maximum: int | None = None, **fields: Any) -> dict[str, Any]:
    """Return the fields of a `Drop`. A negative `minimum` makes 0 the most probable count, as in the game."""
    return {"item": item, "least": minimum, "most": minimum if maximum is None else maximum, **fields}


def _make_leaves_drops(tree: str) -> list[dict[str, Any]]:
    sapling = make_drop(f"{tree}_sapling", chance=0.025 if tree == "jungle" else 0.05)
    apples = [make_drop("apple", chance=0.005)] if tree.endswith("oak") else []
    return [sapling, make_drop("stick", 1, 2, chance=0.02), *apples]


# For blocks that do not simply drop one of something. Crops are fully grown, and tools are not enchanted.
BLOCK_DROPS = {
    **{f"{tree}_leaves": _make_leaves_drops(tree) for tree in TREES[1:-1].split(",")},
    **{f"{kind}_mushroom_block": [make_drop(f"{kind}_mushroom", -6, 2)] for kind in ("brown", "red")},
    "grass fern tall_grass large_fern": [make_drop("wheat_seeds", chance=0.125)],
    "vine seagrass tall_seagrass nether_sprouts chorus_flower": [],
    "beetroots": [make_drop("beetroot"), make_drop("beetroot_seeds", 1, 4)],
    "carrots": [make_drop("carrot", 2, 5)],
    "chorus_plant": [make_drop("chorus_fruit", 0, 1)],
    "cobweb": [make_drop("string")],
    "composter": [make_drop("composter")],
    "dead_bush": [make_drop("stick", 0, 2)],
    "gilded_blackstone": [make_drop("gold_nugget", 2, 5, chance=0.1, otherwise="gilded_blackstone")],
    "glowstone": [make_drop("glowstone_dust", 2, 4)],
    "gravel": [make_drop("flint", chance=0.1, otherwise="gravel")],
    "lapis_ore": [make_drop("lapis_lazuli", 4, 9)],
    "melon": [make_drop("melon_slice", 3, 7)],
    "nether_gold_ore": [make_drop("gold_nugget", 2, 6)],
    "nether_wart": [make_drop("nether_wart", 2, 4)],
    "potatoes": [make_drop("potato", 2, 5), make_drop("poisonous_potato", chance=0.02)],
    "redstone_ore": [make_drop("redstone", 4, 5)],
    "sea_lantern": [make_drop("prismarine_crystals", 2, 3)],
    "sea_pickle": [make_drop("sea_pickle")],
    "snow": [make_drop("snowball")],
    "sweet_berry_bush": [make_drop("sweet_berries", 2, 3)],
    "twisting_vines twisting_vines_plant": [make_drop("twisting_vines", chance=0.33)],
    "weeping_vines weeping_vines_plant": [make_drop("weeping_vines", chance=0.33)],
    "wheat": [make_drop("wheat"), make_drop("wheat_seeds", 1, 4)],
}

# Drops with shears, which replace the default drops.
SHEARED = {
    "tall_grass": [make_drop("grass", 2)],
    "large_fern": [make_drop("fern", 2)],
    "tall_seagrass": [make_drop("seagrass", 2)],
}
SHEARED_WHOLE = (
    "*_leaves grass fern vine seagrass dead_bush cobweb nether_sprouts twisting_vines weeping_vines"
)

# The package keeps the items that mobs drop, but gives every count as one. Most certain drops are 0 to 2.
MOB_COUNTS = {
    "chicken cod salmon pufferfish tropical_fish bamboo saddle totem_of_undying wet_sponge": (1, 1),
    "blaze_rod ender_pearl emerald ghast_tear phantom_membrane tipped_arrow": (0, 1),
    "beef porkchop ink_sac": (1, 3),
    "spider_eye coal": (-1, 1),
    "iron_ingot": (3, 5),
    "magma_cream": (-2, 1),
    "snowball": (0, 15),
}
_WITCH_SUPPLIES = ("glowstone_dust", "sugar", "redstone", "spider_eye", "glass_bottle", "gunpowder")
# Where the game draws one entry of several, each is rolled by itself here, at the same average.
MOB_DROPS = {
    "dolphin": [make_drop("cod", 0, 1)],
    "guardian": [
        make_drop("prismarine_shard", 0, 2),
        make_drop("cod", chance=0.4),
        make_drop("prismarine_crystals", chance=0.4),
    ],
    "hoglin": [make_drop("porkchop", 2, 4), make_drop("leather", 0, 1)],
    "parrot": [make_drop("feather", 1, 2)],
    "polar_bear": [make_drop("cod", 0, 2, chance=0.75), make_drop("salmon", 0, 2, chance=0.25)],
    "rabbit": [
        make_drop("rabbit_hide", 0, 1),
        make_drop("rabbit", 0, 1),
        make_drop("rabbit_foot", chance=0.1),
    ],
    "sheep": [make_drop("mutton", 1, 2), make_drop("white_wool")],  # the wool takes the sheep's colour
    "strider": [make_drop("string", 2, 5)],
    "turtle": [make_drop("seagrass", 0, 2)],
    "witch": [
        make_drop("stick", 0, 2, chance=0.5),
        *(make_drop(item, 0, 2, chance=0.25) for item in _WITCH_SUPPLIES),
    ],
    "wither": [make_drop("nether_star")],
    "zoglin": [make_drop("rotten_flesh", 1, 3)],
    "zombified_piglin": [
        make_drop("rotten_flesh", 0, 1),
        make_drop("gold_nugget", 0, 1),
        make_drop("gold_ingot", chance=0.025),
    ],
}
