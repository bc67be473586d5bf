"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CellError, SheetTypeEnum, load_workbook

from fwpolicy.io.tables.grid import TOP_ROWS, blank, choose_table, find_header, gather
from fwpolicy.io.tables.markup import Merge, ods_markup, xlsx_markup
from fwpolicy.io.tables.sheet import Sheet, check_size, decoding


def read_workbook(path: Path, expected: Collection[str], title: str | None) -> Sheet:
    ods, zipped = path.suffix.lower() == ".ods", zipfile.is_zipfile(path)
    kind = f"an {'OpenDocument' if ods else 'Excel'} workbook ({path.suffix}) without a password"
    if zipped:
        with decoding(path.name, kind), zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_size(path.name, size=size)
    with decoding(path.name, kind), load_workbook(path) as book:
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = [title] if title in names else names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=not ods) for name in names}
    tops = {name: _rows(sheet, TOP_ROWS) for name, sheet in sheets.items()}
    title = choose_table(path.name, tops, expected, title)
    rows = _rows(sheets[title])
    merges = [] if ods else sheets[title].merged_cell_ranges
    del sheets
    with decoding(path.name, kind):
        if ods:
            merges = ods_markup(path, title, rows)
        elif zipped:
            xlsx_markup(path, title, rows)
    above = find_header(rows[:TOP_ROWS], expected)[1]
    _spread(rows, merges)
    return Sheet(path.name, gather(path.name, enumerate(rows[above:], above + 1), text=False))


def _rows(sheet: CalamineSheet, count: int | None = None) -> list[list[Any]]:
    rows = sheet.to_python(False, count, preserve_errors=True, empty_as_none=True)
    return [[_value(cell) for cell in row] for row in rows]


def _value(cell: Any) -> Any:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return cell.value if type(cell) is CellError else cell


def _spread(rows: list[list[Any]], merges: list[Merge]) -> None:
    """A merged cell's value stands in its blanks, but makes no person of a row that is empty."""
    filled = [not all(map(blank, row)) for row in rows] if merges else []
    spread = {}
    for (top, left), (bottom, right) in sorted(merges):  # pandas writes spans that overlap.
        lines = [i for i in range(top, min(bottom + 1, len(rows))) if filled[i]]
        for i, j in product(lines, range(left, min(right + 1, len(rows[0]) if rows else 0))):
            spread[i, j] = rows[top][left] if blank(rows[i][j]) else rows[i][j]
    for (i, j), value in spread.items():
        rows[i][j] = value
