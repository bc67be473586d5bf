"""The public steps, composed by hand."""

from dataclasses import astuple, replace

import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy import steps
from fwpolicy.steps import Reason

ROWS = 1000
DATA = fw.datasets.simulate("binary", ROWS)
ROLES = {"treatment": DATA.treatment, "outcome": DATA.outcome, "propensity": DATA.propensity}
STUDY = steps.read_study(DATA.X, **ROLES)
PROBLEM = steps.read_no_harm_problem(STUDY, max_harm=0.05)


@pytest.fixture(scope="module")
def nuisances():
    return steps.fit_nuisances(STUDY, seed=3)


def sharp(nuisances, problem=PROBLEM):
    return steps.sharp_path(
        STUDY, steps.correct_contrasts(STUDY, nuisances, problem, seed=3), problem
    )


def reasons(path, scores):
    return [caveat.reason for caveat in steps.certify(path, scores, PROBLEM).caveats]


@pytest.mark.parametrize("method", ["frank_wolfe", "paper"])
def test_the_steps_compose_to_the_fit(nuisances, method):
    scores = steps.score_study(STUDY, nuisances, PROBLEM, published="ipw")
    path = steps.logistic_path(STUDY, scores, PROBLEM) if method == "paper" else sharp(nuisances)
    found = steps.certify(path, scores, PROBLEM)
    result = fw.fit_no_harm(DATA.X, **ROLES, max_harm=0.05, method=method, estimator="ipw", seed=3)
    assert (found.estimates, found.limits) == (result.estimates, result.limits)
    np.testing.assert_array_equal(
        path.policy(found.position).predict_proba(DATA.X), result.policy.predict_proba(DATA.X)
    )


def test_every_reason_to_doubt_the_scores_reaches_the_certificate(nuisances):
    path, scores = sharp(nuisances), steps.score_study(STUDY, nuisances, PROBLEM)
    assert reasons(path, scores) == []
    assert reasons(steps.logistic_path(STUDY, scores, PROBLEM), scores) == [Reason.IN_SAMPLE]
    for estimator in steps.ESTIMATORS:
        published = steps.score_study(STUDY, nuisances, PROBLEM, published=estimator)
        assert reasons(path, published) == [Reason.PUBLISHED_ESTIMATOR]
    given = steps.fit_nuisances(
        STUDY, folds=np.arange(ROWS) % 5, predictions={"outcome": DATA.outcome_means}
    )
    doubted = reasons(sharp(given), steps.score_study(STUDY, given, PROBLEM))
    assert doubted == [Reason.GIVEN_PREDICTIONS, Reason.GIVEN_FOLDS]


def test_only_the_marked_rows_count(nuisances):
    counted = np.arange(ROWS) % 3 > 0
    scores = steps.score_study(STUDY, nuisances, PROBLEM, rows=counted)
    (found,) = steps.estimate(np.ones((1, ROWS, 1)), scores, PROBLEM)
    (control, treated), e = nuisances.held_out("outcome").T, DATA.propensity
    y, a = DATA.outcome, DATA.treatment
    aipw = treated - control + a * (y - treated) / e - (1 - a) * (y - control) / (1 - e)
    assert found["gain"].estimate == pytest.approx(aipw[counted].mean())


def test_a_path_for_other_limits_is_the_one_built_for_them(nuisances):
    tighter = replace(PROBLEM, maxima={"hurt": 0.03})
    scores = steps.score_study(STUDY, nuisances, PROBLEM)
    moved, built = (
        steps.certify(path, scores, tighter)
        for path in (sharp(nuisances).for_problem(tighter), sharp(nuisances, tighter))
    )
    assert astuple(moved.gain) == astuple(built.gain)
    assert 0 < moved.harm.upper <= 0.03


def test_bad_arguments_are_named(nuisances):
    scores = steps.score_study(STUDY, nuisances, PROBLEM)
    with pytest.raises(ValueError, match="confidence"):
        steps.certify(sharp(nuisances), scores, PROBLEM, confidence=95)
    with pytest.raises(ValueError, match="published"):
        steps.score_study(STUDY, nuisances, PROBLEM, published="dr")
    for rows in (np.arange(ROWS), np.ones(5, dtype=bool), np.zeros(ROWS, dtype=bool)):
        with pytest.raises(ValueError, match="rows must"):
            steps.score_study(STUDY, nuisances, PROBLEM, rows=rows)
    with pytest.raises(ValueError, match="chances must"):
        steps.estimate(np.ones(ROWS), scores, PROBLEM)
