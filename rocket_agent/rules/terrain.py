"""Y coordinates of the overworld: sea level, lava levels and mining depths."""

LAVA_RISK_LEVEL = 16  # below this, the player may step down into a lava lake
LAVA_LEVEL = 11  # lava fills the caves below this height
SEA_LEVEL = 63
CAVE_LEVEL = SEA_LEVEL - 4  # open ground is never lower than this
# The height to dig at, by the noun of the target's description.
MINING_LEVELS = {
    **dict.fromkeys(("stone", "granite", "diorite", "andesite"), 55),
    **dict.fromkeys(("coal", "iron", "gravel"), 53),
    **dict.fromkeys(("gold", "emerald", "cobweb"), 24),
    "lapis": 15,
    **dict.fromkeys(("redstone", "diamond", "lava", "obsidian"), LAVA_LEVEL),
}
# The greatest height at which a cave can expose each ore, and is still underground.
MAX_ORE_LEVELS = {
    "coal": 55,
    "iron": 55,
    "gold": 31,
    "emerald": 31,
    "lapis": 20,
    "redstone": 14,
    "diamond": 14,
}


def count_spare_logs(level: int) -> int:
    """Return how many logs to take to the height `level`, for the sticks of replacement pickaxes."""
    return 0 if level >= MINING_LEVELS["stone"] else 1 if level >= MINING_LEVELS["iron"] else 3
