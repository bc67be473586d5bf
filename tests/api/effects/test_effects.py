"""`Result.effects`, and the study's nuisances and scores."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from tests.bedside import READ, RULES, fitted, registry
from tests.report.fits import ARMS, MARKUP, MATHS, doses, study

FIXTURES = Path(__file__).parents[2] / "io" / "fixtures"


def true_benefit(X):
    return np.where(X.born < "1965", 0.3, -0.3) + np.where(X.age >= 50, 0.3, -0.05)


@cache
def in_other_units():
    """The registry with its outcome as a loss of 40 or 0, and with its own row labels."""
    X, roles = registry()
    roles["outcome"] = 40 * (1 - roles["outcome"])
    X.index = X.index[::-1] + 7
    return fw.fit(X, **roles, max_harm=0.015, lower_is_better=True, policy_columns=READ), X, roles


@pytest.mark.parametrize("rule", RULES)
def test_effects_are_near_the_truth_and_the_same_from_a_file(rule, tmp_path):
    X = registry(seed=1)[0][READ]
    effects = fitted(rule).effects(X)
    assert list(effects) == [a + b for a in ("benefit", "harm") for b in ("", "_lower", "_upper")]
    assert np.sqrt(np.mean((effects.benefit - true_benefit(X)) ** 2)) < 0.15
    assert np.mean(effects.benefit_lower < true_benefit(X)) > 0.8
    assert np.mean(effects.benefit_upper > true_benefit(X)) > 0.8
    assert (effects.benefit_upper - effects.benefit_lower).mean() < 0.6
    fitted(rule).save(tmp_path / "result.fwp")
    pd.testing.assert_frame_equal(fw.load(tmp_path / "result.fwp").effects(X), effects)


def test_the_harm_carries_no_charge_for_the_margin():
    X, roles = registry()
    seen = np.diff([roles["adverse"][roles["treatment"] == arm].mean() for arm in (0, 1)])
    assert fitted("soft").effects(X).harm.mean() == pytest.approx(seen[0], abs=0.004)


def test_the_share_hurt_is_the_harm_of_a_no_harm_fit():
    X, _ = registry()
    hurt = 0.37 * (1 - 0.37 - true_benefit(X))
    assert np.abs(fitted("paper").effects(X).harm - hurt).mean() < 0.05


def test_effects_are_in_the_users_units_and_keep_the_index():
    result, X, _ = in_other_units()
    effects, plain = result.effects(X), fitted("soft").effects(X)
    assert effects.index.equals(X.index)
    np.testing.assert_allclose(effects, plain * np.repeat([40, 1], 3), atol=1e-6)


def test_several_arms_and_events_are_named_and_known_costs_are_left_out():
    people = study(seed=1)
    effects = doses().effects(people)
    kinds = ("benefit", "harm_bleed", "harm_rash")
    assert list(effects)[::3] == [f"{kind}_{arm}" for kind in kinds for arm in ARMS[1:]]
    truth = np.where(people[MARKUP] > 50, 0.5, -0.3), np.where(people[MATHS] == "b", 0.6, -0.3)
    for arm, own in zip(ARMS[1:], truth, strict=True):
        assert np.abs(effects[f"benefit_{arm}"] - own).mean() < 0.15
        assert effects[f"harm_rash_{arm}"].mean() == pytest.approx(0.1, abs=0.05)


def test_other_limits_share_the_effects():
    X, _ = registry()
    other = fitted("soft").with_limits(max_harm=0.05)
    assert other.learned.model is fitted("soft").learned.model
    pd.testing.assert_frame_equal(other.effects(X[:5]), fitted("soft").effects(X[:5]))


def test_someone_far_outside_the_study_has_the_widest_bounds():
    X = registry()[0][:3].assign(age=[40, 999, 60])
    with pytest.warns(fw.UnfamiliarValuesWarning, match="widest bounds"):
        effects = fitted("sharp").effects(X)
    assert (effects.benefit_upper - effects.benefit_lower == 2).tolist() == [False, True, False]
    assert effects.notna().all(axis=None)
    assert fitted("sharp").effects(X[:0]).shape == (0, 6)


def test_a_file_needs_no_jax_and_an_older_one_says_what_it_lacks(tmp_path):
    fitted("soft").save(tmp_path / "result.fwp")
    code = """
import sys, pandas, fwpolicy
result = fwpolicy.load(sys.argv[1])
person = dict(born=pandas.Timestamp("1950"), age=70, marker=1.0, site="north")
assert result.effects(person).benefit[0] > 0.4
print(result.explain(person), result.plan())
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "result.fwp"], check=True)
    with pytest.raises(ValueError, match="older fwpolicy"):
        fw.load(FIXTURES / "format2_soft.fwp").effects(registry()[0])


def test_the_scores_are_those_of_aipw_on_the_nuisances():
    result, X, roles = in_other_units()
    models, scores, arm = result.nuisances, result.scores, roles["treatment"]
    assert models.index.equals(X.index) and scores.index.equals(X.index)
    assert set(models.fold) == set(range(5))
    for name, role, sign in ("benefit", "outcome", -1), ("harm", "adverse", 1):
        control, treated = (
            models[f"{role}_{a}"]
            + (arm == a) * (roles[role] - models[f"{role}_{a}"]) / models[f"propensity_{a}"]
            for a in (0, 1)
        )
        np.testing.assert_allclose(scores[name], sign * (treated - control), atol=1e-9)


@pytest.mark.parametrize("name", ["nuisances", "scores"])
def test_a_result_without_rows_says_so(name):
    with pytest.raises(ValueError, match="holds no rows"):
        getattr(fitted("tree"), name)
