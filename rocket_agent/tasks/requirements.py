"""Finds the requirements of a valid task that the selected parts do not meet, without starting an episode."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, reduce
from operator import or_
from typing import Any, NamedTuple

from rocket_agent import registry
from rocket_agent.errors import InputError
from rocket_agent.game import Interaction
from rocket_agent.parts import Situation
from rocket_agent.parts.capabilities import SupportsGoalCheck, SupportsSceneCheck
from rocket_agent.parts.specs import get_policy_spec, get_world_spec
from rocket_agent.rules import ITEMS, MAX_COUNT, expand_tag
from rocket_agent.scene import Scene
from rocket_agent.settings import Settings
from rocket_agent.steps import Goal
from rocket_agent.tasks.callables import find_load_error
from rocket_agent.tasks.step import Keys, TaskStep
from rocket_agent.tasks.task import COMMAND_FIELDS, GIVE_COMMAND_PATTERN, Task
from rocket_agent.tasks.world_support import find_unsupported_features, get_scene_resources


class UnmetRequirement(NamedTuple):
    message: str
    source: str = ""  # the task text that causes it, if there is a single one
    keys: Keys = ()  # or the key path of that text


def find_unmet_requirements(
    tasks: Iterable[Task],
    settings: Settings,
    seeds: Sequence[int],
    check_target: Callable[[str], None] | None = None,
) -> Iterator[tuple[Task, UnmetRequirement]]:
    """Yield each requirement of `tasks` that the parts of `settings` do not meet. No weights are loaded.

    `seeds` and `check_target` are as for `check_part_requirements`.
    """

    @cache
    def get_planner() -> Any:
        has_goal_check = isinstance(registry.load_factory("planner", settings.planner), SupportsGoalCheck)
        return settings.build_part("planner") if has_goal_check else None

    # Importing a built-in policy can import torch, so the agent checks those after it has loaded them.
    is_plugin = not registry.resolve_part_spec("policy", settings.policy).module.startswith(".")
    with closing(settings.build_part("world")) as world:
        for task in tasks:
            unmet = check_part_requirements(task, world, get_planner, seeds, check_target)
            if is_plugin and any(_get_interaction(step) for _, step in task.walk_steps()):
                unmet += check_policy_requirements(task, registry.load_factory("policy", settings.policy))
            yield from ((task, requirement) for requirement in unmet)


def check_policy_requirements(task: Task, policy: object) -> list[UnmetRequirement]:
    """Return an entry for each step of `task` whose interaction is not in the spec of `policy`.

    `policy` is an instance or a class. A `place` step with a `target` requires `use`.
    """
    supported = get_policy_spec(policy).interactions
    return [
        UnmetRequirement(
            f"The step {keys[-1]!r} requires the interaction `{interaction}`, but the policy supports "
            f"only: {', '.join(sorted(supported))}.",
            keys=(*keys, step.kind),
        )
        for keys, step in task.walk_steps()
        if (interaction := _get_interaction(step)) and interaction not in supported
    ]


def _get_interaction(step: TaskStep) -> Interaction | None:
    return Interaction.USE if (step.place and step.target) or step.store or step.take else step.interact


def check_part_requirements(
    task: Task,
    world: Any,
    get_planner: Callable[[], Any],
    seeds: Iterable[int],
    check_target: Callable[[str], None] | None = None,
) -> list[UnmetRequirement]:
    """Return the requirements of `task` that the parts do not meet.

    Args:
        task: A valid task.
        world: The world, which is not started.
        get_planner: Returns the planner. It is called only if `task` has a goal.
        seeds: The seeds whose scenes are checked.
        check_target: Raises `InputError` for a description that the localizer does not support.
    """
    seeds = list(seeds)
    scenes = [task.build_scene(seed) for seed in (seeds if task.vary or task.minecraft_spawns else seeds[:1])]
    unmet = [*_check_world(task, world, scenes), *_check_planner(task, get_planner, world, seeds[0])]
    refused_goals = {requirement.keys for requirement in unmet}
    unmet += [
        UnmetRequirement(message, keys=keys)
        for keys, message in find_unsupported_features(task, world, scenes)
        if keys not in refused_goals
    ]
    if check_target:
        unmet += _check_targets(task, check_target)
    find_cached_error = cache(find_load_error)  # many steps may name one file
    unmet += [
        UnmetRequirement(message, keys=keys)
        for keys, step in task.walk_steps()
        if isinstance(step.code, str) and (message := find_cached_error(step.code))
    ]
    return list({requirement.message: requirement for requirement in unmet}.values())


def _check_targets(task: Task, check_target: Callable[[str], None]) -> Iterator[UnmetRequirement]:
    for keys, step in task.walk_steps():
        key = "explore" if step.explore else "target"
        try:
            if target := getattr(step, key):
                check_target(target)
        except InputError as error:
            yield UnmetRequirement(
                f"The localizer cannot take the target {target!r}. {error}", keys=(*keys, key)
            )


def _check_world(task: Task, world: Any, scenes: Iterable[Scene]) -> Iterator[UnmetRequirement]:
    if not get_world_spec(world).answers_block_queries:
        if task.block_query_radius:
            yield UnmetRequirement("Its conditions take block queries, which this world does not answer.")
        for keys, step in task.walk_steps():
            if step.build:
                message = "`build` needs block queries, which this world does not answer."
                yield UnmetRequirement(message, keys=(*keys, "build"))
            if step.at and not task.success:
                message = "This world answers no block queries to verify `at`, so the task needs a `success`."
                yield UnmetRequirement(message, keys=(*keys, "at"))
    if not isinstance(world, SupportsSceneCheck):
        return
    reported_commands: set[str] = set()
    for scene in scenes:
        if not (messages := dict.fromkeys(world.lacks(scene))):
            continue
        for message in world.lacks(scene.model_copy(update=dict.fromkeys(COMMAND_FIELDS, ()))):
            messages.pop(message, None)
            yield UnmetRequirement(message)
        # Trace each other message to the command that causes it, and report each command for one seed only.
        for field in COMMAND_FIELDS:
            for template, command in zip(getattr(task.scene, field), getattr(scene, field), strict=True):
                command_messages = world.lacks(Scene.model_validate({field: [command]}))
                for message in [
                    text for text in messages if text in command_messages or text.startswith(f"{command}:")
                ]:
                    del messages[message]
                    if template not in reported_commands:
                        yield UnmetRequirement(message, template)
                    reported_commands.add(template)
        yield from map(UnmetRequirement, messages)


def _check_planner(
    task: Task, get_planner: Callable[[], Any], world: Any, seed: int
) -> Iterator[UnmetRequirement]:
    """Check each goal, starting from the scene's items plus those in the conditions of earlier steps."""
    goals = [entry for entry in task.list_loop_entries() if isinstance(entry, Goal)]
    if not goals or not isinstance(planner := get_planner(), SupportsGoalCheck):
        return
    scene = task.build_scene(seed)
    inventory, reachable_items = _count_initial_items(scene), set[str]()
    resources = get_scene_resources(world, scene)
    max_counts = reduce(or_, (Counter(goal.items) for goal in goals))

    def find_goal_error(goal: Goal) -> InputError | None:
        try:
            planner.check_goal(Situation(goal, inventory, resources))
        except InputError as error:
            return error
        return None

    for keys, step in task.walk_steps():
        goal = step.get_loop_entry()
        # A step that is optional or has a fallback may fail, so its goal is not checked.
        if isinstance(goal, Goal) and not (step.fallback or step.optional):
            # One plan for an item's largest count covers every step that requires the item.
            largest_goal = goal.model_copy(update={"items": {name: max_counts[name] for name in goal.items}})
            if (
                goal.items
                and not goal.event_counts
                and (goal.items.keys() <= reachable_items or not find_goal_error(largest_goal))
            ):
                reachable_items.update(goal.items)
            elif error := find_goal_error(goal):
                goal_keys = ("goal",) if task.goal else keys
                yield UnmetRequirement(
                    f"The planner cannot take the goal {goal.text!r}. {error}", keys=goal_keys
                )
        if step.take:
            inventory[min(expand_tag(step.take))] += MAX_COUNT if step.is_all else step.count
        for condition in filter(None, (step.until, step.success, step.repeat_until)):
            inventory |= Counter({min(expand_tag(name)): count for name, count in condition.has.items()})


def _count_initial_items(scene: Scene) -> Counter[str]:
    inventory = Counter(scene.inventory)
    for field in COMMAND_FIELDS:
        for match in filter(None, map(GIVE_COMMAND_PATTERN.match, getattr(scene, field))):
            if match["item"] in ITEMS:
                inventory[match["item"]] += int(match["count"] or 1)
    return inventory
