import numpy as np
import pandas as pd
import pytest

from fwpolicy.diagnostics.gather import diagnose
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.policies.policy import Policy
from fwpolicy.study.study import read_study


class Rule:
    def __init__(self, treats):
        self.treats, self.rows = treats, 0

    def chances(self, features):
        self.rows += len(features)
        return self.treats(features).astype(float)[:, None]


def diagnosed(X, rule, chance=0.5, mean=0.0, lower_is_better=False):
    """Diagnostics from the true nuisances, with no fit."""
    rng, rows = np.random.default_rng(1), len(X)
    chance, mean = np.broadcast_to(chance, rows), np.broadcast_to(mean, rows)
    arm, outcome = rng.binomial(1, chance), rng.normal(mean)
    study = read_study(X, treatment=arm, outcome=outcome, lower_is_better=lower_is_better)
    means = np.broadcast_to(mean[:, None] * (-1 if lower_is_better else 1), (2, rows, 2))
    chances = np.column_stack([1 - chance, chance])
    nuisances = Nuisances(np.arange(rows) % 2, {"outcome": means}, {"outcome": chances})
    return diagnose(study, nuisances, Policy(study.arms, study.encoder, rule), seed=0)


def uniform(rows, columns):
    return np.random.default_rng(0).random((rows, columns))


def test_a_covariate_that_only_resembles_a_driver_is_not_one():
    X = uniform(3000, 2)
    X[:, 1] = X[:, 0] + 0.01 * X[:, 1]
    found = diagnosed(X, Rule(lambda f: f[:, 0] > 0.7))
    assert found.drivers == pytest.approx({"x1": 2 * 0.3 * 0.7}, abs=0.04)
    assert found.arm_shares == pytest.approx((0.7, 0.3), abs=0.01)


def test_a_curved_driver_is_found_among_many_covariates_with_bounded_work():
    rule = Rule(lambda f: abs(f[:, 41] - 0.5) > 0.3)
    found = diagnosed(uniform(30_000, 60), rule)
    assert list(found.drivers) == ["x42"]
    assert found.rows == 20_000
    assert rule.rows <= 40_000


def test_groups_are_named_in_the_users_units_and_match_a_direct_count():
    age = np.random.default_rng(0).integers(20, 90, 2000).astype(float)
    age[:100] = np.nan
    groups = diagnosed(pd.DataFrame({"age": age}), Rule(lambda f: f[:, 0] > 0.9)).groups["age"]
    first, *_, last, missing = groups
    assert groups[first] == pytest.approx((np.mean(age <= float(first[2:])), 1, 0))
    assert groups[last][0] == pytest.approx(np.mean(age > float(last[2:])))
    assert groups[last][2] == pytest.approx(0.5, abs=0.1)
    assert (missing, groups[missing][0]) == ("(missing)", 0.05)


def test_no_group_or_bin_describes_fewer_than_five_people():
    X = pd.DataFrame({"children": [0] * 100 + [1] * 97 + [7] * 3})
    chance = np.where(X.children == 7, 0.9, 0.5)
    found = diagnosed(X, Rule(lambda f: f[:, 0] > 0), chance)
    assert list(found.groups["children"]) == ["0", "1"]
    assert not found.overlap[1, :, 13:].any()
    # Nor does subtraction give the three away.
    assert found.overlap[1].sum() == 200
    assert sum(size for size, *_ in found.groups["children"].values()) == pytest.approx(1)


def test_true_propensities_balance_a_confounder_and_cost_effective_rows():
    X = uniform(20_000, 2)
    found = diagnosed(X, Rule(lambda f: f[:, 0] > 2), chance=0.1 + 0.8 * X[:, 0])
    before, after = found.balance["x1"]
    assert before == pytest.approx(4 * 0.8 / 12**0.5, abs=0.04)
    assert after < 0.04
    assert found.effective_rows == pytest.approx([20_000 * 0.8 / np.log(9)] * 2, rel=0.03)
    assert (found.drivers, found.groups) == ({}, {})


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_true_model_is_calibrated_in_the_users_units(lower_is_better):
    X = uniform(5000, 1)
    mean = 100 + 12**0.5 * X[:, 0]
    found = diagnosed(X, Rule(lambda f: f[:, 0] > 0.5), 0.5, mean, lower_is_better)
    predicted, seen, error = found.calibration["outcome"].T
    assert predicted.mean() == pytest.approx(mean.mean())
    assert error == pytest.approx(500**-0.5, rel=0.1)
    assert (abs(seen - predicted) < 4 * error).all()
    assert found.explained["outcome"] == pytest.approx(0.5, abs=0.03)
