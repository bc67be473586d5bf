import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import fwpolicy as fw
from fwpolicy.datasets import simulate


@pytest.fixture(scope="module")
def people():
    return simulate("binary", 20_000, seed=1)


def treated(result, X):
    return result.policy.predict_proba(X)[:, 1]


def test_the_default_is_certified_and_beats_a_random_share(result, people):
    control, with_treatment = people.outcome_means.T
    hurt, chance = control * (1 - with_treatment), treated(result, people.X)
    assert result.certified and result.limits["hurt"].binds
    assert result.harm.upper <= 0.04
    assert 0.02 < np.mean(chance * hurt) < 0.05
    assert chance @ people.benefit / (chance @ hurt) > 1.5 * people.benefit.sum() / hurt.sum()
    assert "not negatively correlated" in " ".join(repr(result).split())


def test_w_assumes_less_and_treats_fewer(fit, result):
    wide = fit(bound="w")
    assert wide.certified and 0 < wide.share_treated < result.share_treated
    assert "negatively correlated" not in " ".join(repr(wide).split())


def test_the_gain_is_net_of_cost_and_discounts_control_by_rho(fit, result, study):
    cost = 0.1 * study.X[:, 6]
    net = fit(cost=cost, rho=0.25)
    effect, recommended = result.everyone[0]["gain"], fit(rho=0).everyone[0]["gain"]
    assert recommended.lower < study.outcome_means[:, 1].mean() < recommended.upper
    expected = 0.25 * effect.estimate + 0.75 * recommended.estimate - cost.mean()
    assert net.everyone[0]["gain"].estimate == pytest.approx(expected)


@pytest.mark.parametrize("method", ["frank_wolfe", "paper"])
def test_a_prohibitive_cost_spares_just_those_rows(fit, study, method):
    dear = study.X[:, 6] > 0.5
    chance = treated(fit(cost=2.0 * dear, max_harm=1, method=method), study.X)
    assert chance[dear].mean() < 0.1 and chance[~dear].mean() > 0.6
    assert fit(cost=2, method=method).share_treated == 0


def test_the_outcomes_coding_changes_only_the_units(fit, study):
    plain = fit(cost=0.05, rho=0.5)
    recoded = fit(outcome=7 - 4 * study.outcome, lower_is_better=True, cost=0.2, rho=0.5)
    np.testing.assert_allclose(treated(recoded, study.X), treated(plain, study.X))
    assert recoded.gain.estimate == pytest.approx(4 * plain.gain.estimate)
    assert recoded.harm.upper == pytest.approx(plain.harm.upper)


@pytest.mark.parametrize("estimator", ["or", "ipw"])
def test_other_estimators_are_never_certified(fit, result, estimator):
    other = fit(estimator=estimator)
    for each in (other, other.with_limits(max_harm=0.06)):
        assert not each.certified and not each.frontier.certified.any()
        assert "NOT CERTIFIED" in repr(each)
    assert other.everyone[0]["hurt"].estimate != result.everyone[0]["hurt"].estimate


def test_ipw_is_the_weighted_difference_in_means(fit, study):
    chance = np.where(study.treatment == 1, study.propensity, study.propensity - 1)
    gain = fit(estimator="ipw", propensity=study.propensity).everyone[0]["gain"]
    assert gain.estimate == pytest.approx(np.mean(study.outcome / chance))


def test_the_papers_recipe_leaves_no_margin_and_is_never_certified(fit, paper):
    # Noisy scores have local maxima short of the limit. The models' own scores are smooth.
    smooth = fit(method="paper", estimator="or")
    assert smooth.harm.estimate == pytest.approx(0.04, rel=0.02)
    assert smooth.limits["hurt"].price > 0
    assert paper.harm.estimate <= 0.04 + 1e-9 < paper.harm.upper
    assert paper.limits["hurt"].binds and paper.limits["hurt"].maximum == 0.04
    assert not paper.certified and "NOT CERTIFIED" in repr(paper)
    loose = paper.with_limits(max_harm=1)
    assert not loose.certified and not loose.limits["hurt"].binds


@pytest.mark.parametrize("options", [{}, {"method": "paper"}, {"estimator": "ipw"}])
def test_a_new_limit_is_the_same_as_fitting_again(fit, study, options):
    first, again = fit(**options), fit(max_harm=0.02, **options)
    moved = pickle.loads(pickle.dumps(first)).with_limits(max_harm=0.02)
    np.testing.assert_allclose(treated(moved, study.X), treated(again, study.X))
    assert moved.harm == again.harm != first.harm


@pytest.mark.parametrize("which", ["result", "paper"])
def test_saving_keeps_the_policy_and_the_summary(request, which, people, tmp_path):
    original = request.getfixturevalue(which)
    original.save(tmp_path / "result.zip")
    loaded = fw.load(tmp_path / "result.zip")
    np.testing.assert_array_equal(treated(loaded, people.X), treated(original, people.X))
    assert repr(loaded) == repr(original)


@pytest.mark.parametrize("method", ["frank_wolfe", "paper"])
def test_the_options_of_a_real_study_reach_the_fit(fit, study, people, method, capsys):
    rows = np.arange(len(study.X))
    result = fit(
        method=method,
        treatment=np.where(study.treatment == 1, "drug", "usual"),
        control="usual",
        outcome=np.where(rows % 20 == 0, np.nan, study.outcome),
        propensity=study.propensity,
        weights=1 + rows % 3,
        clusters=rows // 2,
        learners=LogisticRegression(),
        policy_columns=[0, 2],
        progress=True,
    )
    facts = result.facts
    assert facts.weighted and facts.known_propensity and facts.clusters == 500
    assert set(result.policy.predict(people.X, seed=0)) == {"usual", "drug"}
    assert result.policy.columns == ("x1", "x3")
    assert result.harm.estimate <= 0.04 + 1e-9
    assert "modelling" in capsys.readouterr().err


def test_supplied_predictions_void_the_certificate(fit, study):
    assert not fit(predictions={"outcome": study.outcome_means}).certified


@pytest.mark.parametrize("method", ["frank_wolfe", "paper"])
def test_each_of_several_arms_goes_to_those_it_helps(fit, study, method):
    rng = np.random.default_rng(0)
    arm, suited = rng.integers(3, size=len(study.X)), 1 + (study.X[:, 0] > 0.5)
    chance = np.select([arm == 0, arm == suited], [0.4, 0.9], 0.2)
    result = fit(treatment=arm, control=0, outcome=rng.random(len(arm)) < chance, method=method)
    chances = result.policy.predict_proba(study.X)
    assert chances[np.arange(len(arm)), suited].sum() > 0.85 * chances[:, 1:].sum() > 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bound": "v"}, "'u' or 'w'"),
        ({"bound": None}, "'u' or 'w'"),
        ({"rho": 1.5}, "rho"),
        ({"max_harm": 13}, "share of everyone"),
        ({"estimator": "dr"}, "estimator"),
        ({"method": "other"}, "method"),
        ({"cost": [0.1, 0.2]}, "cost"),
        ({"outcome": np.arange(1000)}, "binary"),
    ],
)
def test_bad_arguments_are_named(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)
