"""Doubly robust (AIPW) scores: what each row says about each criterion under each treated arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.inference.balancing import Balance, solver
from fwpolicy.inference.criteria import GAIN, Criterion


@dataclass(frozen=True)
class Observations:
    """One response with its predictions. A chance of 0 marks an arm with no support at that row."""

    values: Float[np.ndarray, " rows"]
    bounded: bool
    arm: Int[np.ndarray, " rows"]
    means: Float[np.ndarray, "rows arms"]
    chances: Float[np.ndarray, "rows arms"]
    weights: Float[np.ndarray, " rows"]
    basis: Float[np.ndarray, "rows columns"] | None = None
    """What the weights must balance, where the chances are estimated."""
    assigned: Float[np.ndarray, "rows arms"] | float = 1.0
    """The weights to match: everyone's, or each arm's own where its propensity is known."""
    error_products: Float[np.ndarray, "rows treated_arms"] | float = 0.0
    """Estimates of the control mean's error times the treated mean's, which is the bias of u."""

    @property
    def span(self) -> tuple[float, float]:
        """The range that an unseen mean is taken to lie in."""
        if self.bounded:
            return 0.0, 1.0
        counted = self.values[self.weights > 0]
        return float(np.nanmin(counted)), float(np.nanmax(counted))

    @property
    def received(self) -> Float[np.ndarray, "rows arms"]:
        return (self.arm[:, None] == np.arange(self.means.shape[1])) & ~np.isnan(self.values)[
            :, None
        ]

    @property
    def inverse_chances(self) -> Float[np.ndarray, "rows arms"]:
        return np.divide(1, self.chances, out=np.zeros_like(self.chances), where=self.chances > 0)

    @property
    def residuals(self) -> Float[np.ndarray, "rows arms"]:
        return np.where(self.received, self.values[:, None] - self.means, 0.0)

    def noise(self) -> tuple[Float[np.ndarray, "rows arms"], Float[np.ndarray, "rows arms"]]:
        """The variance of each arm's weighted residual, and its third moment over its variance."""
        counted = self.received * self.weights[:, None]
        size, residuals = counted.sum(axis=0), self.residuals
        squares = (counted * residuals**2).sum(axis=0)
        if self.bounded:
            # No arm is taken to be safer than half an event in all its rows.
            floor = 0.5 / np.maximum((counted > 0).sum(axis=0), 2)
            chance = np.clip(self.means, floor, 1 - floor)
            variance, skew = chance * (1 - chance), 1 - 2 * chance
            if ((self.values > 0) & (self.values < 1) & (self.weights > 0)).any():
                variance = variance * np.minimum(squares / (counted * variance).sum(axis=0), 1)
                variance = np.maximum(variance, floor * (1 - floor))
        else:
            # An arm that has not yet shown the long tail is taken to have the study's.
            cubes = (counted * residuals**3).sum(axis=0)
            own, common = cubes / squares.clip(1e-300), cubes.sum() / max(squares.sum(), 1e-300)
            variance, skew = squares / size, np.where(np.abs(own) > abs(common), own, common)
        inverse = self.inverse_chances
        return variance * inverse, skew * inverse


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


def make_scores(
    criteria: Mapping[str, Criterion],
    observations: Mapping[str, Observations],
    clusters: np.ndarray | None,
) -> Scores:
    any_one = next(iter(observations.values()))
    rows, arms = any_one.means.shape
    supported = all(seen.chances.all() for seen in observations.values())
    values = np.zeros((rows, arms - 1, len(criteria), 1 if supported else 3))
    noise = np.zeros((rows, arms - 1, len(criteria), 2, 2))
    for q, (name, criterion) in enumerate(criteria.items()):
        sides = (0,) if supported else (int(name != GAIN), -1, 1)
        if criterion.response is not None:
            seen = observations[criterion.response]
            values[:, :, q] = np.stack([_score(criterion, seen, side) for side in sides], axis=-1)
            noise[:, :, q] = expected_noise(criterion, seen)
        values[:, :, q] += np.asarray(criterion.offset)[..., None]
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
        supported, carried = seen.chances > 0, seen.received * seen.inverse_chances
        if solved is None or not np.array_equal(solved[0], carried):
            weights = carried * seen.weights[:, None]
            solved = carried, solver(seen.basis, weights, seen.weights.sum())
        slopes = [
            np.stack(own.linearise(*own.extreme(seen.means, supported, seen.span, 1))[1:], axis=-1)
            for own in (criteria[q] for q in reading)
        ]
        yield Balance(
            basis=seen.basis,
            solver=solved[1],
            arm=seen.arm,
            shortfall=supported * seen.assigned - carried,
            residuals=(carried * seen.residuals).sum(axis=1),
            variances=(carried * seen.noise()[0]).sum(axis=1),
            criteria=np.array(reading),
            slopes=np.stack(slopes, axis=2),
        )


def _score(criterion: Criterion, seen: Observations, side: int) -> np.ndarray:
    """The plug-in value plus its derivatives times the weighted residuals."""
    means = criterion.extreme(seen.means, seen.chances > 0, seen.span, side)
    value, by_control, by_treated = criterion.linearise(*means)
    weighted = seen.residuals * seen.inverse_chances
    if criterion.form == "u":
        value = value - seen.error_products
    return value + by_control * weighted[:, :1] + by_treated * weighted[:, 1:]


def expected_noise(
    criterion: Criterion, seen: Observations
) -> Float[np.ndarray, "rows treated_arms 2 2"]:
    means = criterion.extreme(seen.means, seen.chances > 0, seen.span, side=1)
    variance, skew = seen.noise()
    noise = np.zeros((*means[1].shape, 2, 2))
    for slope, arms in zip(criterion.linearise(*means)[1:], (np.s_[:1], np.s_[1:]), strict=True):
        second, jump = slope**2 * variance[:, arms], slope * skew[:, arms]
        for direction, goes in enumerate((jump >= 0, jump < 0)):
            noise[:, :, direction, 0] += goes * second
            noise[:, :, direction, 1] += goes * second * np.abs(jump)
    return noise
