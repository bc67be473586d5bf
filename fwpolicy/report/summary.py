"""A result in words that a clinician can read."""

from textwrap import fill

from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.criteria import COST, GAIN, HURT, TREATED
from fwpolicy.report import confounding, groups
from fwpolicy.report.headline import conclusion
from fwpolicy.report.people import stability, who
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.text import (
    WIDTH,
    assumptions,
    bullets,
    columns,
    hurt_note,
    named_roles,
    one_sided,
    shortcomings,
    table,
)
from fwpolicy.report.wording import (
    amount,
    arm_name,
    bounded,
    describe,
    event,
    everyone,
    listed,
)
from fwpolicy.study.thresholds import counted


def summarise(result: ResultRecord) -> str:
    paragraphs = [fill(conclusion(result), WIDTH)]
    if result.chosen:
        if result.given_up is not None:
            paragraphs.append(str(result.policy))
        names = [name for name in result.estimates if name != TREATED or name in result.limits]
        lines = {describe(result, name): name for name in names}
        shown = table(result, "Against treating nobody", lines, result.limits)
        paragraphs.append(f"{shown}\n{one_sided(result.confidence)}")
        if result.by_group:
            paragraphs += [columns(groups.table(result)), bullets(groups.notes(result.by_group))]
    people = [*who(result), *stability(result)]
    lists = people, findings(result), confounding.findings(result), notes(result)
    return "\n\n".join([*paragraphs, *(bullets(each) for each in lists if each)])


def findings(result: ResultRecord) -> list[str]:
    """What the study does and does not show."""
    found = []
    if result.chosen and result.harms and result.share_treated > 0:
        among = [
            amount(result, name, harm.estimate / result.share_treated, "treated")
            for name, harm in result.harms.items()
        ]
        found.append(f"Among those treated, the harm is about {listed(among)}.")
    if result.chosen and result.certified:
        found += [_binding(result, name) for name in result.limits]
        found.append(
            "The gain is distinguishable from zero."
            if result.gain.lower > 0
            else "The gain is not distinguishable from zero: the policy may do no good."
        )
        found += [_personalising(result), *groups.findings(result)]
    elif result.certified and result.advantage.upper < 0:
        missed = amount(result, GAIN, -result.advantage.estimate)
        found.append(
            f"Even so, {_best_lottery(result)} is estimated to gain {missed}. It was picked after "
            "seeing the study, and is not certified."
        )
    if result.given_up is not None:
        found += _simplifying(result, result.given_up)
    return found + [_everyone(result, arm) for arm in range(1, len(result.policy.arms))]


def _binding(result: ResultRecord, name: str) -> str:
    limit = result.limits[name]
    subject = "The limit" if len(result.limits) == 1 else f"The limit on {name!r}"
    if not limit.binds:
        return f"{subject} does not bind: it is not what holds the policy back."
    if not limit.price:
        return f"{subject} binds."
    bought = amount(result, GAIN, limit.price * limit.maximum / 10)
    return f"{subject} binds. By the models, raising it by a tenth would gain a further {bought}."


def _best_lottery(result: ResultRecord) -> str:
    if not result.limits:
        return "the best single arm for everyone"
    return f"the best lottery that meets the limit{'s' * (len(result.limits) > 1)}"


def _personalising(result: ResultRecord) -> str:
    advantage, draws, lottery = (
        result.advantage,
        result.facts.diagnostics.draws,
        _best_lottery(result),
    )
    if draws and draws.alike:
        return (
            "The policy is the same for everyone. People may differ in what they gain, but the fit "
            "found no difference that was worth acting on."
        )
    if result.personalising < 0:
        worse = amount(result, GAIN, -advantage.estimate)
        return f"Personalising does worse than {lottery}, by {worse}."
    size = bounded(result, GAIN, advantage)
    if result.personalising > 0:
        return f"Personalising beats {lottery}, by {size}."
    return f"Personalising is not shown to beat {lottery}: the difference is {size}."


def _simplifying(result: ResultRecord, lost: Estimate) -> list[str]:
    full = {"lottery": "the lottery that the full fit found", "nobody": "treating nobody"}
    other = full.get(result.full_kind or "", "the full policy")
    change = _change(result, lost, "gives up", "gains a further")
    said = [
        f"Against {other}, the tree {change}. Its figures come from rows that did not shape it."
    ]
    if result.full_kind in full and result.policy.columns:
        said.append(
            "The full fit, on the whole study, showed no covariate to be worth acting on. The "
            "tree's questions come from a part of it, and may be noise."
        )
    return said


def _everyone(result: ResultRecord, arm: int) -> str:
    all_of = result.everyone[arm - 1]
    costs = [bounded(result, name, all_of[name]) for name in result.limits if name != TREATED]
    effect = _change(result, all_of[GAIN], "gain", "do worse than treating nobody, by")
    price = f", with {listed(costs)}" * bool(costs)
    return f"{everyone(result.policy.arms, arm)} would {effect}{price}."


def _change(result: ResultRecord, value: Estimate, positive: str, negative: str) -> str:
    """A difference in gain, with its sign in the verb."""
    if value.estimate >= 0:
        return f"{positive} {bounded(result, GAIN, value)}"
    opposite = Estimate(-value.estimate, -value.upper, -value.lower)
    return f"{negative} {bounded(result, GAIN, opposite)}"


def notes(result: ResultRecord) -> list[str]:
    """The study, and what the result assumes of it."""
    facts = result.facts
    counts = zip(result.policy.arms, facts.arm_rows, strict=True)
    arms = ", ".join(f"{count:,} in arm {arm_name(arm)}" for arm, count in counts)
    clusters = f" in {facts.clusters:,} clusters" if facts.clusters else ""
    rows = f"{facts.rows:,} {'weighted ' * facts.weighted}rows{clusters} ({arms})"
    events = [counted(total, event(facts, name)) for name, total in facts.events.items()]
    said = [*named_roles(facts), f"The study has {listed([rows, *events])}."]
    unread = [repr(name) for name in facts.covariates if name not in result.policy.columns]
    if facts.clusters and unread and result.given_up is None:
        shown = unread if len(unread) <= 3 else [*unread[:2], f"{len(unread) - 2} more"]
        said.append(f"The models adjust for {listed(shown)}, which the policy does not read.")
    said += [*shortcomings(facts), *confounding.lacking(result)]
    if getattr(result.policy.rule, "support", None):
        said.append(
            "The policy withholds an arm where the study cannot compare it with control. That is "
            "no evidence against the arm, so decide for such people on other grounds."
        )
    if facts.net_reward:
        said.append(
            "The gain is a net reward, not a count of people helped: a good outcome counts 1 under "
            f"treatment, less any cost of treating, and {facts.rho:g} without treatment."
        )
    if HURT in result.estimates:
        said.append(hurt_note(facts))
    if COST in result.estimates:
        said.append("Costs are counted beyond the cost of control.")
    return [*said, assumptions(facts)]
