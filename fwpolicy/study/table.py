"""Read columns from an array, a sparse matrix, records, or a pandas, Polars or Arrow table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Float, Int

from fwpolicy.study.dates import read_dates
from fwpolicy.study.words import missing_words, read_truths

_MOST_SPARSE_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Table:
    """Columns by name. An array's columns are called x1, x2, … and matched by position."""

    columns: dict[str, Any]
    rows: int
    named: bool


def as_table(X: Any) -> Table:
    X = _as_frame_or_array(X)
    if hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise ValueError(f"X has more than one column named {repeated[0]!r}.")
        return Table({str(name): X[name] for name in X.columns}, len(X), named=True)
    array = as_values(X)
    if array.ndim != 2:
        raise ValueError(
            "X must be a data frame or a two-dimensional array (rows, columns), "
            f"not a {type(X).__name__} of shape {array.shape}."
        )
    return Table({f"x{i + 1}": array[:, i] for i in range(array.shape[1])}, len(array), named=False)


def _as_frame_or_array(X: Any) -> Any:
    if type(X).__name__ == "LazyFrame":
        raise ValueError("X is a lazy frame: call .collect() on it first.")
    if isinstance(X, pd.Series) and X.index.inferred_type == "string":
        return pd.DataFrame([X.tolist()], columns=X.index)
    if isinstance(X, Mapping):
        return pd.DataFrame(dict(X) if any(np.ndim(value) for value in X.values()) else [dict(X)])
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return pd.DataFrame(map(dict, X))
    if hasattr(X, "__arrow_c_stream__") and not hasattr(X, "to_numpy"):
        return pa.table(X).to_pandas()
    if hasattr(X, "toarray"):
        if np.prod(X.shape, dtype=float) > _MOST_SPARSE_CELLS:
            raise ValueError(
                f"X has the shape {X.shape}, and the limit is {_MOST_SPARSE_CELLS:,} cells, "
                "counting its zeros."
            )
        return X.toarray(order="F")
    return X


def as_values(column: Any) -> np.ndarray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        column = column.to_pandas()
    if isinstance(getattr(column, "dtype", None), pd.CategoricalDtype) and column.isna().any():
        column = column.astype(object)  # A gap would turn whole-number codes into floats.
    if hasattr(column, "to_numpy"):
        return np.asarray(column.to_numpy())
    if np.ma.is_masked(column):
        return np.where(column.mask, np.array(None), column.data)
    # Lists may mix words and numbers, which NumPy would otherwise turn into words.
    return np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)


def label(value: Any) -> str:
    """One spelling for a category, so that 1, 1.0 and "1" are the same level."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def as_levels(column: Any) -> tuple[Int[np.ndarray, " rows"], list[str]]:
    """Codes into the column's distinct labels, with −1 where a value is missing."""
    codes, distinct = pd.factorize(as_values(column))
    merged, labels = pd.factorize(np.array([label(value) for value in distinct], dtype=object))
    return np.append(merged, -1)[codes], list(labels)


class _Parsed(NamedTuple):
    numbers: Float[np.ndarray, " rows"]
    words: np.ndarray
    """The values that are neither numbers nor missing."""
    dates: bool = False


def _parse(values: np.ndarray, name: str) -> _Parsed:
    if values.dtype.kind in "biuf":
        return _Parsed(values.astype(np.float64), values[:0])
    if values.dtype.kind in "mM":
        seconds = values.astype(f"{values.dtype.kind}8[s]").astype(np.float64)
        numbers = np.where(np.isnat(values), np.nan, seconds)
        return _Parsed(numbers, values[:0], dates=values.dtype.kind == "M")
    codes, distinct = pd.factorize(values)
    parsed = _parse_objects(distinct, name)
    numbers = np.append(parsed.numbers, np.nan)[codes]
    return _Parsed(numbers, values[np.isnan(numbers) & (codes >= 0)], parsed.dates)


def _parse_objects(distinct: np.ndarray, name: str) -> _Parsed:
    kind = pd.api.types.infer_dtype(distinct)
    if kind == "period":
        return _parse(pd.PeriodIndex(distinct).to_timestamp().to_numpy(), name)
    if kind in ("datetime64", "datetime", "date"):
        return _parse(pd.to_datetime(distinct, utc=True).tz_localize(None).to_numpy(), name)
    numbers = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce").to_numpy(float)
    if np.isnan(numbers).all():
        dates = read_dates(pd.Series(_texts(distinct), dtype="string[pyarrow]"), name)
        if not np.isnat(dates).all():
            return _parse(dates, name)
    return _Parsed(numbers, distinct[:0])


def _texts(values: np.ndarray) -> list[str]:
    return [str(value).strip() for value in values]


def _say_missing(words: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(words)
    texts = [text.lower() for text in _texts(distinct)]
    absent = missing_words(texts, ())
    return np.array([text in absent for text in texts], dtype=bool)[codes]


def holds_dates(column: Any) -> bool:
    """Whether `as_numbers` gives this column as seconds since 1970."""
    values = as_values(column)
    return values.dtype.kind not in "biuf" and _parse(values, "A column").dates


def as_numbers(column: Any, name: str) -> Float[np.ndarray, " rows"]:
    """A column as float64. Yes and no are 1 and 0, and a missing value, such as "NA", is NaN."""
    values = as_values(column)
    numbers, words, _ = _parse(values, name)
    if len(words):
        codes, distinct = pd.factorize(values)
        stated = ~_say_missing(distinct)
        read = np.full(len(distinct), np.nan)
        read[codes[codes >= 0]] = numbers[codes >= 0]
        read[stated] = read_truths(_texts(distinct[stated]), read[stated])
        for word in distinct[stated & np.isnan(read)]:
            raise ValueError(f"{name} must hold numbers, but it holds {str(word)!r}.")
        numbers = np.append(read, np.nan)[codes]
    if np.isinf(numbers).any():
        row = np.flatnonzero(np.isinf(numbers))[0]
        raise ValueError(f"{name} has an infinite value, at position {row}.")
    return numbers


def holds_categories(column: Any, name: str) -> bool:
    """Whether a covariate is a category. Numbers with a stray word are refused, not guessed."""
    kind = str(getattr(column, "dtype", "")).lower()
    if kind.startswith(("categor", "enum", "dictionary")):
        return True
    numbers, words, dates = _parse(as_values(column), name)
    words = words[~_say_missing(words)] if dates else words
    if not len(words):
        return False
    numbers = numbers[~np.isnan(numbers)]
    distinct = len(np.unique(numbers))
    stray = len(numbers) * (1.0 if distinct > 20 else 0.1 if distinct > 4 else 0.01)
    if len(words) <= max(stray, len(numbers) >= 10):
        raise ValueError(
            f"{name} holds {'dates' if dates else 'numbers'}, but also {str(words[0])!r} "
            f"({len(words)} such values). Correct those or mark them as missing; if it really is a "
            "category, give it a categorical type."
        )
    return True
