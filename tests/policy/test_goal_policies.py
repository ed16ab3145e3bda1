"""ROCKET-2, STEVE-1 and VPT, on narrow stand-ins with upstream's tensor names and a memory of 4 ticks.

Their files in parity/ hold the `recipe` (see test_parity.py), and a sample of the log-probabilities that
upstream's own class gave for the inputs below, `guided` and `unguided`. ROCKET-2's also has `target`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support.flat_scene import make_flat_scene
from support.stand_ins import BUTTON_STRIDE, CAMERA_STRIDE, generate_episode, write_stand_in
from tokenizers import Tokenizer, models, pre_tokenizers

from rocket_agent import Action, Agent, Condition, InputError, Interaction, Task
from rocket_agent.conformance import check_policy
from rocket_agent.conformance.clip import Clip
from rocket_agent.policy.checkpoints import load_checkpoint
from rocket_agent.policy.rocket import Rocket1
from rocket_agent.policy.rocket2 import Rocket2
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.steve1 import Steve1
from rocket_agent.policy.vpt import Vpt
from rocket_agent.settings import Settings
from rocket_agent.tasks.build import interact

EPISODE = list(generate_episode(7))
POLICY_CLASSES = {"rocket2": Rocket2, "steve1": Steve1, "vpt": Vpt}
WORDS = ["?", "mine", "oak", "log", "kill", "sheep", *"abcdefgh", "<|startoftext|>", "<|endoftext|>"]
KEYS = ["forward", "back", "left", "right", "inventory", "sprint", "sneak", "jump", "attack", "use"]


def load_arrays(name):
    return dict(np.load(Path(__file__).parent / "parity" / f"{name}.npz"))


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    directories = {name: tmp_path_factory.mktemp(name) for name in POLICY_CLASSES}
    for name, directory in directories.items():
        write_stand_in({"recipe": load_arrays(name)["recipe"]}, directory)
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(directories["steve1"] / "tokenizer.json"))
    return directories


def play_episode(policy):
    """Return each tick's log-probabilities and target prediction. The goal changes at tick 5."""
    heads, targets = [], []
    for tick, (frame, _, _) in enumerate(EPISODE):
        if isinstance(policy, Steve1) and tick in (0, 5):
            policy.set_instruction("kill sheep" if tick else "mine oak log")
        if isinstance(policy, Rocket2) and tick in (0, 5):
            goal_frame, mask, _ = EPISODE[1 if tick else 6]
            policy.set_goal_frame(goal_frame, mask, Interaction.APPROACH if tick else Interaction.MINE)
        if isinstance(policy, Rocket2) and tick:
            keys = dict.fromkeys(KEYS[tick - 1 :: 6], True)
            policy.record_action(Action(**keys, hotbar=tick, pitch=tick / 2, yaw=-tick, drop=True))
        heads.append(policy.log_probs(frame))
        if prediction := getattr(policy, "target_prediction", None):
            targets.append([prediction.visibility, *prediction.point, *prediction.box])
    return heads, targets


def sample_heads(heads):
    return [np.concatenate([buttons[::BUTTON_STRIDE], camera[::CAMERA_STRIDE]]) for buttons, camera in heads]


@pytest.mark.parametrize(
    ("name", "options", "runtime"),
    [
        ("rocket2", {}, "onnx"),
        ("rocket2", {}, "torch"),
        ("rocket2", {"guidance": 0}, "onnx"),
        ("steve1", {}, "onnx"),
        ("steve1", {}, "torch"),
        ("steve1", {"guidance": 0}, "onnx"),
        ("vpt", {}, "onnx"),
        ("vpt", {}, "torch"),
    ],
)
def test_policy_matches_upstream(checkpoints, monkeypatch, name, options, runtime):
    if runtime == "torch":  # as on a GPU
        monkeypatch.setattr("rocket_agent.policy.onnx_export.encoders.is_exportable", lambda config: False)
    policy = POLICY_CLASSES[name](checkpoints[name], device="cpu", precision="float32", **options)
    (heads, targets), arrays = play_episode(policy), load_arrays(name)
    assert policy.config.memory < len(heads)
    expected = arrays["unguided" if options or name == "vpt" else "guided"]
    np.testing.assert_allclose(sample_heads(heads), expected, rtol=0, atol=2e-3)
    np.testing.assert_allclose(targets, arrays.get("target", []), rtol=0, atol=2e-3)


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_default_precision_is_close_to_upstream_and_drives_world(checkpoints, name):
    options = {} if name == "vpt" else {"policy": {"guidance": 0}}
    task = Task(
        scene=make_flat_scene("/setblock ~ ~1 ~3 oak_log"),
        steps={"chop": interact("mine", "log", Condition(mined={"oak_log": 1}))},
    )
    with Agent("oracle", policy=f"{name}:{checkpoints[name]}", options=options) as agent:
        with agent.episode(task, seed=0) as episode:
            policy = episode.context.policy
        errors = np.abs(sample_heads(play_episode(policy)[0]) - load_arrays(name)["unguided"])
        assert errors.mean() < 0.1
        result = agent.run(task, max_ticks=6, video=False)
    assert result.ticks == 6
    assert result.ticks_by_controller["policy"] > 0


