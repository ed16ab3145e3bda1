import copy

import pytest
import torch

from rocket_agent.policy.config import MINI
from rocket_agent.policy.inference import streamline
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.temporal import Memory


@pytest.mark.parametrize(
    "changes", [{}, {"pooling_norm": "post", "norm_after_film": True}, {"backbone": "timm/test_resnet"}]
)
def test_streamlined_network_matches_trained_network(changes):
    torch.manual_seed(0)
    config, cpu = MINI.model_copy(update={"memory": 4, **changes}), torch.device("cpu")
    frames = torch.randint(0, 256, (1, 7, 72, 128, 3), dtype=torch.uint8)
    inputs = frames, torch.rand(1, 7, 72, 128) < 0.1, torch.tensor([[6, 6, -1, 0, 2, 3, 5]])
    trained = RocketNetwork(config).requires_grad_(False)
    trained(*inputs)  # gives the batch norms statistics to fold
    optimized = streamline(copy.deepcopy(trained.eval()), cpu, torch.float32)

    memory, logits = Memory.create_empty(config, cpu, torch.float32), []
    for tick in zip(*(tensor.split(1, dim=1) for tensor in inputs), strict=True):
        _, camera, memory = optimized(*tick, memory)
        logits.append(camera)
    torch.testing.assert_close(torch.cat(logits, dim=1), trained(*inputs)[1], atol=1e-4, rtol=0)
