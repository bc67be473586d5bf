"""What a sheet's columns mean: numbers, dates or labels. What is ambiguous is refused."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from fwpolicy.io.tables.labels import check_scale, says_yes_or_no
from fwpolicy.io.tables.numbers import Notation, read_numbers, read_plain
from fwpolicy.io.tables.sheet import UNCALCULATED, Sheet, tidy
from fwpolicy.study.dates import read_dates
from fwpolicy.study.table import as_numbers, label
from fwpolicy.study.words import YES_NO, all_truths, missing_words, read_truths, unify

_MANY = 20
_TEXT = "string[pyarrow]"
_CORRECT = "Correct it, or name it with --missing if it stands for no value."
_NEVER_SAVED = (
    "a formula has no saved value. Recalculate the workbook in a spreadsheet, and save it."
)
_LIKE_A_NUMBER = r"[-+<>≤≥~($€£]* ?[0-9]"
_ERROR = r"(?:#[A-Z/0_]{3,}[!?]|###+|#GETTING_DATA|Err:[0-9]{3})"
_LIKE_A_DATE = r"[0-9]{1,2}[-/. ](?:[0-9]{1,2}|[A-Za-z]{3,9})[-/. ][0-9]{2,4}(?: .*)?"


@dataclass(frozen=True)
class _Distinct:
    """A column's distinct values, without the missing ones, whose rows have the code −1."""

    codes: np.ndarray
    text: pd.Series
    stored: np.ndarray
    """The value where the file stores it as a number, and NaN where it is text."""
    named: list[str | None]
    """The label that the file gives the value."""

    @property
    def words(self) -> list[str]:
        return [name or text for name, text in zip(self.named, self.text.tolist(), strict=True)]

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

    def numbers(self, name: str, covariate: bool = False) -> np.ndarray:
        """NaN is missing, yes is 1 and no is 0. A covariate may be dates, and keeps its codes."""
        if (plain := self._plain(name, or_dates=covariate)) is not None:
            return plain
        column = self._distinct(name)
        if not covariate and says_yes_or_no(column.stored, column.named):
            words = pd.Series(column.words, dtype=_TEXT)
            blank = np.full(len(words), np.nan)
            column = replace(column, text=words, stored=blank, named=[None] * len(words))
        return self._all_read(name, column, self._parse(name, column, or_dates=covariate))

    def labels(self, name: str, known: Sequence[str] = ()) -> pd.Categorical:
        """Categories, spelt as in `known` where they match."""
        return self._labels(name, self._distinct(name, known), known)

    def identifiers(self, name: str) -> np.ndarray:
        """Text in which case and leading zeros matter."""
        column = self._distinct(name)
        return column.by_row(column.text.to_numpy(object), None)

    def either(self, name: str) -> np.ndarray | pd.Categorical:
        """Numbers, dates or categories. A stray word among numbers is an error, not a category."""
        if (plain := self._plain(name, or_dates=True)) is not None:
            return plain
        column = self._distinct(name)
        words = set(column.text.str.lower().tolist())
        if not words:
            warnings.warn(f"Column {name!r} has no values.", stacklevel=2)
        declared = isinstance(self.sheet.column(name).dtype, pd.CategoricalDtype)
        if declared or (words and (words <= YES_NO.keys() or all(column.named))):
            return self._labels(name, column)
        parsed = self._parse(name, column, or_dates=True)
        read = ~np.isnan(parsed)
        if all_truths(words) or read.sum() > _MANY or _mostly(column, read):
            return self._all_read(name, column, parsed, " If it is a category, use --categorical.")
        self._check_labels(name, column)
        return self._labels(name, column)

    def value_labels(self, name: str) -> dict[str, str]:
        """The labels that a statistics package gave the column's codes."""
        given = self.sheet.value_labels.get(self.sheet.column(name).name, {})
        return {tidy(label(code)): tidy(word) for code, word in given.items() if tidy(word)}

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.sheet, self.decimal, self.missing)

    def _plain(self, name: str, or_dates: bool) -> np.ndarray | None:
        """The usual column of a large file: bare numbers and gaps, which need no interpreting."""
        cells, numbers = self.sheet.column(name), None
        if self.value_labels(name):
            return None
        if cells.dtype.kind == "M" and or_dates and not self.missing:
            return as_numbers(cells, name).astype("datetime64[s]")
        if cells.dtype.kind in "iuf":
            numbers = cells.to_numpy(float, na_value=np.nan)
        elif isinstance(cells.dtype, pd.StringDtype) and self._notation.usual_mark:
            absent = cells.str.lower().isin(missing_words((), self.missing))
            numbers = read_plain(cells.mask(absent), self._notation.usual_mark)
        if numbers is None or np.isinf(numbers).any():
            return None
        numbers = np.where(np.isin(numbers, self._notation.missing_codes), np.nan, numbers)
        return None if np.isnan(numbers).all() else numbers

    def _distinct(self, name: str, known: Sequence[str] = ()) -> _Distinct:
        codes, distinct = pd.factorize(self.sheet.column(name))
        values = distinct.tolist()
        texts = [tidy(label(value)) for value in values]
        text, named = pd.Series(texts, dtype=_TEXT), list(map(self.value_labels(name).get, texts))
        stored = np.array([v if isinstance(v, int | float) else np.nan for v in values], float)
        words = missing_words(texts, self.missing)
        absent = (
            text.str.lower().isin(words).to_numpy(bool)
            | np.array([bool(word and word.lower() in words) for word in named], bool)
            | self._notation.is_missing_code(name, text, stored)
        )
        kept = ~absent | text.isin(known).to_numpy(bool)
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        column = _Distinct(renumbered[codes], text[kept], stored[kept], [*compress(named, kept)])
        errors = column.text.str.fullmatch(_ERROR).to_numpy(bool)
        if (column.text == UNCALCULATED).any():
            errors = (column.text == UNCALCULATED).to_numpy(bool)
            self._refuse(name, column, errors, _NEVER_SAVED)
        self._refuse(name, column, errors, "{!r} is a spreadsheet's error. " + _CORRECT)
        return column

    def _parse(self, name: str, column: _Distinct, or_dates: bool) -> np.ndarray:
        written = np.isnan(column.stored)
        text, numbers = column.text[written], column.stored.copy()
        if len(text):
            numbers[written] = read_numbers(text, self._notation.mark(name, text))
        if or_dates and not _mostly(column, ~np.isnan(numbers)):
            dates = read_dates(column.text, f"{self.sheet.source}, column {name!r}")
            if _mostly(column, ~np.isnat(dates)) or (~np.isnat(dates)).sum() > _MANY:
                return dates
        return numbers

    def _all_read(
        self, name: str, column: _Distinct, parsed: np.ndarray, advice: str = ""
    ) -> np.ndarray:
        dates = parsed.dtype.kind == "M"
        parsed = parsed if dates else read_truths(column.text, parsed)
        fault = f"{{!r}} is not a {'date' if dates else 'number'}. {_CORRECT}{advice}"
        self._refuse(name, column, ~np.isfinite(parsed), fault)
        if any(column.named) and not dates:
            check_scale(f"{self.sheet.source}, column {name!r}", parsed, column.named, advice)
        return column.by_row(parsed, None)

    def _refuse(self, name: str, column: _Distinct, faulty: np.ndarray, fault: str) -> None:
        if faulty.any():
            rows = column.by_row(faulty, False)
            word = column.text.iloc[column.codes[rows.argmax()]]
            raise ValueError(f"{self.sheet.locate(name, rows)}: {fault.format(word)}")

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
        words, codes = column.words, column.text.tolist()
        if not {*map(str.lower, words)} & {*map(str.lower, known)} and {*codes} & {*known}:
            words = codes  # They were learned from a file without the labels.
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
