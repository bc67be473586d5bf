"""The response is the true risk, so that little but bias is left in an estimate."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyRegressor

import fwpolicy as fw
from experiments.registries import REGISTRIES

BLIND = dict.fromkeys(["outcome", "adverse", "propensity"], DummyRegressor())
SEEN_CLEARLY = [name for name in REGISTRIES if name not in ("faint_sites", "many_doctors")]


@pytest.mark.parametrize("name", SEEN_CLEARLY)
def test_balance_alone_removes_confounding_that_is_in_x(name):
    study = REGISTRIES[name].draw(n=4000)
    risk = study.adverse_means[np.arange(4000), study.treatment]
    treated = study.treatment == 1
    assert risk[treated].mean() - risk[~treated].mean() < study.harm.mean() - 0.035
    policy = (study.X.response > 0).to_numpy()
    roles = {"treatment": study.treatment, "outcome": study.outcome, "adverse": risk}
    found = fw.evaluate(policy, study.X, **roles, learners=BLIND)
    assert found.caveat is None
    assert found.harm.estimate == pytest.approx(np.mean(policy * study.harm), abs=0.005)


def test_a_fit_its_tree_and_other_limits_are_all_adjusted():
    study = REGISTRIES["two_dates"].draw()
    risk = study.adverse_means[np.arange(2000), study.treatment]
    result = fw.fit(
        study.X, treatment=study.treatment, outcome=study.outcome, adverse=risk, max_harm=0.04
    )
    for found in (result, result.simplify(2), result.with_limits(max_harm=0.07)):
        true = np.mean(found.policy.predict_proba(study.X)[:, 1] * study.harm)
        assert true > 0.01 and found.harm.estimate == pytest.approx(true, abs=0.006)


def test_what_decides_who_is_missing_from_a_trial_is_balanced():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"start": 100 * rng.random(4000)})
    wait = rng.standard_normal(4000)
    X["end"], arm = X.start + wait, rng.integers(2, size=4000)
    risk = 0.2 + 0.5 * arm * expit(wait)
    seen = np.where(rng.random(4000) < expit(1 - 1.5 * wait * arm), risk, np.nan)
    assert np.nanmean(seen[arm == 1]) < 0.2 + 0.25 - 0.03
    roles = {"treatment": arm, "outcome": rng.random(4000), "adverse": seen}
    found = fw.evaluate(np.ones(4000), X, **roles, propensity=0.5)
    assert found.harm.estimate == pytest.approx(0.5 * expit(wait).mean(), abs=0.008)


def test_more_confounders_than_an_arm_can_balance_are_named():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1200, 150))
    arm = rng.random(1200) < expit(X.sum(axis=1) / 10 - 2.6)
    found = fw.evaluate(np.ones(1200), X, treatment=arm, outcome=rng.random(1200))
    assert found.caveat.startswith("Columns 'x1', 'x2', ")
    assert "and 142 more predict who is treated" in found.caveat


def test_u_is_not_biased_by_effect_modifiers_that_the_models_miss():
    rng = np.random.default_rng(0)
    X, arm = rng.choice([-1.0, 1.0], (40_000, 9)), rng.integers(2, size=40_000)
    control, treated = 0.5 - X.sum(axis=1) / 18, 0.5 + X.sum(axis=1) / 18
    outcome = rng.random(40_000) < np.where(arm, treated, control)
    found = fw.share_hurt(
        np.ones(40_000),
        X,
        treatment=arm,
        outcome=outcome,
        propensity=0.5,
        learners=BLIND["outcome"],
    )
    assert found.u.estimate == pytest.approx(1 / 4 + 1 / 36, abs=0.008)  # Blind models say 1/4.
