"""Entities: the player's body, mobs, minecarts and dropped items."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TypeAlias

from rocket_agent.game import EYE_HEIGHT, FIELD_OF_VIEW, MAX_HEALTH, Action, Pose, Vector
from rocket_agent.rules.survival import reduce_damage
from rocket_agent.spatial.block_grid import UP, get_cell, offset_cell
from rocket_agent.spatial.camera import step_field_of_view, wrap_degrees
from rocket_agent.truth import Traversability
from rocket_agent.worlds.voxel.blocks import OPAQUE, TRAVERSABILITY
from rocket_agent.worlds.voxel.grid import Grid
from rocket_agent.worlds.voxel.mechanics import MINECRAFT_MECHANICS, Mechanics
from rocket_agent.worlds.voxel.physics import Body
from rocket_agent.worlds.voxel.species import SPECIES, Species

DamageFilter: TypeAlias = Callable[[float], float]  # returns the damage that passes through armor

_WALKING_SPEED, _SPRINTING_SPEED = 0.1, 0.13
_MAX_AIR_TICKS = 300
JUMP_COOLDOWN_TICKS = 10
_CLIMBING_SPEED = 0.12
_WOOL_COLOR_WEIGHTS = {"white": 81.836, "black": 5, "gray": 5, "light_gray": 5, "brown": 3, "pink": 0.164}


@dataclass(kw_only=True)
class Creature(Body):
    health: float
    hurt_ticks: int = 0  # remaining ticks of invulnerability
    fire_ticks: int = 0

    def apply_damage(self, damage: float, absorb: DamageFilter = float) -> bool:
        """Subtract `absorb(damage)` from the health. Return False for no `damage`, or during `hurt_ticks`."""
        if self.hurt_ticks or damage <= 0:
            return False
        self.health, self.hurt_ticks = max(self.health - absorb(damage), 0.0), 10
        return True

    def apply_knockback(self, attacker: Body, speed: float = 0.4) -> None:
        """Push the creature away from `attacker` with `speed`, and off the ground."""
        angle = math.atan2(self.z - attacker.z, self.x - attacker.x)
        self.vx, self.vz = self.vx / 2 + speed * math.cos(angle), self.vz / 2 + speed * math.sin(angle)
        self.vy = 0.36 if self.on_ground else self.vy

    def apply_environment_damage(self, grid: Grid, fall_height: float, absorb: DamageFilter = float) -> None:
        """Apply one tick's damage from a fall of `fall_height` blocks, lava and fire."""
        self.hurt_ticks = max(self.hurt_ticks - 1, 0)
        self.apply_damage(math.ceil(fall_height - 3 - 1e-6))
        match grid[get_cell(self.position)].name:
            case "lava":
                self.fire_ticks = 300
                self.apply_damage(4, absorb)
            case "fire":
                self.fire_ticks = max(self.fire_ticks, 160)
                self.apply_damage(1, absorb)
            case "water":
                self.fire_ticks = 0
        if self.fire_ticks:
            self.fire_ticks -= 1
            self.apply_damage(self.fire_ticks % 20 == 0)


