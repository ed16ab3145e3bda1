"""Finds the steps and conditions of a task that can never be met in a world."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rocket_agent.blueprint import Cuboid, get_material
from rocket_agent.conditions import Condition
from rocket_agent.parts.capabilities import SupportsCapabilities
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.rules import expand_tag
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.scene import Scene
from rocket_agent.tasks.step import Keys
from rocket_agent.tasks.task import COMMAND_FIELDS, Task
from rocket_agent.tasks.validation import TaskError

_SUMMON = re.compile(r"\bsummon\s+(?:minecraft:)?(\w+)")


class _Constraint(NamedTuple):
    supported_names: Collection[str]
    message: str  # has a `{}` for the unsupported name


def find_unsupported_features(task: Task, world: Any, scenes: Sequence[Scene]) -> Iterator[TaskError]:
    """Yield each requirement of `task` that `world` cannot meet in one of `scenes`.

    Steps that are `optional` or have a `fallback` may fail, so only their statistics are checked.
    """
    scenes_by_contents = {_list_contents(scene): scene for scene in scenes}
    for scene in scenes_by_contents.values():
        yield from _check_task(task, _get_constraints(world, scene))


def _list_contents(scene: Scene) -> frozenset[str]:
    """Return the words in the commands of `scene`. Numbers do not affect a scene's capabilities."""
    return frozenset(re.findall(r"[a-z_]+", _join_commands(scene)))


def _join_commands(scene: Scene) -> str:
    return "\n".join(command for field in COMMAND_FIELDS for command in getattr(scene, field)).lower()


def get_scene_resources(world: Any, scene: Scene) -> frozenset[str] | None:
    """Return the resources of `world` with the mobs that `scene` adds, or None for the whole overworld's."""
    if (resources := get_world_spec(world).resources) is None:
        return None
    return resources.union(_SUMMON.findall(_join_commands(scene)), () if scene.is_peaceful else MONSTERS)


def _get_constraints(world: Any, scene: Scene) -> dict[str, _Constraint]:
    constraints = {}
    if (mobs := get_scene_resources(world, scene)) is not None:
        constraints["killed"] = _Constraint(mobs, "This world has no {}, and the scene summons none.")
    if isinstance(world, SupportsCapabilities):
        capabilities = world.get_capabilities(scene)
        items = _Constraint(capabilities.obtainable_items, "This world and scene have no source of {}.")
        if capabilities.mobs is not None:
            message = "This world has no {} at the scene's difficulty. Set scene.difficulty."
            constraints["killed"] = _Constraint(capabilities.mobs, message)
        constraints |= {
            "has": items,
            "crafted": items,
            "stored": items,
            "mined": _Constraint(capabilities.blocks, "This world has no block {}."),
            "used": _Constraint(capabilities.usable_items, "This world has no use for the item {}."),
            "eat": _Constraint(
                capabilities.usable_items,
                "The player cannot eat {} while the scene's difficulty is peaceful.",
            ),
            "place": _Constraint(capabilities.placeable_items, "This world cannot place {}."),
            "stats": _Constraint(capabilities.statistics, "This world never counts the statistic {}."),
        }
    return constraints


def _check_task(task: Task, constraints: dict[str, _Constraint]) -> Iterator[TaskError]:
    yield from _check_requirement(task.success, ("success",), constraints)
    yield from _check_statistics(task.failure, ("failure",), constraints)
    exempt_prefixes: set[Keys] = set()  # of steps that may fail without failing the task
    for step_keys, step in task.walk_steps():
        is_exempt = step.optional or any(
            step_keys[:length] in exempt_prefixes for length in range(len(step_keys))
        )
        if step.optional:
            exempt_prefixes.add(step_keys)
        elif step.fallback:
            exempt_prefixes.add((*step_keys, "steps"))
        keys = ("goal",) if task.goal else step_keys
        yield from _check_statistics(step.when, (*keys, "when"), constraints)
        check = _check_statistics if is_exempt or step.fallback else _check_requirement
        for field in ("until", "success", "repeat_until"):
            yield from check(getattr(step, field), (*keys, field), constraints)
        if is_exempt or step.fallback:
            continue
        if step.obtain or step.goal or step.craft or step.smelt:
            yield from check(step.entry_condition, keys, constraints)
        if step.place:
            yield from _check_names([step.place], (*keys, "place"), constraints.get("place"))
        if step.eat:
            yield from _check_names([step.eat], (*keys, "eat"), constraints.get("eat"))
        yield from _check_cuboids(step.build, (*keys, "build"), constraints)
        items = step.place, step.hold, step.store, step.take, step.equip, step.eat
        yield from _check_names(filter(None, items), keys, constraints.get("has"))


def _check_cuboids(
    cuboids: Sequence[Cuboid], keys: Keys, constraints: dict[str, _Constraint]
) -> Iterator[TaskError]:
    for index, cuboid in enumerate(cuboids):
        if cuboid.block != "air":
            for constraint in ("place", "has"):
                yield from _check_names(
                    [get_material(cuboid.block)], (*keys, index), constraints.get(constraint)
                )


def _check_names(names: Iterable[str], keys: Keys, constraint: _Constraint | None) -> Iterator[TaskError]:
    for name in names:
        if constraint and expand_tag(name).isdisjoint(constraint.supported_names):
            yield keys, constraint.message.format(name)


def _check_statistics(
    condition: Condition | None, keys: Keys, constraints: dict[str, _Constraint]
) -> Iterator[TaskError]:
    """Check only the `stats` of `condition`: an event that the world does not count would hide a failure."""
    for inner_keys, inner in condition.walk_conditions(keys) if condition else ():
        yield from _check_names(inner.stats, inner_keys, constraints.get("stats"))


def _check_requirement(
    condition: Condition | None, keys: Keys, constraints: dict[str, _Constraint]
) -> Iterator[TaskError]:
    if condition is None:
        return
    for field in ("has", "stored", "crafted", "mined", "killed", "used", "stats"):
        yield from _check_names(getattr(condition, field), keys, constraints.get(field))
    if (built := condition.built) and built.fraction == 1:
        yield from _check_cuboids(built.cuboids, (*keys, "built"), constraints)
    if near := condition.near:
        for alternatives in (near.block, near.touching):
            errors = list(_check_names(alternatives, keys, constraints.get("mined")))
            if len(errors) == len(alternatives):
                yield from errors
    for index, inner in enumerate(condition.all_of):
        yield from _check_requirement(inner, (*keys, "all_of", index), constraints)
    for index, inner in enumerate(condition.none_of):
        yield from _check_statistics(inner, (*keys, "none_of", index), constraints)
    errors_by_option = [
        list(_check_requirement(inner, (*keys, "any_of", index), constraints))
        for index, inner in enumerate(condition.any_of)
    ]
    if all(errors_by_option):
        yield from (error for errors in errors_by_option for error in errors)
