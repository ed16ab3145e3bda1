"""The difficulty, the clock and the game rules that scenes and commands set."""

from dataclasses import dataclass

from rocket_agent.scene import DAY_TICKS, Difficulty
from rocket_agent.worlds.voxel.daylight import compute_sky_darkening

_MIN_NIGHT_DARKENING = 4


@dataclass
class Environment:
    """Field names are stored in snapshots."""

    difficulty: Difficulty = "peaceful"
    day_time: int = 1000
    has_daylight_cycle: bool = False
    has_mob_spawning: bool = True
    has_night_vision: bool = True

    @property
    def is_night(self) -> bool:
        """Whether beds can be slept in, and undead mobs do not burn."""
        return compute_sky_darkening(self.day_time) >= _MIN_NIGHT_DARKENING

    def advance_tick(self) -> None:
        """Advance `day_time`, if the daylight cycle is on."""
        self.day_time = (self.day_time + self.has_daylight_cycle) % DAY_TICKS

    def scale_damage(self, damage: float) -> float:
        """Return the `damage` of a monster's attack on the player, at this difficulty."""
        return {"peaceful": 0.0, "easy": min(damage / 2 + 1, damage), "normal": damage, "hard": damage * 1.5}[
            self.difficulty
        ]
