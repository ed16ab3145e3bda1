"""Runs, evals, recordings and training directories that 0.1.0 wrote (see write_fixtures.py)."""

import json
import tarfile
from pathlib import Path

import pytest
import torch

from rocket_agent import Agent, Interaction, list_checkpoints
from rocket_agent.cli import main
from rocket_agent.policy.data.labels import Labels, decode_mask, find_labelled
from rocket_agent.runs.recorder import read_run

ARCHIVE = Path(__file__).parent / "data" / "0.1.0.tar.xz"
KILLED_RUN_CHECKPOINTS = [
    (0, "prepare"),
    (141, "collect"),
    (150, "prepare"),
    (152, "prepare"),
    (252, "craft"),
    (352, "craft"),
    (410, "prepare"),
    (447, "prepare"),
]


@pytest.fixture(autouse=True)
def fixture_directory(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([*map(str, arguments), "--json"])
    return exit_info.value.code, json.loads(capsys.readouterr().out)


def assert_matches_uninterrupted_run(result):
    expected = json.loads(Path("killed-expected-result.json").read_text())
    keys = "outcome", "ticks", "inventory", "milestones", "ticks_by_controller", "calls"
    assert {key: getattr(result, key) for key in keys} == {key: expected[key] for key in keys}
    assert result.steps.keys() == expected["steps"].keys()


def test_finished_run_is_read_completely():
    run = read_run("finished")
    stored_result = json.loads(Path("finished/result.json").read_text())
    del stored_result["format"]
    assert stored_result.items() <= run.result.model_dump().items()
    assert (run.setup.goal, run.setup.task.max_ticks, run.video.name) == ("4 sticks", 200, "video.mp4")
    stored_events = list(map(json.loads, Path("finished/trace.jsonl").read_text().splitlines()))
    assert list(run.events()) == stored_events


def test_resuming_finished_run_prints_its_result(capsys):
    status, result = run_command(capsys, "resume", "finished")
    assert (status, result["outcome"], result["inventory"]["stick"]) == (0, "success", 4)


def test_finished_run_is_forked_with_another_part(capsys):
    status, result = run_command(capsys, "fork", "finished", "--explorer", "none", "--out", "fork")
    assert (status, result["parts"]["explorer"], result["inventory"]["stick"]) == (0, "none", 4)
    assert result["ticks"] == read_run("finished").result.ticks


def test_paused_run_repeats_its_question_and_resumes():
    assert Agent.from_run("paused").resume("paused").paused == "Craft sticks?"
    result = Agent.from_run("paused").resume("paused", approve=lambda question: True)
    assert (result.outcome, result.steps) == ("success", {"planks": "done", "sticks": "done"})


def test_killed_run_resumes_to_uninterrupted_result():
    assert read_run("killed").result is None
    assert [(point.tick, point.node) for point in list_checkpoints("killed")] == KILLED_RUN_CHECKPOINTS
    result = Agent.from_run("killed").resume("killed")
    assert_matches_uninterrupted_run(result)
    assert [(point.tick, point.node) for point in list_checkpoints("killed")][:8] == KILLED_RUN_CHECKPOINTS


@pytest.mark.parametrize("tick", [141, 152, 352, 410], ids=["interaction", "fallback", "smelt", "go_to"])
def test_killed_run_is_forked_from_each_kind_of_checkpoint(tick):
    result = Agent.from_run("killed").fork("killed", "fork", at=tick)
    assert result.resumed_at == tick
    assert_matches_uninterrupted_run(result)


def test_eval_is_reported_with_stored_scores(capsys):
    stored = json.loads(Path("eval/report.json").read_text())
    Path("eval/report.html").unlink()
    status, report = run_command(capsys, "report", "eval")
    assert (status, report["rate"], stored["rate"]) == (0, 0.5, 0.5)
    assert [(task["runs"], task["rate"]) for task in report["tasks"].values()] == [(2, 0.0), (2, 1.0)]
    assert "sticks" in Path("eval/report.html").read_text()


def test_eval_is_compared_with_new_eval(capsys):
    options = "--stack", "oracle", "--seeds", "0..1", "--workers", 1, "--no-video", "--out", "new"
    assert run_command(capsys, "eval", "suite", *options)[0] == 0
    status, comparison = run_command(capsys, "compare", "eval", "new")
    assert (status, [task["pairs"] for task in comparison["tasks"].values()]) == (0, [2, 2])


def test_labelled_recording_is_read_completely():
    ((segment, path),) = find_labelled(Path("recordings"))
    ticks = list(zip(segment.frames(), segment.actions(), Labels.read(path).prompting(), strict=True))
    masks = [
        decode_mask(label.runs_at(tick), frame.shape[:2])
        for tick, (frame, _, label) in enumerate(ticks)
        if label and label.interaction is Interaction.MINE
    ]
    assert (len(ticks), len(masks)) == (23, 6)
    assert all(mask[180, 320] for mask in masks[-2:])
    assert any(action.attack for _, action, _ in ticks)


def test_interrupted_training_resumes_from_saved_step(capsys):
    saved_curves = Path("training/curves.jsonl").read_text().splitlines()
    flags = "--from", "initial-policy", "--steps", 4, "--batch", 1, "--chunk", 4, "--cpu"
    # A restart from step 0 would write this file again without the saved rows' sentinel.
    mark_saved_curves("training/trainer.pt")
    status, output = run_command(capsys, "train", "mini", "recordings", *flags, "--out", "training")
    rows = list(map(json.loads, Path("training/curves.jsonl").read_text().splitlines()))
    assert (status, output["policy"], len(saved_curves)) == (0, "rocket1-mini:training", 2)
    assert [(row["step"], "sentinel" in row) for row in rows] == [
        (1, True),
        (2, True),
        (3, False),
        (4, False),
    ]


def mark_saved_curves(path):
    state = torch.load(path, weights_only=True)
    torch.save(state | {"curves": [row | {"sentinel": 1.0} for row in state["curves"]]}, path)
