from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

from fwpolicy.io.tables import Values, read_sheet

DAYS = [date(2024, 1, 31), None, date(1955, 5, 1)]
TABLE = pd.DataFrame({"weight": [70.5, None, 1250], "site": ["York", "", "Leeds"], "seen": DAYS})


def labelled(tmp_path, codes, labels, missing=(), **declared):
    table, path = pd.DataFrame({"x": codes}, dtype=float), tmp_path / "a.sav"
    pyreadstat.write_sav(table, path, variable_value_labels={"x": labels}, **declared)
    return Values(read_sheet(path), missing=missing)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.sav", pyreadstat.write_sav),
        ("a.xpt", pyreadstat.write_xport),
        ("a.DTA", pyreadstat.write_dta),
        ("a.dta", lambda t, p: pyreadstat.write_dta(t, p, variable_format={"seen": "%tdnn/dd/YY"})),
    ],
)
def test_numbers_text_and_dates_are_read(tmp_path, name, write):
    write(TABLE, tmp_path / name)
    values = Values(read_sheet(tmp_path / name))
    np.testing.assert_array_equal(values.either("weight"), TABLE.weight)
    assert list(values.identifiers("site")) == ["York", None, "Leeds"]
    np.testing.assert_array_equal(values.either("seen"), np.array(DAYS, "datetime64[s]"))


def test_declared_missing_codes_are_missing(tmp_path):
    ranges = {"x": [-9, {"lo": 990, "hi": 999}]}
    values = labelled(tmp_path, [5, -9, 998], {998: "Refused"}, missing_ranges=ranges)
    np.testing.assert_array_equal(values.either("x"), [5, np.nan, np.nan])


def test_labelled_codes_are_a_category_spelt_as_a_policy_knows_it(tmp_path):
    values = labelled(tmp_path, [1, 2, 3], {1: "York", 2: "Leeds", 3: "Unknown"})
    assert list(values.either("x")) == ["York", "Leeds", "Unknown"]
    assert list(values.labels("x", known=["1", "2", "3"])) == ["1", "2", "3"]
    assert list(values.labels("x", known=["1", "Leeds", "York"])) == ["York", "Leeds", "Unknown"]


def test_a_covariate_that_was_learned_as_codes_keeps_them(tmp_path):
    with pytest.warns(UserWarning, match="'No' as 2"):
        found = labelled(tmp_path, [1, 2], {1: "Yes", 2: "No"}).numbers("x", covariate=True)
    assert list(found) == [1, 2]


def test_sas_labels_come_from_the_catalog_beside_the_data(tmp_path, monkeypatch):
    catalog = SimpleNamespace(value_labels={"SEXF": {1.0: "Male", 2.0: "Female"}})
    monkeypatch.setattr("pyreadstat.read_sas7bcat", lambda *_, **__: (None, catalog))
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(pd.DataFrame({"sex": [2, 1]}), path, variable_format={"sex": "SEXF"})
    assert list(Values(read_sheet(path)).either("sex")) == [2, 1]
    (tmp_path / "formats.sas7bcat").touch()
    assert list(Values(read_sheet(path)).either("sex")) == ["Female", "Male"]


@pytest.mark.parametrize("labels", [{1: "Yes", 2: "No"}, {0: "Yes", 1: "No"}, {1: "y", 0: "n"}])
def test_yes_and_no_outrank_their_codes_in_an_outcome(tmp_path, labels):
    assert list(labelled(tmp_path, list(labels), labels).numbers("x")) == [1, 0]


def test_other_labels_count_as_their_codes_aloud(tmp_path):
    with pytest.warns(UserWarning, match="read 'Alive' as 0, 'Dead' as 1"):
        assert list(labelled(tmp_path, [1, 0], {0: "Alive", 1: "Dead"}).numbers("x")) == [1, 0]


