from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fwpolicy.diagnostics.groups import by_range
from fwpolicy.diagnostics.models import calibration_table
from fwpolicy.policies.rules.tree import Question, TreeRule, stand_alone
from fwpolicy.study.disclosure import rounded_shares
from fwpolicy.study.encoding import learn_encoder
from fwpolicy.study.table import as_table
from fwpolicy.study.thresholds import roundest, written


def learned(values):
    return learn_encoder(as_table({"x": values})).columns[0]


@settings(max_examples=200)
@given(st.integers(0, 1000), st.integers(5, 500), st.sampled_from([3, 30, 300, 10**9]))
def test_a_knot_is_nobodys_value_or_that_of_five(seed, rows, spread):
    values = 2 + (spread * np.random.default_rng(seed).lognormal(size=rows)).round()
    column, people = learned(values), Counter(values)
    assert not [knot for knot in column.knots if 0 < people[knot] < 5]
    assert (np.diff(column.knots) > 0).all()
    assert (np.diff(column.ranks) > 0).all()


def test_a_lone_value_among_zeros_leaves_no_trace_in_the_knots():
    assert learned([0] * 99 + [12_345]).knots.tolist() == [0]


def test_a_rare_indicator_is_read_but_not_counted():
    one, four = (learned(np.arange(100) < count) for count in (1, 4))
    assert one.encode([0, 1])[0].ravel().tolist() == [0, 1]
    assert one.mean_rank == four.mean_rank


def test_the_shares_of_levels_do_not_count_a_few_others():
    assert learned(["a"] * 60 + ["b"] * 38 + ["c", "d"]).shares.tolist() == [0.62, 0.38]


@pytest.mark.parametrize(("people", "shown"), [([38, 2], [40, 0]), ([3, 30, 7], [5, 28, 7])])
def test_small_cells_are_rounded_and_the_total_is_kept(people, shown):
    people = np.array(people)
    assert 40 * rounded_shares(people / 40, people) == pytest.approx(shown)


@given(st.integers(0, 1000), st.floats(0.002, 0.998))
def test_no_calibration_bin_counts_a_few_events(seed, risk):
    rng = np.random.default_rng(seed)
    seen = (rng.random(400) < risk).astype(float)
    predicted, mean, _ = calibration_table(np.arange(400.0), seen, np.ones(400)).T
    start = 0
    for middle, share in zip(predicted, mean, strict=True):
        size = round(2 * (middle - start) + 1)
        assert not {round(share * size), round((1 - share) * size)} & {1, 2, 3, 4}
        start += size
    assert start == 400 * (min(seen.sum(), 400 - seen.sum()) not in (1, 2, 3, 4))


def test_thresholds_among_consecutive_numbers_are_nobodys():
    numbers = np.arange(1.0, 401)
    names, _ = by_range(numbers, np.arange(400), dates=False)
    assert names[:2] == ["≤ 80.5", "> 80.5, ≤ 160.5"]

    encoder = learn_encoder(as_table({"x": numbers}))
    leaves = TreeRule((1.0,)), TreeRule((0.0,))
    tree = TreeRule((), Question(encoder.columns[0], 0, 200.0), leaves)
    own, moved = stand_alone(tree, encoder, encoder.encode([numbers])[0], np.ones(400))
    assert moved.question.threshold == 200.5
    assert (moved.chances(own.encode([numbers])[0]).ravel() == (numbers <= 200)).all()


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("1959-03-04", "1960-05-06", "1960-01-01"),
        ("2020-03-04", "2020-04-06", "2020-04-01"),
        ("2020-03-04", "2020-03-05", "2020-03-04"),
        ("2020-03-04T09:10", "2020-03-04T10:20", "2020-03-04 10:00"),
        ("2020-03-04T02:24", "2020-03-04T21:36", "2020-03-04 12:00"),
    ],
)
def test_a_date_is_cut_at_the_roundest_moment(low, high, expected):
    ends = np.array([low, high], "M8[s]").astype(float)
    assert written(roundest(*ends, dates=True), dates=True) == expected


def test_groups_of_whole_days_are_named_without_a_time():
    names, groups = by_range(86_400 * np.arange(400.0), np.arange(400), dates=True)
    assert names[0] == f"≤ {np.datetime64(int((groups == 0).sum()) - 1, 'D')}"
