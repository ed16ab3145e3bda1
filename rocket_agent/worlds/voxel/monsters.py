"""The behaviour of monsters: acquiring the player, chasing, attacking and burning in daylight."""

import math

from rocket_agent.game import Vector
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.worlds.voxel import explosions, spawning
from rocket_agent.worlds.voxel.daylight import compute_sky_darkening
from rocket_agent.worlds.voxel.entities import Mob
from rocket_agent.worlds.voxel.level import Level
from rocket_agent.worlds.voxel.light import compute_light_at, is_under_sky
from rocket_agent.worlds.voxel.pathfinding import Pathfinder
from rocket_agent.worlds.voxel.physics import has_line_of_sight, intersect_cuboid
from rocket_agent.worlds.voxel.species import SPECIES, Attack
from rocket_agent.worlds.voxel.vitals import Vitals

_ACQUISITION_PROBABILITY = 0.1  # per tick, with the player in sight
_MIN_NEUTRAL_LIGHT, _NEUTRAL_PROBABILITY = 12, 0.01
_IGNITION_PROBABILITY, _SUNBURN_TICKS = 0.04, 160
_MELEE_COOLDOWN_TICKS = 20
_BOW_RANGE, _BOW_DRAW_TICKS = 15.0, 20
_ARROW_SPEED, _ARROW_DRAG, _ARROW_GRAVITY = 1.6, 0.99, 0.05
_FUSE_TICKS, _IGNITION_DISTANCE, _DEFUSE_DISTANCE = 30, 3.0, 7.0
_HOSTILE_NAMES = frozenset(["arrow", *(name for name, species in SPECIES.items() if species.attack)])
_DIFFICULTY_IDS = {"easy": 1, "normal": 2, "hard": 3}


