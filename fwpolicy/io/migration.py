"""Bring the records of an older saved file up to the current format, innermost first."""

from dataclasses import replace
from typing import Any

import numpy as np

from fwpolicy.policies.rules.tree import TreeRule
from fwpolicy.study.disclosure import disclosed
from fwpolicy.study.encoding import Category, Number
from fwpolicy.study.extent import find_extent

Fields = dict[str, Any]


def from_format_1(record: str, fields: Fields) -> Fields:
    """Format 1 had no dates, extents, names, draws or risks, and kept small counts."""
    if record == "Number":
        knots, ranks = fields["knots"], fields["ranks"]
        dates = _look_like_dates(knots)
        # Its first and last knots were the study's extremes.
        extent = find_extent(knots, ranks, knots[[0, -1]], dates)
        return fields | {"dates": dates, "extent": extent}
    if record == "Encoder":
        # Whether several columns were ever missing together was not kept.
        columns = fields["columns"]
        return fields | {"knows_blanks": len(columns) == 1 and _was_missing(columns[0])}
    if record == "Policy" and isinstance(fields["rule"], TreeRule):
        return fields | _tree_with_extents(fields)
    if record == "Facts":
        events = {name: disclosed(sum(by_arm)) for name, by_arm in fields["events"].items()}
        missing = {name: disclosed(count) for name, count in fields["missing"].items()}
        unknown: Fields = {"names": {}, "risks": {}, "disagreement": None}
        return fields | {"events": events, "missing": missing} | unknown
    if record == "Diagnostics":
        return fields | {"draws": None}
    return fields


def _look_like_dates(knots: np.ndarray) -> bool:
    far = abs(knots) > 1e8  # over three years from 1970, and longer than most durations
    return bool(far.any() and np.all((far | (knots % 86_400 == 0)) & (abs(knots) < 5e9)))


def _was_missing(column: Number | Category) -> bool:
    return column.flags_missing if isinstance(column, Number) else None in column.levels


def _tree_with_extents(policy: Fields) -> Fields:
    """A tree's knots are its thresholds. The study's quantiles are in its fingerprint."""
    studied = {column.name: column for column in policy["learned_from"][0].encoder.columns}

    def mended(column: Number | Category) -> Number | Category:
        if isinstance(column, Category):
            return column
        return replace(column, dates=studied[column.name].dates, extent=studied[column.name].extent)

    def mend(node: TreeRule) -> TreeRule:
        asked = node.question and replace(node.question, column=mended(node.question.column))
        return replace(node, question=asked, branches=tuple(map(mend, node.branches)))

    encoder = replace(policy["encoder"], columns=tuple(map(mended, policy["encoder"].columns)))
    return {"encoder": encoder, "rule": mend(policy["rule"])}
