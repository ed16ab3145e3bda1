"""The `eval` command as users run it, with real worker processes and the real graph on a tiny world."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.eval_parts import FLAGS
from support.ray_cluster import can_create_namespaces, start_ray_cluster, start_ray_node

from rocket_agent.cli import main
from rocket_agent.evals import EvalStore

TASK = "steps: {walk: {interact: approach, target: stick}}\nsuccess: {has: {stick: 1}}\nmax_ticks: 24\n"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    directory = tmp_path_factory.mktemp("suite")
    (directory / "fetch.yaml").write_text(TASK)
    (directory / "wander.yaml").write_text("steps: {walk: {interact: approach, target: sky}}\nmax_ticks: 2")
    return directory


@pytest.fixture
def run_eval(suite, capsys):
    def run_main(output_directory, *arguments, tasks=suite):
        with pytest.raises(SystemExit) as exit_info:
            main(
                [
                    "eval",
                    str(tasks),
                    *FLAGS,
                    "--seeds=0..4",
                    "--workers=1",
                    f"--out={output_directory}",
                    "--json",
                    *arguments,
                ]
            )
        return exit_info.value.code, json.loads(capsys.readouterr().out)

    return run_main


def start_eval_process(suite, output_directory, *arguments, variables=None):
    command = ["eval", str(suite), *FLAGS, "--seeds=0..4", f"--out={output_directory}", "--json", *arguments]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | (variables or {})
    return subprocess.Popen(
        [sys.executable, "-m", "rocket_agent.cli", *command], env=environment, stdout=subprocess.PIPE
    )


def read_eval_contents(directory):
    """Return each stored episode's result, trace and video, without timings."""
    store = EvalStore(directory)
    return {
        key: (
            result.model_dump(exclude={"seconds", "seconds_by_stage"}),
            (store.get_episode_directory(key) / "trace.jsonl").read_text(),
            (store.get_episode_directory(key) / "video.mp4").read_bytes(),
        )
        for key, result in store.load_results().items()
    }


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def has_ended(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return not status.strip() or "Z" in status


def wait_for_blocked_worker(block_file):
    """Return the PIDs of the worker that is blocked on `block_file`, and of its supervisor."""
    ids = [int(pid) for pid in wait_until(block_file.read_text).split()]
    block_file.write_text("")
    return ids


@pytest.fixture(scope="module")
def baseline_eval(suite, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("undisturbed")
    with start_eval_process(suite, output_directory, "--workers=1") as process:
        summary = json.load(process.stdout)
    assert process.returncode == 0
    return output_directory, summary


def test_summary_matches_stored_episodes(baseline_eval):
    output_directory, summary = baseline_eval
    results = [
        result for key, result in EvalStore(output_directory).load_results().items() if key.task == "fetch"
    ]
    fetch, wander = summary["tasks"]["fetch"], summary["tasks"]["wander"]
    assert {result.outcome for result in results} == {"success", "timeout"}
    assert (fetch["runs"], fetch["errors"], fetch["ticks"]) == (5, 0, sum(result.ticks for result in results))
    assert fetch["successes"] == sum("stick" in result.inventory for result in results)
    assert (wander["runs"], wander["scored"], wander["rate"]) == (5, False, None)
    assert (summary["rate"], summary["reused"], summary["privileged"]) == (fetch["rate"], 0, False)
    assert summary["parts"]["world"] == "support.eval_parts:CorridorWorld"


def test_unknown_option_creates_no_directory(run_eval, tmp_path):
    status, summary = run_eval(tmp_path / "new", "--set=policy.paec=1")
    assert status == 2
    assert "Did you mean 'pace'" in summary["error"]
    assert not (tmp_path / "new").exists()


def test_finished_eval_is_reused_for_requested_subset(baseline_eval, run_eval):
    status, summary = run_eval(
        baseline_eval[0], "--tasks= Fetch", "--seeds=1..3", "--stack=oracle", "--workers=3"
    )
    assert (status, summary["reused"], list(summary["tasks"]), summary["seeds"]) == (0, 3, ["fetch"], "1..3")
    assert len(EvalStore(baseline_eval[0]).load_results()) == 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set=policy.pace=1"], "policy.pace was unset and is now 1"),
        (["--tracker=oracle"], "tracker was support.eval_parts:CentreTargetStub and is now oracle"),
        (["--max-ticks=9"], "the task fetch has changed"),
        (["--sweep=policy.pace=0,1"], "in use for something else"),
        (["--tasks=fecth"], "Did you mean 'fetch'"),
        (["--seeds=9..1"], "smaller number first"),
        (["--seeds=0..100000"], "at most 100,000"),
        (["--sweep=pace=0,1"], "Expected PART=A,B"),
    ],
)
def test_changed_settings_and_invalid_arguments_are_rejected(baseline_eval, run_eval, arguments, cause):
    before = (baseline_eval[0] / "eval.json").read_text()
    status, summary = run_eval(baseline_eval[0], *arguments)
    assert (status, cause in summary["error"]) == (2, True), summary
    assert (baseline_eval[0] / "eval.json").read_text() == before


