"""Round numbers and dates at which to cut a column, and how numbers are written."""

import numpy as np
from jaxtyping import Float

from fwpolicy.study.disclosure import is_small

_SLACK = 1e-3  # Values may have come back from float32 ranks.


def roundest(low: float, high: float, dates: bool = False) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    slack = _SLACK * (high - low)
    low, high = low - slack, high - slack
    for unit in ("Y", "M", "D", "12h", "h", "m") if dates else ():
        before = np.datetime64(int(np.ceil(low)) - 1, "s").astype(f"M8[{unit}]")
        if (value := float((before + 1).astype("M8[s]").astype(np.int64))) < high:
            return value
    exponent = int(np.floor(np.log10(max(abs(low), abs(high))))) + 1
    while True:
        for digit in (10, 5):
            count = int(np.ceil(low / (digit * 10.0**exponent)))
            if (value := float(f"{count * digit}e{exponent}")) < high:
                return value
        exponent -= 1


def just_above(value: float, following: float, dates: bool) -> float:
    """A round threshold that parts two neighbouring values, and is neither."""
    margin = (following - value) / 10
    return roundest(value + margin, following - margin, dates) if margin > 0 else value


def nobodys(threshold: float, values: Float[np.ndarray, " rows"], dates: bool) -> float:
    """The same cut through `values`, moved if it falls on what fewer than five people have."""
    above = values[values > threshold]
    if not is_small((values == threshold).sum()) or not len(above):
        return threshold
    return just_above(threshold, above.min(), dates)


def written(value: float, dates: bool, digits: int | None = None) -> str:
    """A date, with its time only where it has one, or a number with no exponent."""
    if dates and abs(value) < 1e15:
        moment = str(np.datetime64(int(np.floor(value)), "s"))
        return moment.removesuffix(":00").removesuffix("T00:00").replace("T", " ")
    if digits is not None:
        digits += int(np.log10(max(abs(value), 1)))
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def percent(share: float) -> str:
    """Only none and all are written as 0% and 100%."""
    share = round(share, 9)
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{share:z.0%}" if 0.095 <= share < 0.995 or share in (0, 1) else f"{share:.1%}"


def counted(count: int | None, noun: str) -> str:
    """None is a count too small to disclose."""
    if count is None:
        return f"fewer than five {noun}s"
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
