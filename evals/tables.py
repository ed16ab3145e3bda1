"""Suite tables: one YAML file whose rows expand to one task for each item."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt, StringConstraints, model_validator

from rocket_agent.conditions import Condition
from rocket_agent.config.schema import ResourceName, StrictModel
from rocket_agent.config.yaml_loader import KeyPath, YamlFile
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.rules import MOBS, parse_item_id
from rocket_agent.rules.goals import parse_items
from rocket_agent.rules.names import split_count
from rocket_agent.scene import Scene
from rocket_agent.tasks import Task
from rocket_agent.tasks.randomization import sample_variables
from rocket_agent.tasks.step import MAX_TICKS
from rocket_agent.tasks.task import Spawn
from rocket_agent.tasks.validation import find_task_errors

MAX_SEEDS = 100_000
MAX_TABLE_TASKS = 2000
_MAX_SUMMON_COUNT = 64  # of one species
_SUMMON_OFFSETS = tuple(range(-20, 21))  # blocks from the player, in x and z

_GroupName = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=60)
]
_Rate = Annotated[float, Field(ge=0, le=1)]


class Group(BaseModel):
    """Tasks whose mean is reported together, and the means that were measured in Minecraft, by agent."""

    tasks: list[str] = []
    published: dict[str, float] = {}


def _split_items(value: Any) -> Any:
    return [item for item in re.split("[,\n]", value) if item.strip()] if isinstance(value, str) else value


class _TaskDefaults(StrictModel):
    """The keys that both the file and a row accept. A row's value wins; `scene` is merged key by key."""

    scene: Scene = Scene()
    max_ticks: Annotated[PositiveInt, Field(le=MAX_TICKS)] = Task().max_ticks
    summon: dict[ResourceName, Annotated[PositiveInt, Field(le=_MAX_SUMMON_COUNT)]] = Field(default={})
    minecraft_spawns: tuple[Spawn, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_sections(cls, raw_value: Any) -> Any:
        """YAML parses a section that has only comments as None."""
        if not isinstance(raw_value, dict):
            return raw_value
        return {key: value for key, value in raw_value.items() if value is not None}


class _Row(_TaskDefaults):
    items: Annotated[list[str], BeforeValidator(_split_items), Field(min_length=1)]
    group: _GroupName | None = None
    caveats: tuple[str, ...] = ()


class _TableFile(_TaskDefaults):
    table: list[_Row] = Field(min_length=1)
    seeds: Annotated[PositiveInt, Field(le=MAX_SEEDS)] | None = None
    published: dict[_GroupName, dict[str, _Rate]] = Field(default={})
    caveats: tuple[str, ...] = ()


class SuiteTable(NamedTuple):
    tasks: list[Task]
    groups: dict[str, Group]
    seed_count: int | None
    caveats: tuple[str, ...]


def is_table(file: YamlFile) -> bool:
    """Return whether `file` is a suite table, and not a single task."""
    return isinstance(file.data, dict) and "table" in file.data


def parse_table(file: YamlFile) -> SuiteTable:
    """Return the tasks and groups of the suite table in `file`.

    Raises:
        InputError: The table is invalid. The message has a `file:line: cause` for each error.
    """
    document = file.validate_model(_TableFile)
    if (task_count := sum(len(row.items) for row in document.table)) > MAX_TABLE_TASKS:
        message = f"The table has {task_count:,} items, and the limit is {MAX_TABLE_TASKS:,}."
        raise InputError(file.format_error(("table",), message))
    tasks: dict[str, Task] = {}
    groups: dict[str, Group] = {}
    errors: list[tuple[KeyPath, str]] = []
    for row_index, row in enumerate(document.table):
        for item_index, text in enumerate(row.items):
            item_keys = ("table", row_index, "items", item_index)
            try:
                task = _build_task(document, row, text)
            except InputError as error:
                errors.append((item_keys, str(error)))
                continue
            if task.name in tasks:
                errors.append((item_keys, f"{task.name} is listed twice. A task is named after its item."))
            tasks[task.name] = task
            if row.group:
                groups.setdefault(row.group, Group()).tasks.append(task.name)
            if item_index == 0:  # a row's tasks share their scene
                errors += _find_row_errors(row, row_index, document, task)
    group_names = {row.group for row in document.table if row.group}
    for name, rates in document.published.items():
        if name not in group_names:
            errors.append((("published", name), str(make_unknown_name_error("group", name, group_names))))
        groups.get(name, Group()).published = rates
    if errors:
        raise InputError("\n".join(dict.fromkeys(file.format_error(*error) for error in errors)))
    return SuiteTable(list(tasks.values()), groups, document.seeds, document.caveats)


def _get_explicit_fields(model: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in model if name in model.model_fields_set}


def _build_task(document: _TableFile, row: _Row, text: str) -> Task:
    """Return the task of obtaining `text`, such as `stick` or `3 torches`."""
    name, count = split_count(" ".join(text.lower().split()))
    item = parse_item_id(name)
    goal = item if count == 1 else f"{count} {item}"
    values = dict(document) | _get_explicit_fields(row)
    scene = document.scene.model_copy(update=_get_explicit_fields(row.scene))
    summon_commands = tuple(_generate_summon_commands(values["summon"], item))
    return Task(
        name=item.removeprefix("#"),
        goal=goal,
        success=Condition(has=parse_items(goal)),
        scene=scene.model_copy(update={"commands": scene.commands + summon_commands}),
        max_ticks=values["max_ticks"],
        minecraft_spawns=values["minecraft_spawns"],
        caveats=row.caveats,
    )


def _generate_summon_commands(counts: dict[str, int], item: str) -> Iterator[str]:
    """Yield a command for each mob, at the player's height and a pseudorandom offset that `item` seeds."""
    for mob, count in counts.items():
        for index in range(count):
            x, z = sample_variables(
                {f"{item} {mob} {axis}": _SUMMON_OFFSETS for axis in "xz"}, index
            ).values()
            yield f"/summon {mob} ~{x} ~ ~{z}"


def _find_row_errors(
    row: _Row, row_index: int, document: _TableFile, task: Task
) -> Iterator[tuple[KeyPath, str]]:
    """Yield the errors in the scene of `task`, each at the row's key or at the default that it inherits."""
    row_keys = ("table", row_index)
    for prefix, summon in ((), document.summon), (row_keys, row.summon):
        for mob in summon.keys() - MOBS.keys():
            yield (*prefix, "summon", mob), str(make_unknown_name_error("mob", mob, MOBS))
    for keys, message in find_task_errors(task):
        is_inherited = keys[0] == "scene" and keys[1] not in row.scene.model_fields_set
        yield (keys if is_inherited else (*row_keys, *keys)), message
