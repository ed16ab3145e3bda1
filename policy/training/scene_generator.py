"""Random training scenes: a surface location or a mine, with props, buildings, animals and drops."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np

from rocket_agent.game import Cell, ItemStack
from rocket_agent.rules import ITEMS, get_stack_size
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import HORIZONTAL_OFFSETS, UP, offset_cell
from rocket_agent.truth import Traversability
from rocket_agent.worlds.voxel import terrain
from rocket_agent.worlds.voxel.blocks import (
    AIR,
    ANIMALS,
    BLOCK_SHAPES,
    COLORS,
    FACINGS,
    MINERALS,
    SOILS,
    TRAVERSABILITY,
    WOODS,
    BlockShape,
    get_block_state,
)
from rocket_agent.worlds.voxel.simulation import Simulation

MATERIALS = ("wooden", "stone", "iron", "diamond")
TOOLS = ("pickaxe", "axe", "shovel", "sword")
_GEAR = [
    *(f"{material}_{tool}" for material in MATERIALS for tool in TOOLS),
    *("shears", "bucket", "water_bucket", "flint_and_steel", "minecart", "oak_door", "pink_dye", "stick"),
]
_LOOT = [
    *("oak_log", "birch_log", "spruce_log", "oak_planks", "cobblestone", "dirt", "gravel", "oak_sapling"),
    *("crafting_table", "furnace", "iron_ore", "coal", "diamond", "obsidian", "pink_tulip", "poppy"),
    *("beef", "leather", "porkchop", "mutton", "chicken", "feather", "white_wool", "pink_wool"),
]
_BIOME_WEIGHTS = {"plains": 28, "forest": 28, "hills": 12, "water": 4}
_BLOCKS = [name for name, shape in BLOCK_SHAPES.items() if shape is not BlockShape.AIR]
_CUBES = [
    name for name in _BLOCKS if BLOCK_SHAPES[name] is BlockShape.CUBE and name not in ("sand", "gravel")
]
_INVENTORY_ITEMS = [*_GEAR * 3, *_LOOT * 3, *(name for name in _BLOCKS if name in ITEMS)]
_ORES = [f"{mineral}_ore" for mineral in (*MINERALS, "iron", "diamond")]
_PROPS = _BLOCKS + _ORES + 3 * ["chest", "crafting_table", "furnace", "rail", "water", "lava", "obsidian"]
_WALLS = [
    *("stone", "stone", "stone", "cobblestone", "sandstone", "sandstone", "cut_sandstone", "bricks"),
    *("oak_planks", "spruce_planks", "birch_planks"),
]
_CLEARANCE = 1.5  # blocks around the player that nothing is built on


def sample_item_stack(rng: Random) -> ItemStack:
    """Return a stack of a random item and quantity, drawn with `rng`."""
    item = rng.choice(_INVENTORY_ITEMS)
    return ItemStack(item, rng.randint(1, min(get_stack_size(item), 12)))


class SceneGenerator:
    """Selects the player's `spawn_cell` in `world`, and adds objects to the area that the player faces."""

    def __init__(self, world: Simulation, rng: Random, underground: bool) -> None:
        self._world, self._rng, self.underground = world, rng, underground
        self.heading = rng.uniform(-180, 180)  # of a tunnel, if there is one
        self._doors: list[Cell] = []  # of a hut, if there is one
        self.spawn_cell = self._create_underground_spawn() if underground else self._sample_surface_spawn()

    def populate_scene(self) -> None:
        """Add random ores, terraces or a building, and then props, pools and drops."""
        rng = self._rng
        if self.underground:
            self._add_ores()
            if not self._world.environment.has_night_vision and rng.random() < 0.8:
                self._world.set_block(self.spawn_cell, get_block_state("torch"))
                self.add_props(rng.randint(0, 4), ("torch",))
        elif rng.random() < 0.25:
            return  # unmodified terrain
        elif rng.random() < 0.3:
            self._add_terraces()
        elif rng.random() < 0.5 and (corner := self._sample_ground_cell(7, 16)):
            (self._add_pen if rng.random() < 0.4 else self._add_hut)(corner)
        self.add_props(rng.choice([0, 0, 1, 2]) if self.underground else rng.randint(1, 8))
        if rng.random() < 0.12:
            self.add_pool()
        self.add_drops(rng.choice([0, 1, 2, 4]))

    def add_drops(self, count: int) -> None:
        """Spawn up to `count` random item drops on the ground."""
        rng = self._rng
        for _ in range(count):
            if cell := self._sample_ground_cell(1.5, 7):
                position = cell[0] + rng.random(), cell[1] + 0.1, cell[2] + rng.random()
                self._world.spawn_drop(
                    ItemStack(rng.choice(_LOOT if rng.random() < 0.6 else _INVENTORY_ITEMS)), position
                ).pickup_delay = 10

    def add_props(self, count: int, candidates: Sequence[str] = _PROPS) -> None:
        """Place up to `count` props, sampled from `candidates`, on the ground."""
        for _ in range(count):
            if cell := self._sample_ground_cell():
                self._place_prop(cell, self._rng.choice(candidates))

    def add_pool(self) -> None:
        """Place a pool at a random ground cell, if one is found."""
        if cell := self._sample_ground_cell(3, 9):
            self._place_pool(cell)

    def add_herd(self) -> None:
        """Add a few animals close together, so that only the mask identifies the target."""
        rng = self._rng
        if cell := self._sample_ground_cell(3, 12):
            for _ in range(rng.randint(1, 4)):
                if self._is_standable(
                    candidate := offset_cell(cell, (rng.randint(-2, 2), 0, rng.randint(-2, 2)))
                ):
                    name = rng.choice([*ANIMALS, "cow", "sheep"])
                    self._world.summon_mob(name, (candidate[0] + 0.5, candidate[1], candidate[2] + 0.5))

    def add_animals(self) -> None:
        """Summon up to five random animals or minecarts, unless the scene is underground."""
        rng = self._rng
        for _ in range(0 if self.underground else rng.randint(0, 5)):
            if cell := self._sample_ground_cell(2, rng.choice([14, 24, 48])):
                position = cell[0] + 0.5, cell[1], cell[2] + 0.5
                mob = self._world.summon_mob(rng.choice([*ANIMALS * 3, "minecart"]), position)
                if mob.color and rng.random() < 0.3:
                    mob.color, mob.shorn = rng.choice(COLORS), rng.random() < 0.3

    def add_monsters(self, count: int, max_distance: float) -> None:
        """Leave the peaceful difficulty, and summon up to `count` monsters within `max_distance` blocks."""
        self._world.environment.difficulty = "easy"
        for _ in range(count):
            if cell := self._sample_ground_cell(3, max_distance):
                self._world.summon_mob(self._rng.choice(MONSTERS), (cell[0] + 0.5, cell[1], cell[2] + 0.5))

    def add_far_animals(self) -> None:
        """Add animals on the surface ahead, at any height, up to the distance at which fog starts."""
        rng, world = self._rng, self._world
        for _ in range(rng.choice([0, 4, 8])):
            x, z = camera.offset_position(
                world.avatar.pose, world.avatar.yaw + rng.uniform(-45, 45), rng.uniform(8, 55)
            )
            if min(x, z) > 0 and max(x, z) < terrain.WIDTH:
                cell = int(x), int(world.terrain.heights[int(x), int(z)]), int(z)
                if self._is_standable(cell):
                    world.summon_mob(rng.choice([*ANIMALS, "cow"]), (x, cell[1], z))

    def pop_entrance(self) -> tuple[Cell, Cell] | None:
        """Return (a standable cell, a nearby door) for a door not returned before, or None."""
        rng, grid = self._rng, self._world.grid
        while self._doors and (door := grid[cell := self._doors.pop(rng.randrange(len(self._doors)))]):
            if door.shape is BlockShape.DOOR:
                dx, dz = FACINGS[door.properties["facing"]]
                distance, lateral_offset = rng.randint(2, 7), rng.randint(-4, 4)
                offsets = (
                    (dz * lateral_offset - dx * distance, dy, dx * lateral_offset - dz * distance)
                    for dy in (0, 1, -1)
                )
                if candidate := next(
                    filter(self._is_standable, (offset_cell(cell, offset) for offset in offsets)), None
                ):
                    return candidate, cell
        return None

    def _sample_column(self) -> tuple[int, int]:
        return self._rng.randrange(20, terrain.WIDTH - 20), self._rng.randrange(20, terrain.WIDTH - 20)

    def _sample_surface_spawn(self) -> Cell:
        world_terrain = self._world.terrain
        [biome] = self._rng.choices(
            range(len(terrain.BIOMES)), [_BIOME_WEIGHTS.get(name, 7) for name in terrain.BIOMES]
        )
        for attempt in range(100_000):
            x, z = self._sample_column()
            cell = (x, max(int(world_terrain.heights[x, z]), terrain.SEA_LEVEL), z)
            if (world_terrain.biomes[x, z] == biome or attempt > 200) and self._is_standable(cell):
                break
        return cell

    def _create_underground_spawn(self) -> Cell:
        """Return a cell in a cave or in a newly dug tunnel, often at the level of lava."""
        rng, grid = self._rng, self._world.grid
        is_in_cave, is_deep = rng.random() < 0.45, rng.random() < 0.4
        for _ in range(5000):
            x, z = self._sample_column()
            spawn_cell = x, terrain.LAVA_LEVEL + (rng.randrange(2) if is_deep else rng.randrange(45)), z
            if not is_in_cave or self._is_standable(spawn_cell):
                break
        for _ in range(0 if self._is_standable(spawn_cell) else rng.randint(1, 3)):
            cell, side = spawn_cell, rng.choice(HORIZONTAL_OFFSETS)
            self.heading = math.degrees(math.atan2(-side[0], side[2]))
            for _ in range(rng.randint(3, 14)):
                grid[cell] = grid[offset_cell(cell, UP)] = AIR
                cell = offset_cell(cell, side)
        return spawn_cell

    def _is_standable(self, cell: Cell) -> bool:
        x, y, z = cell
        floor, feet, head = (TRAVERSABILITY[self._world.grid[x, y + dy, z].id] for dy in (-1, 0, 1))
        return floor in (Traversability.SOLID, Traversability.WATER) and feet == head == Traversability.OPEN

    def _sample_ground_cell(self, min_distance: float = 2.0, max_distance: float = 14.0) -> Cell | None:
        """Return a random standable cell, usually ahead of the player, or None."""
        rng, (x, y, z) = self._rng, self.spawn_cell
        angle = math.radians(self._world.avatar.yaw + rng.gauss(0, 8 if self.underground else 30))
        distance = min_distance + (max_distance - min_distance) * rng.random() ** 1.5
        x, z = round(x - distance * math.sin(angle)), round(z + distance * math.cos(angle))
        return next(
            ((x, y + dy, z) for dy in (0, 1, -1, 2, -2, 3, -3) if self._is_standable((x, y + dy, z))), None
        )

    def _place_block(self, cell: Cell, name: str, **properties: object) -> None:
        if math.dist(cell[::2], self.spawn_cell[::2]) > _CLEARANCE:
            self._world.set_block(cell, block := get_block_state(name, **properties))
            if block.shape is BlockShape.DOOR:
                self._world.set_block(offset_cell(cell, UP), block.replace_properties(half="upper"))

    def _add_terraces(self) -> None:
        """Add one-block ledges. A player next to one sees only its top, but must jump."""
        rng, grid, (x0, _, z0) = self._rng, self._world.grid, self.spawn_cell
        ground = get_block_state(
            rng.choice(("sand", "sand", "sand", "stone", "stone", "gravel", "dirt", "grass_block"))
        )
        axis, phase, period = rng.randrange(2), rng.randrange(9), rng.randint(6, 9)
        for offset in np.ndindex(31, 31):
            x, z = x0 + offset[0] - 15, z0 + offset[1] - 15
            y = int(self._world.terrain.heights[x, z])
            if grid[x, y - 1, z].name == "grass_block" and grid[x, y, z].is_replaceable:
                raised = (offset[axis] + phase) % period < 4 and max(abs(x - x0), abs(z - z0)) > 1
                grid[x, y - 1, z], grid[x, y, z] = ground, ground if raised else AIR

    def _add_ores(self) -> None:
        rng, world = self._rng, self._world
        for _ in range(rng.choice([30, 120, 200])):
            x, y, z = (
                coordinate + rng.randint(-radius, radius)
                for coordinate, radius in zip(self.spawn_cell, (8, 2, 8), strict=True)
            )
            if world.grid[x, y, z].name == "stone":
                world.set_block((x, y, z), get_block_state(rng.choice(_ORES)))

    def _place_prop(self, cell: Cell, name: str) -> None:
        rng, block, (x, y, z) = self._rng, get_block_state(name), cell
        facing = {"facing": rng.choice(list(FACINGS))} if "facing" in block.properties else {}
        if name in ("cactus", "dead_bush"):
            self._place_block((x, y - 1, z), SOILS[name][0])
        if block.shape is BlockShape.FLUID or (block.shape is BlockShape.CUBE and rng.random() < 0.15):
            cells = [(x + dx, y - 1, z + dz) for dx, dz in np.ndindex(rng.randint(1, 3), rng.randint(1, 3))]
        elif block.shape in (BlockShape.RAIL, BlockShape.FENCE):
            dx, _, dz = rng.choice(HORIZONTAL_OFFSETS)
            cells = [(x + dx * n, y, z + dz * n) for n in range(rng.randint(1, 7))]
        elif name.endswith("_log") and rng.random() < 0.6:
            cells = [(x, y + dy, z) for dy in range(rng.randint(2, 6))]
        elif rng.random() < 0.25:  # with identical distractors
            dx, dz = rng.randint(-2, 2), rng.randint(-2, 2)
            cells = [
                target_cell
                for n in (-1, 0, 1)
                if self._is_standable(target_cell := (x + dx * n, y, z + dz * n))
            ]
        else:
            cells = [cell]
        for target_cell in cells:
            self._place_block(target_cell, name, **facing)

    def _place_pool(self, cell: Cell) -> None:
        """Place a pool of lava or water at `cell`. Some of the lava may be obsidian."""
        rng, (x, y, z) = self._rng, cell
        fluid, obsidian_fraction = rng.choice([("lava", 0), ("lava", 0), ("lava", 0.6), ("water", 0)])
        for dx, dz in np.ndindex(rng.randint(2, 6), rng.randint(2, 6)):
            if self._is_standable((x + dx - 2, y, z + dz - 2)):
                self._place_block((x + dx - 2, y, z + dz - 2), "air")
                self._place_block(
                    (x + dx - 2, y - 1, z + dz - 2), "obsidian" if rng.random() < obsidian_fraction else fluid
                )

    def _add_pen(self, centre: Cell) -> None:
        """Add a fence with gaps around `centre`, with three animals inside."""
        rng, fence = self._rng, f"{self._rng.choice(WOODS)}_fence"
        width, length, gap = rng.randint(4, 9), rng.randint(4, 9), rng.randint(1, 3)
        x, y, z = offset_cell(centre, (-width // 2, 0, -length // 2))
        for dx, dy, dz in np.ndindex(width + 1, rng.randint(1, 2), length + 1):
            if (dx in (0, width) or dz in (0, length)) and not (0 <= dx - gap < 3 or 0 <= dz - gap < 2):
                self._place_block((x + dx, y + dy, z + dz), fence)
        for _ in range(3):
            position = x + rng.uniform(1.5, width - 0.5), y, z + rng.uniform(1.5, length - 0.5)
            self._world.summon_mob(rng.choice(ANIMALS), position)

    def _add_hut(self, centre: Cell) -> None:
        """Add a room at `centre` with a level floor, doors, furniture, and ore in stone walls."""
        rng, wall = self._rng, self._rng.choice(_WALLS if self._rng.random() < 0.7 else _CUBES)
        width, length, height = rng.randint(4, 8), rng.randint(4, 8), rng.randint(3, 4)
        x, y, z = offset_cell(centre, (-width // 2, 0, -length // 2))
        for dx, dy, dz in np.ndindex(width + 5, 4, length + 5):  # level the surroundings
            self._place_block((x + dx - 2, y - 1 + dy, z + dz - 2), "air" if dy else "grass_block")
        for dx, dy, dz in np.ndindex(width + 1, height + 2, length + 1):
            solid = dx in (0, width) or dy in (0, height + 1) or dz in (0, length)
            name = rng.choice(_ORES) if wall == "stone" and rng.random() < 0.06 else wall
            self._place_block((x + dx, y - 1 + dy, z + dz), name if solid else "air")
        door_x, door_z = rng.randint(1, width - 1), rng.randint(1, length - 1)
        doorways = {
            "south": (door_x, 0),
            "north": (door_x, length),
            "east": (0, door_z),
            "west": (width, door_z),
        }
        for facing, (dx, dz) in doorways.items():
            door, hinge = f"{rng.choice(('oak', 'oak', 'oak', *WOODS))}_door", rng.choice(("left", "right"))
            if rng.random() < 0.8:
                self._place_block(
                    (x + dx, y, z + dz), door, facing=facing, hinge=hinge, open=rng.random() < 0.3
                )
                self._doors.append((x + dx, y, z + dz))
        for name in ("chest", rng.choice(("chest", "crafting_table", "furnace"))):
            self._place_block((x + rng.randint(2, width - 2), y, z + rng.randint(2, length - 2)), name)
