"""What a sheet's columns mean: numbers, labels or identifiers. What is ambiguous is refused."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fwpolicy.files.numbers import MARKS, marks_shown, read_dates, read_numbers, read_plain
from fwpolicy.files.sheet import Sheet, tidy
from fwpolicy.files.words import TRUTH, YES_NO, all_truths, missing_words, unify
from fwpolicy.study.table import label

_MANY = 20
_EVIDENCE_CELLS = 20_000
_LIKE_A_NUMBER = r"[-+<>≤≥~($€£]* ?[0-9]"
_LIKE_A_DATE = r"[0-9]{1,2}[-/. ](?:[0-9]{1,2}|[A-Za-z]{3,9})[-/. ][0-9]{2,4}(?: .*)?"


@dataclass(frozen=True)
class _Distinct:
    """A column's distinct values, without the missing ones, whose rows have the code −1."""

    codes: np.ndarray
    text: pd.Series
    stored: np.ndarray
    """The value where the file stores it as a number, and NaN where it is text."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.text) + 1)[1:]

    def by_row(self, values: np.ndarray, missing: object) -> np.ndarray:
        return np.append(values, np.array([missing], dtype=values.dtype))[self.codes]


@dataclass(frozen=True)
class Values:
    """`missing` adds to the usual spellings. `decimal` is found from the file unless given."""

    sheet: Sheet
    decimal: str | None = None
    missing: Sequence[str] = ()
    keep_case: bool = False

    def numbers(self, name: str) -> np.ndarray:
        """NaN is missing, and yes and no are 1 and 0."""
        if (plain := self._plain(name)) is not None:
            return plain
        column = self._distinct(name)
        return self._only_numbers(name, column, self._parse(name, column))

    def labels(self, name: str, known: Sequence[str] = ()) -> pd.Categorical:
        """Categories, spelt as in `known` where they match."""
        return self._labels(name, self._distinct(name, known), known)

    def identifiers(self, name: str) -> np.ndarray:
        """Text in which case and leading zeros matter."""
        column = self._distinct(name)
        return column.by_row(column.text.to_numpy(object), None)

    def either(self, name: str) -> np.ndarray | pd.Categorical:
        """Numbers or categories. Numbers with a stray word are an error, and never a category."""
        if (plain := self._plain(name)) is not None:
            return plain
        column = self._distinct(name)
        words = set(column.text.str.lower().tolist())
        if not words:
            warnings.warn(f"Column {name!r} has no values.", stacklevel=2)
        declared = isinstance(self.sheet.column(name).dtype, pd.CategoricalDtype)
        if declared or (words and words <= YES_NO.keys()):
            return self._labels(name, column)
        numbers = self._parse(name, column)
        read = ~np.isnan(numbers)
        if all_truths(words) or read.sum() > _MANY or _mostly(column, read):
            return self._only_numbers(
                name, column, numbers, " If it is a category, use --categorical."
            )
        self._check_labels(name, column)
        return self._labels(name, column)

    def _plain(self, name: str) -> np.ndarray | None:
        """The usual column of a large file: bare numbers and gaps, which need no interpreting."""
        cells, numbers = self.sheet.column(name), None
        if cells.dtype.kind in "iuf" and not self.missing:
            numbers = cells.to_numpy(float, na_value=np.nan)
        elif isinstance(cells.dtype, pd.StringDtype) and self._usual_mark:
            absent = cells.str.lower().isin(missing_words((), self.missing))
            numbers = read_plain(cells.mask(absent), self._usual_mark)
        if numbers is None or np.isinf(numbers).any() or np.isnan(numbers).all():
            return None
        return numbers

    def _distinct(self, name: str, known: Sequence[str] = ()) -> _Distinct:
        codes, distinct = pd.factorize(self.sheet.column(name))
        values = distinct.tolist()
        text = pd.Series([tidy(label(value)) for value in values], dtype="string[pyarrow]")
        stored = np.array([v if isinstance(v, int | float) else np.nan for v in values], float)
        absent = text.str.lower().isin(missing_words(text.tolist(), self.missing))
        kept = (~absent | text.isin(known)).to_numpy(bool)
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        return _Distinct(renumbered[codes], text[kept], stored[kept])

    def _parse(self, name: str, column: _Distinct) -> np.ndarray:
        written = np.isnan(column.stored)
        text, numbers = column.text[written], column.stored.copy()
        if not len(text):
            return numbers
        numbers[written] = read_numbers(text, self._mark(name, text))
        if np.isnan(numbers).any():
            dates = read_dates(column.text)
            return dates if _mostly(column, ~np.isnan(dates)) else numbers
        return numbers

    def _mark(self, name: str, text: pd.Series) -> str:
        """The decimal mark: as given, as the column shows it, or as the rest of the file does."""
        if self.decimal:
            return self.decimal
        usual = self.sheet.delimiter != ";" and "," not in self._marks
        if usual and not text.str.contains(",", regex=False).any():
            return "."
        point, comma = (read_numbers(text, mark) for mark in MARKS)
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
    def _usual_mark(self) -> str | None:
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
        return marks_shown(pd.Series(list(text), dtype="string[pyarrow]"))

    def _only_numbers(
        self, name: str, column: _Distinct, numbers: np.ndarray, advice: str = ""
    ) -> np.ndarray:
        unread = np.isnan(numbers)
        if unread.any() and np.isin(numbers[~unread], (0, 1)).all():
            truth = [TRUTH.get(word.lower(), np.nan) for word in column.text]
            numbers = np.where(unread, truth, numbers)
        stray = column.by_row(~np.isfinite(numbers), False)
        if stray.any():
            word = column.text.iloc[column.codes[stray.argmax()]]
            raise ValueError(
                f"{self.sheet.locate(name, stray)}: {word!r} is not a number. Correct it, or name "
                f"it with --missing if it stands for no value.{advice}"
            )
        return column.by_row(numbers, np.nan)

    def _check_labels(self, name: str, column: _Distinct) -> None:
        """Dates and measurements that could not be read would make a useless category."""
        if _mostly(column, column.text.str.fullmatch(_LIKE_A_DATE).to_numpy(bool)):
            kind = "dates. Write them year first, as 2024-01-31"
        elif len(column.text) > _MANY and _mostly(
            column, column.text.str.match(_LIKE_A_NUMBER).to_numpy(bool)
        ):
            kind = "measurements. Leave only the numbers"
        else:
            return
        raise ValueError(
            f"{self.sheet.source}, column {name!r}: values such as {column.text.iloc[0]!r} look "
            f"like {kind}, or use --categorical."
        )

    def _labels(self, name: str, column: _Distinct, known: Sequence[str] = ()) -> pd.Categorical:
        words = column.text.tolist()
        if not self.keep_case:
            counts = pd.Series(column.counts).groupby(words).sum().to_dict() if words else {}
            spelling = unify(counts, known)
            merged = [f"{old!r} as {new!r}" for old, new in spelling.items() if old != new]
            if merged:
                listed = ", ".join(merged[:3]) + ", …" * (len(merged) > 3)
                warnings.warn(f"Column {name!r}: read {listed} (see --keep-case).", stacklevel=3)
            words = [spelling[word] for word in words]
        return pd.Categorical(column.by_row(np.array(words, dtype=object), None))


def _mostly(column: _Distinct, which: np.ndarray) -> bool:
    """Whether these values fill at least half of the rows that have a value."""
    return bool(2 * column.counts[which].sum() >= column.counts.sum())
