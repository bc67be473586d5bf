from dataclasses import replace

import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy import steps

ROWS = 2000


def bent(x):
    return np.maximum(x[:, :3].sum(axis=1), 0), np.maximum(x[:, 3:].sum(axis=1), 0)


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=(ROWS, 5)), rng.integers(2, size=ROWS)
    control, treated = bent(x)
    outcome = rng.normal(np.where(arm, treated, control), 0.5)
    study = steps.read_study(x, treatment=arm, outcome=outcome, propensity=0.5)
    return study, steps.fit_nuisances(study), steps.read_problem(study), treated - control


def test_the_hull_improves_effects_that_bend_along_a_direction(fitted):
    study, nuisances, problem, truth = fitted

    def error(hull):
        found = steps.correct_contrasts(study, nuisances, problem, sieve=False, hull=hull)
        values = found.values[..., 0, 0] * study.responses["outcome"].unit
        return np.average((values - truth[found.rows]) ** 2, weights=found.weights)

    assert error(hull=True) < 0.8 * error(hull=False)


def test_a_fold_is_stacked_without_its_own_outcomes(fitted):
    study, nuisances, problem, _ = fitted
    outcome = study.responses["outcome"]
    values = np.where(nuisances.fold == 0, outcome.values[::-1], outcome.values)
    spoilt = replace(study, responses={"outcome": replace(outcome, values=values)})
    before, after = (
        steps.correct_contrasts(each, nuisances, problem, sieve=False, hull=True).values
        for each in (study, spoilt)
    )
    np.testing.assert_allclose(after[0], before[0], atol=1e-6)
    assert np.abs(after[1] - before[1]).max() > 1e-3


def test_a_saved_rule_keeps_steps_and_tails(tmp_path):
    rng = np.random.default_rng(0)
    x, arm = rng.lognormal(0, 0.6, (2 * ROWS, 5)), rng.integers(2, size=ROWS)
    effect = 4.0 * (x[:, :3] > [0.7, 0.8, 0.9]).all(axis=1) + 2 * x[:, 3] * (x[:, 4] < 1) - 2
    result = fw.fit(x[:ROWS], treatment=arm, outcome=rng.normal(arm * effect[:ROWS], 0.5))
    result.save(tmp_path / "result")
    treated = fw.load(tmp_path / "result").policy.predict(x[ROWS:])
    np.testing.assert_array_equal(treated, result.policy.predict(x[ROWS:]))
    assert np.mean(treated * effect[ROWS:]) > 0.97 * effect[ROWS:].clip(0).mean()
