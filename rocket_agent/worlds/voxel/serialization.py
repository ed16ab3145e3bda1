"""Converts a simulation to and from JSON-serializable data.

The terrain is regenerated from its seed, so only the edits are stored.
"""

from collections import deque
from copy import deepcopy
from dataclasses import asdict
from typing import Any

from rocket_agent.game import Action
from rocket_agent.worlds.voxel.blocks import get_block_state
from rocket_agent.worlds.voxel.entities import Avatar, Drop, Mob
from rocket_agent.worlds.voxel.environment import Environment
from rocket_agent.worlds.voxel.hunger import Hunger
from rocket_agent.worlds.voxel.interactions import InteractionState
from rocket_agent.worlds.voxel.level import CONTAINERS
from rocket_agent.worlds.voxel.packets import Packet
from rocket_agent.worlds.voxel.screens.stacks import deserialize_slots
from rocket_agent.worlds.voxel.simulation import Simulation, copy_avatar_state
from rocket_agent.worlds.voxel.stored_keys import StoredKeys
from rocket_agent.worlds.voxel.vitals import VitalsState

_BODY_KEYS = StoredKeys(
    *("x", "y", "z", "width", "height", "yaw", "vx", "vy", "vz", "on_ground"),
    blocked="is_blocked",
    fallen="fall_distance",
)
_CREATURE_KEYS = _BODY_KEYS.extend_keys("health", "hurt_ticks", burning="fire_ticks")
_AVATAR_KEYS = _CREATURE_KEYS.extend_keys(
    "pitch", "sprinting", "eye_height", "field_of_view", jump_wait="jump_cooldown", breath="air_ticks"
)
_MOB_KEYS = _CREATURE_KEYS.extend_keys(
    *("id", "name", "color", "shorn", "heading", "walk_ticks", "panic_ticks"),
    *("target_ticks", "attack_cooldown", "charge_ticks", "idle_ticks", "is_persistent"),
    still="no_ai",
    walked="walk_distance",
)
_DROP_KEYS = _BODY_KEYS.extend_keys(
    "id", "name", "item", "quantity", "damage", "age", pickup_wait="pickup_delay"
)
_INTERACTION_KEYS = StoredKeys(
    "progress",
    "opened_cell",
    mining="mining_target",
    mining_wait="mining_cooldown",
    use_wait="use_cooldown",
    rested="ticks_since_attack",
    swing="swing_ticks",
)
_ACTION_KEYS = StoredKeys(
    *("forward", "back", "left", "right", "jump", "sneak", "sprint"),
    *("attack", "use", "drop", "inventory", "hotbar", "pitch", "yaw"),
)


def serialize_simulation(simulation: Simulation) -> dict[str, Any]:
    """Return the state of `simulation`, without its `mechanics` and terrain."""
    menu, containers = simulation.screens.menu, simulation.containers
    open_cells = [cell for cell, container in containers.items() if menu and container is menu.container]
    return {
        "time": simulation.time,
        "last_entity_id": simulation.last_entity_id,
        "counters": simulation.counters,
        "keep_inventory": simulation.keep_inventory,
        "spawn": simulation.spawn,
        "random": simulation.rng.getstate(),
        "edits": [(cell, block.name, block.properties) for cell, block in simulation.grid.edits.items()],
        "unsettled": list(simulation.grid.pending_updates),
        "due": list(simulation.updates.scheduled_ticks.items()),
        "containers": [(cell, container.snapshot()) for cell, container in containers.items()],
        "mobs": [_MOB_KEYS.serialize_fields(mob) for mob in simulation.mobs],
        "drops": [_DROP_KEYS.serialize_fields(drop) for drop in simulation.drops],
        "avatar": _AVATAR_KEYS.serialize_fields(simulation.avatar),
        "hands": _INTERACTION_KEYS.serialize_fields(simulation.interactions.state),
        "previous": _ACTION_KEYS.serialize_fields(simulation.previous_action),
        "slots": list(simulation.inventory.slots),
        "selected": simulation.inventory.selected,
        "screens": simulation.screens.snapshot(),
        "opened": open_cells[0] if open_cells else None,
        "packets": list(simulation.packets.pending),
        "server_position": simulation.server_position,
        "survival": {
            "environment": asdict(simulation.environment),
            "vitals": asdict(simulation.vitals.state),
            "armor": list(simulation.inventory.armor),
        },
    }


def restore_simulation(simulation: Simulation, data: dict[str, Any]) -> None:
    """Load `data`, whose tuples may have become JSON lists, into a new `simulation` of the same seed."""
    simulation.time, simulation.last_entity_id = data["time"], data["last_entity_id"]
    simulation.counters, simulation.keep_inventory = data["counters"], data["keep_inventory"]
    simulation.spawn = tuple(data["spawn"])
    version, internal_state, next_gaussian = data["random"]
    simulation.rng.setstate((version, tuple(internal_state), next_gaussian))

    grid, containers = simulation.grid, simulation.containers
    for cell, name, properties in data["edits"]:
        grid[tuple(cell)] = get_block_state(name, **properties)
    grid.pending_updates = [tuple(cell) for cell in data["unsettled"]]
    simulation.updates.scheduled_ticks = {tuple(cell): tick for cell, tick in data["due"]}
    for cell, contents in data["containers"]:
        containers[tuple(cell)] = CONTAINERS[grid[tuple(cell)].name].from_snapshot(contents)

    simulation.mobs = [Mob(**_MOB_KEYS.parse_fields(mob)) for mob in data["mobs"]]
    simulation.drops = [Drop(**_DROP_KEYS.parse_fields(drop)) for drop in data["drops"]]
    avatar = Avatar(**_AVATAR_KEYS.parse_fields(data["avatar"]), mechanics=simulation.mechanics)
    copy_avatar_state(avatar, simulation.avatar)
    simulation.packets.pending = deque(Packet(*packet) for packet in data.get("packets", ()))
    simulation.server_position = tuple(data.get("server_position", avatar.position))
    hands = {key: tuple(value) if isinstance(value, list) else value for key, value in data["hands"].items()}
    simulation.interactions.state = InteractionState(**_INTERACTION_KEYS.parse_fields(hands))
    simulation.previous_action = Action(**_ACTION_KEYS.parse_fields(data["previous"]))
    simulation.inventory.slots[:] = deserialize_slots(data["slots"])
    simulation.inventory.selected = data["selected"]
    simulation.screens.restore(data["screens"], data["opened"] and containers[tuple(data["opened"])])
    if survival := data.get("survival"):  # 0.1.0's world is a peaceful day
        simulation.environment = Environment(**survival["environment"])
        vitals = deepcopy(survival["vitals"])
        vitals["hunger"] = Hunger(**vitals["hunger"])
        vitals["bed_cell"] = vitals["bed_cell"] and tuple(vitals["bed_cell"])
        simulation.vitals.state = VitalsState(**vitals)
        simulation.inventory.armor[:] = deserialize_slots(survival["armor"])
