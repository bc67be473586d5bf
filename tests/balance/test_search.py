"""The basis spans what decides who is treated, and stays small where nothing does."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fwpolicy.balance.evidence import Targets
from fwpolicy.balance.search import find_basis
from fwpolicy.nuisance.assignment import Assignment, find_confounders
from fwpolicy.study.study import OUTCOME, read_study

ROWS = 3000


def search(X, frailty, rng, response=0.0):
    arm = rng.random(len(X)) < expit(np.asarray(frailty))
    outcome = response + rng.standard_normal(len(X))
    study = read_study(X, treatment=arm, outcome=outcome)
    targets = Targets(*((each - each.mean())[:, None] for each in (arm, outcome)))
    return find_basis(study, targets, targets, len(X) / 2, labels=False)


def many_short_lists(rng):
    codes = rng.integers(6, size=(ROWS, 30))
    return codes, rng.standard_normal((30, 6))[np.arange(30), codes].sum(axis=1)


def nights_in_unix_time(rng):
    seconds = rng.integers(1825 * 86_400, size=ROWS)
    return pd.DataFrame({"admitted": 1.4e9 + seconds}), seconds // 3600 % 24 < 8


def sites_by_year(rng):
    site, day = rng.integers(20, size=ROWS), rng.integers(1826, size=ROWS)
    X = pd.DataFrame({"site": pd.Categorical(site), "day": np.datetime64("2015-01-01") + day})
    return X, rng.standard_normal((20, 5))[site, X.day.dt.year - 2015]


def bends_by_site(rng):
    site, age = rng.integers(20, size=ROWS), rng.standard_normal(ROWS)
    X = pd.DataFrame({"site": pd.Categorical(site), "age": age})
    return X, rng.standard_normal(20)[site] * (np.abs(age) - 0.8)


def bent_risk_score(rng):
    X = rng.standard_normal((ROWS, 25))
    return X, np.abs(X @ rng.choice([-1, 1], 25))


def slopes_in_small_sites(rng):
    site, age = rng.permutation(ROWS) // 8, rng.standard_normal(ROWS)
    return pd.DataFrame({"site": site, "age": age}), rng.choice([-1, 1], ROWS)[site] * age


@pytest.mark.parametrize(
    "design",
    [
        many_short_lists,
        nights_in_unix_time,
        sites_by_year,
        bends_by_site,
        bent_risk_score,
        slopes_in_small_sites,
    ],
)
def test_the_basis_spans_a_confounder(design):
    rng = np.random.default_rng(0)
    X, frailty = design(rng)
    frailty = (frailty - frailty.mean()) / frailty.std()
    basis = search(X, 1.5 * frailty, rng)
    assert basis.confounders
    assert np.sum((frailty @ basis.columns / ROWS) ** 2) > 0.85


def test_many_levels_that_faintly_predict_only_the_response_are_left_out():
    rng = np.random.default_rng(0)
    level = rng.permutation(ROWS) // 10
    X = pd.DataFrame({"level": pd.Categorical(level), "age": rng.standard_normal(ROWS)})
    assert search(X, X.age, rng, 0.25 * rng.standard_normal(300)[level]).columns.shape[1] < 30


def test_what_makes_people_leave_one_arm_and_stay_in_the_other_is_found():
    rng = np.random.default_rng(0)
    X, frailty = sites_by_year(rng)
    arm = rng.integers(2, size=ROWS)
    seen = rng.random(ROWS) < expit(1.5 * frailty * (2 * arm - 1))
    outcome = np.where(seen, rng.random(ROWS), np.nan)
    study = read_study(X, treatment=arm, outcome=outcome, propensity=0.5)
    half = np.full((ROWS, 2), 0.5)
    basis = find_confounders(Assignment(study, half, {OUTCOME: half}, {}), {OUTCOME: half})
    assert np.sum((frailty @ basis.columns / ROWS) ** 2) == pytest.approx(np.mean(frailty**2), 0.01)
