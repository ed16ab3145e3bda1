"""Prints the scores of `eval` and `report` in the terminal."""

from typing import TYPE_CHECKING, Any

from rich import box
from rich.table import Table
from rich.text import Text

from rocket_agent.cli.output import console

if TYPE_CHECKING:
    from rocket_agent.evals.scores import GroupScore, Scores, TaskScore
    from rocket_agent.evals.sweep_scores import SweepScores


def create_table(*headings: str) -> Table:
    """Return an empty table with the columns `headings`. All but the first are right-aligned."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(Text(heading), justify="right" if index else "left", overflow="fold")
    return table


def print_table(table: Table) -> None:
    """Print `table` at its full width, so that no number is truncated or wrapped."""
    table.width = console.measure(table, options=console.options.update_width(1000)).maximum
    console.print(table, crop=False, width=table.width)


def print_scores(scores: "Scores") -> None:
    """Print the parts, the table of tasks and the caveats of `scores`."""
    from rocket_agent.evals.store import format_assists

    parts = ", ".join(f"{kind} {name}" for kind, name in scores.parts.items())
    parts += f", assists {format_assists(scores.assists)}"
    console.print(Text.assemble((scores.suite, "bold"), f", seeds {scores.seeds or 'none'}: {parts}"))
    if scores.privileged:
        console.print("Privileged: it acted on ground truth.", style="yellow")
    for protocol in set(scores.protocols) - {"standard"}:
        console.print(f"Another protocol: {protocol}.", style="yellow")
    if scores.protocol_notice:
        console.print(scores.protocol_notice, style="yellow")

    labels = list(dict.fromkeys(label for task in scores.tasks.values() for label in task.published))
    table = create_table(
        "task", "successes", "rate", "95% interval", "errors", "median ticks", *["published*"][: len(labels)]
    )

    def format_published(score: "Scores | TaskScore") -> list[str]:
        rates = [f"{score.published[label]:.2f}" if label in score.published else "-" for label in labels]
        return [" / ".join(rates)] if labels else []

    for name, task in scores.tasks.items():
        success_text = f"{task.successes}/{task.evaluated_count}" if task.scored else "unscored"
        ticks = "" if task.median_ticks is None else f"{task.median_ticks:,.0f}"
        table.add_row(
            Text(name),
            success_text,
            *_format_rate(task),
            str(task.errors or ""),
            ticks,
            *format_published(task),
        )
    table.add_row(
        "mean",
        "",
        *_format_rate(scores),
        str(scores.errors or ""),
        "",
        *format_published(scores),
        style="bold",
    )
    print_table(table)
    if labels:
        console.print(f"* Measured in Minecraft: {' / '.join(labels)}.", style="dim")
    if scores.groups:
        _print_groups(scores.groups)
    for caveat in scores.caveats:
        console.print(caveat, style="dim")
    for name, task in scores.tasks.items():
        for caveat in task.caveats:
            console.print(f"{name}: {caveat}", style="dim")


def _print_groups(groups: "dict[str, GroupScore]") -> None:
    labels = list(dict.fromkeys(label for group in groups.values() for label in group.published))
    table = create_table("group", "tasks", "rate", "95% interval", *(f"{label}*" for label in labels))
    for name, group in groups.items():
        published = (f"{group.published[label]:.2f}" if label in group.published else "-" for label in labels)
        table.add_row(Text(name), f"{len(group.tasks)}/{group.task_count}", *_format_rate(group), *published)
    print_table(table)
    if labels:
        console.print("* Measured in Minecraft.", style="dim")


def print_sweep(sweep: "SweepScores") -> None:
    """Print one row for each variant of `sweep`, and the tasks excluded from the rates."""
    table = create_table("variant", "episodes", "rate", "95% interval", "errors", "world")
    for label, scores in sweep.variants.items():
        world = scores.parts["world"] + (", privileged" if scores.privileged else "")
        table.add_row(
            Text(label), str(scores.runs), *_format_rate(scores), str(scores.errors or ""), Text(world)
        )
    print_table(table)
    for name, reason in sweep.left_out.items():
        console.print(f"Left out of the rates, {name}: {reason}.", style="yellow")


def serialize_sweep(sweep: "SweepScores") -> dict[str, Any]:
    """Return `sweep` as JSON: a single eval's keys over all variants, and each variant under `variants`."""
    variants = sweep.variants
    serialized = {label: scores.model_dump(mode="json") for label, scores in variants.items()}
    parts: dict[str, dict[str, None]] = {}
    for scores in variants.values():
        for kind, name in scores.parts.items():
            parts.setdefault(kind, {})[name] = None
    return {
        "tasks": {
            f"{name} [{label}]": task
            for label in serialized
            for name, task in serialized[label]["tasks"].items()
        },
        "parts": {kind: ",".join(names) for kind, names in parts.items()},
        "privileged": any(scores.privileged for scores in variants.values()),
        "variants": serialized,
        "shared_episodes": sweep.shared_episode_count,
        "left_out": sweep.left_out,
    }


def _format_rate(score: "GroupScore | Scores | TaskScore") -> tuple[str, str]:
    if score.rate is None or score.interval is None:
        return "", ""
    return f"{score.rate:.2f}", f"{score.interval[0]:.2f}–{score.interval[1]:.2f}"
