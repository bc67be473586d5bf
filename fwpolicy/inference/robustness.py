"""The strongest hidden confounder under which a policy still keeps to its limits."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Policies, measure
from fwpolicy.inference.scores import Scores, rescore
from fwpolicy.problem.problem import Problem
from fwpolicy.study.confounding import STRONGEST
from fwpolicy.study.response import Observations

STEPS_PER_UNIT = 100
_SECANT_STEPS = 8


class _Remembered(Observations):
    """Keeps what does not change from one odds ratio to the next."""

    received = cached_property(vars(Observations)["received"].fget)
    inverse_propensity = cached_property(vars(Observations)["inverse_propensity"].fget)
    residuals = cached_property(vars(Observations)["residuals"].fget)
    weighted_residuals = cached_property(vars(Observations)["weighted_residuals"].fget)
    _noise = cached_property(Observations.noise)

    def noise(self) -> tuple[np.ndarray, np.ndarray]:
        return self._noise


def for_many_ratios(scores: Scores) -> Scores:
    """The same scores, which spend memory to be quicker to `rescore`."""
    kept = {name: _Remembered(**vars(seen)) for name, seen in scores.observations.items()}
    return replace(scores, observations=kept)


def find_robustness(
    scores: Scores, policy: Policies, problem: Problem, confidence: float, guess: float
) -> float:
    """The largest odds ratio, in hundredths, at which every limited bound is within its limit.

    The policy must pass at the problem's own ratio. The search starts from the `guess`.
    """
    limited, scores = {n: problem.criteria[n] for n in problem.maxima}, for_many_ratios(scores)

    def slack(step: int) -> float:
        criteria = {n: replace(c, odds_ratio=step / STEPS_PER_UNIT) for n, c in limited.items()}
        uppers = measure(rescore(scores, criteria, upper_only=True), policy, confidence).table
        return float(np.min(1 - uppers[0, :, 2] / list(problem.maxima.values())))

    steps = (int(ratio * STEPS_PER_UNIT + 1e-9) for ratio in (problem.odds_ratio, guess, STRONGEST))
    return max(_last_passing(slack, *steps) / STEPS_PER_UNIT, problem.odds_ratio)


def measure_ranges(
    scores: Scores, policies: Policies, problem: Problem
) -> dict[str, Float[np.ndarray, "policies 2"]]:
    """The least and the most that hidden confounding allows of each limit, with no margin."""
    measures = measure(replace(scores, tests=1), policies, confidence=0.5 + 1e-12)
    ranges = {name: measures.column(name)[:, 1:] for name in problem.maxima}
    return problem.over_groups(ranges, lambda each: np.max(each, axis=0))


def _last_passing(falling: Callable[[int], float], first: int, guess: int, last: int) -> int:
    """The last whole number up to `last` at which a function is not negative, as at `first`.

    Each trial reads the whole study. The function is nearly straight, so secants take few.
    """
    passes, fails, aim = first, last + 1, float(guess)
    tried: list[tuple[int, float]] = []
    while fails - passes > 1:
        trial = int(np.clip(aim, passes + 1, fails - 1))
        value = falling(trial)
        passes, fails = (trial, fails) if value >= 0 else (passes, trial)
        aim = trial
        if tried:
            slope = (value - tried[-1][1]) / (trial - tried[-1][0])
            straight = slope < 0 and len(tried) < _SECANT_STEPS
            aim = trial - value / slope if straight else (passes + fails) / 2
        tried.append((trial, value))
    return passes
