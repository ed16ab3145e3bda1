"""Checks before a resume, which prevent a misreported result and the loss of records."""

import json
from contextlib import suppress
from itertools import islice
from typing import Any

from rocket_agent.config.redaction import is_secret, redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.runs.recorder import CHECKPOINTS_FILE, Run
from rocket_agent.runs.video import read_frames
from rocket_agent.settings import Settings

CONNECTION_OPTIONS = ("api_key_env", "base_url", "headers", "retries", "timeout")
_EVENTS_BEFORE_FIRST_SNAPSHOT = ("task_step", "end")


def check_option_changes(recorded: Settings, current: Settings) -> bool:
    """Return whether `current` differs from `recorded` in a secret or in one of `CONNECTION_OPTIONS`.

    Raises `InputError` if any other option differs, since that could change the result.
    """
    before, after = _flatten_options(recorded), _flatten_options(current)
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    for kind, option in changed:
        old, new = (options.get((kind, option), "unset") for options in (before, after))
        if (kind, option) not in after or not (option in CONNECTION_OPTIONS or is_secret(option, new)):
            raise InputError(
                f"This run's {kind}.{option} is {old}, not {new}. To change this option, fork the run."
            )
    return bool(changed)


def require_no_progress(run: Run) -> None:
    """Raise `InputError` if playing `run` again from tick 0 would discard any of its trace or video."""
    frame_count = 0
    with suppress(InputError):  # an unreadable video has no frames to lose
        frame_count = len(list(islice(read_frames(run.video), 2))) if run.video else 0
    if (
        frame_count > 1
        or (run.result is not None and run.result.ticks > 0)
        or any(event["tick"] or event["event"] not in _EVENTS_BEFORE_FIRST_SNAPSHOT for event in run.events())
    ):
        raise InputError(
            f"{run.directory / CHECKPOINTS_FILE} is missing or has no snapshot, so resuming would discard "
            "the trace and video. Restore that file, or run the task again in a new directory."
        )


def _flatten_options(settings: Settings) -> dict[tuple[str, str], Any]:
    """`--set` gives as text what a config file gives as a number, so text is parsed where it is JSON."""
    options = {}
    for kind, values in redact_secrets(settings.options).items():
        for option, value in values.items():
            options[kind, option] = value
            with suppress(TypeError, ValueError):
                options[kind, option] = json.loads(value)
    return options
