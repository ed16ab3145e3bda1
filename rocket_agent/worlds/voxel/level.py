"""A world's blocks, containers, entities and statistics."""

from collections.abc import Iterator
from itertools import chain
from random import Random

import numpy as np

from rocket_agent import rules
from rocket_agent.game import Cell, ItemStack, Vector
from rocket_agent.worlds.voxel import terrain
from rocket_agent.worlds.voxel.blocks import AIR, State, get_block_state
from rocket_agent.worlds.voxel.entities import Drop, Mob
from rocket_agent.worlds.voxel.environment import Environment
from rocket_agent.worlds.voxel.grid import Grid
from rocket_agent.worlds.voxel.placement import get_other_half
from rocket_agent.worlds.voxel.screens import Chest, Furnace
from rocket_agent.worlds.voxel.updates import BlockUpdates

STATISTICS = ("mine_block", "kill_entity", "use_item", "craft_item", "pickup", "break_item", "drop", "custom")
CONTAINERS: dict[str, type[Chest] | type[Furnace]] = {"chest": Chest, "furnace": Furnace}
_HERD_WEIGHTS = {"sheep": 12, "pig": 10, "chicken": 10, "cow": 8}


class Level:
    def __init__(self, seed: int, biome: str | None, generated: terrain.Terrain | None = None) -> None:
        """Populate `generated`, an unmodified terrain of `seed`, which defaults to that of terrain.yaml."""
        self.seed = seed
        self.terrain = generated or terrain.generate_terrain(seed)
        self.spawn = terrain.find_spawn(self.terrain, biome, np.random.default_rng([seed, 1]))
        self.rng = Random(seed)
        self.environment = Environment()
        self.grid = Grid(self.terrain.states)
        self.updates = BlockUpdates(self.grid, self.rng, self.destroy_block)
        self.containers: dict[Cell, Chest | Furnace] = {}
        self.mobs: list[Mob] = []
        self.drops: list[Drop] = []
        self.last_entity_id = 0
        self.counters: dict[str, dict[str, int]] = {group: {} for group in STATISTICS}
        self._spawn_herds()

    @property
    def entities(self) -> Iterator[Mob | Drop]:
        return chain(self.mobs, self.drops)

    def increment_counter(self, group: str, name: str, amount: int = 1) -> None:
        """Add `amount` to a statistic.

        The dictionaries are copied on write, so observations can share them.
        """
        table = self.counters[group]
        self.counters = self.counters | {group: table | {name: table.get(name, 0) + amount}}

    def summon_mob(self, name: str, position: Vector) -> Mob:
        """Add a mob of species `name` at `position`, and return it."""
        self.last_entity_id += 1
        self.mobs.append(Mob.create_mob(name, self.last_entity_id, position, self.rng))
        return self.mobs[-1]

    def spawn_drop(self, stack: ItemStack, position: Vector) -> Drop:
        """Add `stack` as an item drop at `position`, with a random velocity."""
        self.last_entity_id += 1
        (x, y, z), uniform = position, self.rng.uniform
        item, quantity, damage = stack
        drop = Drop(id=self.last_entity_id, item=item, quantity=quantity, damage=damage, x=x, y=y, z=z)
        drop.vx, drop.vy, drop.vz, drop.yaw = uniform(-0.1, 0.1), 0.2, uniform(-0.1, 0.1), uniform(0, 360)
        self.drops.append(drop)
        return drop

    def set_block(self, cell: Cell, block: State) -> None:
        """Write `block` to `cell` without dropping any items."""
        self.containers.pop(cell, None)
        self.grid[cell] = block
        if block.name in CONTAINERS and cell in self.grid:
            self.containers[cell] = CONTAINERS[block.name]()

    def destroy_block(self, cell: Cell, tool: str | None = None) -> None:
        """Break the block at `cell` with `tool`, and drop its loot and its container's contents."""
        for stack in self.remove_block(cell, tool):
            self.spawn_loot(*cell, *stack)

    def remove_block(self, cell: Cell, tool: str | None) -> list[ItemStack]:
        """Break the block at `cell` with `tool`. Return its loot and its container's contents."""
        block = self.grid[cell]
        if block is AIR:
            return []
        loot = rules.sample_block_drops(block.name, tool, self.rng)
        if container := self.containers.get(cell):
            loot += filter(None, container.slots)
        self.set_block(cell, AIR)
        if (other_half := get_other_half(cell, block)) and self.grid[other_half].name == block.name:
            self.set_block(other_half, AIR)
        return loot

    def spawn_loot(self, x: int, y: int, z: int, item: str, quantity: int, damage: int) -> None:
        """Drop a stack of `item` at a random position in the cell `x`, `y`, `z`."""
        dx, dy, dz = (self.rng.uniform(0.25, 0.75) for _ in range(3))
        self.spawn_drop(ItemStack(item, quantity, damage), (x + dx, y + dy - 0.125, z + dz))

    def _spawn_herds(self) -> None:
        """Spawn up to four animals of one species on grass in one chunk out of ten, as Minecraft does."""
        rng, is_grass = self.rng, self.terrain.get_surface_states() == get_block_state("grass_block").id
        for _ in range(terrain.CHUNK_COUNT // 10):
            [name] = rng.choices(list(_HERD_WEIGHTS), list(_HERD_WEIGHTS.values()))
            herd_centre = [rng.randrange(4, terrain.WIDTH - 4) for _ in "xz"]
            for _ in range(4):
                x, z = (coordinate + rng.randint(-4, 4) for coordinate in herd_centre)
                y = int(self.terrain.heights[x, z])
                if is_grass[x, z] and self.grid[x, y + 1, z] is AIR:
                    self.summon_mob(name, (x + 0.5, float(y), z + 0.5))
