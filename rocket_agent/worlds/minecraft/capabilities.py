"""The blocks, items, mobs and statistics that Minecraft 1.16.5 supports."""

from rocket_agent.parts.capabilities import Capabilities
from rocket_agent.rules import BLOCKS, ITEMS, MOBS
from rocket_agent.rules.survival import HOSTILE_MOBS

_TRAVEL_MODES = (
    *("aviate", "boat", "climb", "crouch", "fall", "fly", "horse", "minecart", "pig", "sprint", "strider"),
    *("swim", "walk", "walk_on_water", "walk_under_water"),
)
_STATIONS = (
    *("anvil", "beacon", "blast_furnace", "brewingstand", "campfire", "cartography_table", "crafting_table"),
    *("furnace", "grindstone", "lectern", "loom", "smithing_table", "smoker", "stonecutter"),
)
_DAMAGE_TYPES = (
    *("absorbed", "blocked_by_shield", "dealt", "dealt_absorbed", "dealt_resisted", "resisted", "taken"),
)
_STATISTICS = frozenset(
    {
        *(f"{mode}_one_cm" for mode in _TRAVEL_MODES),
        *(f"interact_with_{station}" for station in _STATIONS),
        *(f"damage_{damage_type}" for damage_type in _DAMAGE_TYPES),
        *(f"open_{container}" for container in ("barrel", "chest", "enderchest", "shulker_box")),
        *(f"inspect_{block}" for block in ("dispenser", "dropper", "hopper")),
        *(f"clean_{item}" for item in ("armor", "banner", "shulker_box")),
        *("animals_bred", "bell_ring", "deaths", "drop", "eat_cake_slice", "enchant_item", "fill_cauldron"),
        *("fish_caught", "jump", "leave_game", "mob_kills", "play_noteblock", "play_one_minute"),
        *("play_record", "player_kills", "pot_flower", "raid_trigger", "raid_win", "sleep_in_bed"),
        *("sneak_time", "talked_to_villager", "target_hit", "time_since_death", "time_since_rest"),
        *("traded_with_villager", "trigger_trapped_chest", "tune_noteblock", "use_cauldron"),
    }
)


def get_capabilities(is_peaceful: bool) -> Capabilities:
    """Return the game's capabilities. If `is_peaceful`, they exclude hostile mobs."""
    items = frozenset(ITEMS)
    return Capabilities(
        blocks=frozenset(BLOCKS),
        obtainable_items=items,
        placeable_items=items,
        usable_items=items,
        statistics=_STATISTICS,
        mobs=frozenset(MOBS).difference(HOSTILE_MOBS if is_peaceful else ()),
    )
