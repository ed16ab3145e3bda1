"""The player's timing, camera and movement parameters. A snapshot stores them, to replay as it ran."""

from typing import NamedTuple

from rocket_agent.game import (
    EYE_HEIGHT,
    FIELD_OF_VIEW,
    SERVER_DELAY,
    SNEAKING_EYE_HEIGHT,
    SPRINTING_FIELD_OF_VIEW,
)

MAX_SERVER_DELAY = 8


class Mechanics(NamedTuple):
    """The defaults are Minecraft's. The field names are stored in snapshots."""

    server_delay: int = SERVER_DELAY
    sneaking_eye_height: float = SNEAKING_EYE_HEIGHT
    sprinting_field_of_view: float = SPRINTING_FIELD_OF_VIEW
    step_height: float = 0.6  # blocks that the player climbs without a jump


MINECRAFT_MECHANICS = Mechanics()
# The values of a snapshot that stores none, which 0.1.0 wrote.
UNVERSIONED_MECHANICS = Mechanics(
    server_delay=0, sneaking_eye_height=EYE_HEIGHT, sprinting_field_of_view=FIELD_OF_VIEW, step_height=0.0
)
