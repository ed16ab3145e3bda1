import json
import time
from itertools import count, repeat

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from typer.testing import CliRunner

from rocket_agent import registry
from rocket_agent.cli import build_app
from rocket_agent.game import Action
from rocket_agent.policy.actions import decode, encode
from rocket_agent.policy.config import MINI_WEIGHTS, WEIGHTS_FILE
from rocket_agent.policy.training import dagger, loop, recipe
from rocket_agent.policy.training.dagger_examples import TICK
from rocket_agent.policy.training.random_textures import RandomTextures
from rocket_agent.policy.training.replay_buffer import ReplayBuffer
from rocket_agent.worlds.voxel.graphics.atlas import TextureKey

CPU = torch.device("cpu")


def test_recipe_trains_both_models(tmp_path, monkeypatch):
    tiny_recipe = recipe.Recipe(
        dagger.DaggerConfig(steps=2, rate=1e-3, batch=2, chunk=8),
        loop.TrainingConfig(steps=2, rate=1e-3, batch=2),
    )
    monkeypatch.setitem(recipe.RECIPES, "shipped", tiny_recipe)
    arguments = ["train", "shipped", "--out", str(tmp_path), "--workers", "0", "--cache", "0", "--json"]
    output = json.loads(CliRunner().invoke(build_app(["train"]), arguments).stdout)
    registry.build_part("policy", output["policy"])
    registry.build_part("policy", output["goal_frame_policy"])
    registry.build_part("localizer", output["localizer"]).check_target("sugar cane or pink sheep")


def test_segmenter_preset_keeps_the_mask_policy(tmp_path):
    flags = [f"--out={tmp_path}", "--steps=2", "--batch=3", "--workers=0", "--cache=0", "--json"]
    output = json.loads(CliRunner().invoke(build_app(["train"]), ["train", "segmenter", *flags]).stdout)
    registry.build_part("policy", output["policy"])
    trained, shipped = (load_file(directory / WEIGHTS_FILE) for directory in (tmp_path, MINI_WEIGHTS))
    assert output["losses"]["mask"] > 0
    assert all(np.array_equal(trained[name], tensor) for name, tensor in shipped.items())


def test_deadline_ends_the_schedule_early(tmp_path):
    class ConstantGradientLearner(loop.Learner):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(1))

        def forward(self, batch):
            return {"loss": self.weight.sum()}

    trainer = loop.Trainer(tmp_path, deadline=time.time() + 0.3)
    config = loop.TrainingConfig(steps=10**9, rate=1e-3, batch=1)
    trainer.fit_model(
        ConstantGradientLearner(), config, lambda start: repeat({}), list, lambda *progress: None
    )
    assert 0 < trainer.get_completed_steps() == trainer.curves[-1]["step"] < config.steps


def test_replay_buffer_keeps_the_latest_records_in_order():
    row_dtype = np.dtype([("flag", "?"), ("index", "i8")])
    chunks = (np.array([(True, 100 * chunk + row) for row in range(100)], row_dtype) for chunk in count())
    buffer = ReplayBuffer(row_dtype, lambda should_wait: next(chunks), 0, CPU)
    buffer.prepare_step(batch_rows=1500)
    indices = buffer.sample_indices(200, length=8)[:, None] + torch.arange(8)
    assert buffer.start > 0 and torch.equal(buffer.get_records(indices)["index"], indices)


def test_mirrored_chunks_mirror_masks_and_actions():
    ticks = np.zeros(64, TICK)
    ticks["masks"][:, 30, 0] = np.packbits([True])
    ticks["buttons"], ticks["camera"] = encode(Action(left=True, yaw=-10, pitch=10, hotbar=0))
    buffer = ReplayBuffer(TICK, lambda should_wait: ticks, 0, CPU)
    buffer.prepare_step(batch_rows=64)
    torch.manual_seed(0)
    config = dagger.DaggerConfig(steps=1, rate=1e-3, batch=16, chunk=1)
    batch = dagger.sample_batch(buffer, config, dagger.build_action_tables(CPU))
    columns = batch["masks"][:, 0, 30, 0], batch["buttons"][:, 0], batch["camera"][:, 0]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    assert {(is_mask_left, decode(buttons, camera)) for is_mask_left, buttons, camera in rows} == {
        (True, Action(left=True, yaw=-10, pitch=10, hotbar=0)),
        (False, Action(right=True, yaw=10, pitch=10, hotbar=8)),
    }


@pytest.mark.parametrize("name", ["stone", "oak_log", "iron_ore", "poppy"])
def test_random_texture_depends_on_the_seed_alone(name):
    first, repeated, other = (
        RandomTextures(seed).load_animation(TextureKey(name)).frames[0] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)
