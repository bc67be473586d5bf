import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fwpolicy.io.tables import Values, encode_table, read_sheet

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
        'id weight site\n01 70.5 "Zürich"\n02 NA Leeds \n03 1250 Leeds\n',
        CLEAN.replace(",", " "),
        "  id  weight    site\n  01    70.5  Zürich\n  02       .   Leeds\n  03    1250   Leeds\n",
        "id  weight  site\n01  70.5    Zürich\n02          Leeds\n\n03  1250    Leeds\n",
        '"id" "weight" "site"\n"1" 01 70.5 "Zürich"\n"2" 02 NA "Leeds"\n"3" 03 1250 "Leeds"\n',
        '"id", "weight", "site"\n"01", 70.5, "Zürich"\n"02", , "Leeds"\n"03", 1250, "Leeds"\n',
        CLEAN.replace("id,", '"first\nnote",id,').replace("\n0", '\n"a, b\n\nc",0'),
        f"sep=;\n{CLEAN.replace(',', ';')}",
    ],
)
def test_text_as_people_save_it_is_the_clean_table(tmp_path, text):
    assert_is_the_table(read(tmp_path, text))


@pytest.mark.parametrize(
    "notes",
    [['"dizzy', "none", 'scar of 2"'], ['"', '"', "a"], ['"Big" toe', "b", "c"], ["a", "b", '"c']],
)
@pytest.mark.parametrize("first", [False, True])
def test_a_quotation_mark_in_a_plain_tsv_is_a_character(tmp_path, notes, first):
    rows = zip(CLEAN.replace(",", "\t").splitlines(), ["note", *notes], strict=True)
    text = "\n".join("\t".join(row[::-1] if first else row) for row in rows)
    sheet = read(tmp_path, text, "study.tsv")
    assert_is_the_table(sheet)
    assert list(sheet.column("note")) == notes


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text('ab "\n,\t', max_size=4), min_size=3, max_size=3), st.sampled_from(",;\t"))
def test_properly_quoted_text_is_read_back(tmp_path_factory, notes, delimiter):
    text = TABLE.assign(note=notes, more=1).to_csv(index=False, sep=delimiter)
    assert list(read(tmp_path_factory.mktemp("quoted"), text).column("note")) == notes


def test_a_header_may_hold_a_line_break(tmp_path):
    (path := tmp_path / "a.csv").write_text('Title\n"body\nweight","age\n(years)"\n70,x\n')
    with pytest.raises(ValueError, match="line 5: 'x'"):
        Values(read_sheet(path, ["body weight", "age (years)"])).numbers("age (years)")


def test_aligned_columns_may_hold_spaces(tmp_path):
    text = "   weight       site\n0    70.5   New York\n1    80.0      Leeds\n"
    assert list(read(tmp_path, text, "a.txt").column("site")) == ["New York", "Leeds"]


def test_parquet_keeps_numbers_that_were_declared_a_category(tmp_path):
    pd.DataFrame({"site": pd.Categorical([3, None, 10])}).to_parquet(tmp_path / "a.parquet")
    assert set(Values(read_sheet(tmp_path / "a.parquet")).either("site").categories) == {"3", "10"}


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
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        ("a.dta.gz", gzip.compress(CLEAN.encode(), mtime=0), "Unpack a.dta.gz"),
        ("a.xlsx", CLEAN, "not an Excel workbook"),
        ("a.parquet", CLEAN, "not a Parquet file"),
        ("a.numbers", CLEAN, "Save it as"),
        *(
            (f"a.{kind}", CLEAN, "damaged")
            for kind in ("sav", "dta", "xpt", "sas7bdat", "rds", "xls")
        ),
        ("a.csv", 'weight,site,note\n1,a,"dizzy\n2,b,no\n3,c,scar of 2"\n', "runs on to line 4"),
        ("a.csv", 'weight,note,site\n1,"dizzy,a\n3,2","b,c"\n', "line 2 has a stray quote"),
        ("a.txt", "weight site\n1 a\n2\n", "line 3 has 1 cells"),
        ("a.txt", "weight site\n1 a\n2 b c\n", "line 3 has 3 cells"),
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
