"""Several constraints, and other atoms and links. The programs are those of docs/solver.md."""

import jax
import numpy as np
import pytest
from scipy.special import expit

import fwpolicy as fw
from fwpolicy.frank_wolfe import Family, Status

STUDY = fw.datasets.simulate("linear", n=1000)
GROUP = STUDY.X[:, 0] > 0.5
HARMS = np.column_stack([STUDY.harm, GROUP / GROUP.mean() - ~GROUP / (~GROUP).mean()])
PRICES = np.mgrid[0:8:17j, -1:1:21j].reshape(2, -1).T


def solve_fairly(**changes):
    given = {"harm": HARMS, "lambdas": PRICES, "max_harm": [0.1, 0]} | changes
    return fw.solve(STUDY.X, benefit=STUDY.benefit, **given)


def test_prices_of_either_sign_match_the_closed_form_and_bring_parity():
    path = solve_fairly()
    ideal = np.clip(STUDY.benefit - PRICES @ HARMS.T / 4, -1, 1)
    constraint = (1 + ideal) / 2 @ HARMS / len(HARMS) - [0.1, 0]
    dual = np.mean(ideal * (ideal - 2 * STUDY.benefit), axis=1) + np.sum(PRICES * constraint, 1)
    np.testing.assert_allclose((path.lagrangian - path.excess)[0], dual, atol=1e-5)
    # The excess bounds ψ's mean squared error, and so, by Cauchy-Schwarz, the error in S.
    reach = np.sqrt(np.outer(path.excess[0], np.mean(HARMS**2, axis=0))) / 2
    assert (np.abs(path.constraint[0] - constraint) <= reach + 1e-5).all()
    assert path.excess.mean() < 0.025  # the target for `threshold`, which also jumps

    def disparity(point):
        chance = np.asarray(path.predict_proba(STUDY.X, at=(0, point)))
        return chance[GROUP].mean() - chance[~GROUP].mean()

    unpriced = np.argmax(np.where(np.isclose(PRICES[:, 1], 0), dual, -np.inf))
    assert abs(disparity(dual.argmax())) < abs(disparity(unpriced)) / 4


@pytest.mark.parametrize(("name", "value"), [("lambdas", [1, 2, 3]), ("max_harm", [0, 0, 0])])
def test_each_constraint_needs_a_price_and_a_limit(name, value):
    with pytest.raises(ValueError, match=f"`{name}` must.*2"):
        solve_fairly(**{name: value})


def corner(first, second):
    return 2 * jax.nn.sigmoid(first) * jax.nn.sigmoid(second) - 1


def logistic(score, beta):
    return jax.nn.sigmoid(beta * score)


def solve_with_corners(benefit, harm):
    own = {"family": Family(corner, indices=2), "link": logistic}
    return fw.solve(STUDY.X, benefit=benefit, harm=harm, lambdas=[0, 1, 2, 4], betas=[2.0], **own)


def test_another_family_finds_its_own_atom():
    target = 0.5 * np.asarray(corner(20 * (STUDY.X[:, 2] - 0.4), 20 * (0.7 - STUDY.X[:, 5])))
    path = solve_with_corners(target, 0 * target)
    assert (path.status == Status.OPTIMAL).all()
    first, second = np.moveaxis(
        np.asarray(path.thetas) @ np.asarray(path.features(STUDY.X)).T, 1, 0
    )
    atoms = np.vstack([np.ones(len(target)), 2 * expit(first[1:]) * expit(second[1:]) - 1])
    np.testing.assert_allclose(path.psi(STUDY.X), path.coefficients @ atoms, atol=1e-5)
    assert np.std(path.psi(STUDY.X) - target) < 0.1 * target.std()


def test_another_link_is_minimised_and_bounded_where_it_is_not_convex():
    harm = 8 * (STUDY.harm - 0.2)
    path = solve_with_corners(STUDY.benefit, harm)
    psi = np.asarray(path.psi(STUDY.X), float)[0]
    np.testing.assert_allclose(path.predict_proba(STUDY.X)[0], expit(2 * psi), atol=1e-5)
    for point, price in enumerate([0, 1, 2, 4]):
        tried = np.vstack([psi[point], np.linspace(-1, 1, 2001)[:, None] + 0 * harm])
        terms = tried * (tried - 2 * STUDY.benefit) + price * harm * expit(2 * tried)
        reached, bound = terms[0].mean(), terms.min(axis=0).mean()
        assert path.lagrangian[0, point] == pytest.approx(reached, abs=1e-5)
        assert path.excess[0, point] == pytest.approx(reached - bound, abs=1e-5)
        assert reached - bound < 0.01 * (price * harm.mean() / 2 - bound)
