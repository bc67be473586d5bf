import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fwpolicy.inference.bounds import margin


def noise(up=(0.0, 0.0), down=(0.0, 0.0)):
    """Noise from (variance, jump) on each side."""
    return np.array([[variance, variance * jump] for variance, jump in (up, down)])


def test_without_skew_it_is_the_t_bound():
    assert margin(np.array(4.0), noise(), 0.9, 12) == pytest.approx(2 * stats.t.ppf(0.9, 12))


@pytest.mark.parametrize("events", [0, 1, 2, 5, 20, 100])
def test_a_count_gets_the_exact_poisson_bound(events):
    upper = events + margin(np.array(float(events)), noise(up=(events + 1e-4, 1)), 0.95, 1e9)
    assert upper == pytest.approx(stats.gamma.ppf(0.95, events + 1), rel=0.01)


@given(st.floats(0.01, 10), st.floats(0.01, 10))
def test_upward_jumps_alone_give_the_closed_form(variance, jump):
    z = stats.norm.ppf(0.99)
    shift = z**2 * jump / 2
    found = margin(np.array(variance), noise(up=(variance, jump)), 0.99, 1e12)
    assert found == pytest.approx(shift + np.sqrt(z**2 * variance + shift**2), rel=1e-5)


@given(st.floats(0, 10), st.floats(0, 10), st.floats(0, 10), st.floats(0, 5), st.floats(0.01, 100))
def test_it_is_never_below_the_normal_bound_and_follows_units(seen, up, down, jump, unit):
    found = margin(np.array(seen), noise((up, jump), (down, jump)), 0.95, 1e9)
    assert found >= 1.6448 * np.sqrt(max(seen, up + down)) - 1e-12
    scaled = noise((up * unit**2, jump * unit), (down * unit**2, jump * unit))
    assert margin(np.array(seen * unit**2), scaled, 0.95, 1e9) == pytest.approx(
        found * unit, rel=1e-4, abs=1e-9
    )


@pytest.mark.parametrize(("treated", "control"), [(2, 0.01), (4, 1), (3, 3), (10, 2), (30, 30)])
def test_a_difference_of_rare_counts_is_covered(treated, control):
    ones, zeros = np.meshgrid(np.arange(90.0), np.arange(90.0))
    chance = stats.poisson.pmf(ones, treated) * stats.poisson.pmf(zeros, control)
    # Every learner has a level for each arm, so it expects as many events as it saw there.
    expected = np.stack([ones, zeros], axis=-1).clip(0.5)[..., None].repeat(2, axis=-1)
    upper = ones - zeros + margin(ones + zeros, expected, 0.95, 1e9)
    assert chance[upper < treated - control].sum() <= 0.05
