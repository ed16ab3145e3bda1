"""Deferred videos: the replay log, rendering on request, and forks and resumes of such runs."""

import gzip
import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.eval_parts import PARTS

from rocket_agent import Agent
from rocket_agent.cli import main
from rocket_agent.errors import InputError
from rocket_agent.evals import EvalStore
from rocket_agent.runs.deferred_video import ensure_video
from rocket_agent.runs.recorder import read_run
from rocket_agent.runs.replay_log import REPLAY_LOG_FILE, ReplayFrame, encode_mask
from rocket_agent.runs.video import read_frames
from rocket_agent.tasks import load_task
from rocket_agent.worlds.voxel.world import VoxelWorld

TASK = """
scene:
  commands:
    - /tp @s ~ 110 ~ 0 0
    - /fill ~-4 ~-1 ~-4 ~4 ~-1 ~6 stone
    - /setblock ~ ~1 ~3 oak_log
    - /summon cow ~2 ~ ~5
  inventory: {diamond_axe: 1}
steps: {log: {obtain: oak_log}, planks: {obtain: oak_planks, approve: true}}
success: {has: {oak_planks: 1}}
max_ticks: 300
"""


def approve_step(question):
    return True


@pytest.fixture(scope="module")
def task_file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("suite") / "planks.yaml").write_text(TASK)
    return path


@pytest.fixture(scope="module")
def agent():
    with Agent("oracle") as agent:
        yield agent


@pytest.fixture(scope="module")
def runs_by_mode(agent, task_file, tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    for mode in (True, False, "deferred"):
        result = agent.run(task_file, out=directory / str(mode), video=mode, approve=approve_step)
        assert result.outcome == "success"
    return {mode: read_run(directory / str(mode)) for mode in (True, False, "deferred")}


@pytest.fixture
def deferred_directory(runs_by_mode, tmp_path):
    return shutil.copytree(runs_by_mode["deferred"].directory, tmp_path / "run")


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    return exit_info.value.code, " ".join(capsys.readouterr().err.split())


def assert_same_start(video, expected_video, frame_count):
    pairs = zip(range(frame_count), read_frames(video), read_frames(expected_video), strict=False)
    assert [np.array_equal(frame, expected) for _, frame, expected in pairs] == [True] * frame_count


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([0, 0.01, 0.5, 1]))
def test_mask_run_length_round_trip(seed, density):
    mask = np.random.default_rng(seed).random((360, 640)) < density
    assert np.array_equal(ReplayFrame(tick=0, checksum=0, mask_runs=encode_mask(mask)).decode_mask(), mask)


def test_trace_is_identical_in_every_video_mode(runs_by_mode):
    recorded, *others = (list(run.events()) for run in runs_by_mode.values())
    assert others == [recorded, recorded]
    assert [run.video is not None for run in runs_by_mode.values()] == [True, False, False]


def test_rendered_video_equals_recorded_video(runs_by_mode, deferred_directory):
    expected = runs_by_mode[True].video.read_bytes()
    assert ensure_video(deferred_directory).read_bytes() == expected
    assert (deferred_directory / REPLAY_LOG_FILE).stat().st_size < len(expected) / 10
    assert ensure_video(runs_by_mode[False].directory) is None


def test_fork_renders_the_frames_before_its_checkpoint(agent, runs_by_mode, deferred_directory, tmp_path):
    result = agent.fork(deferred_directory, tmp_path / "fork", approve=approve_step)
    fork = read_run(tmp_path / "fork")
    assert result.outcome == "success" and result.resumed_at > 0
    assert sum(1 for _ in read_frames(fork.video)) == result.ticks + 1
    assert_same_start(fork.video, runs_by_mode[True].video, result.resumed_at)
    assert read_run(deferred_directory).video is None


def test_resume_continues_with_a_recorded_video(agent, task_file, runs_by_mode, tmp_path):
    recorded = runs_by_mode[True]
    assert agent.run(task_file, out=tmp_path, video="deferred").paused
    result = agent.resume(tmp_path, approve=approve_step)
    assert (result.outcome, result.ticks) == ("success", recorded.result.ticks) and result.resumed_at > 0
    assert sum(1 for _ in read_frames(ensure_video(tmp_path))) == result.ticks + 1
    assert_same_start(tmp_path / "video.mp4", recorded.video, result.resumed_at)


@pytest.mark.parametrize(
    ("line_index", "changes", "message"),
    [
        (0, {"format": 2}, "not a replay log of format 1"),
        (3, {"action": {"yaw": 7.5}}, "diverged from the episode at tick 3"),
        (3, {"mask_runs": [10**12]}, "mask_runs must cover"),
        (3, {"tick": 9}, "is truncated: it has 2 of"),
    ],
)
def test_invalid_log_raises_and_leaves_no_video(deferred_directory, line_index, changes, message):
    path = deferred_directory / REPLAY_LOG_FILE
    lines = list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))
    lines[line_index] |= changes
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    with pytest.raises(InputError, match=message):
        ensure_video(deferred_directory)
    assert not list(deferred_directory.glob("*video.mp4*"))


@pytest.mark.parametrize("world", [f"support.eval_parts:{PARTS['world']}", VoxelWorld()])
def test_world_that_cannot_be_rebuilt_is_recorded(task_file, tmp_path, world):
    parts = {kind: f"support.eval_parts:{name}" for kind, name in PARTS.items()} | {"world": world}
    with Agent(**parts) as agent:
        agent.run(load_task(task_file), max_ticks=2, out=tmp_path, video="deferred")
    assert read_run(tmp_path).video and not (tmp_path / REPLAY_LOG_FILE).exists()


def test_eval_renders_sample_failures_and_report_renders_others(task_file, tmp_path, capsys):
    def list_seeds_with_video():
        return sorted(int(path.parent.name) for path in tmp_path.glob("episodes/planks/*/video.mp4"))

    arguments = ["eval", task_file, "--stack=oracle", "--seeds=0..3", "--max-ticks=3", "--workers=1"]
    assert run_command(capsys, *arguments, "--out", tmp_path)[0] == 0
    assert {result.outcome for result in EvalStore(tmp_path).load_results().values()} == {"timeout"}
    assert list_seeds_with_video() == [0, 1]
    assert (tmp_path / "report.html").read_text().count('class="timeout pending"') == 2
    assert "--video=planks/3" in (tmp_path / "episodes/planks/3/episode.html").read_text()

    status, errors = run_command(capsys, "report", tmp_path, "--video=planks/9")
    assert status == 2 and "Unknown episode 'planks/9'" in errors
    assert run_command(capsys, "report", tmp_path, "--video=Planks/3")[0] == 0
    assert list_seeds_with_video() == [0, 1, 3]
    assert run_command(capsys, *arguments, "--out", tmp_path, "--video")[0] == 0
    assert list_seeds_with_video() == [0, 1, 2, 3]
    assert "not rendered yet" not in (tmp_path / "report.html").read_text()
