"""Studies have 1,000 rows and nearly all grids have 12 points, so that programs are reused."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyRegressor

import fwpolicy as fw
from experiments import truth
from fwpolicy.frank_wolfe import link
from fwpolicy.policies.rules.smooth import chance

ROWS = 1000
FOLDS = np.arange(ROWS) % 5
LAMBDAS = np.arange(12.0)
POSTER = fw.datasets.simulate("poster", ROWS)
BINARY = fw.datasets.simulate("binary", ROWS)


def fit(study=POSTER, **changes):
    arguments = {
        "treatment": study.treatment,
        "outcome": study.outcome,
        "adverse": study.adverse,
        "max_harm": study.max_harm,
        "propensity": study.propensity,
        "folds": FOLDS,
        "rule": "smooth",
        "betas": 0.05,
    }
    return fw.fit(study.X, **arguments | changes)


def true_means(study):
    return {"outcome": study.outcome_means, "adverse": study.adverse_means}


def curves(result):
    return [track.curve for track in result.fitted.path.tracks]


def features(result, study=POSTER):
    return result.policy.encoder.encode(list(study.X.T))[0]


def harm_scores(study, means):
    own = means[np.arange(ROWS), study.treatment]
    inverse = np.where(study.treatment == 1, 1 / study.propensity, -1 / (1 - study.propensity))
    return means[:, 1] - means[:, 0] + inverse * (study.adverse - own)


@pytest.fixture(scope="module")
def result():
    return fit(betas=None)


@pytest.mark.parametrize("beta", [0.0, 1e-9, 0.05, 3.0, 100.0])
def test_the_chance_is_the_solvers_link(beta):
    psi = np.linspace(-1, 1, 41)
    np.testing.assert_allclose(chance(psi, beta), link(psi, beta), atol=1e-6)
    assert chance(psi, beta)[0] == 0


def test_every_grid_point_is_near_its_row_by_row_minimum():
    found = fit(predictions=true_means(POSTER), correction="none", lambdas=LAMBDAS, betas=3.0)
    for j, curve in enumerate(curves(found)):
        benefit = POSTER.benefit / np.ptp(POSTER.outcome[j != FOLDS])
        cost = LAMBDAS[::-1] * POSTER.harm[:, None]
        best = np.zeros_like(cost)
        for _ in range(200):
            best = (0.8 * best + 0.2 * (benefit[:, None] - cost * expit(3 * best) / 2)).clip(-1, 1)
        error = curve.psi(features(found))[:, 1:, 0] - best
        assert np.sqrt(np.mean(error**2, axis=0)).max() < 0.03


def test_the_policy_is_the_mixture_of_rules_judged_on_their_own_folds():
    folds = np.minimum(np.arange(ROWS) % 7, 4)
    found = fit(folds=folds)
    rule = found.policy.rule
    each = np.stack([chance(psi(features(found))[:, 0, 0], 0.05) for psi in rule.psis])
    np.testing.assert_allclose(found.policy.predict_proba(POSTER.X)[:, 1], each[folds].mean(axis=0))
    scores = harm_scores(POSTER, found.fitted.nuisances.held_out("adverse"))
    assert found.harm.estimate == pytest.approx(np.mean(each[folds, np.arange(ROWS)] * scores))
    assert "You supplied the folds" in found.caveat
    assert 0.095 < found.harm.upper <= 0.1


@pytest.mark.parametrize("correction", ["sieve", "targeting"])
def test_a_folds_own_responses_shape_neither_its_rules_nor_its_beta(correction):
    options = {"correction": correction, "lambdas": LAMBDAS[::2], "betas": [0.0, 0.5]}
    own = FOLDS == 0
    before = curves(fit(**options))
    after = curves(
        fit(
            outcome=np.where(own, -9 * POSTER.outcome, POSTER.outcome),
            adverse=np.where(own, 1 - POSTER.adverse, POSTER.adverse),
            **options,
        )
    )
    assert before[0].beta == after[0].beta
    np.testing.assert_array_equal(before[0].psi.coefficients, after[0].psi.coefficients)
    assert not np.allclose(before[1].harms, after[1].harms, atol=1e-3)


def test_each_fold_takes_the_beta_with_the_most_gain_that_it_can_afford():
    options = {"lambdas": [0, 0.1, 0.2, 0.3, 0.4, 0.5], "betas": [0.0, 20.0], "correction": "none"}
    study = fw.datasets.simulate("flat", ROWS)
    tight = fit(study, predictions=true_means(study), max_harm=0.08, **options)
    assert (tight.policy.rule.betas == 20).all()
    assert tight.gain.estimate > 0
    assert (tight.with_limits(max_harm=0.5).policy.rule.betas == 0).all()


def test_targeting_moves_each_plug_in_harm_to_its_doubly_robust_estimate():
    wrong = np.full((ROWS, 2), [0.2, 0.3])
    options = {"predictions": true_means(BINARY) | {"adverse": wrong}, "lambdas": LAMBDAS / 2}
    gaps = {}
    for correction in ("none", "targeting"):
        found = fit(BINARY, correction=correction, **options)
        curve, taught = curves(found)[0], FOLDS != 0
        chances = chance(curve.psi(features(found, BINARY))[taught, :, 0], 0.05)
        robust = harm_scores(BINARY, wrong)[taught] @ chances / taught.sum()
        gaps[correction] = np.abs(curve.harms - robust).max()
    assert gaps["none"] > 0.05
    assert gaps["targeting"] < 0.01


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_outcomes_units_do_not_matter(result, unit):
    other = fit(outcome=unit * (POSTER.outcome + 50), betas=None)
    np.testing.assert_allclose(
        other.policy.predict_proba(POSTER.X), result.policy.predict_proba(POSTER.X), atol=0.01
    )
    assert other.gain.estimate / unit == pytest.approx(result.gain.estimate, rel=0.01)


@pytest.mark.parametrize("max_harm", [1e-6, 1e-3, 0.05])
def test_the_default_grid_spends_any_limit(max_harm):
    found = fit(fw.datasets.simulate("flat", ROWS), max_harm=max_harm)
    assert 0.8 * max_harm < found.harm.upper <= max_harm
    assert found.gain.estimate > 0


def test_only_the_given_grid_is_used_and_nobody_is_the_fallback():
    found = fit(lambdas=[0, 0.7, 1.9, 3.3, 5.1, 6.2], betas=[0.2, 0.3])
    assert set(found.policy.rule.lambdas) in ({3.3}, {5.1}, {6.2})
    assert set(found.policy.rule.betas) <= {0.2, 0.3}
    nobody = found.with_limits(max_harm=1e-4)
    assert not nobody.policy.predict(POSTER.X).any()
    assert str(nobody).startswith("Treat nobody")


def test_nobody_is_treated_where_treatment_only_hurts():
    found = fit(outcome=POSTER.X[:, 0] - POSTER.treatment)
    assert not found.policy.predict(POSTER.X).any()


def test_a_result_survives_saving_and_pickling(result, tmp_path):
    result.save(tmp_path / "smooth.fwp")
    loaded, unpickled = fw.load(tmp_path / "smooth.fwp"), pickle.loads(pickle.dumps(result))
    for copy in (loaded, unpickled):
        assert str(copy) == str(result)
        np.testing.assert_array_equal(
            copy.policy.predict_proba(POSTER.X), result.policy.predict_proba(POSTER.X)
        )
    assert unpickled.with_limits(max_harm=0.05).harm == fit(max_harm=0.05, betas=None).harm


def test_breaches_are_rare_with_models_that_ignore_the_covariates():
    scores = []
    for seed in range(24):
        study = fw.datasets.simulate("binary", ROWS, seed)
        policy = fit(study, learners=DummyRegressor(), correction="none", seed=seed).policy
        X = truth.population("binary").X[:2048]
        scores.append(truth.score("binary", policy.predict_proba(X)))
    assert not truth.too_many_breaches({"binary": [score.breach for score in scores]})
    assert np.mean([score.harm for score in scores]) > BINARY.max_harm / 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rule": "blunt"}, "rule must be one of"),
        ({"correction": "tmle"}, "correction must be one of"),
        ({"rule": "sharp"}, "lambdas and betas need rule='smooth'"),
        ({"rule": "sharp", "betas": None, "correction": "targeting"}, "needs rule='smooth'"),
        ({"max_treated": 0.5}, "takes one limit"),
        ({"treatment": np.arange(ROWS) % 3, "control": 0, "propensity": None}, "takes two arms"),
        *(
            ({"lambdas": grid}, "lambdas must be one or more numbers")
            for grid in ([], [-1], [np.nan], [np.inf], [[1, 2]], [1, [2]], "3", True)
        ),
        ({"betas": [0, 101]}, "betas must be one or more numbers from 0 to 100"),
    ],
)
def test_senseless_options_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        fit(**changes)
