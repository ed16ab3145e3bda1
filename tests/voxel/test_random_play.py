import pytest
from support.random_play import run_random_actions


@pytest.mark.parametrize("seed", [2, 5])
def test_random_actions_preserve_invariants(seed):
    counters = run_random_actions(seed, ticks=800, render_interval=40).counters
    assert counters["use_item"]
    assert counters["pickup"]
