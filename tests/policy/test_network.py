import numpy as np
import pytest
import torch
from torch.nn import functional

from rocket_agent.policy.config import MINI
from rocket_agent.policy.network import RocketNetwork


def build_network(**changes):
    torch.manual_seed(0)
    return RocketNetwork(MINI.model_copy(update=changes)).eval().requires_grad_(False)


def make_chunk(batch, ticks):
    frames = torch.randint(0, 256, (batch, ticks, 72, 128, 3), dtype=torch.uint8)
    masks = torch.rand(batch, ticks, 72, 128) < torch.rand(batch, ticks, 1, 1) ** 8
    return frames, masks, torch.randint(-1, 7, (batch, ticks))


@pytest.mark.parametrize("length", [1, 3, 7])
def test_chunk_equals_sequential_pieces(length):
    network = build_network(memory=5)
    inputs = make_chunk(2, 14)
    memory, pieces = None, []
    for piece in zip(*(tensor.split(length, dim=1) for tensor in inputs), strict=True):
        features, memory = network.features(*piece, memory)
        pieces.append(features)
    torch.testing.assert_close(torch.cat(pieces, dim=1), network.features(*inputs)[0], atol=1e-4, rtol=0)
    assert memory.keys[0].shape[2] == 4


def test_attention_window_equals_memory_length():
    network = build_network(memory=4, temporal_blocks=1)
    frames, masks, ids = make_chunk(1, 9)
    before, _ = network.features(frames, masks, ids)
    masks[0, 2] = ~masks[0, 2]
    after, _ = network.features(frames, masks, ids)
    assert ((before - after)[0].abs().amax(dim=1) > 1e-5).nonzero().flatten().tolist() == [2, 3, 4, 5]


def test_episode_start_masks_earlier_ticks():
    network = build_network()
    _, memory = network.features(*make_chunk(2, 3))
    inputs, firsts = make_chunk(2, 4), torch.tensor([[False, True, False], [False] * 3])
    features, next_memory = network.features(*(tensor[:, :3] for tensor in inputs), memory, firsts)
    features = torch.cat(
        [features, network.features(*(tensor[:, 3:] for tensor in inputs), next_memory)[0]], dim=1
    )
    torch.testing.assert_close(features[0, 1:], network.features(*(tensor[:, 1:] for tensor in inputs))[0][0])
    torch.testing.assert_close(features[1], network.features(*inputs, memory)[0][1])


@pytest.mark.parametrize("join", ["early", "late"])
def test_early_fusion_passes_type_only_through_mask(join):
    network, (frames, masks, ids) = build_network(join=join), make_chunk(1, 1)
    for mask, has_effect in ((masks | True, True), (masks & False, join == "late")):
        hunting, mining = (network.features(frames, mask, ids * 0 + kind)[0] for kind in (0, 2))
        assert torch.equal(hunting, mining) != has_effect


def test_resize_preserves_thin_mask():
    thin_mask = np.zeros((360, 640), bool)
    thin_mask[198, 340:380] = True
    assert np.argwhere(MINI.resize_mask(thin_mask)).tolist() == [[39, x] for x in range(68, 76)]


def test_mini_network_learns_pixel_offsets():
    def make_examples(count):
        """A 6 px square up to two pixels off the crosshair, labelled with the side that it is on."""
        frames, masks, ids = make_chunk(count, 1)
        offsets = torch.randint(-2, 3, (count,))
        masks[:] = False
        for mask, offset in zip(masks, offsets, strict=True):
            mask[0, 33:39, 61 + offset : 67 + offset] = True
        return (frames, masks, ids), offsets.sign() + 60

    network = build_network().train().requires_grad_()
    optimizer = torch.optim.AdamW(network.parameters(), 1e-3)
    for _ in range(60):
        inputs, labels = make_examples(16)
        optimizer.zero_grad()
        functional.cross_entropy(network(*inputs)[1][:, 0], labels).backward()
        optimizer.step()

    inputs, labels = make_examples(50)
    assert torch.equal(network.eval()(*inputs)[1][:, 0].argmax(dim=1), labels)
