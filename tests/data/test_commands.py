import json

import pytest
from support.contractor import make_line, make_mining_lines, write_segment
from support.eval_parts import FLAGS, CorridorWorld

from rocket_agent.cli import main
from rocket_agent.game import Action
from rocket_agent.parts.specs import get_world_spec
from rocket_agent.policy.data.episodes import EpisodeWriter, RecordingWorld
from rocket_agent.policy.data.labels import Labels, find_labelled
from rocket_agent.policy.data.recordings import find_segments
from rocket_agent.policy.teacher import Teacher
from rocket_agent.runs.video import read_frames
from rocket_agent.scene import Scene
from rocket_agent.worlds.voxel.world import VoxelWorld

TRACKER_FLAGS = ("--tracker=support.contractor:GreyLevelTracker", "--workers=1")
TASK_YAML = (
    "steps:\n  walk: {interact: approach, target: the end, until: {has: {stick: 1}}}\nmax_ticks: 200\n"
)


@pytest.fixture
def cli(capsys):
    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([*map(str, arguments), "--json"])
        return exit_info.value.code, json.loads(capsys.readouterr().out)

    return run_command


def test_episode_is_split_into_segments_that_replace_existing_ones(tmp_path):
    world = RecordingWorld(CorridorWorld())
    for ticks in (12, 7):
        with world.record_episode(EpisodeWriter(tmp_path / "walk", segment_ticks=5)):
            world.reset(0, Scene())
            for tick in range(ticks):
                world.step(Action(forward=True, hotbar=None if tick else 6))
    first, second = find_segments(tmp_path)
    assert (first.stem.name, second.stem.name) == ("walk-000", "walk-001")
    assert [(item.zpos, item.hotbar) for item in second.read_lines()] == [(5, 6), (6, 6), (7, 6)]
    assert second.actions() == [Action(forward=True)] * 2 + [Action()]


def test_recording_world_forwards_spec_and_ground_truth():
    world = VoxelWorld()
    wrapper = RecordingWorld(world)
    Teacher().attach(wrapper)  # raises without ground truth
    wrapper.reset(0, Scene())
    assert get_world_spec(wrapper) == get_world_spec(world) and wrapper.simulation is world.simulation


def test_collect_resumes_and_discards_failed_episodes(cli, tmp_path):
    (task := tmp_path / "errand.yaml").write_text(TASK_YAML)
    collect = ("collect", task, "--out", out := tmp_path / "data", "--workers=1", *FLAGS)
    failure_flag = "--set=world.failure_mode=service"
    status, report = cli(*collect, failure_flag, "--seeds=1..2")
    assert (status, report["outcomes"], report["errors"]) == (3, {"success": 1}, 1)
    assert sorted(path.name for path in out.iterdir()) == [
        "errand-1-000.jsonl",
        "errand-1-000.mp4",
        "errand-1.json",
    ]
    [segment] = find_segments(out)
    assert sum(action.forward for action in segment.actions()) >= 11
    assert len(list(segment.frames())) == report["ticks"]

    status, repeated = cli(*collect, failure_flag, "--seeds=1")
    assert (status, repeated["reused"], repeated["ticks"]) == (0, 1, report["ticks"])
    status, error_report = cli(*collect, "--seeds=1")
    assert status == 2 and "world.failure_mode was service" in error_report["error"]


@pytest.mark.parametrize(("shrink", "size"), [(5, (128, 72)), (6, (106, 60))])
def test_collect_lessons_writes_labels(cli, tmp_path, shrink, size):
    status, report = cli("collect", "lessons", "--ticks=20", "--shrink", shrink, "--out", tmp_path)
    labels = [Labels.read(path) for _, path in find_labelled(tmp_path)]
    assert (status, len(labels), labels[0].size) == (0, report["segments"], size)
    assert sum(item.ticks for item in labels) == report["ticks"] >= 20


