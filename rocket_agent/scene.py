"""The initial conditions of an episode."""

import re
from typing import Any, Literal, TypeAlias

from pydantic import Field, field_validator

from rocket_agent.config.schema import StrictModel
from rocket_agent.game import Vector
from rocket_agent.rules.survival import HOSTILE_MOBS

FIRST_REPORT_SEED = 100_000  # lower seeds are for training and tuning

DAY_TICKS = 24_000
Difficulty: TypeAlias = Literal["peaceful", "easy", "normal", "hard"]
_START_TIMES = {"day": 1000, "cycle": 1000, "night": 14_000}
_DIFFICULTY_COMMAND = re.compile(r"\bdifficulty\s+(easy|normal|hard)\b", re.IGNORECASE)
_SUMMON_COMMAND = re.compile(r"\bsummon\s+(?:minecraft:)?(\w+)")


class Scene(StrictModel):
    """An initial state. The player faces +z, so `~2 ~ ~5` is five blocks ahead and two to the left."""

    inventory: dict[str, int] = Field(default={})  # filled in order from slot 0, which is held
    commands: tuple[str, ...] = ()  # Minecraft's slash commands, run as the player after spawning
    # Each type of world runs its own list after `commands`: for example, a published layout in Minecraft and
    # a randomized one in the voxel world, or a house that Minecraft's fixed world already contains.
    minecraft_commands: tuple[str, ...] = ()
    voxel_commands: tuple[str, ...] = ()
    biome: str | None = None  # spawn in this biome, such as "plains" or "forest"
    # A fixed Minecraft seed and position, which override the episode's seed. Other worlds use `biome`.
    minecraft_seed: int | None = None
    minecraft_position: Vector | None = None
    # Added to the episode's seed to select the world. If None, an eval derives it from the task's name.
    seed_offset: int | None = Field(None, ge=0, le=10**18)
    survey: int = Field(0, ge=0, le=16)  # the radius of block queries around the player, in blocks
    difficulty: Difficulty = "peaceful"
    # `day` stops the clock. It runs from the morning for `cycle`, from nightfall for `night`, or from a tick.
    time: Literal["day", "cycle", "night"] | int = "day"

    @field_validator("difficulty", mode="before")
    @classmethod
    def _normalize_difficulty(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("time", mode="before")
    @classmethod
    def _parse_time(cls, value: Any) -> str | int:
        text = str(value).strip().lower()
        if re.fullmatch("[0-9]{1,5}", text) and int(text) < DAY_TICKS:
            return int(text)
        if text not in _START_TIMES:
            raise ValueError(f"Expected day, cycle, night or a tick from 0 to {DAY_TICKS - 1}, not {value!r}")
        return text

    @property
    def is_peaceful(self) -> bool:
        """False if `difficulty` or one of the commands turns on hunger and monsters."""
        commands = (*self.commands, *self.minecraft_commands, *self.voxel_commands)
        return self.difficulty == "peaceful" and not any(map(_DIFFICULTY_COMMAND.search, commands))

    @property
    def has_night_vision(self) -> bool:
        """True only for a peaceful day, in which caves are as bright as the surface."""
        return (self.difficulty, self.time) == ("peaceful", "day")

    def get_world_seed(self, seed: int) -> int:
        """Return the seed of the terrain and of a task's `vary` in the episode `seed`."""
        return seed + (self.seed_offset or 0)

    def list_hostile_summons(self) -> list[str]:
        """Return the mobs that the commands summon in Minecraft, and that the peaceful difficulty removes."""
        commands = "\n".join((*self.commands, *self.minecraft_commands))
        return sorted(HOSTILE_MOBS.intersection(_SUMMON_COMMAND.findall(commands)))

    def build_environment_commands(self) -> tuple[str, ...]:
        """Return the commands that set `difficulty` and `time`. A world runs them before `commands`."""
        return (
            f"/difficulty {self.difficulty}",
            f"/gamerule doDaylightCycle {str(self.time != 'day').lower()}",
            "/gamerule doWeatherCycle false",
            f"/time set {self.time if isinstance(self.time, int) else _START_TIMES[self.time]}",
            "/weather clear",
            "/effect give @s minecraft:night_vision 1000000 0 true"
            if self.has_night_vision
            else "/effect clear @s minecraft:night_vision",
        )


STANDARD_SETUP_COMMANDS = Scene().build_environment_commands()
