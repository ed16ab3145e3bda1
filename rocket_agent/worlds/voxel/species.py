"""The kinds of mob, as data. Their models are in `graphics/models.py`."""

from enum import Enum, auto
from typing import NamedTuple


class Attack(Enum):
    MELEE = auto()
    BOW = auto()
    EXPLOSION = auto()


class Species(NamedTuple):
    width: float
    height: float
    health: float
    speed: float
    panic_multiplier: float = 1.0  # of its speed, after it is hit
    attack: Attack | None = None  # None for a passive mob
    damage: float = 0.0  # of a melee attack on normal, of an arrow per unit of speed, or an explosion's power
    follow_range: float = 16.0
    spawn_weight: int = 0  # among monsters
    armor_points: int = 0
    burns_in_daylight: bool = False
    is_neutral_in_light: bool = False
    climbs_walls: bool = False


SPECIES = {
    "cow": Species(0.9, 1.4, 10, 0.2, panic_multiplier=2.0),
    "sheep": Species(0.9, 1.3, 8, 0.23, panic_multiplier=1.25),
    "pig": Species(0.9, 0.9, 10, 0.25, panic_multiplier=1.25),
    "chicken": Species(0.4, 0.7, 4, 0.25, panic_multiplier=1.4),
    "minecart": Species(0.98, 0.7, 4, 0.0),
    "zombie": Species(
        *(0.6, 1.95, 20, 0.23),
        attack=Attack.MELEE,
        damage=3,
        follow_range=35,
        spawn_weight=95,
        armor_points=2,
        burns_in_daylight=True,
    ),
    "skeleton": Species(0.6, 1.99, 20, 0.25, attack=Attack.BOW, spawn_weight=100, burns_in_daylight=True),
    "spider": Species(
        *(1.4, 0.9, 16, 0.3),
        attack=Attack.MELEE,
        damage=2,
        spawn_weight=100,
        is_neutral_in_light=True,
        climbs_walls=True,
    ),
    "creeper": Species(0.6, 1.7, 20, 0.25, attack=Attack.EXPLOSION, damage=3, spawn_weight=100),
    "arrow": Species(0.25, 0.25, 1, 0.0, damage=2),
}
