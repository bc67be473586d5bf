"""Every call here has the shapes of the manual's first example, so it is compiled once."""

import re
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import fwpolicy as fw
from experiments import truth
from fwpolicy import steps
from fwpolicy.runtime.compiling import compiled
from fwpolicy.traced.learn import _run
from fwpolicy.traced.learner import sparse_learner, sparse_propensity
from fwpolicy.traced.nuisances import fit_means, prepare
from fwpolicy.traced.reading import read_data, read_limit

PAGE = (Path(__file__).parents[2] / "docs" / "research.md").read_text(encoding="utf-8")
FIRST, NETWORK, _ = re.findall(r"^```py\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
KEY, ROWS = jax.random.key(0), np.arange(1000)


def given(name="binary", **changes):
    study = fw.datasets.simulate(name, n=1000)
    names = ("X", "treatment", "outcome", "adverse", "max_harm")
    return {each: getattr(study, each) for each in names} | {"weights": np.ones(1000)} | changes


def read(X, treatment, outcome, adverse, max_harm, weights, propensity=None):
    return read_data(X, treatment, outcome, adverse, weights, propensity), read_limit(max_harm)


def stages(arguments):
    """The nuisances that `learn` finds."""
    first, second = jax.random.split(KEY)
    with jax.default_matmul_precision("highest"):
        study = compiled(prepare)(first, read(**arguments)[0], sparse_propensity)
        return study, compiled(fit_means)(second, study, sparse_learner)


def true(name, learned):
    return truth.score(name, learned.predict_proba(truth.population(name).X[:1024]))


def test_the_manuals_examples_learn_good_policies_with_either_learner():
    page = {}
    exec(FIRST + NETWORK, page)
    for learned in (page["learned"], page["with_network"]):
        assert learned.certified and 0.07 < learned.harm.upper <= 0.08
        assert true("binary", learned).share > 0.4
    assert page["learned"].gain.estimate != page["with_network"].gain.estimate


@pytest.mark.parametrize(("name", "soft"), [("linear", False), ("rare", True)])
def test_fits_own_steps_give_the_same_policy_from_the_same_nuisances(name, soft):
    arguments = given(name)
    learned, (found, means) = fw.learn(KEY, **arguments), stages(arguments)
    found, means = jax.tree.map(np.asarray, found), np.asarray(means, float)
    X, limit = arguments.pop("X"), arguments.pop("max_harm")
    study = steps.read_study(X, **arguments | {"outcome": found.responses[0].astype(float)})
    study, problem = (
        replace(study, features=found.features),
        steps.read_problem(study, max_harm=limit),
    )
    chances = dict.fromkeys(study.responses, found.propensity.astype(float))
    by_name = dict(zip(study.responses, means, strict=True))
    nuisances = steps.Nuisances(found.fold, by_name, chances, found.basis)
    path = steps.soft_path(study, steps.correct_contrasts(study, nuisances, problem), problem)
    expected = steps.certify(path, steps.score_study(study, nuisances, problem), problem)

    assert learned.rule.soft == soft
    moved = path.rule(expected.position).chances(study.features) - learned.predict_proba(X)[:, 1:]
    assert abs(moved).mean() < 0.03
    assert learned.harm.upper - learned.harm.estimate == pytest.approx(
        expected.harm.upper - expected.harm.estimate, rel=0.1
    )
    assert learned.gain.estimate / found.unit == pytest.approx(expected.gain.estimate, rel=0.07)


def test_the_outcomes_units_and_rows_of_no_weight_change_nothing():
    arguments = given("poster", weights=1.0 * (ROWS < 800))
    plain = jax.device_get(fw.learn(KEY, **arguments))
    arguments["outcome"] = np.where(ROWS < 800, 1e12 + 2.0**20 * arguments["outcome"], -1e15)
    arguments["adverse"] = np.where(ROWS < 800, arguments["adverse"], 1)
    arguments["X"] = np.where(ROWS[:, None] < 800, arguments["X"], 1e30)
    scaled = fw.learn(KEY, **arguments)
    assert scaled.gain.estimate / 2**20 == pytest.approx(plain.gain.estimate, rel=0.05)
    assert scaled.share_treated == pytest.approx(plain.share_treated, abs=0.02)


def test_weights_say_whom_the_estimates_are_about():
    study = fw.datasets.simulate("linear", n=1000)
    weights = np.where(study.X[:, 0] < 0.4, 5.0, 1.0)
    learned = fw.learn(KEY, **given("linear", weights=weights))
    gains = learned.predict_proba(study.X)[:, 1] * study.benefit
    assert learned.gain.estimate == pytest.approx(np.average(gains, weights=weights), abs=0.01)
    assert learned.gain.estimate > gains.mean() + 0.03


def test_rows_that_are_never_treated_are_found_and_left_out():
    arguments = given("never_treated")
    never, chance = arguments["X"][:, 0] > 0.7, stages(arguments)[0].propensity[:, 1]
    assert np.mean((chance == 0) != never) < 0.015
    assert fw.learn(KEY, **arguments).predict_proba(arguments["X"])[never, 1].mean() < 0.05


def test_the_weights_balance_a_sites_code():
    rng, X = np.random.default_rng(0), given()["X"]
    X[:, 9] = rng.integers(40, size=1000)
    frailty = rng.normal(size=40)[X[:, 9].astype(int)]
    treatment = rng.random(1000) < 1 / (1 + np.exp(frailty))
    basis = np.asarray(stages(given(X=X, treatment=treatment))[0].basis)
    assert np.var(frailty - basis @ (frailty @ basis) / 1000) < 0.05 * frailty.var()


def test_a_learner_never_sees_the_responses_that_test_it():
    def remembers(key, X, treatment, response, weights):
        return jnp.column_stack([response, weights])

    study = stages(given())[0]
    means = compiled(fit_means)(KEY, study, remembers)
    assert not means[..., 1].any()
    assert abs(means[..., 0] - study.responses.mean(axis=1)[:, None, None]).max() < 0.01


def spoilt(name, value):
    arguments = given()
    arguments[name] = np.array(arguments[name], float)
    arguments[name].flat[0] = value
    return arguments


BAD = {
    "`X` must be finite": spoilt("X", np.nan),
    "`outcome` must be finite": spoilt("outcome", np.inf),
    "`adverse` must be from 0 to 1": spoilt("adverse", 2),
    "`treatment` must be 0 for control": spoilt("treatment", 0.5),
    "`weights` must be finite and at least 0": spoilt("weights", -1),
    "`max_harm` must be a share": given(max_harm=-0.1),
    "1000 controls and 0 treated": given(treatment=np.zeros(1000)),
    "could have received either arm": given(treatment=given()["X"][:, 0] > 0.5),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_value_is_an_error_or_if_traced_treats_nobody(message):
    with pytest.raises(ValueError, match=message):
        fw.learn(KEY, **BAD[message])
    traced = jax.jit(read)(**{name: np.asarray(each, float) for name, each in BAD[message].items()})
    with jax.default_matmul_precision("highest"):
        learned = _run(sparse_learner, sparse_propensity, 0.95, KEY, *traced)
    assert not learned.certified and learned.gain.upper == learned.share_treated == 0
    assert not learned.predict_proba(given()["X"])[:, 1].any()


def test_a_learner_that_fails_gives_no_certificate():
    with pytest.raises(ValueError, match="returned NaN"):
        fw.learn(KEY, **given(), learner=lambda key, X, *_: jnp.log(X[:, :2] - 0.01))
    with pytest.raises(ValueError, match=r"shape \(1000, 2\), not \(1000,\)"):
        fw.learn(KEY, **given(), learner=lambda key, X, *_: X[:, 0])


def test_a_derivative_is_refused():
    with pytest.raises(TypeError, match="no derivative"):
        jax.grad(lambda most: fw.learn(KEY, **given(max_harm=most)).gain.estimate)(0.1)


def test_a_known_propensity_is_used_as_given_unless_the_arms_belie_it():
    def prepared(chance):
        return compiled(prepare)(KEY, read(**given("linear"), propensity=chance)[0], None)

    chance = fw.datasets.simulate("linear", n=1000).propensity
    right = prepared(chance)
    assert right.verdict == fw.Verdict.CERTIFIED and right.basis is None
    np.testing.assert_allclose(right.propensity[:, 1], chance, rtol=1e-6)
    assert prepared(1 - chance).verdict == prepared(0.5).verdict == fw.Verdict.WRONG_PROPENSITY
