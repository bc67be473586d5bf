"""The scores under hidden confounding, against Tan's linear program."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from fwpolicy.inference.measure import measure
from fwpolicy.inference.robustness import _last_passing
from fwpolicy.inference.scores import make_scores
from fwpolicy.problem.criteria import Criterion
from fwpolicy.study.response import Observations

COUNTS = np.array([[500, 300, 250], [250, 450, 400]])  # by cell of X, and by arm


def cells(kind, arms, seed=0):
    """A study with a discrete X, and with its cells' own means and propensities."""
    rng, counts = np.random.default_rng(seed), COUNTS[:, :arms]
    cell, arm = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), arms)
    latent = rng.normal(1.5 * cell + 0.4 * arm - 1, 1 + cell)
    values = {"binary": 1.0 * (latent > 0), "graded": (latent / 3).clip(0, 1)}.get(
        kind, np.exp(latent)
    )
    totals = np.bincount(cell * arms + arm, values).reshape(counts.shape)
    means, chances = totals / counts, counts / counts.sum(axis=1, keepdims=True)
    return cell, Observations(
        values, kind != "skewed", arm, means[cell], chances[cell], np.ones(len(arm))
    )


def program(cell, seen, arm, ratio, sign, among):
    """The extreme mean of an arm, over all the weights that some hidden confounder could give."""
    rows = seen.arm == arm
    odds = 1 / seen.propensity[rows, arm] - 1
    found = linprog(
        -sign * seen.values[rows] * among[cell[rows]],
        A_eq=np.eye(2)[:, cell[rows]],
        b_eq=np.bincount(cell),
        bounds=np.column_stack([1 + odds / ratio, 1 + odds * ratio]),
    )
    return -sign * found.fun / len(cell)


def sides(seen, ratio, chances, form="difference"):
    scores = make_scores({"effect": Criterion("y", form, odds_ratio=ratio)}, {"y": seen}, None)
    return np.einsum("ia,ias->s", chances, scores.values[:, :, 0]) / len(chances)


@pytest.mark.parametrize("kind", ["binary", "graded", "skewed"])
@pytest.mark.parametrize(("arms", "ratio"), [(2, 1.3), (2, 4.0), (3, 2.0)])
def test_the_bounds_on_a_policy_are_the_linear_programs(kind, arms, ratio):
    cell, seen = cells(kind, arms)
    policy = np.array([[0.2, 0.5], [0.7, 0.1]])[:, : arms - 1]
    expected = [
        sum(program(cell, seen, a, ratio, sign, policy[:, a - 1]) for a in range(1, arms))
        - program(cell, seen, 0, ratio, -sign, policy.sum(axis=1))
        for sign in (-1, 1)
    ]
    estimate, *bounds = sides(seen, ratio, policy[cell])
    np.testing.assert_allclose(bounds, expected, rtol=1e-7)
    assert estimate == pytest.approx(sides(seen, 1.0, policy[cell])[0])


@pytest.mark.parametrize("kind", ["binary", "graded", "skewed"])
@given(wrong=st.lists(st.floats(0, 1), min_size=4, max_size=4), ratio=st.floats(1.01, 10))
def test_a_wrong_model_only_widens_the_bounds(kind, wrong, ratio):
    cell, seen = cells(kind, 2)
    misled = Observations(**vars(seen) | {"means": np.reshape(wrong, (2, 2))[cell]})
    everyone = np.ones((len(cell), 1))
    (_, low, high), (_, lower, higher) = (sides(s, ratio, everyone) for s in (seen, misled))
    assert lower <= low + 1e-9 and higher >= high - 1e-9


def test_a_wrong_propensity_does_not_move_the_bounds_of_a_right_model():
    cell, seen = cells("binary", 2)
    misled = Observations(**vars(seen) | {"propensity": np.full((len(cell), 2), 0.5)})
    everyone = np.ones((len(cell), 1))
    np.testing.assert_allclose(sides(misled, 2.0, everyone), sides(seen, 2.0, everyone))


def test_balance_mends_the_bound_where_both_models_are_wrong():
    cell, seen = cells("binary", 2)
    flat = {name: np.full((len(cell), 2), 0.5) for name in ("means", "propensity")}
    criteria = {"effect": Criterion("y", odds_ratio=1.2)}

    def upper(**changes):
        scores = make_scores(criteria, {"y": Observations(**vars(seen) | changes)}, None)
        return measure(scores, lambda rows: (np.ones((1, len(rows), 1)), None), 0.5001).table[
            0, 0, 2
        ]

    # The wrong means give a wider bound, since they put the pivot at the wrong end in one cell.
    right = upper(means=flat["means"])
    assert abs(upper(**flat) - right) > 0.05
    assert upper(**flat, basis=np.eye(2)[cell] * 2**0.5) == pytest.approx(right, abs=0.002)


@pytest.mark.parametrize("form", ["u", "w"])
def test_the_share_hurt_takes_the_best_control_and_the_worst_treatment(form):
    cell, seen = cells("binary", 2)
    first = np.array([1.0, 0.0])
    control, treated = (
        program(cell, seen, arm, 2.0, sign, first) / first[cell].mean()
        for arm, sign in ((0, 1), (1, -1))
    )
    hurt = control * (1 - treated) if form == "u" else min(control, 1 - treated)
    assert sides(seen, 2.0, first[cell, None], form)[2] == pytest.approx(hurt * first[cell].mean())


@given(root=st.floats(100, 20_000), power=st.floats(0.2, 2), guess=st.integers(100, 500))
def test_the_search_ends_at_the_last_step_that_passes(root, power, guess):
    def falling(step):
        return 1 - (step / root) ** power

    assert _last_passing(falling, 100, guess, 10_000) == min(int(root), 10_000)
