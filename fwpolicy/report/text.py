"""The tables and notes that results and evaluations share."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple
from textwrap import fill

from fwpolicy.diagnostics.records import StudySummary
from fwpolicy.inference.certificate import Limit
from fwpolicy.report.wording import Reported, better, column_name, horizon, scaled
from fwpolicy.study.study import OUTCOME
from fwpolicy.study.thresholds import counted, percent

WIDTH = 88


def table(
    found: Reported, title: str, lines: Mapping[str, str], limits: Mapping[str, Limit] = {}
) -> str:
    """`lines` maps each line's words to the name of its estimate."""
    rows = [[title, "estimate", "at least", "at most", *["limit"] * bool(limits)]]
    for words, name in lines.items():
        limit = [limits[name].maximum] if name in limits else []
        numbers = [*astuple(found.estimates[name]), *limit]
        rows.append([words, *(scaled(found, name, number) for number in numbers)])
    width = max(len(row[0]) for row in rows)
    return "\n".join(words.ljust(width) + "".join(f" {c:>9}" for c in row) for words, *row in rows)


def aligned(rows: list[list[str]]) -> str:
    """A table of text, with its first column to the left and the rest to the right."""
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in rows
    )


def columns(rows: list[list[str]]) -> str:
    """Rows of text, lined up."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(fill(s, WIDTH, initial_indent="- ", subsequent_indent="  ") for s in sentences)


def one_sided(confidence: float) -> str:
    return f"Each bound is one-sided, at {100 * confidence:g}% confidence."


def shortcomings(facts: StudySummary) -> list[str]:
    """Missing values, censoring and a lack of positivity, and what was done about them."""
    said = [
        f"{counted(count, 'row').capitalize()} lack a value for "
        f"{column_name(facts, name) or name}. Similar rows are weighted to stand in for them, "
        "which assumes that the covariates and the arm explain who is missing."
        for name, count in facts.missing.items()
        if count != 0
    ]
    said += [_follow_up(facts, name) for name in facts.horizons]
    if censored := any(each.censored != 0 for each in facts.horizons.values()):
        said.append(
            "A censored row counts for as long as it was followed, and similar rows stand in for "
            "it after that. This assumes that the covariates and the arm explain who is censored."
        )
    if facts.unsupported:
        said.append(
            f"For {percent(facts.unsupported)} of people an arm is all but never seen"
            f"{', or never followed to the horizon' * censored}. The bounds assume the worst about "
            "that arm for them, and so do the estimates of harm."
        )
    return said


def _follow_up(facts: StudySummary, name: str) -> str:
    own, called = facts.horizons[name], column_name(facts, name)
    role = "outcome" if name == OUTCOME else "adverse event"
    subject = f"The {role} {called!r}" if called else f"The {role}"
    competing = f" and {counted(own.competing, 'competing event')}" * (own.competing != 0)
    return (
        f"{subject} is {horizon(own)}. Before then there are "
        f"{counted(own.censored, 'censored row')}{competing}."
    )


def named_roles(facts: StudySummary) -> list[str]:
    """The treatment and the outcome, where their columns had names."""
    treatment, outcome = (column_name(facts, role) for role in ("treatment", OUTCOME))
    said = [f"The treatment is {treatment!r}."] * bool(treatment)
    said += [f"The outcome is {outcome!r}, where {better(facts)} is better."] * bool(outcome)
    return [" ".join(said)] * bool(said)


def hurt_note(facts: StudySummary) -> str:
    if facts.hurt_bound == "w":
        return "The share hurt is the upper bound w, which holds however the outcomes relate."
    return (
        "The share hurt is the upper bound u, which assumes that a person's outcomes with and "
        "without treatment are not negatively correlated, given the covariates."
    )


def assumptions(facts: StudySummary) -> str:
    if facts.hidden_confounding > 1:
        return (
            "The bounds are large-sample ones, and allow for something unrecorded that multiplies "
            f"or divides a person's odds of treatment by up to {facts.hidden_confounding:g}. The "
            "estimates assume that there is nothing."
        )
    if facts.known_propensity:
        return "The bounds are large-sample ones, and take the given propensities as true."
    return "The bounds are large-sample ones, and assume no confounding beyond the covariates."
