"""The subset of Minecraft's slash commands that scenes use.

Parsing is separate from execution, so a scene can be validated without generating a world.
"""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeAlias, get_args

import numpy as np

from rocket_agent import rules
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.game import HOTBAR_SLOTS, INVENTORY_SLOTS, TICKS_PER_SECOND, Cell, ItemStack, Pose, Vector
from rocket_agent.rules.screens import CHEST
from rocket_agent.rules.survival import ARMOR, ARMOR_SLOT_NAMES
from rocket_agent.scene import DAY_TICKS, Difficulty
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.spatial.command_extents import MAX_FILL_VOLUME, explain_oversized_fill
from rocket_agent.worlds.voxel.blocks import AIR, BLOCK_SHAPES, COLORS, State, get_block_state
from rocket_agent.worlds.voxel.entities import Drop, Mob
from rocket_agent.worlds.voxel.hunger import EFFECTS
from rocket_agent.worlds.voxel.simulation import Simulation
from rocket_agent.worlds.voxel.species import SPECIES

Command: TypeAlias = Callable[[Simulation], None]

_MAX_GIVE_COUNT = 6_400  # Minecraft's own limit
_MAX_COMMAND_LENGTH = 1_000  # characters
_PLAYER_SELECTORS = ("@s", "@p", "@a", "@r")
_TOKEN = re.compile(r"(?:\[[^\]]*\]|\{.*\}|\S)+")
_ENVIRONMENT_RULES = {"dodaylightcycle": "has_daylight_cycle", "domobspawning": "has_mob_spawning"}
_NAMED_TIMES = {"day": 1000, "noon": 6000, "night": 13_000, "midnight": 18_000}
_CHAT_RULES = ("sendcommandfeedback", "commandblockoutput", "announceadvancements", "doimmediaterespawn")


def _make_unsupported_error(feature: str) -> InputError:
    return InputError(f"The voxel world has no {feature}.")


def _parse_number(token: str, low: float = -3e7, high: float = 3e7) -> float:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", token) or not low <= float(token) <= high:
        raise InputError(f"Expected a number from {low:g} to {high:g}, not {token!r}.")
    return float(token)


def _parse_offset(token: str) -> float:
    return _parse_number(token[1:] or "0") if token[0] in "~^" else _parse_number(token)


def _require_in_bounds(simulation: Simulation, position: Vector) -> Vector:
    if get_cell(position) not in simulation.grid:
        raise InputError(f"{get_cell(position)} is outside the voxel world.")
    return position


def _parse_position(*tokens: str) -> Callable[[Pose], Vector]:
    """Parse three coordinates: absolute, relative to the player (`~`), or left, up and forward (`^`)."""
    offsets = [_parse_offset(token) for token in tokens]
    is_local = [token.startswith("^") for token in tokens]
    if any(is_local) and not all(is_local):
        raise InputError("Either all three coordinates start with ^ or none does.")

    def resolve_position(pose: Pose) -> Vector:
        if all(is_local):
            x, y, z = (
                (pose.position + np.multiply(offsets, (-1, -1, 1)) @ camera.compute_axes(pose))
                .round(9)
                .tolist()
            )
        else:
            x, y, z = (
                coordinate * token.startswith("~") + offset
                for coordinate, token, offset in zip(pose.position, tokens, offsets, strict=True)
            )
        return x, y, z

    return resolve_position


def _split_name_and_data(token: str) -> tuple[str, dict[str, str]]:
    """Return the name in `token`, without its namespace, and the key-value pairs in its [] or {}."""
    name, _, rest = token.removeprefix("minecraft:").replace("{", "[", 1).partition("[")
    return name, dict(re.findall(r"(\w+)\s*[=:]\s*\"?(?:minecraft:)?([^,\]}\"]*)", rest))


def _parse_block(token: str) -> State:
    name, properties = _split_name_and_data(token)
    if name not in BLOCK_SHAPES:
        raise (
            _make_unsupported_error(f"block {name!r}")
            if name in rules.BLOCKS
            else make_unknown_name_error("block", name, rules.BLOCKS)
        )
    return get_block_state(name, **properties)


def _parse_stack(token: str, quantity: str) -> ItemStack:
    name, data = _split_name_and_data(token)
    if name not in rules.ITEMS:
        raise make_unknown_name_error("item", name, rules.ITEMS)
    if unsupported_keys := sorted(data.keys() - {"damage"}):
        raise _make_unsupported_error(f"item data ({', '.join(unsupported_keys)})")
    damage = _parse_number(data.get("damage", "0"), 0, max(rules.get_durability(name) - 1, 0))
    return ItemStack(name, int(_parse_number(quantity, 1, _MAX_GIVE_COUNT)), int(damage))


def _require_player_selector(selector: str) -> None:
    if selector not in _PLAYER_SELECTORS:
        raise _make_unsupported_error(f"selector {selector!r} for this command; use @s")


