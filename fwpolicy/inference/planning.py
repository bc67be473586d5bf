"""Where the walk along a fitted path would stop in a study of another size."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.problem.criteria import GAIN, TREATED

_DRAWS = 1024
_TIMES = (0.5, 1, 2, 4, 8, 16)
_FEWEST_ROWS, _MOST_ROWS = 20, 10**12

Table = Float[np.ndarray, "policies 3"]


def read_sizes(rows: Any, own: int) -> list[int]:
    """The user's numbers of rows, or some multiples of the study's `own`."""
    if rows is None:
        return [round(times * own) for times in _TIMES]
    sizes = np.ravel(np.array(rows, dtype=object)).tolist()
    whole = [
        isinstance(n, Real) and _FEWEST_ROWS <= float(n) <= _MOST_ROWS and not n % 1 for n in sizes
    ]
    if not whole or not all(whole):
        raise ValueError(
            f"rows must be whole numbers of people, {_FEWEST_ROWS} or more, not {rows!r}."
        )
    return [int(size) for size in sizes]


def at_worst(table: Table, ranges: Float[np.ndarray, "policies 2"]) -> Table:
    """A harm with the top of its range as the estimate. More rows narrow the margins alone."""
    least, most = ranges.T
    return np.column_stack([most, most - (least - table[:, 1]), table[:, 2]])


def forecast(
    path: Mapping[str, Table], maxima: Mapping[str, float], confidence: float, times: float
) -> Float[np.ndarray, "2 3"]:
    """The share treated and the gain with that many `times` the rows: a mean and two bounds.

    The mean takes the path's estimates as the truth, and averages over the new study's noise. The
    bounds also allow for the error in those estimates.
    """
    rng, z = np.random.default_rng(0), ndtri(confidence)
    maxima = {name: most for name, most in maxima.items() if (name, most) != (TREATED, 1)}

    def draws() -> np.ndarray:
        """Evenly spread normal errors in a random order, as multiples of a margin."""
        return rng.permutation(ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS))[:, None] / z

    stops = np.full((2, _DRAWS), len(path[GAIN]) - 1.0)
    for name, most in maxima.items():
        noise, margin = _margins(path[name], times)
        bounds = path[name][:, 0] + draws() * noise + margin
        doubted = bounds + _errors(path[name], draws())
        stops = np.minimum(stops, [_stop(bounds, most), _stop(doubted, most)])
    found = []
    for name in (TREATED, GAIN):
        table = path[name]
        if name == TREATED:  # A share's own error is negligible, and could take it past 1.
            table = table[:, [0, 0, 0]]
        policies = np.arange(len(table))
        at = np.stack([np.interp(stops[1], policies, column) for column in table.T], axis=-1)
        possible = at[:, 0] + _errors(at, draws()[:, 0])
        mean = np.interp(stops[0], policies, table[:, 0]).mean()
        lower, upper = np.quantile(possible, [1 - confidence, confidence])
        found.append([mean, min(lower, mean), max(upper, mean)])
    return np.array(found)


def _margins(table: Table, times: float) -> tuple[np.ndarray, np.ndarray]:
    """A normal margin for that size, and the whole one.

    The margin m of the score bound solves m² = normal² + jump × m, where the jump is what the few
    unseen events would add. The first term falls as 1/n, and so does the jump. The lower bound has
    next to no jump where the upper one does, so it gives the normal part.
    """
    estimate, lower, upper = table.T
    whole = upper - estimate
    normal = np.minimum(estimate - lower, whole)
    jump = np.divide(whole**2 - normal**2, whole, np.zeros_like(whole), where=whole > 0) / times
    normal = normal / np.sqrt(times)
    return normal, jump / 2 + np.sqrt(jump**2 / 4 + normal**2)


def _errors(table: Table, draws: np.ndarray) -> np.ndarray:
    estimate, lower, upper = table.T
    return np.asarray(draws * np.where(draws > 0, upper - estimate, estimate - lower))


def _stop(bounds: Float[np.ndarray, "draws policies"], most: float) -> Float[np.ndarray, " draws"]:
    """Where the bound first passes the limit, between two policies, or at the last if nowhere."""
    fails, draws = bounds > most, np.arange(len(bounds))
    first = fails.argmax(axis=1)
    before, after = bounds[draws, first - 1], bounds[draws, first]
    part = np.divide(most - before, after - before, np.zeros(len(bounds)), where=after > before)
    return np.where(fails.any(axis=1), (first - 1 + part).clip(0), bounds.shape[1] - 1)
