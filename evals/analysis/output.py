"""Writes a comparison's page, tables and figures to a directory."""

from pathlib import Path

from rocket_agent.errors import InputError
from rocket_agent.evals.analysis.figures import render_figures
from rocket_agent.evals.analysis.formats import FORMATS, build_table
from rocket_agent.evals.analysis.summaries import SharedEpisodes
from rocket_agent.evals.pages import render_template
from rocket_agent.runs.files import is_empty_directory, translate_write_errors, write_atomically

COMPARISON_PAGE = "comparison.html"


def write_comparison(shared: SharedEpisodes, directory: Path, links: dict[str, str]) -> Path:
    """Write the files of `shared` to `directory`, and return the page. `links` has a URL for each eval.

    Raises:
        InputError: `directory` holds something other than a comparison.
    """
    with translate_write_errors(directory):
        if not ((directory / COMPARISON_PAGE).exists() or is_empty_directory(directory)):
            raise InputError(f"{directory} is in use for something else. Choose a new or empty directory.")
        directory.mkdir(parents=True, exist_ok=True)
    figures = dict(render_figures(shared))
    tables = {f"table{suffix}": format_table(shared) for suffix, format_table in FORMATS.values()}
    page = render_template(
        COMPARISON_PAGE,
        table=build_table(shared),
        tables=tables,
        figures=figures,
        links=links,
        directory=directory.resolve().name,
    )
    files: dict[str, str | bytes] = {COMPARISON_PAGE: page, **tables, **figures}
    for name, content in files.items():
        write_atomically(directory / name, content)
    return directory / COMPARISON_PAGE
