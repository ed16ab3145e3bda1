"""The effects of the attack and use buttons: mining, attacking, placing and using."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rocket_agent import rules
from rocket_agent.game import TICKS_PER_SECOND, Action, Cell, ItemStack
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import BLOCK_REACH, subtract_cells
from rocket_agent.spatial.raycast import SCREEN_BLOCKS
from rocket_agent.worlds.voxel import blocks
from rocket_agent.worlds.voxel.blocks import AIR, BLOCK_SHAPES, BlockShape, State, get_block_state
from rocket_agent.worlds.voxel.entities import Mob
from rocket_agent.worlds.voxel.level import Level
from rocket_agent.worlds.voxel.packets import PacketQueue
from rocket_agent.worlds.voxel.physics import are_cuboids_overlapping, cast_ray, intersect_cuboid
from rocket_agent.worlds.voxel.placement import get_other_half, get_placed_states
from rocket_agent.worlds.voxel.screens import Inventory, Screens
from rocket_agent.worlds.voxel.updates import is_supported
from rocket_agent.worlds.voxel.vitals import Vitals

ENTITY_REACH = 3.0
SWING_TICKS = 6
_MINING_COOLDOWN_TICKS, _USE_COOLDOWN_TICKS = 5, 4
_MAX_STATION_DISTANCE = 8.0  # blocks from the player, for its screen to open
_STATION_STATISTICS = {block: statistic for statistic, block in SCREEN_BLOCKS.items()}
_DIGGING_TOOLS = ("_pickaxe", "_axe", "_shovel", "_hoe")


class AimTarget(NamedTuple):
    """The crosshair's target: either `mob`, or the block at `cell` with the cell next to the hit face."""

    distance: float
    cell: Cell | None = None
    adjacent_cell: Cell | None = None
    mob: Mob | None = None


@dataclass
class InteractionState:
    mining_target: tuple[int, int, int, str | None] | None = (
        None  # the cell, and the item that it is mined with
    )
    progress: float = 0.0
    mining_cooldown: int = 0
    use_cooldown: int = 0
    ticks_since_attack: int = TICKS_PER_SECOND  # determines the strength of the next attack
    swing_ticks: int = 0
    opened_cell: Cell | None = None  # of a station whose screen is reported open, and drawn on the next tick


