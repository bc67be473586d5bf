import pickle
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import fwpolicy as fw

QUICK = {"learners": DummyRegressor(), "propensity": 0.5}


def cohort(seed, n=1000):
    """The arms' means are equal, even by chance, so a learned policy's gain is optimism."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 10))).add_prefix("x")
    arm = rng.integers(2, size=n)
    noise = pd.Series(rng.normal(size=n))
    outcome = (noise - noise.groupby(arm).transform("mean")).to_numpy()
    return X, {"treatment": arm, "outcome": outcome, "adverse": rng.random(n) < 0.1}


def rows_of(X, roles, rows):
    return X.iloc[rows], {name: values[rows] for name, values in roles.items()}


def numbers(evaluation):
    return np.array([astuple(estimate) for estimate in evaluation.estimates.values()])


@pytest.fixture(scope="module")
def overfitted():
    X, roles = cohort(0)
    learners = {"outcome": KNeighborsRegressor(20)}
    return X, roles, fw.fit(X, **roles, max_harm=0.5, propensity=0.5, learners=learners)


def test_treating_everyone_is_the_difference_in_means():
    X, roles = cohort(1, 4000)
    arm, y = roles["treatment"], roles["outcome"] + 0.3 * roles["treatment"]
    found = fw.evaluate(1, X, treatment=arm, outcome=y, **QUICK)
    difference = y[arm == 1].mean() - y[arm == 0].mean()
    margin = norm.ppf(0.95) * np.sqrt(sum(y[arm == a].var() / (arm == a).sum() for a in (0, 1)))
    expected = difference + np.array([0, -margin, margin])
    assert astuple(found.gain) == pytest.approx(expected, abs=0.002)
    assert found.share_treated == pytest.approx(1)
    with pytest.raises(ValueError, match="give adverse="):
        _ = found.harm


def test_a_guideline_in_a_confounded_study_is_near_its_truth():
    study = fw.datasets.simulate("binary", 4000)
    chosen = study.X[:, 0] < 0.5
    found = fw.evaluate(
        chosen,
        study.X,
        treatment=study.treatment,
        outcome=study.outcome,
        adverse=study.adverse,
        confidence=0.999,
    )
    assert found.gain.lower < np.mean(chosen * study.benefit) < found.gain.upper
    assert found.harm.lower < np.mean(chosen * study.harm) < found.harm.upper
    assert found.gain.upper - found.gain.lower < 0.08


def test_every_form_of_one_policy_gives_the_same_answer():
    X, roles = cohort(1)
    roles["treatment"] = np.array(["usual", "new"])[roles["treatment"]]
    chosen = X.x0 < 0.4
    arms = np.where(chosen, "new", "usual")
    forms = [
        arms,
        list(arms),
        chosen,
        {"new": chosen},
        np.column_stack([~chosen, chosen]),
        pd.DataFrame({"new": chosen, "usual": ~chosen}),
        lambda X: X.x0 < 0.4,
    ]
    first, *others = (fw.evaluate(f, X, **roles, control="usual", **QUICK) for f in forms)
    assert first.share_treated == pytest.approx(chosen.mean())
    for other in others:
        np.testing.assert_allclose(numbers(other), numbers(first))


@pytest.mark.parametrize(
    ("policy", "labels", "message"),
    [
        ("high", ("none", "low"), "'high', which is not among.*'none', 'low'"),
        (0.5, (1, 2), r"by arm, as in \{2: 0.5\}"),
        (np.ones(1000, dtype=bool), (1, 0), "ambiguous"),
        (np.full(1000, 1.5), (0, 1), "must lie in"),
        ({0: 0.5, 1: 0.2}, (0, 1), "sum to 1"),
        (np.ones(7), (0, 1), "policy has 7 rows"),
        (np.full(1000, np.nan), (0, 1), "missing"),
        (pd.Series(np.ones(1000))[::-1], (0, 1), "index of policy"),
        (None, (0, 1), "not None"),
    ],
)
def test_an_unclear_policy_is_refused(policy, labels, message):
    X, roles = cohort(1)
    roles["treatment"] = np.array(labels)[roles["treatment"]]
    with pytest.raises(ValueError, match=message):
        fw.evaluate(policy, X, **roles, control=labels[0])


def test_the_difference_is_paired():
    X, roles = cohort(1)
    found = fw.evaluate(X.x0 < 0.6, X, **roles, versus=X.x0 < 0.5, cost=3.0, **QUICK)
    between = fw.evaluate(X.x0.between(0.5, 0.6), X, **roles, cost=3.0, **QUICK)
    np.testing.assert_allclose(numbers(found.difference), numbers(between))
    assert found.gain.estimate - found.versus.gain.estimate == pytest.approx(between.gain.estimate)
    assert found.estimates["cost"].estimate == pytest.approx(3 * found.share_treated)
    assert "against the other" in str(found)
    assert "one-sided" in str(found)


def test_control_as_versus_changes_nothing():
    X, roles = cohort(1)
    found = fw.evaluate(0.3, X, **roles, versus=0, **QUICK)
    assert found.share_treated == pytest.approx(0.3)
    np.testing.assert_allclose(numbers(found.difference), numbers(found))


def test_an_arm_that_is_never_seen_is_charged_its_worst_case():
    study = fw.datasets.simulate("never_treated", 1000)
    roles = {"treatment": study.treatment, "outcome": study.outcome, "adverse": study.adverse}
    found = fw.evaluate(1, study.X, **roles, learners=DummyRegressor())
    assert found.harm.upper > study.harm.mean()
    assert "all but never seen" in " ".join(str(found).split())


def test_on_its_own_study_a_result_repeats_its_held_out_estimates(overfitted):
    X, roles, result = overfitted
    shuffled, moved = rows_of(X, roles, np.random.default_rng(0).permutation(len(X)))
    found = fw.evaluate(result, shuffled.iloc[:, ::-1], **moved, propensity=0.5)
    np.testing.assert_allclose(numbers(found), numbers(result), atol=1e-9)
    assert found.held_out


@pytest.mark.parametrize("change", ["subset", "superset", "other outcome", "as versus"])
def test_optimism_is_removed_wherever_the_study_recurs(overfitted, change):
    X, roles, result = overfitted
    if change == "subset":
        X, roles = rows_of(X, roles, np.arange(600))
    elif change == "superset":
        more, extra = cohort(1, 500)
        X = pd.concat([more, X], ignore_index=True)
        roles = {name: np.append(extra[name], values) for name, values in roles.items()}
    elif change == "other outcome":
        roles = roles | {"outcome": roles["outcome"] + cohort(1)[1]["outcome"] / 4}
    naive = fw.evaluate(result.policy.predict(X), X, **roles, **QUICK)
    if change == "as versus":
        honest = fw.evaluate(1, X, **roles, versus=result, **QUICK).versus
    else:
        honest = fw.evaluate(result, X, **roles, **QUICK)
    assert honest.held_out
    assert honest.gain.estimate < naive.gain.estimate
    assert honest.gain.lower < 0 < naive.gain.lower


def test_without_its_folds_a_policy_is_refused_on_its_own_study_only(overfitted, tmp_path):
    X, roles, result = overfitted
    result.save(tmp_path / "saved")
    loaded = fw.load(tmp_path / "saved")
    fresh, fresh_roles = cohort(1)
    expected = fw.evaluate(result.policy.predict(fresh), fresh, **fresh_roles, **QUICK)
    for policy in (
        result.policy,
        result.policy.predict,
        loaded,
        pickle.loads(pickle.dumps(loaded)),
    ):
        with pytest.raises(ValueError, match="policy was learned from these people"):
            fw.evaluate(policy, X, **roles)
        found = fw.evaluate(policy, fresh, **fresh_roles, **QUICK)
        np.testing.assert_allclose(numbers(found), numbers(expected))
    assert not fw.evaluate(result, fresh, **fresh_roles, **QUICK).held_out


def test_a_learned_policy_meets_a_cohort_with_other_arms(overfitted):
    result = overfitted[2]
    X, roles = cohort(1)
    roles["treatment"] = 2 * roles["treatment"]
    with pytest.raises(ValueError, match="the arm 1, which is not among"):
        fw.evaluate(result, X, **roles)
    roles["treatment"] = np.arange(1000) % 3
    found = fw.evaluate(result, X, **roles, learners=DummyRegressor())
    assert found.share_treated == pytest.approx(result.policy.predict(X).mean())


def test_a_smooth_rule_is_judged_as_its_fit_judged_it():
    X, roles = cohort(0)
    roles["outcome"] = roles["outcome"] + roles["treatment"] * X.x0.to_numpy()
    result = fw.fit(X, **roles, max_harm=0.5, rule="smooth", lambdas=[0], betas=[0])
    assert result.share_treated > 0
    np.testing.assert_allclose(numbers(fw.evaluate(result, X, **roles)), numbers(result))


def test_a_method_without_held_out_folds_is_refused():
    X, roles = cohort(0)
    roles = {"treatment": roles["treatment"], "outcome": roles["outcome"] > 0}
    result = fw.fit_no_harm(X, **roles, max_harm=0.1, method="paper")
    with pytest.raises(ValueError, match="holds no fold out"):
        fw.share_hurt(result, X, **roles)
