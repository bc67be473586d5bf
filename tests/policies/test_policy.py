"""Predicting for people whom the study says nothing about."""

import re

import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from fwpolicy.study.encoding import learn_encoder
from fwpolicy.study.table import as_table
from tests.bedside import RULES, fitted, registry

X, ROLES = registry()
HELPED = pd.DataFrame(
    {"born": pd.to_datetime(["1940-06-01"]), "age": 80.0, "marker": 1.0, "site": "north"}
)


class Everyone:
    def chances(self, features):
        return np.ones((len(features), 1))


def treating_everyone(frame, columns):
    return fw.Policy((0, 1), learn_encoder(as_table(frame)).select(columns)[0], Everyone())


@pytest.mark.parametrize("rule", RULES)
def test_a_row_far_outside_the_study_or_with_no_values_gets_control(rule):
    policy = fitted(rule).policy
    rows = pd.concat([HELPED.assign(age=age) for age in (80, 95, 999, 80 * 12, 0.8, -99)])
    rows = rows.reset_index(drop=True).reindex(range(7))
    with pytest.warns(fw.UnfamiliarValuesWarning, match="4 of 7 .* in 'age'.* 1 of 7 .* control"):
        chances = policy.predict_proba(rows)
    assert (chances[:2, 1] > 0.5).all()
    assert (chances[2:] == [1, 0]).all()
    assert policy.unfamiliar(rows).tolist() == [False] * 2 + [True] * 5
    with pytest.warns(fw.UnfamiliarValuesWarning, match="1 of 1 row has"):
        assert policy.predict(rows[2:3]).tolist() == [0]


@pytest.mark.parametrize("rule", ["sharp", "tree"])
@pytest.mark.parametrize("factor", [12, 2.2, 0.01])
def test_a_table_in_other_units_is_refused(rule, factor):
    with pytest.raises(ValueError, match="'age' is mostly outside the study's range"):
        fitted(rule).policy.predict(X.assign(age=X.age * factor))


@pytest.mark.parametrize("rule", ["sharp", "tree"])
def test_the_study_a_fresh_cohort_and_a_subgroup_pass_unremarked(rule):
    policy = fitted(rule).policy
    for cohort in (X, registry(1)[0], X[X.age > 87], X[:0]):
        assert not policy.unfamiliar(cohort).any()
        assert len(policy.predict_proba(cohort)) == len(cohort)


def test_blank_rows_follow_the_rule_only_if_the_study_had_them():
    rows = np.arange(200.0)
    frame = pd.DataFrame({"a": np.where(rows < 50, np.nan, rows), "c": rows})
    frame["b"] = np.where(rows < 150, rows, np.nan)
    frame["word"] = np.where(rows < 20, None, "x")
    blank = frame[:0].reindex([0])
    for columns in (["a"], ["word"], ["a", "word"]):
        assert treating_everyone(frame, columns).predict(blank).tolist() == [1]
    for columns in (["c"], ["a", "b"]):
        with pytest.warns(fw.UnfamiliarValuesWarning, match="no value in any column"):
            assert treating_everyone(frame, columns).predict(blank).tolist() == [0]


def test_dates_are_shown_as_dates():
    assert re.search(r"born is no later than 19[67]\d-\d\d-\d\d", str(fitted("tree").policy))
    first = next(iter(fitted("sharp").facts.diagnostics.groups["born"]))
    assert pd.Timestamp(first.removeprefix("≤ ")).year in range(1944, 1951)
