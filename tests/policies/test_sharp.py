import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from fwpolicy.policies.projection import project
from fwpolicy.policies.rules.sharp import Ladder, find_switches


@given(st.integers(0, 10_000), st.integers(1, 4), st.floats(0.01, 50))
def test_switches_give_the_arm_with_the_largest_net_benefit(seed, arms, price):
    values = np.random.default_rng(seed).normal(size=(200, 2, arms))
    chances = find_switches(values, 100.0).chances(np.array([[price, price, 0]]))[0]
    net = np.column_stack([np.zeros(200), values[:, 0] - price * values[:, 1]])
    np.testing.assert_array_equal(chances, np.eye(arms + 1)[net.argmax(axis=1), 1:])


@given(st.integers(0, 10_000), st.integers(1, 4))
def test_a_path_runs_from_nobody_to_all_who_benefit_even_with_ties(seed, arms):
    values = np.random.default_rng(seed).integers(-2, 3, (300, 2, arms)).astype(float)
    switches = find_switches(values, 100.0)
    ladder = Ladder.of(switches, np.ones(300))
    chances = switches.chances(ladder.cuts(np.linspace(0, ladder.top, 30)))
    assert not chances[0].any()
    assert chances.min() >= 0
    assert chances.sum(axis=-1).max() <= 1 + 1e-12
    best = values[:, 0].max(axis=1).clip(0)
    np.testing.assert_allclose((chances[-1] * values[:, 0]).sum(axis=1), best)


@pytest.mark.parametrize("distinct", [4, 600])
def test_each_rule_is_the_best_for_its_harm_by_linear_programming(distinct):
    rng = np.random.default_rng(0)
    values = rng.normal(0.5, 0.5, (distinct, 2, 1))[np.arange(600) % distinct]
    benefit, harm = values[..., 0].T
    switches = find_switches(values, 100.0)
    ladder = Ladder.of(switches, np.ones(600))
    for share in (0.55, 0.7, 0.9):
        chance = switches.chances(ladder.cuts(np.array([share * ladder.top])))[0, :, 0]
        best = linprog(-benefit, A_ub=[harm], b_ub=[harm @ chance], bounds=(0, 1))
        assert benefit @ chance == pytest.approx(-best.fun)
        assert ((chance > 0) & (chance < 1)).any() == (distinct == 4)


def test_projection_recovers_contrasts_in_their_own_units_on_fresh_rows():
    def contrasts(x):
        return np.stack([1e4 * (x[:, 0] - x[:, 1] ** 2), 0.01 + 0.02 * x[:, 2]], axis=1)[..., None]

    training, fresh = np.random.default_rng(0).random((2, 1000, 10))
    functions = project(training, np.stack([contrasts(training)] * 5), np.ones((5, 1000)))
    error = (functions[0](fresh) - contrasts(fresh)).std(axis=0) / contrasts(fresh).std(axis=0)
    assert error.max() < 0.05


def test_a_site_that_a_fold_leaves_out_gets_no_slope_in_that_fold():
    """Such a slope would act only on the rows that judge the fold, and spoil the certificate."""
    rng = np.random.default_rng(0)
    site = np.eye(5)[rng.integers(5, size=1000)]
    features = np.column_stack([rng.random((1000, 5)), site])
    truth = np.column_stack([np.sin(4 * features[:, 0]), features[:, 1] > 0.5])[..., None]
    functions = project(features, np.stack([truth] * 5), 1 - site.T)
    for fold, own in enumerate(functions):
        assert not own.slopes[5 + fold].any()
