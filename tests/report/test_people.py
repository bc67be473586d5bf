"""What the summary and the page say of whom a policy treats, and of each response's own scale."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from fwpolicy.diagnostics.draws import count_draws
from fwpolicy.inference.measure import Estimate
from fwpolicy.report import tables
from fwpolicy.study.thresholds import percent
from tests.bedside import fitted, registry


def said(result):
    return " ".join(str(result).split())


def trial(rows=1000):
    """The drug takes the risk of death from 0.5 to 0.2, and of bleeding from 0.05 to 0.15."""
    rng = np.random.default_rng(0)
    drug = rng.integers(2, size=rows)
    columns = {
        "drug": drug,
        "death": rng.binomial(1, 0.5 - 0.3 * drug),
        "bleed": rng.binomial(1, 0.05 + 0.1 * drug),
    }
    return pd.DataFrame({"age": rng.normal(60, 10, rows), "ward": 1.0, **columns})


def fit(table, **more):
    roles = {"treatment": table.drug, "outcome": table.death, "lower_is_better": True}
    return fw.fit(table[["age", "ward"]], policy_columns=["ward"], **roles | more)


@cache
def lottery():
    return fit(trial(), adverse=trial().bleed, max_harm=0.06)


def test_a_lottery_is_called_one_and_nobody_is_said_to_be_picked():
    text = said(lottery())
    assert lottery().kind == "lottery"
    assert text.startswith("The study supports a lottery.")
    assert "with the same chance for everyone" in text
    assert not re.search("pick|Personalising|Always treated", text)
    assert "is a lottery" in fw.plots.who_is_treated(lottery()).texts[0].get_text()


def test_unequal_chances_for_everyone_are_a_rule_only_if_they_beat_equal_ones():
    result = fitted("smooth")
    assert result.facts.diagnostics.draws.drawn == 1
    assert replace(result, advantage=Estimate(0.02, 0.01, 0.03)).kind == "rule"
    unproven = said(replace(result, advantage=Estimate(0.01, -0.01, 0.03)))
    assert unproven.startswith("The study supports a lottery.")
    assert "not shown to beat one chance for everyone" in unproven


def test_treating_everyone_or_nobody_is_no_lottery():
    assert said(lottery().with_limits(max_harm=0.9)).startswith(
        "The study supports a rule. Treat everyone."
    )
    assert fitted("sharp").with_limits(max_harm=1e-9).kind == "nobody"


def test_a_tree_is_set_against_the_lottery_with_the_sign_in_words():
    tree = lottery().simplify(1)
    assert tree.full_kind == "lottery"
    better = said(replace(tree, given_up=Estimate(-0.002, -0.005, 0.001)))
    assert "the lottery that the full fit found, the tree gains a further 2 per 1,000" in better
    assert "(between -1 and 5)" in better


def test_a_soft_rule_says_who_is_always_never_and_sometimes_treated():
    result, X = fitted("soft"), registry()[0]
    chances = result.policy.predict_proba(X)[:, 1]
    drawn = np.sort(chances[(chances > 0) & (chances < 1)])
    draws, text = result.facts.diagnostics.draws, said(result)
    shares = [np.mean(chances == 0), len(drawn) / len(X), np.mean(chances == 1)]
    assert [draws.never, draws.drawn, draws.always] == pytest.approx(shares, abs=0.005)
    spread = [part.mean() for part in (drawn[:5], drawn, drawn[-5:])]
    assert draws.chances == pytest.approx(spread, abs=0.005)
    assert f"Drawn by lot: {percent(draws.drawn)} of people" in text
    assert re.search(r"Never treated: \S+ of people, rising to \S+ of those with (born|age) ", text)
    assert re.search(r"those with born after 19\d\d-01-01", text)
    assert f"differ by {100 * result.facts.disagreement:.0f} percentage points" in text


def test_draws_tell_of_no_fewer_than_five_people():
    treated = np.array([1.0] * 2 + [0.31, 0.42, 0.53] + [0.0] * 95)
    draws = count_draws(np.column_stack([1 - treated, treated]), np.ones(100), {})
    assert (draws.always, draws.drawn, draws.never) == pytest.approx((0, 0.05, 0.95))
    assert draws.chances == ()


def test_the_page_names_its_columns_and_gives_each_response_on_its_own_scale():
    result, table = lottery(), trial()
    by_arm = table.groupby("drug")
    for name, column in (("outcome", "death"), ("adverse", "bleed")):
        control, treated = by_arm[column].mean()
        policy = control + result.share_treated * (treated - control)
        assert result.facts.risks[name].means == pytest.approx([control, policy], abs=0.005)
        assert result.facts.risks[name].events == tuple(by_arm[column].sum())
    page = result.to_html()
    assert all(words in page for words in ("drug (1 against 0)", "death (lower is better)"))
    assert "extra 'bleed' events" in said(result)
    assert list(result.harms) == ["adverse"]
    ((_, gain, _),) = tables.for_everyone(result)
    bounds = result.everyone[0]["gain"].lower, result.everyone[0]["gain"].upper
    assert list(map(float, gain[2:])) == pytest.approx(1000 * np.array(bounds), abs=0.5)


def test_one_small_count_withholds_every_arms():
    table = trial()
    few = table.bleed.where((table.drug == 1) | (table.bleed * (1 - table.drug)).cumsum().le(3), 0)
    result = fit(table, adverse=few, max_harm=0.06)
    assert few[table.drug == 0].sum() == 3
    assert tables.events(result)[-1][1:] == [tables.WITHHELD] * 2


def test_a_continuous_outcome_has_means_in_its_own_units_and_sign():
    table = trial()
    days = 20 + 6 * table.death + table.age / 10
    result = fit(table, outcome=days.rename("days"))
    assert result.facts.risks["outcome"].means == pytest.approx(
        days.groupby(table.drug).mean(), abs=0.1
    )
    assert tables.risks(result)[1][0] == "Mean 'days'"


def test_a_cost_comes_off_the_gain_but_not_off_the_absolute_risk():
    table = trial()
    roles = {"treatment": table.drug, "outcome": 1 - table.death, "policy_columns": ["ward"]}
    result = fw.fit_no_harm(table[["age", "ward"]], **roles, max_harm=0.9, cost=0.1)
    control, policy = result.facts.risks["outcome"].means
    assert policy - control == pytest.approx(result.gain.estimate + 0.1 * result.share_treated)
