"""Files that earlier releases wrote. The fixtures are never written again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from fwpolicy.io.migration import from_format_1
from fwpolicy.policies.rules.soft import SoftRule
from tests.bedside import RULES, registry

FIXTURES = Path(__file__).parent / "fixtures"
FIRST_RULES = [rule for rule in RULES if rule != "soft"]
FILES = [(1, rule) for rule in FIRST_RULES] + [(2, rule) for rule in RULES]


def expected(number):
    known = json.loads((FIXTURES / f"format{number}.json").read_text())
    rows = pd.DataFrame(known["rows"])
    return rows.astype({"born": "M8[s]"} if "born" in rows else {}), known


@pytest.mark.parametrize(("number", "rule"), FILES)
def test_a_file_opens_with_the_same_chances_and_can_be_saved_again(number, rule, tmp_path):
    rows, known = expected(number)
    loaded = fw.load(FIXTURES / f"format{number}_{rule}.fwp")
    loaded.save(tmp_path / "again.fwp")
    for result in (loaded, fw.load(tmp_path / "again.fwp")):
        chances = result.policy.predict_proba(rows)
        np.testing.assert_allclose(chances, known[rule]["chances"], atol=1e-9)
        assert result.gain.lower == known[rule]["gain_lower"]
        assert "per 1,000" in str(result)


def test_format_3_keeps_products_effects_groups_and_robustness():
    rows, known = expected(3)
    result, known = fw.load(FIXTURES / "format3_full.fwp"), known["full"]
    np.testing.assert_allclose(result.policy.predict_proba(rows), known["chances"], atol=1e-9)
    np.testing.assert_allclose(result.effects(rows).benefit, known["benefit"], atol=1e-5)
    assert (result.robustness, len(result.groups)) == (known["robustness"], known["groups"])
    assert result.gain.lower == known["gain_lower"] and "censored" in result.to_html()


def test_a_saved_soft_rule_draws_the_same_arms():
    rows, known = expected(2)
    policy = fw.load(FIXTURES / "format2_soft.fwp").policy
    assert isinstance(policy.rule, SoftRule)
    many = pd.concat([rows.assign(age=rows.age + step / 8) for step in range(8)])
    assert "".join(map(str, policy.predict(many))) == known["soft"]["arms"]


@pytest.mark.parametrize("rule", ["sharp", "tree"])
def test_format_1_reports_without_the_figures_that_it_lacks(rule):
    result = fw.load(FIXTURES / f"format1_{rule}.fwp")
    assert (result.kind, result.facts.risks, result.facts.disagreement) == (None, {}, None)
    page = result.to_html()
    assert "The study supports a policy" in page
    assert "to everyone" in page
    assert not any(words in page for words in ("Under control", "Always treated", "splits"))


@pytest.mark.parametrize("rule", FIRST_RULES)
def test_format_1_learns_its_studys_range(rule):
    policy = fw.load(FIXTURES / f"format1_{rule}.fwp").policy
    rows = expected(1)[0][:3].assign(amh=[0.1, 25, -99])
    assert policy.unfamiliar(rows).tolist() == [False, False, True]


def test_a_file_still_recognises_its_study():
    ivf = fw.datasets.simulate("ivf", 1000)
    roles = {name: getattr(ivf, name) for name in ("treatment", "outcome", "control")}
    for number, (X, own) in {1: (ivf.X, roles), 2: registry()}.items():
        with pytest.raises(ValueError, match="learned from these people"):
            fw.evaluate(fw.load(FIXTURES / f"format{number}_tree.fwp"), X, **own)


@pytest.mark.parametrize(
    ("knots", "dates"),
    [([-315_619_200, 0, 631_152_000], True), ([43_831, 44_927], False), ([17, 2.5e8], False)],
)
def test_dates_in_format_1_are_told_by_their_knots(knots, dates):
    fields = {"knots": np.array(knots, float), "ranks": np.linspace(0, 1, len(knots))}
    assert from_format_1("Number", fields)["dates"] == dates
