"""An evaluation in words."""

from collections.abc import Mapping
from dataclasses import astuple
from textwrap import fill
from typing import Any

from fwpolicy.diagnostics.records import Cohort
from fwpolicy.inference.measure import Estimate
from fwpolicy.report.wording import scaled
from fwpolicy.study.thresholds import percent

_WIDTH = 88


def table(evaluation: Any, title: str, lines: Mapping[str, tuple[str, Estimate]]) -> str:
    """`lines` maps each line's words to its criterion's name and its estimate."""
    rows = [(title, ["estimate", "at least", "at most"])] + [
        (words, [scaled(evaluation, name, number) for number in astuple(estimate)])
        for words, (name, estimate) in lines.items()
    ]
    width = max(len(words) for words, _ in rows)
    return "\n".join(words.ljust(width) + "".join(f" {c:>9}" for c in row) for words, row in rows)


def notes(cohort: Cohort, confidence: float, *first: str) -> str:
    said = [*first, f"Each bound is one-sided, at {100 * confidence:g}% confidence."]
    if cohort.held_out:
        said.append(
            "A policy was learned from these people, so it is judged through the folds that held "
            "each of them out."
        )
    if cohort.caveat:
        said.append(cohort.caveat)
    said += [
        f"{count:,} rows lack a value for {name}. Similar rows are weighted to stand in for them."
        for name, count in cohort.missing.items()
        if count
    ]
    if cohort.unsupported:
        said.append(
            f"For {percent(cohort.unsupported)} of people, the arm given or control is all but "
            "never seen. The bounds cover anything that it might do to them."
        )
    assumed = (
        "take the given propensities as true"
        if cohort.known_propensity
        else "assume no confounding beyond the covariates"
    )
    said.append(f"The bounds are large-sample ones from {cohort.rows:,} rows, and {assumed}.")
    return "\n".join(fill(s, _WIDTH, initial_indent="- ", subsequent_indent="  ") for s in said)
