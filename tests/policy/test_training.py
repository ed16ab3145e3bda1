import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from rocket_agent import registry
from rocket_agent.cli import build_app
from rocket_agent.game import Action
from rocket_agent.policy.checkpoints import load_network
from rocket_agent.policy.config import MINI
from rocket_agent.policy.training import loop
from rocket_agent.policy.training.cloning import CloningConfig, _build_batch, train_policy
from rocket_agent.policy.training.dataset import SegmentDataset
from rocket_agent.policy.training.demonstrations import record_demonstrations
from rocket_agent.policy.training.presets import PRESETS
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.spatial.block_grid import DOWN, offset_cell
from rocket_agent.tools.localizers.vocabulary import BUILTIN_WEIGHTS, WEIGHTS, read_labels

SMALL_FLAGS = ["--steps", 2, "--batch", 2, "--chunk", 4]


def run_command(name, *arguments):
    result = CliRunner().invoke(build_app([name]), [name, *map(str, arguments), "--json"])
    return result.exit_code, json.loads(result.stdout)


@pytest.fixture(scope="module")
def demonstrations(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lessons")
    record_demonstrations(directory, 300, downscale_factor=5)
    return directory


def test_lane_is_independent_of_chunk_size_cache_and_offset(demonstrations):
    def read_rows(cache_bytes, chunk, skip, count):
        dataset = SegmentDataset(MINI, cache_bytes, pytest.fail)
        training_entries, validation_entries = dataset.split_segments([demonstrations])
        assert validation_entries and not set(training_entries) & set(validation_entries)
        lane = dataset.read_lane(training_entries, [0], chunk, skip)
        return np.concatenate([next(lane) for _ in range(count)])

    whole = read_rows(1e9, 128, 0, 2)
    assert whole["firsts"].sum() > 1
    assert np.array_equal(read_rows(0, 8, 9, 23), whole[72:])


def test_dropout_removes_mask_and_type_except_at_label_start(demonstrations):
    dataset = SegmentDataset(MINI, 1e9, pytest.fail)
    rows = next(dataset.read_lane(dataset.split_segments([demonstrations])[0], [0], 1024, 0))
    batch = _build_batch([rows], 128, PRESETS["paper"].config.dropout, np.random.default_rng(0))
    dropped = (batch["interactions"][0] == -1).numpy()
    assert dropped.mean() == pytest.approx(0.75, abs=0.06)
    assert not batch["masks"][0, dropped].any() and not dropped[rows["fresh"]].any()
    assert np.array_equal(np.packbits(batch["masks"][0, ~dropped], axis=-1), rows["masks"][~dropped])


def test_loss_decreases_on_one_demonstration(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_WARM_UP_STEPS", 1)
    record_demonstrations(tmp_path / "data", 1, downscale_factor=5)
    trainer, config = (
        loop.Trainer(tmp_path / "out", log_backends=["tensorboard"]),
        CloningConfig(steps=24, rate=2e-3, batch=1, chunk=32, dropout=0),
    )
    network, dataset = PRESETS["mini"].build_network(None, None, 0), SegmentDataset(MINI, 1e9, pytest.fail)
    train_policy(trainer, network, config, dataset, [tmp_path / "data"], lambda *progress: None)
    first, *_, last = (row["buttons"] + row["camera"] for row in trainer.curves)
    assert last < 0.7 * first
    events = EventAccumulator(str(tmp_path / "out" / "tensorboard")).Reload().Tensors("loss/camera")
    assert [event.step for event in events] == [row["step"] for row in trainer.curves]


def test_resumed_run_equals_uninterrupted_run(demonstrations, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_SECONDS", 0)
    config, dataset = (
        CloningConfig(steps=6, rate=2e-3, batch=2, chunk=8, turns=2),
        SegmentDataset(MINI, 1e9, pytest.fail),
    )

    def run_training(name, stop_at=None):
        def report_progress(phase, done, total, detail):
            if done == stop_at:
                raise KeyboardInterrupt

        network = PRESETS["mini"].build_network(None, None, 0)
        return train_policy(
            loop.Trainer(tmp_path / name), network, config, dataset, [demonstrations], report_progress
        )

    with pytest.raises(KeyboardInterrupt):
        run_training("stopped", stop_at=3)
    stopped, uninterrupted = run_training("stopped"), run_training("unbroken")
    assert (stopped / "model.safetensors").read_bytes() == (uninterrupted / "model.safetensors").read_bytes()
    assert (stopped / "curves.jsonl").read_text() == (uninterrupted / "curves.jsonl").read_text()
    assert "held_out_buttons" in (stopped / "curves.jsonl").read_text()


def test_checkpoint_loads_finetunes_and_rejects_other_settings(demonstrations, tmp_path):
    status, output = run_command(
        "train", "mini", demonstrations, "--out", tmp_path / "a", *SMALL_FLAGS, "--join", "early"
    )
    assert status == 0 and registry.build_part("policy", output["policy"]).config.join == "early"
    tuning = ["finetune", demonstrations, "--from", tmp_path / "a", "--out", tmp_path / "b", *SMALL_FLAGS]
    assert run_command("train", *tuning)[0] == 0
    before, after = (load_network(tmp_path / name).camera.weight for name in "ab")
    assert 0 < (before - after).abs().max() < 1e-4
    status, error_report = run_command("train", *tuning, "--rate", 0.1)
    assert status == 2 and "other settings" in error_report["error"]


def test_goal_frame_policy_trains_on_the_same_recordings(demonstrations, tmp_path):
    status, output = run_command("train", "rocket2-mini", demonstrations, "--out", tmp_path, *SMALL_FLAGS)
    assert status == 0 and output["losses"]["mask"] > 0
    assert registry.build_part("policy", output["policy"]).spec.conditioning == "goal_frame"


def test_corrupt_segment_is_reported_and_skipped(demonstrations, tmp_path):
    data = shutil.copytree(demonstrations, tmp_path / "data")
    (video := min(data.rglob("*.mp4"))).write_bytes(b"")
    dataset = SegmentDataset(MINI, 0, (messages := []).append)
    assert len(next(dataset.read_lane(dataset.split_segments([data])[0][:2], [0], 600, 0))) == 600
    assert len(messages) == 1 and video.name in messages[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mini"], "needs a directory"),
        (["mini", "."], "no labelled recordings"),
        (["mini", ".", "--dropout", 1], "--dropout"),
        (["rocket2-mini", ".", "--dropout", 0.5], "--dropout must be 0"),
        (["pixels", "--chunk", 4], "takes no chunk"),
        (["pixels", "--from", "missing.safetensors"], "Cannot load `pixels` weights"),
        (["adapt"], "needs --resource-pack"),
        (["adapt", "--resource-pack", "missing.zip"], "Cannot read the resource pack"),
        (["finetune", ".", "--join", "early"], "from scratch"),
    ],
)
def test_invalid_arguments_are_rejected_before_writing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, error_report = run_command("train", *arguments, "--out", "out")
    assert status == 2 and cause in error_report["error"]
    assert not list(tmp_path.iterdir())


def test_two_processes_share_one_run(demonstrations, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone"]
    arguments = ["train", "mini", demonstrations, "--out", tmp_path, *SMALL_FLAGS, "--cpu", "--json"]
    done = subprocess.run(
        [*launch, "--local-addr", "127.0.0.1", "-m", "rocket_agent.cli", *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    registry.build_part("policy", json.loads(done.stdout)["policy"])
    one, other = torch.load(tmp_path / "trainer.pt", weights_only=True)["carried"]
    assert not torch.equal(one[0][0], other[0][0])  # each read episodes of its own


def test_restore_point_restores_broken_blocks():
    world = TrainingWorld(0, downscale_factor=10)
    world.generate_scene()
    floor = offset_cell(world.scene_generator.spawn_cell, DOWN)
    block, frame, restore_state = world.block(floor), world.render_frame()[0], world.create_restore_point()
    world.simulation.destroy_block(floor)
    world.apply_action(Action(forward=True, yaw=10))
    restore_state()
    assert world.block(floor) == block != "air" and np.array_equal(world.render_frame()[0], frame)


def test_shipped_policy_needs_memory_for_hidden_target():
    retained, cleared = run_command("probe", "memory", "--trials", 24)[1]["shares"].values()
    assert retained["hits"] >= 8 and cleared["hits"] <= 2  # about half, against a few in a hundred


def test_shipped_policy_selects_masked_slot():
    [rate] = run_command("probe", "switching", "--trials", 6)[1]["shares"].values()
    assert rate["hits"] > 3


def test_shipped_localizer_hit_rate():
    shares = run_command("probe", "pointing", "--trials", 75)[1]["shares"]
    general_only_labels = set(read_labels(WEIGHTS)) - set(read_labels(BUILTIN_WEIGHTS))
    for names, min_rate in (
        (shares.keys() - general_only_labels, 0.85),
        (shares.keys() & general_only_labels, 0.2),
    ):
        assert sum(shares[name]["hits"] for name in names) > min_rate * sum(
            shares[name]["tries"] for name in names
        )
