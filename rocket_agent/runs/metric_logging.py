"""Sends scalar metrics to TensorBoard or Weights & Biases, which are optional extras."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError, ServiceError, make_unknown_name_error

MetricLogger: TypeAlias = Callable[[Mapping[str, float], int], None]  # values by name, and their step


@contextmanager
def _open_tensorboard(directory: Path, config: Mapping[str, Any]) -> Iterator[MetricLogger]:
    from tensorboard.summary import Writer

    def log_metrics(values: Mapping[str, float], step: int) -> None:
        for name, value in values.items():
            writer.add_scalar(name, value, step)
        writer.flush()

    with closing(Writer(str(directory / "tensorboard"))) as writer:
        yield log_metrics


@contextmanager
def _open_wandb(directory: Path, config: Mapping[str, Any]) -> Iterator[MetricLogger]:
    import wandb

    # By default it uploads the command line and the console, which may hold a key.
    settings = wandb.Settings(console="off", x_disable_meta=True, quiet=True)
    try:
        run = wandb.init(dir=directory, name=directory.name, config=dict(config), settings=settings)
    except wandb.Error as error:
        raise ServiceError(f"Cannot start Weights & Biases: {error}") from error
    with run:
        run.define_metric("*", step_metric="step")  # its own step must not decrease, as a new phase's does
        yield lambda values, step: run.log({**values, "step": step})


_BACKENDS = {"tensorboard": _open_tensorboard, "wandb": _open_wandb}


def parse_backends(text: str | None) -> list[str]:
    """Return the comma-separated names in `text`. Raises `InputError` if one is unknown or not installed."""
    names = list(dict.fromkeys(name.strip().lower() for name in text.split(","))) if text else []
    for name in names:
        if name not in _BACKENDS:
            raise make_unknown_name_error("logger", name, _BACKENDS)
        if not find_spec(name):
            raise InputError(f"{name} is not installed. Install this project with its `{name}` extra.")
    return names


@contextmanager
def open_metric_logger(
    backends: list[str], directory: Path, config: Mapping[str, Any]
) -> Iterator[MetricLogger]:
    """Yield a logger for all of `backends`, which write under `directory`. `config` is redacted."""

    def log_metrics(values: Mapping[str, float], step: int) -> None:
        for logger in loggers:
            logger(values, step)

    with ExitStack() as stack:
        loggers = [
            stack.enter_context(_BACKENDS[name](directory, redact_secrets(config))) for name in backends
        ]
        yield log_metrics
