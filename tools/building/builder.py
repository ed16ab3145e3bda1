"""Executes the operations that turn a site into its blueprint."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from pydantic import BaseModel

from rocket_agent.blueprint import SURVEY_RADIUS, Blueprint, get_matching_blocks, get_material
from rocket_agent.errors import StepError
from rocket_agent.game import EYE_HEIGHT, Action, Cell, Pose
from rocket_agent.player import Player
from rocket_agent.rules import BLOCKS
from rocket_agent.rules.placement import get_family, is_full_cube, is_passable
from rocket_agent.spatial.block_grid import DOWN, UP, BlockReader, get_cell, offset_cell, subtract_cells
from rocket_agent.spatial.camera import compute_bearing
from rocket_agent.tools.building.aiming import Aim, Target, find_aim
from rocket_agent.tools.building.block_map import BlockMap
from rocket_agent.tools.building.build_order import FOUNDATION, SURVEY, BuildOrder
from rocket_agent.tools.building.materials import count_scaffold_items, select_item
from rocket_agent.tools.building.pathfinding import SCAFFOLD, Move, Pathfinder, is_in_deep_water
from rocket_agent.tools.building.planning import Operation, OperationPlanner, get_standing_position
from rocket_agent.tools.building.steering import steer_to_position
from rocket_agent.tools.controllers.equipment import hold_best_tool, hold_item
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import look_at, wait_until_stationary
from rocket_agent.tools.controllers.screen import close_screen
from rocket_agent.tools.crafting.stations import HALF_WIDTH, WATER_MINING_SLOWDOWN

CONTROLLER = "building"
_SCAFFOLD_COST, _MISSING_SCAFFOLD_COST = 8, 40  # in blocks of walking
_MAX_STALL_COUNT = 80  # operations in a row without progress; a chain of supports can be 64 blocks long
_FAILURE_STALL_COUNT = 3  # what a failed operation counts as
_MINING_MARGIN = 10  # ticks, for the cooldown after the previous block
_RETRY_DELAY = 20  # ticks, for a mob to leave a cell
_SNEAK_TICKS = 3  # until the eyes are lowered and the server knows


class BuildProgress(BaseModel):
    """What a `Builder` remembers. Field names are stored in checkpoints."""

    block_map: str = ""  # from `BlockMap.serialize_blocks`
    scaffolds: list[Cell] = []  # in order of placement
    least_work: tuple[int, int] | None = None  # the fewest mismatched cells, and then scaffolds, so far
    stall_count: int = 0  # operations since `least_work` last decreased


class MissingItemsError(Exception):
    """The next operation needs a material, or `scaffold_count` spare blocks, that the inventory lacks."""

    def __init__(self, scaffold_count: int = 0) -> None:
        super().__init__(scaffold_count)
        self.scaffold_count = scaffold_count


class Builder:
    """Builds `blueprint`, whose cells are world coordinates, by keyboard and mouse.

    Args:
        player: Receives the actions.
        blueprint: The structure.
        read_blocks: Is called only for cells within `SURVEY_RADIUS` of the player.
        progress: The result of an earlier builder's `save_progress`, or a new value.
    """

    def __init__(
        self,
        player: Player,
        blueprint: Blueprint,
        read_blocks: BlockReader,
        progress: BuildProgress,
    ) -> None:
        self._controls, self._blueprint = InputController(player, CONTROLLER), blueprint
        self._read_blocks, self._progress = read_blocks, progress.model_copy(deep=True)
        self._blocks = BlockMap.from_text(progress.block_map)
        self._failed_attempts: set[tuple[Cell, Cell]] = set()
        self._order = BuildOrder(blueprint, self._blocks, self._progress.scaffolds)
        if max(blueprint.measure_gaps(get_cell(player.observation.pose.position))) <= SURVEY_RADIUS:
            previous_count = len(self._order.mismatched_cells)
            self._survey_site()
            if len(self._order.mismatched_cells) > previous_count:  # something else damaged the structure
                self._progress.least_work = None

    @property
    def is_complete(self) -> bool:
        return not (self._order.mismatched_cells or self._progress.scaffolds)

    @property
    def required_materials(self) -> Counter[str]:
        """The items and tags that the unfinished cells consume."""
        return self._blueprint.count_materials(self._order.pending_placements)

    @property
    def scaffold_items(self) -> Counter[str]:
        """The spare blocks in the inventory that can serve as scaffolds."""
        return count_scaffold_items(self.required_materials, self._controls.observation.inventory)

    def save_progress(self) -> BuildProgress:
        """Return the state from which another builder can continue."""
        return self._progress.model_copy(update={"block_map": self._blocks.serialize_blocks()})

    def run_operations(self, min_ticks: int) -> None:
        """Run operations until `is_complete`, `min_ticks` ticks have been played, or the player is hurt.

        Raises:
            MissingItemsError: The next operation needs items that the inventory lacks.
            StepError: The remaining cells cannot be reached, or operations keep failing.
        """
        controls, progress = self._controls, self._progress
        end_tick, initial_health = controls.tick + min_ticks, controls.observation.health
        wait_until_stationary(controls)
        self._survey_site()
        while (
            not self.is_complete
            and controls.tick < end_tick
            and controls.observation.health >= initial_health
        ):
            operation = self._plan_operation()
            if operation is None and not self._failed_attempts:
                raise self._create_error("No position was found from which to continue")
            is_applied = operation is not None and self._run_operation(operation)
            if operation is None:
                self._failed_attempts.clear()
                controls.wait_ticks(_RETRY_DELAY)
            elif not is_applied:
                self._failed_attempts.add((operation.path.feet, operation.target.cells[0]))
                wait_until_stationary(controls)
            self._survey_site()
            work = len(self._order.mismatched_cells), len(progress.scaffolds)
            if progress.least_work is None or work < progress.least_work:
                progress.least_work, progress.stall_count = work, 0
            else:
                progress.stall_count += 1 if is_applied else _FAILURE_STALL_COUNT
            if progress.stall_count > _MAX_STALL_COUNT:
                raise self._create_error("Repeated attempts made no progress")

    def _create_error(self, reason: str) -> StepError:
        cells, expected = self._order.mismatched_cells, self._blueprint.blocks
        message = f"{reason}, with {1 - len(cells) / len(expected):.0%} of the blueprint matching."
        if cells:
            message += f" The cell {list(cells[0])} holds {self._blocks[cells[0]]}, not {expected[cells[0]]}."
        if scaffolds := self._progress.scaffolds:
            message += f" {len(scaffolds)} scaffolds remain, the last at {list(scaffolds[-1])}."
        return StepError(message)

    def _survey_site(self, placed_item: str | None = None) -> None:
        """Update the map. A new block of `placed_item` that the blueprint lacks is recorded as a scaffold."""
        centre, scaffolds = get_cell(self._controls.pose.position), self._progress.scaffolds
        changes = self._blocks.record_query(centre, self._read_blocks)
        scaffolds[:] = [cell for cell in scaffolds if self._blocks[cell] not in ("air", "water")]
        if placed_item:
            scaffolds += [
                cell
                for cell, block in changes.items()
                if block in get_matching_blocks(placed_item)
                and not self._blueprint.matches_block(cell, block)
            ]
        self._order = BuildOrder(self._blueprint, self._blocks, scaffolds)

    def _plan_operation(self) -> Operation | None:
        feet = self._find_feet_cell()
        scaffold_cost = _SCAFFOLD_COST if self.scaffold_items else _MISSING_SCAFFOLD_COST
        pathfinder = Pathfinder(self._blueprint, frozenset(self._progress.scaffolds), scaffold_cost)
        planner = OperationPlanner(self._order, pathfinder, self._blocks, feet, self._failed_attempts)
        return planner.plan_operation()

    def _find_feet_cell(self) -> Cell:
        """Return the cell above the block that carries the player, or in water, the cell at the surface."""
        x, y, z = self._controls.pose.position
        offsets = (0, -HALF_WIDTH + 1e-3, HALF_WIDTH - 1e-3)
        cells = [get_cell((x + dx, math.ceil(y - 1e-3), z + dz)) for dx in offsets for dz in offsets]
        supported_cells = (cell for cell in cells if not is_passable(self._blocks[offset_cell(cell, DOWN)]))
        feet = next(supported_cells, get_cell((x, y, z)))
        while self._blocks[above := offset_cell(feet, UP)] == "water":
            feet = above
        return feet

    def _run_operation(self, operation: Operation) -> bool:
        """Follow the path and apply the target. Return False at the first action that has no effect."""
        moves, target = operation.path.moves, operation.target
        scaffold_count = sum(bool(move.scaffold_cell) for move in moves)
        scaffold_count += target.block in (SCAFFOLD, FOUNDATION)
        if scaffold_count > self.scaffold_items.total():
            raise MissingItemsError(scaffold_count)
        if target.block not in ("air", SURVEY):
            self._select_item(target.block)
        feet = self._find_feet_cell()
        is_on_full_cube = is_full_cube(self._blocks[offset_cell(feet, DOWN)])
        if moves and (is_on_full_cube or is_in_deep_water(self._blocks, feet)) and not self._enter_cell(feet):
            return False
        for move in self._merge_straight_moves(feet, moves):
            if not self._run_move(feet, move):
                return False
            feet = move.destination
        is_at_edge = operation.position != get_standing_position(feet)
        return target.block == SURVEY or (
            steer_to_position(self._controls, operation.position, is_sneaking=is_at_edge)
            and self._apply_target(target)
        )

    def _enter_cell(self, feet: Cell) -> bool:
        return steer_to_position(
            self._controls, get_standing_position(feet), is_swimming=is_in_deep_water(self._blocks, feet)
        )

    def _merge_straight_moves(self, feet: Cell, moves: Sequence[Move]) -> list[Move]:
        """Return `moves` with each run of level moves in one direction replaced by its last move."""
        origins = [feet, *(move.destination for move in moves)]

        def get_run_key(index: int) -> object:
            return (
                subtract_cells(moves[index].destination, origins[index]) if moves[index].cost == 1 else index
            )

        return [moves[max(run)] for _, run in groupby(range(len(moves)), get_run_key)]

    def _run_move(self, feet: Cell, move: Move) -> bool:
        controls = self._controls
        if not all(self._apply_target(Target((cell,), "air")) for cell in move.mined_cells):
            return False
        if move.scaffold_cell == feet:
            return self._place_scaffold_below()
        if move.scaffold_cell:
            edge = get_standing_position(feet, subtract_cells(move.destination, feet))
            target = Target((move.scaffold_cell,), SCAFFOLD, (offset_cell(feet, DOWN),))
            if not (steer_to_position(controls, edge, is_sneaking=True) and self._apply_target(target)):
                return False
        if self._enter_cell(move.destination):
            return True
        if not any(get_family(self._blocks[cell]) == "door" for cell in (feet, move.destination)):
            return False
        x, y, z = get_standing_position(move.destination)
        look_at(controls, (x, y + EYE_HEIGHT, z))  # block queries do not report whether a door is open
        controls.tap_buttons(Action(use=True))
        return self._enter_cell(move.destination)

    def _apply_target(self, target: Target) -> bool:
        """Mine or place `target` from the current position, and return whether its cell changed."""
        controls, cell = self._controls, target.cells[0]
        previous_block = self._blocks[cell]
        if (aim := find_aim(self._blocks, controls.pose.position, target)) is None:
            return False
        if target.block == "air":
            self._mine_block(cell, aim)
        else:
            hold_item(controls, [item := self._select_item(target.block)])
            self._turn_to_aim(aim)
            self._click_to_place(item, cell, aim.is_sneaking, is_temporary=target.block != FOUNDATION)
        return self._blocks[cell] != previous_block

    def _select_item(self, block: str) -> str:
        if block in (SCAFFOLD, FOUNDATION):
            item = next(iter(self.scaffold_items), None)
        else:
            item = select_item(
                get_material(block), self.required_materials, self._controls.observation.inventory
            )
        if item is None:
            raise MissingItemsError(int(block in (SCAFFOLD, FOUNDATION)))
        return item

    def _turn_to_aim(self, aim: Aim) -> None:
        controls, (x, y, z), idle = self._controls, aim.eye, Action(sneak=aim.is_sneaking)
        controls.turn_camera(*compute_bearing(Pose(x, y - EYE_HEIGHT, z), aim.point))
        controls.repeat_action(idle, _SNEAK_TICKS * aim.is_sneaking)
        for _ in range(aim.plant_count):
            controls.send_action(Action(attack=True, sneak=aim.is_sneaking))
            controls.send_action(idle)

    def _click_to_place(
        self, item: str, cell: Cell, is_sneaking: bool = False, is_temporary: bool = True
    ) -> None:
        controls = self._controls
        initial_count = controls.count_items(item)
        controls.send_action(Action(use=True, sneak=is_sneaking))
        if controls.wait_until(lambda: controls.count_items(item) < initial_count):
            controls.wait_until(lambda: self._read_blocks([cell])[cell] in get_matching_blocks(item))
        close_screen(controls)  # a click that missed may have opened one
        self._survey_site(item if is_temporary else None)

    def _place_scaffold_below(self) -> bool:
        controls = self._controls
        feet = get_cell(controls.pose.position)
        hold_item(controls, [item := self._select_item(SCAFFOLD)])
        controls.turn_camera(90, controls.pose.yaw)
        jump = Action(jump=True, sneak=True)  # the floor may be a crafting table
        if controls.wait_until(lambda: controls.pose.y > feet[1] + 1, action=jump):
            self._click_to_place(item, feet, is_sneaking=True)
        wait_until_stationary(controls)
        return is_full_cube(self._blocks[feet])

    def _mine_block(self, cell: Cell, aim: Aim) -> None:
        controls, block = self._controls, self._blocks[cell]
        is_instant = not BLOCKS[block].hardness
        mining_ticks = 0 if is_instant else hold_best_tool(controls, block)
        self._turn_to_aim(aim)
        attack = Action(attack=True)
        # An attack that is held after an instant break would also break what is behind the block.
        controls.repeat_action(attack, max(mining_ticks, 1))
        controls.wait_until(
            lambda: self._read_blocks([cell])[cell] != block,
            (WATER_MINING_SLOWDOWN - 1) * mining_ticks + _MINING_MARGIN,
            Action() if is_instant else attack,
        )
        wait_until_stationary(controls)  # the block may have been the floor
        self._survey_site()
