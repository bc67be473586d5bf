"""Hidden confounding and a lack of overlap, in words and as rows of text."""

import numpy as np

from fwpolicy.diagnostics.records import Lacking
from fwpolicy.problem.criteria import GAIN
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import amount, arm_name, scaled, share_of_people
from fwpolicy.study.confounding import STRONGEST
from fwpolicy.study.thresholds import percent

_LEAST_WORTH_WITHSTANDING, _SLIGHT = 1.25, 1.05


def findings(result: ResultRecord) -> list[str]:
    """How much hidden confounding the limits and the gain withstand, and what more would cost."""
    if result.sensitivity is None:
        return []
    said = [_robustness(result), _tipping(result), _strongest(result), _safer(result)]
    return [sentence for sentence in said if sentence]


def _robustness(result: ResultRecord) -> str | None:
    ratio = result.robustness
    if ratio is None or ratio == np.inf:
        return None
    if ratio < _SLIGHT:
        return (
            f"The certificate withstands almost no hidden confounding (robustness {ratio:g}), as "
            "the policy spends nearly all of a limit."
        )
    return (
        "The policy stays certified if something unrecorded multiplies or divides a person's odds "
        f"of treatment by up to {ratio:g}{' at least' * (ratio == STRONGEST)}, its robustness."
    )


def _tipping(result: ResultRecord) -> str | None:
    assert result.sensitivity is not None
    ratios, lower = result.sensitivity.ratios, result.sensitivity.bounds[GAIN][:, 0]
    if lower[0] <= 0:
        return None
    if (lower > 0).all():
        return f"The gain stays clear of zero even at an odds ratio of {ratios[-1]:g}."
    ratio = np.exp(np.interp(0, np.maximum.accumulate(-lower), np.log(ratios)))
    return f"The gain stays clear of zero up to a hidden odds ratio of about {ratio:.3g}."


def _strongest(result: ResultRecord) -> str | None:
    assert result.sensitivity is not None
    for name, ratio in result.sensitivity.strengths.items():
        return (
            f"For scale, the strongest recorded covariate, {name!r}, would count as an odds ratio "
            f"of {ratio:.2g} if it were hidden."
        )
    return None


def _safer(result: ResultRecord) -> str | None:
    beyond = [each for each in _beyond(result) if each[0] >= _LEAST_WORTH_WITHSTANDING]
    if not beyond:
        return None
    ratio, share, gain = beyond[0]
    return (
        f"To withstand {ratio:g}, this policy would be cut to about {share_of_people(share)}, and "
        "gain "
        f"about {amount(result, GAIN, gain)} where this one gains "
        f"{scaled(result, GAIN, result.gain.estimate)}. A fit with "
        f"hidden_confounding={ratio:g} certifies such a policy, and may keep more."
    )


def _beyond(result: ResultRecord) -> list[tuple[float, float, float]]:
    """Each ratio that the policy does not withstand, with a safer one's share treated and gain."""
    if result.sensitivity is None or result.robustness is None:
        return []
    table = np.column_stack([result.sensitivity.ratios, result.sensitivity.safer])
    return [tuple(row) for row in table[table[:, 0] > result.robustness].tolist()]


def safer_table(result: ResultRecord) -> list[list[str]]:
    """Empty if the policy withstands every ratio that was tried."""
    rows = [
        [f"{ratio:g}", percent(share), *(scaled(result, GAIN, g) for g in (gain, given_up))]
        for ratio, share, gain in _beyond(result)
        for given_up in [result.gain.estimate - gain]
    ]
    return [["To withstand an odds ratio of", "Treated", "Gain", "Gain given up"], *rows] * bool(
        rows
    )


def lacking(result: ResultRecord) -> list[str]:
    """Who all but never gets some arm."""
    return [_kind(result, own) for own in result.facts.diagnostics.lacking]


def _kind(result: ResultRecord, own: Lacking) -> str:
    arms = result.policy.arms
    fate = f"given {arm_name(arms[own.arm])}"
    if arms == (0, 1):
        fate = "treated" if own.arm else "left untreated"
    among, of_all = ("nearly all" if s == 1 else f"about {s:.0%}" for s in (own.among, own.of_all))
    return (
        f"Where {own.condition}, {among} of the people are all but never {fate}. They are {of_all} "
        "of those who lack that arm."
    )
