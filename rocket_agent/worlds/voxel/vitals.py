"""The player's survival: hunger, eating, armor, attacks by monsters, sleep and the respawn point."""

import math
from dataclasses import dataclass, field, replace
from itertools import product

from rocket_agent import rules
from rocket_agent.game import MAX_FOOD, MAX_HEALTH, Action, Cell, ItemStack
from rocket_agent.rules.survival import ARMOR, EAT_TICKS, FOODS, MIN_SPRINTING_FOOD, reduce_damage
from rocket_agent.spatial.block_grid import DOWN, UP, offset_cell
from rocket_agent.truth import Traversability
from rocket_agent.worlds.voxel.blocks import TRAVERSABILITY, BlockShape
from rocket_agent.worlds.voxel.entities import JUMP_COOLDOWN_TICKS, Avatar
from rocket_agent.worlds.voxel.hunger import Hunger
from rocket_agent.worlds.voxel.level import Level
from rocket_agent.worlds.voxel.physics import Body
from rocket_agent.worlds.voxel.screens import Inventory

_SLEEP_TICKS = 100
_RESPAWN_PROTECTION_TICKS = 60
_BED_MONSTER_RANGE = 8, 5, 8  # a monster within these distances prevents sleep
_FOOD_HUNGER_TICKS, _FOOD_POISON_TICKS = 600, 100


@dataclass
class VitalsState:
    """Field names are stored in snapshots."""

    hunger: Hunger = field(default_factory=Hunger)
    eaten_item: str | None = None  # while the player eats
    eat_ticks: int = 0  # that have elapsed
    sleep_ticks: int = 0  # that remain
    protection_ticks: int = 0  # that remain; monsters do no damage just after a respawn
    bed_cell: Cell | None = None


