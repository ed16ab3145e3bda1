import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from rocket_agent import InputError
from rocket_agent.inference.onnx_runtime import MAX_THREADS, get_thread_count
from rocket_agent.tools.localizers.pixels_network import PixelsNetwork, load_for_fine_tuning
from rocket_agent.tools.localizers.pixels_session import LOG_MEAN, LOG_OFFSET, PixelsSession


@pytest.fixture
def network():
    """A network with random weights and batch statistics, and another label count than the shipped one."""
    torch.manual_seed(0)
    network = PixelsNetwork(("sky", "stone", "cow"), ("white", "pink", "shorn")).eval()
    for name, tensor in network.state_dict().items():
        if name.endswith((".1.weight", ".1.running_var")):
            tensor.uniform_(0.5, 2)
        elif name.endswith((".1.bias", ".1.running_mean")):
            tensor.normal_(std=0.2)
    return network


@pytest.fixture
def weights_path(network, tmp_path):
    (path := tmp_path / "pixels.safetensors").write_bytes(network.to_bytes())
    return path


@pytest.mark.parametrize(("shape", "max_value"), [((180, 320, 3), 256), ((144, 640, 3), 60)])
def test_session_matches_torch_network(network, weights_path, shape, max_value):
    image, session = (
        np.random.default_rng(0).integers(0, max_value, shape, np.uint8),
        PixelsSession(weights_path),
    )
    probabilities, distances, features = session.predict_cells(image)
    with torch.no_grad():
        logits, log_distances, coat_logits = (output[0] for output in network(torch.from_numpy(image)[None]))
    for actual, expected in (
        (probabilities, logits.softmax(-1)),
        (distances, log_distances.exp()),
        (session.compute_coat_probability(features, {"pink"}), coat_logits.softmax(-1)[..., 1]),
    ):
        assert expected.std(dim=(0, 1)).min() > 1e-4
        np.testing.assert_allclose(actual, expected.numpy(), rtol=1e-4, strict=True)


def test_calibrated_weights_run_in_int8_with_a_small_error(network, weights_path):
    image = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8).repeat(12, 0).repeat(12, 1)
    expected = PixelsSession(weights_path).predict_cells(image).features
    network(torch.from_numpy(image)[None])  # records the maxima of the activations
    weights_path.write_bytes(network.to_bytes())
    error = PixelsSession(weights_path).predict_cells(image).features - expected
    assert 1e-3 < error.std() / expected.std(axis=(0, 1)).mean() < 0.1


def test_format_1_weights_load_without_the_added_layers(network, weights_path):
    tensors = load_file(weights_path)
    tensors = {
        name: tensors[name] for name in tensors if not re.match(r"widest|merge|coat_head|.*maxima", name)
    }
    save_file(
        tensors, path := weights_path.with_name("old"), {"format": "1", "labels": '["sky", "stone", "cow"]'}
    )
    image = np.random.default_rng(0).integers(0, 256, (180, 320, 3), np.uint8)
    with torch.no_grad():
        for parameter in (*network.widest[-1][1].parameters(), *network.merge[0][1].parameters()):
            parameter.zero_()
        # The network's logarithm turns these values into the linear input of format 1.
        values = (torch.from_numpy(image)[None] / 128 - 1 + LOG_MEAN).exp() - LOG_OFFSET
        expected = network(values)[0][0].softmax(-1)
    np.testing.assert_allclose(PixelsSession(path).predict_cells(image).probabilities, expected, rtol=1e-4)


def test_fine_tuning_matches_labels_by_name(network, weights_path):
    extended = load_for_fine_tuning(weights_path, ("cow", "zombie", "sky", "stone"), network.coats).eval()
    frames = torch.randint(256, (1, 32, 32, 3), dtype=torch.uint8)
    torch.testing.assert_close(extended(frames)[0][..., [2, 3, 0]], network(frames)[0])


@pytest.mark.parametrize("name", ["fine.1.0.weight", "head.2.weight", "coat_head.weight", "thresholds"])
@pytest.mark.parametrize("defect", ["missing", "truncated"])
def test_mismatched_tensor_raises_input_error(weights_path, name, defect):
    tensors = load_file(weights_path)
    if defect == "missing":
        del tensors[name]
    else:
        tensors[name] = tensors[name][1:]
    path = weights_path.with_name("mismatched.safetensors")
    save_file(
        tensors,
        path,
        {"format": "2", "labels": '["sky", "stone", "cow"]', "coats": '["white", "pink", "shorn"]'},
    )
    with pytest.raises(InputError, match=r"Cannot load `pixels` weights from .*mismatched"):
        PixelsSession(path)


def test_localizer_does_not_import_torch():
    code = (
        "import sys; from rocket_agent.tools.localizers.pixels import PixelsLocalizer; "
        "PixelsLocalizer(); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(("limit", "expected"), [("1", 1), ("64", MAX_THREADS), ("", 3), ("0", 3), ("x", 3)])
def test_thread_count_follows_omp_num_threads(monkeypatch, limit, expected):
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert get_thread_count() == expected
