"""The paper's simulated outcomes (its section 7.1), and a policy's true worth under them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, roots_hermitenorm
from scipy.stats import truncnorm

from experiments.no_harm.covariates import covariates
from experiments.truth import best_gain_within

COSTS = (0.0, 0.025, 0.05, 0.075, 0.1)
REWARDS = {"CATE": 1.0, "recommendation": 0.0}
"""Each reward's ρ."""
BUDGET = 0.2
"""The limit, as a fraction of the expected share hurt by treating everyone."""

_NOISE_MEANS = {"IHDP": (1, 3), "JOBS": (0, 2)}


@dataclass(frozen=True)
class Realisation:
    """`means` and `potential` outcomes are (rows, 2), control first.

    The two outcomes are independent given X, so u is the true chance of being hurt.
    """

    X: np.ndarray
    treatment: np.ndarray
    means: np.ndarray
    potential: np.ndarray

    @property
    def outcome(self) -> np.ndarray:
        return self.potential[np.arange(len(self.X)), self.treatment]

    @property
    def max_harm(self) -> float:
        return BUDGET * float(chance_of_hurt(self.means).mean())

    def score(self, chance: np.ndarray, rho: float, cost: float) -> dict[str, float]:
        """The paper's three totals over the drawn outcomes, then what is expected of the policy."""
        control, treated = self.potential.T
        return {
            "reward": chance @ (treated - cost) + rho * (1 - chance) @ control,
            "welfare": chance @ (treated - control),
            "harm": chance @ (control * (1 - treated)),
            "limit": self.max_harm * len(chance),
            "expected_welfare": chance @ self.means @ [-1, 1],
            "expected_harm": chance @ chance_of_hurt(self.means),
            "treated": chance.mean(),
        }


def chance_of_hurt(means: np.ndarray) -> np.ndarray:
    return means[:, 0] * (1 - means[:, 1])


def best_gain(means: np.ndarray, max_harm: float) -> float:
    """The gain of the best rule within the limit that knows the truth, at ρ = 1 and no cost."""
    effects = np.zeros((len(means), 2, 2))
    effects[:, 1] = np.column_stack([means @ [-1, 1], chance_of_hurt(means)])
    return best_gain_within(effects, np.array([max_harm]))


def realise(name: str, seed: int) -> Realisation:
    """Fresh coefficients and outcomes on the real covariates and treatments."""
    X, treatment = covariates(name)
    rng = np.random.default_rng(seed)
    control = truncnorm.rvs(-1, 1, size=X.shape[1], random_state=rng)
    logits = X @ np.column_stack([control, rng.uniform(-1, 1, X.shape[1])]) + _NOISE_MEANS[name]
    potential = rng.random(logits.shape) < expit(logits + rng.standard_normal(logits.shape))
    nodes, weights = roots_hermitenorm(24)
    means = expit(logits[..., None] + nodes) @ weights / weights.sum()
    return Realisation(X, treatment, means, potential.astype(int))
