"""`rocket-agent run` through the real clients. The goals need only crafting, so no model is loaded."""

import json

import pytest
from support.engine_server import EngineServer, Faults
from support.minecraft import requires_minerl

from rocket_agent.cli import main
from rocket_agent.runs.recorder import read_run
from rocket_agent.runs.video import read_frames

STUB_PART = """
class Part:
    model_frames = 0
    locate = start = track = reset = act = lambda *_: None
"""


@pytest.fixture
def run_task(tmp_path, monkeypatch, capsys):
    (tmp_path / "idle_part.py").write_text(STUB_PART)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run_task(world, task, faults=None):
        (tmp_path / "task.yaml").write_text(task)
        parts = [f"--{kind}=idle_part:Part" for kind in ("localizer", "tracker", "policy")]
        with EngineServer(faults) as server, pytest.raises(SystemExit) as exit_info:
            port = f"--set=world.port={server.port}"
            main(
                [
                    "run",
                    "task.yaml",
                    f"--world={world}",
                    port,
                    "--set=world.warm_up_ticks=0",
                    *parts,
                    "--out=run",
                    "--json",
                ]
            )
        return exit_info.value.code, json.loads(capsys.readouterr().out)

    return run_task


def test_engine_crash_exits_3_with_readable_run_directory(run_task):
    task = "scene: {inventory: {oak_log: 3}}\ngoal: wooden pickaxe"
    status, result = run_task("minestudio", task, Faults(die_after=100))
    assert (status, result["outcome"], result["protocol"]) == (3, "error", "standard")
    assert "lost the connection" in result["reason"]
    recorded = read_run("run")
    assert recorded.result.reason == result["reason"]
    assert list(recorded.events())
    assert len(list(read_frames(recorded.video))) >= result["ticks"] > 0


def test_build_through_minestudio_client_is_privileged(run_task):
    task = "scene: {inventory: {chest: 1}}\nsteps: {a: {build: [{block: chest, from: [0, 0, 1]}]}}"
    status, result = run_task("minestudio", task)
    assert (status, result["outcome"], result["privileged"], result["inventory"]) == (0, "success", True, {})


def test_scene_that_was_not_built_is_an_error(run_task):
    task = "scene: {commands: [/give @s oak_log]}\ngoal: stick"
    status, result = run_task("minestudio", task, Faults(ignored_command="give @s oak_log"))
    assert (status, result["outcome"], result["ticks"]) == (3, "error", 0)
    assert "did not build the scene. /give added 0 oak_log" in result["reason"]


@requires_minerl
def test_minerl_result_reports_hard_survival_protocol(run_task):
    status, result = run_task("minerl", "scene: {inventory: {oak_log: 1}}\ngoal: stick")
    assert (status, result["protocol"], result["privileged"]) == (0, "hard-survival", False)


def test_minerl_rejects_task_with_commands(run_task, tmp_path):
    status, result = run_task("minerl", "scene: {commands: [/give @s oak_log]}\ngoal: stick")
    assert status == 2
    assert "takes no commands" in result["error"]
    assert not (tmp_path / "run").exists()
