"""Find a flag that is 1 or blank. Read as missing, its blanks would give everyone the event."""

import numpy as np
from scipy.special import bdtr

from fwpolicy.study.checks import Arm
from fwpolicy.study.thresholds import counted

_CHANCE = 1e-4
_BLANKS_PER_ZERO = 9
_MANY_BLANKS = 0.3
_USUAL_EVENT, _USUAL_SUCCESS = 0.5, 0.85


def check_blanks(
    values: np.ndarray, name: str, arm: np.ndarray, arms: tuple[Arm, ...], bad: bool
) -> None:
    """`bad` says whether 1 is a bad event. Those are rarely as common as a success can be."""
    blank = np.isnan(values)
    seen = values[~blank]
    if not blank.any() or not seen.any():
        return
    advice = "A blank is read as not observed. Where it means that nothing happened, write 0."
    if seen.min() == seen.max():
        raise ValueError(
            f"{name} is {seen[0]:g} in {counted(len(seen), 'row')} and blank in all "
            f"{blank.sum():,} others. " + advice
        )
    if not np.isin(seen, (0, 1)).all():
        return
    groups = {"": np.ones_like(blank)}
    groups |= {f"In the arm {label!r}, ": arm == i for i, label in enumerate(arms)}
    for where, rows in groups.items():
        ones, zeros, blanks = (int(each[rows].sum()) for each in (values == 1, values == 0, blank))
        usual = _USUAL_EVENT if bad else _USUAL_SUCCESS
        if blanks <= _BLANKS_PER_ZERO * zeros or bdtr(zeros, ones + zeros, 1 - usual) > _CHANCE:
            continue
        if blanks > _MANY_BLANKS * rows.sum() or (not zeros and _only_here(blank, rows)):
            raise ValueError(
                f"{where}{name} is 1 in {ones:,} rows and blank in {blanks:,}, but 0 in only "
                f"{zeros:,}. {advice}"
            )


def _only_here(blank: np.ndarray, rows: np.ndarray) -> bool:
    """Whether blanks are far rarer outside `rows`."""
    rare = blank[rows].mean() / 2
    return bool(bdtr(int(blank[~rows].sum()), int((~rows).sum()), rare) < _CHANCE)
