"""A fit solves in the precision that the user has set for JAX."""

import jax
import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy.policies import design
from fwpolicy.policies.logistic import optimiser as logistic

STUDY = fw.datasets.simulate("binary", 500)
ROLES = {name: getattr(STUDY, name) for name in ("treatment", "outcome", "adverse")}


@pytest.mark.parametrize(
    "options",
    [{}, {"rule": "smooth", "correction": "targeting", "lambdas": [1, 4], "betas": [0.1]}],
    ids=["sharp", "targeting"],
)
def test_a_fit_solves_in_float64_under_x64(options, monkeypatch):
    seen, expansion = set(), design.Design.expansion

    def watch(self, thetas, *rest):
        seen.add(thetas.dtype)
        return expansion(self, thetas, *rest)

    monkeypatch.setattr(design.Design, "expansion", watch)
    with jax.enable_x64():
        result = fw.fit(STUDY.X, **ROLES, max_harm=0.2, folds=3, **options)
    assert seen == {np.dtype(np.float64)}
    assert result.certified
    assert result.gain.estimate > 0


@pytest.mark.parametrize("x64", [False, True])
def test_the_logistic_rule_climbs_in_that_precision(x64, monkeypatch):
    def climb(*arrays):
        assert {array.dtype.itemsize for array in arrays} == {8 if x64 else 4}
        return np.zeros((1, 1, arrays[0].shape[1]))

    monkeypatch.setattr(logistic, "_climb", climb)
    scores = np.ones((1, 500, 1))
    with jax.enable_x64(x64):
        (rule,) = logistic.optimise(STUDY.X, scores, scores, np.array([0.1]), np.ones(500))
    assert rule.ceiling == pytest.approx(0.2)