@dataclass(kw_only=True)
class Avatar(Creature):
    width: float = 0.6
    height: float = 1.8
    health: float = MAX_HEALTH
    pitch: float = 0.0
    sprinting: bool = False
    jump_cooldown: int = 0
    air_ticks: int = _MAX_AIR_TICKS
    eye_height: float = EYE_HEIGHT
    field_of_view: float = FIELD_OF_VIEW
    mechanics: Mechanics = MINECRAFT_MECHANICS

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.z, self.pitch, self.yaw).with_camera(
            self.eye_height, self.field_of_view
        )

    @property
    def step_height(self) -> float:
        return self.mechanics.step_height

    def is_underwater(self, grid: Grid) -> bool:
        """Return whether the player's eyes are in a water cell of `grid`."""
        x, y, z = self.pose.eye
        return grid[get_cell((x, y + 0.11, z))].name == "water"

    def turn_camera(self, pitch: float, yaw: float) -> None:
        """Turn by `pitch` and `yaw` degrees. The pitch is clamped to ±90, and the yaw wraps."""
        self.pitch, self.yaw = min(max(self.pitch + pitch, -90.0), 90.0), wrap_degrees(self.yaw + yaw)

    def advance_tick(self, grid: Grid, action: Action, absorb: DamageFilter, is_eating: bool) -> None:
        """Move for one tick in `grid` under `action`. `absorb` reduces damage from lava and fire."""
        input_scale = 0.98 * (0.3 if action.sneak else 1) * (0.2 if is_eating else 1)
        forward, left = (
            (action.forward - action.back) * input_scale,
            (action.left - action.right) * input_scale,
        )
        fluid = self.get_fluid(grid)
        self.sprinting = (
            (self.sprinting or action.sprint) and forward > 0.8 and not self.is_blocked and not fluid
        )
        self.eye_height = self.mechanics.sneaking_eye_height if action.sneak else EYE_HEIGHT
        self.field_of_view = step_field_of_view(
            self.field_of_view, self.mechanics.sprinting_field_of_view if self.sprinting else FIELD_OF_VIEW
        )
        self.jump_cooldown = max(self.jump_cooldown - 1, 0) if action.jump else 0
        starts_jump = action.jump and self.on_ground and not self.jump_cooldown and not fluid
        if starts_jump:
            self.jump_cooldown = JUMP_COOLDOWN_TICKS
            self.add_velocity(0.2 * self.sprinting, 0)
        speed = _SPRINTING_SPEED if self.sprinting else _WALKING_SPEED
        self.apply_environment_damage(
            grid,
            self.simulate_movement(
                grid, forward, left, speed, starts_jump or bool(action.jump and fluid), action.sneak
            ),
            absorb,
        )

        self.air_ticks = (
            self.air_ticks - 1 if self.is_underwater(grid) else min(self.air_ticks + 4, _MAX_AIR_TICKS)
        )
        if self.air_ticks == -20:
            self.air_ticks = 0
            self.apply_damage(2)


