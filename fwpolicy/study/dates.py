"""Dates as people write them. The column settles whether the day or the month comes first."""

import numpy as np
import pandas as pd

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:letters]: str(number)
    for number, name in enumerate(_NAMES.split(), start=1)
    for letters in range(3, 10)
}
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d(?::?\d\d)?)?"
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[-+:.0-9Z]*)?"
_PART = r"(?:\d\d?|[a-z]{3,9})"
# Only a month's name may touch its neighbours, as in SAS's 31JAN2024.
_GAP = r"(?:[-/., ]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d))"
_ROUGHLY = r"(?:[a-z]+[-/., ]+){0,2}\d{1,4}(?:[-/., ]+\w|[a-z]).*\d.*"
_PARTS = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{4}}|{_PART})(?:st|nd|rd|th)?{_GAP}(?P<second>{_PART})(?:st|nd|rd|th)?{_GAP}"
    rf"(?P<third>\d{{4}}|\d\d?)(?:[ ,:t]+(?P<time>{_TIME}))?$"
)
_ADVICE = "Write dates year first, as 2024-01-31, or declare the column a category."


def read_dates(text: pd.Series, name: str) -> np.ndarray:
    """Distinct text as datetime64 in UTC. NaT is no date, and so is all unless most of it is."""
    dates = np.full(len(text), "NaT", "datetime64[s]")
    iso = text.str.fullmatch(_ISO).to_numpy(bool)
    if iso.any():
        dates[iso] = _convert(text[iso], "ISO8601")
    other = np.isnat(dates) & text.str.lower().str.fullmatch(_ROUGHLY).to_numpy(bool)
    if 2 * (iso | other).sum() < len(text):
        return np.full_like(dates, "NaT")
    if other.any():
        dates[other] = _read_written(text[other], name, dates[~np.isnat(dates)])
    return dates


def _read_written(text: pd.Series, name: str, beside: np.ndarray) -> np.ndarray:
    """`beside` has the column's other dates."""
    parts = text.astype(object).str.lower().str.extract(_PARTS).fillna("")
    first, second, third = (parts[part].to_numpy(str) for part in ("first", "second", "third"))
    year_first = np.char.isdigit(first) & (np.char.str_len(first) == 4)
    by_day = np.where(year_first, _days(first, second, third), _days(third, second, first))
    by_month = np.where(year_first, by_day, _days(third, first, second))
    dates = np.where(np.char.isalpha(first), by_month, by_day)

    numeric = np.char.isdigit(first) & np.char.isdigit(second) & ~year_first
    unread = [np.isnat(order[numeric]).sum() for order in (by_day, by_month)]
    differ = numeric & (abs(by_day - by_month) > np.timedelta64(0, "s"))
    if unread[0] == unread[1] and differ.any():
        example = text.iloc[differ.argmax()]
        raise ValueError(f"{name}: {example!r} may have the day or the month first. {_ADVICE}")
    if unread[1] < unread[0]:
        dates[numeric] = by_month[numeric]

    # A spreadsheet that expects the other order converts what it can, wrongly, and leaves the rest.
    left = numeric & ~np.isnat(dates)
    if left.any() and len(beside) and not differ.any() and pd.DatetimeIndex(beside).day.max() <= 12:
        raise ValueError(
            f"{name} mixes dates such as {beside[0].astype('M8[D]')} with text such as "
            f"{text.iloc[left.argmax()]!r}: a spreadsheet may have swapped the days and months of "
            f"the former. {_ADVICE}"
        )
    future = ~year_first & (np.char.str_len(third) == 2) & (dates > np.datetime64("now"))
    if future.any():
        raise ValueError(
            f"{name}: the year of {text.iloc[future.argmax()]!r} is unclear. {_ADVICE}"
        )

    codes, times = pd.factorize(parts["time"])
    clock = _convert(pd.Series([f"1970-01-01 {time.upper()}" for time in times]), "mixed")
    return dates + (clock - np.datetime64(0, "s"))[codes]


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    parts = zip(year.tolist(), month.tolist(), day.tolist(), strict=True)
    text = pd.Series([f"{y}-{_MONTHS.get(m, m)}-{d}" for y, m, d in parts])
    short = np.char.str_len(year) == 2
    return np.where(
        short, _convert(text.where(short), "%y-%m-%d"), _convert(text.mask(short), "%Y-%m-%d")
    )


def _convert(text: pd.Series, form: str) -> np.ndarray:
    dates = pd.to_datetime(text, format=form, utc=True, errors="coerce")
    return np.asarray(dates.dt.tz_localize(None).to_numpy(), dtype="datetime64[s]")
