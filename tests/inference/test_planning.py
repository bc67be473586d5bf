"""Forecasts, against paths whose answers are known."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

import fwpolicy as fw
from fwpolicy.inference.planning import forecast
from tests.bedside import fitted
from tests.report.fits import doses

SHARES = np.linspace(0, 1, 401)


def lotteries(harm, below, above):
    """Everything is in proportion to the chance of treatment."""
    ends = {"gain": [2, 2, 2], "treated": [1, 1, 1], "harm": [harm, harm - below, harm + above]}
    return {name: np.outer(SHARES, own) for name, own in ends.items()}


@pytest.mark.parametrize("times", [0.5, 1, 9])
def test_a_lottery_stops_where_a_normal_bound_would(times):
    z, error = norm.ppf(0.95), 0.01
    path = lotteries(0.1, z * error, z * error)
    (share, *_), (gain, lower, upper) = forecast(path, {"harm": 0.04}, 0.95, times)
    new, both = error / np.sqrt(times), error * np.sqrt(1 + 1 / times)
    expected = np.mean(0.04 / (np.random.default_rng(0).normal(0.1, new, 100_000) + z * new))
    assert (share, gain) == pytest.approx((expected, 2 * expected), rel=0.003)
    ends = 2 * 0.04 / (0.1 + z * new + np.array([z, -z]) * both)
    assert [lower, upper] == pytest.approx(ends, rel=0.03)


@pytest.mark.parametrize("times", [1, 2])
def test_with_no_events_the_rule_of_three_falls_with_the_rows_themselves(times):
    share = forecast(lotteries(0, 0, 3 / 500), {"harm": 0.002}, 0.95, times)[0, 0]
    assert share == pytest.approx(0.002 / (3 / (500 * times)))


def test_a_plan_rises_with_the_rows_and_passes_near_the_result():
    result = fitted("soft")
    plan = result.plan(rows=[250, 1000, 16_000])
    assert plan.rows.tolist() == [250, 1000, 16_000]
    assert plan.gain.is_monotonic_increasing and plan.gain[2] > 1.2 * plan.gain[0]
    assert plan.gain_lower[1] < result.gain.estimate < plan.gain_upper[1]
    assert plan.share_treated[1] == pytest.approx(result.share_treated, rel=0.25)
    assert "What a larger study would buy" in result.to_html()
    curve = fw.plots.plan(result, [250, 1000, 16_000]).axes[1].lines[1].get_xydata()
    np.testing.assert_allclose(curve, plan[["rows", "gain"]] * [1, 1000])


def test_every_limit_holds_a_plan_back():
    tight = doses().with_limits(max_treated=0.3)
    assert tight.plan(10**6).share_treated[0] == pytest.approx(0.3, abs=0.02)


def test_an_older_file_has_a_plan():
    result = fw.load(Path(__file__).parents[1] / "io/fixtures/format2_soft.fwp")
    assert result.plan(rows=10**5).gain[0] > result.gain.estimate


@pytest.mark.parametrize("rows", [[], [0], [-500], [2.5], [1000.5], "many", [np.nan], [True]])
def test_sizes_must_be_numbers_of_people(rows):
    with pytest.raises(ValueError, match="rows must be whole numbers"):
        fitted("soft").plan(rows)


def test_a_policy_with_no_margin_has_no_plan():
    with pytest.raises(ValueError, match="keeps no margin"):
        fitted("paper").plan()
