"""Episodes as rows, for `episodes.csv` and for pandas."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocket_agent.evals.scores import has_verdict
from rocket_agent.evals.store import Results, format_assists
from rocket_agent.evals.sweep import open_evals
from rocket_agent.runs.result import Result
from rocket_agent.settings import Settings

if TYPE_CHECKING:
    import pandas

_SCALAR_FIELDS = (
    "outcome",
    "stage",
    "reason",
    "ticks",
    "seconds",
    "privileged",
    "protocol",
    "progress",
    "cost_usd",
)
_NESTED_FIELDS = (
    "parts",
    "options",
    "seconds_by_stage",
    "ticks_by_controller",
    "calls",
    "tokens",
    "usage",
    "steps",
    "milestones",
)


def tabulate_episodes(settings: Settings, results: Results) -> tuple[list[str], list[dict[str, Any]]]:
    """Return the column names, and one row for each of `results`. A nested key is named as `steps.NAME`."""
    rows = [
        {
            **key._asdict(),
            **{field: getattr(result, field) for field in _SCALAR_FIELDS},
            "assists": format_assists(result.assists),
            **dict(
                _flatten_values(
                    {**result.model_dump(include=set(_NESTED_FIELDS)), "options": settings.options}
                )
            ),
        }
        for key, result in results.items()
    ]
    names = sorted({name for row in rows for name in row})
    nested_columns = [name for field in _NESTED_FIELDS for name in names if name.startswith(f"{field}.")]
    return ["task", "seed", *_SCALAR_FIELDS, "assists", *nested_columns], rows


def _flatten_values(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten_values(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def load_results(*directories: Path | str) -> "pandas.DataFrame":
    """Return one row for each episode of the evals or sweeps in `directories`.

    The columns are those of `episodes.csv`, and `variant`, `directory` and `success`. `success` is 1 or 0,
    and NaN for an episode without a verdict, so that its mean is a success rate.

    Raises:
        InputError: A directory holds neither an eval nor a sweep, or a result is damaged.
    """
    import pandas

    columns, rows = dict.fromkeys(("variant", "task", "seed", "success")), []
    for label, store in open_evals(*map(Path, directories)).items():
        results = store.load_results()
        names, episode_rows = tabulate_episodes(store.manifest.settings, results)
        columns |= dict.fromkeys(names)
        scored_tasks = {task.name for task in store.manifest.tasks if task.scored}
        for row, (key, result) in zip(episode_rows, results.items(), strict=True):
            success = _get_success(result) if key.task in scored_tasks else None
            rows.append(
                row
                | {"variant": label, "success": success, "directory": str(store.get_episode_directory(key))}
            )
    frame = pandas.DataFrame(rows, columns=[*columns, "directory"])
    return frame.astype(dict.fromkeys(("success", "progress", "cost_usd"), float))


def _get_success(result: Result) -> float | None:
    return float(result.outcome == "success") if has_verdict(result) else None
