"""Numbers as people write them. Each function takes tidy text, and gives NaN for anything else."""

import numpy as np
import pandas as pd
import pyarrow as pa

MARKS = ".,"
_SYMBOLS = {"%": 100, "$": 1, "€": 1, "£": 1, "¥": 1}
_DATE = r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d.*)?"


def read_numbers(text: pd.Series, mark: str) -> np.ndarray:
    """With `mark` before the decimals. A symbol that every number carries is dropped."""
    text, divisor = text.str.replace("−", "-"), 1
    has_digit = text.str.contains("[0-9]")
    for symbol, worth in _SYMBOLS.items():
        if text[has_digit].str.contains(symbol, regex=False).all():
            text, divisor = text.str.replace(symbol, "").str.strip(), worth
    group = f"[{MARKS.replace(mark, '')} '’]"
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


def read_dates(text: pd.Series) -> np.ndarray:
    """Dates with the year first, in seconds since 1970, as `fit` counts a frame's dates."""
    written = text.where(text.str.fullmatch(_DATE)).str.replace("/", "-")
    dates = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)


def mixes_date_scales(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether one looks like `read_dates`' seconds, and the other like a spreadsheet's days."""

    def seconds(values: np.ndarray) -> bool:
        far = abs(values) > 1e8  # over three years from 1970, and longer than most durations
        return bool(far.any() and np.all((far | (values % 86_400 == 0)) & (abs(values) < 5e9)))

    def days(values: np.ndarray) -> bool:
        return bool(len(values) and np.all((values > 5_000) & (values < 80_000)))

    pair = [values[abs(values) > 0] for values in (one, other)]
    return any(seconds(a) and days(b) for a, b in (pair, pair[::-1]))


def marks_shown(text: pd.Series) -> set[str]:
    """The decimal marks that some value needs in order to be a number at all."""
    marked = text[text.str.contains("[.,]")]
    point, comma = (~np.isnan(read_numbers(marked, mark)) for mark in MARKS)
    return {
        mark for mark, only in zip(MARKS, (point > comma, comma > point), strict=True) if only.any()
    }
