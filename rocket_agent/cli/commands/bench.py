"""`rocket-agent bench`: the speed of each stage, beside its peer and its target."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from rocket_agent.cli.options import JsonFlag
from rocket_agent.cli.output import console, print_json, stderr

if TYPE_CHECKING:
    from rocket_agent.evals.bench.metrics import Metric

VERDICTS = {True: ("met", "green"), False: ("missed", "bold red"), None: ("", "")}


def bench(
    rows: Annotated[
        list[str] | None,
        typer.Argument(
            help="By default tracker, policy, world, loop and startup. Also memory, tunnel, eval and large."
        ),
    ] = None,
    footage: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Clips with reference masks, listed in tracks.json.")
    ] = None,
    apart: Annotated[
        list[str] | None, typer.Option(metavar="TRACK", help="Leave a track out of the footage's mean.")
    ] = None,
    checkpoint: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="A policy to time in place of the released ones."),
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="For the models and their peers.")] = "cpu",
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Another checkout, with its own .venv, to compare with."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Time each stage and its peer on this machine, which should be otherwise idle."""
    from rocket_agent.evals.bench import runner
    from rocket_agent.evals.bench.metrics import BenchOptions

    selected_rows = runner.select_rows(rows or ())
    baseline_python = runner.find_baseline_python(baseline) if baseline else None
    options = BenchOptions(footage, tuple(apart or ()), tuple(checkpoint or ()), device)
    hardware = runner.describe_hardware(device)
    console.print(", ".join(f"{name} {value}" for name, value in hardware.items()))
    report = {}
    for row in selected_rows:
        with stderr.status(f"Measuring the {row} row"):
            metrics = runner.measure_row(row, options)
            if baseline_python:
                metrics = runner.add_baseline(metrics, row, options, baseline_python)
        for metric in metrics:
            console.print(_format_metric(metric, has_baseline=baseline is not None))
        report[row] = [metric.model_dump() for metric in metrics]
    if as_json:
        print_json({"format": 1, "hardware": hardware, "rows": report})


def _format_metric(metric: "Metric", has_baseline: bool) -> Text:
    value = "not measured" if metric.value is None else f"{metric.value:.3g} {metric.unit}"
    comparison = "" if metric.baseline is None else f"baseline {metric.baseline:.3g}"
    if metric.speedup is not None:
        comparison += f" ({metric.speedup:.1f}× speed)"
    bounds = {"≥": metric.at_least, "<": metric.under}
    target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
    verdict, colour = VERDICTS[metric.met]
    return Text.assemble(
        f"{metric.name:<35} ",
        (f"{value:<14}", "bold"),
        f"{comparison:<29}" if has_baseline else "",
        f"{target:<8}",
        (f"{verdict:<8}", colour),
        (metric.detail, "dim"),
    )
