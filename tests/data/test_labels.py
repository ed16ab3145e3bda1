import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays

from rocket_agent.errors import InputError
from rocket_agent.game import Interaction
from rocket_agent.policy.data.labels import Label, Labels, decode_mask, encode_mask


def make_label(start, ticks):
    return Label(start, Interaction.MINE, "mine_block:stone", [[1, 2, 3]] * ticks)


@settings(derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_mask_rle_round_trip(mask):
    runs = encode_mask(mask)
    assert np.array_equal(decode_mask(runs, mask.shape), mask)
    assert all(runs[1:]) and sum(runs[1::2]) == mask.sum()


def test_mask_rle_is_row_major_and_starts_with_background():
    assert encode_mask(np.array([[1, 0, 1], [1, 0, 0]], bool)) == [0, 1, 1, 2, 2]
    assert encode_mask(None) == []


def test_earliest_ending_label_is_active():
    long, short = make_label(1, 5), make_label(2, 2)
    for order in ([long, short], [short, long]):
        assert Labels(7, (3, 2), "sam2", order).prompting() == [None, long, short, short, long, long, None]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":2', '"version":3', "version"),
        ("[1,2,3]", "[1,2,4]", "not 3×2"),
        ('"start":0', '"start":1', "past the segment's end"),
        ("[[5,60],", "[", "1 corrections for 2 ticks"),
        ("[5,60]", "[5,121]", "corrections"),
    ],
)
def test_labels_round_trip_and_invalid_files_are_rejected(tmp_path, old, new, cause):
    path, labels = (
        tmp_path / "a.labels.json",
        Labels(2, (3, 2), "sam2", [make_label(0, 2)], [(5, 60), (0, 0)]),
    )
    labels.write(path)
    assert Labels.read(path) == labels
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        Labels.read(path)
