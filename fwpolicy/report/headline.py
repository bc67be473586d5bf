"""A result's conclusion, which recommends no more than the evidence supports."""

from fwpolicy.policies.rules.smooth import SmoothRule
from fwpolicy.problem.criteria import GAIN, TREATED
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import amount, arm_name, listed
from fwpolicy.study.thresholds import percent


def conclusion(result: ResultRecord) -> str:
    limits = listed([amount(result, name, limit.maximum) for name, limit in result.limits.items()])
    limits = f"the limit{'s' * (len(result.limits) > 1)} of {limits}"
    if not result.chosen:
        return f"Treat nobody. {_why_nobody(result, limits)} {result.caveat or ''}".rstrip()
    within = f"With {100 * result.confidence:g}% confidence, it stays within {limits}."
    if not result.certified:
        within = f"NOT CERTIFIED for {limits}. {result.caveat}"
    if doubted := doubt(result):
        return f"{doubted} It would {_action(result)} {within}"
    if not result.certified:
        return f"This policy would {_action(result)} {within}"
    action, size = _action(result, "this policy"), amount(result, GAIN, result.gain.estimate)
    return f"{action[0].upper()}{action[1:]} {within} Its gain, about {size}, is clear of zero."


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


def _action(result: ResultRecord, policy: str = "it") -> str:
    control, *arms = map(arm_name, result.policy.arms)
    share = percent(result.share_treated)
    picked = f"the {share} of people" if share[0].isdigit() else f"the people ({share})"
    if isinstance(result.policy.rule, SmoothRule):
        picked += f" whom {policy} draws by lot, each with a chance of their own"
    else:
        picked += f" whom {policy} picks"
    if len(arms) == 1:
        plain = result.policy.arms == (0, 1)
        return f"treat {picked}." if plain else f"give {arms[0]} rather than {control} to {picked}."
    shares = zip(arms, result.facts.diagnostics.arm_shares[1:], strict=True)
    doses = listed([f"{arm} for {percent(part)}" for arm, part in shares if part])
    detail = f": {doses} of everyone" * bool(doses)
    return f"treat {picked}{detail}. The rest get {control}."


def _why_nobody(result: ResultRecord, limits: str) -> str:
    failed = [name for name, limit in result.limits.items() if limit.binds]
    if not failed:
        return "The study shows no group of people whom treatment is expected to help."
    name, after = failed[0], result.passed + 1
    bound = amount(result, name, result.path[name][after, 2])
    return (
        f"No policy with any expected gain can be certified within {limits}. Even "
        f"treating {percent(result.path[TREATED][after, 0])} of people has an upper bound of "
        f"{bound}, so this study cannot rule out that the limit is passed. That takes a higher "
        "limit, or more rows in the smaller arm."
        + " Larger lambdas would give safer policies."
        * isinstance(result.policy.rule, SmoothRule)
    )
