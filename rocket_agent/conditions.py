"""Conditions on the world state, which decide when a step, a task or a scored episode is complete.

They read only what MineStudio also reports: counters, the inventory, the pose and block queries.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BeforeValidator, Field, PositiveInt, SerializationInfo, field_serializer, model_validator

from rocket_agent.blueprint import SURVEY_RADIUS, Blueprint, BlueprintMatcher, Cuboids
from rocket_agent.config.schema import IntRange, ResourceName, StrictModel, wrap_in_list
from rocket_agent.errors import InputError
from rocket_agent.game import Cell, Observation
from rocket_agent.rules import count_matching, expand_tag
from rocket_agent.spatial.block_grid import BLOCK_REACH, NEIGHBOUR_OFFSETS, get_cell, offset_cell
from rocket_agent.spatial.raycast import SCREEN_BLOCKS, AimHistory
from rocket_agent.storage import StorageLedger
from rocket_agent.timing import get_timing
from rocket_agent.truth import SupportsBlockQueries

# The group of Minecraft's statistics that each counting field reads.
COUNTER_GROUPS = {
    "mined": "mine_block",
    "killed": "kill_entity",
    "used": "use_item",
    "crafted": "craft_item",
    "stats": "custom",
}

DEFINITION_CONTEXT = "definition"  # serializes only what can affect a result

Counts: TypeAlias = dict[ResourceName, PositiveInt]
Names: TypeAlias = Annotated[tuple[ResourceName, ...], BeforeValidator(wrap_in_list)]


class Region(StrictModel):
    """Cell ranges relative to the player's initial cell, like `~` in a command. None is unbounded."""

    x: IntRange | None = None
    y: IntRange | None = None
    z: IntRange | None = None

    def contains_cell(self, cell: Cell, origin: Cell) -> bool:
        """Return whether the offset of `cell` from `origin` is within the range of each axis."""
        return all(
            span is None or span[0] <= coordinate - start <= span[1]
            for span, coordinate, start in zip((self.x, self.y, self.z), cell, origin, strict=True)
        )

    def __str__(self) -> str:
        return ", ".join(f"{axis} {span[0]}..{span[1]}" for axis, span in self if span)


class Nearby(StrictModel):
    """A block with any id in `block`, at most `within` cells from the player's feet on each axis."""

    block: Names = Field(min_length=1)
    within: int = Field(2, ge=0, le=15)
    touching: Names = ()  # it must share a face with one of these

    def has_match(self, feet: Cell, blocks: Mapping[Cell, str]) -> bool:
        """Return whether `blocks` contains a matching block near the cell `feet`."""
        required = {block for name in self.block for block in expand_tag(name)}
        neighbours = {block for name in self.touching for block in expand_tag(name)}
        return any(
            not neighbours
            or any(blocks.get(offset_cell((x, y, z), step)) in neighbours for step in NEIGHBOUR_OFFSETS)
            for x, y, z in product(*(range(axis - self.within, axis + self.within + 1) for axis in feet))
            if blocks.get((x, y, z)) in required
        )

    def __str__(self) -> str:
        touching = f" touching {' or '.join(self.touching)}" if self.touching else ""
        return f"within {self.within} of {' or '.join(self.block)}{touching}"


class Built(StrictModel):
    """At least `fraction` of the cells of `cuboids`, relative to the player's initial cell, match."""

    cuboids: Cuboids = Field(min_length=1)
    fraction: float = Field(1.0, gt=0, le=1)

    def __str__(self) -> str:
        return f"built {self.fraction:.0%} of {len(Blueprint.from_cuboids(self.cuboids).blocks)} cells"


def _wrap_cuboids(value: Any) -> Any:
    is_cuboids = isinstance(value, list | tuple) or (isinstance(value, Mapping) and "block" in value)
    return {"cuboids": value} if is_cuboids else value


