import jax
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from fwpolicy.frank_wolfe.objective import Lanes, Objective, map_lanes
from fwpolicy.frank_wolfe.rows import Rows

BENEFIT, HARM = (axis.ravel() for axis in np.mgrid[-1.5:1.5:13j, -1:1:9j])


def make_rows():
    ones = jax.numpy.ones(len(HARM))
    return Rows(ones[:, None], jax.numpy.stack([BENEFIT, HARM], axis=1), ones)


def terms(psi, price, beta):
    chance = (np.logaddexp(0, beta * psi) - np.logaddexp(0, -beta)) / beta
    return psi**2 - 2 * psi * BENEFIT + price * HARM * chance


@jax.jit
def evaluate(psi, price, beta):
    mix = jax.numpy.eye(2)
    objective = Objective(Lanes(mix[:1], price * mix[1:], beta[None]), make_rows())
    return objective.row_minimiser()[0], objective.residual(psi)[0], objective.change(psi)[0]


@given(st.floats(0, 20), st.floats(1e-3, 200))
@example(8.0, 1.0)  # λβ|harm| = 8, where the curvature vanishes
@example(3.0, 10.0)  # two local minima where the harm is negative
def test_row_minimum_is_global(price, beta):
    ideal = np.asarray(evaluate(0.0, price, beta)[0], float)
    brute_force = terms(np.linspace(-1, 1, 4001)[:, None], price, beta).min(axis=0)
    assert np.abs(ideal).max() <= 1
    assert (terms(ideal, price, beta) <= brute_force + 1e-6).all()


@given(st.floats(-1, 1), st.floats(0, 8), st.floats(1e-2, 20))
def test_change_and_residual_match_finite_differences(psi, price, beta):
    _, residual, change = evaluate(psi, price, beta)
    slope = (terms(psi + 1e-5, price, beta) - terms(psi - 1e-5, price, beta)) / 2e-5
    np.testing.assert_allclose(residual, -slope / 2, atol=1e-5)
    np.testing.assert_allclose(change, terms(psi, price, beta) - terms(0, price, beta), atol=1e-5)


def test_chunks_are_small_and_keep_the_lanes_in_order():
    index = jax.numpy.arange(1001.0)
    mix = jax.numpy.zeros((1001, 2))

    def label(objective, coefficients):
        assert len(objective.benefit) <= 64
        return objective.beta + coefficients

    found = map_lanes(label, Lanes(mix, mix, index), make_rows(), index[:, None])
    np.testing.assert_array_equal(found[:, 0], 2 * index)
