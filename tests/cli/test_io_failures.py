"""Full disks, corrupt run directories, closed pipes and Ctrl-C, in a minimal world."""

import io
import json
import os
import resource
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.eval_parts import FLAGS
from support.stored_evals import make_result, write_eval

from rocket_agent import cli
from rocket_agent.errors import ServiceError
from rocket_agent.evals.store import EpisodeKey
from rocket_agent.evals.sweep import open_sweep
from rocket_agent.runs.files import generate_run_path
from rocket_agent.runs.recorder import read_run
from rocket_agent.runs.video import read_frames
from rocket_agent.settings import Settings

RUN_ARGUMENTS = ("run", "task.yaml", *FLAGS, "--out", "run")
TASK = """
steps:
  camp: {remember: camp}
  walk: {interact: approach, target: stick}
success: {has: {stick: 1}}
"""


def raise_keyboard_interrupt(*_):
    raise KeyboardInterrupt


class InterruptedLocalizer:
    def locate(self, frame, description):
        try:
            raise_keyboard_interrupt()
        except KeyboardInterrupt as error:
            raise SystemError("returned a result with an exception set") from error


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("task.yaml").write_text(TASK)


def run_command(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        cli.main(arguments)
    return exit_info.value.code


def is_complete_run(directory):
    run = read_run(directory)
    *_, last = run.events()
    return (last["outcome"], len(list(read_frames(run.video)))) == ("success", run.result.ticks + 1)


@contextmanager
def limit_file_size(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_run_restarts_and_resumes_after_full_disk(capsys):
    assert (
        run_command(*RUN_ARGUMENTS[:-1], "warm") == 0
    )  # Python's own caches are not written under the limit
    with limit_file_size(100):
        assert run_command(*RUN_ARGUMENTS) == 3
    assert "Cannot write run/settings.json" in capsys.readouterr().err
    with limit_file_size(60_000):
        assert run_command(*RUN_ARGUMENTS) == 3
    assert "rocket-agent resume run" in "".join(capsys.readouterr())
    assert run_command("resume", "run") == 0
    assert is_complete_run("run")


def test_full_disk_preserves_eval_results_and_report(capsys):
    store = write_eval(Path("eval"), {"a": "SF"})
    assert run_command("report", "eval") == 0
    before = store.load_results(), Path("eval/report.html").read_text()
    with limit_file_size(2000):
        assert run_command("report", "eval") == 3
        with pytest.raises(ServiceError, match="Cannot write eval/episodes/a/2"):
            store.save_episode(EpisodeKey("a", 2), make_result(2, "success"), {"video.mp4": bytes(3000)})
    assert (store.load_results(), Path("eval/report.html").read_text()) == before


def test_report_accepts_sweep_with_empty_variant_directory():
    with open_sweep(Path("sweep"), Settings(), ["first", "second"]):
        write_eval(Path("sweep/first"), {"a": "S"})
        Path("sweep/second").mkdir()
    assert run_command("report", "sweep") == 0


def test_run_with_truncated_files_resumes():
    Path("run").mkdir()
    Path("run/.gitkeep").touch()
    assert run_command(*RUN_ARGUMENTS) == 0
    for name in ("result.json", "trace.jsonl", "video.mp4"):
        os.truncate(f"run/{name}", 70)
    assert run_command("resume", "run") == 0
    assert is_complete_run("run")


def test_simultaneous_runs_get_distinct_directories():
    assert generate_run_path("stick") != generate_run_path("stick")


def test_broken_pipe_does_not_abort_run(monkeypatch):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    with (
        os.fdopen(write_fd, "w") as out,
        os.fdopen(os.dup(write_fd), "w") as err,
        monkeypatch.context() as patch,
    ):
        for name, stream in {"stdin": None, "stdout": out, "stderr": err}.items():
            patch.setattr(sys, name, stream)
        assert run_command(*RUN_ARGUMENTS, "--json") == 0
    assert is_complete_run("run")


def test_control_and_unencodable_characters_are_escaped(monkeypatch):
    Path("task.yaml").write_text(TASK + f"caveats: [{json.dumps(chr(27) + '[2J café')}]")
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert run_command("check", "task.yaml", FLAGS[0]) == 0
    assert b"\\ufffd[2J caf\\xe9" in terminal.buffer.getvalue()


def test_keyboard_interrupt_is_detected_at_startup_and_in_chained_error(monkeypatch, capsys):
    assert run_command(*RUN_ARGUMENTS, f"--localizer={__name__}:InterruptedLocalizer") == 130
    assert "Traceback" not in capsys.readouterr().err
    monkeypatch.setattr(cli, "build_app", raise_keyboard_interrupt)
    assert run_command(*RUN_ARGUMENTS) == 130
