"""Stored episodes are reused only while everything that decided them is unchanged."""

import json
import shutil
import sys

import pytest
from support.eval_parts import FLAGS
from support.stored_evals import write_eval

from rocket_agent.cli import main
from rocket_agent.errors import InputError
from rocket_agent.evals import EvalStore, digests
from rocket_agent.evals.fingerprint import Fingerprint
from rocket_agent.evals.input_tracking import LoadedInputs
from rocket_agent.settings import Settings
from rocket_agent.tasks import Task, TaskStep

PLUGIN = """
import os
from importlib import import_module
from pathlib import Path

from support.eval_parts import RandomForwardPolicy

WEIGHTS = "native.safetensors"


class Policy(RandomForwardPolicy):
    def __init__(self, log=None):
        self.server, self.key = os.environ.get("WALKER_SERVER"), os.getenv("WALKER_API_KEY")
        self.prompt, self.log = Path(__file__).with_name("prompt.txt").read_text(), log
        self.token = Path("access_token.txt").read_text()

    def reset(self, seed):
        self._pace = import_module("walker_" + "tuning").PACE
        with open(self.log, "a") as log:
            print(seed, file=log)
        super().reset(seed)
"""
TASK = """
steps:
  greet: {call: "steps.py:greet", with: {word: a}}
  walk: {interact: approach, target: stick}
success: {has: {stick: 1}}
max_ticks: 24
"""
FILES = {
    "walker_plugin.py": PLUGIN,
    "walker_tuning.py": "PACE = 1.0\n",
    "walker_words.py": "GREETING = 'hello'\n",
    "steps.py": "import walker_words\n\n\ndef greet(context, word):\n    return None\n",
    "prompt.txt": "Walk ahead.\n",
    "native.safetensors": "version 1",
    "access_token.txt": "first-token",
    "calls.log": "existing line\n",
    "fetch.yaml": TASK,
}
PARTS = [*FLAGS, "--policy=walker_plugin:Policy", "--set=policy.log=calls.log", "--seeds=0", "--workers=1"]
COMMANDS = {
    "eval": ["eval", "fetch.yaml", *PARTS, "--no-video", "--out=eval"],
    "collect": ["collect", "fetch.yaml", *PARTS, "--out=data"],
}


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([*arguments, "--json"])
    return exit_info.value.code, json.loads(capsys.readouterr().out)


def enter_project(monkeypatch, directory):
    monkeypatch.chdir(directory)
    monkeypatch.syspath_prepend(directory)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("WALKER_SERVER", "http://user:first-password@127.0.0.1:1")
    monkeypatch.setenv("WALKER_API_KEY", "first-key")


@pytest.fixture(scope="module")
def recorded_project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    for name, text in FILES.items():
        (directory / name).write_text(text)
    with pytest.MonkeyPatch.context() as monkeypatch:
        enter_project(monkeypatch, directory)
        for arguments in COMMANDS.values():
            with pytest.raises(SystemExit) as exit_info:
                main(arguments)
            assert exit_info.value.code == 0
    yield directory
    for name in ("walker_plugin", "walker_words"):
        sys.modules.pop(name, None)


@pytest.fixture
def project(recorded_project, monkeypatch):
    enter_project(monkeypatch, recorded_project)
    yield recorded_project
    for name, text in FILES.items():
        (recorded_project / name).write_text(text)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("walker_plugin.py", "the module walker_plugin has changed"),
        ("walker_tuning.py", "the module walker_tuning has changed"),
        ("walker_words.py", "the module walker_words has changed"),
        ("steps.py", "steps.py has changed"),
        ("prompt.txt", "prompt.txt has changed"),
        ("native.safetensors", "native.safetensors has changed"),
    ],
)
def test_changed_file_is_named(project, capsys, command, name, expected):
    (project / name).write_text(FILES[name] + "VERSION = 2\n")
    status, summary = run_command(capsys, *COMMANDS[command])
    assert status == 2 and expected in summary["error"], summary


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("variable", ["WALKER_SERVER", "OPENAI_BASE_URL"])
def test_changed_server_variable_is_named(project, capsys, monkeypatch, command, variable):
    monkeypatch.setenv(variable, "http://127.0.0.1:2")
    status, summary = run_command(capsys, *COMMANDS[command])
    assert status == 2 and f"variable {variable} has changed" in summary["error"], summary


def test_changed_step_argument_is_named(project, capsys):
    (project / "fetch.yaml").write_text(TASK.replace("word: a", "word: b"))
    status, summary = run_command(capsys, *COMMANDS["eval"])
    assert status == 2 and 'steps.greet.arguments.word: "a" vs "b"' in summary["error"]


@pytest.mark.parametrize("command", COMMANDS)
def test_rotated_credentials_outputs_and_line_ends_are_no_change(project, capsys, monkeypatch, command):
    monkeypatch.setenv("WALKER_API_KEY", "second-key")
    monkeypatch.setenv("WALKER_SERVER", "http://user:second-password@127.0.0.1:1")
    (project / "access_token.txt").write_text("second-token")
    (project / "calls.log").write_text("other lines\n")
    (project / "prompt.txt").write_bytes(b"\xef\xbb\xbfWalk ahead.\r\n")
    status, summary = run_command(capsys, *COMMANDS[command])
    assert (status, summary.get("reused")) == (0, 1), summary
    for path in (project / "eval" / "eval.json", project / "data" / "fetch-0.json"):
        assert "first-" not in path.read_text()


