"""Container blocks: chests and furnaces."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeAlias

from rocket_agent.game import ItemStack
from rocket_agent.rules import SMELTING_TICKS, get_burn_ticks, get_smelting_result
from rocket_agent.rules.screens import CHEST, FURNACE, Layout
from rocket_agent.worlds.voxel.screens.stacks import (
    Slots,
    deserialize_slots,
    get_free_capacity,
    get_remainder_stack,
    merge_stacks,
    serialize_slots,
    shrink_stack,
)
from rocket_agent.worlds.voxel.stored_keys import StoredKeys


@dataclass
class _Container:
    _STORED_KEYS: ClassVar[StoredKeys] = StoredKeys()  # of the fields other than `slots`
    slots: Slots

    def snapshot(self) -> dict[str, Any]:
        return {**self._STORED_KEYS.serialize_fields(self), "slots": serialize_slots(self.slots)}

    @classmethod
    def from_snapshot(cls, data: Mapping[str, Any]) -> Self:
        return cls(deserialize_slots(data["slots"]), **cls._STORED_KEYS.parse_fields(data))


@dataclass
class Chest(_Container):
    layout: ClassVar[Layout] = CHEST
    slots: Slots = field(default_factory=lambda: [None] * len(CHEST.inputs))


@dataclass
class Furnace(_Container):
    _STORED_KEYS: ClassVar[StoredKeys] = StoredKeys(
        "progress", burn_left="remaining_burn_ticks", burn_total="total_burn_ticks", cooking="smelting_item"
    )
    layout: ClassVar[Layout] = FURNACE
    slots: Slots = field(default_factory=lambda: [None] * 3)  # input, fuel, result
    remaining_burn_ticks: int = 0
    total_burn_ticks: int = 0  # of the fuel item that is burning
    progress: int = 0
    smelting_item: str | None = None  # the item that `progress` belongs to

    @property
    def is_lit(self) -> bool:
        return self.remaining_burn_ticks > 0

    def advance_tick(self) -> None:
        """Advance fuel burning and smelting by one tick."""
        source, fuel, output = self.slots
        self.remaining_burn_ticks = max(0, self.remaining_burn_ticks - 1)
        item = source.item if source else None
        if item != self.smelting_item:
            self.smelting_item, self.progress = item, 0
        result = get_smelting_result(item)
        if source is None or result is None or not get_free_capacity(output, ItemStack(result)):
            self.progress = 0
            return
        if not self.is_lit and fuel and (ticks := get_burn_ticks(fuel.item)):
            self.remaining_burn_ticks = self.total_burn_ticks = ticks
            self.slots[1] = shrink_stack(fuel, 1) or get_remainder_stack(fuel)
        self.progress = self.progress + 1 if self.is_lit else max(0, self.progress - 2)
        if self.progress == SMELTING_TICKS:
            self.progress = 0
            self.slots[0], self.slots[2] = shrink_stack(source, 1), merge_stacks(output, ItemStack(result), 1)


Container: TypeAlias = Chest | Furnace
