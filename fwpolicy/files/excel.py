"""Excel workbooks."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from numbers import Number
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from fwpolicy.files.grid import TOP_ROWS, Row, find_header, gather
from fwpolicy.files.sheet import Sheet, check_size

_MOST_ROWS, _MOST_COLUMNS = 1_048_575, 16_384
_EXACT_DIGITS = 15
_PADDED = re.compile("00+")


def read_excel(path: Path, expected: Collection[str], title: str | None) -> Sheet:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path.name, size=sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            # These are about styles and extensions, which are not read.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                worksheet, above = _choose(path.name, book.worksheets, expected, title)
                with closing(_rows(worksheet)) as rows:
                    numbered = islice(enumerate(rows, start=1), above, None)
                    return Sheet(path.name, gather(path.name, numbered, text=False))
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise ValueError(
            f"{path.name} is damaged, has a password, or is not an Excel workbook ({error})."
        ) from error


def _choose(
    source: str, worksheets: list[Any], expected: Collection[str], title: str | None
) -> tuple[Any, int]:
    """The worksheet that holds the expected columns, and how many rows are above its header."""
    named = [sheet for sheet in worksheets if title in (None, sheet.title)]
    if not named:
        titles = [sheet.title for sheet in worksheets]
        raise ValueError(f"{source} has no sheet {title!r}. Its sheets are {titles}.")
    headers = {sheet: find_header(islice(_rows(sheet), TOP_ROWS), expected) for sheet in named}
    best = max(named, key=lambda sheet: headers[sheet][0])
    rivals = [sheet.title for sheet in named if headers[sheet][0][0] == headers[best][0][0] > 0]
    if len(rivals) > 1:
        raise ValueError(f"The sheets {rivals} of {source} have these columns. Pick with --sheet.")
    return best, headers[best][1]


def _rows(worksheet: Any) -> Any:
    worksheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    return ([_shown(cell) for cell in row] for row in worksheet.iter_rows())


def _shown(cell: Any) -> Any:
    """A cell's value, with the leading zeros that its format gives an identifier."""
    if type(cell.value) is int and _PADDED.fullmatch(cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def encode_excel(table: pd.DataFrame) -> bytes:
    if len(table) > _MOST_ROWS or len(table.columns) > _MOST_COLUMNS:
        raise ValueError(f"Excel cannot hold a table of shape {table.shape}. Write CSV or Parquet.")
    book = openpyxl.Workbook(write_only=True)
    worksheet = book.create_sheet()
    cells = table.astype(object).where(table.notna(), None)
    rows: Iterator[Row] = chain([table.columns], cells.itertuples(index=False, name=None))
    for row in rows:
        worksheet.append([_cell(worksheet, value) for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _cell(worksheet: Any, value: Any) -> Any:
    """Whatever Excel would run, round or refuse is stored as text."""
    rounded = isinstance(value, int) and abs(value) >= 10**_EXACT_DIGITS
    zoned = isinstance(value, datetime | time) and value.tzinfo is not None
    if isinstance(value, Number | date | time | timedelta | None) and not (rounded or zoned):
        return value
    cell = WriteOnlyCell(worksheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
    cell.data_type = "s"
    return cell
