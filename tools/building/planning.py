"""Plans the builder's next operation: a target, and the path to a position from which it can be applied."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rocket_agent.blueprint import SURVEY_RADIUS
from rocket_agent.game import EYE_HEIGHT, Cell, Vector
from rocket_agent.rules.placement import is_full_cube, is_passable
from rocket_agent.spatial.block_grid import BLOCK_REACH, DOWN, HORIZONTAL_OFFSETS, offset_cell
from rocket_agent.tools.building.aiming import Target, find_aim
from rocket_agent.tools.building.block_map import BlockMap
from rocket_agent.tools.building.build_order import SURVEY, BuildOrder
from rocket_agent.tools.building.pathfinding import Path, Pathfinder, find_landing, is_in_deep_water

EDGE_OFFSET = 0.7  # blocks from a cell's centre; the player overhangs and sees the side of its floor
# Steering ends this far off in x and z, so a position is used only if its aim tolerates that.
_POSITION_ERRORS = ((0.06, 0.04), (-0.06, -0.04), (0.04, -0.06), (-0.04, 0.06))
_SURVEY_ADVANCE = SURVEY_RADIUS // 2  # blocks


class Operation(NamedTuple):
    path: Path
    position: Vector  # in or at the edge of the path's last cell
    target: Target


def get_standing_position(feet: Cell, direction: Cell = (0, 0, 0)) -> Vector:
    """Return the centre of the floor of `feet`, or the position that overhangs it in `direction`."""
    return feet[0] + 0.5 + EDGE_OFFSET * direction[0], feet[1], feet[2] + 0.5 + EDGE_OFFSET * direction[2]


class OperationPlanner:
    """Plans from the cell `feet`. It avoids `failed_attempts`, which are pairs of feet and target cells."""

    def __init__(
        self,
        order: BuildOrder,
        pathfinder: Pathfinder,
        blocks: BlockMap,
        feet: Cell,
        failed_attempts: Collection[tuple[Cell, Cell]],
    ) -> None:
        self._order, self._pathfinder, self._blocks, self._feet = order, pathfinder, blocks, feet
        self._failed_attempts = failed_attempts

    def plan_operation(self) -> Operation | None:
        """Return the cheapest operation of the first group of targets that has one, or None.

        An operation that traps the player or encloses unfinished work is chosen only if no other exists.
        """
        must_keep_exit = self._pathfinder.can_leave(self._blocks, self._feet)
        fallback = None
        for targets in filter(None, self._order.iterate_target_groups()):
            for operation in self._iterate_operations(targets):
                target = operation.target
                is_placement = target.block not in ("air", SURVEY)
                if not (is_placement and self._order.encloses_unfinished_cell(target)) and (
                    not must_keep_exit or self._preserves_exit_path(operation)
                ):
                    return operation
                fallback = fallback or operation
        return fallback

    def _iterate_operations(self, targets: list[Target]) -> Iterator[Operation]:
        xs, _, zs = zip(*(target.cells[0] for target in targets), strict=True)
        low_x, high_x, low_z, high_z = min(xs), max(xs), min(zs), max(zs)

        def estimate_cost(cell: Cell) -> float:
            distance = max(low_x - cell[0], cell[0] - high_x, 0) + max(low_z - cell[2], cell[2] - high_z, 0)
            return max(distance - BLOCK_REACH, 0)

        if targets[0].block == SURVEY:
            yield from self._iterate_surveys(targets)
            return
        for path in self._pathfinder.iterate_paths(self._blocks, self._feet, estimate_cost):
            x, y, z = path.feet
            eye_cell = x, y + EYE_HEIGHT - 0.5, z
            distances = ((math.dist(eye_cell, target.cells[0]), target) for target in targets)
            in_reach = [entry for entry in distances if entry[0] <= BLOCK_REACH + 1]
            # Near blocks occlude far ones, so they are mined first and placed last.
            for _, target in sorted(in_reach, reverse=targets[0].block != "air"):
                if position := self._find_position(path, target):
                    yield Operation(path, position, target)

    def _iterate_surveys(self, targets: list[Target]) -> Iterator[Operation]:
        target = min(targets, key=lambda each: math.dist(each.cells[0], self._feet))
        cell = target.cells[0]
        max_distance = math.dist(cell, self._feet) - _SURVEY_ADVANCE
        for path in self._pathfinder.iterate_paths(
            self._blocks, self._feet, lambda feet: math.dist(feet, cell)
        ):
            if math.dist(path.feet, cell) <= max_distance and (path.feet, cell) not in self._failed_attempts:
                yield Operation(path, get_standing_position(path.feet), target)

    def _find_position(self, path: Path, target: Target) -> Vector | None:
        feet, blocks, cell = path.feet, path.blocks, target.cells[0]
        is_edited = not blocks.edits.keys().isdisjoint((*target.cells, *target.supports))
        if is_edited or is_in_deep_water(blocks, feet) or (feet, cell) in self._failed_attempts:
            return None
        if cell == offset_cell(feet, DOWN) and not find_landing(blocks.apply_edits({cell: "air"}), feet):
            return None
        positions = [get_standing_position(feet)]
        if target.block != "air" and cell[1] < feet[1]:
            for east, _, south in HORIZONTAL_OFFSETS:
                below, lower, upper = (blocks[offset_cell(feet, (east, up, south))] for up in (-1, 0, 1))
                if not is_full_cube(below) and is_passable(lower) and is_passable(upper):
                    positions.append(get_standing_position(feet, (east, 0, south)))
        for x, y, z in positions:
            if all(find_aim(blocks, (x + dx, y, z + dz), target) for dx, dz in _POSITION_ERRORS):
                return x, y, z
        return None

    def _preserves_exit_path(self, operation: Operation) -> bool:
        path, target = operation.path, operation.target
        if target.block == SURVEY:
            return True
        if target.block == "air" and target.cells[0] not in self._pathfinder.scaffolds:
            return True  # a blueprint that is a pit has no exit
        # Bedrock stands for any placed block: the search cannot mine it.
        block = "air" if target.block == "air" else "bedrock" if len(target.cells) == 1 else "iron_bars"
        blocks = path.blocks.apply_edits(dict.fromkeys(target.cells, block))
        return self._pathfinder.can_leave(blocks, find_landing(blocks, path.feet) or path.feet)
