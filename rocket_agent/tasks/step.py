"""One node of a task graph: its action and its options."""

import heapq
from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Any, Self, TypeAlias

from pydantic import (
    AliasChoices,
    ConfigDict,
    Field,
    JsonValue,
    field_serializer,
    field_validator,
    model_validator,
)

from rocket_agent.blueprint import Cuboids
from rocket_agent.conditions import Condition
from rocket_agent.config.redaction import redact_secrets
from rocket_agent.config.schema import ResourceName, StrictModel, wrap_in_list
from rocket_agent.game import Cell, Interaction
from rocket_agent.rules import MAX_COUNT
from rocket_agent.steps import (
    DEFAULT_CONTAINER,
    MAX_OFFSET,
    Build,
    Craft,
    Drop,
    Eat,
    Equip,
    Explore,
    Goal,
    GoTo,
    Interact,
    Obtain,
    Place,
    Remember,
    Smelt,
    Step,
    Store,
    Take,
)
from rocket_agent.tasks.callables import Code, get_callable_name

Keys: TypeAlias = tuple[str | int, ...]

MAX_TICKS = 1_000_000
MAX_ITERATIONS = 1000
# The kinds of step, each with its kind-specific keys.
KINDS = {
    "obtain": ("count",),
    "goal": (),
    "interact": ("target", "until", "hold"),
    "craft": ("count",),
    "smelt": ("count", "fuel"),
    "explore": (),
    "place": ("count", "target", "at"),
    "build": ("origin",),
    "store": ("count", "is_all", "target"),
    "take": ("count", "is_all", "target"),
    "equip": (),
    "eat": (),
    "drop": ("count", "is_all"),
    "remember": (),
    "go_to": ("east", "south"),
    "call": ("arguments",),
    "node": (),
    "steps": (),
}
# The kinds whose executor fails unless the world reports their effect.
_SELF_VERIFYING_KINDS = ("build", "store", "take", "equip", "eat", "drop")


class TaskModel(StrictModel):
    # Step and task names may be numbers, which YAML does not parse as strings.
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)