def test_a_scale_with_labelled_ends_stays_numbers(tmp_path):
    with pytest.warns(UserWarning, match="'worst' as 10"):
        found = labelled(tmp_path, range(11), {0: "no pain", 10: "worst"}).either("x")
    assert list(found) == list(range(11))
    with pytest.warns(UserWarning, match="'60 or more' as 60"):
        assert labelled(tmp_path, [1, 2, 3, 60], {60: "60 or more"}).either("x")[-1] == 60


@pytest.mark.parametrize(
    ("codes", "labels"),
    [
        ([20, 30, 40, 999], {999: "Verweigert"}),
        ([20, 300, 4000, -9], {-9: "Verweigert"}),
        ([1, 2, 3, 4], {1: "low", 2: "mid", 3: "high", 4: "Don't know"}),
        ([1, 2, 1, 9], {1: "Yes", 2: "No", 9: "Perhaps"}),
    ],
)
def test_a_labelled_code_is_not_taken_for_a_measurement(tmp_path, codes, labels):
    word = labels[codes[-1]]
    with pytest.raises(ValueError, match=f"{word}.*--missing"):
        labelled(tmp_path, codes, labels).numbers("x")
    for named in (word, str(codes[-1])):
        found = labelled(tmp_path, codes, labels, [named]).labels("x")
        assert list(found.isna()) == [False, False, False, True]


def r_vector(values, labels=None, **attributes):
    """An R vector with attributes, which the library does not write from pandas."""
    converter = rdata.conversion.to_r.ConverterFromPythonToR()
    convert = converter.convert_to_r_object
    parts = {name: convert(value) for name, value in attributes.items()}
    parts |= {"labels": labels} if labels else {}
    vector = convert(np.array(values))
    vector.attributes = rdata.conversion.to_r.build_r_list(
        [(converter.convert_to_r_sym(name), part) for name, part in parts.items()]
    )
    vector.info.attributes, vector.info.object = True, "class" in parts
    return vector


def test_an_r_frame_keeps_its_factors_dates_and_labels(tmp_path):
    frame = pd.DataFrame(
        {
            "site": pd.Categorical(["10", None, "20"]),
            "count": pd.array([1, None, 3], dtype="Int32"),
            "seen": 0.0,
            "event": 0.0,
        }
    )
    content = rdata.conversion.convert_python_to_r_data(frame)
    labels = r_vector([1.0, 2.0], names=np.array(["Yes", "No"]))
    content.object.value[2:] = [
        r_vector([19753.0, np.nan, -5359.0], **{"class": "Date"}),
        r_vector([2.0, 9.0, 1.0], labels, na_values=np.array([9.0]), **{"class": "haven_labelled"}),
    ]
    rdata.unparser.unparse_file(tmp_path / "a.rds", content)
    values = Values(read_sheet(tmp_path / "a.rds"))
    assert list(values.either("site").codes) == [0, -1, 1]
    np.testing.assert_array_equal(values.either("count"), [1, np.nan, 3])
    np.testing.assert_array_equal(values.either("seen"), np.array(DAYS, "datetime64[s]"))
    np.testing.assert_array_equal(values.numbers("event"), [0, np.nan, 1])


def test_the_frame_with_the_columns_is_found_in_an_r_workspace(tmp_path):
    one, two = pd.DataFrame({"a": [1.0]}), pd.DataFrame({"a": [2.0], "b": [3.0]})
    rdata.write_rda(path := tmp_path / "a.RData", {"one": one, "two": two, "n": np.ones(2)})
    assert Values(read_sheet(path, ["a", "b"])).numbers("a") == [2]
    assert Values(read_sheet(path, ["a"], worksheet="one")).numbers("a") == [1]
    with pytest.raises(ValueError, match="--sheet"):
        read_sheet(path, ["a"])


def test_a_transport_file_that_was_cut_short_is_refused(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": np.arange(100.0)}), path := tmp_path / "a.xpt")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match="ends within a record"):
        read_sheet(path)
