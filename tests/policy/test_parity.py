"""Our network against upstream's, on stand-ins for the two released checkpoints.

Their files in parity/ hold:

- `recipe`: JSON with upstream's config, and the shape, mean and deviation of each randomly drawn tensor
- the tensors that are not drawn, by their names in the checkpoint
- `buttons` and `camera`: a sample of the log-probabilities that upstream's own class gave for
  `generate_episode()`, one tick at a time, in float32 on a CPU
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from support.devices import parametrize_devices
from support.stand_ins import BUTTON_STRIDE, CAMERA_STRIDE, generate_episode, write_stand_in

from rocket_agent.policy import load_policy
from rocket_agent.policy.checkpoints import load_network
from rocket_agent.policy.torch_runner import TorchRunner

TICKS = 140  # longer than the memory
# The ViT is slow, and the layouts share the code that slides the memory.
VIT_TICKS = TICKS if os.environ.get("FULL_PARITY") else 7
SHORT_TICKS = 7


@parametrize_devices
@pytest.mark.parametrize(("layout", "ticks"), [("original", TICKS), ("minestudio", VIT_TICKS)])
def test_released_format_matches_upstream(layout, ticks, device):
    arrays = dict(np.load(Path(__file__).parent / "parity" / f"{layout}.npz"))
    expected_buttons, expected_camera = arrays.pop("buttons"), arrays.pop("camera")
    with TemporaryDirectory() as directory:  # not tmp_path, which pytest keeps: a stand-in is over 400 MB
        write_stand_in(arrays, Path(directory))
        policy = load_policy(directory, precision="float32", device=device)
        quantized_policy = load_policy(directory, precision="int8", device="cpu")
        torch_runner = TorchRunner(load_network(directory), torch.device(device), torch.float32)

    def assert_matches_upstream(outputs):
        buttons, camera = map(np.stack, zip(*outputs, strict=True))
        np.testing.assert_allclose(
            buttons[:, ::BUTTON_STRIDE], expected_buttons[: len(outputs)], rtol=0, atol=2e-3
        )
        np.testing.assert_allclose(
            camera[:, ::CAMERA_STRIDE], expected_camera[: len(outputs)], rtol=0, atol=2e-3
        )

    outputs = [policy.log_probs(*inputs) for inputs in generate_episode(ticks)]
    assert_matches_upstream(outputs)

    # The torch network is the one that training and 16-bit inference use.
    config = policy.config
    assert_matches_upstream(
        [
            torch_runner.compute_log_probs(
                config.resize_frame(frame), config.resize_mask(mask), interaction_id
            )
            for frame, mask, interaction_id in generate_episode(SHORT_TICKS)
        ]
    )

    def run_quantized_policy():
        quantized_policy.reset()
        return np.array(
            [np.concatenate(quantized_policy.log_probs(*inputs)) for inputs in generate_episode(SHORT_TICKS)]
        )

    exact, quantized = (
        np.array([np.concatenate(heads) for heads in outputs[:SHORT_TICKS]]),
        run_quantized_policy(),
    )
    assert 0 < (np.exp(exact, dtype=np.float64) * (exact - quantized)).sum(axis=1).mean() < 0.01
    assert np.array_equal(run_quantized_policy(), quantized)
