"""Operations are steps with their inventory effects. This module merges them and converts them to steps."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

from rocket_agent.conditions import Condition
from rocket_agent.game import Interaction
from rocket_agent.graphs.planners.recipes.methods import (
    ItemSet,
    ProductionMethod,
    get_item_set_name,
    make_item_set,
)
from rocket_agent.graphs.planners.sources import EVENT_FIELDS
from rocket_agent.rules import BLOCKS, expand_tag, get_crafting_remainder, get_durability
from rocket_agent.rules.terrain import MINING_LEVELS, SEA_LEVEL, count_spare_logs
from rocket_agent.steps import Craft, Interact, Smelt, Step


class Operation(NamedTuple):
    """`batches` applications of `method`, with the items that they consume."""

    method: ProductionMethod
    batches: int
    consumed: Counter[ItemSet]  # ingredients and fuel
    tool: str | None = None  # or station
    fuel: ItemSet | None = None

    @property
    def output_count(self) -> int:
        return self.batches * self.method.quantity

    @property
    def mining_level(self) -> int:
        """The height at which its source is found: `SEA_LEVEL` unless the player digs for it."""
        nouns = (source.target.removesuffix("_ore") for source in self.method.sources)
        return max((MINING_LEVELS[noun] for noun in nouns if noun in MINING_LEVELS), default=SEA_LEVEL)

    @property
    def is_underground(self) -> bool:
        """Whether it gathers a block that the player digs for."""
        return self.mining_level < SEA_LEVEL

    @property
    def is_digging_byproduct(self) -> bool:
        """Whether it gathers stone, which any shaft or tunnel yields."""
        return any(source.target == "stone" for source in self.method.sources)

    @property
    def wear(self) -> int:
        """The estimated durability cost to `tool`. Hunting counts as 0: it continues without a weapon."""
        if not self.method.sources or (source := self.method.sources[0]).interaction == Interaction.HUNT:
            return 0
        if source.interaction == Interaction.MINE and not BLOCKS[source.target].hardness and not source.tools:
            return 0
        return math.ceil(self.output_count / source.average)

    def split_batches(self) -> list["Operation"]:
        """Return one operation for each batch."""
        batch_inputs = Counter({items: count // self.batches for items, count in self.consumed.items()})
        return [self._replace(batches=1, consumed=batch_inputs)] * self.batches


@dataclass
class SimulatedInventory:
    """The inventory during a plan. Observations do not report damage, so tools start undamaged."""

    items: Counter[ItemSet]
    wear: Counter[str]

    @classmethod
    def from_counts(cls, inventory: Mapping[str, int]) -> Self:
        """Return the initial state for the item counts in `inventory`."""
        return cls(
            Counter({make_item_set(item): count for item, count in sorted(inventory.items())}), Counter()
        )

    def copy(self) -> "SimulatedInventory":
        """Return an inventory with independent copies of `items` and `wear`."""
        return SimulatedInventory(self.items.copy(), self.wear.copy())

    def count_items(self, required: ItemSet) -> int:
        """Return the total count of the item sets that are subsets of `required`."""
        return sum(count for items, count in self.items.items() if items <= required)

    def list_tools(self) -> list[str]:
        """Return the tools and stations in the inventory."""
        return [min(items) for items, count in self.items.items() if count > 0 and items <= _TOOLS]

    def count_missing_tools(self, tool: str, wear: int) -> int:
        """Return how many more of `tool` are required for one to remain after `wear` more damage."""
        needed = (self.wear[tool] + wear) // get_durability(tool) + 1 if get_durability(tool) else 1
        return max(needed - self.items[make_item_set(tool)], 0)

    def can_apply(self, operation: Operation) -> bool:
        """Return whether the inventory has the tool and the inputs of `operation`."""
        has_tool = operation.tool is None or not self.count_missing_tools(operation.tool, operation.wear)
        return has_tool and all(self.items[items] >= count for items, count in operation.consumed.items())

    def apply_operation(self, operation: Operation) -> None:
        """Remove the inputs of `operation`, and add its product, tool wear and empty containers."""
        self.items.subtract(operation.consumed)
        self.items[operation.method.product] += operation.output_count
        if operation.tool:
            self.wear[operation.tool] += operation.wear
        if operation.method.kind == "craft" or operation.method.is_preparation:
            for items, count in operation.consumed.items():
                if container := get_crafting_remainder(min(items)):
                    self.items[make_item_set(container)] += count


_TOOLS = frozenset(["crafting_table", "furnace", "shears"]).union(
    *map(expand_tag, ("#pickaxes", "#axes", "#shovels", "#hoes", "#swords"))
)


def merge_operations(operations: Sequence[Operation], inventory: Mapping[str, int]) -> list[Operation]:
    """Merge each of `operations` into the first earlier one of its method that `inventory` allows."""
    merged_operations: list[Operation] = []
    for operation in operations:
        merged_operations = next(
            (
                plan
                for plan in _generate_merges(merged_operations, operation)
                if _is_feasible(plan, inventory)
            ),
            [*merged_operations, operation],
        )
    return merged_operations


def schedule_surface_first(operations: Sequence[Operation], inventory: Mapping[str, int]) -> list[Operation]:
    """Move the surface gathering that follows mining to the front, which saves a return to the surface.

    Nothing moves if `operations` starts with mining, because the player may be underground already.
    """
    gathering = [operation for operation in operations if operation.method.sources]
    if not gathering or gathering[0].is_underground:
        return list(operations)
    early: list[Operation] = []
    remaining: list[Operation] = []
    for index, operation in enumerate(operations):
        method = operation.method
        is_independent = bool(method.sources) and not (operation.consumed or method.is_preparation)
        if is_independent and not operation.is_underground and any(each.is_underground for each in remaining):
            # A tool that is crafted later is dropped, unless the method requires one.
            has_tool = bool(method.tools) or operation.tool in inventory
            moved = operation if has_tool else operation._replace(tool=None)
            if _is_feasible([*early, moved, *remaining, *operations[index + 1 :]], inventory):
                early.append(moved)
                continue
        remaining.append(operation)
    return early + remaining


def add_spare_logs(operations: Sequence[Operation]) -> list[Operation]:
    """If `operations` starts by gathering logs, gather more for the pickaxes that its digging wears out."""
    if not (
        operations and operations[0].method.sources and operations[0].method.product <= expand_tag("#logs")
    ):
        return list(operations)
    first, *rest = operations
    spare_count = count_spare_logs(min(operation.mining_level for operation in operations))
    return [first._replace(batches=first.batches + spare_count), *rest]


def _generate_merges(operations: list[Operation], new: Operation) -> Iterator[list[Operation]]:
    for index, old in enumerate(operations):
        # Digging for the blocks in between yields stone anyway, and with a better tool.
        is_deferred = (
            old.tool != new.tool
            and new.is_digging_byproduct
            and any(between.is_underground for between in operations[index + 1 :])
        )
        if (old.method, old.fuel) == (new.method, new.fuel) and not (
            new.method.is_preparation or is_deferred
        ):
            combined = old._replace(batches=old.batches + new.batches, consumed=old.consumed + new.consumed)
            yield [*operations[:index], combined, *operations[index + 1 :]]


def _is_feasible(operations: Sequence[Operation], inventory: Mapping[str, int]) -> bool:
    simulated_inventory = SimulatedInventory.from_counts(inventory)
    for operation in operations:
        if not simulated_inventory.can_apply(operation):
            return False
        simulated_inventory.apply_operation(operation)
    return True


def convert_to_steps(operations: Sequence[Operation], inventory: Mapping[str, int]) -> Iterator[Step]:
    """Yield the steps for `operations`. Their `has` totals include the initial `inventory`."""
    simulated_inventory = SimulatedInventory.from_counts(inventory)
    for operation in _interleave_preparations(operations):
        simulated_inventory.apply_operation(operation)
        name = get_item_set_name(operation.method.product)
        if sources := operation.method.sources:
            yield Interact(
                interaction=sources[0].interaction,
                target=" or ".join(dict.fromkeys(source.description for source in sources)),
                until=_build_until_condition(operation, simulated_inventory),
                hold=sources[0].consumes or operation.tool,
            )
        elif operation.fuel:
            yield Smelt(item=name, count=operation.output_count, fuel=get_item_set_name(operation.fuel))
        else:
            yield Craft(item=name, count=operation.output_count)


def _interleave_preparations(operations: Sequence[Operation]) -> Iterator[Operation]:
    """Interleave single-use preparations with their consumers: dye a sheep, shear it, dye the next.

    In `operations`, a preparation directly precedes its consumer.
    """
    queue = iter(operations)
    for operation in queue:
        if operation.method.is_preparation and operation.method.quantity == 1:
            consumers = next(queue).split_batches()
            yield from consumers[operation.batches :]  # for targets that were already prepared
            yield from chain.from_iterable(zip(operation.split_batches(), consumers, strict=False))
        else:
            yield operation


def _build_until_condition(operation: Operation, inventory_after: SimulatedInventory) -> Condition:
    if (source := operation.method.sources[0]).is_event:
        targets = frozenset(source.target for source in operation.method.sources)
        return Condition.model_validate(
            {EVENT_FIELDS[source.interaction]: {get_item_set_name(targets): operation.output_count}}
        )
    if not operation.method.is_preparation:
        name = get_item_set_name(operation.method.product)
        min_count = (
            inventory_after.count_items(expand_tag(name)) - operation.method.quantity + 1
        )  # the last batch may yield only one item
        return Condition(has={name: min_count})
    (held,) = operation.method.sources[0].required_items
    if operation.tool == held:
        return Condition(used={held: 1})
    if container := get_crafting_remainder(held):
        return Condition(has={container: inventory_after.count_items(make_item_set(container))})
    return Condition(none_of=(Condition(has={held: inventory_after.count_items(make_item_set(held)) + 1}),))
