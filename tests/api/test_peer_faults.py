"""Faults that users report in other libraries, each with its right answer."""

import pickle
from dataclasses import astuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier

import fwpolicy as fw

ROWS = 1000
_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.random((ROWS, 6))).add_prefix("x")
X = X.assign(site=_rng.choice(["north", "south", "west"], ROWS))
ARM = _rng.integers(2, size=ROWS)
ROLES = {
    "treatment": ARM,
    "outcome": _rng.binomial(1, 0.3 + 0.6 * X.x0 * ARM),
    "adverse": _rng.binomial(1, 0.05 + 0.3 * X.x1 * ARM),
}


@pytest.fixture(scope="module")
def fit(either_fit):
    return lambda X=X, **changes: either_fit(X, **ROLES | {"max_harm": 0.06} | changes)


@pytest.fixture(scope="module")
def plain(fit):
    result = fit()
    assert 0.1 < result.share_treated < 0.9
    return result


def assert_same(first, second):
    np.testing.assert_array_equal(first.policy.predict_proba(X), second.policy.predict_proba(X))
    assert first.estimates == second.estimates


def assert_sound(result):
    assert np.isfinite(result.frontier.to_numpy(float)).all()
    assert np.isfinite(result.policy.predict_proba(X)).all()
    assert all(result.estimates[name].upper <= lim.maximum for name, lim in result.limits.items())
    assert "nan" not in str(result).split()


def test_columns_are_found_by_name(plain):
    expected = plain.policy.predict_proba(X)
    np.testing.assert_array_equal(
        plain.policy.predict_proba(X.iloc[:, ::-1].assign(id=1)), expected
    )
    with pytest.raises(ValueError, match=r"lacks.*'x3'"):
        plain.policy.predict(X.drop(columns="x3"))
    with pytest.raises(ValueError, match="by name"):
        plain.policy.predict(X.to_numpy())


@pytest.mark.parametrize(
    ("labels", "control", "dtype"),
    [
        ((False, True), None, bool),
        ((False, True), None, "boolean"),
        ((0.0, 1.0), None, float),
        (("usual", "new"), "usual", "category"),
        ((2, 1), 2, "Int64"),
    ],
)
def test_the_treatments_labels_do_not_matter(fit, plain, labels, control, dtype):
    result = fit(treatment=pd.Series(np.array(labels)[ARM], dtype=dtype), control=control)
    assert_same(result, plain)
    assert repr(result.policy.arms) == repr(labels)
    expected = np.array(labels)[plain.policy.predict(X, seed=0)]
    np.testing.assert_array_equal(result.policy.predict(X, seed=0), expected)


def test_the_control_is_never_guessed(fit):
    treatment = np.array(["usual", "new"])[ARM]
    with pytest.raises(ValueError, match=r"'placebo'.*'new', 'usual'"):
        fit(treatment=treatment, control="placebo")
    with pytest.raises(ValueError, match="control="):
        fit(treatment=treatment)


@pytest.mark.parametrize("name", ["treatment", "outcome", "weights", "clusters", "propensity"])
def test_an_index_in_another_order_is_refused(fit, name):
    values = ROLES.get(name, np.linspace(0.4, 0.6, ROWS))
    with pytest.raises(ValueError, match=f"index of {name}"):
        fit(**{name: pd.Series(values).sample(frac=1, random_state=0)})


def test_an_index_in_another_order_is_refused_inside_predictions(fit):
    means = pd.Series(np.linspace(0.2, 0.8, ROWS))
    with pytest.raises(ValueError, match="index of predictions"):
        fit(predictions={"outcome": {0: means, 1: means[::-1]}})


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_values_first_seen_at_prediction_are_counted(plain, frame):
    new = X[:10].to_dict("list")
    new["site"][:2], new["x0"][1:3] = ["east", None], [None, None]
    with pytest.warns(fw.UnfamiliarValuesWarning, match="3 of 10 rows.*'x0', 'site'"):
        chances = plain.policy.predict_proba(frame(new))
    assert np.isfinite(chances).all()
    np.testing.assert_array_equal(chances[3:], plain.policy.predict_proba(X[3:10]))
    np.testing.assert_array_equal(plain.policy.unfamiliar(frame(new)), np.arange(10) < 3)


