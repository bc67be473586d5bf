"""What real studies need of `fit` and `fit_no_harm`, checked against known truths."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fwpolicy as fw

ROWS = 1000
BLIND = {"learners": DummyRegressor(), "propensity": 0.5}


def draw(seed=0):
    """Treatment raises the chance of a good outcome by 0.7 where `sick`, and by 0.1 elsewhere."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((ROWS, 7))).add_prefix("x")
    X = X.assign(sick=rng.random(ROWS) < 0.5, site=rng.choice(["north", "south"], ROWS))
    arm = rng.integers(2, size=ROWS)
    good = np.where(X.sick, 0.2 + 0.7 * arm, 0.5 + 0.1 * arm)
    return X, {
        "treatment": arm,
        "outcome": rng.binomial(1, good).astype(float),
        "adverse": rng.binomial(1, 0.05 + 0.2 * arm).astype(float),
    }


X, ROLES = draw()


@pytest.fixture(scope="module")
def fit(either_fit):
    return lambda X=X, **changes: either_fit(X, **ROLES | {"max_harm": 0.1} | changes)


@pytest.fixture(scope="module")
def plain(fit):
    return fit()


def numbers(result):
    return np.array([astuple(estimate) for estimate in result.estimates.values()])


def everyone(result):
    return result.everyone[0]["gain"]


def width(estimate):
    return estimate.upper - estimate.lower


def test_polars_gives_what_pandas_does(fit, plain):
    frame = pl.DataFrame(X.to_dict("list"))
    result = fit(frame, **{name: pl.Series(values) for name, values in ROLES.items()})
    np.testing.assert_array_equal(numbers(result), numbers(plain))
    np.testing.assert_array_equal(result.policy.predict_proba(X), plain.policy.predict_proba(frame))


def test_a_bad_outcome_gives_the_policy_of_its_opposite(fit, plain):
    result = fit(outcome=1 - ROLES["outcome"], lower_is_better=True)
    np.testing.assert_allclose(numbers(result), numbers(plain))
    assert result.gain.lower > 0
    assert "fewer bad outcomes" in str(result)


def test_a_continuous_outcome_can_be_better_when_lower():
    days = 30 - 10 * ROLES["treatment"] * np.where(X.sick, 1, -1) + X.x0
    result = fw.fit(X, **ROLES | {"outcome": days}, max_harm=0.5, lower_is_better=True)
    np.testing.assert_array_equal(result.policy.predict(X), X.sick)
    assert result.gain.estimate == pytest.approx(10 * X.sick.mean(), abs=0.2)


def test_learners_are_cloned_and_seeded(fit):
    forest = RandomForestClassifier(3, max_depth=3)
    learner = make_pipeline(StandardScaler(), forest)
    first, second = (fit(learners=learner, propensity=0.5) for _ in range(2))
    np.testing.assert_array_equal(numbers(first), numbers(second))
    np.testing.assert_array_equal(first.policy.predict_proba(X), second.policy.predict_proba(X))
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


def test_own_predictions_are_used_and_void_the_certificate(fit):
    backwards = {0: 0.5, 1: np.where(X.sick, 0.3, 0.9)}
    result = fit(predictions={"outcome": backwards}, max_harm=1)
    assert not result.certified
    assert "NOT CERTIFIED" in str(result)
    assert not result.frontier.certified.any()
    np.testing.assert_array_equal(result.fitted.nuisances.held_out("outcome")[:, 1], backwards[1])


def test_weights_define_the_population(fit):
    weights = np.where(X.sick, 9.0, 1.0)
    result = fit(weights=weights, **BLIND)
    assert everyone(result).estimate == pytest.approx(0.9 * 0.7 + 0.1 * 0.1, abs=0.08)
    treated = result.policy.predict_proba(X)[:, 1]
    assert result.share_treated == pytest.approx(np.average(treated, weights=weights))
    np.testing.assert_allclose(numbers(fit(weights=1000 * weights, **BLIND)), numbers(result))


def test_rows_of_no_weight_have_no_say(fit):
    weights, folds = (X.x0 < 0.8).astype(float), np.arange(ROWS) % 5
    flipped = np.where(weights > 0, ROLES["outcome"], 1 - ROLES["outcome"])
    first = fit(weights=weights, folds=folds)
    second = fit(weights=weights, folds=folds, outcome=flipped)
    np.testing.assert_allclose(numbers(first), numbers(second))


