"""Depth-first backward search from a goal to a list of operations. It uses the inventory first."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from rocket_agent.game import Interaction
from rocket_agent.graphs.planners.recipes.methods import (
    OVERWORLD_PLANKS,
    ItemSet,
    MethodIndex,
    ProductionMethod,
    make_item_set,
)
from rocket_agent.graphs.planners.recipes.operations import Operation, SimulatedInventory
from rocket_agent.rules import SMELTING_TICKS, expand_tag, get_attack_damage, get_burn_ticks, get_mining_speed

_NETHER_STEMS = expand_tag("#logs") - expand_tag("#logs_that_burn")
# Coal and charcoal are separate fuels: given the tag, the crafter might burn the one that the goal requires.
_COAL = make_item_set("coal")
_FALLBACK_FUELS = ("coal_block", "blaze_rod", "dried_kelp_block", "lava_bucket")
_INVENTORY_FUELS = (_COAL, make_item_set("charcoal"), OVERWORLD_PLANKS, *map(make_item_set, _FALLBACK_FUELS))
_GATHERED_FUELS = (OVERWORLD_PLANKS, _COAL)
_FURNACE_LOAD = 64
_SWORD_BONUS = 10  # an axe deals more damage, but has a longer cooldown and is needed for wood

# Rounds a fractional number of targets to prepare. Other methods supply the remainder.
Rounding: TypeAlias = Callable[[float], int]

MethodFilter: TypeAlias = Callable[[ProductionMethod], bool]


class Target(NamedTuple):
    """One part of a goal: a `total` of `items`, produced only by methods that `method_filter` accepts."""

    items: ItemSet
    total: int
    method_filter: MethodFilter | None = None


class UnobtainableItemError(Exception):
    """`chain` is the dependency path from a goal item to the item that cannot be obtained."""

    def __init__(self, chain: tuple[ItemSet, ...], is_circular: bool = False) -> None:
        self.chain = chain
        self.is_circular = (
            is_circular  # whether the last item depends on itself, which is rarely the root cause
        )


class _SearchScope(NamedTuple):
    chain: tuple[ItemSet, ...] = ()  # the items being produced, outermost first
    may_gather: bool = True
    may_smelt: bool = True


class BackwardSearch:
    """The state of one search. A method that fails is rolled back, and the next method is tried."""

    def __init__(self, method_index: MethodIndex, inventory: Mapping[str, int], rounding: Rounding) -> None:
        self._method_index, self._rounding = method_index, rounding
        self._operations: list[Operation] = []
        self._inventory = SimulatedInventory.from_counts(inventory)
        # In the inventory, but reserved for an operation or the goal.
        self._reserved: Counter[ItemSet] = Counter()

    def find_operations(self, targets: Sequence[Target]) -> list[Operation]:
        """Return the operations that obtain all `targets`, or raise `UnobtainableItemError`."""
        totals: dict[ItemSet, int] = {}
        for items, total, _ in sorted(targets, key=lambda target: len(target.items)):
            counted = sum(count for subset, count in totals.items() if subset <= items)
            totals[items] = totals.get(items, 0) + max(total - counted, 0)
        filters = {target.items: target.method_filter for target in targets if target.method_filter}
        # Reserve the inventory first, so that one part of the goal is not consumed by another.
        missing = {
            items: count - self._reserve_items(items, count).total() for items, count in totals.items()
        }
        for items, count in missing.items():
            self._obtain_items(items, count, _SearchScope(), filters.get(items))
        return self._operations

    def _obtain_items(
        self, required: ItemSet, count: int, scope: _SearchScope, method_filter: MethodFilter | None = None
    ) -> Counter[ItemSet]:
        """Reserve `count` of `required`, producing any deficit. Return the reserved count of each set."""
        reserved = self._reserve_items(required, count)
        if reserved.total() == count:
            return reserved
        chain = (*scope.chain, required)
        if any(required <= outer for outer in scope.chain):
            raise UnobtainableItemError(chain, is_circular=True)
        methods = self._method_index.find_methods(
            required, self._inventory.list_tools(), count - reserved.total()
        )
        methods = [
            method for method in filter(method_filter, methods) if scope.may_smelt or method.kind != "smelt"
        ]
        conversions = [
            (method, _SearchScope(chain, False, scope.may_smelt))
            for method in methods
            if self._is_conversion(method, methods)
        ]
        gathering_options = [(method, scope._replace(chain=chain)) for method in methods if scope.may_gather]
        causes = []
        for method, inner_scope in conversions + gathering_options:
            rounding = self._rounding if method.needs and inner_scope.may_gather else math.ceil
            batches = rounding((count - reserved.total()) / method.quantity)
            cause = self._apply_feasible_batches(method, batches, inner_scope) if batches else None
            reserved += self._reserve_items(required, count - reserved.total())
            if reserved.total() == count:
                return reserved
            if cause and inner_scope.may_gather:
                causes.append(cause)
        # A raw material fails because it has no source, even if a recipe for it is circular.
        is_circular = bool(causes) and not self._method_index.is_raw_material(required)
        raise next(
            (cause for cause in causes if not cause.is_circular), UnobtainableItemError(chain, is_circular)
        )

    def _is_conversion(self, method: ProductionMethod, alternatives: Sequence[ProductionMethod]) -> bool:
        """Return whether `method` may be tried on the inventory alone, given its `alternatives`.

        A step does not name a recipe, so the crafter must select the same one.
        """
        if method.kind != "craft":
            return method.kind == "smelt" or bool(method.needs)
        if (
            method.product == OVERWORLD_PLANKS
        ):  # the crafter might use a Nether stem, whose planks do not burn
            return not self._inventory.count_items(_NETHER_STEMS)
        # The crafter prefers a 2×2 recipe: it splits even a reserved iron block before it combines nuggets.
        return not method.tools or not any(
            all(self._inventory.count_items(needed) >= count for needed, count in alternative.inputs)
            for alternative in alternatives
            if alternative.kind == "craft" and alternative.product == method.product and not alternative.tools
        )

    def _apply_feasible_batches(
        self, method: ProductionMethod, batches: int, scope: _SearchScope
    ) -> UnobtainableItemError | None:
        """Apply as many of `batches` as possible. Return the error that prevented the rest, if any."""
        cause = self._run_transaction(partial(self._apply_method, method, batches, scope))
        if cause:
            # Binary search for the largest feasible count. It starts at 1, because usually none is feasible.
            feasible, infeasible, candidate = 0, batches, 1
            while feasible < candidate < infeasible:
                if self._run_transaction(partial(self._apply_method, method, candidate, scope), commit=False):
                    infeasible = candidate
                else:
                    feasible = candidate
                candidate = (feasible + infeasible) // 2
            if feasible:
                self._apply_method(method, feasible, scope)
        return cause

    def _apply_method(self, method: ProductionMethod, batches: int, scope: _SearchScope) -> None:
        consumed: Counter[ItemSet] = Counter()
        for needed, count in method.inputs:
            consumed += self._obtain_items(needed, count * batches, scope)
        fuel = None
        if method.kind == "smelt":
            fuel, fuel_items = self._obtain_fuel(batches, scope)
            consumed += fuel_items
        operation = Operation(method, batches, consumed, fuel=fuel)
        tool = self._select_tool(operation, scope)
        if method.needs:  # obtained last, so that the prepared target is still in view
            consumed += self._obtain_items(method.needs, batches, scope)
        self._operations.append(operation._replace(consumed=consumed, tool=tool))
        self._inventory.apply_operation(self._operations[-1])
        self._reserved -= consumed

    def _obtain_fuel(self, batches: int, scope: _SearchScope) -> tuple[ItemSet, Counter[ItemSet]]:
        scope = scope._replace(may_smelt=False)  # producing charcoal as fuel would itself require fuel
        choices = [(fuel, scope._replace(may_gather=False)) for fuel in _INVENTORY_FUELS]
        choices += [(fuel, scope) for fuel in _GATHERED_FUELS if scope.may_gather]
        # Fuel does not carry over between loads.
        loads = [min(remaining, _FURNACE_LOAD) for remaining in range(batches, 0, -_FURNACE_LOAD)]
        for fuel, inner_scope in choices:
            count = sum(math.ceil(load * SMELTING_TICKS / get_burn_ticks(min(fuel))) for load in loads)
            if not self._run_transaction(partial(self._ensure_available, fuel, count, inner_scope)):
                return fuel, self._reserve_items(fuel, count)
        raise UnobtainableItemError((*scope.chain, _COAL))

    def _select_tool(self, operation: Operation, scope: _SearchScope) -> str | None:
        """Return the best tool or station for `operation`. One is produced only if it is required."""
        method = operation.method
        usable_tools = [
            tool
            for tool in self._inventory.list_tools()
            if not self._inventory.count_missing_tools(tool, operation.wear)
        ]
        if not method.tools:
            return max(
                [None, *(tool for tool in usable_tools if tool != "shears")], key=partial(_score_tool, method)
            )
        if suitable := [tool for tool in method.tools if tool in usable_tools]:
            return max(suitable, key=partial(_score_tool, method))
        causes = []
        for tool in method.tools:
            # A table costs one log, so gathering for it is allowed even in a conversion.
            inner_scope = scope._replace(may_gather=True) if tool == "crafting_table" else scope
            unreserved_count = (
                self._inventory.items[make_item_set(tool)] - self._reserved[make_item_set(tool)]
            )
            count = unreserved_count + self._inventory.count_missing_tools(tool, operation.wear)
            if not (
                cause := self._run_transaction(
                    partial(self._ensure_available, make_item_set(tool), count, inner_scope)
                )
            ):
                return tool
            causes.append(cause)
        raise causes[0]

    def _ensure_available(self, required: ItemSet, count: int, scope: _SearchScope) -> None:
        """Ensure that the inventory has `count` unreserved items of `required`."""
        reserved = self._obtain_items(required, count, scope)
        self._reserved -= reserved

    def _reserve_items(self, required: ItemSet, count: int) -> Counter[ItemSet]:
        reserved: Counter[ItemSet] = Counter()
        for items, held in self._inventory.items.items():
            if (
                items <= required
                and (amount := min(held - self._reserved[items], count - reserved.total())) > 0
            ):
                reserved[items] = amount
        self._reserved += reserved
        return reserved

    def _run_transaction(
        self, action: Callable[[], None], commit: bool = True
    ) -> UnobtainableItemError | None:
        """Run `action`, and return its error or None. Roll back after an error or if `commit` is False."""
        before = self._operations.copy(), self._inventory.copy(), self._reserved.copy()
        cause = None
        try:
            action()
        except UnobtainableItemError as error:
            cause = error
        if cause or not commit:
            self._operations, self._inventory, self._reserved = before
        return cause


def _score_tool(method: ProductionMethod, tool: str | None) -> float:
    """Return how effective `tool` is for `method`. In a tie, `max` keeps the first: the bare hand."""
    match method.sources[:1]:
        case [source] if source.interaction == Interaction.MINE:
            return get_mining_speed(source.target, tool)
        case [source] if source.interaction == Interaction.HUNT:
            return get_attack_damage(tool) + (_SWORD_BONUS if tool in expand_tag("#swords") else 0)
    return 0.0
