import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fwpolicy.io.tables import Sheet, Values


def values(*cells, beside="", delimiter=",", **options):
    table = pd.DataFrame({"x": cells, "y": beside}, range(2, len(cells) + 2), dtype="string")
    return Values(Sheet("study.csv", table, delimiter), **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "n/a", ".", "NULL", " ", "-"], [1] + [np.nan] * 6),
        (["−1,5", "1.234,5", "2e3"], [-1.5, 1234.5, 2000]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2"], [1.234, 2]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["TRUE", "false", "1", "No"], [1, 0, 1, 0]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    np.testing.assert_array_equal(values(*cells).either("x"), expected)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_a_number_is_read_exactly_with_either_mark(number, mark):
    assert values(repr(number).replace(".", mark), decimal=mark).numbers("x") == [number]


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", ","), ("1.234", ";"), ("1,234", ";")])
def test_decimals_or_thousands_are_settled_by_the_file_or_the_user_and_never_guessed(
    cell, delimiter
):
    with pytest.raises(ValueError, match="--decimal"):
        values(cell, delimiter=delimiter).numbers("x")
    by_comma = 1.234 if "," in cell else 1234
    assert values(cell, delimiter=delimiter, beside="0,5").numbers("x") == [by_comma]
    assert values(cell, delimiter=delimiter, decimal=",").numbers("x") == [by_comma]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["0", "1", "refused"], "column 'x', line 4: 'refused' is not a number"),
        (["5", "10", "none"], "'none' is not a number"),
        (["5", "10", "no"], "'no' is not a number"),
        (["5", "10", "inf"], "'inf' is not a number"),
        (["5", "7", "10%"], "'10%' is not a number"),
        (["1.5", "2.5", "3,5"], "'3,5' is not a number"),
        ([*map(str, range(30)), *["not done"] * 70], r"line 32 \(and 69 more\)"),
        ([f"{i} kg" for i in range(30)], "look like measurements"),
        (["01/02/2024", "3.4.24"], "the day or the month first"),
        (["31/02/2024", "32/02/2024"], "look like dates"),
        (["31/01/2024", "30/01/2024", "01/29/2024"], "line 4: '01/29/2024' is not a date"),
        (["a", "b", "#REF!"], "line 4: '#REF!' is a spreadsheet's error"),
        (["#DIV/0!"], "a spreadsheet's error"),
    ],
)
def test_numbers_with_a_stray_word_never_become_a_category(cells, message):
    with pytest.raises(ValueError, match=message):
        values(*cells).either("x")


def test_more_spellings_of_missing_can_be_named():
    found = values("5", "-99", "Refused", missing=["-99", "refused"]).either("x")
    np.testing.assert_array_equal(found, [5, np.nan, np.nan])


@pytest.mark.parametrize("code", ["-99", "-99.0", "-99,0"])
@pytest.mark.parametrize(
    "cells",
    [["5.5", "-99.0", "-99"], ["5,5", "-99,00", "-99"], [" 5.5", "−99.0", "-9.9e1"]],
)
def test_a_missing_code_is_a_number_however_it_is_spelt(cells, code):
    column = values(*cells, missing=[code])
    np.testing.assert_array_equal(column.either("x"), [5.5, np.nan, np.nan])
    assert list(column.labels("x").isna()) == [False, True, True]


def test_a_missing_code_is_found_in_single_precision_and_not_in_thousands():
    stored = Sheet("a", pd.DataFrame({"x": np.float32([1, -99.9])}))
    np.testing.assert_array_equal(Values(stored, missing=["-99.9"]).numbers("x"), [1, np.nan])
    assert list(values("9,000", "1.5", missing=["9"]).numbers("x")) == [9000, 1.5]


@pytest.mark.parametrize("missing", [[], ["-99"]])
@pytest.mark.parametrize(
    "kind", ["datetime64[ns]", "date32[pyarrow]", "timestamp[us, UTC][pyarrow]"]
)
def test_stored_dates_are_the_same_dates(kind, missing):
    days = np.array(["2024-01-31", "NaT", "1960-05-01"], "datetime64[s]")
    sheet = Sheet("a", pd.DataFrame({"x": days}).astype(kind))
    np.testing.assert_array_equal(Values(sheet, missing=missing).either("x"), days, strict=True)


def test_dates_are_handed_on_as_dates_and_are_no_outcome():
    column = values("2024-01-31 00:00", "NA", "1960-05-01 12:30")
    expected = np.array(["2024-01-31", "NaT", "1960-05-01T12:30"], "datetime64[s]")
    np.testing.assert_array_equal(column.either("x"), expected, strict=True)
    with pytest.raises(ValueError, match="is not a number"):
        column.numbers("x")


@pytest.mark.parametrize(
    "cells", [["none", "low"], ["+", "-"], ["N", "F"], ["yes", "no"], ["5 mg", "10 mg"]]
)
def test_labels_that_resemble_something_else_stay_labels(cells):
    assert list(values(*cells).either("x")) == cells


def test_spellings_of_a_label_are_merged_aloud_unless_case_is_kept():
    cells = ["yes", "yes", "YES", "Y", "no", "unsure"]
    with pytest.warns(UserWarning, match="'YES' as 'yes'"):
        assert list(values(*cells).either("x")) == ["yes"] * 4 + ["no", "unsure"]
    assert list(values(*cells, keep_case=True).either("x")) == cells


def test_known_labels_keep_their_spelling():
    known = ["AA", "Aa", "NA", "3"]
    with pytest.warns(UserWarning, match="'3.0' as '3'"):
        assert list(values("Aa", "AA", "NA", "3.0").labels("x", known)) == ["Aa", "AA", "NA", "3"]


def outcome(read):
    try:
        with warnings.catch_warnings(action="ignore"):
            return repr(list(read("x")))
    except ValueError as error:
        return str(error)


CELLS = st.from_regex(r"[-+]?[0-9]{0,4}[.,]?[0-9]{0,3}([eE][-+]?[0-9]{1,3})?", fullmatch=True)
ODD = [
    "NA",
    "-",
    "+",
    "-99",
    "-99.0",
    "-99,0",
    "inf",
    "-nan",
    "nan(1)",
    "0x1A",
    "1_0",
    "1d2",
    " 1",
    "1f",
    "1.2.3",
]


@settings(max_examples=200)
@given(
    st.lists(CELLS | st.sampled_from(ODD), min_size=1, max_size=3),
    st.sampled_from(["", "0.5", "0,5"]),
    st.sampled_from(",;"),
    st.sampled_from([{}, {"decimal": "."}, {"decimal": ","}, {"missing": ["-99"]}]),
)
def test_the_quick_reading_of_bare_numbers_changes_no_answer(cells, beside, delimiter, options):
    quick = values(*cells, beside=beside, delimiter=delimiter, **options)
    full = replace(quick, sheet=replace(quick.sheet, cells=quick.sheet.cells.astype(object)))
    assert outcome(quick.either) == outcome(full.either)
