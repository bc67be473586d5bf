import re
import zipfile

import numpy as np
import openpyxl
import pytest

from fwpolicy.io.tables import Values, read_sheet


def xlsx(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path := path / "study.xlsx")
    return path


def rewritten(path, old, new):
    """The workbook as another program would have saved it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert any(re.search(old, xml) for xml in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, re.sub(old, new, xml))
    return path


def ods(path, *rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := path / "study.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def cell(text, more=""):
    start = f'<table:table-cell office:value-type="string" {more}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def read(path, **options):
    return Values(read_sheet(path, ["site", "x"]), **options)


def test_a_merged_cell_stands_in_all_of_its_rows_and_adds_no_person(tmp_path):
    rows = [["Title"], ["site", "x"], [], ["A", 1], [None, 2], ["B", 3], [None, 4], [], [None, 5]]
    values = read(xlsx(tmp_path, rows, ["A1:B1", "A2:A3", "B2:B3", "A4:A5", "A6:A8"]))
    assert list(values.identifiers("site")) == ["A", "A", "B", "B", None]
    assert list(values.numbers("x")) == [1, 2, 3, 4, 5]


def test_a_cell_merged_across_columns_stands_in_each(tmp_path):
    path = xlsx(tmp_path, [["site", "x"], [7], [1, 2]], ["A2:B2"])
    assert list(read(path).numbers("x")) == [7, 2]


def test_a_span_that_runs_too_far_hides_no_later_value(tmp_path):
    span, gap = 'table:number-rows-spanned="5"', "<table:table-cell/>"
    sites = [cell("site"), cell("A", span), gap, cell("B", span), gap, cell("C")]
    path = ods(tmp_path, *([site, cell("x")] for site in sites))
    assert list(read(path).labels("site")) == list("AABBC")


def test_opendocument_has_merged_cells_and_formulas_too(tmp_path):
    blanks = '<table:table-cell table:number-columns-repeated="2"/>'
    path = ods(
        tmp_path,
        [blanks, cell("site"), cell("x")],
        [
            blanks,
            cell("A", 'table:number-rows-spanned="2" table:number-columns-spanned="0"'),
            cell(1),
        ],
        [blanks, "<table:covered-table-cell/>", cell(2)],
        [blanks, cell("B"), '<table:table-cell table:formula="of:=1+2"/>'],
    )
    assert list(read(path).labels("site")) == ["A", "A", "B"]
    with pytest.raises(ValueError, match="row 4: a formula has no saved value"):
        read(path).numbers("x")


FORMULA = [["site", "x"], ["A", 1], ["B", "=B2+1"]]
SAVED = r'<c r="B3"><f>B2\+1</f><v ?(/>|></v>)</c>'


@pytest.mark.parametrize("saved", ["><f>1</f><v/>", ' t="str"><f>1</f>', "><f>1</f><v>0</v>"])
def test_a_formula_that_was_never_calculated_is_refused_where_it_is_used(tmp_path, saved):
    values = read(rewritten(xlsx(tmp_path, FORMULA), SAVED, f'<c r="B3"{saved}</c>'))
    assert list(values.either("site")) == ["A", "B"]
    with pytest.raises(ValueError, match="row 3: a formula has no saved value"):
        values.either("x")


@pytest.mark.parametrize(
    ("saved", "value"),
    [("><f>1</f><v>2</v>", 2), ("><f>1</f><v>0</v>", 0), (' t="str"><f>1</f><v></v>', np.nan)],
)
def test_a_calculated_formula_is_its_value(tmp_path, saved, value):
    path = rewritten(xlsx(tmp_path, FORMULA), SAVED, f'<c r="B3"{saved}</c>')
    values = read(rewritten(path, 'fullCalcOnLoad="1"', ""))
    np.testing.assert_array_equal(values.numbers("x"), [1, value])


def test_an_error_cell_is_missing_only_if_it_says_so_or_the_user_does(tmp_path):
    path = xlsx(tmp_path, [["site", "x"], ["A", 1], ["A", "#N/A"], ["B", "#DIV/0!"]])
    with pytest.raises(ValueError, match="row 4: '#DIV/0!' is a spreadsheet's error"):
        read(path).numbers("x")
    found = read(path, missing=["#DIV/0!"]).numbers("x")
    np.testing.assert_array_equal(found, [1, np.nan, np.nan])
