"""The block states that placing an item produces, including blocks of two cells and torches on walls."""

import math

from rocket_agent.game import Cell
from rocket_agent.spatial.block_grid import DOWN, UP, offset_cell
from rocket_agent.worlds.voxel.blocks import FACINGS, OPAQUE, BlockShape, State, get_block_state
from rocket_agent.worlds.voxel.grid import Grid

_FACING_NAMES = list(FACINGS)


def _offset_by_facing(cell: Cell, block: State, distance: int) -> Cell:
    x, z = FACINGS[block.properties["facing"]]
    return offset_cell(cell, (distance * x, 0, distance * z))


def get_other_half(cell: Cell, block: State) -> Cell | None:
    """Return the cell of the other half of the door or bed `block` in `cell`, or None for another block."""
    if block.shape is BlockShape.DOOR:
        return offset_cell(cell, UP if block.properties["half"] == "lower" else DOWN)
    if block.shape is BlockShape.BED:
        return _offset_by_facing(cell, block, 1 if block.properties["part"] == "foot" else -1)
    return None


def has_wall(grid: Grid, cell: Cell, wall_torch: State) -> bool:
    """Return whether `wall_torch` in `cell` has a full block behind it."""
    return bool(OPAQUE[grid[_offset_by_facing(cell, wall_torch, -1)].id])


def get_placed_states(grid: Grid, cell: Cell, item: str, yaw: float, normal: Cell) -> dict[Cell, State]:
    """Return the state of each cell that placing `item` in `cell` fills. The caller checks that they fit.

    Args:
        grid: The blocks before the placement.
        cell: The cell that receives the item: the lower half of a door, or the foot of a bed.
        item: The id of a block.
        yaw: The player's yaw in degrees.
        normal: The outward normal of the face that was clicked.
    """
    block, facing_index = get_block_state(item), math.floor(yaw / 90 + 0.5)
    if item == "torch":
        return {cell: _choose_torch_state(grid, cell, facing_index, normal)}
    if "facing" in block.properties:
        faces_player = block.shape not in (BlockShape.DOOR, BlockShape.BED)
        block = block.replace_properties(facing=_FACING_NAMES[(facing_index + 2 * faces_player) % 4])
    elif block.shape is BlockShape.RAIL and facing_index % 2:
        block = block.replace_properties(shape="east_west")
    if other_half := get_other_half(cell, block):
        changes = {"half": "upper"} if block.shape is BlockShape.DOOR else {"part": "head"}
        return {cell: block, other_half: block.replace_properties(**changes)}
    return {cell: block}


def _choose_torch_state(grid: Grid, cell: Cell, facing_index: int, normal: Cell) -> State:
    """Attach to the clicked wall, or else to the floor, or else to any wall, the one in view first."""
    wall_torches = [
        get_block_state("wall_torch", facing=_FACING_NAMES[(facing_index + turn) % 4])
        for turn in (2, 1, 3, 0)
    ]
    wall_torches = [torch for torch in wall_torches if has_wall(grid, cell, torch)]
    for torch in wall_torches:
        if FACINGS[torch.properties["facing"]] == normal[::2]:
            return torch
    has_floor = OPAQUE[grid[offset_cell(cell, DOWN)].id]
    return wall_torches[0] if wall_torches and not has_floor else get_block_state("torch")
