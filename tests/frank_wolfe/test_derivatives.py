"""The derivatives of the minimised Lagrangian, and the errors for all others."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy import frank_wolfe

STUDY = fw.datasets.simulate("linear", n=1000)
X, POINT = STUDY.X, (3, 2)
GIVEN = {
    "benefit": STUDY.benefit,
    "harm": STUDY.harm,
    "weights": 1 + X[:, 2],
    "lambdas": np.arange(1.0, 9.0),
    "betas": np.array([0, 0.05, 0.1, 0.25, 0.5]),
    "max_harm": np.array(0.1),
    "radius": np.array(1.2),
}


def solve(X=X, **changes):
    return fw.solve(X, **GIVEN | changes)


def least(given):
    return solve(**given).lagrangian[POINT]


@pytest.fixture(scope="module")
def both_modes():
    """One solve gives the forward derivative, and its transpose is what `jax.grad` runs."""
    given = jax.tree.map(jnp.asarray, GIVEN)
    _, forward = jax.linearize(least, given)
    return forward, jax.linear_transpose(forward, given)(1.0)[0]


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("benefit", 0.1 * X[:, 0]),
        ("harm", 0.1 * X[:, 1]),
        ("weights", X[:, 0] - 0.5),
        ("lambdas", np.full(8, 0.3)),
        ("betas", np.array([0, 0, 0, 0.2, 0])),
        ("max_harm", np.array(0.1)),
        ("radius", np.array(0.1)),
    ],
)
def test_derivatives_match_wide_finite_differences(both_modes, name, step):
    forward, gradient = both_modes
    paths = [solve(**{name: GIVEN[name] + sign * step}) for sign in (1, -1)]
    # The lower bounds owe nothing to the oracle.
    high, low = ((each.lagrangian - each.excess)[POINT] for each in paths)
    tangent = jax.tree.map(jnp.zeros_like, GIVEN) | {name: jnp.asarray(step)}
    for ours in (forward(tangent), np.sum(gradient[name] * step)):
        assert float(ours) == pytest.approx(float(high - low) / 2, rel=0.03)


def by_price(price):
    return solve(lambdas=price * GIVEN["lambdas"])


@pytest.mark.parametrize(
    ("derivative", "cause"),
    [
        (jax.grad(lambda t: by_price(t).psi(X).sum()), "only `lagrangian`"),
        (jax.grad(jax.jit(lambda t: by_price(t).risk.sum())), "only `lagrangian`"),
        (lambda t: jax.jvp(by_price, (t,), (t,))[1].constraint, "only `lagrangian`"),
        (jax.grad(jax.grad(lambda t: by_price(t).lagrangian.sum())), "no second derivative"),
        (jax.jacfwd(lambda t: solve(t * X).lagrangian), "in `X`"),
        (jax.jacfwd(lambda t: solve(link=lambda psi, _: t * psi**2).lagrangian), "closes over"),
        (jax.jacfwd(lambda t: frank_wolfe.project(X, X[:, :1], X[:, 0], t)), "no derivative"),
    ],
)
def test_what_has_no_derivative_raises(derivative, cause):
    with pytest.raises(TypeError, match=cause):
        jax.eval_shape(derivative, 1.0)


def test_bad_input_is_named_under_grad():
    with pytest.raises(ValueError, match=r"`lambdas`.*negative"):
        jax.grad(lambda t: by_price(t).lagrangian.sum())(-1.0)


def test_numpy_arrays_can_be_mapped_inside_a_trace():
    X = np.random.default_rng(0).random((2, 50, 3))

    def batch(lambdas):
        return jax.vmap(lambda x: fw.solve(x, benefit=x[:, 0], harm=x[:, 1], lambdas=lambdas))(X)

    assert jax.eval_shape(batch, np.ones(4)).status.shape == (2, 1, 4)
