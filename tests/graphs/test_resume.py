"""Resume and fork. Each interrupted run is compared with an uninterrupted baseline."""

import json
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from support.chat_server import ChatServer
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, InputError, Task, list_checkpoints
from rocket_agent.cli import main
from rocket_agent.graphs.loop.serialization import StateSerializer
from rocket_agent.graphs.planners.chat.records import read_records
from rocket_agent.graphs.runtime import checkpoints
from rocket_agent.runs.recorder import lock_run_directory, read_run
from rocket_agent.runs.video import read_frames
from rocket_agent.tasks.build import call, group, interact, obtain
from rocket_agent.worlds.voxel.world import VoxelWorld

LOGS = ("/setblock ~ ~1 ~3 oak_log", "/setblock ~5 ~1 ~9 oak_log", "/setblock ~-7 ~1 ~-7 oak_log")
MINE_STEP = interact("mine", "log", Condition(mined={"oak_log": 3}, has={"oak_log": 3}), hold="iron_axe")
# The step and the task both count events, and a furnace is placed during smelting.
CHARCOAL = Task(
    scene=make_flat_scene(*LOGS, iron_axe=1, furnace=1, coal=1),
    steps={"all": group({"chop": MINE_STEP, "burn": obtain("charcoal")}, max_ticks=900)},
    success=Condition(mined={"oak_log": 3}, has={"charcoal": 1}),
)


class Interruption(BaseException):
    pass


def create_interrupt_callback(interrupt_tick):
    def on_progress(tick, *_):
        if tick == interrupt_tick:
            raise Interruption

    return on_progress


def read_deterministic_output(directory):
    """Return the result and events of the run in `directory`, without timing fields."""
    run = read_run(directory)
    events = [event for event in run.events() if event["event"] != "resume"]
    return run.result.model_dump(exclude={"seconds", "seconds_by_stage", "folder", "resumed_at"}), events


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([*map(str, arguments), "--json"])
    return exit_info.value.code, json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def baseline_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("whole")
    assert Agent("oracle").run(CHARCOAL, out=directory).outcome == "success"
    return directory


def test_repeatedly_interrupted_run_matches_uninterrupted_run(baseline_directory, tmp_path):
    *_, mining_checkpoint = (
        point for point in list_checkpoints(baseline_directory) if point.step.startswith("mine")
    )
    *_, smelting_checkpoint = list_checkpoints(baseline_directory)
    assert (mining_checkpoint.tick > 0, smelting_checkpoint.step) == (True, "smelt 1 charcoal with coal")
    with pytest.raises(Interruption):
        Agent("oracle").run(
            CHARCOAL, out=tmp_path, on_progress=create_interrupt_callback(mining_checkpoint.tick + 3)
        )
    with pytest.raises(Interruption):
        Agent.from_run(tmp_path).resume(
            tmp_path, on_progress=create_interrupt_callback(smelting_checkpoint.tick + 3)
        )
    assert read_run(tmp_path).result.resumed_at == mining_checkpoint.tick
    video = tmp_path / "video.mp4"
    result = Agent.from_run(tmp_path).resume(tmp_path)

    assert result.resumed_at == smelting_checkpoint.tick
    assert read_deterministic_output(tmp_path) == read_deterministic_output(baseline_directory)
    assert list_checkpoints(tmp_path) == list_checkpoints(baseline_directory)
    pairs = zip(read_frames(video), read_frames(baseline_directory / "video.mp4"), strict=True)
    assert max(np.abs(actual[::8].astype(int) - expected[::8]).mean() for actual, expected in pairs) < 4


def test_checkpoint_interval_and_size_are_bounded(baseline_directory):
    ticks = [point.tick for point in list_checkpoints(baseline_directory)] + [
        read_run(baseline_directory).result.ticks
    ]
    assert (ticks[0], max(np.diff(ticks)) < 200) == (0, True)
    stored = sum(path.stat().st_size for path in baseline_directory.iterdir() if path.suffix != ".mp4")
    assert stored / ticks[-1] * 24_000 < 50e6


