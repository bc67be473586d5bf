from dataclasses import replace

import numpy as np
import pytest

from experiments.truth import best_gain_within
from fwpolicy.inference.published import published_scores
from fwpolicy.policies.logistic.optimiser import optimise
from fwpolicy.problem.criteria import Criterion
from fwpolicy.study.response import Observations


@pytest.fixture(scope="module")
def seen(study):
    chances = np.column_stack([1 - study.propensity, study.propensity])
    outcome = study.outcome.astype(float)
    return Observations(outcome, True, study.treatment, study.outcome_means, chances, np.ones(1000))


@pytest.mark.parametrize("estimator", ["or", "ipw", "aipw"])
def test_scores_are_those_of_appendix_d(seen, estimator):
    t, y, e, (mu0, mu1) = seen.arm, seen.values, seen.propensity[:, 1], seen.means.T
    control, treated = {
        "or": (mu0, mu1),
        "ipw": ((1 - t) * y / (1 - e), t * y / e),
        "aipw": ((1 - t) * (y - mu0) / (1 - e) + mu0, t * (y - mu1) / e + mu1),
    }[estimator]
    for criterion, expected in [
        (Criterion("outcome", rho=0.3, offset=-0.05), treated - 0.05 - 0.3 * control),
        (Criterion("outcome", "u"), control - treated * mu0),
        (Criterion("outcome", "w"), np.where(mu0 + mu1 >= 1, 1 - treated, control)),
    ]:
        scores = published_scores(criterion, seen, estimator)
        np.testing.assert_allclose(scores[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("estimator", ["or", "ipw", "aipw"])
def test_where_nobody_is_treated_every_good_outcome_is_at_risk(seen, estimator):
    never = replace(seen, arm=np.zeros(1000, dtype=int), propensity=np.tile([1.0, 0.0], (1000, 1)))
    good = seen.means[:, 0] if estimator == "or" else seen.values
    scores = published_scores(Criterion("outcome", "u"), never, estimator)
    np.testing.assert_allclose(scores[:, 0], good, atol=1e-12)


def test_the_optimiser_nears_the_linear_program_where_the_best_rule_is_linear(study):
    X, maxima = study.X, np.array([0.05, 0.2, 5.0])
    weights = 1.0 + 3 * (X[:, 3] > 0.5)
    effects = np.column_stack([X[:, 0] + X[:, 2] / 2 - 0.3, X[:, 1] + 0.1])
    benefits, harms = np.tile(effects.T[:, None, :, None], (1, 3, 1, 1))
    weighted = effects * weights[:, None] / weights.mean()
    for rule, most in zip(optimise(X, benefits, harms, maxima, weights), maxima, strict=True):
        gain, harm = rule.chances(X)[:, 0] @ weighted / len(X)
        best = best_gain_within(np.stack([0 * weighted, weighted], axis=1), np.array([most]))
        assert harm <= most + 1e-12
        assert gain > 0.97 * best
