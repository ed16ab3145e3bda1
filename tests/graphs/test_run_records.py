"""What a run directory records, what `resume` and the served graph refuse, and concurrent use."""

import json
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, InputError, Task
from rocket_agent.graphs.server import graph as served_graph
from rocket_agent.runs.recorder import read_run
from rocket_agent.tasks.build import call, obtain

PLUGIN = """
from pathlib import Path
from rocket_agent import StepError

class Localizer:
    locate = None
    def __init__(self, headers: dict = {}, notes: Path | None = None, size: int = 1, timeout: float = 1):
        self.headers, self.text = headers, notes and notes.read_text()
    def snapshot(self):
        return self.headers
    def restore(self, snapshot):
        assert snapshot == self.headers

def wait(context, key=None):
    context.player.wait(3, "idle")

def fail_with(context, message):
    raise StepError(message)

def reject(context, accessToken):
    raise StepError(f"rejected {accessToken}")
"""
TASK = Task(
    scene=make_flat_scene(),
    steps={"a": call("record_parts:wait"), "b": call("record_parts:wait", {"key": "a"}, approve=True)},
)


@pytest.fixture(autouse=True)
def plugin_directory(tmp_path, monkeypatch):
    (tmp_path / "record_parts.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)


def start_paused_run(run_directory, task=TASK, **options):
    agent = Agent("oracle", localizer="record_parts:Localizer", options={"localizer": options})
    assert agent.run(task, out=run_directory, video=False).paused
    return agent


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_secrets_are_not_stored_and_are_restored_on_resume(tmp_path):
    headers = json.dumps({"Authorization": "Bearer Hd7xW2pL9v", "Cookie": "id=Ck7xW2pL9v"})
    rejected = call("record_parts:reject", {"accessToken": "St7xW2pL9v"}, retries=1, optional=True)
    task = Task(
        scene=make_flat_scene(),
        description="http://me:U/r#7xW2pL9v@host",
        steps={"r": rejected, **TASK.steps},
    )
    agent = start_paused_run(tmp_path / "run", task, headers=headers)
    assert agent.resume(tmp_path / "run", task, approve=lambda question: True).steps["b"] == "done"
    contents = list(read_files(tmp_path / "run").values())
    with closing(sqlite3.connect(tmp_path / "run/checkpoints.sqlite")) as database:
        contents += [
            zlib.decompress(row[0]) for row in database.execute("SELECT checkpoint FROM checkpoints")
        ]
    assert any(b"rejected ***" in content for content in contents)
    assert not any(b"7xW2pL9v" in content for content in contents)


@pytest.mark.parametrize("is_task_passed", [False, True])
def test_relative_file_reference_resumes_from_another_directory(tmp_path, monkeypatch, is_task_passed):
    task = Task(scene=make_flat_scene(), steps={"a": call("record_parts.py:wait", approve=True)})
    agent = start_paused_run(tmp_path / "run", task)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/record_parts.py").write_text("def wait(context):\n    return False\n")
    monkeypatch.chdir(tmp_path / "other")
    result = agent.resume(tmp_path / "run", task if is_task_passed else None, approve=lambda question: True)
    assert (result.steps, result.ticks) == ({"a": "done"}, 3)


@pytest.mark.parametrize("text", ["***", "a *** b", "<b>"])
def test_argument_that_resembles_a_redaction_is_resumed(tmp_path, text):
    def create_task(message):
        step = call("record_parts:fail_with", {"message": message}, approve=True)
        return Task(scene=make_flat_scene(), steps={"a": step})

    agent = start_paused_run(tmp_path / "run", create_task(text))
    with pytest.raises(InputError, match="not the task"):
        agent.resume(tmp_path / "run", create_task("other"))
    assert agent.resume(tmp_path / "run", approve=lambda question: True).reason == f"a: {text}"


def test_resume_records_connection_options_and_rejects_others(tmp_path, monkeypatch):
    run_directory = tmp_path / "run"
    (tmp_path / "notes.txt").write_text("original")
    start_paused_run(run_directory, size=2, notes="notes.txt")
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    with pytest.raises(InputError, match=r"localizer\.size is 2, not 3.*fork"):
        Agent.from_run(run_directory, {"localizer": {"size": "3"}}).resume(run_directory)
    agent = Agent.from_run(run_directory, {"localizer": {"size": "2", "timeout": "9"}})
    assert agent.resume(run_directory, approve=lambda question: True).steps == {"a": "done", "b": "done"}
    assert agent.create_spare_part("localizer").text == "original"
    setup = read_run(run_directory).setup
    assert setup.settings.options["localizer"]["timeout"] == "9"
    assert [(segment.until_tick, segment.options) for segment in setup.history] == [
        (3, {"localizer": {"size": 2, "notes": "notes.txt"}})
    ]
    Agent.from_run(run_directory, localizer="oracle").fork(run_directory, "fork", at=0, max_ticks=50)
    (segment,) = read_run("fork").setup.history
    assert (segment.until_tick, segment.parts, segment.max_ticks) == (0, setup.parts, TASK.max_ticks)


@pytest.mark.parametrize("damage", ["missing", "empty", "no snapshots"])
def test_resume_without_checkpoints_changes_nothing(tmp_path, damage):
    agent, path = start_paused_run(tmp_path / "run"), tmp_path / "run/checkpoints.sqlite"
    if damage == "missing":
        path.unlink()
    elif damage == "empty":
        path.write_bytes(b"")
    else:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("DELETE FROM checkpoints")
    expected = read_files(path.parent)
    with pytest.raises(InputError, match="has no snapshot"):
        agent.resume(path.parent)
    assert read_files(path.parent) == expected


def test_eval_episode_is_forked_and_not_resumed(tmp_path):
    episode_directory = tmp_path / "eval/episodes/task/0"
    agent = start_paused_run(episode_directory)
    (tmp_path / "eval/eval.json").write_text("{}")
    expected = read_files(episode_directory)
    with pytest.raises(InputError, match="Fork it"):
        agent.resume(episode_directory)
    with pytest.raises(InputError, match="episode of the eval"):
        agent.fork(episode_directory, episode_directory.with_name("1"))
    assert agent.fork(episode_directory, "fork", approve=lambda question: True).steps["b"] == "done"
    assert read_files(episode_directory) == expected


def test_agent_rejects_concurrent_episode_and_separate_agents_match():
    task = Task(scene=make_flat_scene(oak_log=1), steps={"a": obtain("oak_planks")})
    agent = Agent("oracle")
    with ThreadPoolExecutor(2) as threads:
        with agent.episode(Task(scene=make_flat_scene())):
            with pytest.raises(InputError, match="already playing"):
                threads.submit(agent.run, task).result(timeout=60)
            with pytest.raises(InputError, match="already playing"):
                agent.run(task)
        results = list(threads.map(lambda each: each.run(task), [agent, Agent("oracle")]))
    expected = agent.run(task)
    assert [(result.outcome, result.ticks) for result in results] == [("success", expected.ticks)] * 2


def test_served_graph_rejects_files_outside_task_directory(tmp_path, monkeypatch):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "outside.yaml").write_text("goal: stick")
    (tmp_path / "tasks/link.yaml").symlink_to(tmp_path / "outside.yaml")
    (tmp_path / "tasks/code.yaml").write_text(
        "graphs: {g: {steps: {a: {call: '../record_parts.py:wait'}}}}\nsteps: {b: {use: g}}"
    )
    monkeypatch.delenv("ROCKET_AGENT_TASK_DIRECTORY", raising=False)
    with pytest.raises(InputError, match="runs no task files"):
        served_graph.invoke({"goal": "outside.yaml", "stack": "oracle"})
    monkeypatch.setenv("ROCKET_AGENT_TASK_DIRECTORY", "tasks")
    for goal in ("../outside.yaml", str(tmp_path / "outside.yaml"), "link.yaml", "code.yaml"):
        with pytest.raises(InputError, match="is outside the directory"):
            served_graph.invoke({"goal": goal, "stack": "oracle"})
