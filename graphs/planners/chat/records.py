"""The stored model calls of a run's planner, from which the run can be replayed."""

import json
from pathlib import Path
from typing import Literal

from langchain_core.messages import AIMessage
from pydantic import BaseModel, ValidationError

from rocket_agent.config.redaction import redact_strings
from rocket_agent.errors import InputError
from rocket_agent.runs.files import format_validation_error, translate_write_errors

PLANNER_CALLS_FILE = "planner_calls.jsonl"
MAX_BYTES = 100_000_000


class CallRecord(BaseModel):
    """One line of `PLANNER_CALLS_FILE`: a request, and its reply or error."""

    format: Literal[1] = 1
    purpose: str  # "plan" or "search"
    request: list[str]  # each message's role and text, without its images
    reply: AIMessage | None = None
    error: str | None = None  # set if there is no reply
    model: str | None = None  # as the server reported it
    input_tokens: int = 0
    cached_input_tokens: int = 0  # those of `input_tokens` that the server read from its cache
    output_tokens: int = 0
    estimated: bool = False  # the server did not count the tokens
    seconds: float = 0.0

    def append_to_directory(self, directory: Path) -> None:
        """Append this record, without secrets, to `PLANNER_CALLS_FILE` in `directory`."""
        with (
            translate_write_errors(path := directory / PLANNER_CALLS_FILE),
            path.open("a", encoding="utf-8") as file,
        ):
            print(json.dumps(redact_strings(self.model_dump(mode="json"))), file=file)


def read_records(path: Path) -> list[CallRecord]:
    """Return the records in `path`, which is a run directory or a records file.

    Raises:
        InputError: The file is unreadable, exceeds `MAX_BYTES`, or has an invalid line.
    """
    path = path.expanduser()
    if path.is_dir():
        path /= PLANNER_CALLS_FILE
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large to replay: the limit is {MAX_BYTES:,} bytes.")
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot replay {path}: {error}") from None
    records = []
    for number, line in enumerate(lines, start=1):
        try:
            records += [CallRecord.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            if number == len(lines) and records:  # truncated by a kill or a full disk
                break
            cause = format_validation_error(error)
            raise InputError(f"{path}, line {number}, is not a record of a call ({cause}).") from None
    return records
