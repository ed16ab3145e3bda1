"""Tasks from YAML and Python files."""

import runpy
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rocket_agent.config.yaml_loader import YamlFile, read_yaml
from rocket_agent.errors import InputError
from rocket_agent.spatial.command_extents import explain_oversized_fill
from rocket_agent.tasks.callables import make_absolute_reference
from rocket_agent.tasks.subgraphs import expand_subgraphs
from rocket_agent.tasks.task import COMMAND_FIELDS, Task, sanitize_name
from rocket_agent.tasks.upstream import is_upstream, read_upstream
from rocket_agent.tasks.validation import find_task_errors

YAML_SUFFIXES = (".yaml", ".yml")
TASK_SUFFIXES = (*YAML_SUFFIXES, ".py")


def load_task(path: Path | str) -> Task:
    """Return the task in the file `path`. Its default name is the file's stem.

    A Python file is executed, and must set `task`.

    Raises:
        InputError: The file is unreadable or invalid. The message has a `file:line: cause` for each error.
    """
    path = Path(path)
    task = _load_python_task(path) if path.suffix.lower() == ".py" else _load_yaml_task(path)
    if "name" in task.model_fields_set:
        return task
    return task.model_copy(update={"name": sanitize_name(path.stem)})


def _load_yaml_task(path: Path) -> Task:
    file = read_yaml(path)
    if not isinstance(file.data, dict) or not file.data:
        raise InputError(file.format_error((), "Expected a task, such as `goal: wooden pickaxe`."))
    _drop_empty_sections(file.data)
    if is_upstream(file.data):
        task = read_upstream(file)
    else:
        file = expand_subgraphs(file)
        task = file.validate_model(Task)
        _validate_fill_sizes(file, task)
    if errors := [file.format_error(keys, message) for keys, message in find_task_errors(task)]:
        raise InputError("\n".join(errors))
    return _resolve_code_references(task, path, {})


def _validate_fill_sizes(file: YamlFile, task: Task) -> None:
    """Raise `InputError` for a `/fill` above the size limit. For an upstream file, the world reports it."""
    messages = [
        file.format_error(("scene", field, index), message)
        for field in COMMAND_FIELDS
        for index, command in enumerate(getattr(task.scene, field))
        if (message := explain_oversized_fill(command))
    ]
    if messages:
        raise InputError("\n".join(messages))


def _drop_empty_sections(data: dict[str, Any]) -> None:
    """Delete the keys whose value is None, which is how YAML parses a section that has only comments."""
    for section in (data, data.get("scene")):
        if isinstance(section, dict):
            for key in [key for key, value in section.items() if value is None]:
                del section[key]


def _load_python_task(path: Path) -> Task:
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        namespace = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise InputError(f"{path}:{line}: {type(error).__name__}: {error}") from error
    # A subclass's code could be neither sent to workers nor recorded with the results.
    if type(task := namespace.get("task")) is not Task:
        raise InputError(f"{path} must set `task` to a `rocket_agent.Task`.")
    validate_task(task, str(path))
    return _resolve_code_references(task, path, namespace)


def validate_task(task: Task, source: str) -> None:
    """Raise `InputError` with every validation error of `task`, each prefixed with `source`."""
    if errors := [
        f"{source}: {'.'.join(map(str, keys))}: {message}" for keys, message in find_task_errors(task)
    ]:
        raise InputError("\n".join(errors))


def _resolve_code_references(task: Task, path: Path, namespace: Mapping[str, Any]) -> Task:
    """Return `task` with absolute references to its functions, which workers and resumed runs can load."""
    return task.map_code(lambda code: make_absolute_reference(code, path, namespace))
