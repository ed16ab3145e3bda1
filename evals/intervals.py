"""95% confidence intervals for success rates, and for paired differences between two agents."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist, fmean, harmonic_mean
from typing import TypeAlias

import numpy as np

Interval: TypeAlias = tuple[float, float]
_ALPHA = 0.05
_Z_SCORE = NormalDist().inv_cdf(1 - _ALPHA / 2)
_GRID_SIZE, _MIN_MAGNITUDE = 400, 1e-6
_RESAMPLE_COUNT = 2000


def compute_wilson_interval(rate: float, sample_size: float) -> Interval:
    """Return Wilson's score interval for `rate` over `sample_size` trials. It is valid at rates 0 and 1."""
    centre = rate + _Z_SCORE**2 / (2 * sample_size)
    half_width = _Z_SCORE * math.sqrt(rate * (1 - rate) / sample_size + _Z_SCORE**2 / (4 * sample_size**2))
    scale = 1 + _Z_SCORE**2 / sample_size
    return (centre - half_width) / scale if rate > 0 else 0.0, (
        centre + half_width
    ) / scale if rate < 1 else 1.0


def compute_mean_rate(counts: Sequence[tuple[int, int]]) -> tuple[float, Interval]:
    """Return the mean of the tasks' rates, and its interval. `counts` are their successes and episodes."""
    rate = fmean(success_count / episode_count for success_count, episode_count in counts)
    # The variance of a mean of rates is at most that of one rate with this sample size.
    sample_size = len(counts) * harmonic_mean([episode_count for _, episode_count in counts])
    return rate, compute_wilson_interval(rate, sample_size)


def compute_paired_interval(both: int, only_first: int, only_second: int, neither: int) -> Interval:
    """Return the interval of the second agent's success rate minus the first's.

    It is the melded interval of Fay and Lumbard (2021), which excludes 0 exactly when McNemar's exact test
    has p < 0.05. The arguments count the seeds on which both agents, only the first, only the second and
    neither succeeded.
    """
    return (
        _compute_lower_bound(only_first, only_second, both + neither),
        -_compute_lower_bound(only_second, only_first, both + neither),
    )


@cache
def _compute_lower_bound(losses: int, wins: int, ties: int) -> float:
    """The difference is P(discordant) × (2 P(win | discordant) − 1). Meld the exact bounds of both."""
    is_significant = wins > losses and compute_mcnemar_p_value(losses, wins) < _ALPHA
    discordant = losses + wins
    fractions = _compute_beta_quantiles(
        *((discordant, ties + 1) if is_significant else (discordant + 1, ties))
    )
    bound = float(
        np.quantile(np.outer(fractions, 2 * _compute_beta_quantiles(wins, losses + 1) - 1), _ALPHA / 2)
    )
    return max(bound, _MIN_MAGNITUDE) if is_significant else min(bound, -_MIN_MAGNITUDE)  # despite the grid


def _compute_beta_quantiles(alpha: int, beta: int) -> np.ndarray:
    from scipy.special import betaincinv

    if not (alpha and beta):
        return np.array([float(alpha > 0)])  # all of the mass is at one end
    return betaincinv(alpha, beta, (np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE)


def compute_mcnemar_p_value(only_first: int, only_second: int) -> float:
    """Return McNemar's exact two-sided p-value for the discordant counts `only_first` and `only_second`."""
    discordant_count = only_first + only_second
    tail_sum, coefficient = 0, 1
    for success_count in range(min(only_first, only_second) + 1):
        tail_sum += coefficient
        coefficient = coefficient * (discordant_count - success_count) // (success_count + 1)
    return min(1.0, 2 * tail_sum / 2**discordant_count)


def compute_bootstrap_interval(values: Sequence[float]) -> Interval:
    """Return the percentile bootstrap interval of the mean of `values`. The resampling is seeded."""
    rng, sample = np.random.default_rng(0), np.asarray(values)
    low, high = np.quantile(
        [rng.choice(sample, len(sample)).mean() for _ in range(_RESAMPLE_COUNT)], [0.025, 0.975]
    )
    return float(low), float(high)
