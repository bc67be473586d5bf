"""Find a code for "missing", such as −99, that would be averaged as if it were an outcome."""

import re

import numpy as np

from fwpolicy.study.thresholds import counted

_CODE = re.compile(r"-[12]|-?([789]|9+[6-9]|([5-8])\2+|9{2,}\.9+)")
_MOST_CODES = 4
_CHANCE = 1e-5
_TAIL = 10
_FEWEST_EVENTS = 15


def check_missing_codes(values: np.ndarray, name: str, if_real: str | None = None) -> None:
    """A code looks like one, and stands apart from the other values as no real one would."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low, high = _count_codes(levels), _count_codes(levels[::-1])
    core = levels[low : len(levels) - high]
    if not len(core) or len(core) == len(levels):
        return
    # A handful of events in a small study may be a sparse count that happens to skip 2 to 6.
    sparse_count = not low and levels[-1] <= 9 and counts[1:].sum() < _FEWEST_EVENTS
    if levels.tolist() == [-1, 1] or (sparse_count and core.tolist() == [0, 1]):
        return
    if core.tolist() in ([0, 1], [1]):
        codes = np.setdiff1d(levels, core)
    else:
        below = _apart(-levels[::-1], counts[::-1], low, -core[-1])
        above = _apart(levels, counts, high, core[0])
        # In an outcome that is otherwise never negative, a code need not be far away.
        if not below and low and core[0] >= 0 and levels[0] < -2:
            below = int(len(core) == 1 or _heaped(-levels[0], counts[0]))
        codes = np.append(levels[:below], levels[len(levels) - above :])
    if len(codes):
        rest = np.setdiff1d(levels, codes)
        shift = f"If it is a real value, add 0.5 to every {name}, which changes no effect."
        raise ValueError(
            f"{name} holds {' and '.join(f'{code:.10g}' for code in codes)} in "
            f"{counted(np.isin(values, codes).sum(), 'row')}, and otherwise lies in "
            f"[{rest[0]:g}, "
            f"{rest[-1]:g}]. That looks like a code for a missing value: make it NaN or blank. "
            f"{if_real or shift}"
        )


def _count_codes(levels: np.ndarray) -> int:
    """How many of the first levels look like codes."""
    looks = [bool(_CODE.fullmatch(f"{level:.7g}")) for level in levels[:_MOST_CODES]]
    return [*looks, False].index(False)


def _apart(levels: np.ndarray, counts: np.ndarray, most: int, least: float) -> int:
    """How many of the last levels, up to `most`, lie beyond a gap that no tail explains."""
    for number in range(min(most, len(levels) - 2), 0, -1):
        rest = levels[:-number]
        gap, span, step = levels[-number] - rest[-1], rest[-1] - least, rest[-1] - rest[-2]
        in_tail = np.searchsorted(np.cumsum(counts[:-number][::-1]), _TAIL)
        tail = rest[-1] - rest[max(len(rest) - 1 - int(in_tail), 0)]
        # A few uneven levels, such as prices, leave wide gaps of their own.
        if gap < (2 if step == 1 else 10) * step or gap < max(span / 4, 2 * tail):
            continue
        if gap > 5 * span or _heaped(gap / step / number, counts[-number:].sum()):
            return number
    return 0


def _heaped(steps: float, rows: int) -> bool:
    """Whether a falling tail would hardly put all these rows on the last of so many steps."""
    return bool(rows > 1 and rows * np.log(steps) > -np.log(_CHANCE))
