"""The estimates within each group, as a frame, as rows of text and in words."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fwpolicy.diagnostics.records import GroupEstimates
from fwpolicy.inference.certificate import Limit
from fwpolicy.problem.criteria import GAIN, IN_ANY_GROUP, TREATED
from fwpolicy.report.wording import WITHHELD, Reported, bounded, column_name, listed, scaled
from fwpolicy.study.groups import Group
from fwpolicy.study.table import label
from fwpolicy.study.thresholds import percent


class Grouped(Reported, Protocol):
    """A result or an evaluation."""

    @property
    def by_group(self) -> tuple[GroupEstimates, ...]: ...
    @property
    def harms(self) -> dict[str, Any]: ...
    @property
    def limits(self) -> dict[str, Limit]: ...


def headings(name: str, harms: Iterable[str]) -> tuple[str, str, str]:
    """A frame's columns for an estimate and its two bounds."""
    harms, event = list(harms), name.removesuffix(IN_ANY_GROUP)
    if event in harms:
        name = "group_" * (event != name) + ("harm" if len(harms) == 1 else f"harm_{event}")
    return name, f"{name}_lower", f"{name}_upper"


def frame(found: Grouped) -> pd.DataFrame | None:
    """One group a row, by its label, or by column and label where there are several columns."""
    if not found.by_group:
        return None
    rows = []
    for own in found.by_group:
        share = own.estimates[TREATED].estimate if own.estimates else np.nan
        rows.append({"rows": own.rows, "share_treated": share})
        for name in measured(found):
            values = astuple(own.estimates[name]) if own.estimates else [np.nan] * 3
            rows[-1] |= dict(zip(headings(name, found.harms), values, strict=True))
    columns, labels = zip(*((g.group.column, g.group.label) for g in found.by_group), strict=True)
    if len(set(columns)) == 1:
        return pd.DataFrame(rows, pd.Index(labels, name=columns[0]))
    return pd.DataFrame(rows, pd.MultiIndex.from_arrays([columns, labels], names=["by", "group"]))


def measured(found: Reported) -> list[str]:
    """The estimates that each group has bounds for."""
    return [n for n in found.estimates if n != TREATED and not n.endswith(IN_ANY_GROUP)]


def named(group: Group) -> str:
    return f"{group.column}: {label(group.label)}"


def table(found: Grouped) -> list[list[str]]:
    """Rows of text under a row of headings. Bounds follow each estimate in brackets."""
    names = measured(found)
    rows = [["Group", "Rows", "Treated", *(_title(found, name) for name in names)]]
    for own in found.by_group:
        cells = [WITHHELD] * (1 + len(names))
        if own.estimates:
            cells = [percent(own.estimates[TREATED].estimate)]
            for name in names:
                parts = (scaled(found, name, value) for value in astuple(own.estimates[name]))
                cells.append("{} ({} to {})".format(*parts))
        rows.append([named(own.group), f"{own.rows:,}", *cells])
    return rows


def _title(found: Grouped, name: str) -> str:
    if name not in found.harms:
        return name.capitalize()
    return "Harm" if len(found.harms) == 1 else f"Harm: {column_name(found.facts, name) or name}"


def findings(found: Grouped) -> list[str]:
    """Where a limit on the whole study is not shown to hold within a group."""
    said = []
    for name in found.harms:
        if name not in found.limits or name + IN_ANY_GROUP in found.limits:
            continue
        shown, most = (own for own in found.by_group if own.estimates), found.limits[name].maximum
        if not (over := [own for own in shown if own.estimates[name].upper > most]):
            continue
        # The highest upper bound would only single out the smallest group.
        worst = max(over, key=lambda own: own.estimates[name].lower)
        said.append(
            f"The limit is on the mean over everyone. In the group {named(worst.group)!r} there "
            f"are {bounded(found, name, worst.estimates[name])}. max_group_harm limits that."
        )
    return said


def notes(by_group: Sequence[GroupEstimates]) -> list[str]:
    said = [
        "A group's figures are over everyone in it, treated or not, in the same units as the whole "
        "study's. Each bound covers its own group alone, so among many a few will miss by chance."
    ]
    if enlarged := [repr(named(own.group)) for own in by_group if own.group.enlarged]:
        said.append(f"A few people, from groups too small to show, count in {listed(enlarged)}.")
    if any(GAIN not in own.estimates for own in by_group):
        said.append("Figures are withheld where they would rest on one to four people.")
    return said * bool(by_group)
