import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import fwpolicy as fw
from experiments.scenarios import SCENARIOS
from fwpolicy import steps
from fwpolicy.policies.rules.ramp import ramp
from fwpolicy.policies.soft.ramps import solve_ramps, squares


def fit(study, X=None, **options):
    roles = {name: getattr(study, name) for name in ("treatment", "outcome", "adverse", "max_harm")}
    return fw.fit(study.X if X is None else X, **roles | options)


MILD = SCENARIOS["mild"].draw()


@pytest.fixture(scope="module")
def soft():
    return fit(MILD)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(-3, 3), min_size=1, max_size=5))
def test_the_ramp_is_the_nearest_point_of_the_simplex(scores):
    point = np.array([0, *scores])
    ordered = np.sort(point)[::-1]
    threshold = ((ordered.cumsum() - 1) / np.arange(1, len(point) + 1)).max()
    assert ramp(point[1:, None])[:, 0] == pytest.approx((point[1:] - threshold).clip(0), abs=1e-12)


@pytest.mark.parametrize(("arms", "limits"), [(1, 1), (1, 2), (2, 2), (3, 1)])
def test_the_ramps_gain_what_a_general_solver_does(arms, limits):
    rng, rows = np.random.default_rng(arms * limits), 24
    values = rng.uniform(-0.1, 1, (1 + limits, arms, rows))
    margins, budgets = np.full(limits, 0.2), np.linspace(0.2, 0.25, limits)

    def totals(chances):
        chances = chances.reshape(arms, rows)
        gain, *harms = (values * chances).sum(axis=(1, 2)) / rows
        return gain, budgets - harms - margins * np.sqrt(squares(chances).mean())

    conditions = [lambda p: totals(p)[1], lambda p: 1 - p.reshape(arms, rows).sum(axis=0)]
    best = minimize(
        lambda p: -totals(p)[0],
        np.full(arms * rows, 0.05),
        bounds=[(0, 1)] * (arms * rows),
        constraints=[{"type": "ineq", "fun": each} for each in conditions],
    )
    ramps = solve_ramps(values[None], np.ones(rows), margins[None], budgets[None, None])
    gain, slack = totals(ramps.chances(values[None]))
    assert gain == pytest.approx(-best.fun, rel=0.01) and slack.min() > -0.002


def test_a_handful_of_events_allows_a_lottery_but_no_fixed_group():
    study = SCENARIOS["handful"].draw()
    assert fit(study, rule="sharp").share_treated == 0
    result = fit(study)
    assert result.certified and result.harm.upper <= study.max_harm
    lottery = study.max_harm / result.everyone[0]["adverse"].upper
    assert result.share_treated == pytest.approx(lottery, rel=0.1)


def test_nobody_is_treated_for_an_outcome_that_never_varies():
    assert fit(MILD, outcome=np.zeros(1200)).share_treated == 0


def test_a_strong_ranking_stays_sharp():
    study = fw.datasets.simulate("linear")
    result = fit(study)
    assert set(result.policy.predict_proba(study.X).ravel()) == {0, 1}
    assert result.gain == fit(study, rule="sharp").gain


def test_a_person_gets_one_answer_alone_in_a_batch_and_after_loading(soft, tmp_path):
    X = SCENARIOS["mild"].draw(n=20_000, seed=1).X
    arms, chance = soft.policy.predict(X), soft.policy.predict_proba(X)[:, 1]
    assert ((chance > 0) & (chance < 1)).mean() > 0.5
    assert arms.mean() == pytest.approx(chance.mean(), abs=0.015)
    assert np.abs((arms - chance) @ (X - 0.5) / len(X)).max() < 0.005
    assert [soft.policy.predict(X[[i]])[0] for i in range(30)] == arms[:30].tolist()
    soft.save(tmp_path / "soft.fwp")
    for copy in (fw.load(tmp_path / "soft.fwp"), pickle.loads(pickle.dumps(soft))):
        np.testing.assert_array_equal(copy.policy.predict(X[::-1]), arms[::-1])
    assert (soft.policy.predict(X, seed=1) != soft.policy.predict(X, seed=2)).any()


def test_another_fits_seed_draws_other_lots(soft):
    other = fit(MILD, seed=1).policy
    features = other.encoder.encode(list(MILD.X.T))[0]
    assert abs(np.corrcoef(other.rule.lots(features), soft.policy.rule.lots(features))[0, 1]) < 0.1


def test_only_rows_that_tie_in_numbers_need_a_seed():
    X = pd.DataFrame(MILD.X[:, :3] * (MILD.X[:, [9]] < 0.9))
    policy, tied = fit(MILD, X, max_harm=0.02).policy, (X == 0).all(axis=1)
    assert 0 < policy.predict(X[~tied]).mean() < 1
    with pytest.raises(ValueError, match=f"gives {tied.sum()} of these rows .* Pass seed="):
        policy.predict(X)
    assert 0 < policy.predict(X[tied], seed=0).mean() < 1


def test_a_row_is_judged_by_rules_that_never_saw_it():
    def held_out(own_outcomes):
        roles = {"treatment": MILD.treatment, "outcome": own_outcomes, "adverse": MILD.adverse}
        study = steps.read_study(MILD.X, **roles, propensity=0.5)
        problem = steps.read_problem(study, max_harm=0.02)
        nuisances = steps.fit_nuisances(study, folds=np.arange(1200) % 5)
        path = steps.soft_path(study, steps.correct_contrasts(study, nuisances, problem), problem)
        return sum(path.held_out(0.3))[0, :, 0]

    # In fold 0 alone, treatment is made to help just those with a high x5.
    own, high = np.arange(1200) % 5 == 0, MILD.X[:, 4] > 0.5
    chances = held_out(np.where(own, 6.0 * (MILD.treatment == high), MILD.outcome))
    follows = [np.corrcoef(chances[rows], high[rows])[0, 1] for rows in (own, ~own)]
    assert abs(follows[0]) < 0.25 and follows[1] > 0.6


def test_the_share_treated_is_that_of_the_rule_that_is_shipped(soft):
    assert soft.share_treated == pytest.approx(soft.policy.predict_proba(MILD.X)[:, 1].mean())


def test_a_cost_of_either_sign_does_not_stop_the_walk_early():
    study = fw.datasets.simulate("binary")
    result = fit(study, cost=np.where(study.X[:, 1] > 0.5, -2, 2), max_cost=0.05)
    results = [result, *(result.with_limits(max_cost=most) for most in (0.2, 0.5))]
    gains = [np.mean(r.policy.predict_proba(study.X)[:, 1] * study.benefit) for r in results]
    assert result.estimates["cost"].upper <= 0.05 and result.harm.upper <= study.max_harm
    assert 0.1 < gains[0] < gains[1] < gains[2]


def test_splits_are_repeated_only_where_the_folds_disagree():
    def splits(name):
        study = SCENARIOS[name].draw()
        return len(fit(study, control=study.control).fitted.path.splits.rankings)

    assert (splits("ivf_doses"), splits("handful"), splits("linear")) == (3, 1, 1)
