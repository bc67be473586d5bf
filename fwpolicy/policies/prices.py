"""Merge several limits into one burden, by their prices in units of the gain."""

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.arrays import namespace

CEILING = 100.0
"""The highest price of the burden, when it and the benefit both have a typical size of 1."""
_MOST_ROWS = 8192

Mix = Float[np.ndarray, "2 criteria"]
"""Takes the criteria to the benefit and one burden."""


def find_budgets(problem: Problem, reserves: np.ndarray) -> Float[np.ndarray, "... limits"]:
    """What the burdens may spend of each limit, once the reserves for the margin are kept back."""
    xp = namespace(reserves)
    maxima = xp.asarray(list(problem.maxima.values()))
    return xp.maximum(maxima - reserves, maxima / 10)


def merge_limits(
    contrasts: Float[np.ndarray, "rows criteria treated_arms"], prices: Float[np.ndarray, " limits"]
) -> Mix:
    """The mix at those relative prices that gives both a root mean square of 1."""
    xp = namespace(contrasts, prices)
    mix = xp.stack([xp.append(1, xp.zeros_like(prices)), xp.append(0, prices)])
    sizes = xp.sqrt(((mix @ contrasts) ** 2).mean(axis=(0, 2)))
    return mix / xp.where(sizes > 0, sizes, 1)[:, None]


def shadow_prices(price: float, mix: Mix) -> Float[np.ndarray, " limits"]:
    """The gain that one more unit of each limit would buy, at that price of the burden."""
    return min(price, CEILING) * mix[1, 1:] / mix[0, 0]


def relative_prices(
    benefit: Float[np.ndarray, "rows treated_arms"],
    burdens: Float[np.ndarray, "rows limits treated_arms"],
    budgets: Float[np.ndarray, " limits"],
    weights: Float[np.ndarray, " rows"],
) -> Float[np.ndarray, " limits"]:
    """The multipliers λ of the best rule within the budgets, up to a common factor.

    The estimates may understate the harm, so the path must be able to save some even if they
    say that nothing binds. All budgets are then scaled down together until one does.
    """
    if len(budgets) <= 1 or (size := np.sqrt(np.mean(benefit**2))) == 0:
        return 1 / budgets
    weights = weights[:_MOST_ROWS] / weights[:_MOST_ROWS].sum()
    benefit = np.pad(benefit[:_MOST_ROWS] / size, ((0, 0), (1, 0)))
    spent = np.pad(burdens[:_MOST_ROWS] / budgets[:, None], ((0, 0), (0, 0), (1, 0)))
    unconstrained = weights @ spent[np.arange(len(spent)), :, benefit.argmax(axis=1)]
    allowance = min(1.0, 0.9 * unconstrained.max())
    if allowance <= 0:
        return 1 / budgets

    def dual(prices: np.ndarray, softness: float) -> tuple[float, np.ndarray]:
        """The linear program's dual, with the maximum over arms softened."""
        net = (benefit - prices @ spent) / softness
        best = logsumexp(net, axis=1)
        used = np.einsum("ia,ima->m", weights[:, None] * np.exp(net - best[:, None]), spent)
        return softness * weights @ best + allowance * prices.sum(), allowance - used

    from scipy.optimize import minimize  # Slow to import, and one limit does not need it.

    prices = np.zeros(len(budgets))
    for softness in (0.05, 0.005):
        bounds = [(0, None)] * len(prices)
        prices = minimize(dual, prices, (softness,), "L-BFGS-B", jac=True, bounds=bounds).x
    return (prices if prices.any() else 1) / budgets
