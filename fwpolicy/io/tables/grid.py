"""From rows of cells, with titles above and blanks among them, to a table."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from fwpolicy.io.tables.sheet import check_size, name_key

TOP_ROWS = 100
CHUNK_CELLS = 1_000_000

Row = Sequence[Any]


class RaggedError(ValueError):
    """A line of text does not split into the header's columns."""


def find_header(top: Iterable[Row], expected: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the best of the top rows would do as the header, and its position.

    The header is the first row with the most `expected` names; failing any, the first fullest one.
    """
    keys = {name_key(name) for name in expected}
    filled = ([name_key(str(cell)) for cell in row if not blank(cell)] for row in top)
    merits = [(len(keys.intersection(cells)), len(cells)) for cells in filled] or [(0, 0)]
    best = max(range(len(merits)), key=lambda i: merits[i][0] or -1 / (1 + merits[i][1]))
    return merits[best], best


def choose_table(
    source: str, tops: Mapping[str, Iterable[Row]], expected: Collection[str], title: str | None
) -> str:
    """Of a file's tables, given by their top rows, the one that holds the expected columns."""
    merits = {name: find_header(tops[name], expected)[0] for name in tops if title in (None, name)}
    if not merits:
        raise ValueError(f"{source} has no sheet {title!r}. Its sheets are {list(tops)}.")
    best = max(merits, key=merits.__getitem__)
    rivals = [name for name in merits if merits[name][0] == merits[best][0] > 0]
    if len(rivals) > 1:
        raise ValueError(f"The sheets {rivals} of {source} have these columns. Pick with --sheet.")
    return best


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
        if text and (len(row) < named or not all(map(blank, row[len(header) :]))):
            raise RaggedError(
                f"{source}, line {number} has {len(row)} cells, but the header has {named}. Remove "
                "it if it is a note, or put quotes around a value that holds the separator."
            )
        return [*row[: len(header)], *["" if text else None] * (len(header) - len(row))]

    body = ((number, fitted(number, row)) for number, row in rows if not all(map(blank, row)))
    chunks, count = [], 0
    while chunk := dict(islice(body, CHUNK_CELLS // len(header))):
        count += len(chunk)
        check_size(source, count, len(header))
        kind = "string[pyarrow]" if text else object
        chunks.append(pd.DataFrame(list(chunk.values()), list(chunk), dtype=object).astype(kind))
    if not chunks:
        raise ValueError(f"{source} has a header, but no rows.")
    cells = pd.concat(chunks)
    kept = [i for i, name in enumerate(header) if name.strip() or not all(map(blank, cells[i]))]
    return cells[kept].set_axis([header[i] for i in kept], axis=1)


def blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
