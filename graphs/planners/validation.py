"""Validates a plan by simulating its steps on an inventory."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError, PlanningError, StepError, make_unknown_name_error
from rocket_agent.game import Interaction
from rocket_agent.graphs.planners.sources import EVENT_FIELDS, Source, SourceIndex, mentions_target
from rocket_agent.parts import Planner, Situation
from rocket_agent.rules import (
    BLOCKS,
    ITEMS,
    MAX_COUNT,
    MOBS,
    SMELTING,
    can_harvest,
    compute_expected_drops,
    count_matching,
    expand_tag,
    find_recipes,
    find_smelting_inputs,
    get_block_loot,
    get_crafting_remainder,
)
from rocket_agent.spatial.raycast import SCREEN_BLOCKS
from rocket_agent.steps import (
    START_WAYPOINT,
    Build,
    Craft,
    Goal,
    GoTo,
    Interact,
    Obtain,
    Place,
    Remember,
    Smelt,
    Step,
)
from rocket_agent.tools.crafting.batches import plan_batches, plan_furnace_load

STATIONS = {Craft: "crafting_table", Smelt: "furnace"}


class PlanValidationError(StepError):
    """An invalid plan or reply. A repair request has `message`, or else `summary`, which gives no hint."""

    def __init__(self, message: str, summary: str | None = None) -> None:
        super().__init__(message)
        self.summary = summary or message


def validate_plan(
    steps: Sequence[Step], situation: Situation, sources: SourceIndex, rule_planner: Planner | None = None
) -> list[str]:
    """Return the error of the first infeasible step, or else an error for each unmet part of the goal.

    `steps` are simulated from the inventory of `situation`, with the drops in `sources`. An `Obtain` is
    simulated as the steps of `rule_planner`, if there is one.
    """
    validator = PlanValidator(situation, sources, rule_planner)
    for number, step in enumerate(steps, start=1):
        try:
            validator.apply_step(step)
        except PlanValidationError as error:
            return [f"Step {number} ({step}): {error}"]
    return validator.find_goal_errors()


class PlanValidator:
    """Validates a plan one step at a time. The arguments are those of `validate_plan`."""

    def __init__(self, situation: Situation, sources: SourceIndex, rule_planner: Planner | None) -> None:
        self._situation, self._rule_planner = situation, rule_planner
        self.simulator = PlanSimulator(situation.inventory, sources, sources.find_prepared_targets(situation))
        self.waypoints = {START_WAYPOINT, *(situation.status.waypoints if situation.status else ())}

    def apply_step(self, step: Step) -> None:
        """Update `simulator` and `waypoints`, or raise `PlanValidationError` if `step` is infeasible."""
        try:
            sub_steps: Sequence[Step] = ()
            match step:
                case Remember(name=name):
                    self.waypoints.add(name)
                case GoTo(waypoint=str(name)) | Build(origin=str(name)) if name not in self.waypoints:
                    raise make_unknown_name_error("waypoint", name, self.waypoints)
                case Obtain(item=item, count=count) if self._rule_planner:
                    goal, inventory = Goal.from_item(item, count), self.simulator.inventory.copy()
                    sub_steps = self._rule_planner.plan(
                        replace(self._situation, goal=goal, inventory=inventory)
                    )
            for each in (*sub_steps, step):
                self.simulator.apply_step(each)
        except (StepError, InputError, PlanningError) as error:
            raise PlanValidationError(str(error)) from None

    def find_goal_errors(self) -> list[str]:
        """Return an error for each part of the goal that the steps so far leave unmet."""
        goal, simulator = self._situation.goal, self.simulator
        event_errors = [
            f"The plan has {event_count} {name} {field}, and the goal needs {count} more {field}."
            for field, counts in goal.event_counts.items()
            for name, count in counts.items()
            if (event_count := simulator.count_events(field, name)) < count
        ]
        return event_errors or [
            f"The plan ends with {held} {name}, and the goal needs {count}."
            for name, count in goal.items.items()
            if (held := count_matching(simulator.inventory, name)) < count
        ]


def insert_station_steps(steps: Sequence[Step]) -> list[Step]:
    """Return `steps`, with a step that opens each station that is approached or placed before its use."""
    result = list(steps[:1])
    for previous, step in pairwise(steps):
        station = STATIONS.get(type(step))
        is_opened = isinstance(previous, Interact) and previous.interaction is Interaction.USE
        if station and station == _find_visited_station(previous) and not is_opened:
            until = Condition(stats={stat: 1 for stat, block in SCREEN_BLOCKS.items() if block == station})
            result.append(
                Interact(interaction=Interaction.USE, target=station.replace("_", " "), until=until)
            )
        result.append(step)
    return result


def _find_visited_station(step: Step) -> str | None:
    """Return the crafting table or furnace in the world at which `step` leaves the player, if any."""
    if isinstance(step, Place):
        return step.item if step.item in STATIONS.values() else None
    if isinstance(step, Interact) and step.interaction in (Interaction.USE, Interaction.APPROACH):
        return next((name for name in STATIONS.values() if mentions_target(step.target, name)), None)
    return None


class PlanSimulator:
    """Simulates steps on an inventory. Drops have their mean counts, and tools take no damage.

    Ingredients and fuel are selected as the crafter selects them.

    Args:
        inventory: The initial item counts.
        sources: The sources of raw materials.
        prepared: The pseudo-items of the targets that are already prepared.
        select_source: Selects one of a step's possible sources, which are listed most common first.
    """

    def __init__(
        self,
        inventory: Mapping[str, int],
        sources: SourceIndex,
        prepared: Collection[str] = (),
        select_source: Callable[[Sequence[Source]], Source] = lambda candidates: candidates[0],
    ) -> None:
        self.inventory = Counter(inventory)
        self._sources, self._prepared, self._select_source = sources, set(prepared), select_source
        self._visited_station: str | None = None
        self._events: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by the event fields of Goal

    def count_events(self, field: str, name: str) -> int:
        """Return the count of `name` that the steps so far add to the event field `field` of a Goal."""
        count = count_matching(self._events[field], name)
        return count + (self.count_events("smelted", name) if field == "crafted" else 0)

    def apply_step(self, step: Step) -> None:
        """Apply `step`. Raises `StepError` if it is infeasible, and `InputError` for an unknown name."""
        match step:
            case Interact():
                self._apply_interaction(step)
            case Craft():
                self._apply_craft(step)
            case Smelt():
                self._apply_smelt(step)
            case Obtain(item=item, count=count):
                self._change_inventory({item: max(count - count_matching(self.inventory, item), 0)})
            case _:
                self._change_inventory(step.inventory_change, moves_all=getattr(step, "count", 1) is None)
        if STATIONS.get(type(step)) != self._visited_station or self._visited_station is None:
            self._visited_station = _find_visited_station(step)
        self.inventory = +self.inventory

    def _change_inventory(self, change: Mapping[str, int], moves_all: bool = False) -> None:
        """Apply `change`. With `moves_all`, a loss takes every such item, and a gain has an unknown size."""
        for name, count in change.items():
            items, required_count = resolve_name("item", name, ITEMS), max(-count, 1)
            if count > 0:
                self.inventory[self._find_most_common_item(items)] += MAX_COUNT if moves_all else count
            elif (held_count := count_matching(self.inventory, name)) < required_count:
                raise PlanValidationError(
                    f"it needs {required_count} {name}, and the inventory has {held_count}."
                )
            else:
                self._try_remove_items(items, held_count if moves_all else -count)

    def _apply_interaction(self, step: Interact) -> None:
        held_items = self._filter_held_items(resolve_name("item", step.hold, ITEMS)) if step.hold else []
        if step.hold and not held_items:
            raise PlanValidationError(f"there is no {step.hold} in the inventory to hold.")
        until = step.until or Condition()
        if step.is_self_terminating and step.interaction is Interaction.USE and step.hold:
            until = Condition(used={step.hold: 1})
        if (use := self._find_use(step, held_items)) and use.is_preparation:
            self._apply_preparation(use, until.used.get(use.required_items[0], 1))
            return
        for interaction, field in EVENT_FIELDS.items():
            if getattr(until, field) and step.interaction is not interaction:
                raise PlanValidationError(f"only `{interaction}` counts as {field}.")
        for name, total in until.has.items():
            resolve_name("item", name, ITEMS)
            if (held := count_matching(self.inventory, name)) >= total:
                raise PlanValidationError(
                    f"the inventory already has {held} {name}. `has` is a total, not a gain."
                )
        for name, count in until.mined.items():
            blocks = resolve_name("block", name, BLOCKS)
            variants = _filter_by_variant(self._sources.find_sources(blocks), step.target)
            block = next((source.item for source in variants), min(blocks))
            if BLOCKS[block].hardness is None:
                raise PlanValidationError(f"{block} cannot be broken.")
            if any(can_harvest(block, tool) for tool in (None, *held_items)):
                self._events["mined"][block] += count
            self._add_drops(
                compute_expected_drops(get_block_loot(block, next(iter(held_items), None))), count
            )
        for name, count in until.killed.items():
            mob = min(resolve_name("mob", name, MOBS))
            self._add_drops(compute_expected_drops(MOBS[mob]), count)
            self._events["killed"][mob] += count
        for name, total in until.has.items():  # after the events, whose drops count toward it
            self._gather_items(step, name, total, held_items)
            if until.mined or until.killed:  # only `total` is certain
                self._try_remove_items(expand_tag(name), count_matching(self.inventory, name) - total)
        for name, count in until.used.items():
            if not until.has:
                self._apply_item_use(step, name, count)

    def _gather_items(self, step: Interact, name: str, total: int, held_items: Sequence[str]) -> None:
        required = resolve_name("item", name, ITEMS)
        sources = self._find_step_sources(step, name, held_items)
        harvests: defaultdict[Source, float] = defaultdict(float)
        while count_matching(self.inventory, name) < total:
            if not sources:  # a dropped item or a chest's contents, which the rules do not cover
                self.inventory[self._find_most_common_item(required)] += 1
                continue
            source = self._select_source(sources)
            if source.consumes and not self._try_remove_items({source.consumes}, 1):
                raise PlanValidationError(
                    f"each {source.item} takes one {source.consumes}, and they run out."
                )
            self.inventory[source.item] += source.batch
            harvests[source] += source.batch / source.average
        for source, count in harvests.items():
            if field := EVENT_FIELDS.get(source.interaction):
                self._events[field][source.target] += math.ceil(round(count, 6))

    def _find_step_sources(self, step: Interact, name: str, held_items: Sequence[str]) -> list[Source]:
        """Return the sources from which `step` could obtain item `name` while holding one of `held_items`."""
        sources = [
            source
            for source in self._sources.find_sources(expand_tag(name))
            if source.interaction == step.interaction
        ]
        if step.interaction is Interaction.HUNT:  # the loot table lists only white wool
            sources += [
                Source(Interaction.HUNT, "sheep", wool)
                for wool in sorted(expand_tag(name) & expand_tag("#wool"))
                if mentions_target(step.target, wool.replace("_wool", "_sheep"))
            ]
        if not sources and step.interaction in (Interaction.MINE, Interaction.HUNT):
            raise PlanValidationError(f"nothing that you can {step.interaction} drops {name}.")
        if (
            not sources
            and step.interaction is Interaction.USE
            and (find_recipes(name) or find_smelting_inputs(name))
        ):
            raise PlanValidationError(f"`use` does not give {name}, which takes a `craft` or `smelt` step.")
        if not sources and step.interaction is not Interaction.USE and not _is_item_pickup(step, name):
            raise PlanValidationError(f"`{step.interaction}` on {step.target} does not give {name}.")
        sources = _filter_by_variant(sources, step.target)
        # A free-text target, such as "the left tree", may match any source.
        named = {target.strip().replace(" ", "_") for target in step.target.lower().split(" or ")}
        if sources and all(target in BLOCKS or target in MOBS for target in named):
            named |= {use.item for use in self._sources.find_sources(self._prepared) if use.target in named}
            if not (matching := [source for source in sources if named & {source.target, source.needs}]):
                raise PlanValidationError(
                    f"{step.target} does not give {name}; {self._describe_source(sources[0])}."
                )
            sources = matching
        usable = [
            source
            for source in sources
            if not source.required_items or {*held_items} & {*source.required_items}
        ]
        if sources and not usable:
            raise PlanValidationError(
                f"to get {name} from {sources[0].target}, hold {' or '.join(sources[0].required_items)}."
            )
        return usable

    def _describe_source(self, source: Source) -> str:
        preparations = self._sources.find_sources([source.needs] if source.needs else [])
        return f"{source.target} does" + "".join(
            f", after using {preparation.required_items[0]} on {preparation.target}"
            for preparation in preparations
        )

    def _find_use(self, step: Interact, held_items: Collection[str]) -> Source | None:
        """Return the known use that matches `step` with one of `held_items`, if any."""
        uses = self._sources.uses if step.interaction == Interaction.USE else []
        matching = (use for use in uses if mentions_target(step.target, use.description))
        return next((use for use in matching if {*held_items} & {*use.required_items}), None)

    def _apply_preparation(self, use: Source, count: int) -> None:
        self._prepared.add(use.item)
        if use.consumes and not self._try_remove_items({use.consumes}, count):
            raise PlanValidationError(f"it uses up {count} {use.consumes}, and the inventory has fewer.")
        if use.consumes and (container := get_crafting_remainder(use.consumes)):
            self.inventory[container] += count

    def _apply_item_use(self, step: Interact, name: str, count: int) -> None:
        """Use item `name` `count` times. A block is consumed, and a bucket or shears may yield an item."""
        items = resolve_name("item", name, ITEMS)
        if not self._filter_held_items(items):
            raise PlanValidationError(f"there is no {name} in the inventory to use.")
        source = self._find_use(step, items)
        consumed = items <= BLOCKS.keys() or (source and source.consumes)
        if consumed and not self._try_remove_items(items, count):
            raise PlanValidationError(f"it uses up {count} {name}, and the inventory has fewer.")
        if source:
            self._add_drops({source.item: source.average}, count)

    def _apply_craft(self, step: Craft) -> None:
        resolve_name("item", step.item, ITEMS)
        if find_smelting_inputs(step.item) and not find_recipes(step.item):
            raise PlanValidationError(f"{step.item} is smelted, not crafted.")
        for batch in plan_batches(self.inventory, step.item, step.count):
            if batch.recipe.needs_table:
                self._require_station("crafting_table")
            consumed = batch.items * batch.craft_count
            self.inventory.subtract(consumed)
            self.inventory.update(filter(None, map(get_crafting_remainder, consumed)))
            self.inventory[batch.product.item] += batch.product.quantity
            self._events["crafted"][batch.product.item] += batch.product.quantity

    def _apply_smelt(self, step: Smelt) -> None:
        resolve_name("item", step.item, ITEMS)
        resolve_name("item", step.fuel, ITEMS)
        missing = step.count
        while missing:
            source, fuels = plan_furnace_load(self.inventory, step.item, missing, step.fuel)
            self._require_station("furnace")
            for stack in (source, *fuels):
                self.inventory[stack.item] -= stack.quantity
            self.inventory[SMELTING[source.item]] += source.quantity
            self._events["smelted"][SMELTING[source.item]] += source.quantity
            missing -= source.quantity

    def _find_most_common_item(self, items: frozenset[str]) -> str:
        return next((source.item for source in self._sources.find_sources(items)), min(items))

    def _require_station(self, station: str) -> None:
        if not self.inventory[station] and station != self._visited_station:
            raise PlanValidationError(
                f"it needs a {station} in the inventory, or a step before it that uses one in the world."
            )

    def _filter_held_items(self, items: Collection[str]) -> list[str]:
        return [item for item, count in self.inventory.most_common() if count > 0 and item in items]

    def _try_remove_items(self, items: Collection[str], count: int) -> bool:
        """Remove `count` of `items` and return True, or return False if there are fewer."""
        removed = [
            item for item in self._filter_held_items(items) for _ in range(min(self.inventory[item], count))
        ][:count]
        if is_sufficient := len(removed) == count:
            self.inventory.subtract(removed)
        return is_sufficient

    def _add_drops(self, averages: Mapping[str, float], repeat_count: int) -> None:
        self.inventory.update({item: round(average * repeat_count) for item, average in averages.items()})


def _is_item_pickup(step: Interact, name: str) -> bool:
    """Return whether `step` approaches what may be a dropped `name`."""
    nouns = ("item", "drop", "dropped", *(item.rpartition("_")[2] for item in expand_tag(name)))
    return step.interaction is Interaction.APPROACH and any(
        mentions_target(step.target, noun) for noun in nouns
    )


def _filter_by_variant(sources: list[Source], description: str) -> list[Source]:
    """Return the `sources` of the wood or color that `description` names, or all if it names none."""
    variants = {source: source.item.rpartition("_")[0] for source in sources}
    return [
        source for source in sources if variants[source] and mentions_target(description, variants[source])
    ] or sources


def resolve_name(kind: str, name: str, names: Collection[str]) -> frozenset[str]:
    """Return the members of `names` that the id or tag `name` matches, or raise `InputError` for `kind`."""
    if not (members := frozenset(member for member in expand_tag(name) if member in names)):
        raise make_unknown_name_error(kind, name, names)
    return members