def _parse_give(target: str, item: str, count: str = "1") -> Command:
    _require_player_selector(target)
    stack = _parse_stack(item, count)
    size = rules.get_stack_size(stack.item)

    def run_command(simulation: Simulation) -> None:
        for given_count in range(0, stack.quantity, size):
            simulation.give_stack(stack._replace(quantity=min(size, stack.quantity - given_count)))

    return run_command


def _parse_clear(target: str = "@s", item: str | None = None) -> Command:
    _require_player_selector(target)
    name = item and _parse_stack(item, "1").item

    def run_command(simulation: Simulation) -> None:
        for slots in (simulation.inventory.slots, simulation.inventory.armor):
            slots[:] = [stack if stack and name and stack.item != name else None for stack in slots]

    return run_command


def _parse_replaceitem(kind: str, *tokens: str) -> Command:
    parsers: dict[str, Callable[..., Command]] = {
        "entity": _parse_player_replacement,
        "block": _parse_chest_replacement,
    }
    if kind not in parsers:
        raise _make_unsupported_error(f"/replaceitem {kind}")
    return _call_parser("replaceitem", parsers[kind], tokens)


def _parse_chest_replacement(x: str, y: str, z: str, slot: str, item: str, count: str = "1") -> Command:
    slots = [f"container.{index}" for index in range(len(CHEST.inputs))]
    if slot not in slots:
        raise _make_unsupported_error(f"slot {slot!r}")
    resolve_position, stack = _parse_position(x, y, z), _parse_stack(item, count)
    _parse_number(count, 1, rules.get_stack_size(stack.item))

    def run_command(simulation: Simulation) -> None:
        cell = get_cell(resolve_position(simulation.avatar.pose))
        if simulation.grid[cell].name != "chest":
            raise InputError(f"The cell {list(cell)} holds {simulation.grid[cell].name}, not a chest.")
        simulation.containers[cell].slots[slots.index(slot)] = stack

    return run_command


def _parse_player_replacement(target: str, slot: str, item: str, count: str = "1") -> Command:
    _require_player_selector(target)
    if (piece := slot.removeprefix("armor.")) != slot and piece in ARMOR_SLOT_NAMES:
        return _parse_armor_replacement(ARMOR_SLOT_NAMES.index(piece), item)
    slots: dict[str, int | None] = {"weapon": None, "weapon.mainhand": None}
    for index in range(INVENTORY_SLOTS):
        slots[f"container.{index}"] = index
        slots[f"hotbar.{index}" if index < HOTBAR_SLOTS else f"inventory.{index - HOTBAR_SLOTS}"] = index
    if slot not in slots:
        raise _make_unsupported_error(f"slot {slot!r}")
    stack, slot_index = (
        None if _split_name_and_data(item)[0] == "air" else _parse_stack(item, count),
        slots[slot],
    )
    if stack:
        _parse_number(count, 1, rules.get_stack_size(stack.item))

    def run_command(simulation: Simulation) -> None:
        simulation.inventory.slots[simulation.inventory.selected if slot_index is None else slot_index] = (
            stack
        )

    return run_command


def _parse_armor_replacement(slot: int, item: str) -> Command:
    stack = None if _split_name_and_data(item)[0] == "air" else _parse_stack(item, "1")
    if stack and (stack.item not in ARMOR or ARMOR[stack.item].slot != slot):
        raise InputError(f"{stack.item} cannot be worn in armor.{ARMOR_SLOT_NAMES[slot]}.")

    def run_command(simulation: Simulation) -> None:
        simulation.inventory.armor[slot] = stack

    return run_command


def _parse_fill(
    x0: str,
    y0: str,
    z0: str,
    x1: str,
    y1: str,
    z1: str,
    block: str,
    mode: str = "replace",
    filter_block: str | None = None,
) -> Command:
    corners, fill_state = (_parse_position(x0, y0, z0), _parse_position(x1, y1, z1)), _parse_block(block)
    replaced = filter_block and _split_name_and_data(filter_block)[0]
    if replaced and replaced not in rules.BLOCKS:
        raise make_unknown_name_error("block", replaced, rules.BLOCKS)
    if mode not in (modes := ("replace", "keep", "hollow", "outline", "destroy")):
        raise make_unknown_name_error("mode", mode, modes)

    def run_command(simulation: Simulation) -> None:
        first, second = (get_cell(corner(simulation.avatar.pose)) for corner in corners)
        xs, ys, zs = spans = [range(min(ends), max(ends) + 1) for ends in zip(first, second, strict=True)]
        if math.prod(map(len, spans)) > MAX_FILL_VOLUME:
            raise InputError(f"A fill may cover at most {MAX_FILL_VOLUME:,} blocks.")
        if first not in simulation.grid or second not in simulation.grid:
            raise InputError(f"{first} to {second} reaches outside the voxel world.")
        for cell in product(xs, ys, zs):
            is_interior = all(
                span[0] < coordinate < span[-1] for coordinate, span in zip(cell, spans, strict=True)
            )
            fill_cell(simulation, cell, is_interior)

    def fill_cell(simulation: Simulation, cell: Cell, is_interior: bool) -> None:
        existing_block = simulation.grid[cell]
        if (
            (mode == "keep" and existing_block is not AIR)
            or (mode == "outline" and is_interior)
            or replaced not in (None, existing_block.name)
        ):
            return
        if mode == "destroy":
            simulation.destroy_block(cell)
        simulation.set_block(cell, AIR if mode == "hollow" and is_interior else fill_state)

    return run_command


