"""Coverage for a fixed policy, in the cases where a plain normal bound fails."""

import numpy as np
import pytest

from experiments.truth import too_many_breaches
from fwpolicy.inference.comparison import measure_everyone
from fwpolicy.inference.scores import make_scores
from fwpolicy.problem.criteria import Criterion
from fwpolicy.study.response import Observations


def few_events(rng):
    arm = rng.integers(2, size=500)
    return rng.binomial(1, 0.008 * arm), arm, 0.5, None, 0.008


def heavy_weights(rng):
    rarely = np.arange(2000) < 400
    chance, risk = np.where(rarely, 0.03, 0.5), np.where(rarely, 0.3, 0.02)
    arm = rng.binomial(1, chance)
    return rng.binomial(1, risk * arm), arm, chance, None, risk.mean()


def few_treated_clusters(rng):
    clusters, treated = np.arange(60).repeat(40), np.arange(60) < 10
    mean = np.where(treated, 0.05, 0.01)
    risk = rng.beta(9 * mean, 9 * (1 - mean))
    return rng.binomial(1, risk[clusters]), treated[clusters] * 1, 1 / 6, clusters, 0.04


def long_tail(rng):
    return rng.lognormal(0, 1.5, 500), rng.binomial(1, 0.2, 500), 0.2, None, 0.0


@pytest.mark.parametrize("design", [few_events, heavy_weights, few_treated_clusters, long_tail])
def test_the_upper_bound_covers(design):
    rng, missed = np.random.default_rng(0), []
    for _ in range(400):
        y, arm, chance, clusters, true = design(rng)
        ones = np.ones(len(y))
        means = np.outer(ones, [y[arm == 0].mean(), y[arm == 1].mean()])
        chances = np.column_stack([ones - chance, ones * chance])
        seen = Observations(y * 1.0, design is not long_tail, arm, means, chances, ones)
        scores = make_scores({"y": Criterion("y")}, {"y": seen}, clusters)
        missed.append(measure_everyone(scores, 0.95).at(0, "y").upper < true)
    assert not too_many_breaches({"design": missed})