class Vitals:
    def __init__(self, level: Level, avatar: Avatar, inventory: Inventory) -> None:
        self._level, self.avatar, self._inventory = level, avatar, inventory
        self.state = VitalsState()

    def advance_tick(self, tick: int) -> None:
        """Apply the hunger, regeneration and sleep of the tick `tick`."""
        state, avatar, environment = self.state, self.avatar, self._level.environment
        health_change = state.hunger.advance_tick(avatar.health, environment.difficulty, tick)
        if health_change < 0:
            avatar.apply_damage(-health_change)
        elif avatar.health:
            avatar.health = min(avatar.health + health_change, MAX_HEALTH)
        state.protection_ticks = max(state.protection_ticks - 1, 0)
        if state.sleep_ticks == 1 and environment.has_daylight_cycle:
            environment.day_time = 0
        state.sleep_ticks = 0 if avatar.hurt_ticks else max(state.sleep_ticks - 1, 0)

    def move_avatar(self, action: Action) -> None:
        """Move the player for one tick of `action`, as far as hunger allows, and add the exhaustion."""
        avatar, grid, hunger = self.avatar, self._level.grid, self.state.hunger
        if hunger.food < MIN_SPRINTING_FOOD:
            avatar.sprinting, action = False, replace(action, sprint=False)
        x, y, z = avatar.position
        avatar.advance_tick(grid, action, self.absorb_damage, self.state.eaten_item is not None)
        if avatar.jump_cooldown == JUMP_COOLDOWN_TICKS:
            hunger.add_exhaustion(0.2 if avatar.sprinting else 0.05)
        if avatar.get_fluid(grid):
            hunger.add_exhaustion(0.01 * math.dist((x, y, z), avatar.position))
        elif avatar.sprinting and avatar.on_ground:
            hunger.add_exhaustion(0.1 * math.hypot(avatar.x - x, avatar.z - z))

    def absorb_damage(self, damage: float) -> float:
        """Wear the armor down for a hit of `damage`, and return the damage that passes through it."""
        self.state.hunger.add_exhaustion(0.1)
        armor = self._inventory.armor
        worn = [ARMOR[stack.item] for stack in armor if stack]
        for slot, stack in enumerate(armor):
            if stack:
                armor[slot] = stack = stack._replace(damage=stack.damage + max(int(damage / 4), 1))
                if stack.damage >= rules.get_durability(stack.item):
                    armor[slot] = None
                    self._level.increment_counter("break_item", stack.item)
        return reduce_damage(
            damage, sum(piece.points for piece in worn), sum(piece.toughness for piece in worn)
        )

    def receive_attack(self, damage: float, attacker: Body, knockback_speed: float = 0.4) -> None:
        """Apply a monster's `damage`, as it is on normal difficulty, and knockback from `attacker`."""
        damage = self._level.environment.scale_damage(damage)
        if not self.state.protection_ticks and self.avatar.apply_damage(damage, self.absorb_damage):
            self.avatar.apply_knockback(attacker, knockback_speed)

    def use_held_item(self) -> None:
        """Wear the held armor if its slot is free, or start to eat the held food."""
        inventory, held = self._inventory, self._inventory.held
        if held and held.item in ARMOR and not inventory.armor[ARMOR[held.item].slot]:
            inventory.armor[ARMOR[held.item].slot] = held
            inventory.consume_held()
        elif held and held.item in FOODS and self.state.hunger.food < MAX_FOOD:
            self.state.eaten_item, self.state.eat_ticks = held.item, 1

    def continue_eating(self, is_use_down: bool) -> bool:
        """Eat for one more tick, unless `use` is up or the held item changed. Return whether it ate."""
        state, held = self.state, self._inventory.held
        if not (is_use_down and held and held.item == state.eaten_item):
            state.eaten_item, state.eat_ticks = None, 0
            return False
        state.eat_ticks += 1
        if state.eat_ticks == EAT_TICKS:
            state.eaten_item, state.eat_ticks = None, 0
            self._consume_food(held.item)
        return True

    def _consume_food(self, item: str) -> None:
        food, hunger, inventory = FOODS[item], self.state.hunger, self._inventory
        hunger.add_food(food.hunger, food.saturation_modifier)
        if food.hunger_chance and self._level.rng.random() < food.hunger_chance:
            hunger.effects["hunger"] = [_FOOD_HUNGER_TICKS, 0]
        if food.is_poisonous:
            hunger.effects["poison"] = [_FOOD_POISON_TICKS, 0]
        self._level.increment_counter("use_item", item)
        inventory.consume_held()
        if food.remainder:  # such food does not stack, so its slot is free
            inventory.slots[inventory.selected] = ItemStack(food.remainder)

    def use_bed(self, cell: Cell) -> None:
        """Set the respawn point to the bed in `cell`, and sleep if it is night and no monster is near."""
        level = self._level
        self.state.bed_cell = cell
        is_monster_near = any(
            mob.species.attack
            and all(
                abs(a - b) <= limit
                for a, b, limit in zip(mob.position, cell, _BED_MONSTER_RANGE, strict=True)
            )
            for mob in level.mobs
        )
        if level.environment.is_night and not is_monster_near:
            self.state.sleep_ticks = _SLEEP_TICKS
            level.increment_counter("custom", "sleep_in_bed")

    def reset_for_respawn(self) -> Cell:
        """Reset the state after a death. Return a free cell next to the bed, or else the world's spawn."""
        bed_cell, grid = self.state.bed_cell, self._level.grid
        self.state = VitalsState(protection_ticks=_RESPAWN_PROTECTION_TICKS, bed_cell=bed_cell)
        if bed_cell and grid[bed_cell].shape is BlockShape.BED:
            for offset in sorted(
                product(range(-2, 3), (0,), range(-2, 3)), key=lambda step: math.hypot(*step)
            ):
                cell = offset_cell(bed_cell, offset)
                codes = [TRAVERSABILITY[grid[offset_cell(cell, step)].id] for step in (DOWN, (0, 0, 0), UP)]
                if codes == [Traversability.SOLID, Traversability.OPEN, Traversability.OPEN]:
                    return cell
        return self._level.spawn