class Condition(StrictModel):
    """Every field that is set must hold. Names are ids or tags, such as `oak_log` or `#logs`."""

    has: Counts = Field(default={})  # at least this many in the inventory
    mined: Counts = Field(default={})  # these five count events since the evaluator was created
    killed: Counts = Field(default={})
    used: Counts = Field(default={})
    crafted: Counts = Field(default={})
    stats: Counts = Field(default={})  # Minecraft's custom statistics, such as open_chest or deaths
    stored: Counts = Field(default={})  # net items moved into containers since the evaluator was created
    where: Region | None = None  # count only the events in this region
    at: Region | None = None  # the region that contains the player's feet
    near: Nearby | None = None
    built: Annotated[Built | None, BeforeValidator(_wrap_cuboids)] = None
    all_of: tuple["Condition", ...] = ()
    any_of: tuple["Condition", ...] = ()
    none_of: tuple["Condition", ...] = ()
    description: str = Field("", max_length=200)  # replaces the expression in a result's reason

    @field_serializer("description")
    def _serialize_description(self, description: str, info: SerializationInfo) -> str:
        return "" if info.context == DEFINITION_CONTEXT else description

    @model_validator(mode="after")
    def _validate_where(self) -> Self:
        locatable_stats = {*SCREEN_BLOCKS, "damage_dealt"}
        counts = self.mined or self.killed or self.stats
        if self.where and (
            not counts or self.used or self.crafted or self.stored or set(self.stats) - locatable_stats
        ):
            raise ValueError(
                f"`where` goes with mined, killed and the stats {', '.join(sorted(locatable_stats))}"
            )
        return self

    def create_evaluator(self, start: Observation, world: object = None) -> "ConditionEvaluator":
        """Return an evaluator that counts events from the observation `start`.

        Raises:
            InputError: The condition requires block queries, and `world` does not answer them.
        """
        if self.block_query_radius and not isinstance(world, SupportsBlockQueries):
            raise InputError(f"Judging '{self}' takes block queries, which this world does not answer.")
        return ConditionEvaluator(self, start, world)

    def walk_conditions(
        self, keys: tuple[str | int, ...] = ()
    ) -> Iterator[tuple[tuple[str | int, ...], "Condition"]]:
        """Yield the key path and value of this condition and each nested one. `keys` is the path prefix."""
        yield keys, self
        for field in ("all_of", "any_of", "none_of"):
            for index, inner in enumerate(getattr(self, field)):
                yield from inner.walk_conditions((*keys, field, index))

    @property
    def block_query_radius(self) -> int:
        """The radius of the block queries that it requires, in cells; 0 if it requires none."""
        radii = [0]
        for _, condition in self.walk_conditions():
            if condition.near:
                radii.append(max(1, condition.near.within + bool(condition.near.touching)))
            if condition.built:
                radii.append(SURVEY_RADIUS)
            if condition.locates_block_events:
                radii.append(math.ceil(BLOCK_REACH + 2))  # the eyes are up to two cells above the feet
        return max(radii)

    @property
    def unconfirmed_assumptions(self) -> list[str]:
        """Its assumptions about MineStudio's engine, whose source is not published."""
        assumptions = []
        if self.block_query_radius:
            assumptions.append(
                "Block queries: how their positions are rounded, and that they list fluids and fire."
            )
        if any(condition.where for _, condition in self.walk_conditions()):
            assumptions.append("Placing an event: that a counter trails its event by only a few ticks.")
        return assumptions

    @property
    def locates_block_events(self) -> bool:
        """Whether `where` applies to a block event, whose cell is found with a block query."""
        return bool(self.where and (self.mined or self.stats.keys() & SCREEN_BLOCKS))

    def __str__(self) -> str:
        clauses = [
            f"{'counted' if verb == 'stats' else verb} {count} {name}"
            + (f" in {self.where}" if self.where and verb != "has" else "")
            for verb in ("has", *COUNTER_GROUPS, "stored")
            for name, count in getattr(self, verb).items()
        ]
        clauses += [f"at {self.at}"] if self.at else []
        clauses += [str(each) for each in (self.near, self.built) if each]
        clauses += map(str, self.all_of)
        clauses += [f"({' or '.join(map(str, self.any_of))})"] if self.any_of else []
        clauses += [f"not ({inner})" for inner in self.none_of]
        return " and ".join(clauses)


