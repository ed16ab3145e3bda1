"""Explosions, by Minecraft's ray algorithm."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from rocket_agent import rules
from rocket_agent.game import Cell, Vector
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.worlds.voxel.blocks import AIR
from rocket_agent.worlds.voxel.level import Level
from rocket_agent.worlds.voxel.physics import Body, has_line_of_sight

_RAY_STEP = 0.3
# A block's blast resistance is its hardness, unless its name ends with one of these.
_BLAST_RESISTANCES = {
    "sandstone": 0.8,
    **dict.fromkeys(("stone", "granite", "diorite", "andesite", "bricks"), 6.0),
    **dict.fromkeys(("planks", "fence"), 3.0),
    **dict.fromkeys(("water", "lava"), 100.0),
    **dict.fromkeys(("obsidian", "bedrock"), 1200.0),
}


def _get_blast_resistance(block: str) -> float:
    overrides = (resistance for suffix, resistance in _BLAST_RESISTANCES.items() if block.endswith(suffix))
    return next(overrides, None) or rules.BLOCKS[block].hardness or 0.0


def compute_blast(level: Level, centre: Vector, power: float, body: Body) -> tuple[float, float]:
    """Return the damage and the knockback speed that an explosion of `power` at `centre` gives `body`."""
    proximity = 1 - math.dist(centre, body.position) / (2 * power)
    if proximity <= 0:
        return 0.0, 0.0
    box = body.get_bounding_box()
    samples = list(product(*(np.linspace(box[axis] + 0.01, box[axis + 3] - 0.01, 3) for axis in range(3))))
    impact = proximity * sum(has_line_of_sight(level.grid, point, centre) for point in samples) / len(samples)
    return int((impact**2 + impact) * 7 * power + 1), impact


def destroy_blocks(level: Level, centre: Vector, power: float) -> None:
    """Destroy the blocks that an explosion reaches. Each drops its loot with probability 1 / `power`."""
    for cell in dict.fromkeys(_cast_blast_rays(level, centre, power)):
        if cell in level.containers or level.rng.random() < 1 / power:
            level.destroy_block(cell, "diamond_pickaxe")
        else:
            level.set_block(cell, AIR)


def _cast_blast_rays(level: Level, centre: Vector, power: float) -> Iterator[Cell]:
    for direction in product(range(-15, 16, 2), repeat=3):
        if max(map(abs, direction)) < 15:
            continue
        position, step = np.array(centre), np.multiply(direction, _RAY_STEP / math.hypot(*direction))
        strength = power * level.rng.uniform(0.7, 1.3)
        while strength > 0:
            if (block := level.grid[cell := get_cell(position.tolist())]) is not AIR:
                strength -= (_get_blast_resistance(block.name) + 0.3) * _RAY_STEP
                if strength > 0:
                    yield cell
            position += step
            strength -= 0.75 * _RAY_STEP
