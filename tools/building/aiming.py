"""Finds where to aim so that a click places or mines a given block."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rocket_agent.game import EYE_HEIGHT, SNEAKING_EYE_HEIGHT, Cell, Vector
from rocket_agent.rules.placement import PLANTS, get_family, is_full_cube, is_interactive
from rocket_agent.spatial.block_grid import BLOCK_REACH, NEIGHBOUR_OFFSETS, UP, offset_cell, subtract_cells
from rocket_agent.spatial.raycast import traverse_cells
from rocket_agent.tools.building.block_map import BlockMap

# The outline's height at the centre of the cell, for the partial blocks that a block can be placed on.
TOP_HEIGHTS = {"chest": 14 / 16, "fence": 1.0, "wall": 1.0}
_THIN_FAMILIES = ("snow", "rail", "carpet", "plate", "wire")
_THIN_HEIGHT = 0.2  # blocks; a ray above this passes over a thin block
_MAX_DISTANCE = BLOCK_REACH - 0.2
_MIN_PLANE_DISTANCE = 0.1  # from the eye to the plane of a face; a ray at a flatter angle is unreliable
_FACE_SAMPLES = [(0.0, 0.0), *((u, v) for u in (-0.35, 0.35) for v in (-0.35, 0.35))]  # from a face's centre
_MIN_FACING_COSINE = math.cos(math.radians(40))  # Minecraft rounds the yaw to an axis, at 45 degrees
_HALF_WIDTH, _HEIGHT = 0.3, 1.8  # of the player


class Target(NamedTuple):
    """A change to one cell that a click makes."""

    cells: tuple[Cell, ...]  # the cell, then the other half of a door or bed
    block: str  # the result: an id or tag, or "air" to mine
    supports: tuple[Cell, ...] = ()  # the adjacent blocks that it can be placed against
    facings: tuple[Cell, ...] = ()  # the directions that the player may face; empty for any


class Aim(NamedTuple):
    eye: Vector
    point: Vector
    plant_count: int  # plants that may intercept the ray, and must be broken first
    is_sneaking: bool = False


def find_aim(blocks: BlockMap, position: Vector, target: Target) -> Aim | None:
    """Return the aim that applies `target` for a player whose feet are at `position`, or None."""
    if target.block == "air":
        return _find_mining_aim(blocks, position, target.cells[0])
    if any(_overlaps_player(position, cell) for cell in target.cells):
        return None
    x, y, z = position
    for support in target.supports:
        is_sneaking = is_interactive(blocks[support])
        eye = x, y + (SNEAKING_EYE_HEIGHT if is_sneaking else EYE_HEIGHT), z
        for point in _sample_face(blocks, eye, support, subtract_cells(target.cells[0], support)):
            if _is_facing(eye, point, target.facings):
                plant_count = _trace_ray(blocks, eye, point, support, target.cells[0])
                if plant_count is not None:
                    return Aim(eye, point, plant_count, is_sneaking)
    return None


def _find_mining_aim(blocks: BlockMap, position: Vector, cell: Cell) -> Aim | None:
    eye = position[0], position[1] + EYE_HEIGHT, position[2]
    if is_full_cube(blocks[cell]):
        points = [point for normal in NEIGHBOUR_OFFSETS for point in _sample_face(blocks, eye, cell, normal)]
    else:
        height = 0.03 if get_family(blocks[cell]) in _THIN_FAMILIES else 0.3
        points = [(cell[0] + 0.5, cell[1] + height, cell[2] + 0.5)]
    for point in points:
        if (plant_count := _trace_ray(blocks, eye, point, cell, cell)) is not None:
            return Aim(eye, point, plant_count)
    return None


def _overlaps_player(position: Vector, cell: Cell) -> bool:
    x, y, z = position
    return (
        max(abs(cell[0] + 0.5 - x), abs(cell[2] + 0.5 - z)) < 0.5 + _HALF_WIDTH
        and cell[1] < y + _HEIGHT
        and y < cell[1] + 1 - 1e-6
    )


def _sample_face(blocks: BlockMap, eye: Vector, cell: Cell, normal: Cell) -> Iterator[Vector]:
    """Yield points on the face of `cell` with the outward `normal`, if that face is turned to `eye`."""
    x, y, z = (value + 0.5 + step / 2 for value, step in zip(cell, normal, strict=True))
    samples = _FACE_SAMPLES
    if normal == UP and (height := TOP_HEIGHTS.get(get_family(blocks[cell]))):
        y, samples = cell[1] + height, samples[:1]
    plane_distance = (eye[0] - x) * normal[0] + (eye[1] - y) * normal[1] + (eye[2] - z) * normal[2]
    if plane_distance >= _MIN_PLANE_DISTANCE and not is_full_cube(blocks[offset_cell(cell, normal)]):
        for u, v in samples:
            yield (x, y + u, z + v) if normal[0] else (x + u, y, z + v) if normal[1] else (x + u, y + v, z)


def _is_facing(eye: Vector, point: Vector, facings: tuple[Cell, ...]) -> bool:
    east, south = point[0] - eye[0], point[2] - eye[2]
    return not facings or any(
        east * x + south * z > _MIN_FACING_COSINE * math.hypot(east, south) for x, _, z in facings
    )


def _trace_ray(blocks: BlockMap, eye: Vector, point: Vector, hit_cell: Cell, target_cell: Cell) -> int | None:
    """Return the number of plants before `point` in `hit_cell`, or None if it is occluded or out of reach.

    The contents of `target_cell` are ignored: a click on them has the same result.
    """
    length = math.dist(eye, point)
    if not 0 < length <= _MAX_DISTANCE:
        return None
    direction = [(end - start) / length for start, end in zip(eye, point, strict=True)]
    plant_count = 0
    for cell, exit_distance in traverse_cells(eye, direction):
        if cell == hit_cell:
            return plant_count
        if (block := blocks[cell]) in ("air", "water") or cell == target_cell:
            continue
        if block in PLANTS:
            plant_count += 1
        elif (
            get_family(block) not in _THIN_FAMILIES
            or direction[1] > 0
            or eye[1] + direction[1] * exit_distance < cell[1] + _THIN_HEIGHT
        ):
            break
    return None
