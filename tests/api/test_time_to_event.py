"""A fit whose responses are times to an event, and all that can be done with its result."""

from dataclasses import astuple
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import fwpolicy as fw
from tests.bedside import READ, registry
from tests.io.test_storage_privacy import numbers_in

YEAR = 365
LIMIT = 0.12  # The best rule's harm of 0.042, its margin of 0.03, and three standard errors.


def rates(X, arm):
    """Of death and of a bleed, in a year. Treatment helps from the age of 50, and harms below."""
    old = (X.age >= 50).to_numpy()
    return 0.7 * np.exp(arm * np.where(old, -1.5, 0.5)), 0.03 + arm * np.where(old, 0.08, 0.4)


@cache
def trial(seed=0):
    X, roles = registry(seed)
    arm, rng = roles["treatment"], np.random.default_rng(seed + 1)
    leaving = 0.3 * np.exp(arm * (X.age.to_numpy() - 50) / 40)
    death, bleed, leaves = YEAR * rng.exponential(1 / np.array([*rates(X, arm), leaving]))
    first = np.minimum(death, bleed)
    deaths = np.minimum(death, leaves), death <= leaves
    return X, arm, deaths, (np.minimum(first, leaves), (first <= leaves) * (1 + (death < bleed)))


def roles(seed=0, by=YEAR, mean_time=False):
    _, arm, deaths, bleeds = trial(seed)
    outcome = fw.mean_time(*deaths, up_to=by) if mean_time else fw.risk(*deaths, by=by)
    timed = {"outcome": outcome, "adverse": fw.risk(*bleeds, by=by)}
    return timed | {"treatment": arm, "propensity": 0.5, "lower_is_better": not mean_time}


@cache
def fitted(mean_time=False):
    given = roles(mean_time=mean_time)
    return fw.fit(trial()[0], **given, max_harm=LIMIT, rule="sharp", policy_columns=READ)


def truth(result, time=1.0):
    """The mean years lived, and the risks of death and of a bleed, under control and the policy."""
    X = registry(9, 20_000)[0]
    death, bleed = rates(X, np.array([[0], [1]]))
    dead, either = -np.expm1(-death * time), death + bleed
    by_arm = np.array([dead / death, dead, -np.expm1(-either * time) * bleed / either])
    chances = result.policy.predict_proba(X[READ].assign(born=X.born.clip(upper="1994"))).T
    return np.column_stack([by_arm[:, 0].mean(axis=1), (by_arm * chances).sum(axis=1).mean(axis=1)])


@pytest.mark.parametrize("mean_time", [False, True])
def test_the_policy_gains_what_it_says_within_the_limit(mean_time):
    result = fitted(mean_time)
    years, deaths, harm = np.diff(truth(result))[:, 0]
    gain, best = (YEAR * years, 36) if mean_time else (-deaths, 0.2)
    assert result.certified
    assert harm <= LIMIT
    assert gain > 0.85 * best
    assert abs(result.gain.estimate - gain) < result.gain.upper - result.gain.lower


