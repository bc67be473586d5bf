"""What a workbook says about its cells that calamine does not pass on.

Each function mends `rows` in place. Few workbooks need that, so it first searches their bytes.
"""

import re
import warnings
import zipfile
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from fwpolicy.io.tables.grid import TOP_ROWS
from fwpolicy.io.tables.sheet import UNCALCULATED

Merge = tuple[tuple[int, int], tuple[int, int]]

# A formula that gave "" also has an empty value, but its cell has the type "str".
_FORMULA = rb"\s*<X?f\b(?:[^>]*/>|[^<]*</X?f>)\s*"
_NO_VALUE = rb'<X?c (?:[^>]*>F</X?c>|(?![^>]*t="str")[^>]*>F<X?v(?:\s*/>|></))'
_NO_VALUE = _NO_VALUE.replace(b"F", _FORMULA).replace(b"X?", rb"(?:\w+:)?")
_TOP = 2 * TOP_ROWS
"""The rows that show a column's format."""
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def xlsx_markup(path: Path, title: str, rows: list[list[Any]]) -> None:
    """Mark formulas with no saved value, and keep the zeros that a format gives an identifier."""
    # Programs that cannot calculate save no value, or else 0 and a request to recalculate.
    empty = _holds(path, "worksheets/", rb"f[ >]", _NO_VALUE)
    stale = _holds(path, "workbook.xml", rb'fullCalcOnLoad="(1|true)"')
    zeros = stale and _holds(path, "worksheets/", rb"</f><v>0</v>")
    if not (empty or zeros or _holds(path, "styles.xml", rb'formatCode="00+"')):
        return
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about unread styles
        closing(load_workbook(path, read_only=True)) as book,
    ):
        book[title].reset_dimensions()  # Some programs record a wrong size.
        formulas, digits = {}, {}
        for i, cells in enumerate(book[title].iter_rows(max_row=None if empty or zeros else _TOP)):
            for j, cell in enumerate(cells):
                if cell.data_type == "f" and i < len(rows) and j < len(rows[i]):
                    formulas[i, j] = rows[i][j]
                elif type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
                    digits[j] = len(cell.number_format)
    for row, (j, width) in product(rows, digits.items()):
        row[j] = str(row[j]).zfill(width) if type(row[j]) is int else row[j]
    never_calculated = zeros and not any(formulas.values())
    for (i, j), value in formulas.items():
        if never_calculated or (empty and value is None):
            _mark(rows, i, j)


def ods_markup(path: Path, title: str, rows: list[list[Any]]) -> list[Merge]:
    """Mark formulas with no saved value, and find the merged cells."""
    if not _holds(path, "content.xml", rb"-spanned=|:formula="):
        return []
    with zipfile.ZipFile(path) as archive:
        tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_TABLE}table")
    table = next(each for each in tables if each.get(f"{_TABLE}name") == title)
    merges, i = [], 0
    for row in table.iter(f"{_TABLE}table-row"):
        j = 0
        for cell in row:
            if f"{_TABLE}formula" in cell.attrib and not (_VALUE_TYPE in cell.attrib or len(cell)):
                _mark(rows, i, j)
            corner = (i + _count(cell, "rows-spanned") - 1, j + _count(cell, "columns-spanned") - 1)
            merges += [((i, j), corner)] * (corner != (i, j))
            j += _count(cell, "columns-repeated")
        i += _count(row, "rows-repeated")
    return merges


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)


def _mark(rows: list[list[Any]], i: int, j: int) -> None:
    if i < len(rows) and j < len(rows[i]):  # Any other has no header, or no person.
        rows[i][j] = UNCALCULATED


def _holds(path: Path, part: str, *patterns: bytes) -> bool:
    """Whether a part of the workbook has all of the patterns. Put the cheapest first."""
    with zipfile.ZipFile(path) as archive:
        parts = (archive.read(name) for name in archive.namelist() if part in name)
        return any(all(re.search(pattern, xml) for pattern in patterns) for xml in parts)
