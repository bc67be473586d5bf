"""Covariates that predict nothing get no caveat and few columns, however they are distributed."""

import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from fwpolicy.balance.evidence import Targets, robust_score
from fwpolicy.balance.search import find_basis
from fwpolicy.study.study import read_study

KINDS = {
    "zeros": lambda X, rng: np.abs(X) * (rng.random(X.shape) < 0.3),
    "gaps": lambda X, rng: np.where(rng.random(X.shape) < 0.4, np.nan, X),
    "correlated": lambda X, rng: X + 2 * rng.standard_normal((len(X), 1)),
}


def test_the_robust_score_is_standard_normal_for_tied_columns_and_unequal_variances():
    rng = np.random.default_rng(0)
    columns = np.repeat(rng.standard_normal((400, 10)), 5, axis=1)
    spread = np.abs(columns[:, 0])
    scores = [robust_score(columns, spread * rng.standard_normal(400), 0) for _ in range(500)]
    assert np.mean(scores) == pytest.approx(0, abs=0.15)
    assert np.std(scores) == pytest.approx(1, abs=0.15)


def test_the_robust_score_of_one_column_is_its_z_score():
    rng = np.random.default_rng(0)
    column = rng.standard_normal((5000, 1))
    residual = rng.standard_normal(5000)
    residual += column[:, 0] * (3 * 5000**0.5 - residual @ column[:, 0]) / np.sum(column**2)
    assert robust_score(column, residual, 0) == pytest.approx(2.78, abs=0.1)  # P(|Z| > 3)


def test_one_row_is_no_evidence():
    assert robust_score(np.eye(100), 10 * np.eye(100)[0], 0) == 0


@pytest.mark.parametrize("rows", [40, 300])
@pytest.mark.parametrize("kind", KINDS)
def test_coin_flips_have_no_confounders(kind, rows):
    rng, doubted = np.random.default_rng(0), 0
    for _ in range(10):
        X = KINDS[kind](rng.standard_normal((rows, 6)), rng)
        arm, outcome = rng.permutation(rows) % 2, rng.random(rows)
        study = read_study(X, treatment=arm, outcome=outcome)
        targets = Targets(arm[:, None] - 0.5, outcome[:, None] - outcome.mean())
        basis = find_basis(study, targets, targets, rows / 2, labels=False)
        doubted += bool(basis.confounders or basis.too_large)
    assert doubted <= 1


@pytest.mark.parametrize("propensity", [0.5, None])
def test_one_missing_response_changes_almost_nothing(propensity):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.exponential(size=(600, 12)).round(1))
    X.iloc[0] = X.max()
    roles = {"treatment": np.arange(600) % 2, "propensity": propensity}
    outcome = rng.random(600)
    whole = fw.evaluate(np.ones(600), X, **roles, outcome=outcome).gain
    found = fw.evaluate(np.ones(600), X, **roles, outcome=np.append(np.nan, outcome[1:]))
    assert found.caveat is None
    assert found.gain.upper - found.gain.lower == pytest.approx(whole.upper - whole.lower, rel=0.03)
