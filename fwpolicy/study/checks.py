"""Checks on single arguments. Every error names the argument and the cause."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from fwpolicy.study.table import as_numbers, as_values, label
from fwpolicy.study.thresholds import counted

MAX_ARMS = 8
Arm = str | int | float | bool


def check_alignment(arguments: Mapping[str, Any]) -> None:
    """Rows are matched by position, so pandas arguments must agree on their index."""
    indexed = [(name, index) for name, value in arguments.items() for index in _indexes(value)]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):
            raise ValueError(
                f"The index of {name} differs from that of {first}, in its order or its values. "
                f"Align them (.loc[{first}.index]), or pass .to_numpy() to match by position."
            )


def _indexes(value: Any) -> list[pd.Index]:
    if isinstance(value, Mapping):
        return [index for part in value.values() for index in _indexes(part)]
    return [value.index] if isinstance(getattr(value, "index", None), pd.Index) else []


def one_per_row(value: Any, name: str, rows: int) -> np.ndarray:
    values = as_values(value)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        given = repr(value) if values.ndim == 0 else f"an array of shape {values.shape}"
        raise ValueError(f"{name} must have one value for each row of X, not be {given}.")
    if len(values) != rows:
        raise ValueError(f"{name} has {counted(len(values), 'row')}, but X has {rows:,}.")
    return values


def numbers_per_row(value: Any, name: str, rows: int) -> Float[np.ndarray, " rows"]:
    return as_numbers(one_per_row(value, name, rows), name)


def check_complete(values: np.ndarray, name: str) -> None:
    missing = int(pd.isna(values).sum())
    if missing:
        raise ValueError(f"{name} has {missing:,} missing values, and may have none.")


def check_range(values: np.ndarray, name: str, low: float, high: float) -> None:
    outside = values[(values < low) | (values > high)]
    if len(outside):
        raise ValueError(f"{name} must lie in [{low:g}, {high:g}], but it holds {outside[0]:g}.")


def check_number(value: Any, name: str, low: float, high: float, hint: str = "") -> float:
    """A single number with low < value ≤ high."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) <= high:
        limit = f" and at most {high:g}" if high < 1e300 else ""
        raise ValueError(f"{name} must be a number above {low:g}{limit}, not {value!r}.{hint}")
    return float(value)


def check_confidence(value: Any) -> float:
    return check_number(value, "confidence", 0.5, 0.999999)


def check_choice(value: Any, name: str, known: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"{name} must be one of {known}, not {value!r}.")


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise ValueError(f"seed must be a whole number, zero or more, not {seed!r}.")
    return int(seed)


def read_arms(
    treatment: Any, control: Any, rows: int
) -> tuple[tuple[Arm, ...], Int[np.ndarray, " rows"]]:
    """The arms' labels, control first, and each row's position among them."""
    values = one_per_row(treatment, "treatment", rows)
    check_complete(values, "treatment")
    codes, distinct = pd.factorize(values)
    if len(distinct) > MAX_ARMS:
        raise ValueError(
            f"treatment has {len(distinct):,} distinct values, and the limit is {MAX_ARMS} arms. "
            "Group a continuous dose into a few levels."
        )
    found = [_plain(value) for value in distinct]
    if any(isinstance(arm, float) and np.isinf(arm) for arm in found):
        raise ValueError("treatment has an infinite value.")
    ordered = sorted(found, key=lambda arm: (isinstance(arm, str), arm))
    listed = ", ".join(map(repr, ordered))
    if len(found) < 2:
        raise ValueError(f"treatment has one arm only ({listed}), so nothing can be compared.")
    if control is None and set(found) != {0, 1}:
        raise ValueError(
            f"treatment has the labels {listed}. Say which is the reference with control=."
        )
    wanted = 0 if control is None else control
    matches = [arm for arm in ordered if arm == wanted or label(arm) == label(wanted)]
    if not matches:
        raise ValueError(f"control={control!r} is not among treatment's labels: {listed}.")
    arms = (matches[0], *(arm for arm in ordered if arm != matches[0]))
    return arms, np.array([arms.index(arm) for arm in found])[codes]


def _plain(value: Any) -> Arm:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float):
        raise ValueError(f"treatment must hold strings, numbers or booleans, not {value!r}.")
    return value


def per_arm(
    value: Any, name: str, arms: tuple[Arm, ...], rows: int, control: float | None = None
) -> Float[np.ndarray, "rows arms"]:
    """Values by arm: a mapping from labels to numbers or columns, or a (rows, arms) array.

    A mapping may leave out the control arm where `control` gives its value.
    """
    if hasattr(value, "columns"):
        value = {column: value[column] for column in value.columns}
    if isinstance(value, Mapping):
        given = {label(arm): part for arm, part in value.items()}
        if control is not None:
            given.setdefault(label(arms[0]), control)
        if set(given) != {label(arm) for arm in arms}:
            raise ValueError(f"{name} must name the arms {list(arms)}, not {list(value)}.")
        parts = [given[label(arm)] for arm in arms]
    elif np.shape(value) == (rows, len(arms)):
        parts = list(np.asarray(value).T)
    else:
        raise ValueError(
            f"{name} must map the arms {list(arms)} to values, or have shape "
            f"({rows}, {len(arms)}) in that order, not {np.shape(value)}."
        )
    return np.column_stack([number_or_column(part, name, rows) for part in parts])


def number_or_column(value: Any, name: str, rows: int) -> Float[np.ndarray, " rows"]:
    values = numbers_per_row(np.full(rows, value) if np.ndim(value) == 0 else value, name, rows)
    check_complete(values, name)
    return values


def is_by_arm(value: Any) -> bool:
    return isinstance(value, Mapping) or (np.ndim(value) == 2 and np.shape(value)[1] > 1)
