import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch

from rocket_agent.errors import InputError
from rocket_agent.game import Interaction
from rocket_agent.parts.specs import get_policy_spec
from rocket_agent.policy.checkpoints import load_network, save_checkpoint
from rocket_agent.policy.config import MINI, MINI_WEIGHTS
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.onnx_export.runner import OnnxRunner
from rocket_agent.policy.rocket import Rocket1, Rocket1Mini, sample_nucleus
from rocket_agent.policy.runners import load_runner
from rocket_agent.policy.teacher import Teacher


def assert_runner_matches_network(runner, network, interaction_ids):
    generator, tick_count = torch.Generator().manual_seed(0), len(interaction_ids)
    frames = torch.randint(0, 256, (tick_count, 72, 128, 3), dtype=torch.uint8, generator=generator)
    masks = torch.zeros(tick_count, 72, 128, dtype=torch.bool)
    for tick in range(1, tick_count):
        masks[tick, tick : tick + 30, 2 * tick : 2 * tick + 9] = True
    with torch.no_grad():
        *logits, _ = network(frames[None], masks[None], torch.tensor([interaction_ids]))
    expected = [(head[0] / network.config.temperature).log_softmax(-1) for head in logits]

    assert isinstance(runner, OnnxRunner)
    for _ in range(2):
        outputs = map(runner.compute_log_probs, frames.numpy(), masks.numpy(), interaction_ids)
        for actual, head in zip(zip(*outputs, strict=True), expected, strict=True):
            np.testing.assert_allclose(actual, head, rtol=0, atol=1e-4)
        runner.reset()


@pytest.mark.parametrize(
    "changes",
    [
        {"memory": 1, "temperature": 2.0},
        {"memory": 3, "join": "early"},
        {"memory": 4, "pooling_norm": "post", "positions": 0, "norm_after_film": True},
    ],
)
def test_onnx_graph_matches_network(tmp_path, changes):
    torch.manual_seed(0)
    network = RocketNetwork(MINI.model_copy(update=changes)).eval()
    save_checkpoint(network, tmp_path)
    assert_runner_matches_network(load_runner(tmp_path, "cpu", "float32"), network, [6, 6, -1, 0, 2, 3, 5, 4])


def test_shipped_onnx_graph_matches_network_beyond_memory_length():
    runner = load_runner(MINI_WEIGHTS, "cpu", "float32")
    assert_runner_matches_network(runner, load_network(MINI_WEIGHTS), [2] * 20 + [6] * 20)


def test_shipped_policy_does_not_import_torch():
    program = (
        "import sys; from rocket_agent.registry import build_part; build_part('policy', 'rocket1-mini');"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_shipped_graph_cache_may_be_corrupt_or_unwritable(tmp_path, monkeypatch):
    def compute_buttons():
        return Rocket1Mini().log_probs(np.full((72, 128, 3), 90, np.uint8), None, 2)[0]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = compute_buttons()
    [entry] = tmp_path.rglob("*.safetensors")
    content = entry.read_bytes()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "rocket_agent.policy.onnx_export.network", None)
        assert np.array_equal(compute_buttons(), expected)
    entry.write_bytes(content[:1000])
    assert np.array_equal(compute_buttons(), expected)
    assert entry.read_bytes() == content
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))  # a file
    assert np.array_equal(compute_buttons(), expected)


def test_unsupported_precision_is_rejected(tmp_path):
    save_checkpoint(RocketNetwork(MINI.model_copy(update={"backbone": "timm/test_resnet"})), tmp_path)
    with pytest.raises(InputError, match=r"precision=int8 needs .* timm/test_resnet"):
        Rocket1(tmp_path, precision="int8")
    with pytest.raises(InputError, match="int8"):
        Rocket1(tmp_path, precision="int4")


def test_specs_list_supported_interactions():
    assert Rocket1.spec.interactions == set(Interaction)
    for policy in Rocket1Mini(), Teacher():
        assert set(Interaction) - get_policy_spec(policy).interactions == {Interaction.CRAFT}


@pytest.mark.parametrize("shape", [(360, 640), (72, 128), (144, 256), (100, 150), (36, 64)])
def test_mask_resize_equals_full_frame_area_resize(shape):
    rng = np.random.default_rng(0)
    for _ in range(30):
        (top, bottom), (left, right) = (np.sort(rng.integers(0, size + 1, 2)) for size in shape)
        mask = np.zeros(shape, bool)
        mask[top:bottom, left:right] = rng.random((bottom - top, right - left)) < rng.random()
        coverage = cv2.resize(mask * np.uint8(255), MINI.input_size, interpolation=cv2.INTER_AREA)
        assert np.array_equal(MINI.resize_mask(mask), coverage > coverage.max() // 2)


@pytest.mark.parametrize("threshold", [0, 0.5, 0.92, 0.999, 1])
def test_nucleus_sampling_equals_sampling_after_full_sort(threshold):
    for seed in range(30):
        logits = np.random.default_rng(seed).normal(0, 0.1 + seed / 5, 500)
        log_probs = np.float32(logits - np.logaddexp.reduce(logits))
        order = np.argsort(-log_probs)
        cumulative = np.exp(log_probs[order], dtype=np.float64).cumsum()
        mass = next((total for total in cumulative if total >= threshold), cumulative[-1])
        expected = order[(cumulative < np.random.default_rng(seed).random() * mass).sum()]
        assert sample_nucleus(log_probs, threshold, np.random.default_rng(seed)) == expected
