"""An outcome or an adverse event, and what it says about a model's predictions of it."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from fwpolicy.runtime.arrays import divide, either, floored, namespace


@dataclass(frozen=True)
class Response:
    """An outcome or an adverse event. NaN is a value that was not observed.

    A `bounded` response lies in [0, 1]. Larger outcomes are better here: the user's own, negated
    if lower is better, are `origin` + `unit` × `values`.
    """

    values: Float[np.ndarray, " rows"]
    bounded: bool
    origin: float = 0.0
    unit: float = 1.0

    @property
    def observed(self) -> Bool[np.ndarray, " rows"]:
        return ~namespace(self.values).isnan(self.values)

    @property
    def binary(self) -> bool:
        return self.bounded and not ((self.values > 0) & (self.values < 1)).any()

    @property
    def complete(self) -> bool:
        """Whether no row has to stand in for another."""
        return bool(self.observed.all())

    @property
    def recorded(self) -> tuple[np.ndarray, ...]:
        """Every column that the response was made from."""
        return (self.values,)

    def at(self, rows: np.ndarray) -> "Response":
        return replace(self, values=self.values[rows])

    def observe(
        self, arm: np.ndarray, means: np.ndarray, propensity: np.ndarray, weights: np.ndarray
    ) -> "Observations":
        """The response beside its nuisances. Every score of it is made from what this returns."""
        return Observations(self.values, self.bounded, arm, means, propensity, weights)


@dataclass(frozen=True)
class Censoring:
    """What censoring does to a response's pseudo-values, which can lie outside its range."""

    weights: Float[np.ndarray, " rows"]
    """The inverse chance of being followed as long as was needed, or 0 for a censored row."""
    followed: Float[np.ndarray, " rows"]
    """How far a row's pseudo-value corrects an error in its prediction. It averages 1."""
    inflation: Float[np.ndarray, "rows arms"]
    """The variance, over what it would be with no censoring."""
    jumps: Float[np.ndarray, "rows arms"]
    """How much further one event can move a pseudo-value than it would move the response."""
    binary: bool

    def at(self, rows: np.ndarray) -> "Censoring":
        by_row = "weights", "followed", "inflation", "jumps"
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})


@dataclass(frozen=True)
class Observations:
    """One response with its predictions. A propensity of 0 marks an arm with no support."""

    values: Float[np.ndarray, " rows"]
    bounded: bool
    arm: Int[np.ndarray, " rows"]
    means: Float[np.ndarray, "rows arms"]
    propensity: Float[np.ndarray, "rows arms"]
    weights: Float[np.ndarray, " rows"]
    basis: Float[np.ndarray, "rows columns"] | None = None
    """What the weights must balance, where the propensity is estimated."""
    assigned: Float[np.ndarray, "rows arms"] | float = 1.0
    """The weights to match: everyone's, or each arm's own where its propensity is known."""
    error_products: Float[np.ndarray, "rows treated_arms"] | float = 0.0
    """Estimates of the control mean's error times the treated mean's, which is the bias of u."""
    censoring: Censoring | None = None
    """Given where the values are pseudo-values. Only what is linear in those has a meaning."""

    @property
    def span(self) -> tuple[float, float]:
        """The range that an unseen mean is taken to lie in."""

        def seen() -> tuple[float, float]:
            xp = namespace(self.values)
            counted = xp.where(self.weights > 0, self.values, np.nan)
            return xp.nanmin(counted), xp.nanmax(counted)

        return either(self.bounded, lambda: (0.0, 1.0), seen)

    @property
    def received(self) -> Float[np.ndarray, "rows arms"]:
        observed = ~namespace(self.values).isnan(self.values)
        return (self.arm[:, None] == np.arange(self.means.shape[1])) & observed[:, None]

    @property
    def inverse_propensity(self) -> Float[np.ndarray, "rows arms"]:
        return divide(1, self.propensity, 0)

    @property
    def carried(self) -> Float[np.ndarray, "rows arms"]:
        """The weight with which each row corrects an error in each arm's mean."""
        carried = self.received * self.inverse_propensity
        return carried if self.censoring is None else carried * self.censoring.followed[:, None]

    @property
    def residuals(self) -> Float[np.ndarray, "rows arms"]:
        return namespace(self.means).where(self.received, self.values[:, None] - self.means, 0.0)

    @property
    def weighted_residuals(self) -> Float[np.ndarray, "rows arms"]:
        """What the doubly robust score adds to each arm's mean."""
        return self.residuals * self.inverse_propensity

    def noise(self) -> tuple[Float[np.ndarray, "rows arms"], Float[np.ndarray, "rows arms"]]:
        """The variance of each arm's weighted residual, and its third moment over its variance."""
        xp, counted = namespace(self.means), self.received * self.weights[:, None]
        size, residuals = counted.sum(axis=0), self.residuals
        squares = (counted * residuals**2).sum(axis=0)

        def of_chances() -> tuple[np.ndarray, np.ndarray]:
            # No arm is taken to be safer than half an event in all its rows.
            floor = 0.5 / xp.maximum((counted > 0).sum(axis=0), 2)
            chance = xp.clip(self.means, floor, 1 - floor)
            variance, skew = chance * (1 - chance), 1 - 2 * chance
            if self.censoring is not None:
                variance, skew = variance * self.censoring.inflation, skew + self.censoring.jumps
                if self.censoring.binary:
                    return variance, skew

            def narrower() -> np.ndarray:
                share = xp.minimum(squares / (counted * variance).sum(axis=0), 1)
                return xp.maximum(variance * share, floor * (1 - floor))

            fractional = ((self.values > 0) & (self.values < 1) & (self.weights > 0)).any()
            return either(fractional, narrower, lambda: variance), skew

        def of_numbers() -> tuple[np.ndarray, np.ndarray]:
            # An arm that has not yet shown the long tail is taken to have the study's.
            cubes = (counted * residuals**3).sum(axis=0)
            own, common = cubes / floored(squares), cubes.sum() / floored(squares.sum())
            return squares / size, xp.where(abs(own) > abs(common), own, common)

        variance, skew = either(self.bounded, of_chances, of_numbers)
        inverse = self.inverse_propensity
        return variance * inverse, skew * inverse
