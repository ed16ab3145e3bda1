import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from rocket_agent.errors import InputError
from rocket_agent.game import Interaction
from rocket_agent.policy import load_policy
from rocket_agent.policy.checkpoints import load_network, save_checkpoint
from rocket_agent.policy.config import MINI
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.rocket import Rocket1, sample_nucleus

FRAME = np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8)
MASK = np.pad(np.ones((60, 40), bool), ((100, 200), (500, 100)))


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return RocketNetwork(MINI).to(memory_format=torch.channels_last).eval()


@pytest.fixture
def checkpoint(network, tmp_path):
    save_checkpoint(network, tmp_path / "mini")
    return tmp_path / "mini"


def test_checkpoint_round_trip_and_size(network, checkpoint):
    loaded = load_network(checkpoint)
    assert loaded.config == MINI
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=0, rtol=0)
    assert (checkpoint / "model.safetensors").stat().st_size < 10e6


def test_hub_id_loads_from_cache(checkpoint, tmp_path, monkeypatch):
    repository = tmp_path / "hub" / "models--someone--mini"
    shutil.copytree(checkpoint, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert load_network("someone/mini").config == MINI


def test_seed_determines_actions(checkpoint):
    policy = load_policy(checkpoint)

    def sample_actions(seed):
        policy.reset(seed)
        return [policy.act(FRAME, mask, Interaction.MINE) for mask in (MASK, None, MASK)]

    assert sample_actions(1) == sample_actions(1) != sample_actions(2)


def test_zero_nucleus_is_greedy(checkpoint):
    policy = Rocket1(checkpoint, nucleus=0)
    actions = set()
    for seed in range(3):
        policy.reset(seed)
        actions.add(policy.act(FRAME, MASK, Interaction.MINE))
    assert len(actions) == 1


def test_bfloat16_is_close_to_float32(checkpoint):
    exact, approximate = (load_policy(checkpoint, precision=name) for name in ("float32", "bfloat16"))
    for _ in range(2):
        np.testing.assert_allclose(
            approximate.log_probs(FRAME, MASK, 2)[1], exact.log_probs(FRAME, MASK, 2)[1], atol=0.03
        )


def test_nucleus_includes_class_that_crosses_threshold():
    rng = np.random.default_rng(0)
    log_probs = np.log(np.float32([0.1, 0.5, 0.04, 0.3, 0.06]))
    frequencies = np.bincount([sample_nucleus(log_probs, 0.85, rng) for _ in range(4000)], minlength=5) / 4000
    assert frequencies[[2, 4]].tolist() == [0, 0]
    assert frequencies[[0, 1, 3]] == pytest.approx([1 / 9, 5 / 9, 3 / 9], abs=0.03)


@pytest.mark.parametrize(
    ("frame", "interaction", "message"),
    [(FRAME[..., 0], 2, "height × width × 3"), (FRAME / 255, 2, "float64"), (FRAME, 1, "interaction id 1")],
)
def test_invalid_inputs_are_rejected(checkpoint, frame, interaction, message):
    with pytest.raises(InputError, match=message):
        load_policy(checkpoint).log_probs(frame, MASK, interaction)


def test_error_names_mismatched_tensors(checkpoint):
    tensors = load_file(checkpoint / "model.safetensors")
    tensors["extra"] = tensors.pop("camera.bias")
    tensors["buttons.bias"] = torch.zeros(3)
    save_file({name: tensor.clone() for name, tensor in tensors.items()}, checkpoint / "other")
    (checkpoint / "other").replace(checkpoint / "model.safetensors")
    with pytest.raises(InputError) as caught:
        load_network(checkpoint)
    for message in ("1 missing (camera.bias)", "1 unexpected (extra)", "buttons.bias is [3], not [8641]"):
        assert message in str(caught.value)


@pytest.mark.parametrize("byte_count", [0, 100, 1_000_000])
def test_error_names_truncated_file(checkpoint, byte_count):
    weights = checkpoint / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:byte_count])
    with pytest.raises(InputError, match=r"model\.safetensors is truncated"):
        load_network(checkpoint)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{", "not valid JSON"),
        ('{"model_type": "sam2"}', "does not describe a ROCKET-1 policy"),
        ('{"format": 2}', "format: Input should be 1"),
        ('{"hiddim": 1024}', "lacks the key 'backbone'"),
        ('{"policy_config": "rocket"}', "wrong type"),
        ('{"format": 1, "width": 100}', "width=100 is not divisible by 8 heads"),
        ('{"format": 1, "backbone": "timm/hf-hub:someone/model"}', "timm has no backbone"),
        (json.dumps(MINI.model_dump() | {"memory": 64}), r"distance_curves is \[10, 32\], not \[10, 64\]"),
    ],
)
def test_error_names_invalid_config(checkpoint, config, message):
    (checkpoint / "config.json").write_text(config)
    with pytest.raises(InputError, match=message):
        load_network(checkpoint)


def test_error_names_missing_files(checkpoint, monkeypatch):
    monkeypatch.chdir(checkpoint.parent)
    with pytest.raises(InputError, match="neither a directory"):
        load_network("mini/typo")
    (checkpoint / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        load_network("mini")