def _parse_setblock(x: str, y: str, z: str, block: str, mode: str = "replace") -> Command:
    return _parse_fill(x, y, z, x, y, z, block, mode)


def _parse_summon(entity: str, x: str = "~", y: str = "~", z: str = "~", nbt: str = "") -> Command:
    (name, data), resolve_position = _split_name_and_data(entity + nbt), _parse_position(x, y, z)
    if name not in SPECIES or name == "arrow":
        raise _make_unsupported_error(f"mob {name!r}")
    if unsupported_keys := sorted(data.keys() - {"color", "noai", "sheared", "persistencerequired"}):
        raise _make_unsupported_error(f"mob data ({', '.join(unsupported_keys)})")
    color = (
        COLORS[int(_parse_number(data["color"].rstrip("b"), 0, 15))]
        if "color" in data and name == "sheep"
        else None
    )

    def run_command(simulation: Simulation) -> None:
        mob = simulation.summon_mob(name, resolve_position(simulation.avatar.pose))
        mob.color = color or mob.color
        mob.no_ai, mob.shorn, mob.is_persistent = (
            data.get(flag) in ("1", "1b", "true") for flag in ("noai", "sheared", "persistencerequired")
        )

    return run_command


def _parse_teleport(*tokens: str) -> Command:
    if tokens and tokens[0].startswith("@"):
        _require_player_selector(tokens[0])
        tokens = tokens[1:]
    if len(tokens) not in (3, 5):
        raise InputError("Expected x, y and z, optionally followed by yaw and pitch.")
    resolve_position, rotation = _parse_position(*tokens[:3]), tokens[3:] or ("~", "~")
    angles = [(_parse_offset(token), token.startswith("~")) for token in rotation]

    def run_command(simulation: Simulation) -> None:
        avatar = simulation.avatar
        (yaw, is_yaw_relative), (pitch, is_pitch_relative) = angles
        avatar.x, avatar.y, avatar.z = _require_in_bounds(simulation, resolve_position(avatar.pose))
        avatar.vx = avatar.vy = avatar.vz = avatar.fall_distance = 0.0
        avatar.turn_camera(
            pitch - avatar.pitch * (not is_pitch_relative), yaw - avatar.yaw * (not is_yaw_relative)
        )

    return run_command


@dataclass(frozen=True)
class _EntityFilter:
    entity_type: str | None = None  # an entity name, or "!name" for every other type
    max_distance: float = math.inf

    def matches_entity(self, name: str, distance: float) -> bool:
        matches_type = self.entity_type is None or (
            self.entity_type.lstrip("!").removeprefix("minecraft:") == name
        ) != self.entity_type.startswith("!")
        return matches_type and distance <= self.max_distance


def _parse_kill(target: str = "@s") -> Command:
    selector, filters = _split_name_and_data(target)
    if selector not in (*_PLAYER_SELECTORS, "@e") or filters.keys() - {"type", "distance"}:
        raise _make_unsupported_error(f"selector {target!r}")
    entity_filter = _EntityFilter(filters.get("type") if selector == "@e" else "player")
    if "distance" in filters:
        entity_filter = replace(
            entity_filter, max_distance=_parse_number(filters["distance"].removeprefix(".."))
        )

    def run_command(simulation: Simulation) -> None:
        for entity in simulation.entities:
            if entity_filter.matches_entity(
                entity.name, math.dist(entity.position, simulation.avatar.position)
            ):
                match entity:
                    case Mob():
                        entity.health = 0.0
                    case Drop():
                        entity.quantity = 0
        simulation.remove_dead_mobs()
        if entity_filter.matches_entity("player", 0):
            simulation.kill_player()

    return run_command


def _parse_execute(*tokens: str) -> Command:
    while tokens[:1] in (("as",), ("at",)) and len(tokens) > 1:
        _require_player_selector(tokens[1])
        tokens = tokens[2:]
    if tokens[:1] != ("run",):
        raise _make_unsupported_error("/execute clause other than `as`, `at` and `run`")
    return parse_command(" ".join(tokens[1:]))