def test_copies_within_a_cluster_add_no_precision(fit):
    rows = np.arange(ROWS) // 4
    copies = {name: values[rows] for name, values in ROLES.items()} | BLIND
    clustered = fit(X.iloc[rows], **copies, clusters=rows)
    # A quarter as many people give twice the width.
    assert width(everyone(clustered)) == pytest.approx(2 * width(everyone(fit(**BLIND))), rel=0.1)
    assert (np.ptp(clustered.fitted.nuisances.fold.reshape(-1, 4), axis=1) == 0).all()
    with pytest.raises(ValueError, match="folds must keep the rows of each cluster together"):
        fit(clusters=rows, folds=np.arange(ROWS) % 5)


def test_missing_outcomes_are_weighted_for_and_not_dropped(fit):
    lost = X.sick & (np.random.default_rng(1).random(ROWS) < 0.8)
    outcome, arm = pd.Series(ROLES["outcome"]).mask(lost), ROLES["treatment"]
    result = fit(outcome=outcome, **BLIND)
    assert outcome.groupby(arm).mean().diff()[1] < 0.28
    assert everyone(result).estimate == pytest.approx(0.4, abs=0.1)
    assert result.facts.rows == ROWS
    assert f"{lost.sum()} rows lack a value for outcome" in str(result)


def test_missing_adverse_events_are_weighted_for():
    rng = np.random.default_rng(1)
    adverse = rng.binomial(1, 0.8 * X.sick * ROLES["treatment"]).astype(float)
    adverse[X.sick & (rng.random(ROWS) < 0.8)] = np.nan
    result = fw.fit(X, **ROLES | {"adverse": adverse}, max_harm=0.1, **BLIND)
    assert result.everyone[0]["adverse"].estimate == pytest.approx(0.4, abs=0.1)


def test_all_covariates_are_adjusted_for_while_the_policy_reads_some(fit):
    rng = np.random.default_rng(1)
    arm = rng.binomial(1, np.where(X.sick, 0.8, 0.2))
    outcome = rng.binomial(1, 0.7 - 0.6 * X.sick + 0.2 * arm)
    result = fit(treatment=arm, outcome=outcome, policy_columns=["x0", "site"])
    assert outcome[arm == 1].mean() < outcome[arm == 0].mean()
    assert everyone(result).estimate == pytest.approx(0.2, abs=0.1)
    assert result.policy.columns == ("x0", "site")
    np.testing.assert_array_equal(
        result.policy.predict_proba(X[["site", "x0"]]), result.policy.predict_proba(X)
    )
    with pytest.raises(ValueError, match=r"policy_columns.*'sight'"):
        fit(policy_columns=["sight"])


def test_a_new_limit_needs_no_refit(fit, plain, monkeypatch):
    refitted = fit(max_harm=0.03)
    before = fit(learners=LinearRegression())
    monkeypatch.delattr(LinearRegression, "fit")
    assert before.with_limits(max_harm=0.03).harm.upper <= 0.03
    tighter = plain.with_limits(max_harm=0.03)
    np.testing.assert_allclose(numbers(tighter), numbers(refitted))
    assert tighter.share_treated < plain.share_treated


def test_a_loaded_result_says_that_it_holds_no_rows(plain, tmp_path):
    plain.save(tmp_path / "result")
    with pytest.raises(ValueError, match="holds no rows"):
        fw.load(tmp_path / "result").with_limits(max_harm=0.2)


def test_the_frontier_marks_what_is_certified(plain):
    frontier = plain.frontier
    assert (frontier.harm_upper[frontier.certified] <= 0.1).all()
    assert frontier.gain[frontier.chosen].item() == plain.gain.estimate


def test_evaluate_knows_the_study_and_judges_a_new_one(plain):
    roles = {name: ROLES[name] for name in ("treatment", "outcome")}
    assert astuple(fw.evaluate(plain, X, **roles).gain) == pytest.approx(astuple(plain.gain))
    with pytest.raises(ValueError, match="learned from these people"):
        fw.evaluate(plain.policy, X, **roles)
    new, roles = draw(1)
    truth = np.mean(plain.policy.predict_proba(new)[:, 1] * np.where(new.sick, 0.7, 0.1))
    gain = fw.evaluate(plain.policy, new, **roles, confidence=0.999).gain
    assert gain.lower < truth < gain.upper
