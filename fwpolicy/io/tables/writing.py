"""Write a table as CSV, TSV, Excel or Parquet, so that text stays text."""

import csv
import io
import re
from datetime import date, datetime, time, timedelta
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fwpolicy.io.tables.grid import CHUNK_CELLS

_WRITTEN = (".csv", ".tsv", ".xlsx", ".parquet")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_DIGITS = 1_048_575, 16_384, 15
# After +, - or @, a formula can do nothing without a call, a link or a reference to a sheet.
_FORMULA = re.compile(r"\s*(=|[-+@].*[(|!])", re.DOTALL)


def format_of(path: Path) -> str:
    """The extension of a file that is to be written."""
    if path.suffix.lower() not in _WRITTEN:
        raise ValueError(f"Cannot write {path}: its name must end in one of {', '.join(_WRITTEN)}.")
    return path.suffix.lower()


def encode_table(table: pd.DataFrame, suffix: str, delimiter: str = ",") -> bytes:
    if suffix == ".xlsx":
        return _encode_excel(table)
    if suffix == ".parquet":
        return _encode_parquet(table)
    return _encode_delimited(table, "\t" if suffix == ".tsv" else delimiter)


def _encode_delimited(table: pd.DataFrame, delimiter: str) -> bytes:
    """UTF-8, with a byte-order mark only where Excel would otherwise garble the text."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(_as_text, table.columns))
    rows = max(CHUNK_CELLS // len(table.columns), 1)
    for start in range(0, len(table), rows):
        columns = (_cells(column) for _, column in table.iloc[start : start + rows].items())
        writer.writerows(zip(*columns, strict=True))
    written = text.getvalue()
    return written.encode("ascii" if written.isascii() else "utf-8-sig")


def _cells(column: pd.Series) -> list[Any]:
    cells = column.astype(object).where(column.notna(), "").tolist()
    text = isinstance(column.dtype, pd.StringDtype)
    harmless = not column.str.contains("[=(|!]").any() if text else column.dtype.kind in "biuf"
    return cells if harmless else list(map(_as_text, cells))


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _encode_excel(table: pd.DataFrame) -> bytes:
    from openpyxl import Workbook  # Slow to import, and seldom needed.
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def stored(value: Any) -> Any:
        """Whatever Excel would run, round or refuse is stored as text."""
        rounded = isinstance(value, int) and abs(value) >= 10**_EXCEL_DIGITS
        zoned = isinstance(value, datetime | time) and value.tzinfo is not None
        if isinstance(value, Number | date | time | timedelta | None) and not (rounded or zoned):
            return value
        cell = WriteOnlyCell(worksheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
        cell.data_type = "s"
        return cell

    if len(table) > _EXCEL_ROWS or len(table.columns) > _EXCEL_COLUMNS:
        raise ValueError(f"Excel cannot hold a table of shape {table.shape}. Write CSV or Parquet.")
    book = Workbook(write_only=True)
    worksheet = book.create_sheet()
    cells = table.astype(object).where(table.notna(), None)
    for row in chain([table.columns], cells.itertuples(index=False, name=None)):
        worksheet.append([stored(value) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _encode_parquet(table: pd.DataFrame) -> bytes:
    columns = [_one_type(column) for _, column in table.items()]
    file = io.BytesIO()
    pq.write_table(pa.table(columns, names=list(table.columns)), file)
    return file.getvalue()


def _one_type(column: pd.Series) -> pa.Array:
    """A spreadsheet's column may mix numbers and words, and is then kept as text."""
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):
        return pa.array(column.astype("string"))
