"""Selection and execution of benchmark rows, in this checkout and in a baseline checkout."""

import json
import multiprocessing
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from rocket_agent.errors import InputError, ServiceError, make_unknown_name_error
from rocket_agent.evals.bench.commands import run_command
from rocket_agent.evals.bench.metrics import BenchOptions, Metric

ROWS = {
    "tracker": "tracking:measure_tracker",
    "policy": "policies:measure_policy",
    "world": "end_to_end:measure_world",
    "loop": "end_to_end:measure_loop",
    "startup": "commands:measure_startup",
    "memory": "end_to_end:measure_memory",
    "tunnel": "commands:measure_tunnel",
    "eval": "commands:measure_eval",
    "large": "tracking:measure_large_tracker",
}
OPTIONAL_ROWS = "memory", "tunnel", "eval", "large"  # each takes many minutes on a CPU


def select_rows(names: Sequence[str]) -> list[str]:
    """Return the rows in `names`, or all but OPTIONAL_ROWS if it is empty. Raise `InputError` for others."""
    rows = [word for name in names for word in name.lower().replace(",", " ").split()]
    for row in rows:
        if row not in ROWS:
            raise make_unknown_name_error("row", row, ROWS)
    return list(dict.fromkeys(rows)) or [row for row in ROWS if row not in OPTIONAL_ROWS]


def find_baseline_python(checkout: Path) -> Path:
    """Return the interpreter of `checkout`'s virtual environment. Raise `InputError` if it has none."""
    python = checkout.expanduser().absolute() / ".venv" / "bin" / "python"
    if not python.is_file():
        raise InputError(
            f"The baseline has no interpreter at {python}. Run `make .venv/installed` in {checkout}."
        )
    return python


def measure_row(row: str, options: BenchOptions) -> list[Metric]:
    """Measure `row` in a new process, so that it inherits no other row's imports, caches or memory."""
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            return executor.submit(_collect_metrics, row, options).result()
    except BrokenExecutor:
        raise ServiceError(f"The process that measured the {row} row died.") from None


def add_baseline(metrics: Sequence[Metric], row: str, options: BenchOptions, python: Path) -> list[Metric]:
    """Measure `row` in the environment of `python`, and return `metrics` with its values as `baseline`."""
    if ROWS[row].startswith("commands:"):
        values = {metric.name: metric.value for metric in measure_row(row, replace(options, python=python))}
    else:
        arguments = [
            f"--device={options.device}",
            *([f"--footage={options.footage}"] if options.footage else []),
        ]
        arguments += [f"--apart={name}" for name in options.excluded_tracks]
        arguments += [f"--checkpoint={source}" for source in options.checkpoints]
        report = json.loads(run_command(python, "bench", row, "--json", *arguments).stdout)
        values = {metric["name"]: metric["value"] for metric in report["rows"][row]}
    return [metric.model_copy(update={"baseline": values.get(metric.name)}) for metric in metrics]


def _collect_metrics(row: str, options: BenchOptions) -> list[Metric]:
    os.dup2(2, 1)  # peers print to standard output, which may be reserved for JSON
    measure: Callable[[BenchOptions], Iterable[Metric]] = resolve_name(f"{__package__}.{ROWS[row]}")
    return list(measure(options))


def describe_hardware(device_name: str) -> dict[str, Any]:
    """Return the processor, thread count, device, automatic precision and library versions."""
    import torch

    from rocket_agent.inference.devices import select_device, select_dtype

    device, cpuinfo = select_device(device_name), Path("/proc/cpuinfo")
    model_name = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "processor": model_name[1] if model_name else platform.processor(),
        "threads": torch.get_num_threads(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "precision": str(select_dtype("auto", device)).removeprefix("torch."),
        **{package: version(package) for package in ("torch", "transformers", "onnxruntime")},
    }
