"""CSV and TSV, plain or gzipped."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from fwpolicy.files.grid import TOP_ROWS, Row, find_header, gather
from fwpolicy.files.sheet import Sheet

_DELIMITERS = ",;\t|"
_CHUNK_CELLS = 1_000_000
# After +, - or @, a formula can do nothing without a call, a link or a reference to a sheet.
_FORMULA = re.compile(r"\s*(=|[-+@].*[(|!])", re.DOTALL)


def read_delimited(path: Path, expected: Collection[str], encoding: str | None) -> Sheet:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            top = list(islice(file, TOP_ROWS))
            headers = {d: find_header(_split(top, d), expected) for d in _DELIMITERS}
            delimiter = max(headers, key=lambda d: headers[d][0])
            above = headers[delimiter][1]
            rows = _numbered(path.name, chain(top[above:], file), delimiter, above)
            return Sheet(path.name, gather(path.name, rows, text=True), delimiter)
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding: "
            "Excel on Windows often writes cp1252 or utf-16."
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path.name} is damaged, or is not a table ({error}).") from error


def _split(lines: list[str], delimiter: str) -> Iterator[Row]:
    """Each line alone, so that a quote in a title cannot swallow the header."""
    for line in lines:
        row = next(csv.reader([line], delimiter=delimiter), [])
        yield [part for cell in row for part in cell.split('"')]


def _numbered(
    source: str, lines: Iterable[str], delimiter: str, above: int
) -> Iterator[tuple[int, Row]]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    number = above + 1
    try:
        for row in reader:
            yield number, row
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{source}, line {number} has a stray quote ({error}).") from error


def encode_delimited(table: pd.DataFrame, delimiter: str) -> bytes:
    """UTF-8, with a byte-order mark only where Excel would otherwise garble the text."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(_as_text, table.columns))
    rows = max(_CHUNK_CELLS // len(table.columns), 1)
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
