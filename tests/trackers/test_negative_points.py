"""Negative points only remove pixels, and the mask never contains one."""

import numpy as np
import pytest

from rocket_agent.parts import Cue
from rocket_agent.scene import Scene
from rocket_agent.tools.trackers.sam2 import Sam2Tracker
from rocket_agent.tools.trackers.sam2.mask_selection import exclude_negatives
from rocket_agent.worlds.voxel.world import VoxelWorld

TRUNK_POINT = 367, 145


@pytest.fixture(
    scope="module", params=[{"model": "distilled"}, {"close_up": 192}], ids=["distilled", "close_up"]
)
def tracker(request):
    return Sam2Tracker(**request.param)


@pytest.fixture(scope="module")
def frame():
    return VoxelWorld().reset(0, Scene()).frame


def test_negative_point_only_shrinks_mask(tracker, frame):
    original = tracker.start(frame, Cue(points=(TRUNK_POINT,)))
    assert not original[150, 400]
    assert np.array_equal(tracker.start(frame, Cue((TRUNK_POINT,), negatives=((400, 150),))), original)

    y, x = np.argwhere(original)[-original.sum() // 10].tolist()
    reduced = tracker.start(frame, Cue((TRUNK_POINT,), negatives=((x, y),)))
    assert reduced[TRUNK_POINT[::-1]] and not reduced[y, x]
    assert not (reduced & ~original).any()


def test_negative_on_the_only_positive_selects_nothing_there(tracker, frame):
    mask = tracker.start(frame, Cue((TRUNK_POINT,), negatives=(TRUNK_POINT,)))
    assert mask is None or not mask[TRUNK_POINT[::-1]]


@pytest.mark.parametrize("seed", range(20))
def test_exclude_negatives_returns_subset_without_negatives(seed):
    rng = np.random.default_rng(seed)
    mask, refined = rng.random((2, 20, 30)) < 0.7
    positive, *negatives = (
        tuple(point) for point in rng.permutation(np.argwhere(mask)[:, ::-1])[:4].tolist()
    )
    result = exclude_negatives(mask, refined if seed % 4 else None, Cue((positive,), tuple(negatives)))
    assert result[positive[::-1]]
    assert not (result & ~mask).any()
    assert not any(result[y, x] for x, y in negatives)
