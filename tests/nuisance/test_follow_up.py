"""The score of a censored response, against statsmodels' curves and against known truths."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import fwpolicy as fw
from fwpolicy.nuisance.follow_up.censoring import CensoringModel
from fwpolicy.nuisance.follow_up.model import FollowUp
from fwpolicy.nuisance.follow_up.timing import Timing
from fwpolicy.nuisance.scoring import observe
from fwpolicy.study.times.censored import CensoredResponse
from fwpolicy.study.times.timeline import coarsen


def ends(event, leaves, competing=np.inf):
    first = np.minimum(event, competing)
    return np.minimum(first, leaves), (first <= leaves) * (1 + (competing < event))


def pseudo_values(endpoint, arm, means, weights=1.0, lower_is_better=False):
    """With each arm's Kaplan-Meier curve as the model of censoring."""
    response = CensoredResponse.of(endpoint, lower_is_better)
    line = coarsen(response.timeline(arm, weights * np.ones(len(arm))))
    timing, ones = Timing.of(response.kind, line), np.ones(len(arm))
    completed = FollowUp(response, timing, CensoringModel.by_arm(line), ones).completed
    values = completed.pseudo_values(arm, means * np.ones((len(arm), arm.max() + 1)))
    return response.origin + response.unit * values


def effect(X, arm, outcome, **roles):
    roles = {"propensity": 0.5, "lower_is_better": False} | roles
    return fw.evaluate(1, X, treatment=arm, outcome=outcome, **roles)


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize(("step", "tolerance"), [(1.0, 1e-9), (1e-6, 1e-3)], ids=["tied", "exact"])
def test_an_arms_mean_is_its_aalen_johansen_risk_and_its_restricted_mean(
    step, tolerance, lower_is_better
):
    """Whatever the prediction. Untied times have more censoring times than the grid has stops."""
    rng = np.random.default_rng(1)
    arm, weights = rng.integers(3, size=3000), rng.integers(1, 4, 3000)
    event, leaves, competing = np.ceil(rng.exponential([[12], [9], [20]], (3, 3000)) / step) * step
    time, status = ends(event * (1 + (arm == 1)), leaves, competing)
    options, sign = (arm, 0.3, weights, lower_is_better), -1 if lower_is_better else 1
    risks = sign * pseudo_values(fw.risk(time, status, by=10), *options)
    means = sign * pseudo_values(fw.mean_time(time, status, up_to=10, event=[1, 2]), *options)
    for rows in arm == np.arange(3)[:, None]:
        repeated = np.repeat(np.flatnonzero(rows), weights[rows])
        with np.errstate(all="ignore"):  # Its standard error divides by 0 at the last time.
            curve = CumIncidenceRight(time[repeated], status[repeated])
        risk = curve.cinc[0][curve.times <= 10][-1]
        assert np.average(risks, weights=weights * rows) == pytest.approx(risk, abs=tolerance)
        free = SurvfuncRight(time[repeated], status[repeated] > 0)
        area = np.diff([0, *free.surv_times.clip(0, 10), 10]) @ [1, *free.surv_prob]
        assert np.average(means, weights=weights * rows) == pytest.approx(area, rel=2 * tolerance)


def test_a_right_model_of_the_event_makes_up_for_a_wrong_one_of_censoring():
    rng = np.random.default_rng(2)
    frail, arm = rng.integers(2, size=60_000), np.zeros(60_000, int)
    rate = np.where(frail, 0.6, 0.05)
    event, leaves = rng.exponential(1 / rate), rng.exponential(np.where(frail, 0.8, 10))
    endpoint, risk = fw.risk(*ends(event, leaves), by=1), -np.expm1(-rate)
    assert pseudo_values(endpoint, arm, risk.mean()).mean() < risk.mean() - 0.035
    found = pseudo_values(endpoint, arm, risk[:, None]).mean()
    assert found == pytest.approx(risk.mean(), abs=0.012)


def test_censoring_at_the_horizon_gives_the_binary_answer():
    rng = np.random.default_rng(3)
    X, arm, day = rng.random((300, 2)), np.arange(300) % 2, rng.geometric(0.03, 300)
    assert (day == 28).any()
    timed, binary = (effect(X, arm, y) for y in (fw.risk(*ends(day, 28), by=28), day <= 28))
    assert astuple(timed.gain) == pytest.approx(astuple(binary.gain))
    assert timed.facts.horizons["outcome"].censored == 0


