from dataclasses import astuple

import jax
import numpy as np
import pytest

import fwpolicy as fw
from experiments import truth

STUDY = fw.datasets.simulate("poster", 1000)


def fit(study=STUDY, X=None, **changes):
    names = ("treatment", "outcome", "adverse", "max_harm")
    arguments = {name: getattr(study, name) for name in names} | changes
    return fw.fit(study.X if X is None else X, **arguments)


def text(result):
    return " ".join(str(result).split())


@pytest.fixture(scope="module")
def result():
    return fit()


def test_it_spends_the_limit_on_those_who_gain_most(result):
    assert 0.09 < result.harm.upper <= 0.1
    assert result.harm.lower < result.harm.estimate < result.harm.upper
    assert truth.score("poster", result.policy.predict_proba).share > 0.6
    assert result.policy.predict(STUDY.X).mean() == pytest.approx(result.share_treated)


def test_the_frontier_runs_from_nobody_through_the_chosen_policy(result):
    frontier = result.frontier
    assert not frontier.iloc[0][["share_treated", "gain", "harm_upper"]].any()
    assert frontier[frontier.chosen].gain.item() == result.gain.estimate
    assert frontier[frontier.certified].harm_upper.max() <= 0.1
    assert frontier[~frontier.certified].harm_upper.iloc[0] > 0.1
    assert frontier.share_treated.iloc[-1] == pytest.approx((STUDY.benefit > 0).mean(), abs=0.08)


def test_a_row_gets_the_same_arm_alone_or_in_a_batch(result):
    alone = [result.policy.predict(STUDY.X[[i]])[0] for i in range(300)]
    np.testing.assert_array_equal(alone, result.policy.predict(STUDY.X)[:300])
    assert result.policy.predict_proba(STUDY.X[:0]).shape == (0, 2)


def test_units_do_not_matter(result):
    other = fit(X=STUDY.X * np.logspace(-4, 5, 10) + 7, outcome=1e6 * STUDY.outcome - 3e9)
    assert (
        other.policy.predict(STUDY.X * np.logspace(-4, 5, 10) + 7) != result.policy.predict(STUDY.X)
    ).mean() < 0.01
    assert other.gain.estimate == pytest.approx(1e6 * result.gain.estimate, rel=0.02)


def test_a_folds_policy_does_not_change_with_its_own_outcomes():
    folds = np.arange(1000) % 5
    own = folds == 3
    changed = {
        "outcome": np.where(own, 50 - 9 * STUDY.outcome, STUDY.outcome),
        "adverse": np.where(own, 1 - STUDY.adverse, STUDY.adverse),
    }
    before, after = (fit(folds=folds, rule="sharp", **c).fitted.path for c in ({}, changed))

    def policies(path, fold):
        ray = path.by_fold[fold]
        return ray.switches.chances(ray.ladder.cuts(np.linspace(0, 1, 50)))

    np.testing.assert_array_equal(policies(before, 3), policies(after, 3))
    assert (policies(before, 0) != policies(after, 0)).any()


def test_ties_get_a_fractional_chance_that_predict_draws():
    study = fw.datasets.simulate("two_binary")
    policy = fit(study).policy
    chance = policy.predict_proba(study.X)[:, 1]
    tied = (chance > 0) & (chance < 1)
    assert len(np.unique(np.asarray(study.X)[tied], axis=0)) == 1
    with pytest.raises(ValueError, match="seed"):
        policy.predict(study.X)
    drawn = policy.predict(study.X, seed=1)
    np.testing.assert_array_equal(drawn[~tied], chance[~tied])
    assert drawn[tied].mean() == pytest.approx(chance[tied][0], abs=0.07)


def test_own_folds_are_never_certified():
    own = fit(folds=np.arange(1000) % 5)
    assert not own.certified
    assert "NOT CERTIFIED" in text(own.with_limits(max_harm=0.2))
    nobody = own.with_limits(max_harm=1e-6)
    assert not nobody.chosen and "You supplied the folds" in text(nobody)
    roles = {name: getattr(STUDY, name) for name in ("treatment", "outcome", "adverse")}
    assert "You supplied the folds" in text(fw.evaluate(own, STUDY.X, **roles))


def test_another_size_limit_and_seed_compile_nothing(result, caplog):
    with jax.log_compiles():
        fit(fw.datasets.simulate("poster", 950, seed=1), max_harm=0.2, seed=5)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(np.float32(1))
        assert "Compiling" in caplog.text


def test_the_summary_says_what_was_found(result):
    among_treated = 1000 * result.harm.estimate / result.share_treated
    for phrase in (
        "100 extra adverse events per 1,000 people",
        "one-sided",
        f"{among_treated:.3g} extra adverse events per 1,000 treated",
        "The limit binds",
        "The gain is distinguishable from zero",
        "Personalising beats",
    ):
        assert phrase in text(result)
    assert "does not bind" in text(result.with_limits(max_harm=0.9))


def test_the_summary_admits_when_there_is_little_to_find(result):
    nobody = result.with_limits(max_harm=1e-4)
    assert text(nobody).startswith("Treat nobody. The fit found neither a rule nor a lottery")
    assert "No policy with any expected gain can be certified" in text(nobody)
    assert astuple(nobody.gain) == astuple(nobody.harm) == (0, 0, 0)
    assert not nobody.policy.predict(STUDY.X).any()
    hurts = fit(outcome=STUDY.outcome - 9 * STUDY.treatment)
    assert "no group of people whom treatment is expected to help" in text(hurts)
    assert "Personalising is not shown" in text(
        fit(fw.datasets.simulate("flat", 1000), confidence=0.999)
    )


def with_one(column, value):
    changed = np.array(column, dtype=float)
    changed.flat[5] = value
    return changed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcome": STUDY.outcome[:-1]}, "outcome has 999 rows, but X has 1,000"),
        ({"treatment": np.ones(1000)}, "treatment has one arm only"),
        ({"treatment": STUDY.treatment + 1}, "labels 1, 2.*control="),
        ({"treatment": with_one(STUDY.treatment, np.nan)}, "treatment has 1 missing"),
        ({"treatment": "arm"}, "treatment must have one value for each row"),
        ({"X": with_one(STUDY.X, np.inf)}, "'x6' of X has an infinite"),
        ({"X": STUDY.X[:, 0]}, "X must be a data frame or a two-dimensional"),
        ({"outcome": with_one(STUDY.outcome, -np.inf)}, "outcome has an infinite"),
        ({"adverse": with_one(STUDY.adverse, 2)}, r"adverse must lie in \[0, 1\], but it holds 2"),
        ({"adverse": ["mild"] * 1000}, "adverse must hold numbers"),
        *(({"max_harm": bad}, "max_harm must be") for bad in (0, -1, 5, np.nan, "1%", True)),
        ({"max_harm": None}, "adverse and max_harm go together"),
        ({"confidence": 95}, "confidence must be"),
        ({"seed": 0.5}, "seed must be"),
        ({"propensity": 1.5}, "propensity must lie"),
        ({"propensity": 0.1}, "propensity expects"),
        ({"learners": "forest"}, "learners must hold"),
        ({"folds": 2}, "folds must make"),
    ],
)
def test_bad_input_is_refused_before_any_model_is_fitted(changes, message, monkeypatch):
    monkeypatch.setattr("fwpolicy.nuisance.estimation.cross_fit", None)
    with pytest.raises(ValueError, match=message):
        fit(**changes)


def test_roles_are_keyword_only():
    with pytest.raises(TypeError):
        fw.fit(STUDY.X, STUDY.treatment, STUDY.outcome, STUDY.adverse, 0.1)
