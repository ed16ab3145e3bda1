"""The player's food level, saturation and exhaustion, and the effects that depend on them."""

from dataclasses import dataclass, field

from rocket_agent.game import MAX_FOOD, MAX_HEALTH
from rocket_agent.rules.survival import MIN_REGENERATION_FOOD
from rocket_agent.scene import Difficulty

EFFECTS = ("hunger", "saturation", "poison")
_EXHAUSTION_PER_LEVEL, _MAX_EXHAUSTION = 4.0, 40.0
_FAST_REGENERATION_TICKS, _REGENERATION_TICKS = 10, 80
_EXHAUSTION_PER_HEALTH = 6.0
_STARVATION_HEALTH_LIMITS = {"easy": 10, "normal": 1, "hard": 0}  # starvation stops at this health
_POISON_TICKS = 25


@dataclass
class Hunger:
    food: int = MAX_FOOD
    saturation: float = 5.0
    exhaustion: float = 0.0
    timer: int = 0  # ticks toward the next regeneration or starvation
    effects: dict[str, list[int]] = field(default_factory=dict)  # each one's remaining ticks and amplifier

    def add_food(self, hunger: int, saturation_modifier: float) -> None:
        """Restore `hunger` food levels. Saturation never exceeds the food level."""
        self.food = min(self.food + hunger, MAX_FOOD)
        self.saturation = min(self.saturation + 2 * hunger * saturation_modifier, self.food)

    def add_exhaustion(self, amount: float) -> None:
        """Add `amount` of exhaustion. Each 4 cost one level of saturation, or else of food."""
        self.exhaustion = min(self.exhaustion + amount, _MAX_EXHAUSTION)

    def advance_tick(self, health: float, difficulty: Difficulty, tick: int) -> float:
        """Simulate the tick `tick` of a player with `health`, and return the change in health."""
        poison_damage = self._apply_effects(health)
        if self.exhaustion > _EXHAUSTION_PER_LEVEL:
            self.exhaustion -= _EXHAUSTION_PER_LEVEL
            self.food = max(self.food - (not self.saturation and difficulty != "peaceful"), 0)
            self.saturation = max(self.saturation - 1, 0.0)
        if difficulty == "peaceful":
            self.food = min(self.food + (tick % 10 == 0), MAX_FOOD)
            return (tick % 20 == 0) - poison_damage
        return self._regenerate_or_starve(health, difficulty) - poison_damage

    def _regenerate_or_starve(self, health: float, difficulty: Difficulty) -> float:
        is_regenerating = health < MAX_HEALTH and self.food >= MIN_REGENERATION_FOOD
        is_fast = is_regenerating and self.food == MAX_FOOD and self.saturation > 0
        self.timer = self.timer + 1 if is_regenerating or not self.food else 0
        if self.timer < (_FAST_REGENERATION_TICKS if is_fast else _REGENERATION_TICKS):
            return 0.0
        self.timer = 0
        if not is_regenerating:
            return -1.0 if health > _STARVATION_HEALTH_LIMITS[difficulty] else 0.0
        amount = min(self.saturation / _EXHAUSTION_PER_HEALTH, 1.0) if is_fast else 1.0
        self.add_exhaustion(amount * _EXHAUSTION_PER_HEALTH)
        return amount

    def _apply_effects(self, health: float) -> int:
        """Apply one tick of each effect, and return the damage from poison."""
        damage = 0
        for name, (ticks, amplifier) in list(self.effects.items()):
            if name == "hunger":
                self.add_exhaustion(0.005 * (amplifier + 1))
            elif name == "saturation":
                self.add_food(amplifier + 1, 1.0)
            elif health > 1 and ticks % max(_POISON_TICKS >> amplifier, 1) == 0:
                damage = 1
            self.effects[name] = [ticks - 1, amplifier]
            if ticks <= 1:
                del self.effects[name]
        return damage
