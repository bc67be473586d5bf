from dataclasses import astuple

import numpy as np
import pytest

import fwpolicy as fw


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X, arm = rng.integers(2, size=(8000, 1)), rng.integers(2, size=8000)
    means = np.array([[0.8, 0.4], [0.2, 0.5]])
    return X, arm, rng.binomial(1, means[X[:, 0], arm])


def test_the_bounds_are_near_their_closed_forms(study):
    X, arm, y = study
    found = fw.share_hurt(1, X, treatment=arm, outcome=y, propensity=0.5, confidence=0.999)
    truths = {"lower": (0.4 + 0) / 2, "u": (0.48 + 0.1) / 2, "w": (0.6 + 0.2) / 2}
    for name, truth in truths.items():
        bound = getattr(found, name)
        assert truth - 0.06 < bound.lower < truth < bound.upper < truth + 0.06
    assert "not negatively correlated" in " ".join(str(found).split())


def test_a_bad_outcome_gives_the_same_bounds_as_its_opposite(study):
    X, arm, y = study
    good = fw.share_hurt(X[:, 0], X, treatment=arm, outcome=y)
    bad = fw.share_hurt(X[:, 0], X, treatment=arm, outcome=1 - y, lower_is_better=True)
    assert astuple(bad.u) == pytest.approx(astuple(good.u))
    assert good.u.estimate == pytest.approx(0.05, abs=0.01)


def test_an_unseen_arm_widens_the_bounds_both_ways(study):
    X, arm, y = study
    propensity = 0.5 * X[:, 0]
    found = fw.share_hurt(1 - X[:, 0], X, treatment=arm * X[:, 0], outcome=y, propensity=propensity)
    assert found.lower.estimate == pytest.approx(0)
    assert found.w.estimate == pytest.approx(np.mean(y * (1 - X[:, 0])), abs=0.01)


def test_the_outcome_must_be_binary(study):
    X, arm, y = study
    with pytest.raises(ValueError, match="outcome must be binary"):
        fw.share_hurt(1, X, treatment=arm, outcome=y + arm)
