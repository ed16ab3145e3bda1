"""The `recipes` planner: a search over the game's rules, which needs no model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rocket_agent.errors import InputError, PlanningError
from rocket_agent.game import INVENTORY_SLOTS, Interaction
from rocket_agent.graphs.planners.recipes.expansion import (
    BackwardSearch,
    MethodFilter,
    Rounding,
    Target,
    UnobtainableItemError,
)
from rocket_agent.graphs.planners.recipes.methods import get_item_set_name, get_method_index
from rocket_agent.graphs.planners.recipes.operations import (
    Operation,
    add_spare_logs,
    convert_to_steps,
    merge_operations,
    schedule_surface_first,
)
from rocket_agent.graphs.planners.sources import OVERWORLD, SourceIndex, get_event_item, list_missing_targets
from rocket_agent.parts import Situation
from rocket_agent.rules import expand_tag, find_recipes, get_stack_size
from rocket_agent.rules.goals import parse_goal
from rocket_agent.steps import Goal, Step

_MAX_REPORTED_SOURCES = 3


class RecipePlanner:
    """Expands a goal and an inventory into steps, including tools, stations and fuel.

    Args:
        know_how: A YAML file of additional domain knowledge.
    """

    replans_freely = True  # a plan takes milliseconds, so the graph may replan after any step

    def __init__(self, *, know_how: Path | str | None = None) -> None:
        self._sources = SourceIndex(know_how)

    def check_goal(self, situation: Situation) -> None:
        """Raise `InputError` with the cause if there is no plan for the goal of `situation`."""
        try:
            self.plan(situation)
        except PlanningError as error:
            raise InputError(str(error)) from None

    def plan(self, situation: Situation) -> Sequence[Step]:
        """Return the steps from the inventory of `situation` to its goal.

        Raises:
            InputError: The goal text cannot be parsed.
            PlanningError: The goal is unobtainable in this world, or exceeds the inventory's capacity.
        """
        goal = _require_condition(situation.goal).resolve_totals(situation.inventory)
        _check_capacity(goal.items)
        targets = list(_build_targets(goal))
        resources = frozenset(OVERWORLD) if situation.resources is None else situation.resources
        initial_counts = {**situation.inventory, **self._sources.find_prepared_targets(situation)}
        missing_targets = frozenset(list_missing_targets(situation))

        def search_operations(resources: frozenset[str], rounding: Rounding = math.ceil) -> list[Operation]:
            return BackwardSearch(
                get_method_index(self._sources, resources, missing_targets), initial_counts, rounding
            ).find_operations(targets)

        try:
            operations = search_operations(resources)
            if redundant_targets := _find_redundant_targets(operations):
                operations = search_operations(resources := resources - redundant_targets)
        except UnobtainableItemError as error:
            raise PlanningError(_explain_unobtainable(error, self._sources)) from None
        if any(operation.method.is_preparation for operation in operations):
            # The benefit of preparing depends on the count and the inventory, so compare fewer and none.
            for rounding in (math.floor, lambda _: 0):
                with suppress(UnobtainableItemError):
                    operations = min(search_operations(resources, rounding), operations, key=_sum_effort)
        operations = schedule_surface_first(merge_operations(operations, initial_counts), initial_counts)
        steps = convert_to_steps(add_spare_logs(operations), initial_counts)
        return list(map(self._sources.add_postprocessing, steps))


def _require_condition(goal: Goal) -> Goal:
    """Return `goal` with its text parsed, or raise `InputError` with the parser's cause."""
    if goal.items or goal.event_counts:
        return goal
    try:
        parse_goal(goal.text)
        return Goal.from_text(goal.text)
    except InputError as error:
        raise InputError(
            f"{error} For a goal in free language, choose a chat planner such as `openai`."
        ) from None


def _build_targets(goal: Goal) -> Iterator[Target]:
    mined = dict(goal.mined)
    for name, total in goal.items.items():
        yield Target(expand_tag(name), total, _get_method_filter(goal, name))
        for blocks in goal.find_mined_sources(name):  # gathering the item also mines these
            mined.pop(blocks, None)
    for field, counts in (("mined", mined), ("killed", goal.killed)):
        for name, count in counts.items():
            yield Target(frozenset(get_event_item(field, member) for member in expand_tag(name)), count)


def _get_method_filter(goal: Goal, name: str) -> MethodFilter | None:
    """Return a filter for the methods that `goal` accepts for item `name`, or None if it accepts all."""
    if name in goal.smelted:
        return lambda method: method.kind == "smelt"
    if name in goal.crafted:
        return lambda method: method.kind != "gather"
    if goal.find_mined_sources(name):
        return lambda method: any(source.interaction is Interaction.MINE for source in method.sources)
    return None


def _check_capacity(goal: Mapping[str, int]) -> None:
    slot_count = sum(
        math.ceil(count / max(map(get_stack_size, expand_tag(name)))) for name, count in goal.items()
    )
    if slot_count > INVENTORY_SLOTS:
        raise PlanningError(
            f"The goal would fill {slot_count} slots, and the inventory has {INVENTORY_SLOTS}."
        )


def _sum_effort(operations: Sequence[Operation]) -> float:
    return sum(operation.method.effort * operation.batches for operation in operations)


def _find_redundant_targets(operations: Sequence[Operation]) -> set[str]:
    """Return the targets that a narrower operation makes redundant.

    If a plan requires both oak and any wood, these are the other trees: gathering oak satisfies both.
    """
    target_sets = [
        {source.target for source in operation.method.sources}
        for operation in operations
        if operation.method.sources
    ]
    narrow_targets = set().union(
        *(target_set for target_set in target_sets if any(target_set < other for other in target_sets))
    )
    return set().union(
        *(target_set - narrow_targets for target_set in target_sets if target_set & narrow_targets)
    )


def _explain_unobtainable(error: UnobtainableItemError, sources: SourceIndex) -> str:
    root = error.chain[-1]
    root_sources = sources.find_sources(root)
    natural_sources = [source for source in root_sources if source.target in OVERWORLD]
    targets = list(dict.fromkeys(source.target for source in natural_sources or root_sources))
    missing_message = f"This world has no {' or '.join(targets[:_MAX_REPORTED_SOURCES])}"
    if root_sources and root_sources[0].is_event:
        return f"{missing_message} to {root_sources[0].interaction}."
    if error.is_circular and find_recipes(min(root)):
        cause = f"Every recipe for {get_item_set_name(root)} needs an ingredient that is made from it."
    elif targets:
        cause = f"{missing_message} to get {get_item_set_name(root)} from."
    else:
        cause = f"No crafting or smelting recipe, block or mob gives {get_item_set_name(root)}."
    goal, *needs = (get_item_set_name(items) for items in error.chain)
    path = " It needs " + ", which needs ".join(needs) + "." if needs else ""
    return f"Cannot obtain {goal}.{path} {cause}"