class TaskStep(TaskModel):
    """One step of a task. Exactly one field of the first group is set, and determines its `kind`."""

    extra_keys = ("with", "use")

    obtain: ResourceName | None = None
    goal: str | None = None
    interact: Interaction | None = None
    craft: ResourceName | None = None
    smelt: ResourceName | None = None
    explore: str | None = None
    place: ResourceName | None = None
    build: Cuboids = ()
    store: ResourceName | None = None
    take: ResourceName | None = None
    equip: ResourceName | None = None
    eat: ResourceName | None = None
    drop: ResourceName | None = None
    remember: str | None = None
    go_to: str | None = None
    call: Code = None
    node: Code = None
    steps: dict[str, "TaskStep"] = Field(default={})

    count: int = Field(1, ge=1, le=MAX_COUNT)
    is_all: bool = False  # written as `count: all`
    origin: str | None = None  # the waypoint that `build` is relative to
    target: str | None = None
    until: Condition | None = None
    hold: ResourceName | None = None
    fuel: ResourceName | None = None
    east: int = Field(0, ge=-MAX_OFFSET, le=MAX_OFFSET)  # blocks from the waypoint
    south: int = Field(0, ge=-MAX_OFFSET, le=MAX_OFFSET)
    at: tuple[Cell, ...] = ()  # relative to the player's feet
    arguments: dict[str, JsonValue] = Field(default={}, validation_alias=AliasChoices("with", "arguments"))

    after: tuple[str, ...] = ()
    when: Condition | None = None  # the step is skipped unless this holds
    approve: bool | str = False  # whether to request approval first; a string is the question
    success: Condition | None = None  # must hold at the end of an attempt
    max_ticks: int | None = Field(None, ge=1, le=MAX_TICKS)  # for each attempt
    retries: int = Field(0, ge=0, le=MAX_ITERATIONS)
    fallback: "TaskStep | None" = None
    optional: bool = False  # if true, the task continues after this step fails
    repeat: int | None = Field(None, ge=1, le=MAX_ITERATIONS)  # iterations; the maximum, with `repeat_until`
    repeat_until: Condition | None = None

    _wrap_after = field_validator("after", mode="before")(wrap_in_list)

    @model_validator(mode="before")
    @classmethod
    def _parse_count_all(cls, fields: Any) -> Any:
        is_all = isinstance(fields, Mapping) and str(fields.get("count")).strip().lower() == "all"
        return {**fields, "count": 1, "is_all": True} if is_all else fields

    @field_validator("interact", mode="before")
    @classmethod
    def _normalize_interaction(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in KINDS) != 1:
            raise ValueError(f"a step has exactly one of {', '.join(f'`{kind}`' for kind in KINDS)} or `use`")
        for key, field in TaskStep.model_fields.items():
            supporting_kinds = [kind for kind, keys in KINDS.items() if key in keys]
            if supporting_kinds and self.kind not in supporting_kinds and getattr(self, key) != field.default:
                yaml_key = {"arguments": "with", "is_all": "count: all"}.get(key, key)
                raise ValueError(
                    f"`{yaml_key}` goes with `{'` or `'.join(supporting_kinds)}`, not `{self.kind}`"
                )
        if self.interact and not self.target:
            raise ValueError("`interact` needs a `target`")
        if self.smelt and not self.fuel:
            raise ValueError("`smelt` needs a `fuel`")
        if self.place and bool(self.target) == bool(self.at):
            raise ValueError("`place` needs either a `target` to put it on or the cells to put it `at`")
        if self.at and (self.count != 1 or self.retries):
            raise ValueError("`at` fills each of its cells once, so it takes no `count` or `retries`")
        return self

    @field_serializer("call", "node", when_used="json-unless-none")
    def _serialize_code(self, code: Code) -> str:
        return get_callable_name(code)

    @field_serializer("arguments", when_used="json")
    def _serialize_arguments(self, arguments: dict[str, JsonValue]) -> Any:
        return redact_secrets(arguments, keep_plain_keys=True)

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def code(self) -> Code:
        return self.call or self.node

    @property
    def max_iterations(self) -> int:
        return self.repeat or (MAX_ITERATIONS if self.repeat_until else 1)

    def get_loop_entry(self) -> Goal | Step | None:
        """Return the goal or step for the agent loop, or None for a group or the user's code."""
        if self.obtain:
            return Goal.from_item(self.obtain, self.count)  # for the agent's planner, unlike `Obtain`
        if self.goal:
            return Goal.from_text(self.goal)
        if self.interact and self.target:
            return Interact(interaction=self.interact, target=self.target, until=self.until, hold=self.hold)
        if self.craft:
            return Craft(item=self.craft, count=self.count)
        if self.smelt and self.fuel:
            return Smelt(item=self.smelt, count=self.count, fuel=self.fuel)
        if self.explore:
            return Explore(target=self.explore)
        if self.place:
            return Place(item=self.place, target=self.target or None, count=self.count, at=self.at)
        if self.build:
            return Build(cuboids=self.build, origin=self.origin)
        count, container = None if self.is_all else self.count, self.target or DEFAULT_CONTAINER
        if self.store:
            return Store(item=self.store, count=count, target=container)
        if self.take:
            return Take(item=self.take, count=count, target=container)
        if self.equip:
            return Equip(item=self.equip)
        if self.eat:
            return Eat(item=self.eat)
        if self.drop:
            return Drop(item=self.drop, count=count)
        if self.remember:
            return Remember(name=self.remember)
        return GoTo(waypoint=self.go_to, east=self.east, south=self.south) if self.go_to else None

    @property
    def entry_condition(self) -> Condition | None:
        """The condition that completes the result of `get_loop_entry`, if there is one."""
        entry = self.get_loop_entry()
        return entry.build_condition() if entry else None

    @property
    def has_own_condition(self) -> bool:
        """Whether completing it is evidence of success. Remembering or revisiting a position is not."""
        return self.kind in _SELF_VERIFYING_KINDS or bool(
            self.success or self.repeat_until or self.at or self.entry_condition
        )

    @property
    def is_verifiable(self) -> bool:
        """Whether the world state decides its completion, rather than a planner or user code."""
        if self.fallback and not self.fallback.is_verifiable:
            return False
        if self.success or self.repeat_until:
            return True
        if self.goal or self.interact or self.explore:
            return self.entry_condition is not None
        return not self.code and all(step.is_verifiable for step in self.steps.values())

    @property
    def option_descriptions(self) -> list[str]:
        """A description of each option that is set."""
        repeat_text = f"up to {self.repeat} times" if self.repeat_until else f"{self.repeat} times"
        descriptions = {
            "when": f"if {self.when}",
            "approve": "once approved",
            "repeat": repeat_text,
            "repeat_until": f"again until {self.repeat_until}",
            "success": f"must end with {self.success}",
            "max_ticks": f"within {self.max_ticks} ticks",
            "retries": f"{self.retries + 1} tries",
            "optional": "optional",
        }
        return [text for key, text in descriptions.items() if getattr(self, key)]

    def __str__(self) -> str:
        if self.obtain:
            return str(Obtain(item=self.obtain, count=self.count))
        if self.code:
            return f"{self.kind} {get_callable_name(self.code).rpartition(':')[2]}"
        if self.steps:
            return f"{len(self.steps)} step{'s' * (len(self.steps) > 1)}"
        return f"goal: {self.goal}" if self.goal else str(self.get_loop_entry())


def sort_steps(steps: Mapping[str, TaskStep]) -> list[str]:
    """Return the names of `steps` in topological order of `after`, with ties in definition order.

    Raises:
        graphlib.CycleError: The dependencies have a cycle.
    """
    indices = {name: index for index, name in enumerate(steps)}
    sorter = TopologicalSorter({name: step.after for name, step in steps.items()})
    sorter.prepare()
    order: list[str] = []
    ready: list[tuple[int, str]] = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (indices[name], name))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order


def walk_steps(steps: Mapping[str, TaskStep], prefix: Keys = ()) -> Iterator[tuple[Keys, TaskStep]]:
    """Yield the key path, after `prefix`, and value of each of `steps`, its children and its fallbacks."""
    for name in sort_steps(steps):
        keys: Keys = (*prefix, "steps", name)
        step: TaskStep | None = steps[name]
        while step:
            yield keys, step
            yield from walk_steps(step.steps, keys)
            keys, step = (*keys, "fallback"), step.fallback


def walk_final_steps(steps: Mapping[str, TaskStep]) -> Iterator[TaskStep]:
    """Yield the last of `steps`, and the fallbacks and last children that no other step follows."""
    step = steps[sort_steps(steps)[-1]] if steps else None
    while step:
        yield step
        yield from walk_final_steps(step.steps)
        step = step.fallback
