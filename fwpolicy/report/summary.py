"""A result in words that a clinician can read."""

from textwrap import fill
from typing import TYPE_CHECKING

from fwpolicy.inference.criteria import COST, GAIN, HURT, TREATED
from fwpolicy.report.wording import amount, describe, percent, scaled

if TYPE_CHECKING:
    from fwpolicy.result import Result

_WIDTH = 88


def summarise(result: "Result") -> str:
    paragraphs = [fill(conclusion(result), _WIDTH)]
    if result.chosen:
        paragraphs.append(_table(result))
    for sentences in (findings(result), notes(result)):
        bullets = (fill(s, _WIDTH, initial_indent="- ", subsequent_indent="  ") for s in sentences)
        paragraphs.append("\n".join(bullets))
    return "\n\n".join(paragraphs)


def conclusion(result: "Result") -> str:
    limits = " and ".join(amount(result, n, lim.maximum) for n, lim in result.limits.items())
    if not result.chosen:
        return f"Treat nobody. {_why_nobody(result, limits)}"
    arms = result.policy.arms
    others = " or ".join(map(repr, arms[1:]))
    action = "Treat" if arms == (0, 1) else f"Give {others} rather than {arms[0]!r} to"
    share = f"{action} the {percent(result.share_treated)} of people whom this policy picks."
    if not result.certified:
        return f"{share} NOT CERTIFIED for the limit of {limits}. {result.caveat}"
    confidence = f"{100 * result.confidence:g}%"
    return f"{share} With {confidence} confidence, it stays within the limit of {limits}."


def _why_nobody(result: "Result", limits: str) -> str:
    failed = [name for name, limit in result.limits.items() if limit.binds]
    if not failed:
        return "The study shows no group of people whom treatment is expected to help."
    name, after = failed[0], result.passed + 1
    bound = amount(result, name, result.path[name][after, 2])
    return (
        f"No policy with any expected gain can be certified within the limit of {limits}. Even "
        f"treating {percent(result.path[TREATED][after, 0])} of people has an upper bound of "
        f"{bound}: the study has too few rows, or too few in one arm, to rule out that much. A "
        "larger study or a higher limit is needed."
    )


def _table(result: "Result") -> str:
    lines = [("Against treating nobody", "estimate", "at least", "at most", "limit")]
    for name, value in result.estimates.items():
        if name != TREATED or name in result.limits:
            numbers = [value.estimate, value.lower, value.upper]
            cells = [scaled(result, name, number) for number in numbers]
            limit = (
                scaled(result, name, result.limits[name].maximum) if name in result.limits else ""
            )
            lines.append((describe(result, name), *cells, limit))  # type: ignore[arg-type]
    width = max(len(line[0]) for line in lines)
    rows = [
        (line[0].ljust(width) + "".join(f"{c:>10}" for c in line[1:])).rstrip() for line in lines
    ]
    level = f"{100 * result.confidence:g}%"
    return "\n".join([*rows, f"Each bound is one-sided, at {level} confidence."])


def findings(result: "Result") -> list[str]:
    """What the study does and does not show."""
    found = []
    if result.chosen:
        for name, harm in result.harms.items():
            among = amount(result, name, harm.estimate / result.share_treated, "treated")
            found.append(f"Among those treated, that is about {among}.")
        found += [_binding(result, name) for name in result.limits]
        found.append(
            "The gain is distinguishable from zero."
            if result.gain.lower > 0
            else "The gain is not distinguishable from zero: the policy may do no good."
        )
        found.append(_personalising(result))
    for arm, all_of in zip(result.policy.arms[1:], result.everyone, strict=True):
        costs = [amount(result, n, all_of[n].estimate) for n in result.limits if n != TREATED]
        action = "Treating everyone" if result.policy.arms == (0, 1) else f"Giving {arm!r} to all"
        gain = amount(result, GAIN, all_of[GAIN].estimate)
        found.append(f"{action} would gain {gain}, at {' and '.join(costs)}.")
    return found


def _binding(result: "Result", name: str) -> str:
    limit = result.limits[name]
    subject = "The limit" if len(result.limits) == 1 else f"The limit on {name!r}"
    if not limit.binds:
        return f"{subject} does not bind: a higher one would give the same policy."
    bought = amount(result, GAIN, limit.price * limit.maximum / 10)
    return f"{subject} binds. By the models, raising it by a tenth would gain a further {bought}."


def _personalising(result: "Result") -> str:
    advantage = result.advantage
    size, least = amount(result, GAIN, advantage.estimate), scaled(result, GAIN, advantage.lower)
    if advantage.lower > 1e-9 * abs(result.gain.estimate):
        return (
            "Personalising beats treating a random share at the same harm, "
            f"by {size} (at least {least})."
        )
    return (
        "Personalising is not shown to beat treating a random share at the same harm: "
        f"the difference is {size} (at least {least})."
    )


def notes(result: "Result") -> list[str]:
    """The study, and what the result assumes of it."""
    facts = result.facts
    arms = ", ".join(
        f"{a!r}: {n:,}" for a, n in zip(result.policy.arms, facts.arm_rows, strict=True)
    )
    rows = f"{facts.rows:,} {'weighted ' * facts.weighted}rows"
    clusters = f" in {facts.clusters:,} clusters" if facts.clusters else ""
    events = ", ".join(f"{sum(totals):,.0f} {name} events" for name, totals in facts.events.items())
    said = [f"The study has {rows}{clusters} (arm {arms}){events and ' and '}{events}."]
    said += [
        f"{count:,} rows lack a value for {name}. Similar rows are weighted to stand in for them, "
        "which assumes that the covariates and the arm explain who is missing."
        for name, count in facts.missing.items()
        if count
    ]
    if facts.unsupported:
        said.append(
            f"For {percent(facts.unsupported)} of people an arm is all but never seen. The bounds "
            "assume the worst about that arm for them."
        )
    if HURT in result.estimates and facts.hurt_bound == "u":
        said.append(
            "The share hurt is the upper bound u, which assumes that a person's outcomes with and "
            "without treatment are not negatively correlated, given the covariates."
        )
    elif HURT in result.estimates:
        said.append("The share hurt is the upper bound w, which holds however the outcomes relate.")
    if COST in result.estimates:
        said.append("Costs are counted beyond the cost of control.")
    said.append(
        "The bounds are large-sample ones, and take the given propensities as true."
        if facts.known_propensity
        else "The bounds are large-sample ones, and assume no confounding beyond the covariates."
    )
    return said
