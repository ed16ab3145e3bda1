"""`rocket-agent studio`: a local page for watching, steering and reviewing runs."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rocket_agent.cli.options import add_settings_flags
from rocket_agent.cli.output import Status, console, stderr
from rocket_agent.errors import InputError
from rocket_agent.runs.files import RUNS_DIRECTORY
from rocket_agent.settings import Settings

_REQUIRED_PACKAGES = ("fastapi", "uvicorn", "websockets")
_EXAMPLES_DIRECTORY = Path("examples")


@add_settings_flags()
def studio(
    settings: Settings,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 selects a free port.")] = 8765,
    runs: Annotated[
        Path, typer.Option(metavar="DIR", help="The directory in which runs are stored and listed.")
    ] = RUNS_DIRECTORY,
    tasks: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="A directory of tasks to offer, by default examples/. May be repeated."
        ),
    ] = None,
) -> None:
    """Serve a local page to watch runs, point for the policy, and review or fork past runs."""
    if missing := [name for name in _REQUIRED_PACKAGES if not find_spec(name)]:
        raise InputError(f'The studio needs {", ".join(missing)}. Run: pip install "rocket-agent[studio]"')

    from rocket_agent.studio.catalog import Catalog
    from rocket_agent.studio.run_store import RunStore
    from rocket_agent.studio.server import Server
    from rocket_agent.studio.session import Session

    catalog = Catalog(settings, tasks or filter(Path.is_dir, [_EXAMPLES_DIRECTORY]))
    session = Session(RunStore(runs), catalog)
    server = Server(session, port)
    console.print(f"The studio is at {server.url} (Ctrl-C stops it)")
    with suppress(KeyboardInterrupt):
        server.run(server.sockets)
    if (run := session.close()) and run.directory.exists():
        stderr.print(f"The run in {run.directory} is stopped, and can be resumed.")
    raise typer.Exit(Status.INTERRUPTED)
