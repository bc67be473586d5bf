"""Compare a policy with rules that ignore the covariates."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Chances, Measures, Policies, measure
from fwpolicy.inference.scores import Scores
from fwpolicy.problem.criteria import GAIN


def measure_everyone(scores: Scores, confidence: float) -> Measures:
    """One policy for each treated arm, which gives that arm to everyone."""
    return measure(scores, _lotteries(np.eye(scores.values.shape[1])), confidence)


def measure_advantage(
    scores: Scores, policy: Policies, maxima: Mapping[str, float], confidence: float
) -> Measures:
    """The policy less the best lottery, compared row by row."""
    lottery = best_lottery(scores, maxima, confidence)

    def difference(rows: np.ndarray) -> tuple[Chances, Chances | None]:
        chances, optimism = policy(rows)
        return chances - lottery, optimism

    return measure(scores, difference, confidence)


def best_lottery(
    scores: Scores, maxima: Mapping[str, float], confidence: float
) -> Float[np.ndarray, " treated_arms"]:
    """The chances, the same for everyone, that gain most with every upper bound within its limit.

    A mixture's bound is at most the mixture of the bounds. It is less where arms share the load,
    so the even mixtures of two arms and of all are measured too.
    """
    arms = np.eye(scores.values.shape[1])
    halves = [(one + other) / 2 for one, other in combinations(arms, 2)]
    mixtures = np.unique([*arms, *halves, arms.mean(axis=0)], axis=0)
    measures = measure(scores, _lotteries(mixtures), confidence)
    gains = measures.column(GAIN)[:, 0]
    spending = np.array([np.ones(len(gains)), *(measures.column(n)[:, 2] for n in maxima)])
    limits = np.array([1, *maxima.values()])
    if len(gains) == 1:
        binding = spending[:, 0] > limits
        return (gains > 0) * (limits[binding] / spending[binding, 0]).min(initial=1)
    from scipy.optimize import linprog  # Slow to import, and two arms do not need it.

    sizes = np.abs(spending).max(axis=1).clip(1e-300)
    losses = -gains / np.abs(gains).max().clip(1e-300)
    best = linprog(losses, spending / sizes[:, None], np.minimum(limits, sizes) / sizes)
    return best.x @ mixtures


def _lotteries(chances: Float[np.ndarray, "policies treated_arms"]) -> Policies:
    return lambda rows: (chances[:, None].repeat(len(rows), axis=1), None)
