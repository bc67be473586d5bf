"""Seven studies on ten uniform covariates. The formulas in the docs count columns from 1.

`linear`, `threshold` and `satisfied` follow the simulations of the PLUCR package's authors, and
`poster` follows their poster on the constrained EP-learner.
"""

from dataclasses import replace

import numpy as np

from fwpolicy.datasets.scenario import NORMAL, Floats, Noise, Scenario, by_arm
from fwpolicy.runtime.arrays import namespace, special


def expit(values: Floats) -> Floats:
    return special(values).expit(values)


def _squashed_variance(mean: Floats) -> Floats:
    z, weights = np.polynomial.hermite_e.hermegauss(64)
    return namespace(mean).full_like(
        mean, np.average((0.05 * expit(z) - 0.025) ** 2, weights=weights)
    )


# Keeps a continuous outcome inside [0, 1].
_SQUASHED = Noise(
    lambda rng, mean: mean - 0.025 + 0.05 * expit(rng.standard_normal(mean.shape)),
    _squashed_variance,
)


def _slope(x: Floats) -> Floats:
    return expit(4 * (x[:, 1] - 0.5))


def _mirrored(effect: Floats) -> Floats:
    return 0.025 + 0.95 * expit(by_arm(-effect, 2 * effect))


def _steps(x: Floats) -> Floats:
    xp = namespace(x)
    return xp.where(x[:, 0] > 0.4, 0.6, -0.4) + xp.where(x[:, 1] > 0.6, 0.5, -0.5)


def _in_box(x: Floats) -> np.ndarray:
    return (abs(x[:, 2] - 0.5) < 0.3) & (abs(x[:, 3] - 0.5) < 0.25)


def _poster_outcome(x: Floats) -> Floats:
    effect = 2 * (1 - x[:, 0] - x[:, 1])
    return by_arm(1 - 2 * x[:, 0] + x[:, 1] - x[:, 2] - effect, 2 * effect)


def _poster_adverse(x: Floats) -> Floats:
    return special(x).ndtr(namespace(x).column_stack([x[:, 1] - 0.9, 1.1 + 2 * x[:, 0] - x[:, 1]]))


def _binary_outcome(x: Floats) -> Floats:
    control = -0.3 + 1.5 * (x[:, 2] - 0.5) - (x[:, 3] - 0.5)
    return expit(
        by_arm(control, 1 + 2.4 * (0.5 - x[:, 0]) + 0.6 * namespace(x).sin(2 * np.pi * x[:, 4]))
    )


_LINEAR = Scenario(
    n=3000,
    max_harm=0.1,
    propensity=_slope,
    outcome=lambda x: _mirrored(2 * (1 - x[:, 0] - x[:, 1])),
    adverse=lambda x: by_arm(0.25, 0.75 * _slope(x)),
    noise=_SQUASHED,
)

BENCHMARKS = {
    "linear": _LINEAR,
    "threshold": replace(
        _LINEAR,
        outcome=lambda x: _mirrored(_steps(x)),
        adverse=lambda x: by_arm(0.1, 0.9 * namespace(x).where(_in_box(x), 0.85, 0.35)),
    ),
    "satisfied": replace(_LINEAR, adverse=lambda x: np.array([0.01, 0.0496])),
    "poster": Scenario(
        n=2000,
        max_harm=0.1,
        propensity=lambda x: 0.5,
        outcome=_poster_outcome,
        adverse=_poster_adverse,
        noise=NORMAL,
    ),
    "binary": Scenario(
        n=3000,
        max_harm=0.08,
        propensity=lambda x: expit(1.5 * (x[:, 2] - 0.5) + x[:, 1] - 0.5),
        outcome=_binary_outcome,
        adverse=lambda x: expit(by_arm(-2 + 1.5 * (x[:, 1] - 0.5), 0.3 + 2.6 * x[:, 1])),
    ),
    "rare": Scenario(
        n=6000,
        max_harm=0.015,
        propensity=lambda x: 0.5,
        outcome=lambda x: expit(by_arm(-0.5 + 2 * (x[:, 2] - 0.5), 0.2 + 1.2 * x[:, 0])),
        adverse=lambda x: expit(by_arm(-4.5 + x[:, 3], 0.2 + 2.5 * x[:, 3] ** 2)),
    ),
    "flat": Scenario(
        n=3000,
        max_harm=0.1,
        propensity=lambda x: 0.5,
        outcome=lambda x: by_arm(0.25 + 0.3 * x[:, 0], 0.15),
        adverse=lambda x: by_arm(0.05 + 0.1 * x[:, 0], 0.2),
    ),
}