def test_an_arm_too_rare_gets_its_counts(fit):
    with pytest.raises(ValueError, match=r"\{0: 997, 1: 3\}"):
        fit(treatment=np.arange(ROWS) // 997)


def test_a_barely_large_enough_arm_gives_a_valid_result(fit):
    assert_sound(fit(treatment=np.arange(ROWS) // 990))


def test_an_event_too_rare_for_every_fold_gives_a_valid_result(fit):
    event = np.isin(np.arange(ROWS), np.flatnonzero(ARM)[:2])
    assert_sound(fit(adverse=event, outcome=~event))


def test_no_adverse_event_at_all_still_has_a_bound():
    result = fw.fit(X, **ROLES | {"adverse": np.zeros(ROWS)}, max_harm=0.06)
    # No event in m treated rows leaves a chance of up to 1 − 0.05^(1/m).
    assert result.everyone[0]["adverse"].upper >= 0.95 * (1 - 0.05 ** (1 / ARM.sum()))
    assert result.harm.upper > 0
    assert result.share_treated > 0.5


def test_no_bad_outcome_at_all_still_has_a_bound_on_the_share_hurt():
    result = fw.fit_no_harm(X, treatment=ARM, outcome=np.ones(ROWS), max_harm=0.06)
    assert result.everyone[0]["hurt"].upper >= 0.95 * (1 - 0.05 ** (1 / ARM.sum()))


def test_a_propensity_of_zero_is_charged_its_worst_case(fit):
    never = X.x0 > 0.7
    arm = ARM * ~never
    result = fit(
        treatment=arm, propensity=np.where(never, 0, 0.5), outcome=ROLES["outcome"] * (arm == ARM)
    )
    assert_sound(result)
    # Treatment might cause the event in everyone there, and hurt all who do well without it.
    worst = 0.15 if "hurt" in result.harms else 0.85
    assert worst * np.mean(result.policy.predict_proba(X)[:, 1] * never) <= 0.06
    assert result.facts.unsupported == pytest.approx(never.mean())


def test_a_propensity_of_one_gives_no_nan(fit):
    always = X.x0 > 0.7
    assert_sound(fit(treatment=ARM | always, propensity=np.where(always, 1, 0.5)))


@pytest.mark.parametrize("propensity", [0, 1, ARM, np.where(X.x0 > 0.7, 0, 0.5)])
def test_a_propensity_that_the_study_contradicts_or_voids_is_refused(fit, propensity):
    with pytest.raises(ValueError, match="propensity"):
        fit(propensity=propensity)


@pytest.mark.parametrize("constant", [-3.0, 4.0])
def test_a_learner_outside_the_unit_interval_gives_no_false_certificate(fit, constant):
    result = fit(learners=DummyRegressor(strategy="constant", constant=constant), propensity=0.5)
    assert_sound(result)
    truths = {"adverse": 0.3 * X.x1, "hurt": 0.3 * (0.7 - 0.6 * X.x0)}
    (name,) = result.harms
    assert result.everyone[0][name].upper > 0.9 * truths[name].mean()
    assert np.mean(result.policy.predict_proba(X)[:, 1] * truths[name]) <= 0.06


@pytest.mark.parametrize("constant", [-3.0, 4.0])
def test_a_propensity_learner_outside_the_unit_interval_gives_no_nan(fit, constant):
    learner = DummyRegressor(strategy="constant", constant=constant)
    assert_sound(fit(learners={"propensity": learner}))


def test_the_same_seed_gives_the_same_result(fit, plain):
    assert_same(fit(), plain)
    assert astuple(fit(seed=1).gain) != astuple(plain.gain)
    forests = dict.fromkeys(["outcome", "propensity"], RandomForestRegressor(3, max_depth=2))
    assert_same(fit(learners=forests), fit(learners=forests))


def test_any_whole_seed_works(fit):
    assert_sound(fit(seed=2**40))


def test_a_result_can_be_pickled(plain):
    again = pickle.loads(pickle.dumps(plain))
    assert_same(again, plain)
    assert_same(again.with_limits(max_harm=0.03), plain.with_limits(max_harm=0.03))


@pytest.mark.parametrize(
    "leak",
    [ARM, ARM * (5 + X.x0), np.where(ARM, X.x0, np.nan), np.where(ARM, X.site, "none")],
    ids=["copy", "dose", "missing", "category"],
)
def test_a_covariate_that_gives_the_treatment_away_is_named(fit, leak):
    with pytest.raises(ValueError, match="gives the treatment away, through 'leak'"):
        fit(X.assign(leak=leak))


def test_one_stray_word_does_not_make_a_category(fit):
    with pytest.raises(ValueError, match=r"'x2'.*'unknown'"):
        fit(X.assign(x2=["unknown", *X.x2[1:]]))


def test_a_response_left_among_the_covariates_is_named():
    for name in ("outcome", "adverse"):
        with pytest.raises(ValueError, match="'leak'"):
            fw.fit(X.assign(leak=ROLES[name]), **ROLES, max_harm=0.06)


def test_masked_values_are_missing(fit):
    masked = np.ma.masked_equal(np.where(X.x2 < 0.02, -999, ROLES["outcome"]), -999)
    assert_same(fit(outcome=masked), fit(outcome=masked.astype(float).filled(np.nan)))


def test_dates_of_every_kind_are_numbers():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((900 * X.x0).round(), "D")
    naive, *others = (
        fw.fit(X.assign(x0=dates), **ROLES, max_harm=0.06)
        for dates in (days, days.dt.tz_localize("UTC"), days.dt.date)
    )
    assert all(other.estimates == naive.estimates for other in others)


def test_lower_is_better_is_a_boolean(fit, tmp_path):
    with pytest.raises(ValueError, match="lower_is_better"):
        fit(lower_is_better="no")
    fit(lower_is_better=np.True_).save(tmp_path / "result")
    assert fw.load(tmp_path / "result").facts.lower_is_better is True


def test_an_overconfident_propensity_learner_is_not_blamed_on_the_covariates(fit):
    with pytest.raises(ValueError, match="learners"):
        fit(learners={"propensity": DecisionTreeClassifier()})


def test_one_person_may_be_a_dict(plain):
    expected = plain.policy.predict_proba(X[:1])
    np.testing.assert_array_equal(plain.policy.predict_proba(X.iloc[0].to_dict()), expected)
