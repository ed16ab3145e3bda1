"""`rocket-agent setup`: install a Minecraft simulator."""

from typing import Annotated

import typer

from rocket_agent.cli.output import console
from rocket_agent.errors import make_unknown_name_error


def setup(
    simulator: Annotated[str, typer.Argument(help="minestudio or minerl.")],
    client_only: Annotated[
        bool,
        typer.Option(
            "--client-only",
            help="Skip the Java engine. The client alone is enough for the tests, and for world.port.",
        ),
    ] = False,
    source: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Install this checkout or wheel, not the pinned release."),
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="The base Python interpreter: 3.10, 3.11 or 3.12.")
    ] = None,
) -> None:
    """Install a Minecraft simulator in a separate Python environment.

    It is installed in rocket-agent/SIMULATOR under $XDG_CACHE_HOME or ~/.cache. Repeating the command skips
    the completed steps. The tests need `rocket-agent setup minestudio --client-only`: 500 MB, without torch.
    """
    from rocket_agent.worlds.minecraft.install import install_simulator
    from rocket_agent.worlds.minecraft.simulators import SIMULATORS

    if (selected_simulator := SIMULATORS.get(simulator.strip().lower())) is None:
        raise make_unknown_name_error("simulator", simulator, SIMULATORS)
    install_simulator(
        selected_simulator, engine=not client_only, source=source, python=python, log=console.print
    )
    installed = f"{selected_simulator.title}'s client" if client_only else selected_simulator.title
    console.print(f"{installed} is installed in {selected_simulator.directory}")
    for dependency in selected_simulator.find_missing_dependencies(engine=not client_only):
        console.print(str(dependency), style="yellow")
