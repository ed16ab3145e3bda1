from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.evals.intervals import (
    compute_mcnemar_p_value,
    compute_paired_interval,
    compute_wilson_interval,
)


# Newcombe, "Two-sided confidence intervals for the single proportion", 1998, Table I.
@pytest.mark.parametrize(
    ("successes", "runs", "interval"),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_wilson_matches_published_intervals(successes, runs, interval):
    assert compute_wilson_interval(successes / runs, runs) == pytest.approx(interval, abs=1e-4)


def test_mcnemar_is_the_two_sided_binomial_test():
    assert compute_mcnemar_p_value(0, 5) == 2 / 32
    assert compute_mcnemar_p_value(8, 2) == 2 * (1 + 10 + 45) / 1024
    assert compute_mcnemar_p_value(0, 0) == compute_mcnemar_p_value(3000, 3000) == 1


@settings(derandomize=True, deadline=None)
@given(st.tuples(*[st.integers(0, 40)] * 4).filter(any))
def test_paired_interval_contains_estimate_and_is_antisymmetric(table):
    both, only_first, only_second, neither = table
    low, high = compute_paired_interval(*table)
    assert -1 - 1e-9 <= low <= (only_second - only_first) / sum(table) <= high <= 1 + 1e-9
    assert low < high
    assert compute_paired_interval(both, only_second, only_first, neither) == pytest.approx((-high, -low))


@pytest.mark.parametrize(
    "probabilities", [(0.7, 0.05, 0.15, 0.1), (0.25, 0.25, 0.25, 0.25), (0.1, 0.4, 0.1, 0.4)]
)
def test_paired_interval_coverage_is_at_least_95_percent(probabilities):
    tables = np.random.default_rng(0).multinomial(32, probabilities, 2000).tolist()
    covered = [
        low <= probabilities[2] - probabilities[1] <= high
        for low, high in (compute_paired_interval(*each) for each in tables)
    ]
    assert 0.95 <= np.mean(covered) < 0.995


def test_paired_interval_excludes_zero_exactly_when_the_test_is_significant():
    for losses, wins, ties in product(range(7), range(14), (0, 1, 30)):
        if losses + wins + ties:
            low, high = compute_paired_interval(ties, losses, wins, 0)
            assert (low > 0 or high < 0) == (compute_mcnemar_p_value(losses, wins) < 0.05)


def test_pairing_narrows_the_interval_when_seeds_agree():
    assert np.ptp(compute_paired_interval(48, 2, 2, 48)) < np.ptp(compute_paired_interval(25, 25, 25, 25)) / 2
