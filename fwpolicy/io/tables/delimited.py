"""Text whose columns are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from fwpolicy.io.tables.grid import TOP_ROWS, RaggedError, Row, find_header, gather
from fwpolicy.io.tables.sheet import Sheet

_DELIMITERS = ",;\t| "

Rows = Iterator[tuple[int, Row]]


def read_delimited(path: Path, expected: Collection[str], encoding: str | None) -> Sheet:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            return _read(path.name, file, expected)
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding: "
            "Excel on Windows often writes cp1252 or utf-16."
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path.name} is damaged, or is not a table ({error}).") from error


def _read(source: str, file: TextIO, expected: Collection[str]) -> Sheet:
    top = list(islice(file, TOP_ROWS))
    headers = {d: find_header(_possible_headers(top, d), expected) for d in _DELIMITERS}
    # Names hold spaces too, so spaces separate only where nothing else does as well.
    merits = {
        d: (names, d != " " and cells > 1, cells) for d, ((names, cells), _) in headers.items()
    }
    delimiter = max(merits, key=merits.__getitem__)
    above = headers[delimiter][1]
    top = top[above:]
    try:
        rows = _quoted(source, chain(top, file), delimiter, above, "".join(top[:2]))
        return Sheet(source, gather(source, rows, text=True), delimiter)
    except RaggedError:
        for split in _other_dialects(delimiter, top) if file.seekable() else ():
            file.seek(0)
            with suppress(RaggedError, csv.Error):
                lines = split(islice(file, above, None))
                header = next(lines, [])
                if header and find_header([header], expected)[0][0] >= merits[delimiter][0]:
                    rows = enumerate(chain([header], lines), above + 1)
                    return Sheet(source, gather(source, rows, text=True), delimiter)
        raise


def _other_dialects(delimiter: str, top: list[str]) -> Iterator[Callable[..., Iterator[Row]]]:
    """How else a file may be meant, whose lines do not all have the header's cells."""
    if delimiter == "\t":  # In a plain TSV, a quotation mark is only a character.
        yield partial(csv.reader, delimiter="\t", quoting=csv.QUOTE_NONE)
    if delimiter == " " and "  " not in top[0]:  # Two spaces have an empty cell between them.
        yield partial(csv.reader, delimiter=" ", strict=True)
    if delimiter == " " and any("  " in line.strip() for line in top):
        yield _aligned


def _reader(lines: Iterable[str], delimiter: str, sample: str, strict: bool = False) -> Any:
    spaced = delimiter == " " or f'"{delimiter} "' in sample
    lines = (f"{line.strip()}\n" for line in lines) if delimiter == " " else lines
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=strict)


def _possible_headers(lines: list[str], delimiter: str) -> Iterator[Row]:
    """The record that starts on each line, so that a quote in a title cannot hide the header."""
    for i, line in enumerate(lines):
        try:
            yield next(_reader(lines[i:], delimiter, line), [])
        except csv.Error:
            yield []


def _quoted(source: str, lines: Iterable[str], delimiter: str, above: int, sample: str) -> Rows:
    reader = _reader(lines, delimiter, sample, strict=True)
    number = above + 1
    try:
        for row in reader:
            following = above + reader.line_num + 1
            if following > number + 1 and _swallows_rows(row, delimiter):
                raise csv.Error(f"it runs on to line {following - 1}")
            if number == above + 1 and _has_row_names(sample, delimiter):
                row.insert(0, "")
            yield number, row
            number = following
    except csv.Error as error:
        raise RaggedError(
            f"{source}, line {number} has a stray quote ({error}). Remove the quotation mark, or "
            "double it and put quotes around the value."
        ) from error


def _swallows_rows(row: Row, delimiter: str) -> bool:
    """Whether a quoted value's lines are rows of the table, and not the paragraphs of a note."""
    lines = delimiter.join(cell if "\n" in cell or "\r" in cell else "x" for cell in row)
    cells = [len(line.split(delimiter.strip(" ") or None)) for line in lines.splitlines() if line]
    return len(row) > 1 and 2 * cells.count(len(row)) > max(len(cells), 2)


def _has_row_names(sample: str, delimiter: str) -> bool:
    """R's write.table starts each row with its quoted name, and gives those no heading."""
    lines = sample.splitlines()
    widths = [len(row) for row in _reader(lines, delimiter, sample)]
    quoted = all(line.startswith('"') and not line.endswith(delimiter) for line in lines)
    return delimiter in "\t " and quoted and widths[1:] == [widths[0] + 1]


def _aligned(lines: Iterable[str]) -> Iterator[Row]:
    """Columns that line up may have blank cells, and spaces within a value."""
    text = [line.rstrip() for line in lines]
    table = pd.read_fwf(
        io.StringIO("\n".join(text)),
        header=None,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        infer_nrows=len(text),
    ).fillna("")
    # Only row names go without a heading. Otherwise the gaps are not those between columns.
    return iter(table.to_numpy().tolist() if all(table.iloc[0, 1:]) else [])
