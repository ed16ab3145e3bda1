"""Block updates: fluid flow, falling blocks, fire spread, fence connections and unsupported blocks."""

from collections.abc import Callable
from random import Random

from rocket_agent.game import Cell
from rocket_agent.spatial.block_grid import DOWN, HORIZONTAL_OFFSETS, NEIGHBOUR_OFFSETS, UP, offset_cell
from rocket_agent.worlds.voxel.blocks import (
    AIR,
    FACINGS,
    FALLING_LEVEL,
    OPAQUE,
    SOILS,
    BlockShape,
    State,
    get_block_state,
)
from rocket_agent.worlds.voxel.grid import Grid
from rocket_agent.worlds.voxel.placement import has_wall

_UPDATE_DELAYS = {"water": 5, "lava": 30, "fire": 30, "sand": 2, "gravel": 2}  # in ticks
_FLOODABLE_SHAPES = (BlockShape.AIR, BlockShape.PLANT, BlockShape.LAYER, BlockShape.WALL_TORCH)
_LEVEL_STEP = {"water": 1, "lava": 2}
_BURN_PROBABILITIES = {"leaves": 0.2, "wool": 0.2, "planks": 0.07, "fence": 0.07, "log": 0.017}


def _get_burn_probability(block: State) -> float:
    return _BURN_PROBABILITIES.get(block.name.rpartition("_")[2], 0.0)


def is_supported(grid: Grid, cell: Cell, block: State) -> bool:
    """Return whether `block` has the support that it needs at `cell`."""
    below = grid[offset_cell(cell, DOWN)]
    if block.shape is BlockShape.DOOR and block.properties["half"] == "upper":
        return below.name == block.name
    if block.shape is BlockShape.WALL_TORCH:
        return has_wall(grid, cell, block)
    if block.name == "fire":
        return OPAQUE[below.id] or any(
            _get_burn_probability(grid[offset_cell(cell, step)]) for step in NEIGHBOUR_OFFSETS
        )
    if block.name == "torch" or block.shape in (BlockShape.DOOR, BlockShape.RAIL, BlockShape.LAYER):
        return bool(OPAQUE[below.id])
    if block.name == "sugar_cane" and below.name != block.name:
        soil_cell = offset_cell(cell, DOWN)
        if all(grid[offset_cell(soil_cell, step)].name != "water" for step in HORIZONTAL_OFFSETS):
            return False
    return block.name not in SOILS or below.name in SOILS[block.name]


