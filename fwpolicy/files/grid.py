"""From rows of cells, with titles above and blanks among them, to a table."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from fwpolicy.files.sheet import check_size, name_key

TOP_ROWS = 100
_CHUNK_CELLS = 1_000_000
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")

Row = Sequence[Any]


def find_header(top: Iterable[Row], expected: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the best of the top rows would do as the header, and its position.

    The header is the first row with the most `expected` names; failing any, the first fullest one.
    """
    keys = {name_key(name) for name in expected}
    filled = ([name_key(str(cell)) for cell in row if not _blank(cell)] for row in top)
    merits = [(len(keys.intersection(cells)), len(cells)) for cells in filled] or [(0, 0)]
    best = max(range(len(merits)), key=lambda i: merits[i][0] or -1 / (1 + merits[i][1]))
    return merits[best], best


def gather(source: str, rows: Iterator[tuple[int, Row]], text: bool) -> pd.DataFrame:
    """The table whose header is the first of these numbered rows. Empty rows are left out."""
    header = ["" if cell is None else str(cell) for cell in next(rows, (0, ()))[1]]
    check_size(source, columns=len(header))
    named = max((i + 1 for i, name in enumerate(header) if name.strip()), default=0)
    if not named:
        raise ValueError(f"{source} has no header in its first {TOP_ROWS} rows.")

    def fitted(number: int, row: Row) -> Row:
        if len(row) == len(header):
            return row
        if text and (len(row) < named or not all(map(_blank, row[len(header) :]))):
            raise ValueError(
                f"{source}, line {number} has {len(row)} cells, but the header has {named}. Remove "
                "it if it is a note, or put quotes around a value that holds the separator."
            )
        return [*row[: len(header)], *["" if text else None] * (len(header) - len(row))]

    body = ((number, fitted(number, row)) for number, row in rows if not all(map(_blank, row)))
    chunks, count = [], 0
    while chunk := dict(islice(body, _CHUNK_CELLS // len(header))):
        count += len(chunk)
        check_size(source, count, len(header))
        kind = "string[pyarrow]" if text else object
        chunks.append(pd.DataFrame(list(chunk.values()), list(chunk), dtype=object).astype(kind))
    if not chunks:
        raise ValueError(f"{source} has a header, but no rows.")
    cells = pd.concat(chunks)
    _warn_of_total(source, cells)
    kept = [i for i, name in enumerate(header) if name.strip() or not all(map(_blank, cells[i]))]
    return cells[kept].set_axis([header[i] for i in kept], axis=1)


def _warn_of_total(source: str, cells: pd.DataFrame) -> None:
    position, first = next((i, c) for i, c in enumerate(cells.iloc[-1]) if not _blank(c))
    if name_key(str(first)).rstrip(":") in _TOTALS and (cells[position] == first).sum() == 1:
        warnings.warn(
            f"The last row of {source} starts with {first!r}. Remove it, unless it is a person.",
            stacklevel=3,
        )


def _blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