def test_default_directory_changes_after_an_input_change(project, capsys):
    arguments = COMMANDS["eval"][:-1]
    (project / "walker_tuning.py").write_text("PACE = 0.00\n")
    _, before = run_command(capsys, *arguments)
    (project / "walker_tuning.py").write_text(FILES["walker_tuning.py"])
    _, after = run_command(capsys, *arguments)
    assert (before["rate"], after["rate"], after["reused"]) == (0, 1, 0)
    assert after["folder"] == before["folder"] + "-2"
    assert run_command(capsys, *arguments)[1] == after | {"reused": 1}


def test_files_named_by_built_in_parts_are_fingerprinted(tmp_path):
    for name in ("prompts/plan.md", "policy/model.safetensors"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"\0" * 2_000_000)
    settings = {
        "planner": "openai:gpt-4o",
        "policy": f"rocket1:{tmp_path / 'policy'}",
        "options": {"planner": {"prompts": str(tmp_path / "prompts")}},
    }
    write_eval(tmp_path / "eval", {"task": "S"}, **settings)
    (tmp_path / "prompts" / "repair.md").write_text("Try again.")
    (tmp_path / "policy" / "model.safetensors").write_bytes(b"\1" * 2_000_000)
    with pytest.raises(InputError, match=r"model\.safetensors has changed.*prompts has gained or lost"):
        write_eval(tmp_path / "eval", {"task": "S"}, **settings)


@pytest.mark.parametrize(
    ("settings", "is_change"),
    [
        ({"planner": "openai:gpt-4o"}, True),
        ({"planner": "openai:gpt-4o", "options": {"planner": {"base_url": "http://127.0.0.1:3"}}}, False),
        ({}, False),
    ],
)
def test_server_variable_counts_only_where_it_is_used(monkeypatch, settings, is_change):
    before = Fingerprint.from_settings(Settings(**settings), [])
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2")
    assert bool(before.find_changes(Fingerprint.from_settings(Settings(**settings), []))) == is_change


def test_package_code_and_shipped_weights_are_fingerprinted(tmp_path, monkeypatch):
    directories = digests.get_package_directories()
    copy = shutil.copytree(directories["tools/"], tmp_path / "tools", ignore=shutil.ignore_patterns("*.pyc"))
    write_eval(tmp_path / "eval", {"task": "S"})
    monkeypatch.setitem(directories, "tools/", copy)
    write_eval(tmp_path / "eval", {"task": "S"})
    (copy / "added.py").write_text("VALUE = 1\n")
    next(copy.rglob("pixels.safetensors")).write_bytes(b"retrained")
    with pytest.raises(InputError, match=r"pixels\.safetensors has changed; rocket_agent/tools/added\.py"):
        write_eval(tmp_path / "eval", {"task": "S"})


def test_option_given_as_an_object_is_fingerprinted(tmp_path):
    write_eval(tmp_path, {"task": "S"}, options={"policy": {"reduce": min}})
    with pytest.raises(InputError, match=r"object given as policy\.reduce"):
        write_eval(tmp_path, {"task": "S"}, options={"policy": {"reduce": max}})


def test_step_file_edited_during_an_eval_is_refused(tmp_path):
    (path := tmp_path / "steps.py").write_text("def greet(context): ...\n")
    task = Task(name="task", steps={"greet": TaskStep(call=f"{path}:greet")})
    store = write_eval(tmp_path / "eval", {"task": "U"}, [task])
    path.write_text("def greet(context): 1 / 0\n")
    loaded = LoadedInputs(digests.digest_package_sources(), {}, {str(path): digests.digest_file(path)}, set())
    with pytest.raises(InputError, match=r"steps\.py has changed"):
        store.record_inputs(loaded)


def test_eval_without_a_fingerprint_opens_but_is_not_continued(tmp_path):
    write_eval(tmp_path, {"task": "SF"})
    manifest = json.loads((tmp_path / "eval.json").read_text()) | {"format": 1}
    del manifest["fingerprint"]
    (tmp_path / "eval.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="without a fingerprint"):
        write_eval(tmp_path, {"task": "SFS"})
    assert len(EvalStore(tmp_path).load_results()) == 2


def test_collect_lessons_rejects_changed_student_module(tmp_path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (student := tmp_path / "lesson_student.py").write_text(
        "from support.eval_parts import RandomForwardPolicy\n"
    )
    arguments = ["collect", "lessons", "--ticks=1", "--shrink=10", f"--out={tmp_path / 'lessons'}"]
    arguments.append("--policy=lesson_student:RandomForwardPolicy")
    assert [run_command(capsys, *arguments)[0] for _ in range(2)] == [0, 0]
    student.write_text(student.read_text() + "VERSION = 2\n")
    status, summary = run_command(capsys, *arguments)
    assert status == 2 and "the module lesson_student has changed" in summary["error"]
    del sys.modules["lesson_student"]