@dataclass(kw_only=True)
class Mob(Creature):
    """An animal or a monster. Minecarts and arrows are mobs with a speed of 0."""

    id: int
    name: str
    color: str | None = None  # a sheep's wool colour
    shorn: bool = False
    no_ai: bool = False  # summoned with NoAI
    heading: float = 0.0
    walk_ticks: int = 0
    panic_ticks: int = 0
    walk_distance: float = 0.0
    target_ticks: int = 0  # for which a monster still chases the player, if it loses sight
    attack_cooldown: int = 0
    charge_ticks: int = 0  # for which its bow has been drawn or its fuse has burnt
    idle_ticks: int = 0  # far from the player
    is_persistent: bool = False  # it never despawns

    TARGET_MEMORY_TICKS = 60

    @property
    def species(self) -> Species:
        return SPECIES[self.name]

    @property
    def eye(self) -> Vector:
        return self.x, self.y + 0.85 * self.height, self.z

    @classmethod
    def create_mob(cls, name: str, id: int, position: tuple[float, float, float], rng: Random) -> "Mob":
        """Return a mob of species `name` with `id` at `position`. `rng` samples its yaw and wool colour."""
        width, height, health, speed, *_ = SPECIES[name]
        color = (
            rng.choices(list(_WOOL_COLOR_WEIGHTS), list(_WOOL_COLOR_WEIGHTS.values()))[0]
            if name == "sheep"
            else None
        )
        yaw = rng.uniform(-180, 180) if speed else 0.0
        x, y, z = position
        return cls(
            id=id, name=name, x=x, y=y, z=z, width=width, height=height, health=health, color=color, yaw=yaw
        )

    def apply_attack(self, damage: float, attacker: Body) -> bool:
        """Apply `damage` and knockback from `attacker`. Return whether the attack had an effect."""
        species = self.species
        if not self.apply_damage(reduce_damage(damage, species.armor_points)):
            return False
        if species.speed and not self.no_ai:
            self.apply_knockback(attacker)
            if species.attack:
                self.target_ticks = self.TARGET_MEMORY_TICKS
            else:
                self.panic_ticks, self.walk_ticks = 100, 0
        return True

    def advance_tick(self, grid: Grid, rng: Random) -> None:
        """Simulate one tick of the mob's movement in `grid`, with headings sampled from `rng`."""
        speed, panic_multiplier = self.species.speed, self.species.panic_multiplier
        if speed and not self.no_ai:
            self._update_heading(grid, rng)
        is_swimming = self.get_fluid(grid) is not None
        is_stationary = (
            self.on_ground and not (self.walk_ticks or self.vx or self.vz or is_swimming) and self.vy <= 0
        )
        fall_height = 0.0
        if not self.no_ai and not (
            is_stationary and OPAQUE[grid[get_cell((self.x, self.y - 0.5, self.z))].id]
        ):
            current_speed = speed * (panic_multiplier if self.panic_ticks else 1) if self.walk_ticks else 0.0
            fall_height = self.simulate_movement(
                grid,
                current_speed,
                0.0,
                current_speed,
                jump=is_swimming or (self.is_blocked and current_speed > 0),
            )
            self.walk_distance += math.hypot(self.vx, self.vz) * 2
            if self.is_blocked and self.target_ticks and self.species.climbs_walls:
                self.vy, self.fall_distance = _CLIMBING_SPEED, 0.0
        if self.name == "chicken":
            self.vy, fall_height = self.vy * (0.6 if self.vy < 0 else 1), 0.0
        self.apply_environment_damage(grid, fall_height)

    def _update_heading(self, grid: Grid, rng: Random) -> None:
        """Start random walks, continuously while panicking, and stop before water, fire and cliffs."""
        self.panic_ticks, self.walk_ticks = max(self.panic_ticks - 1, 0), max(self.walk_ticks - 1, 0)
        if self.target_ticks:  # `Monsters` has set the heading
            self.yaw = self.heading
            if self.on_ground and not self._is_safe_ahead(grid, is_chasing=True):
                self.walk_ticks = 0
            return
        if not self.walk_ticks and (self.panic_ticks or self.get_fluid(grid) or rng.random() < 1 / 120):
            self.heading = rng.uniform(-180, 180)
            self.walk_ticks = rng.randint(8, 20) if self.panic_ticks else rng.randint(20, 70)
        if self.walk_ticks:
            self.yaw += min(max(wrap_degrees(self.heading - self.yaw), -30), 30)
            if self.on_ground and not self.get_fluid(grid) and not self._is_safe_ahead(grid):
                self.walk_ticks = 0

    def _is_safe_ahead(self, grid: Grid, is_chasing: bool = False) -> bool:
        angle = math.radians(self.heading)
        x, y, z = get_cell((self.x - math.sin(angle), self.y, self.z + math.cos(angle)))
        column = (TRAVERSABILITY[grid[x, level, z].id] for level in range(y + 1, y - 4 - is_chasing, -1))
        depth, traversability = next(
            ((index, code) for index, code in enumerate(column) if code != Traversability.OPEN),
            (0, Traversability.OPEN),
        )
        if is_chasing:
            return traversability not in (Traversability.OPEN, Traversability.HARMFUL)
        return depth > 0 and traversability == Traversability.SOLID


@dataclass(kw_only=True)
class Drop(Body):
    id: int
    item: str
    quantity: int
    damage: int = 0
    pickup_delay: int = 10
    age: int = 0
    name: str = "item"
    width: float = 0.25
    height: float = 0.25

    LIFETIME = 6000

    def advance_tick(self, grid: Grid) -> None:
        """Simulate one tick of the drop in `grid`. Lava and fire destroy it."""
        self.age += 1
        self.pickup_delay = max(self.pickup_delay - 1, 0)
        cell = get_cell(self.position)
        if grid[cell].name in ("lava", "fire"):
            self.quantity = 0
        elif OPAQUE[grid[cell].id] and not OPAQUE[grid[offset_cell(cell, UP)].id]:
            self.y = cell[1] + 1.0  # pushed up out of a block that was placed in its cell
        self.vy = min(self.vy + 0.005, 0.06) if self.get_fluid(grid) else self.vy - 0.04
        self.apply_velocity(grid)
        drag = 0.98 * (0.6 if self.on_ground else 0.9 if self.get_fluid(grid) else 1)
        self.vx, self.vy, self.vz = self.vx * drag, self.vy * 0.98, self.vz * drag
