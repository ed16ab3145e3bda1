"""Builds task graphs in Python. Each function returns the step of the YAML key with the same name.

For a subgraph with parameters, write a function that returns a `group`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from pydantic import JsonValue

from rocket_agent.blueprint import Cuboid
from rocket_agent.conditions import Condition
from rocket_agent.game import Cell, Interaction
from rocket_agent.tasks.step import TaskStep

_Count: TypeAlias = int | Literal["all"]


class StepOptions(TypedDict, total=False):
    """The keyword options that every step accepts. See `TaskStep` for their meanings."""

    after: str | Sequence[str]
    when: Condition
    approve: bool | str
    success: Condition
    max_ticks: int
    retries: int
    fallback: TaskStep
    optional: bool
    repeat: int
    repeat_until: Condition


def obtain(item: str, count: int = 1, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that runs the planner until the inventory has `count` of the id or tag `item`."""
    return _build_step(options, obtain=item, count=count)


def goal(text: str, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that runs the planner on the goal `text`: a list of items, or free language."""
    return _build_step(options, goal=text)


def interact(
    interaction: Interaction | str,
    target: str,
    until: Condition | None = None,
    hold: str | None = None,
    **options: Unpack[StepOptions],
) -> TaskStep:
    """Return a step in which the policy performs `interaction` on `target`, without the planner.

    `until` is the condition that completes the step, and `hold` is the item to equip first.
    """
    return _build_step(options, interact=interaction, target=target, until=until, hold=hold)


def craft(item: str, count: int = 1, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that crafts at least `count` more of `item` from the inventory."""
    return _build_step(options, craft=item, count=count)


def smelt(item: str, fuel: str, count: int = 1, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that smelts `count` more of the result `item`, burning `fuel`."""
    return _build_step(options, smelt=item, fuel=fuel, count=count)


def explore(target: str, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that searches until `target` is in view."""
    return _build_step(options, explore=target)


def place(
    item: str,
    target: str | None = None,
    count: int = 1,
    at: Sequence[Cell] = (),
    **options: Unpack[StepOptions],
) -> TaskStep:
    """Return a step that places `count` of `item` on `target`, or one in each cell of `at`.

    The cells are relative to the player's feet.
    """
    return _build_step(options, place=item, target=target, count=count, at=at)


def build(
    cuboids: Sequence[Cuboid | Mapping[str, Any]], origin: str | None = None, **options: Unpack[StepOptions]
) -> TaskStep:
    """Return a step that builds `cuboids`, relative to the waypoint `origin` or to where the step starts."""
    return _build_step(options, build=cuboids, origin=origin)


def store(
    item: str, count: _Count = 1, target: str | None = None, **options: Unpack[StepOptions]
) -> TaskStep:
    """Return a step that moves `count` of `item` into the container `target`, by default a chest."""
    return _build_step(options, store=item, count=count, target=target)


def take(item: str, count: _Count = 1, target: str | None = None, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that moves `count` of `item` out of the container `target`, by default a chest."""
    return _build_step(options, take=item, count=count, target=target)


def equip(item: str, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that wears `item` if it is armor, and otherwise holds it."""
    return _build_step(options, equip=item)


def eat(item: str, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that eats one of the food `item`."""
    return _build_step(options, eat=item)


def drop(item: str, count: _Count = 1, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that throws `count` of `item` on the ground."""
    return _build_step(options, drop=item, count=count)


def remember(spot: str, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that stores the player's position as the waypoint named `spot`."""
    return _build_step(options, remember=spot)


def go_to(spot: str, east: int = 0, south: int = 0, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that walks to the waypoint `spot`, such as "start", plus `east` and `south` blocks."""
    return _build_step(options, go_to=spot, east=east, south=south)


def call(
    function: Callable[..., object] | str,
    arguments: Mapping[str, JsonValue] | None = None,
    **options: Unpack[StepOptions],
) -> TaskStep:
    """Return a step that runs `function(context, **arguments)`.

    The step fails if `function` raises `StepError` or returns False.
    """
    return _build_step(options, call=function, arguments=arguments or {})


def node(action: Any, **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that runs the LangGraph node or compiled graph `action` on the `TaskState`."""
    return _build_step(options, node=action)


def group(steps: Mapping[str, TaskStep], **options: Unpack[StepOptions]) -> TaskStep:
    """Return a step that runs `steps` as a subgraph."""
    return _build_step(options, steps=steps)


def _build_step(options: StepOptions, **fields: Any) -> TaskStep:
    return TaskStep.model_validate({**fields, **options})
