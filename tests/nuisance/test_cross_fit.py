import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy.nuisance.cross_fit import cross_fit
from fwpolicy.nuisance.folds import assign_folds
from fwpolicy.study.study import read_study


def study_of(simulation, **changes):
    roles = {name: getattr(simulation, name) for name in ("treatment", "outcome", "adverse")}
    return read_study(simulation.X, **roles | changes)


def nuisances_of(study):
    return cross_fit(study, assign_folds(study, 5, np.random.default_rng(0)), {}, seed=0)


def test_folds_balance_each_arm_and_event():
    study = study_of(fw.datasets.simulate("rare", 2000))
    fold = assign_folds(study, 5, np.random.default_rng(0))
    for rows in (study.arm == 1, (study.arm == 1) & (study.responses["adverse"].values == 1)):
        assert np.ptp(np.bincount(fold[rows])) <= 1


def test_a_region_that_is_never_treated_is_found():
    simulation = fw.datasets.simulate("never_treated")
    unsupported = nuisances_of(study_of(simulation)).propensity["adverse"][:, 1] == 0
    assert unsupported[simulation.propensity == 0].mean() > 0.99
    assert unsupported[simulation.propensity > 0].mean() < 0.02


@pytest.mark.parametrize("name", ["linear", "small_arm"])
def test_an_uneven_but_real_overlap_is_kept(name):
    simulation = fw.datasets.simulate(name)
    chances = nuisances_of(study_of(simulation)).propensity["adverse"]
    assert chances.all()
    assert np.abs(chances[:, 1] - simulation.propensity).mean() < 0.03


def test_a_large_study_keeps_each_fold_out_of_its_own_predictions():
    rng = np.random.default_rng(0)
    x, arm, fold = rng.random((60_000, 2)), rng.integers(2, size=60_000), np.arange(60_000) % 5
    y = rng.normal(x[:, 0] * arm)
    before, after = (
        cross_fit(read_study(x, treatment=arm, outcome=outcome, propensity=0.5), fold, {}, 0)
        for outcome in (y, y + (fold == 2))
    )
    np.testing.assert_array_equal(before.means["outcome"][2], after.means["outcome"][2])
    assert np.abs(before.held_out("outcome")[:, 1] - x[:, 0]).mean() < 0.02
    assert np.abs(before.means["outcome"][0] - after.means["outcome"][0]).mean() > 0.1


def test_a_contraindication_with_two_conditions_is_found_where_few_are_treated():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 8))
    never = (x[:, 0] > 0.8) & (x[:, 1] > 0.7)
    study = read_study(x, treatment=rng.random(2000) < 0.2 * ~never, outcome=rng.random(2000))
    unsupported = nuisances_of(study).propensity["outcome"][:, 1] == 0
    assert unsupported[never].mean() > 0.95
    assert unsupported[~never].mean() < 0.02