class ConditionEvaluator:
    """Evaluates a condition. Call it with every tick's observation: locating an event requires history."""

    def __init__(self, condition: Condition, start: Observation, world: Any) -> None:
        self._condition = condition
        self._world = world
        self._observation, self._is_met = start, False  # of the last call
        self._origin = get_cell(start.pose.position)
        self._required_events = {
            group: required
            for field, group in COUNTER_GROUPS.items()
            if (required := getattr(condition, field))
        }
        self._counters = {group: dict(start.counters.get(group, {})) for group in self._required_events}
        self._events: dict[str, Counter[str]] = {group: Counter() for group in self._required_events}
        self._sightline = (
            AimHistory(start, self._query_raycast_blocks(), get_timing(world)) if condition.where else None
        )
        self._ledger = StorageLedger(start, get_timing(world)) if condition.stored else None
        self._matcher = condition.built and BlueprintMatcher(
            Blueprint.from_cuboids(condition.built.cuboids, self._origin)
        )
        self._all, self._any, self._none = (
            [ConditionEvaluator(inner, start, world) for inner in conditions]
            for conditions in (condition.all_of, condition.any_of, condition.none_of)
        )

    def __call__(self, observation: Observation) -> bool:
        """Count the new events in `observation`, and return whether the condition holds."""
        condition, feet = self._condition, get_cell(observation.pose.position)
        self._count_events(observation)
        if self._ledger:
            self._ledger.record_tick(observation)
        if self._matcher:
            self._matcher.record_query(feet, self._world.query_blocks)
        # Do not short-circuit: every nested evaluator must receive every tick.
        required, options, forbidden = (
            [evaluator(observation) for evaluator in evaluators]
            for evaluators in (self._all, self._any, self._none)
        )
        self._observation = observation
        self._is_met = (
            all(required)
            and (not options or any(options))
            and not any(forbidden)
            and (not condition.has or _has_required_counts(observation.inventory, condition.has))
            and all(
                _has_required_counts(self._events[group], required)
                for group, required in self._required_events.items()
            )
            and (not condition.at or condition.at.contains_cell(feet, self._origin))
            and (not condition.near or condition.near.has_match(feet, self._world.query_blocks()))
            and (not self._ledger or _has_required_counts(self._ledger.stored_counts, condition.stored))
            and (not condition.built or self.built_fraction >= condition.built.fraction)
        )
        return self._is_met

    def explain_result(self) -> str:
        """Return the facts that decided the last call: the parts that held, or else those that did not."""
        if description := self._condition.description.rstrip("."):
            return description if self._is_met else f"not ({description})"
        facts = [text for holds, text in self._list_facts() if holds == self._is_met]
        decisive = [each for each in self._all if each._is_met == self._is_met]
        decisive += [each for each in self._none if each._is_met != self._is_met]
        if any(each._is_met for each in self._any) == self._is_met:
            decisive += [each for each in self._any if each._is_met == self._is_met]
        facts += filter(None, (each.explain_result() for each in decisive))  # empty if it was never called
        return ", and ".join(dict.fromkeys(facts))

    def _list_facts(self) -> Iterator[tuple[bool, str]]:
        """Yield whether each clause that is not nested holds, and what is the case."""
        condition, feet = self._condition, get_cell(self._observation.pose.position)
        counts: dict[str, Mapping[str, int]] = {
            field: self._events.get(group, {}) for field, group in COUNTER_GROUPS.items()
        }
        counts |= {
            "has": self._observation.inventory,
            "stored": self._ledger.stored_counts if self._ledger else {},
        }
        for field, actual_counts in counts.items():
            verb = "counted" if field == "stats" else field
            region = f" in {condition.where}" if condition.where and field != "has" else ""
            for name, required in getattr(condition, field).items():
                holds = (actual := count_matching(actual_counts, name)) >= required
                yield holds, f"{verb} {actual}{'' if holds else f' of {required}'} {name}{region}"
        if condition.at:
            holds = condition.at.contains_cell(feet, self._origin)
            yield holds, f"is {'' if holds else 'not '}at {condition.at}"
        if condition.near:
            holds = condition.near.has_match(feet, self._world.query_blocks())
            yield holds, f"is {'' if holds else 'not '}{condition.near}"
        if condition.built:
            yield (
                self.built_fraction >= condition.built.fraction,
                f"built {math.floor(100 * self.built_fraction)}% of the blueprint",
            )

    @property
    def built_fraction(self) -> float:
        """The fraction of the cells of the condition's `built` that match the world; 0 without one."""
        return self._matcher.matching_fraction if self._matcher else 0.0

    def create_snapshot(self) -> dict[str, Any]:
        """Return the origin and the event history as JSON-serializable values."""
        return {
            "origin": self._origin,
            "events": {group: dict(events) for group, events in self._events.items()},
            "sightline": self._sightline and self._sightline.create_snapshot(),
            "ledger": self._ledger and self._ledger.create_snapshot(),
            "matching_cells": self._matcher and sorted(self._matcher.matching_cells),
            "inner": [evaluator.create_snapshot() for evaluator in (*self._all, *self._any, *self._none)],
        }

    def restore_snapshot(self, snapshot: Mapping[str, Any]) -> None:
        """Restore `snapshot`. This evaluator must have been created at the tick of the snapshot."""
        self._origin = get_cell(snapshot["origin"])
        self._events = {group: Counter(events) for group, events in snapshot["events"].items()}
        if self._sightline:
            self._sightline.restore_snapshot(snapshot["sightline"])
        if self._ledger:
            self._ledger.restore_snapshot(snapshot["ledger"])
        if built := self._condition.built:
            blueprint = Blueprint.from_cuboids(built.cuboids, self._origin)
            self._matcher = BlueprintMatcher(blueprint, map(get_cell, snapshot["matching_cells"]))
        for evaluator, saved in zip((*self._all, *self._any, *self._none), snapshot["inner"], strict=True):
            evaluator.restore_snapshot(saved)

    def _count_events(self, observation: Observation) -> None:
        if self._sightline:
            self._sightline.record_tick(observation, self._query_raycast_blocks())
        for group, previous_totals in self._counters.items():
            for name, total in observation.counters.get(group, {}).items():
                if (increment := total - previous_totals.get(name, 0)) > 0:
                    previous_totals[name] = total
                    if self._is_event_in_region(group, name):
                        self._events[group][name] += increment

    def _is_event_in_region(self, group: str, name: str) -> bool:
        if not (self._sightline and self._condition.where):
            return True
        if group == "mine_block":
            cell = self._sightline.locate_mined_block(name)
        elif name in SCREEN_BLOCKS:
            cell = self._sightline.locate_opened_block(SCREEN_BLOCKS[name])
        else:
            cell = self._sightline.locate_mob_hit()
        return cell is not None and self._condition.where.contains_cell(cell, self._origin)

    def _query_raycast_blocks(self) -> Mapping[Cell, str]:
        return self._world.query_blocks() if self._condition.locates_block_events else {}


def _has_required_counts(counts: Mapping[str, int], required: Mapping[str, int]) -> bool:
    return all(count_matching(counts, name) >= count for name, count in required.items())
