"""Progress output for long commands: live bars on a terminal, and a few lines otherwise."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rocket_agent.cli.output import stderr

_LOG_LINE_COUNT = 10  # for each label


@contextmanager
def display_progress(enabled: bool = True) -> Iterator[Callable[[str, int, int, str], None]]:
    """Yield a callback that takes a label, the completed count, the total and a detail text."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

    label_column = TextColumn("{task.description}", markup=False)
    detail_column = TextColumn("{task.fields[detail]}", markup=False)
    columns = label_column, BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn(), detail_column
    tasks: dict[str, TaskID] = {}
    line_counts: dict[str, int] = {}
    with Progress(*columns, console=stderr, disable=not (enabled and stderr.is_terminal)) as bars:

        def report_progress(label: str, completed: int, total: int, detail: str) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label, total=total, completed=completed, detail=detail)
            bars.update(tasks[label], completed=completed, detail=detail)
            line_count = _LOG_LINE_COUNT * completed // max(total, 1)
            if enabled and not stderr.is_terminal and line_count > line_counts.get(label, 0):
                line_counts[label] = line_count
                stderr.print(f"{label}: {completed:,} of {total:,}  {detail}".rstrip())

        yield report_progress


@contextmanager
def display_counter(unit: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the number of completed items, of `total` in `unit`."""
    with display_progress() as report_progress:
        report_progress(unit, 0, total, "")
        yield lambda completed: report_progress(unit, completed, total, "")
