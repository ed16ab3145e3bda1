"""Terminal output shared by `run`, `resume` and `fork`: live progress, approval prompts and the summary."""

import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeAlias

import typer
from rich.text import Text

from rocket_agent.cli.output import Status, console, print_json, print_traceback, stderr
from rocket_agent.cli.startup import resume_garbage_collection
from rocket_agent.config.redaction import redact_strings
from rocket_agent.errors import InputError, ServiceError, is_keyboard_interrupt
from rocket_agent.runs.result import Outcome, Result

if TYPE_CHECKING:
    from rocket_agent.graphs.agent import Agent
    from rocket_agent.graphs.runtime.run_hooks import RunOptions

RunDirectoryArgument: TypeAlias = Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")]
OutOption: TypeAlias = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A new or empty run directory. The default is under runs/.")
]
MaxTicksOption: TypeAlias = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Override the task's tick limit.")
]
YesFlag: TypeAlias = Annotated[bool, typer.Option("--yes", help="Approve every step that requires approval.")]

_STATUS_AND_COLOUR_BY_OUTCOME: dict[Outcome, tuple[Status, str]] = {
    "success": (Status.DONE, "green"),
    "unverified": (Status.DONE, "yellow"),
    "failure": (Status.NOT_REACHED, "red"),
    "timeout": (Status.NOT_REACHED, "red"),
    "error": (Status.SERVICE_FAILED, "red"),
}


def play_and_exit(
    agent: "Agent", play: Callable[..., Result], directory: Path, approve_all: bool, as_json: bool
) -> NoReturn:
    """Call `play` with the terminal's callbacks, print the result, and exit with its status.

    Args:
        agent: Closed when `play` returns.
        play: `agent.run`, `agent.resume` or `agent.fork`, with its positional arguments bound.
        directory: The run directory.
        approve_all: Whether to approve steps without prompting.
        as_json: Whether to print the result as JSON.
    """
    from rocket_agent.runs.recorder import SETTINGS_FILE, read_run

    event_names: set[str] = set()
    try:
        with _display_live_progress(approve_all, event_names) as callbacks, agent:
            result = play(**callbacks)
    except InputError:
        raise
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        has_crashed = "end" in event_names and not (
            isinstance(error, ServiceError) or is_keyboard_interrupt(error)
        )
        if not (has_crashed and (stored_result := read_run(directory).result)):
            if (directory / SETTINGS_FILE).exists():
                stderr.print(f"To resume: {_format_resume_command(directory)}")
            raise
        print_traceback(error)  # a part raised during the episode, which was recorded as an error
        result = stored_result
    result = result.redact_secrets()
    if as_json:
        print_json(result)
    else:
        _print_summary(result, directory)
    raise typer.Exit(_STATUS_AND_COLOUR_BY_OUTCOME[result.outcome][0])


@contextmanager
def _display_live_progress(approve_all: bool, event_names: set[str]) -> Iterator["RunOptions"]:
    """Yield callbacks that print each step and add each event's name to `event_names`."""
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.prompt import Confirm
    from rich.spinner import Spinner
    from rich.table import Table

    last_caption = ""

    def update_progress(tick: int, max_ticks: int, caption: str, inventory: Mapping[str, int]) -> None:
        nonlocal last_caption
        resume_garbage_collection()
        if caption and caption != last_caption:
            last_caption = caption
            stderr.print(Text.assemble((f"{tick:>6}  ", "dim"), redact_strings(caption)))
        row = Table.grid(padding=(0, 2))
        row.add_row(
            f"{tick:>6}/{max_ticks}", ProgressBar(max_ticks, tick, width=24), _format_inventory(inventory)
        )
        live.update(row)

    def print_event(event: Mapping[str, Any]) -> None:
        event_names.add(event["event"])
        if event["event"] == "resume":
            stderr.print(f"Continuing from the checkpoint at tick {event['tick']:,}.")
        if event["event"] == "task_step" and event["step"] != "goal":
            message = ": ".join(filter(None, [f"{event['step']} {event['status']}", event.get("reason")]))
            stderr.print(Text.assemble((f"{event['tick']:>6}  ", "dim"), (message, "bold")))

    def prompt_for_approval(question: str) -> bool | None:
        live.stop()
        try:
            return Confirm.ask(Text(redact_strings(question)), console=stderr)
        except EOFError:  # Ctrl-D leaves the run paused
            return None
        finally:
            live.start()

    approve = (
        (lambda question: True)
        if approve_all
        else prompt_for_approval
        if sys.stdin and sys.stdin.isatty()
        else None
    )
    spinner = Spinner("dots", "Loading the world and the models")
    with Live(spinner, console=stderr, transient=True, redirect_stdout=stderr.is_terminal) as live:
        yield {"on_progress": update_progress, "on_event": print_event, "approve": approve}


def _print_summary(result: Result, directory: Path) -> None:
    _, colour = _STATUS_AND_COLOUR_BY_OUTCOME[result.outcome]
    console.print(Text.assemble((result.outcome.capitalize(), f"bold {colour}"), f": {result.goal}"))
    resume_summary = f"at tick {result.resumed_at or 0:,}. {result.recovery}".strip()
    tick_rate = f" ({result.ticks / result.seconds:.1f} a second)" if result.seconds else ""
    parts = ", ".join(f"{kind} {name}" for kind, name in result.parts.items())
    rows = {
        "reason": result.reason,
        "ticks": f"{result.ticks:,} in {result.seconds:.1f} s{tick_rate}, seed {result.seed}",
        "progress": "" if result.progress in (None, 1) else f"{result.progress:.2f}",
        "cost": f"${result.cost_usd:.4f}" if result.cost_usd else "",
        "resumed": "" if result.resumed_at is None else resume_summary,
        "inventory": _format_inventory(result.inventory),
        "parts": parts + (" (privileged: acted on ground truth)" if result.privileged else ""),
        "directory": str(directory),
        "next": "" if result.final else _format_resume_command(directory),
    }
    for label, value in rows.items():
        if value:
            console.print(Text.assemble((f"  {label:<11}", "dim"), value))


def _format_resume_command(directory: Path) -> str:
    return f"rocket-agent resume {shlex.quote(str(directory))}"


def _format_inventory(inventory: Mapping[str, int]) -> str:
    return ", ".join(f"{quantity} {item}" for item, quantity in inventory.items()) or "empty"
