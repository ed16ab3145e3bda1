"""Field-by-field differences between two definitions of a task."""

import json
from collections.abc import Iterator
from typing import Any

from rocket_agent.config.redaction import redact_strings
from rocket_agent.tasks import Task

_MAX_VALUE_LENGTH = 80


def list_task_differences(first: Task, second: Task) -> list[str]:
    """Describe each field that can change a result and differs, as `max_ticks: 24 vs 9`."""
    definitions = (redact_strings(json.loads(task.serialize_definition())) for task in (first, second))
    return list(_compare_values("", *definitions))


def _compare_values(path: str, first: Any, second: Any) -> Iterator[str]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            if key in first and key in second:
                yield from _compare_values(f"{path}{key}.", first[key], second[key])
            else:
                values = (_format_value(side[key]) if key in side else "unset" for side in (first, second))
                yield f"{path}{key}: {' vs '.join(values)}"
        if first.keys() == second.keys() and list(first) != list(second):
            yield f"the order of {path[:-1]}: {_format_value(list(first))} vs {_format_value(list(second))}"
    elif json.dumps(first) != json.dumps(second):
        yield f"{path[:-1]}: {_format_value(first)} vs {_format_value(second)}"


def _format_value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."
