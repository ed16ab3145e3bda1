"""`rocket-agent compare`: tables and figures from any number of evals."""

import hashlib
import os
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer
from pydantic_core import to_jsonable_python
from rich.text import Text

from rocket_agent.cli.options import JsonFlag
from rocket_agent.cli.output import console, print_json, stderr
from rocket_agent.cli.scores import create_table, print_table
from rocket_agent.runs.files import RUNS_DIRECTORY

if TYPE_CHECKING:
    from rocket_agent.evals import EvalStore
    from rocket_agent.evals.analysis.summaries import SharedEpisodes
    from rocket_agent.evals.comparison import Comparison, Difference

_MAX_LISTED_SEEDS = 8


class TableFormat(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def compare(
    directories: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Evals or sweeps. The first eval is the baseline.")
    ],
    table_format: Annotated[
        TableFormat, typer.Option("--format", case_sensitive=False, help="How to print the table.")
    ] = TableFormat.TABLE,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the page, tables and figures. The default is under runs/."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare evals on the episodes that they share, and write a page, tables and figures."""
    from rocket_agent.evals import compare_evals
    from rocket_agent.evals.analysis.formats import FORMATS
    from rocket_agent.evals.analysis.summaries import summarize_evals
    from rocket_agent.evals.sweep import open_evals

    stores = open_evals(*directories)
    pair = compare_evals(*stores.values()) if len(stores) == 2 else None
    shared = summarize_evals(stores)
    if as_json:
        summaries = {field: value for field, value in shared._asdict().items() if field != "results"}
        print_json(pair or to_jsonable_python(summaries))
    elif table_format in FORMATS:
        typer.echo(FORMATS[table_format][1](shared), nl=False)
    elif pair:
        _print_pair(pair, *(store.directory for store in stores.values()))
    else:
        _print_shared_episodes(shared)
    if out or not as_json:
        page = _write_files(shared, stores, out or _get_default_directory(directories))
        stderr.print(f"Page, tables and figures: {page}")


def _get_default_directory(directories: list[Path]) -> Path:
    paths = [path.resolve() for path in directories]
    digest = hashlib.sha256(os.fsencode("\n".join(map(str, paths)))).hexdigest()[:6]
    return RUNS_DIRECTORY / "comparisons" / f"{'+'.join(path.name for path in paths)[:60]}-{digest}"


def _write_files(shared: "SharedEpisodes", stores: Mapping[str, "EvalStore"], directory: Path) -> Path:
    from rocket_agent.evals.analysis.output import write_comparison
    from rocket_agent.evals.reports import REPORT_PAGE

    links = {
        label: quote(
            Path(os.path.relpath(store.directory.resolve() / REPORT_PAGE, directory.resolve())).as_posix()
        )
        for label, store in stores.items()
    }
    return write_comparison(shared, directory, links)


def _print_shared_episodes(shared: "SharedEpisodes") -> None:
    from rocket_agent.evals.analysis.formats import build_table

    header, sections, caption = build_table(shared)
    table = create_table(*header)
    for rows in sections:
        for row in rows:
            table.add_row(*map(Text, row), style="bold" if rows is sections[-1] else None)
    print_table(table)
    console.print(caption, style="dim")


def _print_pair(comparison: "Comparison", first: Path, second: Path) -> None:
    from rocket_agent.evals.comparison import explain_omission
    from rocket_agent.evals.fingerprint import summarize_changes

    for label, directory, side, settings in (
        ("A", first, "first", comparison.first),
        ("B", second, "second", comparison.second),
    ):
        description = ", ".join(f"{name} {value}" for name, value in settings.items())
        console.print(Text.assemble((f"{label} {directory}", "bold"), f": {description}"))
        if comparison.privileged[side]:
            console.print(f"{label} is privileged: it acted on ground truth.", style="yellow")
        for protocol in comparison.protocols[side]:
            if protocol != "standard":
                console.print(f"{label} used another protocol: {protocol}.", style="yellow")
    if comparison.input_differences:
        console.print(f"From A to B, {summarize_changes(comparison.input_differences)}.", style="yellow")
    table = create_table("task", "pairs", "A", "B", "B−A", "95% interval", "p", "ticks, B−A")
    for name, difference in comparison.tasks.items():
        table.add_row(Text(name), *_format_cells(difference))
    table.add_row("all", *_format_cells(comparison.overall), style="bold")
    print_table(table)
    for name, difference in comparison.tasks.items():
        for label, seeds in (("A", difference.seeds_only_first), ("B", difference.seeds_only_second)):
            if seeds:
                console.print(f"{name}: only {label} succeeded on {_format_seed_list(seeds)}")
    for name, reason in comparison.left_out.items():
        explanation = explain_omission(reason, comparison.left_out_details.get(name))
        console.print(f"{name} is left out: {explanation}.", style="yellow")


def _format_seed_list(seeds: list[int]) -> str:
    suffix = f" and {len(seeds) - _MAX_LISTED_SEEDS} more" if len(seeds) > _MAX_LISTED_SEEDS else ""
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds[:_MAX_LISTED_SEEDS]))}{suffix}"


def _format_cells(row: "Difference") -> list[str]:
    ticks = "" if row.ticks_difference is None else f"{row.ticks_difference:+,.0f}"
    if row.ticks_interval:
        ticks += " ({:+,.0f} to {:+,.0f})".format(*row.ticks_interval)
    rates = f"{row.first:.2f}", f"{row.second:.2f}", f"{row.difference:+.2f}"
    return [str(row.pairs), *rates, "{:+.2f} to {:+.2f}".format(*row.interval), f"{row.p_value:.3f}", ticks]
