"""Decides which changes to a building site may come next."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from rocket_agent.blueprint import Blueprint, get_example_block
from rocket_agent.game import Cell
from rocket_agent.rules import BLOCKS
from rocket_agent.rules.placement import REPLACEABLE_BLOCKS, get_family, is_full_cube, requires_floor
from rocket_agent.spatial.block_grid import (
    DOWN,
    HORIZONTAL_OFFSETS,
    NEIGHBOUR_OFFSETS,
    UP,
    offset_cell,
    subtract_cells,
)
from rocket_agent.tools.building.aiming import TOP_HEIGHTS, Target
from rocket_agent.tools.building.block_map import UNKNOWN, BlockMap
from rocket_agent.tools.building.pathfinding import SCAFFOLD

FOUNDATION = "foundation"  # as `Target.block`: any spare full cube, which stays under a block that needs it
SURVEY = "survey"  # as `Target.block`: move closer, so that a block query covers the cell
_SUPPORT_OFFSETS = (DOWN, *HORIZONTAL_OFFSETS, UP)
_MAX_SUPPORT_SEARCH_CELLS = 20_000


class BuildOrder:
    """The remaining work on `blueprint`, given `blocks` and the `scaffolds` in order of placement."""

    def __init__(self, blueprint: Blueprint, blocks: BlockMap, scaffolds: Sequence[Cell]) -> None:
        self._blueprint, self._blocks, self._scaffolds = blueprint, blocks, scaffolds
        self.mismatched_cells = [
            cell for cell in blueprint.blocks if not blueprint.matches_block(cell, blocks[cell])
        ]
        mismatched = set(self.mismatched_cells)
        self.pending_placements = [
            cells for cells in blueprint.placements if not mismatched.isdisjoint(cells)
        ]

    def iterate_target_groups(self) -> Iterator[list[Target]]:
        """Yield groups of targets in order of priority. A group is used if no earlier one is reachable.

        The site is cleared, and built from the bottom up. Scaffolds are removed in reverse order, which
        retraces the way up. Doors come last, because a doorway gives access to the interior.
        """
        yield self._list_clearing_targets()
        placements = [target for cells in self.pending_placements for target in self._list_placements(cells)]
        doors = [target for target in placements if _get_block_family(target.block) == "door"]
        placements = [target for target in placements if target not in doors]
        preferred = self._select_preferred_placements(placements)
        yield preferred
        yield [target for target in placements if target not in preferred]
        yield [Target((cell,), SURVEY) for cell in self.mismatched_cells if self._blocks[cell] == UNKNOWN]
        yield self._list_support_targets()
        removals = [Target((cell,), "air") for cell in self._scaffolds]
        yield removals[-1:]
        yield removals[:-1]
        yield doors

    def encloses_unfinished_cell(self, target: Target) -> bool:
        """Return whether placing `target` would leave a scaffold or an unfinished cell fully enclosed."""
        unfinished = {*self._scaffolds, *self.mismatched_cells}
        for offset in NEIGHBOUR_OFFSETS:
            visited, stack, has_work = set(target.cells), [offset_cell(target.cells[0], offset)], False
            while stack:
                cell = stack.pop()
                if cell in visited or (cell not in unfinished and is_full_cube(self._blocks[cell])):
                    continue
                if any(self._blueprint.measure_gaps(cell)):
                    break
                visited.add(cell)
                has_work |= cell in unfinished
                stack += [offset_cell(cell, step) for step in _SUPPORT_OFFSETS]  # upward first
            else:
                if has_work:
                    return True
        return False

    def _list_clearing_targets(self) -> list[Target]:
        targets = []
        for cell in self.mismatched_cells:
            block = self._blocks[cell]
            is_overwritten = block in REPLACEABLE_BLOCKS and self._blueprint.blocks[cell] != "air"
            is_breakable = block in BLOCKS and BLOCKS[block].hardness is not None
            if is_breakable and not is_overwritten and block not in ("water", "lava"):
                targets.append(Target((cell,), "air"))
        return [target for target in targets if target.cells[0] not in self._scaffolds]

    def _list_placements(self, cells: tuple[Cell, ...]) -> list[Target]:
        """Return the ways to place the item of `cells` now. A bed can be placed from either end."""
        if any(self._blocks[cell] not in REPLACEABLE_BLOCKS for cell in cells):
            return []
        block = self._blueprint.blocks[cells[0]]
        family = _get_block_family(block)
        if family == "bed":
            options = [((foot, head), (subtract_cells(head, foot),)) for foot, head in (cells, cells[::-1])]
            return [
                Target(pair, block, supports, facings)
                for pair, facings in options
                if (supports := self.list_supports(pair[0], block))
            ]
        door_facings = self._list_door_facings(cells[0]) if family == "door" else ()
        supports = self.list_supports(cells[0], block)
        return [Target(cells, block, supports, door_facings)] if supports else []

    def _list_door_facings(self, cell: Cell) -> tuple[Cell, ...]:
        """Return the directions across the wall, in which a closed door fills its doorway."""
        return tuple(
            (x, 0, z)
            for x, _, z in HORIZONTAL_OFFSETS
            if not any(
                is_full_cube(self._blocks[side]) and side in self._blueprint.blocks
                for side in (offset_cell(cell, (x, 0, z)), offset_cell(cell, (-x, 0, -z)))
            )
        )

    def list_supports(self, cell: Cell, block: str) -> tuple[Cell, ...]:
        """Return the neighbours of `cell` that `block` can be placed against."""
        is_torch, needs_floor = _get_block_family(block) == "torch", requires_floor(get_example_block(block))
        offsets: Sequence[Cell] = (DOWN,) if needs_floor else _SUPPORT_OFFSETS
        if is_torch:
            offsets = HORIZONTAL_OFFSETS if block == "wall_torch" else (DOWN, *HORIZONTAL_OFFSETS)
        supports = []
        for offset in offsets:
            name = self._blocks[support := offset_cell(cell, offset)]
            is_temporary = support in self._scaffolds or get_family(name) == "leaves"
            if (is_torch or needs_floor) and is_temporary:
                continue
            if is_full_cube(name) or (offset == DOWN and get_family(name) in TOP_HEIGHTS and not needs_floor):
                supports.append(support)
        return tuple(supports)

    def _select_preferred_placements(self, placements: list[Target]) -> list[Target]:
        """Return those in the lowest layer that are not next to a more deeply enclosed one."""
        lowest_y = min((target.cells[0][1] for target in placements), default=0)
        layer = [target for target in placements if target.cells[0][1] == lowest_y]
        depths = {target.cells[0]: self._enclosure_depths.get(target.cells[0], 0) for target in layer}
        return [
            target
            for target in layer
            if all(
                depths.get(offset_cell(target.cells[0], offset), 0) <= depths[target.cells[0]]
                for offset in HORIZONTAL_OFFSETS
            )
        ]

    @cached_property
    def _enclosure_depths(self) -> dict[Cell, int]:
        """For each cell to fill, the number of other such cells between it and space that stays open."""
        pending = {cell for cells in self.pending_placements for cell in cells}
        depths = {
            cell: 0
            for cell in pending
            if any(
                (neighbour := offset_cell(cell, offset)) not in pending
                and not is_full_cube(self._blocks[neighbour])
                for offset in NEIGHBOUR_OFFSETS
            )
        }
        queue = deque(depths)
        while queue:
            cell = queue.popleft()
            for neighbour in (offset_cell(cell, offset) for offset in NEIGHBOUR_OFFSETS):
                if neighbour in pending and neighbour not in depths:
                    depths[neighbour] = depths[cell] + 1
                    queue.append(neighbour)
        return depths

    def _list_support_targets(self) -> list[Target]:
        """Return the next block of the shortest chain from the terrain to a cell that has no support."""
        floors, neighbours = [], []
        for cell, *_ in self.pending_placements:
            block = self._blueprint.blocks[cell]
            if self._blocks[cell] not in REPLACEABLE_BLOCKS or self.list_supports(cell, block):
                continue
            if not requires_floor(get_example_block(block)) and _get_block_family(block) != "torch":
                neighbours += [offset_cell(cell, offset) for offset in _SUPPORT_OFFSETS]
            elif block != "wall_torch" and (floor := offset_cell(cell, DOWN)) not in self._blueprint.blocks:
                floors.append(floor)
        queue, visited = deque(neighbours + floors), set[Cell]()
        while queue and len(visited) < _MAX_SUPPORT_SEARCH_CELLS:
            cell = queue.popleft()
            is_reserved = self._blueprint.blocks.get(cell, "air") != "air"
            if cell in visited or is_reserved or self._blocks[cell] not in REPLACEABLE_BLOCKS:
                continue
            if supports := self.list_supports(cell, SCAFFOLD):
                return [Target((cell,), FOUNDATION if cell in floors else SCAFFOLD, supports)]
            visited.add(cell)
            queue += [offset_cell(cell, offset) for offset in _SUPPORT_OFFSETS]
        return []


def _get_block_family(block: str) -> str:
    return get_family(get_example_block(block))
