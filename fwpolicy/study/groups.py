"""Subgroups of a study, from columns of labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from fwpolicy.study.checks import Arm, one_per_row
from fwpolicy.study.table import label

MISSING, OTHERS = "(missing)", "(others)"
MOST_LEVELS = 1_000


@dataclass(frozen=True)
class Group:
    """The people with one `label` in a `column`. `enlarged` is whether a few others joined them."""

    column: str
    label: Arm
    enlarged: bool = False


@dataclass(frozen=True)
class Groups:
    """Each column's groups part the study, and those of different columns overlap."""

    each: tuple[Group, ...]
    members: Bool[np.ndarray, "rows groups"]
    merged: tuple[Group, ...] = ()
    """Those that were too small to stand alone."""
    added: tuple[str, ...] = ()
    """The covariates that were added to X for them, which no policy may read."""

    def at(self, rows: np.ndarray) -> "Groups":
        return replace(self, members=self.members[rows])


def named_columns(groups: Any) -> dict[str, Any]:
    """One column, a dict of them or a frame, by name."""
    if hasattr(groups, "columns"):
        groups = {name: groups[name] for name in groups.columns}
    if not isinstance(groups, Mapping):
        name = getattr(groups, "name", None)
        return {name if isinstance(name, str) and name else "group": groups}
    if not groups:
        raise ValueError("groups has no column.")
    return {str(name): column for name, column in groups.items()}


def read_levels(
    column: Any, argument: str, rows: int
) -> tuple[list[Arm], Int[np.ndarray, " rows"]]:
    """The labels in order, with the missing last, and each row's position among them."""
    codes, distinct = pd.factorize(one_per_row(column, argument, rows))
    if len(distinct) > MOST_LEVELS:
        raise ValueError(
            f"{argument} has {len(distinct):,} distinct values. Cut a number into a few bands, as "
            "with pandas.cut, and leave out an identifier."
        )
    found = [_plain(value) for value in pd.Index(distinct)]
    if isinstance(kind := getattr(column, "dtype", None), pd.CategoricalDtype):
        order = [_plain(value) for value in kind.categories if value in set(distinct)]
    else:
        order = sorted(found, key=lambda value: (isinstance(value, str), value))
    labels = {label(value): value for value in order + [MISSING] * bool((codes < 0).any())}
    positions = {text: i for i, text in enumerate(labels)}
    moved = [positions[label(value)] for value in found] + [positions.get(MISSING, 0)]
    return list(labels.values()), np.array(moved)[codes]


def _plain(value: Any) -> Arm:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return value if isinstance(value, str | int | float) else str(value)