class BlockUpdates:
    def __init__(self, grid: Grid, rng: Random, destroy_block: Callable[[Cell], None]) -> None:
        self._grid, self._rng, self._destroy_block = grid, rng, destroy_block
        self.scheduled_ticks: dict[Cell, int] = {}  # the tick of each cell's next update

    def advance_tick(self, current_tick: int) -> None:
        """Run the updates that are due at `current_tick`, then the pending neighbour updates."""
        grid = self._grid
        for cell in [cell for cell, tick in self.scheduled_ticks.items() if tick <= current_tick]:
            del self.scheduled_ticks[cell]
            self._run_scheduled_update(cell, grid[cell])
        while grid.pending_updates:
            changed, grid.pending_updates = grid.pending_updates, []
            for cell in dict.fromkeys(
                offset_cell(cell, step) for cell in changed for step in ((0, 0, 0), *NEIGHBOUR_OFFSETS)
            ):
                self._handle_neighbour_change(cell, grid[cell], current_tick)

    def _handle_neighbour_change(self, cell: Cell, block: State, current_tick: int) -> None:
        grid = self._grid
        if block.name in _UPDATE_DELAYS:
            self.scheduled_ticks.setdefault(cell, current_tick + _UPDATE_DELAYS[block.name])
        if block.name == "lava" and any(
            grid[offset_cell(cell, step)].name == "water" for step in (*HORIZONTAL_OFFSETS, UP)
        ):
            grid[cell] = get_block_state("obsidian" if block.level == 0 else "cobblestone")
        elif block.shape is BlockShape.FENCE:
            sides = {
                side: grid[offset_cell(cell, step)]
                for side, step in zip(FACINGS, HORIZONTAL_OFFSETS, strict=True)
            }
            grid[cell] = block.replace_properties(
                **{
                    side: neighbour.shape is BlockShape.FENCE or OPAQUE[neighbour.id]
                    for side, neighbour in sides.items()
                }
            )
        elif block.shape is BlockShape.RAIL and is_supported(grid, cell, block):
            south, west, north, east = (
                grid[offset_cell(cell, step)].shape is BlockShape.RAIL for step in HORIZONTAL_OFFSETS
            )
            if (south or north) != (west or east):
                grid[cell] = block.replace_properties(shape="north_south" if south or north else "east_west")
        elif block.shape not in (BlockShape.AIR, BlockShape.CUBE) and not is_supported(grid, cell, block):
            self._destroy_block(cell)

    def _run_scheduled_update(self, cell: Cell, block: State) -> None:
        below = offset_cell(cell, DOWN)
        if block.shape is BlockShape.FLUID:
            self._update_fluid(cell, block)
        elif block.name == "fire":
            self._update_fire(cell)
        elif block.name in _UPDATE_DELAYS and self._grid[below].is_replaceable:
            self._grid[cell], self._grid[below] = AIR, block

    def _update_fluid(self, cell: Cell, fluid: State) -> None:
        grid, step, below = self._grid, _LEVEL_STEP[fluid.name], offset_cell(cell, DOWN)
        if fluid.level:
            levels = [
                neighbour.level
                for side in HORIZONTAL_OFFSETS
                if (neighbour := grid[offset_cell(cell, side)]).name == fluid.name
            ]
            level = (
                min((neighbour_level % FALLING_LEVEL for neighbour_level in levels), default=FALLING_LEVEL)
                + step
            )
            if (
                fluid.name == "water"
                and levels.count(0) >= 2
                and (OPAQUE[grid[below].id] or grid[below] is get_block_state("water"))
            ):
                level = 0
            elif grid[offset_cell(cell, UP)].name == fluid.name:
                level = FALLING_LEVEL
            elif level >= FALLING_LEVEL:
                grid[cell] = AIR
                return
            grid[cell] = fluid = fluid.replace_properties(level=level)

        if fluid.name == "lava" and grid[below].name == "water":
            grid[below] = get_block_state("stone")
            return
        is_falling = self._fill_with_fluid(below, fluid.replace_properties(level=FALLING_LEVEL)) or (
            fluid.level and grid[below].name == fluid.name
        )
        if not is_falling and (level := fluid.level % FALLING_LEVEL + step) < FALLING_LEVEL:
            for side in HORIZONTAL_OFFSETS:
                self._fill_with_fluid(offset_cell(cell, side), fluid.replace_properties(level=level))

    def _fill_with_fluid(self, cell: Cell, fluid: State) -> bool:
        if self._grid[cell].shape not in _FLOODABLE_SHAPES:
            return False
        self._destroy_block(cell)
        self._grid[cell] = fluid
        return True

    def _update_fire(self, cell: Cell) -> None:
        grid, rng = self._grid, self._rng
        flammable_cells = [
            neighbour
            for step in NEIGHBOUR_OFFSETS
            if _get_burn_probability(grid[neighbour := offset_cell(cell, step)])
        ]
        for neighbour in flammable_cells:
            if rng.random() < _get_burn_probability(grid[neighbour]):
                grid[neighbour] = get_block_state("fire") if rng.random() < 0.6 else AIR
            elif (
                grid[ignition_cell := offset_cell(neighbour, rng.choice(NEIGHBOUR_OFFSETS))] is AIR
                and rng.random() < 0.1
            ):
                grid[ignition_cell] = get_block_state("fire")
        if rng.random() < (0.03 if flammable_cells else 0.25):
            grid[cell] = AIR
        else:
            grid.pending_updates.append(cell)