def test_resume_after_sigkill_matches_with_sam2_and_learned_policy(tmp_path):
    task = tmp_path / "task.yaml"
    scene = make_flat_scene("/fill ~-1 ~ ~3 ~1 ~1 ~3 oak_log", iron_axe=1).model_dump(
        mode="json", exclude_defaults=True
    )
    task.write_text(json.dumps({"scene": scene, "goal": "6 logs", "max_ticks": 220}))
    with Agent() as agent:
        agent.run(task, out=tmp_path / "whole")
        assert read_run(tmp_path / "whole").result.tracker_frames > 10
        _, second, *_ = list_checkpoints(tmp_path / "whole")

        killed = tmp_path / "killed"
        run = [sys.executable, "-m", "rocket_agent.cli", "run", task, "--out", killed]
        with subprocess.Popen(run, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and get_last_checkpoint_tick(killed) < second.tick:
                time.sleep(0.02)
            time.sleep(random.Random(0).uniform(0, 0.2))
            process.kill()
        assert read_run(killed).result is None
        result = agent.resume(killed)
    assert result.resumed_at >= second.tick
    assert read_deterministic_output(killed) == read_deterministic_output(tmp_path / "whole")
    assert sum(1 for _ in read_frames(killed / "video.mp4")) == result.ticks + 1


def get_last_checkpoint_tick(directory):
    try:
        return max((point.tick for point in list_checkpoints(directory)), default=-1)
    except InputError:
        return -1


def test_fork_uses_new_planner_and_does_not_modify_source(baseline_directory, tmp_path, capsys, monkeypatch):
    (tmp_path / "idle_parts.py").write_text(
        "class Idle:\n    def plan(self, situation):\n        return []\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    before, modification_time = (
        {path.name: path.read_bytes() for path in baseline_directory.iterdir()},
        baseline_directory.stat().st_mtime_ns,
    )
    _, listed = run_command(capsys, "fork", baseline_directory, "--list")
    tick = next(point["tick"] for point in listed["checkpoints"] if point["step"] == "obtain 1 charcoal")

    options = "--at", tick + 1, "--planner", "idle_parts:Idle", "--out", tmp_path / "fork"
    status, result = run_command(capsys, "fork", baseline_directory, *options)
    assert (status, result["resumed_at"], result["inventory"]["oak_log"]) == (1, tick, 3)
    assert (result["parts"]["planner"], result["parts"]["policy"]) == ("idle_parts:Idle", "teacher")
    assert "all/burn: The planner has no more steps" in result["reason"]
    assert read_run(tmp_path / "fork").setup.forked_from == f"{baseline_directory}@{tick}"
    assert sum(1 for _ in read_frames(tmp_path / "fork" / "video.mp4")) == tick + 1
    assert {path.name: path.read_bytes() for path in baseline_directory.iterdir()} == before
    assert (
        baseline_directory.stat().st_mtime_ns == modification_time
    )  # no temporary file either, so the source may be read-only


def test_resuming_a_finished_run_changes_nothing(baseline_directory, capsys):
    before = {path: path.stat().st_mtime_ns for path in baseline_directory.iterdir()}
    status, result = run_command(capsys, "resume", baseline_directory)
    assert (status, result["outcome"], result["resumed_at"]) == (0, "success", result["ticks"])
    assert {path: path.stat().st_mtime_ns for path in baseline_directory.iterdir()} == before


@pytest.fixture
def unfinished_directory(baseline_directory, tmp_path):
    directory = shutil.copytree(baseline_directory, tmp_path / "run")
    (directory / "result.json").unlink()
    return directory


def test_invalid_resume_is_rejected_with_cause(unfinished_directory, tmp_path, capsys, monkeypatch):
    def get_error_message(*arguments):
        status, printed = run_command(capsys, *arguments)
        assert status == 2
        return printed["error"]

    assert "not a run directory" in get_error_message("resume", tmp_path)
    assert "already in use" in get_error_message("fork", unfinished_directory, "--out", unfinished_directory)
    assert "past the limit" in get_error_message(
        "fork", unfinished_directory, "--max-ticks", 5, "--out", tmp_path / "fork"
    )
    with lock_run_directory(unfinished_directory):
        assert "another process" in get_error_message("resume", unfinished_directory)
    with pytest.raises(InputError, match="fork it"):
        Agent("oracle", explorer="none").resume(unfinished_directory)
    with pytest.raises(InputError, match="not the task"):
        Agent("oracle").resume(unfinished_directory, Task(goal="stick"))
    monkeypatch.setattr(checkpoints, "SNAPSHOT_FORMAT", 1)  # as if a later version had written the run
    assert "unknown format 2" in get_error_message("resume", unfinished_directory)
    (unfinished_directory / "checkpoints.sqlite").write_bytes(b"cut short" * 99)
    assert "Cannot read" in get_error_message("resume", unfinished_directory)


def test_serializer_deserializes_only_allowed_classes():
    serializer = StateSerializer()
    loaded = serializer.loads_typed(serializer.dumps_typed([Condition(has={"stick": 1}), Task(goal="stick")]))
    assert [type(value) for value in loaded] == [Condition, dict]


@pytest.mark.parametrize("tick_count", [0, 1])
def test_checkpoint_size_is_linear_in_step_count(tmp_path, tick_count):
    def measure_size(step_count):
        step = call(lambda context: context.player.wait(tick_count, "idle") and None)
        task = Task(scene=make_flat_scene(), steps={f"step {index}": step for index in range(step_count)})
        result = Agent(
            world=NonRestorableWorld(), localizer=UnusedPart(), tracker=UnusedPart(), policy=UnusedPart()
        ).run(task, out=tmp_path / str(step_count), video=False)
        assert list(result.steps.values()) == ["done"] * step_count
        return (tmp_path / str(step_count) / "checkpoints.sqlite").stat().st_size

    assert measure_size(120) < 6.5 * measure_size(20)


class NonRestorableWorld:
    """A world without snapshots, like Minecraft."""

    def __init__(self):
        world = VoxelWorld()
        self.reset, self.step, self.close = world.reset, world.step, world.close


class UnusedPart:
    model_frames = 0
    locate = start = track = reset = act = None


def test_non_restorable_world_recovers_inventory_and_replans(tmp_path):
    task = Task(
        scene=make_flat_scene("/give @s oak_log 1"), steps={"a": obtain("oak_planks"), "b": obtain("stick")}
    )
    parts = {
        "world": NonRestorableWorld(),
        "localizer": UnusedPart(),
        "tracker": UnusedPart(),
        "policy": UnusedPart(),
    }

    def interrupt_second_step(event):
        if event["event"] == "step" and event["step"]["item"] == "stick":
            raise Interruption

    with pytest.raises(Interruption):
        Agent(**parts).run(task, out=tmp_path, on_event=interrupt_second_step)
    with pytest.raises(InputError, match="NonRestorableWorld, cannot be built"):
        Agent.from_run(tmp_path)
    result = Agent.from_run(tmp_path, **parts).resume(tmp_path)
    assert (result.outcome, result.inventory) == ("success", {"oak_planks": 2, "stick": 4})
    assert result.resumed_at > 0
    assert "Recovered: the inventory" in result.recovery


def test_model_call_count_persists_across_resume(tmp_path):
    planks = json.dumps({"steps": [{"kind": "craft", "item": "oak_planks"}]})
    task = Task(scene=make_flat_scene(oak_log=1), goal="4 planks, in some artful way")
    with ChatServer(planks, planks) as server:
        options = {"planner": {"base_url": server.url, "max_calls": 1}}
        with pytest.raises(Interruption):
            Agent("oracle", planner="openai", options=options).run(
                task, out=tmp_path, on_progress=create_interrupt_callback(5)
            )
        result = Agent.from_run(tmp_path).resume(tmp_path)
    assert (result.inventory, result.calls["planner"], result.tokens) == (
        {"oak_planks": 4},
        1,
        {"planner": 120},
    )
    assert "has made its 1 calls" in result.reason
    assert len(server.requests) == len(read_records(tmp_path)) == 1


def test_redacted_secrets_are_required_on_resume(tmp_path, monkeypatch):
    source = (
        "class Keyed:\n    locate = None\n    def __init__(self, api_key): ...\ndef post(context, token): ..."
    )
    (tmp_path / "keyed_parts.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    options, directory = {"localizer": {"api_key": "hunter2"}}, tmp_path / "run"
    task = Task(steps={"a": call("keyed_parts:post", {"token": "hunter2"}, approve=True)})
    assert Agent("oracle", localizer="keyed_parts:Keyed", options=options).run(task, out=directory).paused
    assert not any(b"hunter2" in path.read_bytes() for path in directory.iterdir())
    with pytest.raises(InputError, match=r"localizer\.api_key"):
        Agent.from_run(directory)
    agent = Agent.from_run(directory, options)
    with pytest.raises(InputError, match="a step's secrets"):
        agent.resume(directory)
    assert agent.resume(directory, task, approve=lambda question: True).steps == {"a": "done"}
