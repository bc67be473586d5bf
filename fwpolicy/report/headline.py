"""A result's conclusion, which recommends no more than the evidence supports."""

from fwpolicy.policies.rules.smooth import SmoothRule
from fwpolicy.problem.criteria import GAIN, TREATED
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import amount, arm_name, listed, share_of_people
from fwpolicy.study.thresholds import percent


def conclusion(result: ResultRecord) -> str:
    """Which of a rule, a lottery and nobody the study supports, and on what terms."""
    if not result.chosen:
        neither = (
            "Treat nobody. The fit found neither a rule nor a lottery that the study supports."
        )
        return f"{neither} {_why_nobody(result)} {result.caveat or ''}".rstrip()
    kind, action, within = result.kind or "policy", _action(result), _within(result)
    if doubted := doubt(result):
        return f"{doubted} It is a {kind} that would {action} {within}"
    if not result.certified:
        return f"This {kind} would {action} {within}"
    size = amount(result, GAIN, result.gain.estimate)
    return (
        f"The study supports a {kind}. {action[0].upper()}{action[1:]} {within} "
        f"Its gain, about {size}, is clear of zero."
    )


def doubt(result: ResultRecord) -> str | None:
    """What stands against a policy that treats someone, unless its gain is shown above zero."""
    if not result.chosen or (result.gain.estimate > 0 and result.gain.lower > 0):
        return None
    size = amount(result, GAIN, result.gain.estimate)
    if result.gain.estimate > 0:
        return (
            f"The study does not show that this policy helps: its gain is estimated at {size}, but "
            "may be zero or less."
        )
    return (
        "The study does not support this policy: it is estimated to do no better than treating "
        f"nobody, with a gain of {size}."
    )


def _limits(result: ResultRecord) -> str:
    limits = listed([amount(result, name, limit.maximum) for name, limit in result.limits.items()])
    return f"the limit{'s' * (len(result.limits) > 1)} of {limits}"


def _within(result: ResultRecord) -> str:
    if not result.certified:
        return f"NOT CERTIFIED{f' for {_limits(result)}' * bool(result.limits)}. {result.caveat}"
    if not result.limits:
        return "No limit was set, so nothing is certified about harm or cost."
    ratio = result.facts.hidden_confounding
    even = f", even under hidden confounding with an odds ratio of {ratio:g}" * (ratio > 1)
    return f"With {100 * result.confidence:g}% confidence, it stays within {_limits(result)}{even}."


def _action(result: ResultRecord) -> str:
    control, *arms = map(arm_name, result.policy.arms)
    whom = _whom(result)
    if result.policy.arms == (0, 1):
        return f"treat {whom}."
    if len(arms) == 1:
        return f"give {arms[0]} rather than {control} to {whom}."
    shares = zip(arms, result.facts.diagnostics.arm_shares[1:], strict=True)
    doses = listed([f"{arm} for {percent(part)}" for arm, part in shares if part])
    detail = f": {doses} of everyone" * bool(doses)
    return f"treat {whom}{detail}." + f" The rest get {control}." * (
        not whom.startswith("everyone")
    )


def _whom(result: ResultRecord) -> str:
    draws, share = result.facts.diagnostics.draws, share_of_people(result.share_treated)
    if result.kind == "lottery" and draws:
        if draws.alike:
            return f"{share}, drawn by lot with the same chance for everyone"
        return (
            f"{share}, drawn by lot. The chances vary with their covariates, but that is not shown "
            "to beat one chance for everyone"
        )
    if share == "everyone":
        several = len(result.policy.arms) > 2 and not (draws and draws.alike)
        return share + ", with an arm that depends on their covariates" * several
    if draws.drawn == 1 if draws else isinstance(result.policy.rule, SmoothRule):
        return f"{share}, drawn by lot with chances that depend on their covariates"
    if draws and draws.drawn:
        many = "most" if draws.drawn > 0.5 else "some"
        return f"{share}, picked by their covariates and, for {many}, by lot"
    return f"{share}, picked by {'their covariates' if draws else 'the policy'}"


def _why_nobody(result: ResultRecord) -> str:
    failed = [name for name, limit in result.limits.items() if limit.binds]
    if not failed:
        return "The study shows no group of people whom treatment is expected to help."
    name, after = failed[0], result.passed + 1
    bound = amount(result, name, result.path[name][after, 2])
    return (
        f"No policy with any expected gain can be certified within {_limits(result)}. Even "
        f"treating {share_of_people(result.path[TREATED][after, 0])} has an upper bound of "
        f"{bound}, so this study cannot rule out that the limit is passed. That takes a higher "
        "limit, or more rows in the smaller arm."
        + " Allowing for less hidden confounding would help too."
        * (result.facts.hidden_confounding > 1)
        + " Larger lambdas would give safer policies." * isinstance(result.policy.rule, SmoothRule)
    )
