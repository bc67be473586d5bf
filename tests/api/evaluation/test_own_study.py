"""A result in memory knows its own rows, however few, and the folds that they were in."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import fwpolicy as fw

QUICK = {"learners": DummyRegressor(), "propensity": 0.5}
PAIRS = np.arange(1000) // 2


def draw(seed, levels, rows=1000):
    rng = np.random.default_rng(seed)
    t = pd.DataFrame(rng.integers(levels, size=(rows, 3))).add_prefix("x")
    return t.assign(arm=rng.integers(2, size=rows), y=rng.integers(2, size=rows))


def evaluate(result, t, **options):
    return fw.evaluate(result, t.filter(like="x"), treatment=t.arm, outcome=t.y, **QUICK, **options)


@pytest.fixture(scope="module", params=[10**6, 8, 3], ids=["distinct", "some tie", "all tie"])
def fitted(request):
    t = draw(0, request.param)
    roles = {"treatment": t.arm, "outcome": t.y, "clusters": PAIRS}
    return request.param, t, fw.fit_no_harm(t.filter(like="x"), **roles, max_harm=0.1, **QUICK)


def test_a_small_subgroup_is_judged_through_the_folds(fitted):
    levels, t, result = fitted
    subgroup = t[:40] if levels > 8 else t[t.x0 == 0]
    assert evaluate(result, subgroup).held_out


def test_a_fresh_cohort_is_not(fitted):
    levels, _, result = fitted
    for seed, rows in enumerate([60, 300, 1000], 1):
        assert not evaluate(result, draw(seed, levels, rows)).held_out


def test_clusters_must_lie_within_the_folds(fitted):
    _, t, result = fitted
    order = np.random.default_rng(0).permutation(len(t))
    assert evaluate(result, t.iloc[order], clusters=PAIRS[order]).held_out
    assert evaluate(result, t, clusters=np.arange(len(t))).held_out
    with pytest.raises(ValueError, match="folds split these clusters"):
        evaluate(result, t, clusters=PAIRS // 5)
