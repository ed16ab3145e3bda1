"""Reads the runs stored under the runs directory. No name or symbolic link can reach a path outside it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.evals.sweep import SWEEP_FILE
from rocket_agent.graphs.planners.chat import records
from rocket_agent.graphs.runtime.checkpoints import list_checkpoints
from rocket_agent.runs.deferred_video import has_pending_video
from rocket_agent.runs.events import ModelCallEvent, parse_event
from rocket_agent.runs.recorder import MAP_FILE, RESULT_FILE, SETTINGS_FILE, TRACE_FILE, Run, read_run
from rocket_agent.runs.result import INTERRUPTED

MAX_LISTED_RUNS = 200
MAX_EVENTS = 20_000


class RunFilter(BaseModel):
    """Each field that is set must match. Every word of a text field must occur, in any case."""

    query: str = ""  # in the name
    goal: str = ""
    part: str = ""  # among `KIND=NAME` for all parts
    outcome: str = ""
    seed: str = ""

    def matches_summary(self, summary: dict[str, Any]) -> bool:
        """Return whether the run that `summary` describes is selected."""
        parts = " ".join(f"{kind}={name}" for kind, name in summary.get("parts", {}).items())
        texts = (self.query, summary["name"]), (self.goal, summary.get("goal", "")), (self.part, parts)
        return (
            all(word in text.lower() for words, text in texts for word in words.lower().split())
            and self.outcome in ("", summary["outcome"])
            and self.seed.strip() in ("", summary.get("seed"))
        )


class RunStore:
    """The runs under `root`. A run's name is its path relative to `root`."""

    def __init__(self, root: Path) -> None:
        try:
            root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot keep runs in {root}: {error.strerror}.") from None
        self.root = root.resolve()
        self._summaries: dict[tuple[int, str], dict[str, Any]] = {}  # by modification time and name

    def get_run_name(self, directory: Path) -> str:
        """Return `directory` as a POSIX path relative to `root`."""
        return directory.relative_to(self.root).as_posix()

    def open_run(self, name: str) -> Run:
        """Return the run `name`. Raises `InputError` if it is missing, damaged or links outside `root`."""
        directory = self.root / name
        if "\0" in name or not self._contains_path(directory) or not directory.is_dir():
            raise InputError(f"There is no run named {name!r} in the runs directory.")
        if external_links := sorted(
            path.name for path in directory.iterdir() if not self._contains_path(path)
        ):
            raise InputError(f"{name}/{external_links[0]} is a link that leads out of the runs directory.")
        return read_run(directory.resolve())

    def list_runs(self, run_filter: RunFilter) -> dict[str, Any]:
        """Return summaries of the latest runs that match `run_filter`, and the count of all matches."""
        cache = self._summaries  # the page polls, so only a directory that has changed is read again
        self._summaries = {key: cache.get(key) or self._load_summary(key[1]) for key in self._find_runs()}
        runs = sorted(
            filter(run_filter.matches_summary, self._summaries.values()),
            key=lambda each: each.get("started", ""),
            reverse=True,
        )
        return {"total": len(runs), "runs": runs[:MAX_LISTED_RUNS]}

    def load_details(self, name: str) -> dict[str, Any]:
        """Return the readable data of the run `name`, with the errors for the rest under `problems`."""
        run, problems = self.open_run(name), list[str]()
        events: list[dict[str, Any]] = []
        checkpoints = []
        with _collect_errors(problems):
            for event in _read_events(run):
                events.append(event)
        with _collect_errors(problems):
            _add_planner_calls(events, run.directory)
        with _collect_errors(problems):
            checkpoints = [checkpoint.tick for checkpoint in list_checkpoints(run.directory)]
        return _summarize_run(name, run) | {
            "stack": run.setup.settings.stack,
            "options": redact_secrets(run.setup.settings.options),
            "max_ticks": run.setup.task and run.setup.task.max_ticks,
            "default_max_ticks": run.setup.task and run.setup.task.default_max_ticks,
            "reason": run.result and ("It was stopped." if _is_interrupted(run) else run.result.reason),
            "forked_from": run.setup.forked_from and run.setup.forked_from.removeprefix(f"{self.root}/"),
            "parents": self._list_parents(run),
            "video": run.video is not None,
            "map": (run.directory / MAP_FILE).is_file(),
            "video_pending": has_pending_video(run),
            "events": events,
            "checkpoints": checkpoints,
            "problems": problems,
        }

    def _list_parents(self, run: Run) -> dict[str, str]:
        """Return the names of the eval and the sweep that contain `run`, if they are under `root`."""
        directories = {"eval": run.eval_directory}
        if run.eval_directory and (run.eval_directory.parent / SWEEP_FILE).is_file():
            directories["sweep"] = run.eval_directory.parent
        return {
            kind: self.get_run_name(path)
            for kind, path in directories.items()
            if path and self.root in path.parents
        }

    def _contains_path(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)  # `resolve` fails on a link loop

    def _find_runs(self) -> Iterator[tuple[int, str]]:
        """Yield the modification time and name of each run. Links to directories are not followed."""
        for directory, subdirectories, files in os.walk(self.root):
            is_run_directory = not {SETTINGS_FILE, TRACE_FILE, RESULT_FILE}.isdisjoint(files)
            subdirectories[:] = (
                [] if is_run_directory else [name for name in subdirectories if not name.startswith(".")]
            )
            if is_run_directory:
                with suppress(FileNotFoundError):  # an eval may be replacing it
                    yield Path(directory).stat().st_mtime_ns, self.get_run_name(Path(directory))

    def _load_summary(self, name: str) -> dict[str, Any]:
        try:
            return _summarize_run(name, self.open_run(name))
        except (InputError, OSError) as error:
            return {"name": name, "outcome": "damaged", "reason": str(error)}


