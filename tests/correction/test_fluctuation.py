import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import root
from scipy.special import expit, logit

from fwpolicy.correction import fluctuate

N = 300
ROWS = np.arange(N)


def problem(seed=0):
    rng = np.random.default_rng(seed)
    return {
        "columns": np.c_[np.ones(N), rng.normal(size=(N, 3))],
        "treated": rng.random(N) < 0.4,
        "response": (rng.random(N) < 0.3).astype(float),
        "means": rng.uniform(0.05, 0.95, (N, 2)),
        "inverse_chance": rng.uniform(1, 5, N),
        "weights": rng.uniform(0.5, 2, N),
        "direction": rng.uniform(0.2, 1, (N, 2)) * [-1, 1],
    }


def equations(given, means):
    """Each column's weighted mean score."""
    arm = given["treated"].astype(int)
    residual = given["response"] - np.asarray(means, float)[ROWS, arm]
    say = given["weights"] * given["inverse_chance"]
    return given["columns"].T @ (say * given["direction"][ROWS, arm] * residual) / say.sum()


def test_linear_fluctuation_is_weighted_least_squares():
    given = problem()
    arm = given["treated"].astype(int)
    root_weight = np.sqrt(given["weights"] * given["inverse_chance"])
    design = given["columns"] * (given["direction"][ROWS, arm] * root_weight)[:, None]
    theta = np.linalg.lstsq(design, (given["response"] - given["means"][ROWS, arm]) * root_weight)[
        0
    ]
    moved = fluctuate(**given, bounded=False)
    expected = given["means"] + given["direction"] * (given["columns"] @ theta)[:, None]
    np.testing.assert_allclose(moved.coefficients, theta, atol=1e-5)
    np.testing.assert_allclose(moved.means, expected, atol=1e-5)


def test_bounded_fluctuation_is_logistic_regression_with_an_offset():
    given = problem()

    def shifted(theta):
        shift = given["direction"] * (given["columns"] @ theta)[:, None]
        return expit(logit(given["means"]) + shift)

    theta = root(lambda theta: equations(given, shifted(theta)), np.zeros(4)).x
    moved = fluctuate(**given, bounded=True)
    np.testing.assert_allclose(moved.coefficients, theta, atol=2e-4)
    np.testing.assert_allclose(moved.means, shifted(theta), atol=1e-4)


@given(seed=st.integers(0, 10**6), bounded=st.booleans(), distortion=st.floats(0, 8))
def test_equations_are_solved_however_wrong_the_predictions(seed, bounded, distortion):
    given = problem(seed)
    given["means"] = expit(distortion * logit(given["means"]) - distortion)
    moved = fluctuate(**given, bounded=bounded)
    assert moved.solved
    np.testing.assert_allclose(equations(given, moved.means), 0, atol=2e-5)


@given(bounded=st.booleans(), power=st.integers(-8, 8))
def test_redundant_columns_and_their_units_change_nothing(bounded, power):
    given = problem()
    first, second = given["columns"].T[:2]
    spans = [np.c_[first, second, 0 * first, 0 * first]]
    spans.append(np.c_[first, second * 10.0**power, first - second, first])
    plain, redundant = (fluctuate(**given | {"columns": c}, bounded=bounded) for c in spans)
    assert redundant.solved
    np.testing.assert_allclose(redundant.means, plain.means, atol=1e-4)


@pytest.mark.parametrize("direction", [(-1, 1), (0, 1)])
@pytest.mark.parametrize("events", [0, 1, 3])
@pytest.mark.parametrize("prediction", [0.0, 0.01, 1.0])
def test_few_events_and_extreme_predictions_give_the_observed_contrast(
    direction, events, prediction
):
    treated = ROWS % 2 == 1
    moved = fluctuate(
        np.ones((N, 1)),
        treated,
        treated & (2 * events > ROWS),
        np.full((N, 2), prediction),
        np.full(N, 2.0),
        direction=np.array(direction, float),
        bounded=True,
    )
    assert moved.solved
    assert np.all((moved.means >= 0) & (moved.means <= 1))
    np.testing.assert_allclose(np.asarray(moved.means) @ direction, events / (N / 2), atol=2e-4)


def test_predictions_stay_put_when_no_row_has_a_say():
    given = problem() | {"inverse_chance": np.zeros(N)}
    np.testing.assert_allclose(fluctuate(**given, bounded=True).means, given["means"], rtol=1e-6)