class Monsters:
    """Chooses the movement and the attacks of the monsters in `level`. All state is in their `Mob`s."""

    def __init__(self, level: Level, vitals: Vitals) -> None:
        self._level, self._vitals, self._player = level, vitals, vitals.avatar
        self._pathfinder = Pathfinder(level.grid)

    def advance_tick(self, tick: int) -> None:
        """Spawn and despawn monsters, and run those near the player. On peaceful, remove them all."""
        level = self._level
        monsters = [mob for mob in level.mobs if mob.name in _HOSTILE_NAMES]
        is_peaceful = level.environment.difficulty == "peaceful"
        for mob in monsters:
            if is_peaceful or spawning.should_despawn(level, mob, self._player):
                level.mobs.remove(mob)
            elif mob.name == "arrow":
                self._move_arrow(mob)
            elif mob.health:
                self._ignite_in_daylight(mob)
                if not mob.no_ai:
                    self._run_monster(mob)
        if not is_peaceful:
            spawning.spawn_monsters(level, self._player, len(monsters), tick)

    def _ignite_in_daylight(self, mob: Mob) -> None:
        level = self._level
        if (
            mob.species.burns_in_daylight
            and level.rng.random() < _IGNITION_PROBABILITY
            and not level.environment.is_night
            and is_under_sky(level.grid.states, get_cell(mob.position))
        ):
            mob.fire_ticks = _SUNBURN_TICKS + mob.fire_ticks % 20

    def _run_monster(self, mob: Mob) -> None:
        distance = math.dist(mob.position, self._player.position)
        can_see = (
            distance < mob.species.follow_range
            and self._player.health > 0
            and has_line_of_sight(self._level.grid, mob.eye, self._player.pose.eye)
        )
        self._update_target(mob, can_see)
        mob.attack_cooldown = max(mob.attack_cooldown - 1, 0)
        if not mob.target_ticks:
            mob.charge_ticks = 0
            return
        match mob.species.attack:
            case Attack.MELEE:
                should_approach = self._attack_in_melee(mob, distance, can_see)
            case Attack.BOW:
                should_approach = self._attack_with_bow(mob, distance, can_see)
            case _:
                should_approach = self._attack_with_explosion(mob, distance, can_see)
        destination = (
            self._find_waypoint(mob, distance, can_see) if should_approach else self._player.position
        )
        mob.heading = math.degrees(math.atan2(mob.x - destination[0], destination[2] - mob.z))
        mob.walk_ticks = 2 * should_approach

    def _update_target(self, mob: Mob, can_see: bool) -> None:
        roll = self._level.rng.random() if can_see else 1.0
        if not can_see:
            mob.target_ticks = max(mob.target_ticks - 1, 0)
        elif roll < (_NEUTRAL_PROBABILITY if mob.target_ticks else _ACQUISITION_PROBABILITY):
            mob.target_ticks = 0 if self._is_neutral(mob) else Mob.TARGET_MEMORY_TICKS
        elif mob.target_ticks:
            mob.target_ticks = Mob.TARGET_MEMORY_TICKS

    def _is_neutral(self, mob: Mob) -> bool:
        if not mob.species.is_neutral_in_light:
            return False
        sky_light, block_light = compute_light_at(self._level.grid.states, get_cell(mob.position))
        darkening = compute_sky_darkening(self._level.environment.day_time)
        return max(sky_light - darkening, block_light) >= _MIN_NEUTRAL_LIGHT

    def _find_waypoint(self, mob: Mob, distance: float, can_see: bool) -> Vector:
        player = self._player
        if not (mob.species.climbs_walls or (can_see and distance < 2)):
            goal = get_cell((player.x, player.y + 0.5, player.z))
            if cell := self._pathfinder.find_next_cell(get_cell((mob.x, mob.y + 0.2, mob.z)), goal):
                return cell[0] + 0.5, cell[1], cell[2] + 0.5
        return player.position

    # Each attack runs for one tick, and returns whether the monster keeps approaching.

    def _attack_in_melee(self, mob: Mob, distance: float, can_see: bool) -> bool:
        reach = math.sqrt((2 * mob.width) ** 2 + self._player.width)
        if can_see and distance <= reach and not mob.attack_cooldown:
            mob.attack_cooldown = _MELEE_COOLDOWN_TICKS
            self._vitals.receive_attack(mob.species.damage, mob)
        return distance > (mob.width + self._player.width) / 2

    def _attack_with_bow(self, mob: Mob, distance: float, can_see: bool) -> bool:
        if not mob.attack_cooldown and (can_see or mob.charge_ticks):
            mob.charge_ticks += 1
        if can_see and mob.charge_ticks >= _BOW_DRAW_TICKS:
            mob.charge_ticks = 0
            mob.attack_cooldown = 20 if self._level.environment.difficulty == "hard" else 40
            self._shoot_arrow(mob)
        return not can_see or distance > _BOW_RANGE

    def _attack_with_explosion(self, mob: Mob, distance: float, can_see: bool) -> bool:
        is_lit = can_see and distance < (_DEFUSE_DISTANCE if mob.charge_ticks else _IGNITION_DISTANCE)
        mob.charge_ticks = max(mob.charge_ticks + (1 if is_lit else -1), 0)
        if mob.charge_ticks >= _FUSE_TICKS:
            self._detonate_mob(mob)
        return not mob.charge_ticks

    def _detonate_mob(self, mob: Mob) -> None:
        level, centre, power = self._level, (mob.x, mob.y + 0.01, mob.z), mob.species.damage
        level.mobs.remove(mob)
        damage, knockback_speed = explosions.compute_blast(level, centre, power, self._player)
        self._vitals.receive_attack(damage, mob, knockback_speed)
        for other in level.mobs:
            other.apply_damage(explosions.compute_blast(level, centre, power, other)[0])
        level.drops = [
            drop for drop in level.drops if explosions.compute_blast(level, centre, power, drop)[0] < 5
        ]
        explosions.destroy_blocks(level, centre, power)

    def _shoot_arrow(self, mob: Mob) -> None:
        level, player, (x, y, z) = self._level, self._player, mob.eye
        dx, dz = player.x - x, player.z - z
        aim = dx, player.y + player.height / 3 - (y - 0.1) + 0.2 * math.hypot(dx, dz), dz
        spread = 0.0075 * (14 - 4 * _DIFFICULTY_IDS[level.environment.difficulty])
        arrow = level.summon_mob("arrow", (x, y - 0.1, z))
        arrow.vx, arrow.vy, arrow.vz = (
            _ARROW_SPEED * (component / (math.hypot(*aim) or 1) + level.rng.gauss(0, spread))
            for component in aim
        )
        arrow.yaw = math.degrees(math.atan2(-arrow.vx, arrow.vz))
        arrow.no_ai = True  # `_move_arrow` moves it

    def _move_arrow(self, arrow: Mob) -> None:
        level, start, velocity = self._level, arrow.position, (arrow.vx, arrow.vy, arrow.vz)
        x0, y0, z0, x1, y1, z1 = self._player.get_bounding_box(margin=0.3)
        hit_time, _ = intersect_cuboid(start, velocity, (x0, y0 - 0.3, z0, x1, y1 + 0.3, z1))
        x, y, z = (
            coordinate + min(hit_time, 1) * speed for coordinate, speed in zip(start, velocity, strict=True)
        )
        if get_cell((x, y, z)) not in level.grid or not has_line_of_sight(level.grid, start, (x, y, z)):
            level.mobs.remove(arrow)
        elif hit_time <= 1:
            level.mobs.remove(arrow)
            bonus = level.rng.gauss(0.11 * _DIFFICULTY_IDS[level.environment.difficulty], 0.25)
            self._vitals.receive_attack(
                math.ceil(math.hypot(*velocity) * (arrow.species.damage + bonus)), arrow
            )
        else:
            arrow.x, arrow.y, arrow.z = x, y, z
            arrow.vx, arrow.vy, arrow.vz = (speed * _ARROW_DRAG for speed in velocity)
            arrow.vy -= _ARROW_GRAVITY
