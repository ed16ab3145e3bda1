"""A comparison as a table, in Markdown, LaTeX or CSV. Names from users stay text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from rocket_agent.evals.analysis.summaries import EvalSummary, SharedEpisodes

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these would be arguments of a preceding `\\`
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "−": "$-$"}
)


class Table(NamedTuple):
    """Text cells, with one column for each eval."""

    header: list[str]
    sections: list[list[list[str]]]  # of rows: the tasks, any groups, and the totals
    caption: str


def build_table(shared: SharedEpisodes) -> Table:
    """Return the table of `shared`."""
    labels, overall = list(shared.overall), list(shared.overall.values())
    sections = [
        [[name + suffix, *map(_format_rate, row.values())] for name, row in rows.items()]
        for rows, suffix in ((shared.tasks, ""), (shared.groups, " (group)"))  # one name may be both
        if rows
    ]
    totals: dict[str, Callable[[EvalSummary], Any]] = {
        "Mean success": lambda each: f"{each.rate:.2f}",
        "95% interval": lambda each: "[{:.2f}, {:.2f}]".format(*each.interval),
        "Paired difference": lambda each: each.difference and _format_signed(each.difference.difference),
        "Its 95% interval": lambda each: (
            each.difference and _format_signed_interval(*each.difference.interval)
        ),
        "p": lambda each: each.difference and _format_p_value(each.difference.p_value),
        "Mean progress": lambda each: each.progress is not None and f"{each.progress:.2f}",
        "Dollars per episode": lambda each: "unknown" if each.cost_usd is None else f"{each.cost_usd:.4f}",
    }
    if all(each.cost_usd == 0 for each in overall):
        del totals["Dollars per episode"]
    total_rows = [
        [name, *(format_cell(each) or "" for each in overall)] for name, format_cell in totals.items()
    ]
    caption = [f"Success rates on {overall[0].episodes:,} shared episodes."]
    if len(labels) > 1:
        caption.append(f"Differences are from {labels[0]}, with McNemar's exact test.")
        if len({row[labels[0]].episodes for row in shared.tasks.values()}) > 1:
            caption.append("Means weight tasks equally, and differences weight episodes equally.")
    sections.append([row for row in total_rows if any(row[1:])])
    return Table(["Task", *labels], sections, " ".join([*caption, *shared.notes]))


def _format_rate(summary: EvalSummary) -> str:
    return f"{summary.rate:.2f} ({summary.successes}/{summary.episodes})"


def _format_signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")


def _format_signed_interval(low: float, high: float) -> str:
    return f"[{_format_signed(low)}, {_format_signed(high)}]"


def _format_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_markdown(shared: SharedEpisodes) -> str:
    """Return the table of `shared` in GitHub's Markdown, followed by its caption."""

    def escape_text(text: str) -> str:
        return re.sub(r"[\\`*_|<>&$~#]|](?=[(\[:])", r"\\\g<0>", " ".join(text.split()))

    header, sections, caption = build_table(shared)
    rows = [header, *(row for section in sections for row in section)]
    lines = [f"| {' | '.join(map(escape_text, row))} |" for row in rows]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1))
    return "\n".join([*lines, "", escape_text(caption), ""])


def format_latex(shared: SharedEpisodes) -> str:
    """Return the table of `shared` as a LaTeX `table`. It uses the rules of booktabs if that is loaded."""

    def escape_text(text: str) -> str:
        # pdfLaTeX has no glyphs for most characters beyond Latin-1, so those are written as code points.
        text = re.sub(
            r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ−]", lambda match: f"<U+{ord(match[0]):04X}>", " ".join(text.split())
        )
        return text.translate(_LATEX_ESCAPES)

    def format_rows(rows: Iterable[Sequence[str]]) -> str:
        return "\n".join(f"{' & '.join(map(escape_text, row))} \\\\" for row in rows)

    header, sections, caption = build_table(shared)
    lines = [
        r"\begin{table}",
        "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
        r"\centering",
        rf"\caption{{{escape_text(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        "\n\\midrule\n".join(map(format_rows, [[header], *sections])),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def format_comparison_csv(shared: SharedEpisodes) -> str:
    """Return one row of numbers for each eval on each task, on each group and on all."""
    header = ["eval", "level", "name", "successes", "episodes", "rate", "low", "high", "progress", "cost_usd"]
    header += ["difference", "difference_low", "difference_high", "p_value"]
    levels = {"task": shared.tasks, "group": shared.groups, "all": {"": shared.overall}}
    rows = (
        [
            *(label, level, name, each.successes, each.episodes, each.rate, *each.interval),
            *(each.progress, each.cost_usd),
            *(
                (paired.difference, *paired.interval, paired.p_value)
                if (paired := each.difference)
                else [None] * 4
            ),
        ]
        for level, summaries in levels.items()
        for name, summary_by_label in summaries.items()
        for label, each in summary_by_label.items()
    )
    return format_csv(header, rows)


def format_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return `header` and `rows` as CSV in which no text is a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_escape_formula, row) for row in (header, *rows))
    return text.getvalue()


def _escape_formula(cell: Any) -> Any:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


# The file suffix and the function of each value of `compare --format`.
FORMATS = {
    "markdown": (".md", format_markdown),
    "latex": (".tex", format_latex),
    "csv": (".csv", format_comparison_csv),
}
