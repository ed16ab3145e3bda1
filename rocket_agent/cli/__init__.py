"""The command line. Each module in `commands` defines one command: a function with the module's name."""

import os
import pkgutil
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from rocket_agent.cli import commands
from rocket_agent.cli.startup import defer_garbage_collection
from rocket_agent.cli.streams import suppress_stream_errors

if TYPE_CHECKING:
    import typer

# These spend most of their time in imports. Those that play an episode re-enable collection when it starts.
_IMPORT_BOUND_COMMANDS = {"check", "compare", "doctor", "fork", "plan", "point", "resume", "run"}


def build_app(names: Iterable[str]) -> "typer.Typer":
    """Return a Typer application with the commands in `names`."""
    import typer

    from rocket_agent.cli.output import handle_command_errors

    # Rich's tracebacks are disabled because they can print local variables, including API keys.
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def run_group_callback() -> None:
        """Hierarchical Minecraft agents after ROCKET-1: plan, point, track and act."""

    for name in names:
        command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        app.command(name)(handle_command_errors(command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in `arguments` (by default `sys.argv[1:]`), and raise `SystemExit` with its status."""
    # OpenMP threads busy-wait at barriers, which is very slow when another process uses a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    is_import_bound = True  # as `--help` is
    if arguments and arguments[0] in names:
        is_import_bound = arguments[0] in _IMPORT_BOUND_COMMANDS
        names = arguments[:1]  # skip the imports of the other commands
    try:
        with suppress_stream_errors(), defer_garbage_collection(is_import_bound):
            build_app(names)(arguments, prog_name="rocket-agent")
    except KeyboardInterrupt:  # raised during the imports, so the slow ones must be inside this block
        raise SystemExit(130) from None
