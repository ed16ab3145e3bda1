"""The game loop, without rendering."""

import math
from dataclasses import fields, replace

from rocket_agent import rules
from rocket_agent.game import Action, Cell, ItemStack
from rocket_agent.spatial import camera
from rocket_agent.worlds.voxel.entities import Avatar, Drop, Mob
from rocket_agent.worlds.voxel.interactions import Interactions
from rocket_agent.worlds.voxel.level import Level
from rocket_agent.worlds.voxel.mechanics import MINECRAFT_MECHANICS, Mechanics
from rocket_agent.worlds.voxel.monsters import Monsters
from rocket_agent.worlds.voxel.packets import PacketQueue
from rocket_agent.worlds.voxel.physics import Body, are_cuboids_overlapping
from rocket_agent.worlds.voxel.screens import Furnace, Inventory, Screens
from rocket_agent.worlds.voxel.terrain import Terrain
from rocket_agent.worlds.voxel.vitals import Vitals

_SIMULATION_DISTANCE = 48  # blocks; mobs beyond it are not simulated
_NO_OP = Action()


class Simulation(Level):
    """A `Level` with a player. What Minecraft's server does for the player passes through `packets`."""

    def __init__(
        self,
        seed: int,
        biome: str | None = None,
        generated: Terrain | None = None,
        mechanics: Mechanics = MINECRAFT_MECHANICS,
    ) -> None:
        super().__init__(seed, biome, generated)
        self.time, self.mechanics = 0, mechanics
        self.packets = packets = PacketQueue(mechanics.server_delay, lambda: self.time)
        self._send_counter = packets.register_handler("increment_counter", self.increment_counter)
        self._send_throw = packets.register_handler("throw_stack", self._spawn_thrown_stack)
        self._send_position = packets.register_handler("move_player", self._set_server_position)
        self.avatar = self._create_avatar(self.spawn)
        self.server_position = self.avatar.position  # the player's, from which it picks up drops
        self.inventory = Inventory()
        self.screens = Screens(self.inventory, self._send_counter, self.throw_stack, mechanics.server_delay)
        self.vitals = Vitals(self, self.avatar, self.inventory)
        self._monsters = Monsters(self, self.vitals)
        self.interactions = Interactions(self, self.vitals, self.inventory, self.screens, packets)
        self.previous_action = _NO_OP
        self.keep_inventory = False

    def _create_avatar(self, cell: Cell) -> Avatar:
        x, y, z = cell
        return Avatar(x=x + 0.5, y=float(y), z=z + 0.5, on_ground=True, vy=-0.08, mechanics=self.mechanics)

    def release_terrain(self) -> Terrain:
        """Return the terrain with every edit undone. The simulation cannot be used afterwards."""
        terrain, change_log = self.terrain, self.grid.change_log
        change_log.apply_changes(terrain.states, change_log.version, 0)
        self.__dict__.clear()  # reference cycles would otherwise keep the grid until a full collection
        return terrain

    def advance_tick(self, action: Action) -> None:
        """Advance the game by one tick, with `action` as the player's input."""
        self.time += 1
        self.environment.advance_tick()
        if not self.avatar.health:
            copy_avatar_state(self._create_avatar(self.vitals.reset_for_respawn()), self.avatar)
        if self.vitals.state.sleep_ticks:
            action = _NO_OP
        self.interactions.show_opened_screen()
        if self.screens.is_open:
            self.screens.step(action, self.previous_action, self.time)
            effective_action = _NO_OP
        else:
            effective_action = self._handle_keys(action)
        self.interactions.advance_tick(effective_action, self.previous_action)
        self.previous_action = action

        health = self.avatar.health
        self._monsters.advance_tick(self.time)
        self._move_avatar(effective_action)
        if self.avatar.health < health:
            self.increment_counter("custom", "damage_taken", round(10 * (health - self.avatar.health)))
        self.packets.handle_due_packets()
        self._tick_mobs()
        self._tick_drops()
        for cell, container in self.containers.items():
            if isinstance(container, Furnace):
                container.advance_tick()
                if self.grid[cell].get_flag("lit") != container.is_lit:
                    self.grid[cell] = self.grid[cell].replace_properties(lit=container.is_lit)
        self.updates.advance_tick(self.time)
        opened = self.screens.menu and self.screens.menu.container
        if opened and not any(opened is container for container in self.containers.values()):
            self.screens.close()  # an explosion destroyed it

    def throw_stack(self, stack: ItemStack) -> None:
        """Drop `stack` in the view direction."""
        pose = self.avatar.pose
        self._send_throw(*stack, *pose.eye, *(0.3 * camera.compute_ray(pose) + (0, 0.1, 0)).tolist())

    def _spawn_thrown_stack(self, item: str, quantity: int, damage: int, *eye_and_velocity: float) -> None:
        x, y, z, *velocity = eye_and_velocity
        drop = self.spawn_drop(ItemStack(item, quantity, damage), (x, y - 0.3, z))
        drop.vx, drop.vy, drop.vz = velocity
        drop.pickup_delay = 40
        self.increment_counter("drop", item, quantity)

    def _set_server_position(self, x: float, y: float, z: float) -> None:
        self.server_position = x, y, z

    def give_stack(self, stack: ItemStack) -> None:
        """Add `stack` to the inventory, and drop the excess."""
        if excess_count := self.inventory.add_stack(stack):
            self.spawn_drop(stack._replace(quantity=excess_count), self.avatar.position)

    def _handle_keys(self, action: Action) -> Action:
        """Handle the hotbar, inventory, drop and camera inputs. Return the action that remains in effect."""
        if action.hotbar is not None:
            self.inventory.selected = action.hotbar
        if action.inventory and not self.previous_action.inventory:
            self.screens.open_inventory()
            return _NO_OP
        if action.drop and not self.previous_action.drop and (held := self.inventory.held):
            self.inventory.consume_held()
            self.throw_stack(held._replace(quantity=1))
        self.avatar.turn_camera(action.pitch, action.yaw)
        return replace(action, use=False) if action.attack and action.use else action

    def _move_avatar(self, effective_action: Action) -> None:
        avatar = self.avatar
        self.vitals.advance_tick(self.time)
        x, z = avatar.x, avatar.z
        self.vitals.move_avatar(effective_action)
        self._send_position(*avatar.position)
        if avatar.on_ground and (centimetres := round(100 * math.hypot(avatar.x - x, avatar.z - z))):
            self._send_counter("custom", "sprint_one_cm" if avatar.sprinting else "walk_one_cm", centimetres)
        if avatar.y < -64:
            avatar.health = 0.0
        if not avatar.health:
            self.kill_player()

    def kill_player(self) -> None:
        """Drop the inventory unless `keep_inventory` is set. The player respawns on the next tick."""
        self.avatar.health = 0.0
        self.increment_counter("custom", "deaths")
        if self.screens.is_open:
            self.screens.close()
        if not self.keep_inventory:
            for slots in (self.inventory.slots, self.inventory.armor):
                for stack in filter(None, slots):
                    self.spawn_drop(stack, self.avatar.position)
                slots[:] = [None] * len(slots)

    def _tick_mobs(self) -> None:
        avatar = self.avatar
        nearby_bodies: list[Body] = [avatar]
        for mob in self.mobs:
            if (dx := abs(mob.x - avatar.x)) >= _SIMULATION_DISTANCE or (
                dz := abs(mob.z - avatar.z)
            ) >= _SIMULATION_DISTANCE:
                continue
            mob.advance_tick(self.grid, self.rng)
            if dx < 16 and dz < 16 and not mob.no_ai:
                for other in nearby_bodies:
                    _separate_bodies(mob, other)
                nearby_bodies.append(mob)
        self.remove_dead_mobs()

    def remove_dead_mobs(self) -> None:
        """Remove the mobs with zero health, and spawn their loot."""
        for mob in [mob for mob in self.mobs if not mob.health]:
            self.mobs.remove(mob)
            for stack in self._sample_loot(mob):
                self.spawn_drop(stack, mob.position)

    def _sample_loot(self, mob: Mob) -> list[ItemStack]:
        if not mob.species.speed:  # a minecart or an arrow
            return [ItemStack(mob.name)]
        loot = [
            stack for stack in rules.sample_mob_drops(mob.name, self.rng) if not stack.item.endswith("_wool")
        ]
        return [*loot, ItemStack(f"{mob.color}_wool")] if mob.color and not mob.shorn else loot

    def _tick_drops(self) -> None:
        (x, y, z), reach = self.server_position, self.avatar.width / 2 + 1.0
        pickup_box = (x - reach, y - 0.5, z - reach, x + reach, y + self.avatar.height + 0.5, z + reach)
        for drop in self.drops:
            drop.advance_tick(self.grid)
            if (
                drop.quantity
                and not drop.pickup_delay
                and self.avatar.health
                and are_cuboids_overlapping(pickup_box, drop.get_bounding_box())
            ):
                excess_count = self.inventory.add_stack(ItemStack(drop.item, drop.quantity, drop.damage))
                if excess_count < drop.quantity:
                    self.increment_counter("pickup", drop.item, drop.quantity - excess_count)
                drop.quantity = excess_count
        self.drops = [drop for drop in self.drops if drop.quantity and drop.age < Drop.LIFETIME]


def copy_avatar_state(source: Avatar, target: Avatar) -> None:
    """Overwrite `target` with `source` in place, because `Interactions` holds a reference to `target`."""
    for field in fields(source):
        setattr(target, field.name, getattr(source, field.name))


def _separate_bodies(a: Body, b: Body) -> None:
    """Push `a` and `b` apart if they overlap."""
    dx, dz = a.x - b.x, a.z - b.z
    distance = max(abs(dx), abs(dz))
    if 0.01 < distance < (a.width + b.width) / 2 and a.y < b.y + b.height and b.y < a.y + a.height:
        force = 0.05 / math.sqrt(distance)
        a.vx, a.vz, b.vx, b.vz = a.vx + dx * force, a.vz + dz * force, b.vx - dx * force, b.vz - dz * force
