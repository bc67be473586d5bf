import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fwpolicy.study.encoding import learn_encoder
from fwpolicy.study.table import as_table

POPULATIONS = {
    "normal": lambda rng, n: rng.normal(3, 1, n),
    "log-normal": lambda rng, n: rng.lognormal(0, 2, n),
    "heavy on both sides": lambda rng, n: rng.standard_t(2, n),
    "a rare count": lambda rng, n: rng.poisson(0.05, n),
    "mostly zero": lambda rng, n: (rng.random(n) < 0.03) * rng.lognormal(5, 1, n),
    "nearly constant": lambda rng, n: 37 + (rng.random(n) < 0.01) * rng.normal(0, 0.5, n),
}
DAYS = pd.date_range("2018-01-01", "2019-12-31")


def learned(values):
    return learn_encoder(as_table({"x": values})).columns[0]


@pytest.mark.parametrize("name", POPULATIONS)
def test_fresh_people_are_almost_never_far(name):
    rng, draw = np.random.default_rng(0), POPULATIONS[name]
    far = [learned(draw(rng, 1000)).extent.far(draw(rng, 10_000)).mean() for _ in range(20)]
    assert np.mean(far) < 0.001


@given(st.lists(st.floats(-1e12, 1e12) | st.sampled_from([0, 1, 999]), min_size=1, max_size=60))
def test_none_of_the_studys_own_people_is_far(values):
    assert not learned(values).extent.far(np.array(values)).any()


@pytest.mark.parametrize(
    ("study", "ordinary", "mistaken"),
    [
        (np.arange(1000) % 73 + 18, [16, 104], [999, -99, -1, 0.65, 12 * 20]),
        (np.arange(1000) % 2, [0, 0.5, 1], [2, 9, -1]),
        (np.arange(1000) % 5 + 1, [6], [0, 9, 99]),
        (np.geomspace(1e3, 1e6, 1000), [0, 2e6], [-99]),
        (np.zeros(100), [1], [99, -99]),
        (np.arange(1000) % 5 + 2015, [2030], [9999, 19]),
        (DAYS, pd.to_datetime(["2015", "2040"]), pd.to_datetime(["1900", "1970", "2099"])),
    ],
)
def test_codes_and_other_units_are_far(study, ordinary, mistaken):
    column = learned(study)
    assert not column.extent.far(column.read(ordinary)).any()
    assert column.extent.far(column.read(mistaken)).all()


@pytest.mark.parametrize(
    ("study", "later"), [(DAYS, DAYS + pd.Timedelta(days=4000)), (DAYS.year, DAYS.year + 11)]
)
def test_a_later_cohort_is_not_unusual(study, later):
    column = learned(study)
    assert not column.extent.unusual(column.read(later)).any()