def test_unsupported_task_creates_no_directory(run_eval, tmp_path):
    (tmp_path / "night.yaml").write_text(TASK + "scene: {commands: [/summon ghast]}")
    status, summary = run_eval(tmp_path / "out", "--world=voxel", tasks=tmp_path / "night.yaml")
    assert (status, "no mob 'ghast'" in summary["error"], (tmp_path / "out").exists()) == (2, True, False)


def test_killed_eval_resumes_with_identical_results(suite, baseline_eval, run_eval, tmp_path):
    block_file, output_directory = tmp_path / "gate", tmp_path / "out"
    block_file.touch()
    arguments = ["--workers=2", f"--set=world.block_file={block_file}"]
    with start_eval_process(suite, output_directory, *arguments) as process:
        worker, _ = wait_for_blocked_worker(block_file)
        wait_until(lambda: EvalStore(output_directory).list_keys())
        assert "Another eval is writing" in run_eval(output_directory, *arguments)[1]["error"]
        process.kill()
    wait_until(lambda: has_ended(worker))
    block_file.unlink()

    status, summary = run_eval(output_directory, *arguments)
    assert (status, 0 < summary["reused"] < 10) == (0, True)
    assert read_eval_contents(output_directory) == read_eval_contents(baseline_eval[0])


@pytest.mark.skipif(not find_spec("ray"), reason="needs the `ray` extra")
def test_ray_results_are_identical_after_worker_and_eval_kills(suite, baseline_eval, tmp_path):

    block_file, output_directory = tmp_path / "gate", tmp_path / "out"
    block_file.touch()
    with start_ray_cluster() as (address, variables):
        arguments = [f"--ray={address}", "--workers=1", f"--set=world.block_file={block_file}"]
        with start_eval_process(suite, output_directory, *arguments, variables=variables) as process:
            _, actor = wait_for_blocked_worker(block_file)
            os.kill(actor, signal.SIGKILL)
            replacement, _ = wait_for_blocked_worker(block_file)
            process.kill()
        wait_until(lambda: has_ended(replacement))
        block_file.unlink()
        with start_eval_process(suite, output_directory, *arguments, variables=variables) as process:
            assert json.load(process.stdout)["reused"] == 4
    assert read_eval_contents(output_directory) == read_eval_contents(baseline_eval[0])


@pytest.mark.skipif(not find_spec("ray"), reason="needs the `ray` extra")
@pytest.mark.skipif(not can_create_namespaces(), reason="needs user namespaces")
def test_eval_survives_losing_a_ray_node_that_shares_no_directory(suite, baseline_eval, tmp_path):
    marker_file, output_directory = tmp_path / "hanging", tmp_path / "driver" / "out"
    tasks = shutil.copytree(suite, output_directory.with_name(suite.name))
    with start_ray_cluster(cpu_count=1) as (address, variables):
        arguments = [
            f"--ray={address}",
            "--world=support.eval_parts:NodeLossWorld",
            f"--set=world.marker_file={marker_file}",
        ]
        with (
            start_ray_node(address, variables | {"HANGING_NODE": "1"}, output_directory.parent) as kill_node,
            start_eval_process(tasks, output_directory, *arguments, variables=variables) as process,
        ):
            wait_until(marker_file.exists)
            kill_node()
            process.communicate(timeout=300)
    assert process.returncode == 0
    actual, expected = (EvalStore(path).load_results() for path in (output_directory, baseline_eval[0]))
    assert {key: (each.outcome, each.ticks) for key, each in actual.items()} == {
        key: (each.outcome, each.ticks) for key, each in expected.items()
    }


def test_failed_world_is_rebuilt_and_counted_as_error(baseline_eval, run_eval, tmp_path):
    arguments = ["--sweep=world.failure_mode=service,exit", "--tasks=fetch", "--seeds=2..3", "--no-video"]
    status, summary = run_eval(tmp_path, *arguments)
    assert status == 3
    for failure_mode, reason in [("service", "closed its socket"), ("exit", "status 9")]:
        fetch = summary["variants"][f"world.failure_mode={failure_mode}"]["tasks"]["fetch"]
        results = EvalStore(tmp_path / f"world.failure_mode={failure_mode}").load_results()
        assert (fetch["runs"], fetch["errors"], fetch["rate"]) == (2, 1, fetch["successes"])
        assert reason in results["fetch", 2].reason
        assert results["fetch", 3].ticks == EvalStore(baseline_eval[0]).load_results()["fetch", 3].ticks
    assert "world.failure_mode=exit/report.html" in (tmp_path / "report.html").read_text().replace("%3D", "=")
