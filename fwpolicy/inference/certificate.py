"""`certify`: the last policy of a path that the bounds allow, with its estimates."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.caveats import Caveat, find_caveats
from fwpolicy.inference.comparison import measure_advantage, measure_everyone
from fwpolicy.inference.estimated import Estimated
from fwpolicy.inference.measure import Chances, Estimate, Measures, Policies, measure
from fwpolicy.inference.scores import Scores
from fwpolicy.inference.walk import walk
from fwpolicy.problem.criteria import GAIN, TREATED
from fwpolicy.problem.problem import Problem


class OrderedPolicies(Protocol):
    """What a certificate needs of a path, which runs from treating nobody at position 0."""

    in_sample: bool = False
    """Whether it was fitted to the scores. Its bounds then say nothing, and are not tested."""
    cut_short_by: tuple[str, ...] = ()
    """The limits at which its builder ended it."""

    @property
    def positions(self) -> Float[np.ndarray, " policies"]:
        """Where to test it, in order. Positions in between are policies too."""

    def policies(self, positions: np.ndarray) -> Policies:
        """The policies at those positions, as chances at the study's rows."""

    def promises_gain(self, position: float) -> bool:
        """Whether the models expect any gain there."""

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        """The gain that one more unit of each limit would buy, by the models."""


@dataclass(frozen=True)
class Limit:
    """A limit, whether it holds the policy back, and the gain that one more unit would buy."""

    maximum: float
    binds: bool
    price: float


@dataclass(frozen=True, eq=False)
class Certificate(Estimated):
    """The policy chosen is at `position`, and those of `path` at `positions`.

    The other fields are those of a result. The limits are certified only if there are no `caveats`.
    """

    position: float
    positions: Float[np.ndarray, " policies"]
    estimates: dict[str, Estimate]
    limits: dict[str, Limit]
    everyone: tuple[dict[str, Estimate], ...]
    advantage: Estimate
    path: dict[str, np.ndarray]
    chosen: int
    passed: int
    confidence: float
    caveats: tuple[Caveat, ...]

    @property
    def certified(self) -> bool:
        return not self.caveats

    def without_repeats(self) -> "Certificate":
        """With one entry for each run of policies that measure the same."""
        table = np.hstack(list(self.path.values()))
        new = np.append(True, ~np.isclose(table[1:], table[:-1], 1e-9, 0).all(axis=1))
        index = (np.cumsum(new) - 1).tolist()
        path = {name: part[new] for name, part in self.path.items()}
        places = {"chosen": index[self.chosen], "passed": index[self.passed]}
        return replace(self, path=path, positions=self.positions[new], **places)


def certify(
    path: OrderedPolicies, scores: Scores, problem: Problem, *, confidence: float = 0.95
) -> Certificate:
    """Walk the path until an upper bound passes its limit, and choose the policy before that."""
    # No share is above 1, whatever its bound says.
    maxima = {name: most for name, most in problem.maxima.items() if (name, most) != (TREATED, 1)}
    tested = dict.fromkeys(maxima, np.inf) if path.in_sample else maxima
    walked = walk(scores, path.policies, path.positions, tested, confidence)
    chosen = int(walked.choose(path.promises_gain))
    position = walked.positions[chosen]

    stopped_by = walked.stopped_by or path.cut_short_by
    prices = path.prices(position) * problem.criteria[GAIN].unit
    limits = {}
    for (name, most), price in zip(problem.maxima.items(), prices, strict=True):
        nearly = (
            bool(stopped_by) and price > 0 and walked.measures.at(chosen, name).upper >= 0.95 * most
        )
        binds = bool(name in stopped_by or nearly)
        limits[name] = Limit(most, binds, float(price) if binds else 0.0)

    advantage = measure_advantage(scores, path.policies(np.array([position])), maxima, confidence)
    return Certificate(
        position=position,
        positions=walked.positions,
        estimates=_in_units(walked.measures, problem)[chosen],
        limits=problem.over_groups(limits, _merged),
        everyone=tuple(_in_units(measure_everyone(scores, confidence), problem)),
        advantage=_in_units(advantage, problem)[0][GAIN],
        path=_by_name(walked.measures, problem),
        chosen=chosen,
        passed=int(walked.last),
        confidence=confidence,
        caveats=find_caveats(scores.provenance, path.in_sample),
    )


def estimate(
    chances: Chances,
    scores: Scores,
    problem: Problem,
    *,
    optimism: Chances | None = None,
    confidence: float = 0.95,
) -> list[dict[str, Estimate]]:
    """Estimates for fixed policies, or paired ones for the difference of two policies' chances."""
    if np.shape(chances)[1:] != (shape := scores.values.shape[:2]):
        raise ValueError(f"chances must have shape (policies, *{shape}), not {np.shape(chances)}.")

    return _in_units(measure(scores, fixed(chances, optimism), confidence), problem)


def fixed(chances: Chances, optimism: Chances | None) -> Policies:
    """Policies whose chances are known at every row."""
    return lambda rows: (chances[:, rows], None if optimism is None else optimism[:, rows])


def _in_units(measures: Measures, problem: Problem) -> list[dict[str, Estimate]]:
    """Each policy's estimates by name, in the user's units."""
    columns = _by_name(measures, problem)
    return [
        {name: Estimate(*column[policy].tolist()) for name, column in columns.items()}
        for policy in range(len(measures.table))
    ]


def _by_name(measures: Measures, problem: Problem) -> dict[str, Float[np.ndarray, "policies 3"]]:
    """Limited groups' bounds hold all together, so the largest are bounds on the worst group."""
    columns = {n: measures.column(n) * problem.criteria[n].unit for n in measures.names}
    return problem.over_groups(columns, lambda each: np.max(each, axis=0))


def _merged(each: list[Limit]) -> Limit:
    return Limit(each[0].maximum, any(own.binds for own in each), sum(own.price for own in each))
