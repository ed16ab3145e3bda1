"""Where and when monsters appear and disappear."""

import math

import numpy as np

from rocket_agent.game import Cell
from rocket_agent.spatial.block_grid import offset_cell
from rocket_agent.truth import Traversability
from rocket_agent.worlds.voxel.blocks import TRAVERSABILITY
from rocket_agent.worlds.voxel.daylight import compute_sky_darkening
from rocket_agent.worlds.voxel.entities import Mob
from rocket_agent.worlds.voxel.level import Level
from rocket_agent.worlds.voxel.light import MAX_LIGHT, compute_light_at, is_under_sky
from rocket_agent.worlds.voxel.physics import Body
from rocket_agent.worlds.voxel.species import SPECIES

_MIN_SPAWN_DISTANCE, _SPAWN_RADIUS = 24, 48
_MONSTER_CAP = round(70 * (_SPAWN_RADIUS / 128) ** 2)  # Minecraft's density: 70 within 128 blocks
_SPAWN_INTERVAL, _COLUMNS_PER_ATTEMPT = 20, 4
_PACK_SIZE, _PACK_RADIUS = 4, 5
_MAX_SPAWN_LIGHT = 7
_IDLE_DISTANCE, _DESPAWN_RADIUS = 32, 64
_MIN_IDLE_TICKS, _DESPAWN_PROBABILITY = 600, 1 / 800
_SPAWN_WEIGHTS = {name: species.spawn_weight for name, species in SPECIES.items() if species.spawn_weight}


def spawn_monsters(level: Level, player: Body, monster_count: int, tick: int) -> None:
    """Try to spawn packs on the dark floors around `player`, while `monster_count` is below the cap."""
    if tick % _SPAWN_INTERVAL or not level.environment.has_mob_spawning:
        return
    rng = level.rng
    for _ in range(_COLUMNS_PER_ATTEMPT):
        angle, radius = rng.uniform(0, math.tau), _SPAWN_RADIUS * math.sqrt(rng.random())
        x, z = (
            math.floor(player.x + radius * math.cos(angle)),
            math.floor(player.z + radius * math.sin(angle)),
        )
        if (x, 0, z) not in level.grid:
            continue
        column = TRAVERSABILITY[level.grid.states[x, :, z]]
        is_floor = (column[:-1] == Traversability.SOLID) & (column[1:] == Traversability.OPEN)
        for y in np.flatnonzero(is_floor).tolist():
            if monster_count < _MONSTER_CAP:
                monster_count += _spawn_pack(level, player, (x, y + 1, z))


def _spawn_pack(level: Level, player: Body, cell: Cell) -> int:
    """Spawn monsters of one species in and around `cell`, and return their number."""
    rng, count = level.rng, 0
    [name] = rng.choices(list(_SPAWN_WEIGHTS), list(_SPAWN_WEIGHTS.values()))
    for _ in range(_PACK_SIZE):
        position = cell[0] + 0.5, float(cell[1]), cell[2] + 0.5
        is_far = math.dist(position, player.position) > _MIN_SPAWN_DISTANCE
        if is_far and _has_spawn_clearance(level, cell, name) and _is_dark(level, cell):
            level.summon_mob(name, position)
            count += 1
        dx, dz = (rng.randint(0, _PACK_RADIUS) - rng.randint(0, _PACK_RADIUS) for _ in "xz")
        cell = offset_cell(cell, (dx, 0, dz))
    return count


def _has_spawn_clearance(level: Level, cell: Cell, name: str) -> bool:
    x, y, z = cell
    floor, margin = level.grid[x, y - 1, z], math.ceil((SPECIES[name].width - 1) / 2)
    if TRAVERSABILITY[floor.id] != Traversability.SOLID or floor.name in ("bedrock", "glass"):
        return False
    high = x + margin + 1, y + math.ceil(SPECIES[name].height), z + margin + 1
    codes = TRAVERSABILITY[level.grid.copy_region((x - margin, y, z - margin), high)]
    return bool((codes == Traversability.OPEN).all())


def _is_dark(level: Level, cell: Cell) -> bool:
    """Sample Minecraft's test, which passes more often in less light, and never above level 7."""
    darkening = compute_sky_darkening(level.environment.day_time)
    max_light = level.rng.randint(0, _MAX_SPAWN_LIGHT)
    max_sky_light = min(level.rng.randrange(32), max_light + darkening)
    if max_sky_light < MAX_LIGHT and is_under_sky(level.grid.states, cell):
        return False
    sky_light, block_light = compute_light_at(level.grid.states, cell)
    return sky_light <= max_sky_light and block_light <= max_light


def should_despawn(level: Level, monster: Mob, player: Body) -> bool:
    """Count one tick of the time that `monster` is far from `player`, and return whether it disappears."""
    if monster.is_persistent:
        return False
    monster.idle_ticks = (
        monster.idle_ticks + 1 if math.dist(monster.position, player.position) > _IDLE_DISTANCE else 0
    )
    return math.hypot(monster.x - player.x, monster.z - player.z) > _DESPAWN_RADIUS or (
        monster.idle_ticks > _MIN_IDLE_TICKS and level.rng.random() < _DESPAWN_PROBABILITY
    )