def _parse_gamerule(rule: str, value: str) -> Command:
    if rule != "keepinventory" and rule not in _ENVIRONMENT_RULES:
        is_supported = rule in _CHAT_RULES or (rule, value) == ("doweathercycle", "false")
        return _create_no_op_command(is_supported, f"game rule {rule}={value}")
    if value not in (values := ("true", "false")):
        raise make_unknown_name_error("value", value, values)
    if rule == "keepinventory":
        return lambda simulation: setattr(simulation, "keep_inventory", value == "true")
    return lambda simulation: setattr(simulation.environment, _ENVIRONMENT_RULES[rule], value == "true")


def _parse_difficulty(difficulty: str) -> Command:
    if difficulty not in get_args(Difficulty):
        raise make_unknown_name_error("difficulty", difficulty, get_args(Difficulty))
    return lambda simulation: setattr(simulation.environment, "difficulty", difficulty)


def _parse_setworldspawn(x: str = "~", y: str = "~", z: str = "~") -> Command:
    resolve_position = _parse_position(x, y, z)
    return lambda simulation: setattr(
        simulation,
        "spawn",
        get_cell(_require_in_bounds(simulation, resolve_position(simulation.avatar.pose))),
    )


def _parse_time(subcommand: str, value: str) -> Command:
    if subcommand not in (subcommands := ("set", "add")):
        raise make_unknown_name_error("subcommand", subcommand, subcommands)
    ticks = _NAMED_TIMES.get(value) or int(_parse_number(value, 0))

    def run_command(simulation: Simulation) -> None:
        environment = simulation.environment
        environment.day_time = (environment.day_time * (subcommand == "add") + ticks) % DAY_TICKS

    return run_command


def _parse_effect(
    subcommand: str, target: str = "@s", effect: str = "", seconds: str = "30", amplifier: str = "0", *_: str
) -> Command:
    name, _data = _split_name_and_data(effect)
    if subcommand not in (subcommands := ("give", "clear")):
        raise make_unknown_name_error("subcommand", subcommand, subcommands)
    if subcommand == "give" and name not in ("night_vision", *EFFECTS):
        raise _make_unsupported_error(f"effect {name!r}")
    duration, level = int(_parse_number(seconds, 1)), int(_parse_number(amplifier, 0, 255))

    def run_command(simulation: Simulation) -> None:
        effects = simulation.vitals.state.hunger.effects
        for each_name in [name] if name else ["night_vision", *EFFECTS]:
            if each_name == "night_vision":
                simulation.environment.has_night_vision = subcommand == "give"
            elif subcommand == "clear":
                effects.pop(each_name, None)
            else:  # the duration of an instant effect is in ticks
                effects[name] = [duration * (1 if name == "saturation" else TICKS_PER_SECOND), level]

    return run_command


def _create_no_op_command(is_supported: bool, feature: str) -> Command:
    """Return a command without effect, for a fixed setting. Raise `InputError` unless `is_supported`."""
    if not is_supported:
        raise _make_unsupported_error(feature)
    return lambda simulation: None


_PARSERS: dict[str, Callable[..., Command]] = {
    "clear": _parse_clear,
    "difficulty": _parse_difficulty,
    "effect": _parse_effect,
    "execute": _parse_execute,
    "fill": _parse_fill,
    "gamemode": lambda mode, target="@s": _create_no_op_command(mode == "survival", f"{mode} mode"),
    "gamerule": _parse_gamerule,
    "give": _parse_give,
    "kill": _parse_kill,
    "replaceitem": _parse_replaceitem,
    "setblock": _parse_setblock,
    "setworldspawn": _parse_setworldspawn,
    "summon": _parse_summon,
    "teleport": _parse_teleport,
    "time": _parse_time,
    "tp": _parse_teleport,
    "weather": lambda kind, duration="": _create_no_op_command(kind == "clear", kind),
}


def parse_command(text: str) -> Command:
    """Return a function that runs the command `text` on a simulation.

    Raises:
        InputError: `text` is malformed, or needs a feature that this world does not have.
    """
    if len(text) > _MAX_COMMAND_LENGTH:
        raise InputError(f"A command may be at most {_MAX_COMMAND_LENGTH:,} characters long.")
    name, *tokens = _TOKEN.findall(text.strip().removeprefix("/").lower()) or [""]
    if name not in _PARSERS:
        raise _make_unsupported_error(f"command /{name}")
    if message := explain_oversized_fill(text):
        raise InputError(message)
    return _call_parser(name, _PARSERS[name], tokens)


def _call_parser(name: str, parser: Callable[..., Command], tokens: Sequence[str]) -> Command:
    try:
        inspect.signature(parser).bind(*tokens)
    except TypeError as error:
        raise InputError(f"/{name} has the wrong number of arguments ({error}).") from None
    return parser(*tokens)
