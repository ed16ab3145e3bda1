"""A* search over the cells where the player can stand, with digging and scaffolding as moves."""

import heapq
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from rocket_agent.blueprint import Blueprint
from rocket_agent.game import Cell
from rocket_agent.rules.placement import REPLACEABLE_BLOCKS, get_family, is_full_cube, is_passable, is_terrain
from rocket_agent.spatial.block_grid import DOWN, HORIZONTAL_OFFSETS, NEIGHBOUR_OFFSETS, UP, offset_cell
from rocket_agent.tools.building.block_map import UNKNOWN, BlockMap

SCAFFOLD = "scaffold"  # as `Target.block`: any spare full cube, which is removed later
PLANNED_SCAFFOLD = "structure_block"  # stands for a scaffold in the edits of a `BlockMap`
_MAX_DROP = 3  # blocks; a longer fall does damage
_MAX_NODE_COUNT = 4000
# Costs are in blocks of walking.
_JUMP_COST, _WATER_COST, _DOOR_COST = 1, 3, 6
_REMOVAL_COST = 4  # of mining a block that must be removed anyway
_LEAVES_COST, _TERRAIN_COST = 10, 25
_INTERIOR_SCAFFOLD_COST = 4  # extra; the structure may enclose a scaffold inside its bounds


class Move(NamedTuple):
    """Mine `mined_cells`, place a scaffold in `scaffold_cell`, and move the feet to `destination`."""

    destination: Cell
    cost: int
    mined_cells: tuple[Cell, ...] = ()
    scaffold_cell: Cell | None = None


class Path(NamedTuple):
    moves: tuple[Move, ...]
    feet: Cell  # at the end
    blocks: BlockMap  # with the edits of `moves`


def find_landing(blocks: BlockMap, feet: Cell) -> Cell | None:
    """Return where feet that are released at `feet` come to rest or float, or None if that is not safe."""
    for _ in range(_MAX_DROP + 1):
        below = offset_cell(feet, DOWN)
        if is_full_cube(blocks[below]) or blocks[feet] == "water":
            return feet if blocks[offset_cell(feet, UP)] != "water" else None
        if not is_passable(blocks[below]):
            break
        feet = below
    return None


def is_in_deep_water(blocks: BlockMap, feet: Cell) -> bool:
    """Return whether a player at `feet` swims. It then neither mines nor places."""
    return blocks[feet] == "water" and not is_full_cube(blocks[offset_cell(feet, DOWN)])


