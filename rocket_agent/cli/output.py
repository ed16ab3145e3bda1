"""Console output and exit statuses of the commands."""

import json
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from enum import IntEnum
from functools import wraps
from typing import Any, NoReturn, TextIO

import typer
from pydantic import BaseModel
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError, PlanningError, ServiceError, is_keyboard_interrupt

_ESCAPE_REPLACEMENTS = str.maketrans(
    dict.fromkeys(["\x1b", *map(chr, range(0x80, 0xA0))], "\N{REPLACEMENT CHARACTER}")
)


class _Console(Console):
    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        """Replace escape characters in text, which Rich would otherwise pass on to the terminal."""
        for segment in super().render(renderable, options):
            yield (
                segment
                if segment.control
                else segment._replace(text=segment.text.translate(_ESCAPE_REPLACEMENTS))
            )


# Markup is off so that text from users and models prints as it is. Colour comes from `Text` and `style=`.
console = _Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = _Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

_json_stream: ContextVar[TextIO | None] = ContextVar("json_stream", default=None)


class Status(IntEnum):
    DONE = 0
    NOT_REACHED = 1
    BAD_INPUT = 2
    SERVICE_FAILED = 3
    INTERRUPTED = 130


@contextmanager
def reserve_stdout_for_json() -> Iterator[None]:
    """Reserve standard output for `print_json`, and redirect all other output to stderr."""
    token = _json_stream.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_stream.reset(token)


def print_json(value: BaseModel | Mapping[str, Any]) -> None:
    """Print `value` as the single JSON object of a command that was given `--json`."""
    text = value.model_dump_json() if isinstance(value, BaseModel) else json.dumps(value)
    print(text, file=_json_stream.get(), flush=True)


def exit_with_error(message: str, status: Status) -> NoReturn:
    """Print `message`, with `--json` also as `{"error": message}`, and exit with `status`."""
    message = redact_secrets(message)
    stderr.print(Text.assemble(("Error: ", "bold red"), message))
    if _json_stream.get():
        print_json({"error": message})
    raise typer.Exit(status)


def print_traceback(error: BaseException) -> None:
    """Print the traceback of `error` to stderr, with secrets redacted."""
    stderr.print(redact_secrets("".join(traceback.format_exception(error))), end="")


def handle_command_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` so that an error becomes a message and a status, with a traceback if unexpected."""

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        try:
            command(**arguments)
        except typer.Exit:
            raise
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            _exit_with_exception(error)

    return run_command


def _exit_with_exception(error: BaseException) -> NoReturn:
    if is_keyboard_interrupt(error):
        exit_with_error("Interrupted.", Status.INTERRUPTED)
    match error:
        case InputError():
            exit_with_error(str(error), Status.BAD_INPUT)
        case PlanningError():
            exit_with_error(str(error), Status.NOT_REACHED)
        case ServiceError() | OSError():
            exit_with_error(str(error), Status.SERVICE_FAILED)
    print_traceback(error)  # Python's default status, 1, would mean that the goal was not reached
    exit_with_error(f"{type(error).__name__}: {error}", Status.SERVICE_FAILED)