def _summarize_run(name: str, run: Run) -> dict[str, Any]:
    setup, result = run.setup, run.result
    return {
        "name": name,
        "goal": redact_secrets(setup.goal),
        "seed": str(setup.seed),
        "started": setup.started.astimezone(UTC).isoformat(),
        "parts": (result or setup).parts,
        "assists": setup.settings.assists,
        "outcome": _get_outcome(run),
        "ticks": result and result.ticks,
        "resumable": not (run.eval_directory or (result and result.final)),
    }


def _get_outcome(run: Run) -> str:
    if run.result is None:
        return "unfinished"
    return "stopped" if run.result.paused or _is_interrupted(run) else run.result.outcome


def _is_interrupted(run: Run) -> bool:
    return run.result is not None and run.result.reason == INTERRUPTED


def _read_events(run: Run) -> Iterator[dict[str, Any]]:
    for line_number, event in enumerate(run.events(), 1):
        if line_number > MAX_EVENTS:
            raise InputError(f"Only the first {MAX_EVENTS:,} events of the trace are shown.")
        match event:
            case {"tick": int(tick), "event": "end", "reason": reason} if reason == INTERRUPTED:
                yield {"tick": tick, "event": "end", "outcome": "stopped"}
            case {"tick": int(), "event": str()}:
                yield event
            case _:
                raise InputError(f"{run.directory / TRACE_FILE}:{line_number} is not an event.")


def _is_planner_call(line: dict[str, Any]) -> bool:
    return isinstance(event := parse_event(line), ModelCallEvent) and event.part == "planner"


def _add_planner_calls(events: list[dict[str, Any]], directory: Path) -> None:
    """Add the prompt and reply to each planner call in `events`, from the records in `directory`."""
    if not (directory / records.PLANNER_CALLS_FILE).exists():
        return
    calls = filter(_is_planner_call, events)
    for event, record in zip(calls, records.read_records(directory), strict=False):
        event["prompt"] = "\n\n".join(record.request)
        if reply := record.reply:
            tools = (f"{call['name']}({call['args']})" for call in reply.tool_calls)
            event["reply"] = "\n".join([reply.text, *tools]).strip()


@contextmanager
def _collect_errors(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(str(error))
