"""Read covariates from an array, a pandas frame or a Polars frame, one column at a time."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int


@dataclass(frozen=True)
class Table:
    """Columns by name. An array's columns are called x1, x2, … and matched by position."""

    columns: dict[str, Any]
    rows: int
    named: bool


def as_table(X: Any) -> Table:
    if isinstance(X, Mapping):
        X = pd.DataFrame(X if any(np.ndim(value) for value in X.values()) else [X])
    if type(X).__name__ == "LazyFrame":
        raise ValueError("X is a lazy frame: call .collect() on it first.")
    if hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise ValueError(f"X has more than one column named {repeated[0]!r}.")
        return Table({str(name): X[name] for name in X.columns}, len(X), named=True)
    array = as_values(X)
    if array.ndim != 2:
        raise ValueError(
            "X must be a data frame or a dense two-dimensional array (rows, columns), "
            f"not a {type(X).__name__} of shape {array.shape}."
        )
    return Table({f"x{i + 1}": array[:, i] for i in range(array.shape[1])}, len(array), named=False)


def as_values(column: Any) -> np.ndarray:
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


def _parse(values: np.ndarray) -> tuple[Float[np.ndarray, " rows"], np.ndarray]:
    """The values as numbers, and those that are neither numbers nor missing."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64), values[:0]
    if pd.api.types.infer_dtype(values) in ("datetime", "date"):
        values = pd.to_datetime(values, utc=True).tz_localize(None).to_numpy()
    if values.dtype.kind in "mM":
        seconds = values.astype(f"{values.dtype.kind}8[s]").astype(np.float64)
        return np.where(np.isnat(values), np.nan, seconds), values[:0]
    codes, distinct = pd.factorize(values)
    parsed = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce").to_numpy(float)
    numbers = np.append(parsed, np.nan)[codes]
    return numbers, values[np.isnan(numbers) & (codes >= 0)]


def holds_dates(column: Any) -> bool:
    """Whether `as_numbers` gives this column as seconds since 1970."""
    return pd.api.types.infer_dtype(as_values(column)) in ("datetime64", "datetime", "date")


def as_numbers(column: Any, name: str) -> Float[np.ndarray, " rows"]:
    """A column as float64, with NaN where a value is missing."""
    numbers, words = _parse(as_values(column))
    if len(words):
        raise ValueError(f"{name} must hold numbers, but it holds {str(words[0])!r}.")
    if np.isinf(numbers).any():
        row = np.flatnonzero(np.isinf(numbers))[0]
        raise ValueError(f"{name} has an infinite value, at position {row}.")
    return numbers


def holds_categories(column: Any, name: str) -> bool:
    """Whether a covariate is a category. Numbers with a stray word are refused, not guessed."""
    if str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum")):
        return True
    numbers, words = _parse(as_values(column))
    if not len(words):
        return False
    numbers = numbers[~np.isnan(numbers)]
    distinct = len(np.unique(numbers))
    stray = len(numbers) * (1.0 if distinct > 20 else 0.1 if distinct > 4 else 0.01)
    if len(words) <= max(stray, len(numbers) >= 10):
        raise ValueError(
            f"{name} holds numbers, but also {str(words[0])!r} ({len(words)} such values). Correct "
            "those or mark them as missing; if it really is a category, give it a categorical type."
        )
    return True
