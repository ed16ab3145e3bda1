"""`check` reports what the selected parts do not support in a task, and `run` and `eval` reject it."""

import json
import re
from pathlib import Path

import pytest
from support.eval_parts import RandomForwardPolicy

from rocket_agent import Interaction, Scene
from rocket_agent.cli import main
from rocket_agent.parts.specs import PolicySpec
from rocket_agent.worlds import voxel
from rocket_agent.worlds.voxel import interactions
from rocket_agent.worlds.voxel.world import VoxelWorld


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("actions.py").write_text("def wave(context):\n    pass\n")
    Path("broken.py").write_text("def wave(:\n")

    def run_command(command, text, *options):
        Path("task.yaml").write_text(text)
        with pytest.raises(SystemExit) as exit_info:
            main([command, "task.yaml", "--stack=oracle", "--json", *options])
        return exit_info.value.code, json.loads(capsys.readouterr().out)

    return run_command


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("success: {killed: {creeper: 1}}", "no creeper, and the scene summons none"),
        ("success: {any_of: [{mined: {netherrack: 1}}, {near: {block: netherrack}}]}", "no block netherrack"),
        ("success: {has: {cake: 1}}", "no source of cake"),
        ("success: {all_of: [{used: {apple: 1}}]}", "no use for the item apple"),
        ("failure: {stats: {jump: 1}}", "never counts the statistic jump"),
        ("steps: {a: {place: ladder, at: [[0, 0, 1]]}}", "cannot place ladder"),
        ("steps: {a: {interact: mine, target: log, hold: netherite_axe}}", "no source of netherite_axe"),
        (
            "steps: {a: {interact: hunt, target: the shep, optional: true}}",
            "cannot take the target 'the shep'",
        ),
        ("steps: {a: {call: 'actions.py:wav'}}", "Did you mean 'wave'"),
        ("steps: {a: {call: 'actions:wav'}}", "Did you mean 'wave'"),
        ("steps: {a: {call: 'broken.py:wave'}}", "SyntaxError"),
        ("scene: {commands: ['/fill ~ ~ ~ ~32 ~31 ~31 dirt']}", "at most 32,768 blocks"),
        ("scene: {commands: ['/setblock ~ ~90 ~ dirt']}", "outside the voxel world"),
        ("scene: {commands: ['/tp 5 70 5', '/setblock ~-9 ~ ~ dirt']}", "outside the voxel world"),
    ],
)
def test_unsupported_task_is_reported_with_line_and_rejected(run_command, line, cause):
    text = f"max_ticks: 5\n{line}\n" + ("" if line.startswith("steps") else "goal: stick")
    _, report = run_command("check", text)
    assert not report["runnable"]
    assert report["problems"][0].startswith("task.yaml:2: ")
    assert cause in report["problems"][0]
    for command in ("run", "eval"):
        status, output = run_command(command, text)
        assert (status, cause in output["error"]) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "goal: stick\nfailure: {killed: {creeper: 1}}",
        "goal: stick\nsuccess: {any_of: [{has: {cake: 1}}, {has: {stick: 1}}]}",
        "goal: bread\nscene: {commands: [/give @s minecraft:wheat 3]}",
        "steps: {a: {steps: {b: {place: ladder, at: [[0, 0, 1]]}}, fallback: {obtain: stick}}}",
        "goal: stick\nscene: {commands: ['/tp ~ 10 ~', '/fill ~ ~60 ~ ~31 ~91 ~31 dirt']}",
    ],
)
def test_satisfiable_task_is_accepted(run_command, text):
    assert run_command("check", text)[1]["problems"] == []


def test_collect_rejects_unknown_target_before_writing(run_command):
    text = "steps: {a: {interact: hunt, target: the shep}}"
    status, output = run_command("collect", text, "--out=recordings", "--workers=1")
    assert (status, "cannot take the target 'the shep'" in output["error"]) == (2, True)
    assert not Path("recordings").exists()


class MiningPolicy(RandomForwardPolicy):
    spec = PolicySpec(frozenset({Interaction.MINE}))


def create_mining_policy():
    return MiningPolicy()


@pytest.mark.parametrize("step", ["{interact: use, target: cow}", "{place: dirt, target: stone}"])
def test_interaction_outside_policy_spec_is_rejected(run_command, step):
    text, cause = f"max_ticks: 5\nsteps:\n  a: {step}", "`use`, but the policy supports only: mine."
    option = f"--policy={__name__}:MiningPolicy"
    _, report = run_command("check", text, option)
    assert not report["runnable"]
    assert report["problems"][0].startswith("task.yaml:3: ") and cause in report["problems"][0]
    assert run_command("check", "steps: {a: {interact: mine, target: log}}", option)[1]["runnable"]
    # Only the instance has the spec of a factory function's policy.
    status, output = run_command("run", text, f"--policy={__name__}:create_mining_policy", "--out=run")
    assert (status, cause in output["error"], Path("run").exists()) == (2, True, False)


def test_check_rejects_privileged_parts_in_minecraft(run_command):
    _, report = run_command("check", "goal: stick", "--world=minestudio")
    assert not report["runnable"]
    assert "ground truth" in report["problems"][0]


def test_declared_statistics_match_voxel_world_counters():
    source = "".join(path.read_text() for path in Path(voxel.__file__).parent.rglob("*.py"))
    lines = re.findall(r'_counter\(\s*"custom", (.*)', source)
    counted = {*re.findall(r'"(\w+)"', " ".join(lines)), *interactions._STATION_STATISTICS.values()}
    assert VoxelWorld().get_capabilities(Scene()).statistics == counted
