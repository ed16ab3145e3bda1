"""Counts the items that the player moves into containers. Minecraft has no statistic for that."""

from collections import Counter, deque
from typing import Any, NamedTuple

from rocket_agent.game import Observation, count_deaths
from rocket_agent.rules import ITEMS
from rocket_agent.timing import Timing

CONTAINER_STATISTICS = ("open_chest", "open_barrel", "open_shulker_box")


def count_container_openings(observation: Observation) -> int:
    """Return how often the player has opened a container up to `observation`."""
    return sum(observation.counters.get("custom", {}).get(name, 0) for name in CONTAINER_STATISTICS)


class _StorageSample(NamedTuple):
    """One tick. The order of the fields is stored in checkpoints."""

    balance: dict[str, int]  # items held and worn, minus those picked up
    screen_open: bool
    opening_count: int
    death_count: int


def _create_storage_sample(observation: Observation) -> _StorageSample:
    balance = observation.inventory + Counter(stack.item for stack in observation.armor if stack)
    balance.subtract(observation.counters.get("pickup", {}))
    opening_count = count_container_openings(observation)
    return _StorageSample(dict(balance), observation.screen_open, opening_count, count_deaths(observation))


def _count_consumed_items(observation: Observation) -> Counter[str]:
    counters = observation.counters
    uses = counters.get("use_item", {})
    used_up = Counter({item: uses[item] for item in uses if item in ITEMS and not ITEMS[item].durability})
    return used_up + Counter(counters.get("drop", {})) + Counter(counters.get("break_item", {}))


class StorageLedger:
    """The net `stored_counts` since `start`, in a world with `timing`.

    A visit to a container counts as the loss of items that no counter explains. It counts at most
    `timing.sync_ticks` after the screen closes: until then, a stack may be on the cursor.
    """

    def __init__(self, start: Observation, timing: Timing) -> None:
        self.stored_counts: Counter[str] = Counter()
        # The counters of consumed items trail the inventory by the server delay, so samples wait that long.
        length = timing.server_delay + 2
        self._samples = deque([_create_storage_sample(start)] * length, maxlen=length)
        self._consumed_counts = _count_consumed_items(start)
        self._settle_ticks = timing.report_delay - timing.server_delay + 1
        self._initial_balance: Counter[str] | None = None  # of the current visit
        self._closed_ticks = 0

    def record_tick(self, observation: Observation) -> None:
        """Update `stored_counts` with `observation`, which must be given for every tick."""
        self._samples.append(_create_storage_sample(observation))
        previous, current = self._samples[0], self._samples[1]
        previous_consumed, self._consumed_counts = self._consumed_counts, _count_consumed_items(observation)
        if current.death_count > previous.death_count:
            self._initial_balance = None
        if self._initial_balance is not None:
            is_new_screen = current.screen_open and self._closed_ticks > 0
            self._closed_ticks += not current.screen_open
            if is_new_screen or self._closed_ticks >= self._settle_ticks:
                self.stored_counts.update(self._initial_balance)
                self.stored_counts.subtract(current.balance)
                self.stored_counts.subtract(self._consumed_counts)
                self._initial_balance = None
        if current.opening_count > previous.opening_count:
            self._closed_ticks = 0
            if self._initial_balance is None:
                self._initial_balance = previous_consumed
                self._initial_balance.update(previous.balance)

    def create_snapshot(self) -> list[Any]:
        """Return the state as JSON-serializable values."""
        balance = None if self._initial_balance is None else dict(self._initial_balance)
        return [dict(self.stored_counts), list(map(list, self._samples)), balance, self._closed_ticks]

    def restore_snapshot(self, snapshot: list[Any]) -> None:
        """Continue from `snapshot`, which was taken at the tick of `start`."""
        stored_counts, samples, balance, self._closed_ticks = snapshot
        self.stored_counts = Counter(stored_counts)
        self._samples.extend(_StorageSample(*sample) for sample in samples)
        self._initial_balance = None if balance is None else Counter(balance)
