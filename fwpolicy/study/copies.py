"""Find rows that were copied, which would count as new people and narrow every bound.

People who merely tie on their covariates often differ in their responses. Copies never do.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

_FEWEST_KINDS = 30
_FEWEST_COPIED, _COPIED_PER_MIXED = 12, 6
_HARMLESS = 0.05  # the share by which copies may understate a variance

Codes = Int[np.ndarray, " rows"]


def check_copies(
    covariates: Float[np.ndarray, "rows columns"],
    arm: Codes,
    responses: Float[np.ndarray, "rows responses"],
    clusters: Codes | None,
    weights: Float[np.ndarray, " rows"],
) -> None:
    """Copies within one cluster already count once. `responses` has the outcome first."""
    used = np.flatnonzero((weights > 0) & ~np.isnan(responses).all(axis=1))
    for alike, rest in _views(covariates, arm, responses):
        whole = _number(alike, rest, arm)
        rows = used
        if clusters is not None:
            rows = used[np.unique(_number(whole, clusters)[used], return_index=True)[1]]
        by_arm = [rows[arm[rows] == i] for i in range(arm.max() + 1)]
        each = np.array([_evidence(alike[own], rest[own]) for own in by_arm])
        evidence, excess = np.vstack([each, each.sum(axis=0)]).T
        if _stacked(whole[rows]) or ((evidence >= _FEWEST_COPIED) & (excess > 0)).any():
            raise ValueError(
                "Many rows are copies of others, with the same arm and responses, as after "
                "resampling, stacking tables or a join that repeats rows. Copies would count as "
                "new people. Keep one row for each person (arms need not be of equal size), or "
                "give each person's identifier as clusters=."
            )


def _views(
    covariates: np.ndarray, arm: Codes, responses: np.ndarray
) -> Iterator[tuple[Codes, Codes]]:
    """What may identify a person, and what else a copy of that person would share."""
    kinds = np.array([len(np.unique(column)) for column in covariates.T])
    # A column with no tie, such as a row number, may have been added after the copying.
    tied = [covariates[:, i] for i in np.argsort(-kinds) if kinds[i] < len(covariates)]
    if not tied:
        return
    finest, coarsest, between = tied[0], tied[-1], _number(np.zeros_like(tied[0]), *tied[1:-1])
    people, results = _number(finest, between, coarsest), _number(*responses.T)
    yield people, results
    # A join adds columns that differ between copies, such as a visit's date or its number.
    for kept in [between, coarsest], [finest, between], *([column] for column in tied[:2]):
        yield _number(*kept), results
    # A continuous response tells who is who, unless it may just be a function of the covariates.
    measured = (covariates[:, kinds == len(covariates)] % 1).any()
    cells = _number(people, arm)
    for response in [] if measured else responses.T:
        values = _number(response)
        if values.max() >= _FEWEST_KINDS and _number(cells, values).max() > cells.max():
            yield values, people


def _number(*columns: np.ndarray) -> Codes:
    """The same number for rows that are equal in all the columns."""
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False).to_numpy())[0]


def _evidence(alike: Codes, rest: Codes) -> tuple[float, float]:
    """Groups of `alike` rows that agree in the `rest`, net of those that differ, and their excess.

    The excess is the pairs of copies beyond a harmless number. Agreeing on the commonest value says
    nothing, since some kinds of people never have an event.
    """
    sizes = np.bincount(alike)
    if np.count_nonzero(sizes) < _FEWEST_KINDS:
        return 0, 0
    value = np.zeros_like(sizes)
    value[alike] = rest
    mixed = np.bincount(alike, rest != value[alike]) > 0
    commonest = np.bincount(value[sizes > 0]).argmax()
    agreed = (sizes > 1) & ~mixed & (value != commonest)
    others = sizes[agreed] - 1
    by_chance = (np.bincount(rest)[value[agreed]] / len(rest)) ** others
    return (
        (1 - by_chance).sum() - _COPIED_PER_MIXED * mixed.sum(),
        sizes[agreed] @ others - _HARMLESS * (rest != commonest).sum(),
    )


def _stacked(whole: Codes) -> bool:
    """Whether every kind of row comes in twos, threes or fours, as no table of counts would."""
    counts = np.bincount(whole)
    counts = counts[counts > 0]
    varied = len(counts) >= _FEWEST_KINDS and len(np.unique(counts)) >= 4
    return bool(varied and 2 <= np.gcd.reduce(counts) <= 4)
