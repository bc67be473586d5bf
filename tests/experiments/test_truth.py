import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq, linprog
from scipy.stats import norm

from experiments import truth
from experiments.scenarios import DOSES, HARD, MAIN, NULL, TUNING, UNSEEN


@pytest.mark.parametrize(
    ("name", "best_gain", "reference_limit"),
    [  # Computed by a separate implementation of the same definitions.
        ("linear", 0.141, 0.951),
        ("threshold", 0.109, 0.926),
        ("satisfied", 0.145, 1.000),
        ("poster", 0.404, 0.896),
        ("binary", 0.144, 0.914),
        ("rare", 0.138, 0.898),
        ("flat", 0.075, 0.846),
    ],
)
def test_yardsticks_match_independent_values(name, best_gain, reference_limit):
    assert truth.best_gain(name) == pytest.approx(best_gain, abs=1e-3)
    assert truth.reference_limit(name) == pytest.approx(reference_limit, abs=1e-3)


@pytest.mark.parametrize(("arms", "limits"), [(2, [0.05]), (2, [9]), (4, [0.02, 0.1, 0.05])])
def test_best_gain_matches_a_linear_program(arms, limits):
    rows = 200
    effects = np.random.default_rng(0).normal(0.3, 0.4, (rows, arms, 1 + len(limits)))
    effects[:, 0] = 0
    benefit, *harms = effects.reshape(rows * arms, -1).T / rows
    one_arm_a_row = sparse.kron(sparse.eye(rows), np.ones((1, arms)))
    program = linprog(-benefit, A_ub=harms, b_ub=limits, A_eq=one_arm_a_row, b_eq=np.ones(rows))
    best = truth.best_gain_within(effects, np.array(limits))
    assert best == pytest.approx(-program.fun, abs=2e-6)


def test_reference_limit_matches_a_closed_form():
    def upper(treated):
        variance = treated * (0.21 / 0.06 + 0.09 / 0.94) + 0.2**2 * treated * (1 - treated)
        return 0.2 * treated + norm.ppf(0.95) * np.sqrt(variance / 1500)

    def gain(treated):
        return 0.4 * treated - 0.1 * treated**2

    treated = brentq(lambda treated: upper(treated) - 0.1, 0, 1)
    assert truth.reference_limit("small_arm") == pytest.approx(gain(treated) / gain(0.5), abs=1e-4)


@pytest.mark.parametrize("name", ["protective", "interactions", "two_binary", "ivf"])
def test_the_margin_costs_nothing_in_an_endless_study(name):
    assert truth.reference_limit(name, n=10**14) == pytest.approx(1, abs=1e-3)


def test_no_study_certifies_rows_that_are_never_treated():
    share = truth.reference_limit("never_treated", n=10**14)
    assert share * truth.best_gain("never_treated") == pytest.approx(0.7 * 0.27, abs=1e-4)


def test_score_matches_closed_forms():
    assert truth.score("flat", lambda X: X[:, 0] < 0.25) == pytest.approx(
        (0.0375, 0.05, 0.5, False), abs=1e-5
    )
    assert not truth.score("flat", np.full(1024, 0.5)).breach
    assert truth.score("flat", np.full((1024, 2), [0.499, 0.501])).breach


def test_a_prefix_of_the_population_scores_almost_as_the_whole():
    chance = truth.population("binary").X[:, :5].sum(axis=1) < 2.4
    whole, prefix = truth.score("binary", chance), truth.score("binary", chance[: 2**13])
    assert prefix.harm == pytest.approx(whole.harm, abs=1e-3)


def test_one_broken_limit_among_several_is_a_breach():
    score = truth.score("three_doses", np.full((2**13, 3), [0.67, 0, 0.33]))
    assert score.harm == pytest.approx({"mild": 0.33 * 0.22, "severe": 0.33 * 0.09}, abs=1e-5)
    assert score.breach
    assert not truth.score("three_doses", np.full((2**13, 3), [0.7, 0, 0.3])).breach


@pytest.mark.parametrize("chance", [[0.5, 1.5], [np.nan], np.full((4, 3), 1 / 3)])
def test_score_refuses_what_are_not_chances(chance):
    with pytest.raises(ValueError, match="chance_of_treatment"):
        truth.score("flat", chance)


@pytest.mark.parametrize("name", sorted({*MAIN, *HARD, *TUNING, *UNSEEN} - {"satisfied"}))
def test_the_limit_binds(name):
    assert truth.score(name, truth.population(name).benefit > 0).breach


@pytest.mark.parametrize("name", DOSES)
def test_every_dose_is_best_for_someone_and_every_limit_binds(name):
    effects, limits = truth._effects(truth.population(name))
    effects = effects[:4096]
    assert np.bincount(effects[:, 1:, 0].argmax(axis=1), minlength=effects.shape[1] - 1).min() > 400
    best = truth.best_gain_within(effects, limits)
    for loosened in limits * (1 + 0.1 * np.eye(len(limits))):
        assert truth.best_gain_within(effects, loosened) > 1.005 * best


@pytest.mark.parametrize("name", NULL)
def test_nothing_is_gained_where_treatment_does_nothing(name):
    score = truth.score(name, np.ones(1024))
    assert (score.gain, score.breach) == (0, True)
    assert np.isnan(score.share)


def verdict(*counts):
    return truth.too_many_breaches(
        {f"s{index}": np.arange(400) < count for index, count in enumerate(counts)}
    )


def test_breaches_are_judged_pooled_and_one_by_one():
    # Of 400 draws at 5%, 31 or more has a chance of 0.0114, and 32 or more of 0.0067 < 0.05 / 7.
    assert not verdict(31, *[17] * 6)
    assert verdict(*[17] * 6, 32) == (False, ["s6"])
    assert verdict(*[24] * 7) == (True, [])


def test_holm_steps_down():
    # 28 or more has a chance of 0.048: too many only once the other scenario has been rejected.
    assert verdict(28, 40).scenarios == ["s1", "s0"]
    assert verdict(28, 28).scenarios == []
