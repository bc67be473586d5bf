import numpy as np
import pytest
from scipy import stats

from fwpolicy.inference.measure import measure
from fwpolicy.inference.scores import make_scores
from fwpolicy.problem.criteria import Criterion
from fwpolicy.study.response import Observations

ROWS = 5000


def measured(arms, seed, noise):
    """Wrong chances and means of 0, with a basis that spans the truth."""
    rng = np.random.default_rng(seed)
    basis = np.column_stack([np.ones(ROWS), rng.standard_normal((ROWS, 4))])
    arm = (basis[:, 1:2] * np.arange(arms) / 2 + rng.gumbel(size=(ROWS, arms))).argmax(axis=1)
    means = (basis @ [1, 1, -1, 0, 2])[:, None] + np.arange(arms)
    values = means[np.arange(ROWS), arm] + noise * rng.standard_normal(ROWS)
    weights = rng.uniform(0.5, 1.5, ROWS)
    chances = np.full((ROWS, arms), 1 / arms)
    seen = Observations(values, False, arm, 0 * means, chances, weights, basis)
    policy = rng.dirichlet(np.ones(arms), ROWS)[:, 1:] * (basis[:, 1:2] > 0)
    scores = make_scores({"x": Criterion("y")}, {"y": seen}, None)
    found = measure(scores, lambda rows: (policy[None, rows], None), 0.95).at(0, "x")
    return found, seen, policy


@pytest.mark.parametrize("arms", [2, 3, 4])
def test_a_confounder_in_the_basis_leaves_no_bias(arms):
    found, seen, policy = measured(arms, arms, noise=0)
    true = np.average(policy @ np.arange(1, arms), weights=seen.weights)
    assert found.estimate == pytest.approx(true, rel=0.04)


def test_the_estimate_and_its_error_are_those_of_the_nearest_balancing_weights():
    found, seen, policy = measured(2, 0, noise=1)
    terms = np.zeros(ROWS)
    for arm, sign in enumerate((-1, 1)):
        own = seen.arm == arm
        start = 2 * (seen.weights * policy[:, 0])[own]
        wanted = seen.basis.T @ (seen.weights * policy[:, 0]) - seen.basis[own].T @ start
        scale = np.sqrt(seen.weights[own])
        move = np.linalg.lstsq(seen.basis[own].T * scale, wanted)[0] * scale
        terms[own] = sign * (start + move) * seen.values[own]
    estimate = terms.sum() / seen.weights.sum()
    error = np.linalg.norm(terms - estimate * seen.weights) / seen.weights.sum()
    assert found.estimate == pytest.approx(estimate, abs=error / 5)
    middle = (found.upper - found.lower) / 2
    assert middle == pytest.approx(stats.norm.ppf(0.95) * error, rel=0.05)
