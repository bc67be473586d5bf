"""The bounds of the paper's section 5, as the package computes them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fwpolicy.problem.criteria import Criterion

CHANCES = arrays(float, 40, elements=st.floats(0, 1))
ROUNDING = 1e-12


def value(form, control, treated):
    return Criterion("outcome", form).linearise(control, treated)[0]


@given(CHANCES, CHANCES, CHANCES)
def test_the_share_hurt_lies_within_its_bounds(control, treated, mix):
    """Proposition 5.1 and Theorem 5.2, over every joint law with these margins."""
    fewest, most = np.maximum(control + treated - 1, 0), np.minimum(control, treated)
    both_good = fewest + mix * (most - fewest)
    hurt, correlated = control - both_good, both_good >= control * treated
    assert (value("least_hurt", control, treated) <= hurt + ROUNDING).all()
    assert (hurt <= value("w", control, treated) + ROUNDING).all()
    assert (hurt <= value("u", control, treated) + ROUNDING)[correlated].all()


@given(CHANCES, CHANCES)
def test_theorem_5_5_bounds_the_harm_by_the_effect(control, treated):
    half = (1 - value("difference", control, treated)) / 2
    assert (value("w", control, treated) <= half + ROUNDING).all()
    assert (value("u", control, treated) <= half**2 + ROUNDING).all()
    # Both are reached where the two means are mirror images.
    np.testing.assert_allclose(value("w", half, 1 - half), half, atol=ROUNDING)
    np.testing.assert_allclose(value("u", half, 1 - half), half**2, atol=ROUNDING)


@given(CHANCES, CHANCES, CHANCES)
def test_corollary_5_6_bounds_the_best_rules_harm_by_the_cost(control, treated, cost):
    best, half = value("difference", control, treated) > cost, (1 - cost) / 2
    assert best @ value("w", control, treated) <= best @ half + ROUNDING
    assert best @ value("u", control, treated) <= best @ half**2 + ROUNDING


@pytest.mark.parametrize("cost", [0, 0.3, 0.6])
def test_corollary_5_6_holds_for_the_unconstrained_fit(fit, study, cost):
    """With mirrored means, treating anyone whose effect is under the cost counts against it."""
    control = study.X[:, 0]
    means = np.column_stack([control, 1 - control])
    outcome = np.random.default_rng(0).binomial(1, means[np.arange(1000), study.treatment])
    result = fit(outcome=outcome, predictions={"outcome": means}, cost=cost, max_harm=1)
    chance, half = result.policy.predict_proba(study.X)[:, 1], (1 - cost) / 2
    assert chance.mean() == pytest.approx(half, abs=0.05)
    assert chance @ value("w", *means.T) <= chance.sum() * half
    assert chance @ value("u", *means.T) <= chance.sum() * half**2
