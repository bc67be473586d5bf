"""Tell a table's people from its ruled lines and its totals."""

import numpy as np
import pandas as pd
from jaxtyping import Bool

from fwpolicy.cli.console import note
from fwpolicy.io.tables import Sheet
from fwpolicy.study.encoding import Category, Encoder

_TOTAL = r"(?:grand |sub-? ?)?(?:totals?|sum|mean|average|median)(?: ?[:(].*)?"
_RULED = r"[-–—=_*. ]*"
_FOOT = 5


def find_people(sheet: Sheet, encoder: Encoder) -> np.ndarray:
    categories = [column for column in encoder.columns if isinstance(column, Category)]
    others = find_non_people(sheet.cells, {x for c in categories for x in c.levels if x})
    if others.any():
        where = sheet.locate(sheet.names[0], others)
        note(f"{where} is a total or has no value. It is no person, and gets control.")
    return ~others


def find_non_people(cells: pd.DataFrame, levels: set[str]) -> Bool[np.ndarray, " rows"]:
    """Rows of nothing but dashes, and rows that open with a word such as "Total".

    Such a word may also be a category, as in a total hip replacement. So it must be none of the
    policy's `levels`, and must be at the table's foot and nowhere else in its column.
    """
    empty, totals = np.ones(len(cells), dtype=bool), np.zeros(len(cells), dtype=bool)
    for _, column in cells.items():
        rows = np.flatnonzero(empty)
        if not len(rows):
            break
        text = _words(column.iloc[rows])
        empty[rows] = text.str.fullmatch(_RULED).to_numpy(bool)
        opening = text[rows >= len(cells) - _FOOT]
        found = set(opening[opening.str.fullmatch(_TOTAL)]) - {word.lower() for word in levels}
        for word in found:
            written = (_words(column) == word).to_numpy(bool)
            totals |= written & (written.sum() == 1)
    # In a table of one column, an empty cell is a person's missing value.
    return totals | (empty & (cells.shape[1] > 1))


def _words(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip().str.lower()
