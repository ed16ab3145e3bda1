"""`rocket-agent point`: run a localizer on one image."""

from pathlib import Path
from typing import Annotated

import typer

from rocket_agent.cli.options import JsonFlag, add_settings_flags
from rocket_agent.cli.output import console, print_json
from rocket_agent.errors import InputError
from rocket_agent.settings import Settings


@add_settings_flags("localizer")
def point(
    image: Annotated[Path, typer.Argument(help="An image, such as a PNG or JPEG.")],
    text: Annotated[str, typer.Argument(help='The target description, such as "oak log".')],
    settings: Settings,
    as_json: JsonFlag = False,
) -> None:
    """Locate a target in an image, and print the candidate points as X,Y, best first."""
    from rocket_agent.parts.validation import validate_points
    from rocket_agent.runs.images import read_image

    if not text.strip():
        raise InputError('The description is empty. Specify a target, such as "oak log".')
    frame = read_image(image)
    localizer = settings.build_unprivileged_part("localizer")
    points = validate_points(localizer.locate(frame, text), frame)
    if as_json:
        print_json({"points": points})
    else:
        console.print("\n".join(f"{x},{y}" for x, y in points) or "Unseen.")