@pytest.fixture(scope="module")
def informative():
    """Censoring and the risk both follow the day of the year, which no smooth model sees."""
    rng = np.random.default_rng(4)
    day, arm = rng.integers(3650, size=12_000), rng.integers(2, size=12_000)
    season = np.sin(2 * np.pi * day / 365.25)
    rate, rival = 0.05 + arm * 0.3 * np.exp(1.3 * season), 0.2 + 0 * day
    event, competing, leaves = rng.exponential(1 / np.array([rate, rival, np.exp(arm * season)]))
    treated = 0.05 + 0.3 * np.exp(1.3 * season)
    risks = [np.mean(-np.expm1(-r - 0.2) * r / (r + 0.2)) for r in (0.05, treated)]
    return day[:, None], arm, fw.risk(*ends(event, leaves, competing), by=1), risks[1] - risks[0]


def test_censoring_that_follows_the_covariates_and_the_arm_leaves_no_bias(informative):
    X, arm, outcome, truth = informative
    blind, found = (effect(own, arm, outcome).gain for own in (0 * X, X))
    assert blind.upper < truth
    assert abs(found.estimate - truth) < found.upper - found.estimate < 0.025


def test_the_noise_that_the_models_expect_is_the_noise_seen():
    rng = np.random.default_rng(5)
    X, arm = rng.random((8000, 1)), np.arange(8000) % 2
    event, leaves = rng.exponential(5, 8000), rng.exponential(1 / (0.3 + 2 * arm * X[:, 0]))
    outcome = fw.risk(*ends(event, leaves), by=1)
    study = fw.steps.read_study(X, treatment=arm, outcome=outcome, lower_is_better=True)
    nuisances = fw.steps.fit_nuisances(study)
    seen = observe(study, nuisances, "outcome", nuisances.held_out("outcome"))
    variance, skew = seen.noise()
    assert variance.mean(axis=0) == pytest.approx(seen.weighted_residuals.var(axis=0), rel=0.15)
    assert (variance[:, 1] > 1.1 * replace(seen, censoring=None).noise()[0][:, 1]).all()
    assert (skew < 0).all()  # A bad event is a jump down.


def test_with_no_event_the_bound_is_the_rule_of_three_among_those_followed():
    rng = np.random.default_rng(6)
    X, arm = rng.random((2000, 2)), np.arange(2000) % 2
    time = np.where(np.arange(2000) < 400, 1, rng.random(2000))
    found = effect(X, arm, fw.risk(time, np.zeros(2000), by=1)).gain
    assert found.estimate == pytest.approx(0, abs=1e-9)
    assert found.upper == pytest.approx(1 - 0.05 ** (1 / 200), rel=0.02)


def test_a_site_that_closed_early_is_charged_its_worst_case():
    rng = np.random.default_rng(7)
    X = pd.DataFrame({"site": pd.Categorical(rng.integers(8, size=2000)), "x": rng.random(2000)})
    arm, closed = np.arange(2000) % 2, (X.site == 3).to_numpy()
    leaves = np.where(closed, rng.uniform(0.2, 0.5, 2000), rng.exponential(3, 2000))
    event = np.where(closed & (arm == 1), 0.7, rng.exponential(10, 2000))
    found = effect(X, arm, fw.risk(*ends(event, leaves), by=1))
    assert found.facts.unsupported == pytest.approx(closed.mean(), abs=0.01)
    assert found.gain.upper > closed.mean() * np.exp(-0.1)
    assert "never followed to the horizon" in " ".join(str(found).split())


def test_people_who_were_never_followed_are_weighted_for():
    rng = np.random.default_rng(8)
    X, arm = rng.integers(2, size=(4000, 1)), np.arange(4000) % 2
    event = np.where(rng.random(4000) < 0.1 + 0.6 * arm * X[:, 0], 0, 2)
    lost = rng.random(4000) < 0.6 * X[:, 0]
    time, status = (np.where(lost, np.nan, column) for column in ends(event, 1))
    found = effect(X, arm, fw.risk(time, status, by=1)).gain
    assert found.estimate == pytest.approx(0.3, abs=0.035)
