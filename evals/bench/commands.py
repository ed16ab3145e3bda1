"""Rows that time whole `rocket-agent` processes, in this checkout or in a baseline."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rocket_agent.errors import ServiceError
from rocket_agent.evals.bench.metrics import BenchOptions, Metric
from rocket_agent.scene import FIRST_REPORT_SEED

START_COUNT = 3
TUNNEL_TASK = "goal: diamond\nscene:\n  inventory: {iron_pickaxe: 1}\nmax_ticks: 3000\n"
EVAL_SEEDS = f"{FIRST_REPORT_SEED}..{FIRST_REPORT_SEED + 1}"


class CommandResult(NamedTuple):
    stdout: str
    seconds: float


def run_command(python: Path, *arguments: str | Path) -> CommandResult:
    """Run `rocket-agent` with `arguments` in the environment of `python`.

    Raise `ServiceError` if it fails.
    """
    start_time = time.perf_counter()
    process = subprocess.run(
        [python, "-P", "-m", "rocket_agent.cli", *arguments], capture_output=True, text=True
    )
    if process.returncode not in (0, 1) or "Traceback" in process.stderr:  # 1: the goal was not reached
        raise ServiceError(f"`rocket-agent {arguments[0]}` failed under {python}: {process.stderr.strip()}")
    return CommandResult(process.stdout, time.perf_counter() - start_time)


def measure_startup(options: BenchOptions) -> Iterator[Metric]:
    """Time two commands that load no model, and a `run` of one tick once its caches are filled."""
    for arguments in (["--help"], ["plan", "diamond"]):
        seconds = median(run_command(options.python, *arguments).seconds for _ in range(START_COUNT))
        yield Metric(name=" ".join(arguments), value=seconds, unit="s", under=1)
    _, *warm_seconds = (_time_first_tick(options) for _ in range(1 + START_COUNT))
    detail = "a whole process that plays one tick"
    yield Metric(
        name="First tick of a warm run", value=median(warm_seconds), unit="s", under=8, detail=detail
    )


def measure_tunnel(options: BenchOptions) -> Iterator[Metric]:
    """Time the default stack digging for a diamond, without video."""
    _time_first_tick(options)
    with TemporaryDirectory() as directory:
        (task := Path(directory, "tunnel.yaml")).write_text(TUNNEL_TASK)
        arguments = "--seed", str(FIRST_REPORT_SEED), "--no-video", "--json", "--out", Path(directory, "run")
        result = json.loads(
            run_command(options.python, "run", task, *arguments, *_build_device_arguments(options)).stdout
        )
    speed, detail = result["ticks"] / result["seconds"], f"{result['ticks']:,} ticks"
    yield Metric(name="Tunnelling, no video", value=speed, unit="ticks/s", detail=detail)


def measure_eval(options: BenchOptions) -> Iterator[Metric]:
    """Time `eval long-horizon` on EVAL_SEEDS, with otherwise default options."""
    _time_first_tick(options)
    with TemporaryDirectory() as directory:
        arguments = "--seeds", EVAL_SEEDS, "--out", Path(directory, "eval"), *_build_device_arguments(options)
        seconds = run_command(options.python, "eval", "long-horizon", *arguments).seconds
    yield Metric(name="eval long-horizon", value=seconds, unit="s", detail=f"seeds {EVAL_SEEDS}")


def _time_first_tick(options: BenchOptions) -> float:
    with TemporaryDirectory() as directory:
        arguments = "--max-ticks", "1", "--out", Path(directory, "run"), *_build_device_arguments(options)
        return run_command(options.python, "run", "wooden pickaxe", *arguments).seconds


def _build_device_arguments(options: BenchOptions) -> tuple[str, str]:
    return "--set", f"tracker.device={options.device}"
