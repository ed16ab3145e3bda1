import json
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from rocket_agent.cli import main
from rocket_agent.policy.checkpoints import save_checkpoint
from rocket_agent.policy.config import MINI
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.runs.recorder import read_run
from rocket_agent.runs.video import read_frames

PLUGIN = """
from rocket_agent import ServiceError

class PrintingLocalizer:
    def locate(self, frame, description):
        print("looking for", description)
        return []

class UnavailableLocalizer:
    def locate(self, frame, description):
        raise ServiceError("[red]http://me:hunter2@localhost/v1 is down")

class CrashingLocalizer:
    def locate(self, frame, description):
        raise KeyError("http://me:hunter2@localhost")

class FailingConstructor:
    def __init__(self):
        1 / 0
"""


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Calls `run --stack oracle` in an empty directory, and returns its status, stdout and stderr."""
    (tmp_path / "cli_parts.py").write_text(PLUGIN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["run", "--stack", "oracle", *arguments])
        return exit_info.value.code, *capsys.readouterr()

    return run_command


def test_task_file_run_is_recorded_in_runs_directory(run_command):
    Path("Sticks.YAML").write_text("scene:\n  inventory: {oak_planks: 2}\ngoal: 4 sticks\n")
    status, out, err = run_command("Sticks.YAML", "--seed", "3")
    [directory] = Path("runs").iterdir()
    recorded = read_run(directory)
    assert status == 0
    assert directory.name.endswith("-sticks")
    assert all(text in out for text in ("Success", "4 stick", "seed 3", "privileged", str(directory)))
    assert "craft 4 stick" in err
    assert recorded.result.inventory == {"stick": 4}
    assert len(list(read_frames(recorded.video))) >= recorded.result.ticks > 0


def test_json_flag_redirects_other_output_to_stderr(run_command):
    status, out, err = run_command(
        "log", "--localizer", "cli_parts:PrintingLocalizer", "--max-ticks", "5", "--out", "a", "--json"
    )
    result = json.loads(out)
    assert (status, result["outcome"], result["ticks"]) == (1, "timeout", 5)
    assert result["parts"]["localizer"] == "cli_parts:PrintingLocalizer"
    assert result == json.loads(Path("a/result.json").read_text())
    assert "looking for" in err


def test_service_error_exits_3_with_plain_text_message(run_command):
    status, out, err = run_command(
        "log", "--localizer", "cli_parts:UnavailableLocalizer", "--out", "a", "--no-video"
    )
    assert status == 3
    assert "[red]http://***@localhost/v1 is down" in out
    assert "hunter2" not in out + err
    assert (read_run("a").result.outcome, read_run("a").video) == ("error", None)


def test_part_exception_exits_3_with_traceback_and_json(run_command):
    status, out, err = run_command(
        "log", "--localizer", "cli_parts:CrashingLocalizer", "--no-video", "--json"
    )
    assert (status, json.loads(out)["outcome"]) == (3, "error")
    assert 'cli_parts.py", line' in err
    assert "hunter2" not in out + err

    status, out, err = run_command("log", "--localizer", "cli_parts:FailingConstructor", "--json")
    assert (status, json.loads(out)) == (3, {"error": "ZeroDivisionError: division by zero"})
    assert "1 / 0" in err


def test_step_named_secret_is_not_redacted(run_command):
    Path("task.yaml").write_text("steps:\n  secret: {remember: camp}\n")
    assert json.loads(run_command("task.yaml", "--json")[1])["steps"] == {"secret": "done"}


def test_policy_loads_from_checkpoint_directory(run_command):
    save_checkpoint(RocketNetwork(MINI), "untrained")
    Path("task.yaml").write_text(
        'scene: {commands: ["/summon cow ~ ~ ~3"]}\n'
        "steps:\n  meat: {interact: hunt, target: cow, until: {has: {beef: 1}}}\nmax_ticks: 8\n"
    )
    status, out, _ = run_command("task.yaml", "--policy", "rocket1:untrained", "--json")
    assert status == 1
    assert json.loads(out)["ticks_by_controller"]["policy"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["woden pickaxe"], "wooden_pickaxe"),
        ([" "], "empty"),
        (["absent.yaml"], "No such file"),
        (["./absent"], "No such file"),
        (["stick", "--tracker", "sam"], "Did you mean 'sam2'"),
        (["stick", "--policy", "rocket1", "--set", "policy.nucleos=1"], "Did you mean 'nucleus'"),
        (["stick", "--out", "."], "already in use"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run_command, arguments, message):
    status, out, err = run_command(*arguments, "--json")
    assert status == 2
    assert message in err
    assert message in json.loads(out)["error"]
    assert {path.name for path in Path().iterdir()} <= {"cli_parts.py", "__pycache__"}


def test_sigint_leaves_readable_run(tmp_path):
    command = [
        sys.executable,
        "-m",
        "rocket_agent.cli",
        "run",
        "64 logs",
        "--stack",
        "oracle",
        "--out",
        tmp_path,
    ]
    # A shell's background job ignores SIGINT, and passes that on to its children.
    restore_sigint_handler = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_sigint_handler
    ) as process:
        process.stderr.readline()  # the first step has started
        process.send_signal(signal.SIGINT)
        err = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in err
    assert str(tmp_path) in err
    result = read_run(tmp_path).result
    assert (result.outcome, result.reason) == ("error", "interrupted")


PRINT_IMPORTS_SCRIPT = """
import sys
from rocket_agent.cli import main
try:
    main(sys.argv[1:])
finally:
    print("loaded:", *sorted({"torch", "numba", "langgraph"} & set(sys.modules)))
"""


@pytest.mark.parametrize(
    ("arguments", "status", "loaded"),
    [
        (["--help"], 0, "loaded:"),
        (["run", "stick", "--policy", "roket1"], 2, "loaded:"),
        (["run", "stik"], 2, "loaded: numba"),  # the goal is checked against the world's resources
    ],
)
def test_help_and_invalid_input_skip_slow_imports(arguments, status, loaded):
    process = subprocess.run(
        [sys.executable, "-c", PRINT_IMPORTS_SCRIPT, *arguments], capture_output=True, text=True
    )
    assert (process.returncode, process.stdout.splitlines()[-1]) == (status, loaded)
