"""The methods that produce each item in one world, with estimated costs."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from rocket_agent.graphs.planners.sources import OVERWORLD, Source, SourceIndex
from rocket_agent.rules import (
    TAGS,
    Recipe,
    find_recipes,
    find_smelting_inputs,
    get_burn_ticks,
    get_durability,
)

# One item id or several alternatives: a plan can require a log before the tree's species is known.
ItemSet: TypeAlias = frozenset[str]

OVERWORLD_PLANKS = frozenset(filter(get_burn_ticks, TAGS["#planks"]))  # Nether planks do not burn

_CRAFTING_EFFORT, _SMELTING_EFFORT = 0.1, 1.0
_TOOL_COST_FRACTION = 0.25  # of a missing tool's cost that is charged to one item
_MISSING_TARGET_PENALTY = 3  # the factor on a source's effort after a failed search for it
_MAX_EFFORT_RATIO = 1.5  # sources within this ratio of the lowest effort are accepted too


class ProductionMethod(NamedTuple):
    """One batch of gathering, crafting or smelting, which yields `quantity` of `product`."""

    kind: Literal["gather", "craft", "smelt"]
    product: ItemSet
    effort: float
    quantity: int = 1
    inputs: tuple[tuple[ItemSet, int], ...] = ()
    tools: tuple[str, ...] = ()  # one of these tools or stations is required, and is not consumed
    sources: tuple[Source, ...] = ()
    needs: ItemSet | None = None  # the pseudo-item of a prepared target

    @property
    def is_preparation(self) -> bool:
        return any(source.is_preparation for source in self.sources)


def make_item_set(item: str) -> ItemSet:
    """Return the set that contains only `item`."""
    return frozenset([item])


def get_item_set_name(items: ItemSet) -> str:
    """Return the id of a single item, or the smallest tag that contains all `items`."""
    if len(items) == 1:
        return min(items)
    tags = (tag for tag in TAGS if items <= TAGS[tag] and tag != "#logs_that_burn")  # `#logs` is clearer
    return min(tags, key=lambda tag: len(TAGS[tag]), default=min(items))


class MethodIndex:
    """The production methods in a world with `resources`. `missing_targets` are those of failed searches."""

    def __init__(
        self, sources: SourceIndex, resources: frozenset[str], missing_targets: frozenset[str]
    ) -> None:
        self._sources, self._resources, self._missing_targets = sources, resources, missing_targets
        self._methods: dict[ItemSet, list[ProductionMethod]] = {}
        self._costs: dict[ItemSet, float] = {}

    def find_methods(self, required: ItemSet, held: Collection[str], count: int) -> list[ProductionMethod]:
        """Return the methods for `count` of `required`, by ascending cost given the tools in `held`."""
        self._index_dependencies(required)

        def estimate_total_cost(method: ProductionMethod) -> float:
            # A recipe runs in whole batches, so its surplus is paid for.
            batch_size = method.quantity if method.kind == "craft" else 1
            return self._estimate_cost(method, held) * math.ceil(count / batch_size) * batch_size

        return sorted(self._methods[required], key=estimate_total_cost)

    def is_raw_material(self, items: ItemSet) -> bool:
        """Return whether one of `items` comes from an overworld block or mob, or has no recipe."""
        return any(source.target in OVERWORLD for source in self._sources.find_sources(items)) or any(
            not (find_recipes(item) or find_smelting_inputs(item)) for item in items
        )

    def _estimate_cost(self, method: ProductionMethod, held: Collection[str] = ()) -> float:
        input_cost = sum(self._costs[needed] * count for needed, count in method.inputs)
        cost = (
            method.effort + input_cost + (self._costs[method.needs] if method.needs else 0)
        ) / method.quantity
        if method.tools and not any(tool in held for tool in method.tools):
            cost += _TOOL_COST_FRACTION * min(self._costs[make_item_set(tool)] for tool in method.tools)
        return cost

    def _index_dependencies(self, required: ItemSet) -> None:
        """Index the transitive dependencies of `required`, and relax their costs to a fixed point."""
        new_item_sets, pending = [], [required]
        while pending:
            if (items := pending.pop()) not in self._methods:
                new_item_sets.append(items)
                self._costs[items] = math.inf
                self._methods[items] = [
                    *self._find_gathering_methods(items),
                    *_find_smelting_methods(items),
                    *_find_crafting_methods(items),
                ]
                for method in self._methods[items]:
                    pending += [*(needed for needed, _ in method.inputs), *map(make_item_set, method.tools)]
                    pending += [method.needs] if method.needs else []
        has_converged = not new_item_sets
        while not has_converged:
            has_converged = True
            for items in reversed(new_item_sets):
                cost = min(map(self._estimate_cost, self._methods[items]), default=math.inf)
                if cost < self._costs[items]:
                    self._costs[items], has_converged = cost, False

    def _find_gathering_methods(self, required: ItemSet) -> Iterator[ProductionMethod]:
        groups: dict[object, list[Source]] = {}
        for source in sorted(self._sources.find_sources(required), key=lambda source: source.effort):
            if source.target in self._resources:
                source = source._replace(needs=None)
            elif not source.needs:
                continue
            groups.setdefault((source.interaction, source.required_items, source.needs), []).append(source)
        for group in groups.values():
            cheapest = [source for source in group if source.effort <= _MAX_EFFORT_RATIO * group[0].effort]
            is_missing = any(source.description in self._missing_targets for source in cheapest)
            method = _build_gathering_method(group if is_missing else cheapest)
            is_scarce = is_missing and not method.needs  # a lost prepared target can be prepared again
            yield method._replace(effort=method.effort * _MISSING_TARGET_PENALTY) if is_scarce else method


get_method_index = lru_cache(maxsize=8)(MethodIndex)


def _build_gathering_method(sources: list[Source]) -> ProductionMethod:
    """Return the method that gathers from any of `sources`, which differ only in target and item."""
    first = sources[0]
    product = frozenset(source.item for source in sources)
    inputs = ((make_item_set(first.consumes), 1),) if first.consumes else ()
    needs = make_item_set(first.needs) if first.needs else None
    return ProductionMethod(
        "gather", product, first.effort * first.batch, first.batch, inputs, first.tools, (*sources,), needs
    )


def _find_crafting_methods(required: ItemSet) -> Iterator[ProductionMethod]:
    if required >= OVERWORLD_PLANKS:
        # Every log yields planks, so the plan does not have to select a species.
        (recipe,) = find_recipes("oak_planks")
        yield _build_crafting_method(recipe)._replace(
            product=OVERWORLD_PLANKS, inputs=((TAGS["#logs_that_burn"], 1),)
        )
    yield from (
        _build_crafting_method(recipe) for item in _sort_oak_first(required) for recipe in find_recipes(item)
    )


def _build_crafting_method(recipe: Recipe) -> ProductionMethod:
    # Sort the smallest sets first, so that "any planks" does not consume planks of a required species.
    inputs = sorted(Counter(recipe.ingredients).items(), key=lambda entry: len(entry[0]))
    tools = ("crafting_table",) if recipe.needs_table else ()
    return ProductionMethod(
        "craft",
        make_item_set(recipe.result.item),
        _CRAFTING_EFFORT,
        recipe.result.quantity,
        tuple(inputs),
        tools,
    )


def _find_smelting_methods(required: ItemSet) -> Iterator[ProductionMethod]:
    for item in sorted(required):
        # Tools and armour smelt into nuggets, but a goal of nuggets must not destroy them.
        if raw := frozenset(source for source in find_smelting_inputs(item) if not get_durability(source)):
            yield ProductionMethod(
                "smelt", make_item_set(item), _SMELTING_EFFORT, inputs=((raw, 1),), tools=("furnace",)
            )


def _sort_oak_first(items: ItemSet) -> list[str]:
    """Return `items` sorted with oak first, so that the most common tree wins a tie in cost."""
    return sorted(items, key=lambda item: (not item.startswith("oak_"), item))
