"""Propensities and costs are held against the arms that people received."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fwpolicy as fw
from fwpolicy.problem.reading import read_cost


def sloped(t):
    return 0.2 + 0.6 * t.a


WRONG = {
    "one number for two strata": (lambda t: np.where(t.b > 0.5, 0.1, 0.5), lambda t: 0.3, "'b'"),
    "another order": (sloped, lambda t: sloped(t).to_numpy()[::-1], "the propensity"),
    "swapped": (sloped, lambda t: 1 - sloped(t), "the propensity"),
    "a little off": (0.5, lambda t: 0.45, "4,000 rows, but"),
    "in a subgroup": (lambda t: np.where(t.c > 0.95, 0.85, 0.5), lambda t: 0.5, "'c'"),
    "in a site": (lambda t: np.where(t.index % 40 == 7, 0.9, 0.5), lambda t: 0.5, "'site'"),
}
SPENT = {
    "nothing for controls": lambda t: t.arm * (5 + 10 * t.a),
    "a price for each arm": lambda t: 2 + 3 * t.arm,
    "a coupon that few redeem": lambda t: t.arm * t.event,
    "a few cross over": lambda t: (t.arm | (t.index % 40 == 0)) * 5,
    "on top of usual care": lambda t: t.b + 5 * t.arm,
    "by arm": lambda t: {1: t.arm * (5 + 10 * t.a)},
}


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("how", WRONG)
def test_a_contradicted_propensity_is_refused(trial, read, how, clustered):
    true, claimed, where = WRONG[how]
    t = trial(4000, true).assign(site=np.arange(4000) % 40)
    clusters = t.index // 4 if clustered else None
    read(t, propensity=true(t) if callable(true) else true, clusters=clusters)
    with pytest.raises(ValueError, match=f"propensity expects.*{where}"):
        read(t, propensity=claimed(t), clusters=clusters)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), kept=st.sampled_from(["arm", "y", "event"]))
def test_sampling_by_the_outcome_does_not_contradict_it(trial, read, seed, kept):
    t = trial(8000, sloped, seed)
    t = t[(t[kept] == 1) | (t.index % 10 == 0)]
    read(t, propensity=sloped(t), weights=10 - 9 * t[kept])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), crossover=st.booleans())
def test_nor_does_allocating_clusters_of_unequal_size(trial, read, seed, crossover):
    t, rng = trial(3000, seed=seed), np.random.default_rng(seed)
    site, late = rng.choice(30, 3000, p=rng.dirichlet(np.full(30, 3))), t.a > 0.5
    t = t.assign(arm=(site + (late & crossover)) % 2, site=site, late=late)
    read(t, propensity=0.5, clusters=site)


def test_each_of_several_arms_is_checked(trial, read):
    t = trial().assign(arm=np.random.default_rng(1).choice(3, 2000, p=[0.5, 0.2, 0.3]))
    read(t, control=0, propensity={0: 0.5, 1: 0.2, 2: 0.3})
    with pytest.raises(ValueError, match="propensity expects the arm 1"):
        read(t, control=0, propensity={0: 0.5, 1: 0.3, 2: 0.2})


@pytest.mark.parametrize("propensity", [None, 0.5])
@pytest.mark.parametrize("how", SPENT)
def test_a_cost_that_was_spent_is_refused(trial, read, how, propensity):
    t = trial()
    with pytest.raises(ValueError, match="cost follows the arm"):
        read_cost(SPENT[how](t), read(t, propensity=propensity))


def test_every_entry_point_checks_the_cost(trial):
    t = trial()
    X, roles = t[["a"]], {"treatment": t.arm, "outcome": t.y, "cost": 5 * t.arm}
    for job in (
        lambda: fw.fit(X, **roles, adverse=t.event, max_harm=0.1, max_cost=1),
        lambda: fw.fit_no_harm(X, **roles, max_harm=0.1),
        lambda: fw.evaluate(1, X, **roles),
    ):
        with pytest.raises(ValueError, match="cost follows the arm"):
            job()


def test_a_cost_may_follow_what_decides_the_treatment(trial, read):
    t = trial(chance=lambda t: np.where(t.a > 0.5, 0.96, 0.04))
    for cost in 5.0 * (t.a > 0.5), 1 + t.a:
        np.testing.assert_array_equal(read_cost(cost, read(t))[:, 0], cost)


def test_a_cluster_trial_may_treat_only_small_clusters_by_chance(trial, read):
    site = np.append(np.arange(30) // 3, 10 + np.arange(1970) % 50)
    t = trial().assign(arm=1 * (site < 10))
    read(t, propensity=0.15, clusters=site)
