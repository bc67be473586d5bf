"""Doubly robust (AIPW) scores: what each row says about each criterion under each treated arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.inference.balancing import Balance, solver
from fwpolicy.inference.caveats import Provenance
from fwpolicy.problem.criteria import Criterion
from fwpolicy.runtime.arrays import namespace, put, surely
from fwpolicy.study.response import Observations


@dataclass(frozen=True)
class Scores:
    """Scores for several criteria, with the noise that the models expect in them.

    `values[..., s]` has one side, or three where some row lacks support: the estimate (the model's
    guess for the gain, the worst case for the rest), the smallest possible and the largest.
    `noise[..., d, :]` holds the variance and the
    absolute third moment that come from upward (d = 0) and downward (d = 1) jumps.
    """

    names: tuple[str, ...]
    values: Float[np.ndarray, "rows treated_arms criteria sides"]
    noise: Float[np.ndarray, "rows treated_arms criteria 2 2"]
    weights: Float[np.ndarray, " rows"]
    clusters: Int[np.ndarray, " rows"] | None
    fewest_clusters: float = np.inf
    """The effective number of clusters in the arm that has the fewest."""
    balances: tuple[Balance, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)


def make_scores(
    criteria: Mapping[str, Criterion],
    observations: Mapping[str, Observations],
    clusters: np.ndarray | None,
) -> Scores:
    any_one = next(iter(observations.values()))
    xp, (rows, arms) = namespace(any_one.means), any_one.means.shape
    supported = all(surely(seen.propensity.all()) for seen in observations.values())
    values = xp.zeros((rows, arms - 1, len(criteria), 1 if supported else 3))
    noise = xp.zeros((rows, arms - 1, len(criteria), 2, 2))
    for q, (name, criterion) in enumerate(criteria.items()):
        sides = (0,) if supported else (criterion.cautious_side(name), -1, 1)
        own = xp.asarray(criterion.offset)[..., None]
        if criterion.response is not None:
            seen = observations[criterion.response]
            own = own + xp.stack([_score(criterion, seen, side) for side in sides], axis=-1)
            noise = put(noise, np.s_[:, :, q], expected_noise(criterion, seen))
        values = put(values, np.s_[:, :, q], own)
    fewest = np.inf
    if clusters is not None:
        sizes = (np.bincount(clusters, any_one.weights * (any_one.arm == a)) for a in range(arms))
        fewest = min(size.sum() ** 2 / (size @ size) for size in sizes if size.any())
    balances = tuple(_balances(list(criteria.values()), observations))
    return Scores(tuple(criteria), values, noise, any_one.weights, clusters, fewest, balances)


def _balances(
    criteria: Sequence[Criterion], observations: Mapping[str, Observations]
) -> Iterator[Balance]:
    solved: tuple[np.ndarray, np.ndarray] | None = None
    for name, seen in observations.items():
        reading = [q for q, criterion in enumerate(criteria) if criterion.response == name]
        if seen.basis is None or not reading:
            continue
        xp = namespace(seen.means)
        supported, carried = seen.propensity > 0, seen.received * seen.inverse_propensity
        if solved is None or not surely(xp.array_equal(solved[0], carried)):
            weights = carried * seen.weights[:, None]
            solved = carried, solver(seen.basis, weights, seen.weights.sum())
        slopes = [
            xp.stack(own.linearise(*own.extreme(seen.means, supported, seen.span, 1))[1:], axis=-1)
            for own in (criteria[q] for q in reading)
        ]
        yield Balance(
            basis=seen.basis,
            solver=solved[1],
            arm=seen.arm,
            shortfall=supported * seen.assigned - carried,
            residuals=seen.weighted_residuals.sum(axis=1),
            variances=(carried * seen.noise()[0]).sum(axis=1),
            criteria=np.array(reading),
            slopes=xp.stack(slopes, axis=2),
        )


def _score(criterion: Criterion, seen: Observations, side: int) -> np.ndarray:
    """The plug-in value plus its derivatives times the weighted residuals."""
    means = criterion.extreme(seen.means, seen.propensity > 0, seen.span, side)
    value, by_control, by_treated = criterion.linearise(*means)
    weighted = seen.weighted_residuals
    if criterion.form == "u":
        value = value - seen.error_products
    return value + by_control * weighted[:, :1] + by_treated * weighted[:, 1:]


def expected_noise(
    criterion: Criterion, seen: Observations
) -> Float[np.ndarray, "rows treated_arms 2 2"]:
    means = criterion.extreme(seen.means, seen.propensity > 0, seen.span, side=1)
    variance, skew = seen.noise()
    xp = namespace(variance)
    noise = xp.zeros((*means[1].shape, 2, 2))
    for slope, arms in zip(criterion.linearise(*means)[1:], (np.s_[:1], np.s_[1:]), strict=True):
        second, jump = slope**2 * variance[:, arms], slope * skew[:, arms]
        for direction, goes in enumerate((jump >= 0, jump < 0)):
            for moment, part in enumerate((goes * second, goes * second * abs(jump))):
                at = np.s_[:, :, direction, moment]
                noise = put(noise, at, noise[at] + part)
    return noise
