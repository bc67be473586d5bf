import numpy as np
import pandas as pd
import pytest

from tests.bedside import RULES, fitted, registry
from tests.report.fits import ARMS, MARKUP, doses, nobody, study

HELPED = {"born": pd.Timestamp("1945-03-02"), "age": 80, "marker": None, "site": "north"}


@pytest.mark.parametrize("rule", RULES)
def test_the_covariates_that_change_the_benefit_are_found(rule):
    result = fitted(rule)
    found = result.explain(HELPED | {"age": 25})
    assert found.effects.benefit == pytest.approx(0.25, abs=0.15)
    assert (found.covariates.benefit.idxmax(), found.covariates.benefit.idxmin()) == ("born", "age")
    assert "born" in found.covariates.index[:3]
    assert found.covariates.value["marker"] == "(missing)"
    assert "age is 25, not 5" in str(found)


def test_a_rank_agrees_with_the_arm_and_with_the_others_ranks():
    result, X = fitted("sharp"), registry(seed=2)[0][:30]
    found = [result.explain(row) for _, row in X.iterrows()]
    assert [each.arm for each in found] == result.policy.predict(X).tolist()
    assert [each.rank >= each.cut[1] for each in found] == [each.arm == 1 for each in found]
    assert found[0].cut[0] == pytest.approx(1 - result.share_treated, abs=0.01)
    assert np.mean([each.rank for each in found]) == pytest.approx(0.5, abs=0.15)
    assert (
        np.corrcoef([(each.rank, each.effects.benefit) for each in found], rowvar=False)[0, 1] > 0.9
    )


def test_the_words_follow_the_kind_of_policy():
    def words(result, person):
        return " ".join(str(result.explain(person)).split())

    assert "so they are well above it" in words(fitted("sharp"), HELPED)
    assert "by lot" in words(fitted("soft"), HELPED)
    assert "follows its tree" in words(fitted("tree"), HELPED)
    assert "not certified. The paper" in words(fitted("paper"), HELPED)
    person = study().iloc[[0]].assign(**{MARKUP: 90})
    assert f"Benefit of '{ARMS[1]}'" in words(doses(), person)
    assert "treats nobody" in words(nobody(), person)


def test_it_takes_one_person_whom_the_study_knows():
    with pytest.raises(ValueError, match="one person, not 2"):
        fitted("sharp").explain(registry()[0][:2])
    with pytest.raises(ValueError, match="says nothing about this person"):
        fitted("sharp").explain(HELPED | {"age": 999})
