import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

COPIED = {
    "stacked": lambda t: pd.concat([t, t]),
    "partly stacked": lambda t: pd.concat([t, t[:200]]),
    "bootstrap": lambda t: t.sample(frac=1, replace=True, random_state=0),
    "upsampled arm": lambda t: pd.concat([t[t.arm == 0], *[t[t.arm == 1][:60]] * 15]),
    "oversampled events": lambda t: pd.concat([t, t[t.event == 1]]),
    "joined": lambda t: pd.concat([t.assign(visit=0), t[::2].assign(visit=1)]),
}


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("how", COPIED)
def test_copies_are_refused_unless_each_person_is_a_cluster(trial, read, how, numbered):
    t = COPIED[how](trial().round(2))
    t = t.assign(row=np.arange(len(t))) if numbered else t
    with pytest.raises(ValueError, match="copies"):
        read(t)
    with pytest.raises(ValueError, match="copies"):
        read(t, clusters=np.arange(len(t)))
    assert read(t, clusters=t.index.to_numpy()).rows == len(t)


def test_copies_show_in_a_continuous_outcome_where_covariates_tie(trial, read):
    t = trial().round().assign(y=np.random.default_rng(1).normal(size=2000))
    read(t)
    with pytest.raises(ValueError, match="copies"):
        read(COPIED["bootstrap"](t))


def test_a_stacked_table_of_discrete_columns_is_refused(trial, read):
    with pytest.raises(ValueError, match="copies"):
        read(COPIED["stacked"](trial().round()))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), rows=st.integers(100, 4000), levels=st.integers(1, 40))
def test_people_who_tie_are_not_copies(trial, read, seed, rows, levels):
    t = trial(rows, seed=seed)
    assert read(t.assign(**(t[list("abc")] * levels).round())).rows == rows


def test_a_table_of_counts_may_be_expanded(trial, read):
    cells = trial().round().drop_duplicates()
    counts = 10 * np.random.default_rng(1).integers(1, 9, len(cells))
    assert read(cells.loc[cells.index.repeat(counts)]).rows == counts.sum()


def test_people_may_share_their_regions_covariates(trial, read):
    t = trial()
    read(t.assign(**{name: t[name].to_numpy()[t.index // 2] for name in ("a", "b", "c", "arm")}))


@pytest.mark.parametrize("digits", [1, 15])
def test_a_risk_that_the_covariates_fix_is_not_a_copy(trial, read, digits):
    t = trial().round(digits).assign(site=np.arange(2000) % 50)
    read(t.assign(event=np.sin(t.site) ** 2 / 2 + 0.2 * t.arm * (t.a > 0.5)))
