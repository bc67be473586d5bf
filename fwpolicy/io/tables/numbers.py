"""Numbers as people write them. Each function takes tidy text, and gives NaN for anything else."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from fwpolicy.io.tables.sheet import Sheet, tidy

_MARKS = ".,"
_EVIDENCE_CELLS = 20_000
_SYMBOLS = {"%": 100, "$": 1, "€": 1, "£": 1, "¥": 1}


def read_numbers(text: pd.Series, mark: str) -> np.ndarray:
    """With `mark` before the decimals. A symbol that every number carries is dropped."""
    text, divisor = text.str.replace("−", "-"), 1
    has_digit = text.str.contains("[0-9]")
    for symbol, worth in _SYMBOLS.items():
        if text[has_digit].str.contains(symbol, regex=False).all():
            text, divisor = text.str.replace(symbol, "").str.strip(), worth
    group = f"[{_MARKS.replace(mark, '')} '’]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    pattern = f"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    plain = text.where(text.str.fullmatch(pattern), "nan").str.replace(group, "", regex=True)
    return plain.str.replace(mark, ".").to_numpy(object).astype(float) / divisor


def read_plain(text: pd.Series, mark: str) -> np.ndarray | None:
    """Numbers as a program writes them, at a fraction of the cost. None unless all are such."""
    if mark != ".":
        text = text.str.replace(".", "?").str.replace(mark, ".")
    try:
        numbers = pa.array(text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    read = numbers.to_numpy(zero_copy_only=False).copy()
    return read if np.isfinite(read).sum() == text.count() else None


def _marks_shown(text: pd.Series) -> set[str]:
    """The decimal marks that some value needs in order to be a number at all."""
    marked = text[text.str.contains("[.,]")]
    point, comma = (~np.isnan(read_numbers(marked, mark)) for mark in _MARKS)
    return {
        mark
        for mark, only in zip(_MARKS, (point > comma, comma > point), strict=True)
        if only.any()
    }


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers: the decimal mark, and the codes for no value."""

    sheet: Sheet
    decimal: str | None
    missing: Sequence[str]

    def mark(self, name: str, text: pd.Series) -> str:
        """The decimal mark: as given, as the column shows it, or as the rest of the file does."""
        if self.decimal:
            return self.decimal
        usual = self.sheet.delimiter != ";" and "," not in self._marks
        if usual and not text.str.contains(",", regex=False).any():
            return "."
        point, comma = (read_numbers(text, mark) for mark in _MARKS)
        read_by_point, read_by_comma = (int((~np.isnan(each)).sum()) for each in (point, comma))
        if read_by_point != read_by_comma:
            return "." if read_by_point > read_by_comma else ","
        doubtful = text[np.abs(point - comma) > 0]
        if not len(doubtful):
            return "."
        if len(self._marks) == 1:
            return next(iter(self._marks))
        raise ValueError(
            f"{self.sheet.source}, column {name!r}: {doubtful.iloc[0]!r} may hold decimals or "
            "thousands. Give the decimal mark, with --decimal . or --decimal ,"
        )

    @cached_property
    def usual_mark(self) -> str | None:
        """The decimal mark of a column that holds no other, if the file leaves no doubt."""
        if self.decimal:
            return self.decimal
        if len(self._marks) == 1:
            return next(iter(self._marks))
        return None if self._marks or self.sheet.delimiter == ";" else "."

    @cached_property
    def _marks(self) -> set[str]:
        top = self.sheet.cells.head(max(_EVIDENCE_CELLS // len(self.sheet.names), 20))
        text = {tidy(cell) for cell in top.to_numpy(object).ravel() if isinstance(cell, str)}
        return _marks_shown(pd.Series(list(text), dtype="string[pyarrow]"))

    @cached_property
    def missing_codes(self) -> np.ndarray:
        """The `missing` words that are numbers. A file may hold one in single precision."""
        words = [pd.Series([tidy(word)], dtype="string[pyarrow]") for word in self.missing]
        marks = [self.usual_mark or ".", *_MARKS]
        read = [[read_numbers(word, mark)[0] for mark in marks] for word in words]
        codes = np.array([next(filter(np.isfinite, each), np.nan) for each in read], float)
        codes = codes[np.isfinite(codes)]
        return np.append(codes, codes[codes % 1 > 0].astype(np.float32))

    def is_missing_code(self, name: str, text: pd.Series, stored: np.ndarray) -> np.ndarray:
        """However it is spelt: -99 is also -99.0 and -99,00."""
        found, written = np.isin(stored, self.missing_codes), np.isnan(stored)
        if len(self.missing_codes):
            written &= ~text.str.contains("[:/]|[0-9]-").to_numpy(bool)  # Skip dates, for speed.
            text = text[written]
            hits = {mark: np.isin(read_numbers(text, mark), self.missing_codes) for mark in _MARKS}
            agreed = np.array_equal(hits["."], hits[","])
            found[written] = hits["." if agreed else self.mark(name, text)]
        return found
