from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fwpolicy.study.table import as_levels, as_numbers, as_table, holds_categories, holds_dates

DAYS = [date(2024, 1, 1), None, date(1960, 5, 1)]
SECONDS = [1_704_067_200, np.nan, -305_164_800]


@pytest.mark.parametrize(
    "X",
    [
        {"age": 30, "site": "a"},
        [{"age": 30, "site": "a"}],
        pd.Series({"age": 30, "site": "a"}),
        pa.table({"age": [30], "site": ["a"]}),
        pa.record_batch({"age": [30], "site": ["a"]}),
        pa.Table.from_pandas(pd.DataFrame({"age": [30], "site": ["a"]}, index=["anna"])),
    ],
)
def test_each_kind_of_table_gives_the_same_columns(X):
    table = as_table(X)
    assert (list(table.columns), table.rows) == (["age", "site"], 1)
    assert as_numbers(table.columns["age"], "age") == [30]
    assert as_levels(table.columns["site"])[1] == ["a"]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_is_its_dense_one_unless_that_is_too_large(kind):
    assert list(as_table(kind([[0, 2], [3, 0]])).columns["x2"]) == [2, 0]
    with pytest.raises(ValueError, match="the limit is"):
        as_table(kind((100_000, 100_000)))


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        pd.to_datetime(DAYS),
        pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo"),
        pd.Series(pd.to_datetime(DAYS).to_period("M")),
        pl.Series(DAYS),
        pa.array(DAYS),
        pd.Series(DAYS, dtype=pd.ArrowDtype(pa.date32())),
        ["2024-01-01", None, "1960-05-01"],
        ["2024-01-01T01:00:00+01:00", "", "1960/5/1"],
        pl.Series(["1 Jan 2024", "NA", "May 1st, 1960"]),
    ],
)
def test_every_form_of_date_is_seconds_and_says_so(column):
    np.testing.assert_array_equal(as_numbers(column, "x"), SECONDS)
    assert holds_dates(column)
    assert not holds_categories(column, "x")


@pytest.mark.parametrize(
    "column", [[1.0], ["2024"], pd.to_timedelta([1], "D"), ["may", "june"], ["1-5", "6-10"], [None]]
)
def test_other_columns_are_no_dates(column):
    assert not holds_dates(column)


FORMS = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a, %d %b %Y"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2024, 1, 1)), max_size=4),
    st.sampled_from([*FORMS, "%m/%d/%y", "%Y.%m.%d"]),
    st.sampled_from(["", " %H:%M", " %I:%M:%S %p", ":%H:%M:%S"]),
)
def test_written_dates_are_read_back_once_one_of_them_settles_the_order(moments, day, time):
    text = [moment.strftime(day + time) for moment in [*moments, datetime(2020, 1, 31)]]
    since = [datetime.strptime(each, day + time) - datetime(1970, 1, 1) for each in text]
    assert list(as_numbers(text, "x")) == [each.total_seconds() for each in since]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["01/02/2024", "03/03/2024"], "'01/02/2024' may have the day or the month first"),
        (["31/01/55"], "the year of '31/01/55' is unclear"),
        ([datetime(2024, 1, 2), "31/01/2024"], "may have swapped"),
    ],
)
def test_a_date_is_never_guessed(column, message):
    with pytest.raises(ValueError, match=message):
        as_numbers(column, "x")


@pytest.mark.parametrize(
    "column",
    [["Yes", None, "no "], pd.Categorical(["Y", "NA", "N"]), pa.array(["TRUE", "", "0"])],
)
def test_yes_and_no_are_one_and_zero(column):
    np.testing.assert_array_equal(as_numbers(column, "x"), [1, np.nan, 0])


@pytest.mark.parametrize("column", [["yes", "no", "perhaps"], [5, 10, "no"]])
def test_yes_and_no_do_not_mix_with_other_values(column):
    with pytest.raises(ValueError, match=f"must hold numbers, but it holds '{column[-1]}'"):
        as_numbers(column, "x")


CODES = pa.array([10, None, 2**53 + 1]).dictionary_encode()


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(pd.Categorical([10, None, 2**53 + 1])),
        pd.Series(pd.array([10, None, 2**53 + 1], "Int64")).astype("category"),
        pd.Series(CODES, dtype=pd.ArrowDtype(CODES.type)),
        as_table(pa.table({"x": CODES})).columns["x"],
    ],
)
def test_whole_numbers_that_are_declared_a_category_keep_their_labels(column):
    codes, labels = as_levels(column)
    assert holds_categories(column, "x")
    assert (list(codes), labels) == ([0, -1, 1], ["10", str(2**53 + 1)])
