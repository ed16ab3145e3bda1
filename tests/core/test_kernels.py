import pytest
import torch
from torch.nn import functional

from rocket_agent.inference import kernels


@pytest.mark.parametrize("activation", ["none", "relu", "gelu", "silu"])
def test_dense_matches_linear_and_activation(activation):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(24, 16), torch.randn(24), torch.randn(5, 3, 16).transpose(0, 1)
    expected = getattr(functional, activation, torch.clone)(functional.linear(x, weight, bias))
    torch.testing.assert_close(kernels.Dense(weight, bias, activation)(x), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("max_scores_per_chunk", [1, 100, 10_000])
def test_attention_is_independent_of_chunk_size(max_scores_per_chunk, monkeypatch):
    monkeypatch.setattr(kernels, "MAX_SCORES_PER_CHUNK", max_scores_per_chunk)
    torch.manual_seed(0)
    inputs = torch.randn(7, 16), torch.randn(11, 16), torch.randn(11, 6)
    heads = (x.unflatten(1, (2, -1)).transpose(0, 1) for x in inputs)
    expected = functional.scaled_dot_product_attention(*heads).transpose(0, 1).flatten(1)
    torch.testing.assert_close(kernels.compute_attention(*inputs, heads=2), expected)