def test_relabel_skips_corrupt_segments_resumes_and_preserves_recordings(cli, tmp_path):
    data, out = tmp_path / "data", tmp_path / "labels"
    valid_segment = write_segment(data / "7.0" / "good", make_mining_lines())
    write_segment(data / "stripped", [{key: make_line()[key] for key in ("mouse", "keyboard")}] * 3)
    write_segment(data / "short", make_mining_lines(), frames=10)
    write_segment(data / "alone", make_mining_lines()).get_path(".jsonl").unlink()
    before = sorted(data.rglob("*"))

    status, report = cli("relabel", data, "--out", out, *TRACKER_FLAGS)
    assert (status, report["segments"], report["labels"], report["labelled_ticks"]) == (0, 2, {"mine": 1}, 7)
    assert (
        "alone.jsonl: No such file" in report["damaged"][0] and "no frame for line 11" in report["damaged"][1]
    )
    [(segment, path)] = find_labelled(out / "7.0")
    assert (segment, Labels.read(path).source) == (valid_segment, "support.contractor:GreyLevelTracker")

    (out / "stripped.labels.json").write_text("{")
    assert cli("relabel", data, "--out", out, *TRACKER_FLAGS) == (0, report | {"reused": 1})
    cli("relabel", data, "--out", out, "--preview", *TRACKER_FLAGS)
    frames = list(read_frames(out / "7.0" / "good.preview.mp4"))
    assert [frame.max() > 100 for frame in frames] == [True] * 7 + [False] * 5
    assert sorted(data.rglob("*")) == before

    status, error_report = cli("relabel", data, "--out", out, "--back=5", *TRACKER_FLAGS)
    assert status == 2 and "back=20" in error_report["error"]


def test_relabel_rejects_labels_from_other_code_or_weights(cli, tmp_path, monkeypatch):
    data, module, weights = tmp_path / "data", tmp_path / "file_tracker.py", tmp_path / "threshold.txt"
    path = write_segment(data / "a", make_mining_lines()).get_path(".labels.json")
    weights.write_text("0")
    module.write_text(
        "from pathlib import Path\n"
        "from support.contractor import GreyLevelTracker\n"
        "class FileTracker(GreyLevelTracker):\n"
        "    def __init__(self):\n"
        "        super().__init__(int(Path(__file__).with_name('threshold.txt').read_text()))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    arguments = ("relabel", data, "--tracker=file_tracker:FileTracker", "--workers=1")
    assert cli(*arguments)[0] == 0

    def assert_rejected(changed_path, text, cause):
        original = changed_path.read_text()
        changed_path.write_text(text)
        status, report = cli(*arguments)
        assert status == 2 and cause in report["error"]
        changed_path.write_text(original)

    assert_rejected(weights, "5", "threshold.txt has changed")
    assert_rejected(module, module.read_text() + "SCALE = 2\n", "the module file_tracker has changed")
    stored = json.loads(path.read_text())
    stored["fingerprint"]["sources"]["rocket_agent/tools/trackers"] = "0"
    assert_rejected(path, json.dumps(stored), "rocket_agent/tools/trackers has changed")
    del stored["fingerprint"]
    assert_rejected(path, json.dumps(stored | {"version": 1}), "without a fingerprint")
    assert cli(*arguments)[1]["reused"] == 1


def test_wrong_masks_have_low_iou_against_ground_truth(cli):
    status, report = cli("relabel", "--against-truth=1", "--box=0", TRACKER_FLAGS[0])
    assert status == 0 and report["overall"]["frames"] > 0 and report["overall"]["iou"] < 0.01
    for split in ("by_interaction", "by_frames_back"):
        assert sum(score["frames"] for score in report[split].values()) == report["overall"]["frames"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("relabel", "Give either"),
        ("relabel missing", "is not a directory"),
        ("relabel .", "contains no recordings"),
        ("relabel . --box nan", "from 0 to 1"),
        ("relabel --against-truth 1 --tracker oracle", "reads ground truth"),
        ("collect lessons --out a", "--ticks"),
        ("collect lessons --out a --ticks 5 --world minerl", "take no --world"),
        ("collect lessons --out a --ticks 5 --policy teacher", "reads ground truth"),
        ("collect stick --out a --ticks 5", "take no --ticks"),
        ("collect stick --out a --seeds 5..1", "Invalid seeds"),
        ("collect stik --out a", "stick"),
    ],
)
def test_invalid_arguments_are_rejected_before_writing(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, report = cli(*arguments.split())
    assert status == 2 and cause in report["error"]
    assert list(tmp_path.iterdir()) == []
