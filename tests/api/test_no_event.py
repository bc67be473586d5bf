"""Problems with no adverse event: a cap on the share treated, on cost or on hurt, or no limit."""

from functools import cache

import numpy as np
import pytest

import fwpolicy as fw

LIMITS = {
    "none": {},
    "treated": {"max_treated": 0.3},
    "cost": {"cost": 10.0, "max_cost": 3.0},
    "hurt": {"max_hurt": 0.04},
}


def trial(seed=0, rows=1000):
    """A good outcome is likelier by 0.5 under treatment where x1 > 0.5, and elsewhere by −0.3."""
    rng = np.random.default_rng(seed)
    X, arm = rng.random((rows, 4)), rng.integers(2, size=rows)
    effect = np.where(X[:, 0] > 0.5, 0.5, -0.3)
    return X, {"treatment": arm, "outcome": rng.binomial(1, 0.4 + arm * effect)}, effect


@cache
def fitted(limit, rule="soft", correction="sieve"):
    X, roles, _ = trial()
    return fw.fit(X, **roles, **LIMITS[limit], rule=rule, correction=correction)


def true_gain_and_share(result):
    X, _, effect = trial(1, 20_000)
    chances = result.policy.predict_proba(X)[:, 1]
    return np.mean(chances * effect), chances.mean()


@pytest.mark.parametrize("rule", ["soft", "sharp"])
def test_with_no_limit_those_who_benefit_are_treated(rule):
    result = fitted("none", rule)
    assert (result.limits, result.harms) == ({}, {})
    for each in (result, result.simplify(1)):
        gain, share = true_gain_and_share(each)
        assert gain > 0.9 * 0.25
        assert share == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("limit", ["treated", "cost"])
def test_a_cap_alone_goes_to_those_who_benefit(limit):
    result = fitted(limit)
    assert list(result.limits) == [limit]
    assert result.limits[limit].binds
    gain, share = true_gain_and_share(result)
    assert 0.24 < share < 0.32
    assert gain > 0.9 * 0.5 * share
    assert result.simplify(1).estimates[limit].upper <= result.limits[limit].maximum


def test_a_cap_on_hurt_alone_is_the_no_harm_problem():
    X, roles, _ = trial()
    assert fitted("hurt").estimates == fw.fit_no_harm(X, **roles, max_harm=0.04).estimates


@pytest.mark.parametrize("correction", ["sieve", "targeting"])
def test_the_smooth_rule_takes_a_cap_or_no_limit(correction):
    # At λ = 0 and small β the chance is near (1 + Δμ)/2, which gains (0.75·0.5 − 0.35·0.3)/2.
    gain, _ = true_gain_and_share(fitted("none", "smooth", correction))
    assert gain == pytest.approx(0.135, abs=0.03)
    gain, share = true_gain_and_share(fitted("treated", "smooth", correction))
    assert 0.25 < share < 0.32
    assert gain > 0.1 * share + 0.02  # more than a lottery


def test_only_a_limit_that_was_set_can_be_changed():
    assert fitted("treated").with_limits(max_treated=0.1).share_treated <= 0.1
    for name in ("max_harm", "max_treated"):
        with pytest.raises(ValueError, match=f"{name} was not a limit of this fit"):
            fitted("none").with_limits(**{name: 0.1})


@pytest.mark.parametrize("given", [{"max_harm": 0.1}, {"adverse": np.arange(1000) % 7 == 0}])
def test_an_event_and_its_limit_go_together(given):
    X, roles, _ = trial()
    with pytest.raises(ValueError, match="adverse and max_harm go together"):
        fw.fit(X, **roles, **given)


@pytest.mark.parametrize("limit", ["none", "cost"])
def test_a_saved_result_reports_no_harm_that_it_did_not_measure(limit, tmp_path):
    fitted(limit).save(tmp_path / "result.fwp")
    loaded = fw.load(tmp_path / "result.fwp")
    text, page = " ".join(str(loaded).split()), loaded.to_html()
    assert str(loaded) == str(fitted(limit))
    assert "adverse" not in text + page
    assert ("No limit was set, so nothing is certified" in text) == (limit == "none")
    assert ("stays within the limit of 3 cost per person" in text) == (limit == "cost")
    assert len(fw.plots.frontier(loaded).axes) == 1