@pytest.mark.parametrize("mean_time", [False, True])
def test_the_curves_follow_the_true_incidence(mean_time):
    result = fitted(mean_time)
    for name, row in ("outcome", 1), ("adverse", 2):
        curve = result.facts.incidence[name]
        assert (np.diff(curve, axis=0) >= 0).all()
        for time, *risks in curve[[len(curve) // 2, -1]]:
            assert risks == pytest.approx(truth(result, time / YEAR)[row], abs=0.06)
    assert curve[-1] == pytest.approx([YEAR, *result.facts.risks["adverse"].means])


def test_a_saved_result_reports_the_curves_and_nobodys_time(tmp_path):
    fitted().save(tmp_path / "policy.fwp")
    loaded, (_, arm, *endpoints) = fw.load(tmp_path / "policy.fwp"), trial()
    assert str(loaded) == str(fitted())
    assert "is a risk by time 365" in " ".join(str(loaded).split())
    assert "Cumulative incidence" in loaded.to_html()
    for curve, (time, status) in zip(loaded.facts.incidence.values(), endpoints, strict=True):
        assert not np.isin([time, time / YEAR], numbers_in(tmp_path / "policy.fwp")).any()
        for own in 0, 1:
            counts = np.histogram(time[(status == 1) & (arm == own)], curve[:, 0])[0]
            assert not np.isin(counts, [1, 2, 3, 4]).any()


def test_curves_and_means_of_a_few_events_are_withheld():
    X, arm, (day, died), (time, status) = trial()
    rare = np.where((status == 1) & (np.cumsum((status == 1) & (time < YEAR)) > 3), 2, status)
    died = died & ((arm == 1) | (np.cumsum(died & (arm == 0) & (day < YEAR)) <= 1))
    given = roles(mean_time=True) | {"outcome": fw.mean_time(day, died, up_to=YEAR)}
    given |= {"adverse": fw.risk(time, rare, by=YEAR)}
    result = fw.fit(X, **given, max_harm=LIMIT, rule="sharp", policy_columns=READ)
    assert result.facts.events == {"adverse": None}
    assert not any(len(curve) for curve in result.facts.incidence.values())
    assert not any(risk.means for risk in result.facts.risks.values())
    assert not len(result.facts.diagnostics.calibration["adverse"])
    assert "Withheld" in fw.plots.incidence(result).axes[1].texts[0].get_text()


def test_a_groups_mean_time_of_a_few_events_is_withheld():
    X, _, (day, died), _ = trial()
    early = died & (day < YEAR)
    calm = np.where(early, np.cumsum(early) <= 2, np.arange(len(X)) < 200)
    groups = np.where(calm, "calm", "other")
    found = fw.evaluate(1, X, **roles(mean_time=True), groups=groups).groups
    assert found.gain.isna().to_dict() == {"calm": True, "other": False}


def test_hidden_confounding_widens_a_risks_bounds_to_tans():
    X, given = trial()[0], {k: v for k, v in roles().items() if k not in ("adverse", "propensity")}
    control, treated = -np.expm1(-rates(X, np.array([[0], [1]]))[0])
    highest = np.minimum(2 * control, 1 - (1 - control) / 2)
    lowest = np.maximum(treated / 2, 1 - 2 * (1 - treated))
    plain, found = (fw.evaluate(1, X, **given, hidden_confounding=odds).gain for odds in (1, 2))
    added = np.mean(highest - control + treated - lowest) / 2
    assert found.upper - plain.upper == pytest.approx(added, abs=0.03)


def test_another_limit_and_a_tree_are_certified_too():
    stricter, tree = fitted().with_limits(max_harm=0.04), fitted().simplify(1)
    assert 0 < stricter.share_treated < fitted().share_treated
    assert stricter.harm.upper <= 0.04
    assert np.diff(truth(stricter)[2]) <= 0.04
    assert tree.policy.columns == ("age",)
    assert tree.harm.upper <= LIMIT
    assert tree.facts.incidence["outcome"][-1, 1:] == pytest.approx(
        tree.facts.risks["outcome"].means
    )


def test_evaluating_the_fit_on_its_own_rows_in_any_order_repeats_it():
    X, arm, *endpoints = trial()
    outcome, adverse = (fw.risk(time[::-1], status[::-1], by=YEAR) for time, status in endpoints)
    given = {"treatment": arm[::-1], "outcome": outcome, "adverse": adverse, "propensity": 0.5}
    found = fw.evaluate(fitted(), X[::-1], **given)
    assert astuple(found.harm) == pytest.approx(astuple(fitted().harm))
    assert astuple(found.gain) == pytest.approx(astuple(fitted().gain))


def test_a_limit_is_not_checked_at_another_horizon():
    same, other = (fw.evaluate(fitted(), trial()[0], **roles(by=by)) for by in (YEAR, 200))
    assert (list(same.limits), same.unchecked) == (["adverse"], ())
    assert (list(other.limits), len(other.unchecked)) == ([], 1)


@pytest.mark.parametrize(
    ("mean_time", "learner"), [(False, LogisticRegression()), (True, LinearRegression())]
)
def test_a_users_learner_gives_nearly_the_same_estimate(mean_time, learner):
    found = fw.evaluate(1, trial()[0], **roles(mean_time=mean_time), learners=learner).gain
    default = fitted(mean_time).everyone[0]["gain"]
    assert abs(found.estimate - default.estimate) < (default.upper - default.lower) / 4
    assert found.upper - found.lower < 1.15 * (default.upper - default.lower)


def test_the_share_hurt_is_bounded_for_a_risk_only():
    X, given = trial()[0], {k: v for k, v in roles().items() if k != "adverse"}
    control, treated = np.exp(-rates(X, np.array([[0], [1]]))[0])
    found = fw.share_hurt(1, X, **given).u
    assert found.estimate == pytest.approx(np.mean(control * (1 - treated)), abs=0.04)
    with pytest.raises(ValueError, match="must be binary"):
        fw.share_hurt(1, X, **given | {"outcome": roles(mean_time=True)["outcome"]})
