"""The strongest hidden confounder under which a policy still keeps to its limits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Policies, measure
from fwpolicy.inference.scores import Scores, rescore
from fwpolicy.problem.problem import Problem
from fwpolicy.study.confounding import STRONGEST

_STEPS_PER_UNIT = 100
_SECANT_STEPS = 8


def find_robustness(
    scores: Scores, policy: Policies, problem: Problem, slack: float, confidence: float
) -> float:
    """The largest odds ratio, in hundredths, at which every limited bound is within its limit.

    The policy passes at the problem's own ratio, with the least `slack` as a share of a limit.
    """
    limited = {name: problem.criteria[name] for name in problem.maxima}

    def slack_at(step: int) -> float:
        ratio = step / _STEPS_PER_UNIT
        criteria = {name: replace(own, odds_ratio=ratio) for name, own in limited.items()}
        uppers = measure(rescore(scores, criteria), policy, confidence).table[0, :, 2]
        return float(np.min(1 - uppers / [problem.maxima[name] for name in limited]))

    first, last = (int(r * _STEPS_PER_UNIT + 1e-9) for r in (problem.odds_ratio, STRONGEST))
    return max(_last_passing(slack_at, first, slack, last) / _STEPS_PER_UNIT, problem.odds_ratio)


def measure_ranges(
    scores: Scores, policies: Policies, problem: Problem
) -> dict[str, Float[np.ndarray, "policies 2"]]:
    """The least and the most that hidden confounding allows of each limit, with no margin."""
    measures = measure(replace(scores, tests=1), policies, confidence=0.5 + 1e-12)
    ranges = {name: measures.column(name)[:, 1:] for name in problem.maxima}
    return problem.over_groups(ranges, lambda each: np.max(each, axis=0))


def _last_passing(falling: Callable[[int], float], first: int, value: float, last: int) -> int:
    """The last whole number up to `last` at which a function is not negative. It is not at `first`.

    Each trial reads the whole study. The function is nearly straight, so secants take few.
    """
    passes, fails, trial = first, last + 1, first + 1
    before, trials = (first, value), 0
    while fails - passes > 1:
        value, trials = falling(trial), trials + 1
        passes, fails = (trial, fails) if value >= 0 else (passes, trial)
        slope, before = (value - before[1]) / (trial - before[0]), (trial, value)
        aim = (
            trial - value / slope if slope < 0 and trials < _SECANT_STEPS else (passes + fails) / 2
        )
        trial = int(np.clip(aim, passes + 1, fails - 1))
    return passes
