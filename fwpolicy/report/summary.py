"""A result in words that a clinician can read."""

from textwrap import fill

from fwpolicy.problem.criteria import COST, GAIN, HURT, TREATED
from fwpolicy.report.headline import conclusion
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.text import WIDTH, assumptions, bullets, one_sided, shortcomings, table
from fwpolicy.report.wording import amount, arm_name, counted, describe, listed, scaled


def summarise(result: ResultRecord) -> str:
    paragraphs = [fill(conclusion(result), WIDTH)]
    if result.chosen:
        if result.given_up is not None:
            paragraphs.append(str(result.policy))
        names = [name for name in result.estimates if name != TREATED or name in result.limits]
        lines = {describe(result, name): name for name in names}
        shown = table(result, "Against treating nobody", lines, result.limits)
        paragraphs.append(f"{shown}\n{one_sided(result.confidence)}")
    return "\n\n".join([*paragraphs, bullets(findings(result)), bullets(notes(result))])


def findings(result: ResultRecord) -> list[str]:
    """What the study does and does not show."""
    found = []
    if result.chosen:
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
        found.append(_personalising(result))
    if result.given_up is not None:
        found.append(
            f"The tree gives up {amount(result, GAIN, result.given_up.estimate)} of the full "
            "policy's gain. Its figures come from rows that did not shape it."
        )
    for arm, all_of in zip(result.policy.arms[1:], result.everyone, strict=True):
        costs = [amount(result, n, all_of[n].estimate) for n in result.limits if n != TREATED]
        plain = result.policy.arms == (0, 1)
        action = "Treating everyone" if plain else f"Giving {arm_name(arm)} to everyone"
        gain = all_of[GAIN].estimate
        effect = f"{'gain' if gain >= 0 else 'lose'} {amount(result, GAIN, abs(gain))}"
        found.append(f"{action} would {effect}, with {listed(costs)}.")
    return found


def _binding(result: ResultRecord, name: str) -> str:
    limit = result.limits[name]
    subject = "The limit" if len(result.limits) == 1 else f"The limit on {name!r}"
    if not limit.binds:
        return f"{subject} does not bind: it is not what holds the policy back."
    if not limit.price:
        return f"{subject} binds."
    bought = amount(result, GAIN, limit.price * limit.maximum / 10)
    return f"{subject} binds. By the models, raising it by a tenth would gain a further {bought}."


def _personalising(result: ResultRecord) -> str:
    advantage = result.advantage
    lottery = f"the best lottery that meets the limit{'s' * (len(result.limits) > 1)}"
    size, least = amount(result, GAIN, advantage.estimate), scaled(result, GAIN, advantage.lower)
    noticeable = 0.01 * abs(result.gain.estimate)  # The walk is no finer than that.
    if advantage.lower > noticeable:
        return f"Personalising beats {lottery}, by {size} (at least {least})."
    if advantage.upper < -noticeable:
        worse = amount(result, GAIN, -advantage.estimate)
        return f"Personalising does worse than {lottery}, by {worse}."
    return (
        f"Personalising is not shown to beat {lottery}: "
        f"the difference is {size} (at least {least})."
    )


def notes(result: ResultRecord) -> list[str]:
    """The study, and what the result assumes of it."""
    facts = result.facts
    counts = zip(result.policy.arms, facts.arm_rows, strict=True)
    arms = ", ".join(f"{count:,} in arm {arm_name(arm)}" for arm, count in counts)
    clusters = f" in {facts.clusters:,} clusters" if facts.clusters else ""
    rows = f"{facts.rows:,} {'weighted ' * facts.weighted}rows{clusters} ({arms})"
    events = [
        counted(total, f"{name if name == 'adverse' else repr(name)} event")
        for name, total in facts.events.items()
    ]
    said = [f"The study has {listed([rows, *events])}."]
    unread = [repr(name) for name in facts.covariates if name not in result.policy.columns]
    if facts.clusters and unread and result.given_up is None:
        shown = unread if len(unread) <= 3 else [*unread[:2], f"{len(unread) - 2} more"]
        said.append(f"The models adjust for {listed(shown)}, which the policy does not read.")
    said += shortcomings(facts)
    if facts.net_reward:
        said.append(
            "The gain is a net reward, not a count of people helped: a good outcome counts 1 under "
            f"treatment, less any cost of treating, and {facts.rho:g} without treatment."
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
    return [*said, assumptions(facts)]
