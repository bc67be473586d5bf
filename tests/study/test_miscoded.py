"""Blanks that mean "no", and numbers that mean "missing"."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fwpolicy as fw
from fwpolicy.study.missing_codes import check_missing_codes

BLANKED = {
    "everywhere": lambda t: True,
    "in one arm": lambda t: t.arm == 0,
    "nearly everywhere": lambda t: t.index % 40 > 0,
}
OUTCOMES = {
    "count": lambda rng, n: rng.poisson(2, n),
    "rare count": lambda rng, n: rng.poisson(0.1, n),
    "skewed count": lambda rng, n: rng.negative_binomial(0.3, 0.05, n),
    "score": lambda rng, n: rng.integers(3, size=n),
    "score to 9": lambda rng, n: rng.integers(10, size=n),
    "change": lambda rng, n: rng.integers(-2, 3, size=n),
    "signs": lambda rng, n: rng.choice([-1, 1], n),
    "rounded": lambda rng, n: rng.normal(20, 10, n).round(),
    "costs": lambda rng, n: (rng.lognormal(3, 1.2, n) * (rng.random(n) < 0.3)).round(),
    "top-coded": lambda rng, n: rng.lognormal(3, 1, n).round().clip(0, 99),
    "prices": lambda rng, n: rng.choice([0, 19, 49, 99], n),
    "one price": lambda rng, n: rng.choice([0, 99], n),
    "free days, or -1 for death": lambda rng, n: rng.integers(-1, 22, size=n),
}


@pytest.mark.parametrize("where", BLANKED)
@pytest.mark.parametrize(("column", "name"), [("event", "adverse"), ("y", "outcome")])
def test_a_flag_that_is_one_or_blank_is_refused(trial, read, where, column, name):
    t = trial()
    t[column] = t[column].mask((t[column] == 0) & BLANKED[where](t))
    with pytest.raises(ValueError, match=f"{name} is 1 in .* blank"):
        read(t)


@pytest.mark.parametrize(("rate", "lost"), [(0, 0.3), (0.3, 0.9), (0.8, 0.6), (0.99, 0.15)])
def test_values_that_really_are_missing_are_kept(trial, read, rate, lost):
    t, rng = trial(), np.random.default_rng(1)
    for column in ("y", "event"):
        t[column] = np.where(rng.random(len(t)) < lost, np.nan, rng.random(len(t)) < rate)
    assert read(t).responses["adverse"].observed.sum() == t.event.count()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        *(([0, 1], codes) for codes in ([-99], [9], [99], [999], [-1], [8, 9], [-9, 99])),
        ([1], [-99]),
        ([0], [-99]),
        ([1], [9]),
        ([1, 2], [9]),
        (range(7), [9]),
        (range(61), [98, 99]),
        (np.geomspace(1, 1e5, 500), [-99]),
        (np.linspace(50, 120, 500), [-1]),
        (np.linspace(-3, 3, 500), [-999, 999.9]),
    ],
)
def test_a_missing_code_is_named(trial, read, values, codes):
    t, rng = trial(), np.random.default_rng(1)
    t["y"] = np.where(t.index % 20, rng.choice(values, len(t)), rng.choice(codes, len(t)))
    with pytest.raises(ValueError, match=f"outcome holds {' and '.join(map(str, codes))} in 100 "):
        read(t, lower_is_better=True)
    read(t.assign(y=t.y + 0.5))


def test_one_far_code_is_enough():
    with pytest.raises(ValueError, match="999"):
        check_missing_codes(np.append(np.linspace(0, 100, 500), 999), "outcome")


@pytest.mark.parametrize("kind", OUTCOMES)
@settings(max_examples=20, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), rows=st.integers(50, 3000))
def test_real_outcomes_are_not_codes(kind, seed, rows):
    check_missing_codes(1.0 * OUTCOMES[kind](np.random.default_rng(seed), rows), "outcome")


@pytest.mark.parametrize(
    "entry",
    [
        lambda X, **roles: fw.fit(X, **roles, adverse=X.a, max_harm=0.1),
        lambda X, **roles: fw.fit_no_harm(X, **roles, max_harm=0.1),
        lambda X, **roles: fw.evaluate(1, X, **roles),
        lambda X, **roles: fw.share_hurt(1, X, **roles),
    ],
)
def test_every_entry_point_checks(trial, entry):
    t = trial()
    with pytest.raises(ValueError, match="blank"):
        entry(t[["a"]], treatment=t.arm, outcome=t.y.replace(0, np.nan))
