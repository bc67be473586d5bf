"""A result's estimates on a cohort stand beside the limits that it was fitted for."""

from dataclasses import replace

import pandas as pd
import pytest

import fwpolicy as fw
from tests.bedside import fitted, registry


def evaluated(policy, **changes):
    X, roles = registry(1)
    found = fw.evaluate(policy, X, **roles | changes)
    return found, " ".join(str(found).split())


def test_a_saved_results_harm_is_judged_against_its_limit(tmp_path):
    fitted("sharp").save(tmp_path / "result.fwp")
    found, text = evaluated(fw.load(tmp_path / "result.fwp"))
    limit = found.limits["adverse"]
    assert found.harm.upper < limit.maximum == 0.1
    assert "certified for at most 100 extra adverse events per 1,000 people" in text
    assert "shown to keep to that" in text
    for most, verdict in (found.harm.estimate, "neither"), (found.harm.lower / 2, "PASS"):
        assert verdict in str(replace(found, limits={"adverse": replace(limit, maximum=most)}))


def test_a_limit_is_set_beside_no_other_event():
    result, event = fitted("sharp"), registry(1)[1]["adverse"]
    named = replace(result, facts=replace(result.facts, names={"adverse": "bleed"}))
    found, text = evaluated(named, adverse=pd.Series(event, name="rash"))
    assert not found.limits
    assert "100 extra 'bleed' events per 1,000 people. No column given here measures" in text
    assert list(evaluated(named, adverse={"rash": event, "bleed": event})[0].limits) == ["bleed"]


def test_each_policy_has_its_own_limits_and_a_bare_one_has_none():
    found, text = evaluated(fitted("sharp").policy, versus=fitted("paper"))
    assert (found.limits, found.difference.limits) == ({}, {})
    assert found.versus.limits["hurt"].maximum == 0.3
    assert "The other was fitted, but not certified, for at most 300 hurt" in text
    assert found.harm == found.harms["adverse"]
    X, roles = registry(1)
    del roles["adverse"]
    hurt = fw.share_hurt(fitted("paper"), X, **roles).u
    assert evaluated(fitted("paper"), adverse=None)[0].harm.upper == pytest.approx(hurt.upper)