@dataclass(frozen=True)
class Pathfinder:
    """Searches for paths that leave the finished cells of `blueprint`, and other buildings, intact."""

    blueprint: Blueprint
    scaffolds: Collection[Cell]
    scaffold_cost: int

    def iterate_paths(
        self, blocks: BlockMap, start: Cell, estimate_cost: Callable[[Cell], float], is_leaving: bool = False
    ) -> Iterator[Path]:
        """Yield a path from `start` to each reachable cell, in order of its cost plus `estimate_cost`.

        With `is_leaving`, the paths place no scaffolds and pass no doors.
        """
        order, visited = count(), set[Cell]()
        queue: list[tuple[float, int, int, tuple[Move, ...], BlockMap]] = [(0, next(order), 0, (), blocks)]
        while queue and len(visited) < _MAX_NODE_COUNT:
            _, _, cost, moves, blocks = heapq.heappop(queue)
            feet = moves[-1].destination if moves else start
            if feet in visited:
                continue
            visited.add(feet)
            if moves:
                blocks = blocks.apply_edits(_get_edits(moves[-1]))
            yield Path(moves, feet, blocks)
            for move in self._iterate_moves(blocks, feet, is_leaving):
                if move.destination not in visited:
                    total = cost + move.cost
                    priority = total + estimate_cost(move.destination)
                    heapq.heappush(queue, (priority, next(order), total, (*moves, move), blocks))

    def can_leave(self, blocks: BlockMap, feet: Cell) -> bool:
        """Return whether the player can get from `feet` to the ground outside the blueprint's footprint."""
        for _, cell, edited in self.iterate_paths(blocks, feet, lambda _: 0, is_leaving=True):
            floor = offset_cell(cell, DOWN)
            is_on_ground = not self._is_scaffold(edited, floor) and get_family(edited[floor]) != "leaves"
            if is_on_ground and any(self.blueprint.measure_gaps(cell)[::2]):
                return True
            if any(edited[offset_cell(cell, offset)] == UNKNOWN for offset in HORIZONTAL_OFFSETS):
                return True
        return False

    def can_hold_scaffold(self, blocks: BlockMap, cell: Cell) -> bool:
        """Return whether `cell` is free, and is not reserved for a block of the blueprint."""
        return blocks[cell] in REPLACEABLE_BLOCKS and self.blueprint.blocks.get(cell, "air") == "air"

    def _iterate_moves(self, blocks: BlockMap, feet: Cell, is_leaving: bool) -> Iterator[Move]:
        x, y, z = feet
        floor, ceiling = (x, y - 1, z), (x, y + 2, z)
        # Each option is a destination, a cost, the cells that the body passes, and a scaffold's cell.
        options: list[tuple[Cell, int, tuple[Cell, ...], Cell | None]] = []
        for dx, _, dz in HORIZONTAL_OFFSETS:
            below, lower, upper, above = ((x + dx, y + dy, z + dz) for dy in (-1, 0, 1, 2))
            if landing := find_landing(blocks, lower):
                options.append((landing, 1 + y - landing[1], (upper, lower), None))
            if is_full_cube(blocks[lower]):
                options.append((upper, 1 + _JUMP_COST, (ceiling, upper, above), None))
            options.append((lower, 1, (upper, lower), below))
        options.append(((x, y + 1, z), 1, (ceiling,), feet))
        landing = find_landing(blocks, floor) if self._is_removable(blocks, floor) else None
        if landing and y - landing[1] <= _MAX_DROP:
            options.append((landing, 0, (floor,), None))

        for destination, cost, body_cells, scaffold_cell in options:
            if scaffold_cell:
                if is_leaving or blocks[feet] == "water" or not self.can_hold_scaffold(blocks, scaffold_cell):
                    continue
                is_interior = not any(self.blueprint.measure_gaps(scaffold_cell))
                cost += self.scaffold_cost + _INTERIOR_SCAFFOLD_COST * is_interior
            cost += _WATER_COST * (blocks[destination] == "water")
            mined_cells = []
            for cell in body_cells:
                if is_passable(blocks[cell]):
                    continue
                if get_family(blocks[cell]) == "door" and destination[1] == y and not is_leaving:
                    cost += _DOOR_COST
                elif (mining_cost := self._get_mining_cost(blocks, cell)) is not None:
                    cost += mining_cost
                    mined_cells.append(cell)
                else:
                    break
            else:
                if not (mined_cells and is_in_deep_water(blocks, feet)):
                    yield Move(destination, cost, tuple(mined_cells), scaffold_cell)

    def _get_mining_cost(self, blocks: BlockMap, cell: Cell) -> int | None:
        """Return None if `cell` must not be mined."""
        block = blocks[cell]
        if self._is_removable(blocks, cell):
            return _REMOVAL_COST
        if cell in self.blueprint.blocks or not is_terrain(block):
            return None
        if any(blocks[offset_cell(cell, offset)] in ("water", "lava") for offset in NEIGHBOUR_OFFSETS):
            return None
        return _LEAVES_COST if get_family(block) == "leaves" else _TERRAIN_COST

    def _is_scaffold(self, blocks: BlockMap, cell: Cell) -> bool:
        return cell in self.scaffolds or blocks[cell] == PLANNED_SCAFFOLD

    def _is_removable(self, blocks: BlockMap, cell: Cell) -> bool:
        """Return whether `cell` holds a scaffold, or terrain that the blueprint replaces."""
        return self._is_scaffold(blocks, cell) or (
            cell in self.blueprint.blocks
            and is_terrain(blocks[cell])
            and not self.blueprint.matches_block(cell, blocks[cell])
        )


def _get_edits(move: Move) -> dict[Cell, str]:
    edits = dict.fromkeys(move.mined_cells, "air")
    return edits | {move.scaffold_cell: PLANNED_SCAFFOLD} if move.scaffold_cell else edits
