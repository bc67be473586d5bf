"""A scenario is a population with known true means; a simulation is one study drawn from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fwpolicy.runtime.arrays import namespace

Floats: TypeAlias = NDArray[np.float64]
Covariates: TypeAlias = Any  # An array or a pandas frame.
PerEvent: TypeAlias = Any  # One value, or a dict of values by the name of the adverse event.
Means: TypeAlias = Callable[[Covariates], Floats]


@dataclass(frozen=True)
class Noise:
    """How an outcome scatters around its mean, and the variance that this gives it."""

    sample: Callable[[np.random.Generator, Floats], NDArray[Any]]
    variance: Callable[[Floats], Floats]


BERNOULLI = Noise(lambda rng, mean: rng.binomial(1, mean), lambda mean: mean * (1 - mean))
NORMAL = Noise(lambda rng, mean: rng.normal(mean), lambda mean: 0 * mean + 1)


def by_arm(control: ArrayLike, *added: ArrayLike) -> Floats:
    """Stack the control's value and what each other arm adds to it, as (rows, arms)."""
    xp = namespace(control, *added)
    columns = xp.broadcast_arrays(control, *(xp.add(control, effect) for effect in added))
    return xp.stack(columns, axis=-1).astype(float)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """One simulated study, with the truth that a real study hides.

    Arms are ordered as in `arms`, control first. With several adverse events, `adverse`,
    `max_harm`, `harm` and `adverse_means` are dicts by event.

    Attributes:
        X: the covariates, an array or a pandas frame.
        treatment: the arm that each row received, 0/1 or a label.
        outcome: the outcome Y; larger is better.
        adverse: the adverse event ξ, 0 or 1.
        max_harm: the limit α that goes with the scenario.
        arms: the labels of the arms.
        control: the control's label, or None where the arms are 0/1.
        propensity: the true chance e of treatment, (rows,); of each arm, (rows, arms), if there
            are more than two.
        benefit: the true Δμ, (rows,); or (rows, arms − 1) if there are more than two arms.
        harm: the true Δν, shaped like `benefit`.
        outcome_means: the true μ, (rows, arms).
        outcome_variances: the variance of Y given the row and the arm, (rows, arms).
        adverse_means: the true ν, (rows, arms).
    """

    X: Covariates
    treatment: NDArray[Any]
    outcome: NDArray[Any]
    adverse: PerEvent
    max_harm: PerEvent
    arms: tuple[Any, ...] = field(metadata={"static": True})
    control: str | None = field(metadata={"static": True})
    propensity: Floats
    benefit: Floats
    harm: PerEvent
    outcome_means: Floats
    outcome_variances: Floats
    adverse_means: PerEvent

    def __repr__(self) -> str:
        *_, rows, columns = self.X.shape
        return f"Simulation({rows=}, {columns=}, arms={self.arms}, max_harm={self.max_harm})"


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A population whose true means are functions of the observed covariates.

    Attributes:
        n: the default number of rows in a study.
        max_harm: the limit α, or a dict of limits with the keys of `adverse`.
        propensity: X to the chance of treatment, a number or (rows,); with more than two arms, to
            the chance of each arm, (arms,) or (rows, arms).
        outcome: X to the outcome's means, (arms,) or (rows, arms).
        adverse: X to the adverse event's chances, shaped likewise; or a dict of such functions.
        covariates: uniform numbers, (rows, dimensions), to X. Taking uniforms lets the same
            function serve random studies and quasi-random integration.
        dimensions: how many uniform numbers make a row.
        noise: how the outcome scatters around its mean.
        labels: the names of the arms, control first. Without them the arms are 0, 1, ...
    """

    n: int
    max_harm: float | Mapping[str, float]
    propensity: Callable[[Covariates], ArrayLike]
    outcome: Means
    adverse: Means | Mapping[str, Means]
    covariates: Callable[[Floats], Covariates] = lambda uniforms: uniforms
    dimensions: int = 10
    noise: Noise = BERNOULLI
    labels: tuple[str, ...] | None = None

    def draw(self, n: int | None = None, seed: int = 0, *, key: Any = None) -> Simulation:
        """Draw a study of `n` independent rows (by default, the scenario's own size).

        With a JAX `key` in place of the seed, the study is a pytree of JAX arrays, and the draw
        works under `jit` and `vmap` if the scenario's own functions do.
        """
        if n is not None and (not isinstance(n, Integral) or n < 1):
            raise ValueError(f"n must be a positive whole number, not {n!r}.")
        if key is not None and self.labels:
            raise ValueError(
                "A scenario with labelled arms cannot be drawn from a key. Give seed=."
            )
        rng = np.random.default_rng(seed) if key is None else _keyed_generator()(key)
        return self.from_uniforms(rng.random((n or self.n, self.dimensions)), rng)

    def from_uniforms(self, uniforms: Floats, rng: np.random.Generator) -> Simulation:
        """Make a row of covariates from each row of `uniforms`, and draw the rest with `rng`."""
        xp, X, rows = namespace(uniforms), self.covariates(uniforms), np.arange(len(uniforms))
        outcome_means = _for_every_row(self.outcome(X), uniforms)
        arms: tuple[Any, ...] = self.labels or tuple(range(outcome_means.shape[1]))
        adverse_means = _each(lambda means: _for_every_row(means(X), uniforms), self.adverse)

        chances = xp.asarray(self.propensity(X), dtype=float)
        if len(arms) == 2:
            chances = xp.stack([1 - chances, chances], axis=-1)
        chances = _for_every_row(chances, uniforms)
        arm = rng.multinomial(1, chances).argmax(axis=1)

        return Simulation(
            X=X,
            treatment=xp.array(arms)[arm],
            outcome=self.noise.sample(rng, outcome_means[rows, arm]),
            adverse=_each(lambda means: BERNOULLI.sample(rng, means[rows, arm]), adverse_means),
            max_harm=_each(float, self.max_harm),
            arms=arms,
            control=self.labels[0] if self.labels else None,
            propensity=chances[:, 1] if len(arms) == 2 else chances,
            benefit=_contrast(outcome_means),
            harm=_each(_contrast, adverse_means),
            outcome_means=outcome_means,
            outcome_variances=self.noise.variance(outcome_means),
            adverse_means=adverse_means,
        )


@cache
def _keyed_generator() -> Callable[[Any], Any]:
    import jax  # Slow to import, and a draw from a seed does not need it.

    from fwpolicy.datasets.keyed import KeyedGenerator

    jax.tree_util.register_dataclass(Simulation)
    return KeyedGenerator


def _each(function: Callable[[Any], Any], events: PerEvent) -> PerEvent:
    if isinstance(events, Mapping):
        return {name: function(value) for name, value in events.items()}
    return function(events)


def _for_every_row(values: Floats, uniforms: Floats) -> Floats:
    return namespace(uniforms).broadcast_to(values, (len(uniforms), values.shape[-1])).copy()


def _contrast(means: Floats) -> Floats:
    contrast = means[:, 1:] - means[:, :1]
    return contrast[:, 0] if contrast.shape[1] == 1 else contrast
