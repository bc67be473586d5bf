import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fwpolicy.files import Values, encode_table, read_sheet

CLEAN = "id,weight,site\n01,70.5,Zürich\n02,,Leeds\n03,1250,Leeds\n"
TABLE = pd.DataFrame(
    {"id": ["01", "02", "03"], "weight": [70.5, None, 1250], "site": ["Zürich", "Leeds", "Leeds"]}
)


def read(tmp_path, content, name="study.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_sheet(tmp_path / name, ["weight", "site"], **options)


def assert_is_the_table(sheet):
    values = Values(sheet)
    assert list(values.identifiers("id")) == list(TABLE.id)
    np.testing.assert_array_equal(values.either("weight"), TABLE.weight)
    assert list(values.either("site")) == list(TABLE.site)


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        worksheet = book.create_sheet(title)
        for row in rows:
            worksheet.append(row)
        for (cell,) in worksheet.iter_rows(max_col=1):
            cell.number_format = "00"
    book.save(tmp_path / "study.xlsx")
    return tmp_path / "study.xlsx"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        CLEAN.replace(",", "\t").replace("1250", "1\u00a0250"),
        CLEAN.replace("1250", '"1,250"').replace(",,", ",#N/A,"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , ").replace("Zü", "Zu\u0308"),
        CLEAN.replace("\n", ",,\n").replace("02,", "\n , ,\n02,"),
        CLEAN.replace("weight", " Weight"),
        f'Trial of 3" needles, by site, exported, 2024\n\n{CLEAN}',
        f"sep=;\n{CLEAN.replace(',', ';')}",
    ],
)
def test_text_as_people_save_it_is_the_clean_table(tmp_path, text):
    assert_is_the_table(read(tmp_path, text))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_each_format_holds_the_same_table(tmp_path, suffix):
    assert_is_the_table(read(tmp_path, encode_table(TABLE, suffix), f"study{suffix}"))


def test_gzip_and_a_named_encoding_are_read(tmp_path):
    packed = gzip.compress(CLEAN.encode("cp1252"))
    assert_is_the_table(read(tmp_path, packed, "study.csv.gz", encoding="cp1252"))


def test_the_worksheet_and_its_header_are_found_and_padded_numbers_keep_their_zeros(tmp_path):
    rows = [list(TABLE), [1, "70,5", "Zürich"], [], [2, "NA", "Leeds"], [3, 1250, "Leeds"]]
    path = workbook(tmp_path, notes=[["a", "b", "c", "d"]], data=[["Title"], [], *rows])
    assert_is_the_table(read_sheet(path, ["weight"]))


def test_two_worksheets_with_the_columns_need_a_choice(tmp_path):
    path = workbook(tmp_path, old=[["weight"], [1.5]], new=[["weight"], [2.5]])
    with pytest.raises(ValueError, match=r"\['old', 'new'\].*--sheet"):
        read_sheet(path, ["weight"])
    assert Values(read_sheet(path, ["weight"], worksheet="new")).numbers("weight") == [2.5]


def test_a_number_that_excel_turned_into_a_date_is_refused(tmp_path):
    path = workbook(tmp_path, data=[["id", "weight"], [1, 2.5], [2, 3.5], [3, date(2024, 5, 1)]])
    with pytest.raises(ValueError, match="row 4: '2024-05-01"):
        Values(read_sheet(path, ["weight"])).either("weight")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "--encoding"),
        ("a.csv", CLEAN.encode("utf-16"), "--encoding"),
        ("a.csv", CLEAN.replace("70.5", "70,5"), "line 2 has 4 cells"),
        ("a.csv", f"Title\n{CLEAN}04,7", "line 6 has 2 cells"),
        ("a.csv", CLEAN.replace("02", '"02'), "line 3 has a stray quote"),
        ("a.csv", "", "no header"),
        ("a.csv", "weight,site\n\n", "no rows"),
        ("a.csv", "weight,weight\n1,2\n", "2 columns named 'weight'"),
        ("a.csv", "x," * 20_000 + "weight\n", "more than 20,000 columns"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "damaged"),
        ("a.xlsx", CLEAN, "not an Excel workbook"),
        ("a.parquet", CLEAN, "not a Parquet file"),
        ("a.sav", CLEAN, "Save it as"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_gets_its_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, name).column("weight")


def test_text_that_a_spreadsheet_would_run_is_disarmed_and_numbers_are_not():
    table = pd.DataFrame({"=a": ["=1+1", "@SUM(A1)", "-2+cmd|x", "-2", "+44 20", "-ve"]})
    lines = encode_table(table, ".csv").decode().splitlines()
    assert lines == ["'=a", "'=1+1", "'@SUM(A1)", "'-2+cmd|x", "-2", "+44 20", "-ve"]


def test_a_row_of_totals_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="last row of study.csv starts with 'Total'"):
        read(tmp_path, f"{CLEAN}Total,1320.5,\n")
