"""`hidden_confounding=` and `result.robustness`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fwpolicy as fw
from experiments.hidden_confounding import _propensity, population
from fwpolicy import steps
from fwpolicy.diagnostics import sample

LIMIT = 0.12


@cache
def registry(rows=1000):
    """The sick are treated four times as readily, and those over 85 never are."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(40, 92, rows), "sick": rng.integers(0, 2, rows)})
    X["marker"] = rng.random(rows)
    arm = rng.binomial(1, expit(np.log(4) * (X.sick - 0.5)) * (X.age < 85))
    outcome = rng.binomial(1, 0.3 + arm * (0.7 * X.marker - 0.2))
    return X, {"treatment": arm, "outcome": outcome, "adverse": rng.binomial(1, 0.1 + 0.08 * arm)}


@cache
def fitted(ratio=1.0):
    X, roles = registry()
    return fw.fit(X, **roles, max_harm=LIMIT, hidden_confounding=ratio)


def upper(result, ratio):
    X, roles = registry()
    return fw.evaluate(result, X, **roles, hidden_confounding=ratio).harm.upper


def test_the_simulated_confounder_has_exactly_the_stated_strength():
    """Were the responses seen under the other arm too, they would sit on the sharp bound."""
    X, effects = population("binary")
    e, (low, high) = _propensity(X), (expit(-3 + 2 * X[:, 2] + a * 1.2 * X[:, 1]) for a in (0, 1))
    treated = e * high + (1 - e) * np.minimum(2 * high, 1 - (1 - high) / 2)
    control = (1 - e) * low + e * np.maximum(low / 2, 1 - 2 * (1 - low))
    np.testing.assert_allclose(effects[:, 1], treated - control, atol=0.005)


def test_the_policy_pays_for_the_worst_case():
    plain, robust = fitted(), fitted(3.0)
    assert robust.certified and 0 < robust.share_treated < plain.share_treated
    assert upper(plain, 3.0) > LIMIT >= robust.harm.upper == pytest.approx(upper(robust, None))
    assert robust.gain.lower < robust.gain.estimate / 2 and robust.robustness >= 3
    assert "hidden confounding with an odds ratio of 3" in " ".join(str(robust).split())


def test_robustness_is_the_last_ratio_within_the_limit():
    result = fitted().with_limits(max_harm=0.15)
    assert upper(result, result.robustness) <= 0.15 < upper(result, result.robustness + 0.01)
    assert fitted().with_limits(max_harm=0.03).robustness < 1.1
    assert fitted().with_limits(max_harm=1e-6).robustness == np.inf


def test_the_curves_are_those_of_evaluate_and_a_sample_comes_close(monkeypatch):
    result = fitted().with_limits(max_harm=0.06)
    found = result.sensitivity
    at = list(found.ratios).index(2)
    assert found.bounds["adverse"][at, 1] == pytest.approx(upper(result, 2))
    own, problem = result.fitted, result.fitted.problem.allowing(2)
    walked = steps.certify(own.path, steps.score_study(own.study, own.nuisances, problem), problem)
    assert found.safer[at, 0] == pytest.approx(walked.share_treated, abs=0.03)
    whole = fitted()
    monkeypatch.setattr(sample, "_MOST_ROWS", 700)
    rough = whole.with_limits()
    assert rough.robustness == whole.robustness
    uppers = (each.sensitivity.bounds["adverse"][:, 1] for each in (rough, whole))
    np.testing.assert_allclose(*uppers, rtol=0.25)


def test_the_strongest_covariate_and_who_lacks_overlap_are_named():
    name, ratio = next(iter(fitted().sensitivity.strengths.items()))
    assert name == "sick" and 1.6 < ratio < 2.6  # Its odds ratio of 4 is 2 each way.
    (lacking,) = fitted().facts.diagnostics.lacking
    assert lacking.arm == 1 and min(lacking.among, lacking.of_all) >= 0.85
    assert 83 < float(lacking.condition.removeprefix("age is above ")) < 87


def test_no_number_of_rows_is_forecast_to_undo_the_worst_case():
    result = fitted(3.0).with_limits(max_harm=0.06)
    own, endless = result.plan([1000, 10**9]).share_treated
    assert own == pytest.approx(result.share_treated, rel=0.2)
    # Treating a person adds 0.08, or at worst 0.36 − 0.07 where their propensity is a half.
    assert own < endless == pytest.approx(0.06 / 0.29, abs=0.1)


def test_a_saved_result_keeps_its_report(tmp_path):
    fitted(3.0).save(tmp_path / "policy.fwp")
    loaded = fw.load(tmp_path / "policy.fwp")
    assert (loaded.robustness, str(loaded)) == (fitted(3.0).robustness, str(fitted(3.0)))
    np.testing.assert_array_equal(loaded.sensitivity.safer, fitted(3.0).sensitivity.safer)


def test_a_trial_needs_no_allowance():
    X, roles = registry()
    trial = roles | {"treatment": np.arange(len(X)) % 2, "propensity": 0.5}
    assert fw.fit(X, **trial, max_harm=LIMIT).robustness is None
    shifted = X.assign(age=X.age + 0.01)
    assert fw.evaluate(fitted(3.0), shifted, **trial).facts.hidden_confounding == 1


def test_a_tree_and_the_share_hurt_allow_for_it_too():
    X, roles = registry()
    tree = fitted(3.0).simplify(2)
    assert tree.facts.hidden_confounding == 3 and tree.robustness >= 3
    roles = {name: roles[name] for name in ("treatment", "outcome")}
    result = fw.fit_no_harm(X, **roles, max_harm=0.1, hidden_confounding=2)
    allowed, ignored = (fw.share_hurt(result, X, **roles, hidden_confounding=r) for r in (None, 1))
    assert ignored.u.upper < 0.09 < allowed.u.upper == pytest.approx(result.harm.upper)


@pytest.mark.parametrize("ratio", [0.5, 0, True, "2", np.nan, np.inf, None, [2]])
def test_what_is_no_odds_ratio_is_refused(ratio):
    X, roles = registry()
    with pytest.raises(ValueError, match="hidden_confounding must be an odds ratio from 1 to 100"):
        fw.fit(X, **roles, max_harm=LIMIT, hidden_confounding=ratio)