class Interactions:
    """Blocks change at once. Loot, statistics, stations and mobs change through `packets`."""

    def __init__(
        self, level: Level, vitals: Vitals, inventory: Inventory, screens: Screens, packets: PacketQueue
    ) -> None:
        self._level, self._avatar, self._inventory, self._screens = level, vitals.avatar, inventory, screens
        self._vitals, self._packets = vitals, packets
        self._send_counter = packets.register_handler("increment_counter", level.increment_counter)
        self._send_loot = packets.register_handler("spawn_loot", level.spawn_loot)
        self._send_attack = packets.register_handler("attack_mob", self._damage_mob)
        self._send_mob_use = packets.register_handler("use_on_mob", self._use_on_mob)
        self._send_block_use = packets.register_handler("use_block", self._use_block)
        self.state = InteractionState()

    @property
    def _held_item(self) -> str | None:
        return self._inventory.held.item if self._inventory.held else None

    def find_aim_target(self, shapes: np.ndarray = blocks.OUTLINES) -> AimTarget | None:
        """Return the block or mob under the crosshair and within reach. `shapes` has cuboids by state id."""
        pose = self._avatar.pose
        direction = tuple(camera.compute_axes(pose)[2].tolist())
        distance, x, y, z, axis = cast_ray(self._level.grid.states, shapes, pose.eye, direction, BLOCK_REACH)
        aim = None
        if distance <= BLOCK_REACH:
            normal = -1 if direction[axis] > 0 else 1
            aim = AimTarget(
                distance,
                (x, y, z),
                (x + normal * (axis == 0), y + normal * (axis == 1), z + normal * (axis == 2)),
            )
        player_x, _, player_z = pose.position
        for mob in self._level.mobs:
            if -6.0 < mob.x - player_x < 6.0 and -6.0 < mob.z - player_z < 6.0 and mob.name != "arrow":
                entry, _ = intersect_cuboid(pose.eye, direction, mob.get_bounding_box())
                if entry < min(distance, BLOCK_REACH):
                    distance, aim = entry, AimTarget(entry, mob=mob) if entry <= ENTITY_REACH else None
        return aim

    def advance_tick(self, action: Action, previous_action: Action) -> None:
        """Apply one tick of attack and use from `action`. `previous_action` is the preceding tick's."""
        state = self.state
        state.ticks_since_attack += 1
        state.swing_ticks, state.use_cooldown = max(state.swing_ticks - 1, 0), max(state.use_cooldown - 1, 0)
        if self._vitals.continue_eating(action.use):
            return
        aim = self.find_aim_target() if action.attack or action.use else None
        if action.attack and aim and aim.cell:
            self._mine_block(aim.cell)
            return
        state.mining_target, state.progress = None, 0.0
        if action.attack and not previous_action.attack:
            if aim and aim.mob:
                self._attack_mob(aim.mob)
            state.ticks_since_attack, state.swing_ticks = 0, SWING_TICKS
        elif action.use and not (previous_action.use and state.use_cooldown):
            state.use_cooldown = _USE_COOLDOWN_TICKS
            if self._use_target(aim, action.sneak):
                state.swing_ticks = SWING_TICKS
            else:
                self._vitals.use_held_item()

    def show_opened_screen(self) -> None:
        """Show the screen of the station that the server has opened, if there is one."""
        cell, self.state.opened_cell = self.state.opened_cell, None
        if cell in self._level.containers:
            self._screens.open_container(self._level.containers[cell])
        elif cell and self._level.grid[cell].name == "crafting_table":
            self._screens.open_table()

    @contextmanager
    def _select_slot(self, slot: int) -> Iterator[None]:
        """Hold `slot` within the block, as the player did when it sent the packet that is being handled."""
        selected, self._inventory.selected = self._inventory.selected, slot
        yield
        self._inventory.selected = selected

    def _find_mob(self, mob_id: int) -> Mob | None:
        return next((mob for mob in self._level.mobs if mob.id == mob_id), None)

    def _damage_held_item(self, amount: int) -> None:
        if (item := self._held_item) and rules.get_durability(item):
            self._send_counter("use_item", item)
            if self._inventory.damage_held(amount):
                self._send_counter("break_item", item)

    def _mine_block(self, cell: Cell) -> None:
        state, level, item = self.state, self._level, self._held_item
        state.swing_ticks = state.swing_ticks or SWING_TICKS
        if state.mining_cooldown:
            state.mining_cooldown -= 1
            return
        if state.mining_target != (*cell, item):
            state.mining_target, state.progress = (*cell, item), 0.0
        name = level.grid[cell].name
        hardness = rules.BLOCKS[name].hardness
        if hardness is None:
            return
        speed = rules.get_mining_speed(name, item) / rules.get_ticks_per_hardness(name, item)
        speed /= (1 if self._avatar.on_ground else 5) * (5 if self._avatar.is_underwater(level.grid) else 1)
        state.progress += speed / hardness if hardness else 1
        if state.progress > 1 - 1e-9:
            for stack in level.remove_block(cell, item):
                self._send_loot(*cell, *stack)
            self._send_counter("mine_block", name)
            self._vitals.state.hunger.add_exhaustion(0.005)
            state.mining_target, state.progress = None, 0.0
            if hardness:
                state.mining_cooldown = _MINING_COOLDOWN_TICKS
                if item and item.endswith((*_DIGGING_TOOLS, "_sword", "shears")):
                    self._damage_held_item(2 if item.endswith("_sword") else 1)

    def _attack_mob(self, mob: Mob) -> None:
        item = self._held_item
        attack_strength = min(
            (self.state.ticks_since_attack + 0.5) * rules.get_attack_speed(item) / TICKS_PER_SECOND, 1
        )
        damage = rules.get_attack_damage(item) * (0.2 + 0.8 * attack_strength**2)
        if attack_strength > 0.9 and self._avatar.fall_distance > 0:
            damage *= 1.5
        self._send_attack(mob.id, damage, self._inventory.selected)

    def _damage_mob(self, mob_id: int, damage: float, slot: int) -> None:
        if not (mob := self._find_mob(mob_id)):
            return
        health = mob.health
        if mob.apply_attack(damage, self._avatar) and mob.name != "minecart":
            self._vitals.state.hunger.add_exhaustion(0.1)
            self._level.increment_counter("custom", "damage_dealt", round(10 * (health - mob.health)))
            with self._select_slot(slot):
                if (item := self._held_item) and item.endswith((*_DIGGING_TOOLS, "_sword")):
                    self._damage_held_item(1 if item.endswith("_sword") else 2)
            if not mob.health:
                self._level.increment_counter("kill_entity", mob.name)
                self._level.increment_counter("custom", "mob_kills")

    def _use_target(self, aim: AimTarget | None, is_sneaking: bool) -> bool:
        item = self._held_item
        if aim and aim.mob:
            if is_usable := _is_usable_on_mob(item, aim.mob):
                self._send_mob_use(aim.mob.id, self._inventory.selected)
            return is_usable
        if aim and aim.cell and not (is_sneaking and item) and self._activate_block(aim.cell):
            return True
        if item == "bucket":
            return self._fill_bucket()
        if not (item and aim and aim.cell and aim.adjacent_cell):
            return False
        grid = self._level.grid
        cell = aim.cell if grid[aim.cell].is_replaceable else aim.adjacent_cell
        if item == "minecart" and grid[aim.cell].shape is BlockShape.RAIL:
            cart = self._level.summon_mob(item, (aim.cell[0] + 0.5, float(aim.cell[1]), aim.cell[2] + 0.5))
            cart.yaw = 90.0 * (grid[aim.cell].properties["shape"] == "east_west")
            self._consume_held_item(item)
        elif (
            item == "flint_and_steel"
            and grid[aim.adjacent_cell] is AIR
            and is_supported(grid, aim.adjacent_cell, get_block_state("fire"))
        ):
            grid[aim.adjacent_cell] = get_block_state("fire")
            self._damage_held_item(1)
        elif item in ("water_bucket", "lava_bucket") and grid[cell].is_replaceable:
            grid[cell] = get_block_state(item.removesuffix("_bucket"))
            self._consume_held_item(item, remainder="bucket")
        elif item in BLOCK_SHAPES and self._place_block(
            cell, item, subtract_cells(aim.adjacent_cell, aim.cell)
        ):
            self._consume_held_item(item)
        else:
            return False
        return True

    def _consume_held_item(self, item: str, remainder: str | None = None) -> None:
        self._send_counter("use_item", item)
        inventory = self._inventory
        inventory.consume_held()
        if remainder and inventory.held is None:
            inventory.slots[inventory.selected] = ItemStack(remainder)
        elif remainder and inventory.add_stack(ItemStack(remainder)):
            self._level.spawn_drop(ItemStack(remainder), self._avatar.position)

    def _use_on_mob(self, mob_id: int, slot: int) -> None:
        with self._select_slot(slot):
            mob, item = self._find_mob(mob_id), self._held_item
            if not (mob and item and _is_usable_on_mob(item, mob)):
                return
            if item == "shears":
                mob.shorn = True
                for _ in range(self._level.rng.randint(1, 3)):
                    self._level.spawn_drop(ItemStack(f"{mob.color}_wool"), (mob.x, mob.y + 1, mob.z))
                self._damage_held_item(1)
            elif item == "bucket":
                self._consume_held_item(item, remainder="milk_bucket")
            else:
                mob.color = item.removesuffix("_dye")
                self._consume_held_item(item)

    def _activate_block(self, cell: Cell) -> bool:
        level, block = self._level, self._level.grid[cell]
        if block.shape is BlockShape.DOOR:
            for half in filter(None, (cell, get_other_half(cell, block))):
                if level.grid[half].name == block.name:
                    level.grid[half] = level.grid[half].replace_properties(open=not block.get_flag("open"))
        elif block.shape is BlockShape.BED or block.name in _STATION_STATISTICS:
            self._send_block_use(*cell)
        else:
            return False
        return True

    def _use_block(self, x: int, y: int, z: int) -> None:
        cell, block = (x, y, z), self._level.grid[x, y, z]
        if math.dist(cell, self._avatar.position) > _MAX_STATION_DISTANCE:
            return
        if block.shape is BlockShape.BED:
            self._vitals.use_bed(cell)
        elif block.name in _STATION_STATISTICS:
            self._level.increment_counter("custom", _STATION_STATISTICS[block.name])
            self.state.opened_cell = cell
            if not self._packets.delay:
                self.show_opened_screen()

    def _fill_bucket(self) -> bool:
        aim = self.find_aim_target(blocks.BUCKET_OUTLINES)
        if not (aim and aim.cell and (fluid := self._level.grid[aim.cell]).shape is BlockShape.FLUID):
            return False
        self._level.grid[aim.cell] = AIR
        self._consume_held_item("bucket", remainder=f"{fluid.name}_bucket")
        return True

    def _place_block(self, cell: Cell, item: str, normal: Cell) -> bool:
        level = self._level
        parts = get_placed_states(level.grid, cell, item, self._avatar.yaw, normal)
        if not is_supported(level.grid, cell, parts[cell]) or not all(
            map(self._can_place, parts, parts.values())
        ):
            return False
        for part_cell, part in parts.items():
            level.set_block(part_cell, part)
        return True

    def _can_place(self, cell: Cell, block: State) -> bool:
        shapes = [tuple(np.add(shape, cell * 2)) for shape in blocks.get_collision_shape(block)]
        is_occupied = any(
            are_cuboids_overlapping(shape, body.get_bounding_box())
            for shape in shapes
            for body in (self._avatar, *self._level.mobs)
        )
        return cell in self._level.grid and self._level.grid[cell].is_replaceable and not is_occupied


def _is_usable_on_mob(item: str | None, mob: Mob) -> bool:
    """Return whether using `item` on `mob` shears, dyes or milks it."""
    if item == "bucket":
        return mob.name == "cow"
    is_other_dye = item is not None and item.endswith("_dye") and item != f"{mob.color}_dye"
    return mob.color is not None and not mob.shorn and (item == "shears" or is_other_dye)
