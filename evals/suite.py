"""Task suites: the built-in ones, and those loaded from a user's directory or file."""

import fnmatch
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rocket_agent.config.schema import parse_range
from rocket_agent.config.yaml_loader import read_yaml
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.evals.tables import MAX_SEEDS, Group, is_table, parse_table
from rocket_agent.scene import FIRST_REPORT_SEED
from rocket_agent.tasks import Task, load_task
from rocket_agent.tasks.files import TASK_SUFFIXES, YAML_SUFFIXES

SUITES_DIRECTORY = Path(__file__).parent / "suites"
# The default seed count of each directory of tasks; the first two follow the paper. A table has its own.
BUILT_IN_SUITES: dict[str, int | None] = {
    "interaction": 32,
    "long-horizon": 20,
    "crafting": 3,
    "instructions": 1,
    "interaction-hard": 8,
    "optimus": None,
    "jarvis": None,
}
_DEFAULT_SEED_COUNT = 8
# Offsets are multiples of a prime above any episode seed in use, and keep a world seed within 63 bits.
_SEED_OFFSET_UNIT, _SEED_OFFSET_COUNT = 10**9 + 7, 10**8


def _create_seed_range(count: int | None = None) -> range:
    return range(FIRST_REPORT_SEED, FIRST_REPORT_SEED + (count or _DEFAULT_SEED_COUNT))


@dataclass(frozen=True)
class Suite:
    """Tasks with unique names, and the seeds to run each of them on."""

    name: str
    tasks: tuple[Task, ...]
    seeds: range = field(default_factory=_create_seed_range)
    groups: Mapping[str, Group] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()  # of the whole suite, shown beside its scores
    has_separate_worlds: bool = True  # whether an eval gives each task its own world for one seed

    def __post_init__(self) -> None:
        name_counts = Counter(task.name.lower() for task in self.tasks)  # some file systems ignore case
        if duplicates := sorted(name for name, count in name_counts.items() if count > 1):
            raise InputError(f"More than one task of {self.name} is named {duplicates[0]!r}.")

    def only(self, names: Iterable[str]) -> "Suite":
        """Return a suite of the tasks `names`, which may have `*` wildcards.

        Raises:
            InputError: A name matches no task, or none is given.
        """
        tasks_by_name = {task.name.lower(): task for task in self.tasks}
        selected_names: list[str] = []
        for pattern in filter(None, (name.strip().lower() for name in names)):
            if not (matches := fnmatch.filter(tasks_by_name, pattern)):
                raise make_unknown_name_error("task", pattern, tasks_by_name)
            selected_names += matches
        if not selected_names:
            raise InputError(f"Name at least one task of {self.name}.")
        return replace(self, tasks=tuple(tasks_by_name[name] for name in dict.fromkeys(selected_names)))

    def override_max_ticks(self, max_ticks: int) -> "Suite":
        """Return a suite whose tasks have the limit `max_ticks`, and therefore no published rates."""
        return replace(
            self,
            tasks=tuple(
                task.override_max_ticks(max_ticks).model_copy(update={"published": {}}) for task in self.tasks
            ),
            groups={name: Group(tasks=group.tasks) for name, group in self.groups.items()},
        )

    def assign_seed_offset(self, task: Task) -> Task:
        """Return `task` as an eval plays it: with a `scene.seed_offset` from its name, unless it sets one."""
        if not self.has_separate_worlds or task.scene.seed_offset is not None:
            return task
        offset = (zlib.crc32(task.name.encode()) % _SEED_OFFSET_COUNT + 1) * _SEED_OFFSET_UNIT
        return task.model_copy(update={"scene": task.scene.model_copy(update={"seed_offset": offset})})


def load_suite(name_or_path: str | Path) -> Suite:
    """Load a built-in suite by name, every file in a directory, a table or one task file.

    Raises:
        InputError: `name_or_path` is none of these, or a task file is invalid.
    """
    name = str(name_or_path).strip().lower().replace("_", "-")
    if isinstance(name_or_path, str) and name in BUILT_IN_SUITES:
        if seed_count := BUILT_IN_SUITES[name]:
            return replace(_load_directory(SUITES_DIRECTORY / name), seeds=_create_seed_range(seed_count))
        return _load_file(SUITES_DIRECTORY / f"{name}.yaml")
    path = Path(name_or_path)
    if path.is_dir():
        return _load_directory(path)
    if path.suffix.lower() in TASK_SUFFIXES:
        return _load_file(path)
    error = make_unknown_name_error("suite", str(name_or_path), BUILT_IN_SUITES)
    raise InputError(f"{error} There is no such directory either.")


def parse_seeds(text: str) -> range:
    """Parse `text` as one seed or the inclusive range `FIRST..LAST`. Raises `InputError` if invalid."""
    try:
        first, last = parse_range(text)
    except ValueError as error:
        raise InputError(f"Invalid seeds: {error}.") from None
    if first < 0 or last - first >= MAX_SEEDS:
        raise InputError(f"Invalid seeds: expected at most {MAX_SEEDS:,}, none of them negative.")
    return range(first, last + 1)


def _load_file(path: Path) -> Suite:
    if path.suffix.lower() in YAML_SUFFIXES and is_table(file := read_yaml(path)):
        table = parse_table(file)
        return Suite(
            path.stem, tuple(table.tasks), _create_seed_range(table.seed_count), table.groups, table.caveats
        )
    # A single task plays the worlds that `run` does.
    return Suite(path.stem, (load_task(path),), has_separate_worlds=False)


def _load_directory(directory: Path) -> Suite:
    suites, errors = [], []
    for path in sorted(directory.iterdir()):
        if path.suffix.lower() in TASK_SUFFIXES and not path.name.startswith((".", "_")):
            try:
                suites.append(_load_file(path))
            except InputError as error:
                errors.append(str(error))
    if errors or not suites:
        raise InputError(
            "\n".join(errors) or f"{directory} contains no task files ({', '.join(TASK_SUFFIXES)})."
        )
    groups: dict[str, Group] = {}
    for suite in suites:
        for name, group in suite.groups.items():
            # A published mean does not describe the union of two tables' groups.
            groups[name] = Group(tasks=groups[name].tasks + group.tasks) if name in groups else group
    return Suite(
        directory.resolve().name,
        tuple(task for suite in suites for task in suite.tasks),
        groups=groups,
        caveats=tuple(dict.fromkeys(caveat for suite in suites for caveat in suite.caveats)),
    )
