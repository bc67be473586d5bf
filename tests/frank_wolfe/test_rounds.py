"""`project`, judged on rows that it has not seen."""

import jax
import numpy as np
import pytest
from scipy.special import expit

from fwpolicy import frank_wolfe

ROWS, COLUMNS = 2_000, 32
TARGETS = {
    "ridge": lambda x: np.tanh(x[:, 1] + x[:, 2]),
    "additive": lambda x: expit(2 * x[:, 3]) + x[:, 4] ** 2,
    "product": lambda x: x[:, 1] * x[:, 2],
    "step": lambda x: np.sign(x[:, 3] - 0.2),
}


project = jax.jit(frank_wolfe.project)


def draw(seed, names):
    features = np.random.default_rng(seed).uniform(-1, 1, (ROWS, COLUMNS))
    features[:, 0] = 1
    return features, 0.15 * np.column_stack([TARGETS[name](features) for name in names])


def psi(solution, features):
    atoms = np.tanh(np.asarray(solution.thetas) @ features.T / 2)
    return (np.asarray(solution.coefficients) @ atoms)[:, 0].T


def fresh_error(solution, names):
    features, contrasts = draw(1, names)
    return np.mean((psi(solution, features) - contrasts) ** 2, axis=0) / contrasts.var(axis=0)


@pytest.mark.parametrize(
    ("names", "n", "limits"),
    [
        (("ridge", "additive"), ROWS, (0.001, 0.005)),
        (("product", "step"), ROWS, (0.01, 0.05)),
        (("ridge", "additive"), 250, (0.005, 0.03)),
    ],
)
def test_projection_generalises(names, n, limits):
    solution = project(*draw(0, names), 1.0 * (np.arange(ROWS) < n))
    assert (fresh_error(solution, names) < np.array(limits)).all()
    assert np.abs(solution.coefficients).sum(axis=-1).max() <= 1 + 1e-6


def test_unrelated_columns_stay_out():
    solution = project(*draw(0, ("ridge", "additive")), np.ones(ROWS))
    features, contrasts = draw(1, ("ridge", "additive"))
    shuffled = np.column_stack([features[:, :5], features[::-1, 5:]])
    moved = psi(solution, shuffled) - psi(solution, features)
    assert (moved.var(axis=0) < 0.002 * contrasts.var(axis=0)).all()


def test_padding_is_inert():
    features, contrasts = draw(0, ("ridge", "additive"))
    features[:, 10:] = 0
    weights = 1.0 * (np.arange(ROWS) < 500)
    before = project(features, contrasts, weights)
    features[500:], contrasts[500:] = 1e3, -1e3
    after = project(features, contrasts, weights)
    np.testing.assert_array_equal(after.coefficients, before.coefficients)
    assert not after.thetas[..., 10:].any()


def test_a_constant_target_needs_only_the_constant_atom():
    features, _ = draw(0, ("ridge",))
    solution = project(features, np.tile([0.0, -0.1], (ROWS, 1)), np.ones(ROWS))
    np.testing.assert_allclose(psi(solution, features), np.tile([0.0, -0.1], (ROWS, 1)), atol=1e-5)


def test_each_lane_has_its_own_traced_radius():
    """A multiple of one atom is inside a hull of that radius, and shrinks onto a smaller one."""
    features, _ = draw(0, ("ridge",))
    target = 6 * np.sign(features[:, 3:4])
    solution = project(features, target, np.ones(ROWS), np.array([2.0, 20.0]))
    errors = np.mean((psi(solution, features) - target * [1 / 3, 1]) ** 2, axis=0)
    assert (errors < 0.02 * np.array([2, 6]) ** 2).all()
    assert np.abs(solution.coefficients[0]).sum() == pytest.approx(2, abs=1e-3)
