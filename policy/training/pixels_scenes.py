"""The variety of scenery and viewpoints that a localizer needs beyond a policy's training scenes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Action, Cell, Point
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import NEIGHBOUR_OFFSETS, UP, offset_cell
from rocket_agent.truth import View
from rocket_agent.worlds.voxel.blocks import (
    AIR,
    ANIMALS,
    BLOCK_SHAPES,
    COLORS,
    FACINGS,
    FLOWERS,
    MINERALS,
    OPAQUE,
    WOODS,
    BlockShape,
    get_block_state,
)
from rocket_agent.worlds.voxel.heightmap import WIDTH, build_state_mask
from rocket_agent.worlds.voxel.interactions import SWING_TICKS

_ORES = [f"{mineral}_ore" for mineral in (*MINERALS, "iron", "iron", "coal")]
_ROCKS = ("stone", "granite", "diorite", "andesite")
_CAVE_MATERIALS = (
    *_ROCKS[1:] * 3,
    *("dirt", "dirt", "gravel", "clay", "cobblestone", "stone_bricks", "bricks", "oak_planks", "obsidian"),
    *("lava", "water"),
)
_CAVE_PROPS = ("torch", "torch", "oak_fence", "oak_planks", "rail", "cobweb", "dead_bush", "fern", "granite")
_PROPS = [name for name, shape in BLOCK_SHAPES.items() if shape not in (BlockShape.AIR, BlockShape.FLUID)]
_PROPS += 12 * ["crafting_table", "furnace", "chest"] + 4 * ["oak_door", "fire", "torch", "pink_tulip"]
_PASSIVE_MOBS = (*ANIMALS, "cow", "minecart")
_NATURAL_COATS = ("white", "light_gray", "gray", "black", "brown", "pink")
_IS_AIR, _IS_ROCK = build_state_mask("air"), build_state_mask(*_ROCKS)
_IS_GROUND = build_state_mask(*_ROCKS, *_ORES, "dirt", "grass_block", "gravel", "sand", "sandstone", "cobweb")
_BODY_OFFSETS = np.array([(-0.2, -0.2, -0.2), (0.2, 0.2, 0.2), (0, -1, 0)])  # from the eye; all must be free
_VIEWS_PER_POSITION = 4


class PointingScene:
    """Adds caverns, cliffs, trees and plants to the current scene of `world`, and then varies its view."""

    def __init__(self, world: TrainingWorld) -> None:
        self._world, self._rng, self._generator = world, world.rng, world.scene_generator
        self._simulation, self._view_count = world.simulation, 0
        self._array_rng = np.random.default_rng(world.rng.getrandbits(32))
        self._start_position = world.simulation.avatar.position
        world.simulation.containers.clear()  # their blocks may be overwritten
        if self._generator.underground:
            self._add_cave_scenery()
        else:
            self._add_surface_scenery()
        self._simulation.grid.pending_updates.clear()  # thousands of updates would dominate the scene's cost

    def change_view(self, view: View, point: Point, zoom: float) -> None:
        """Add objects where `view` shows ground, or move the camera, often toward its pixel `point`.

        `zoom` is that of the appearance with which `view` was rendered.
        """
        rng, avatar = self._rng, self._simulation.avatar
        phase, self._view_count = self._view_count % _VIEWS_PER_POSITION, self._view_count + 1
        if phase == 0:
            self._add_visible_veins(view)
            self._add_visible_props(view)
            self._add_visible_mobs(view)
            avatar.yaw += rng.gauss(0, 10)
        elif phase == _VIEWS_PER_POSITION - 1:
            avatar.x, avatar.y, avatar.z = self._start_position
            self._world.randomize_view()
            self._generator.add_drops(rng.choice([0, 1, 3]))
        elif rng.random() < 0.12:  # fluids spread, mobs walk and the mined block cracks
            action = Action(forward=rng.random() < 0.5, attack=True)
            for _ in range(rng.randint(3, 8)):
                self._world.apply_action(action)
        else:
            self._approach_pixel(view, point, zoom)
        self._simulation.inventory.selected = rng.randrange(9)
        self._simulation.interactions.state.swing_ticks = rng.randrange(SWING_TICKS) * (rng.random() < 0.15)

    def _add_cave_scenery(self) -> None:
        rng = self._rng
        if rng.random() < 0.7:
            radius, height = rng.randint(4, 16), rng.randint(3, 10)
            x, y, z = self._get_cell_ahead(radius * rng.uniform(0.4, 0.7))
            centre = x, y + rng.randint(0, height // 2 + 1), z
            self._fill_ellipsoid(centre, (radius, height, rng.randint(4, 13)), "air", _IS_GROUND)
            self._generator.add_props(rng.choice([0, 0, 4, 10]), _CAVE_PROPS)
        if rng.random() < 0.15:
            self._generator.add_pool()

    def _add_surface_scenery(self) -> None:
        rng, generator = self._rng, self._generator
        radii = radius, _, _ = rng.randint(4, 8), rng.randint(4, 10), rng.randint(4, 8)
        if rng.random() < 0.12:  # a cliff
            self._fill_ellipsoid(self._get_cell_ahead(radius + rng.uniform(4, 14)), radii, "stone", _IS_AIR)
        elif rng.random() < 0.08:  # a ravine
            self._fill_ellipsoid(self._get_cell_ahead(radius + 2), radii, "air", _IS_GROUND)
        wood = rng.choice(WOODS)
        for _ in range(rng.choice([0, 0, 0, 2, 6])):
            self._add_tree(wood if rng.random() < 0.7 else rng.choice(WOODS))
        generator.add_props(12 if rng.random() < 0.25 else 0)
        if rng.random() < 0.3:
            self._add_plants(rng.uniform(0.1, 0.7), ("grass",) * 9 + ("fern",))
        elif rng.random() < 0.15:
            self._add_plants(0.06, FLOWERS)
        generator.add_far_animals()

    def _get_cell_ahead(self, distance: float, yaw_offset: float = 0) -> Cell:
        """Return the cell at the player's height that is `distance` blocks away, within the map."""
        pose = self._simulation.avatar.pose
        x, z = np.clip(camera.offset_position(pose, pose.yaw + yaw_offset, distance), 1, WIDTH - 3).tolist()
        return int(x), self._generator.spawn_cell[1], int(z)

    def _fill_ellipsoid(self, centre: Cell, radii: Cell, name: str, is_replaced: NDArray[np.bool_]) -> None:
        """Write the block `name` in a rough ellipsoid, over the states that `is_replaced` selects by id."""
        grid, block = self._simulation.grid, get_block_state(name)
        low, high = np.subtract(centre, radii), np.add(centre, radii) + 1
        states = grid.copy_region(tuple(low), tuple(high))
        offsets = np.moveaxis(np.indices(states.shape), 0, -1) - radii
        waves = np.sin(offsets @ self._array_rng.normal(0, 0.5, (3, 4)) + self._array_rng.uniform(0, 7, 4))
        is_inside = np.linalg.norm(offsets / np.add(radii, 0.5), axis=-1) < 0.92 + 0.06 * waves.sum(-1)
        for x, y, z in (np.argwhere(is_inside & is_replaced[states]) + low).tolist():
            grid[x, y, z] = block

    def _add_tree(self, wood: str) -> None:
        rng, grid = self._rng, self._simulation.grid
        x, _, z = self._get_cell_ahead(rng.uniform(4, 20), rng.gauss(0, 40))
        y, height = int(self._simulation.terrain.heights[x, z]), rng.randint(3, 9)
        width = rng.randint(1, 2) if wood in ("dark_oak", "jungle", "spruce") else 1
        for offset in np.ndindex(width, height, width):
            if grid[cell := offset_cell((x, y, z), offset)].is_replaceable:
                grid[cell] = get_block_state(f"{wood}_log")
        radii = rng.randint(2, 4), rng.randint(1, 2), rng.randint(2, 4)
        self._fill_ellipsoid((x, y + height, z), radii, f"{wood}_leaves", _IS_AIR)

    def _add_plants(self, density: float, names: Sequence[str]) -> None:
        """Cover the fraction `density` of the grass blocks ahead with plants sampled from `names`."""
        grid, (x0, _, z0) = self._simulation.grid, self._get_cell_ahead(8)
        columns = np.add(np.argwhere(self._array_rng.random((28, 28)) < density), (x0 - 14, z0 - 14))
        for x, z in columns.clip(0, WIDTH - 1).tolist():
            y = int(self._simulation.terrain.heights[x, z])
            if grid[x, y - 1, z].name == "grass_block" and grid[x, y, z] is AIR:
                grid[x, y, z] = get_block_state(self._rng.choice(names))

    def _sample_visible_cells(self, view: View, count: int) -> list[Cell]:
        """Return the cells of up to `count` pixels of `view` that show blocks. Distant ones are likelier."""
        surfaces, depths = view.surfaces[::8, ::8].ravel(), view.depth[::8, ::8].ravel()
        weights = depths.clip(0, 12) * (view.cells[surfaces, 1] > 0) + 1e-9
        cells = view.cells[self._rng.choices(surfaces.tolist(), weights.tolist(), k=count)]
        return [(x, y, z) for x, y, z in cells.tolist() if y > 0]

    def _add_visible_veins(self, view: View) -> None:
        rng, grid = self._rng, self._simulation.grid
        for cell in self._sample_visible_cells(view, rng.choice([0, 1, 4])):
            if _IS_ROCK[grid[cell].id]:
                radii = rng.randint(1, 3), rng.randint(1, 3), rng.randint(1, 3)
                self._fill_ellipsoid(cell, radii, rng.choice(_CAVE_MATERIALS), _IS_ROCK)
        for cell in self._sample_visible_cells(view, rng.choice([1, 3, 6])):
            ore = get_block_state(rng.choice(_ORES))
            for _ in range(rng.randint(1, 6)):
                if _IS_ROCK[grid[cell].id]:
                    grid[cell] = ore
                cell = offset_cell(cell, rng.choice(NEIGHBOUR_OFFSETS))
        grid.pending_updates.clear()

    def _sample_visible_floors(self, view: View, count: int) -> list[Cell]:
        """Return up to `count` free cells that stand on blocks in `view`."""
        grid = self._simulation.grid
        return [
            (x, y + 1, z)
            for x, y, z in self._sample_visible_cells(view, count)
            if OPAQUE[grid[x, y, z].id]
            and grid[x, y + 1, z].is_replaceable
            and grid[x, y + 2, z] is AIR
            and math.dist((x + 0.5, z + 0.5), self._start_position[::2]) > 1.2
        ]

    def _add_visible_props(self, view: View) -> None:
        rng, grid = self._rng, self._simulation.grid
        for cell in self._sample_visible_floors(view, rng.choice([0, 0, 6, 16])):
            block = get_block_state(rng.choice(_PROPS))
            values = {"facing": rng.choice(list(FACINGS)), "lit": rng.random() < 0.3}
            block = block.replace_properties(
                **{key: values[key] for key in values if key in block.properties}
            )
            grid[cell] = block
            if block.shape is BlockShape.DOOR:
                grid[offset_cell(cell, UP)] = block.replace_properties(half="upper")
        for x, y, z in self._sample_visible_floors(view, rng.random() < 0.2):  # water poured over lava
            for dx, dz in np.ndindex(rng.randint(2, 4), rng.randint(2, 4)):
                if grid[cell := (x + dx - 1, y, z + dz - 1)].is_replaceable:
                    grid[(cell[0], y - 1, cell[2])] = get_block_state("obsidian")
                    grid[cell] = get_block_state("water", level=dx + dz)
        grid.pending_updates.clear()

    def _add_visible_mobs(self, view: View) -> None:
        rng, simulation = self._rng, self._simulation
        kinds = (
            [MONSTERS]
            if self._generator.underground
            else [MONSTERS, _PASSIVE_MOBS, _PASSIVE_MOBS, ("sheep",)]
        )
        names, simulation.environment.difficulty = rng.choice(kinds), "easy"
        for x, y, z in self._sample_visible_floors(view, rng.choice([0, 0, 2, 6])):
            mob = simulation.summon_mob(rng.choice(names), (x + 0.5, y, z + 0.5))
            mob.yaw, mob.walk_distance, mob.vx = rng.uniform(-180, 180), rng.uniform(0, 2), 0.01
            if mob.color:
                mob.color, mob.shorn = rng.choice((*COLORS, *_NATURAL_COATS)), rng.random() < 0.1

    def _approach_pixel(self, view: View, point: Point, zoom: float) -> None:
        """Move part of the way to the surface at `point` of `view`, and look roughly at it."""
        rng, avatar, (x, y) = self._rng, self._simulation.avatar, point
        focal_length = camera.compute_focal_length(view.pose) * zoom
        ray = (x - FRAME_WIDTH / 2) / focal_length, (y - FRAME_HEIGHT / 2) / focal_length, 1
        offset = view.depth[y, x] * (ray @ camera.compute_axes(view.pose))
        target, distance = tuple((view.pose.eye + offset).tolist()), float(np.linalg.norm(offset))
        if distance < 1:  # the hand
            self._world.randomize_view()
            return
        step = offset * rng.uniform(0, 1 - 1 / distance) + self._array_rng.normal(0, (1, 0.2, 1))
        step[1] *= step[1] > 0 or rng.random() < 0.2
        eye = view.pose.eye + step
        corners = np.floor(eye + _BODY_OFFSETS).astype(int).tolist()
        grid = self._simulation.grid
        if all((i, j, k) in grid and grid[i, j, k].is_replaceable for i, j, k in corners):
            avatar.x, avatar.y, avatar.z = (avatar.position + step).tolist()
        avatar.pitch, avatar.yaw = camera.compute_bearing(avatar.pose, target)
        avatar.turn_camera(rng.gauss(0, 13), rng.gauss(0, 22))