def test_policy_passes_conformance_check(checkpoints):
    clip = Clip([frame for frame, _, _ in EPISODE], "log", (10, 10, 90, 90))
    check_policy(Steve1(checkpoints["steve1"], device="cpu"), clip)


def test_mask_probes_refuse_policy_without_masks(checkpoints):
    with pytest.raises(InputError, match="has conditioning=none"):
        Settings.from_choices(policy=f"vpt:{checkpoints['vpt']}").build_unprivileged_part("policy")


def test_temperature_overrides_checkpoint(checkpoints):
    stored, overridden = (
        Vpt(checkpoints["vpt"], device="cpu", temperature=value).log_probs(EPISODE[0][0])[1]
        for value in (None, 1)
    )
    np.testing.assert_allclose(np.diff(overridden), 2 * np.diff(stored), atol=1e-4)


def test_steve1_runs_in_bfloat16_and_truncates_long_instruction(checkpoints):
    policy, outputs = Steve1(checkpoints["steve1"], device="cpu", precision="bfloat16"), []
    for word_count in (74, 75, 200):
        policy.reset()
        policy.set_instruction("log " * word_count)
        outputs.append(policy.log_probs(EPISODE[0][0])[1].tolist())
    assert outputs[0] != outputs[1] == outputs[2]


@pytest.mark.parametrize(("name", "policy_class"), [("rocket2", Rocket1), ("steve1", Vpt), ("vpt", Rocket2)])
def test_checkpoint_of_another_policy_is_named(checkpoints, name, policy_class):
    with pytest.raises(InputError, match=f"is a checkpoint for --policy {name}, not"):
        policy_class(checkpoints[name])


def test_rocket3_torch_file_gives_the_same_network(checkpoints, tmp_path):
    tensors = load_file(checkpoints["rocket2"] / "model.safetensors")
    stored = {f"mine_policy.{name}": tensor for name, tensor in tensors.items()}
    torch.save({"state_dict": stored, "hyper_parameters": {"model": {}}}, tmp_path / "rocket3.ckpt")
    actual, expected = (
        load_checkpoint(path, Rocket2Network) for path in (tmp_path / "rocket3.ckpt", checkpoints["rocket2"])
    )
    assert actual.config == expected.config
    assert all(map(torch.equal, actual.parameters(), expected.parameters()))


def test_rocket2_without_previous_action_ignores_it(checkpoints, tmp_path):
    tensors = load_file(checkpoints["rocket2"] / "model.safetensors")
    path, outputs = tmp_path / "weights.safetensors", []
    save_file({name: tensor for name, tensor in tensors.items() if "action_embedding" not in name}, path)
    policy = Rocket2(path, device="cpu")
    for action in (Action(), Action(attack=True)):
        policy.reset()
        policy.record_action(action)
        outputs.append(policy.log_probs(EPISODE[0][0])[1].tolist())
    assert outputs[0] == outputs[1]


def test_torch_file_with_objects_is_refused(tmp_path):
    torch.save({"state_dict": {}, "action": Action()}, tmp_path / "rocket3.ckpt")
    with pytest.raises(InputError, match="never unpickled"):
        Rocket2(tmp_path / "rocket3.ckpt")


def test_steve1_accepts_either_text_encoder_name_but_no_missing_tensor(checkpoints, tmp_path):
    shutil.copytree(checkpoints["steve1"], tmp_path, dirs_exist_ok=True)
    tensors = {
        name.replace("mineclip.clip_model.", "mineclip.reward_head.clip_model."): tensor
        for name, tensor in load_file(checkpoints["steve1"] / "model.safetensors").items()
        if not name.endswith("ln_final.bias")
    }
    save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r": 1 missing \(text_model.ln_final.bias\)\.$"):
        Steve1(tmp_path)


def test_unsupported_vpt_setting_is_refused(checkpoints, tmp_path):
    shutil.copytree(checkpoints["vpt"], tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text())
    config["policy_kwargs"]["impala_kwargs"]["post_pool_groups"] = 2
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="post_pool_groups=2"):
        Vpt(tmp_path)
