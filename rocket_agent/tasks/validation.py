"""Semantic validation of a task that has passed schema validation."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError
from typing import TypeAlias

from rocket_agent.conditions import Condition, Region
from rocket_agent.config.schema import normalize_id
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.game import EYE_HEIGHT, INVENTORY_SLOTS
from rocket_agent.rules import BLOCKS, ITEMS, MOBS, TAGS, get_stack_size, parse_item_id
from rocket_agent.rules.survival import FOODS
from rocket_agent.spatial.block_grid import BLOCK_REACH
from rocket_agent.steps import START_WAYPOINT, Interact
from rocket_agent.tasks.randomization import substitute_variables
from rocket_agent.tasks.step import Keys, TaskStep, sort_steps
from rocket_agent.tasks.task import COMMAND_FIELDS, Task

TaskError: TypeAlias = tuple[Keys, str]  # the key path and the message

# Minecraft 1.16's custom statistics, except those of blocks and mounts that no task can reach.
STATISTICS = frozenset(
    {
        *("animals_bred", "fish_caught", "mob_kills", "deaths", "jump", "drop", "sleep_in_bed", "bell_ring"),
        *("damage_dealt", "damage_taken", "damage_blocked_by_shield", "enchant_item", "eat_cake_slice"),
        *("open_chest", "open_barrel", "open_enderchest", "open_shulker_box", "pot_flower", "play_record"),
        *("talked_to_villager", "traded_with_villager", "fill_cauldron", "use_cauldron", "target_hit"),
        *(f"interact_with_{block}" for block in ("crafting_table", "furnace", "blast_furnace", "smoker")),
        *(f"interact_with_{block}" for block in ("anvil", "brewingstand", "campfire", "stonecutter", "loom")),
        *(f"{way}_one_cm" for way in ("walk", "sprint", "crouch", "swim", "fall", "climb", "fly")),
        *(f"{mount}_one_cm" for mount in ("boat", "horse", "minecart", "pig", "strider")),
    }
)
_NAMES_BY_FIELD: dict[str, tuple[str, Collection[str]]] = {
    "has": ("item", ITEMS),
    "used": ("item", ITEMS),
    "crafted": ("item", ITEMS),
    "stored": ("item", ITEMS),
    "mined": ("block", BLOCKS),
    "killed": ("mob", MOBS),
    "stats": ("statistic", STATISTICS),
}


def find_task_errors(task: Task) -> Iterator[TaskError]:
    """Yield the key path and message of each error in `task`."""
    if task.goal and task.steps:
        yield ("steps",), "A task has either `goal` or `steps`, not both."
    yield from _check_inventory(task)
    yield from _check_commands(task)
    yield from _check_steps(task.steps, (), {START_WAYPOINT}, is_last=True)
    yield from _check_condition(task.success, ("success",))
    yield from _check_condition(task.failure, ("failure",))


def _check_inventory(task: Task) -> Iterator[TaskError]:
    slot_count = 0
    for raw_name, count in task.scene.inventory.items():
        keys, item = ("scene", "inventory", raw_name), normalize_id(raw_name)
        if item not in ITEMS:
            yield keys, str(make_unknown_name_error("item", item, ITEMS))
        elif count < 1:
            yield keys, f"The count of {item} must be at least 1."
        else:
            slot_count += -(-count // get_stack_size(item))
    if slot_count > INVENTORY_SLOTS:
        yield ("scene", "inventory"), f"These items need {slot_count} slots, and there are {INVENTORY_SLOTS}."


def _check_commands(task: Task) -> Iterator[TaskError]:
    # Only a string value can make an expression invalid, so test with a string if a variable has one.
    test_values = {
        name: max(choices, key=lambda choice: isinstance(choice, str)) for name, choices in task.vary.items()
    }
    for field in COMMAND_FIELDS:
        for index, command in enumerate(getattr(task.scene, field)):
            try:
                if len(substitute_variables(command, test_values).strip().splitlines()) != 1:
                    raise ValueError("a command is one line of text")
            except ValueError as error:
                yield ("scene", field, index), f"In this command, {error}."


def _check_steps(
    steps: Mapping[str, TaskStep], prefix: Keys, waypoints: set[str], is_last: bool
) -> Iterator[TaskError]:
    """`waypoints` accumulates the names stored so far. `is_last` means that no step follows `steps`."""
    dependency_errors = list(_check_dependencies(steps, (*prefix, "steps")))
    order = list(steps) if dependency_errors else sort_steps(steps)
    for name in order:
        keys = (*prefix, "steps", name)
        if "/" in name:
            yield keys, "A step's name cannot contain a slash, which separates the names of nested steps."
        yield from _check_step(
            steps[name], keys, waypoints, bool(dependency_errors) or (is_last and name == order[-1])
        )
    yield from dependency_errors


def _check_dependencies(steps: Mapping[str, TaskStep], keys: Keys) -> Iterator[TaskError]:
    missing = [
        ((*keys, name, "after"), str(make_unknown_name_error("step", dependency, steps)))
        for name, step in steps.items()
        for dependency in step.after
        if dependency not in steps
    ]
    if missing:
        yield from missing
        return
    try:
        sort_steps(steps)
    except CycleError as error:
        cycle = error.args[1]
        yield (*keys, cycle[0], "after"), f"These steps wait for each other: {' -> '.join(cycle)}."


def _check_step(step: TaskStep, keys: Keys, waypoints: set[str], is_last: bool) -> Iterator[TaskError]:
    for field in (
        "obtain",
        "craft",
        "smelt",
        "place",
        "store",
        "take",
        "equip",
        "eat",
        "drop",
        "hold",
        "fuel",
    ):
        if item := getattr(step, field):
            yield from _check_name(item, "item", ITEMS, (*keys, field))
    if step.eat and step.eat not in FOODS and (step.eat in ITEMS or step.eat in TAGS):
        yield (*keys, "eat"), f"{step.eat} is not a food."
    yield from _check_step_conditions(step, keys)
    entry = step.get_loop_entry() if step.interact else None
    if isinstance(entry, Interact) and not (entry.until or entry.is_self_terminating or is_last):
        yield keys, f"The step {keys[-1]!r} needs an `until`, or the next can never start."
    for field in ("go_to", "origin"):
        if (waypoint := getattr(step, field)) and waypoint not in waypoints:
            error = make_unknown_name_error("spot", waypoint, waypoints)
            yield (*keys, field), f"No earlier step remembers it. {error}"
    for index, (x, y, z) in enumerate(step.at):
        is_out_of_reach = (
            max(abs(x), abs(y), abs(z)) > BLOCK_REACH or math.hypot(x, y - EYE_HEIGHT, z) > BLOCK_REACH
        )
        if is_out_of_reach or y > 1 or (x, z) == (0, 0):
            yield (*keys, "at", index), f"The floor of the cell {x} {y} {z} is out of the player's reach."
    if step.remember:
        waypoints.add(step.remember)
    yield from _check_steps(step.steps, keys, waypoints, is_last)
    if step.fallback:
        if step.fallback.after:
            yield (*keys, "fallback", "after"), "A fallback follows its own step, so it takes no `after`."
        yield from _check_step(step.fallback, (*keys, "fallback"), waypoints, is_last)


def _check_step_conditions(step: TaskStep, keys: Keys) -> Iterator[TaskError]:
    for field in ("until", "when", "success", "repeat_until"):
        if (condition := getattr(step, field)) is None:
            continue
        yield from _check_condition(condition, (*keys, field))
        if condition.block_query_radius:
            yield (
                (*keys, field),
                "Only the task's `success` and `failure` may query blocks: the agent cannot.",
            )
        elif field != "until":
            for key in ("where", "stored"):
                if any(getattr(inner, key) for _, inner in condition.walk_conditions()):
                    yield (
                        (*keys, field),
                        f"`{field}` is evaluated at one moment, but `{key}` requires every tick.",
                    )


def _check_condition(root: Condition | None, prefix: Keys) -> Iterator[TaskError]:
    for keys, condition in root.walk_conditions(prefix) if root else ():
        if condition == Condition(description=condition.description):
            yield keys, "This condition is empty, so it is always true."
        if Region() in (condition.at, condition.where):
            yield keys, "This region names no axis, so it would contain every cell."
        for field, (kind, known_names) in _NAMES_BY_FIELD.items():
            for name in getattr(condition, field):
                yield from _check_name(name, kind, known_names, (*keys, field, name))
        if near := condition.near:
            for name in (*near.block, *near.touching):
                yield from _check_name(name, "block", BLOCKS, (*keys, "near"))


def _check_name(name: str, kind: str, known_names: Collection[str], keys: Keys) -> Iterator[TaskError]:
    if name.startswith("#"):
        kind, known_names = "tag", TAGS
    if name in known_names:
        return
    with suppress(InputError):  # an alias such as "steak" is not similar enough to its id for a suggestion
        if kind == "item":
            yield keys, f"Unknown item {name!r}. Did you mean {parse_item_id(name)!r}?"
            return
    yield keys, str(make_unknown_name_error(kind, name, known_names))
