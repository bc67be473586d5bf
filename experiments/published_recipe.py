"""The published Frank-Wolfe recipe in NumPy: the baseline for the solver's speed.

Each grid point is solved alone, by 21 steps of size 2 / (k + 2) from ψ = 0. Each atom comes from
1,000 SGD steps from θ = 0, at rate 0.01, on a fifth of the rows. The baseline is given
standardised columns with an intercept, and batches that are slices of one shuffle per epoch.
"""

import numpy as np
from jaxtyping import Float
from scipy.special import expit

LAMBDAS = np.arange(1.0, 9.0)
BETAS = np.array([0, 0.05, 0.1, 0.25, 0.5])
STEPS = 21
SGD_STEPS = 1_000
RATE = 0.01
BATCHES = 5

Vector = Float[np.ndarray, " n"]


def standardise(X: Float[np.ndarray, "n d"]) -> Float[np.ndarray, "n d+1"]:
    """An intercept, then the columns at mean 0 and variance 1."""
    return np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])


def solve(
    X: Float[np.ndarray, "n d"], benefit: Vector, harm: Vector, seed: int = 0
) -> Float[np.ndarray, "betas lambdas n"]:
    """ψ at the rows of X, over the published grid."""
    rng, features = np.random.default_rng(seed), standardise(X)
    return np.array(
        [
            [_frank_wolfe(features, benefit, price * harm, beta, rng) for price in LAMBDAS]
            for beta in BETAS
        ]
    )


def _frank_wolfe(
    features: np.ndarray, benefit: Vector, cost: Vector, beta: float, rng: np.random.Generator
) -> Vector:
    psi = np.zeros(len(features))
    for k in range(STEPS):
        gradient = 2 * (psi - benefit) + cost * expit(beta * psi)
        atom = np.tanh(features @ _oracle(features, gradient, rng) / 2)
        psi += 2 / (k + 2) * (atom - psi)
    return psi


def _oracle(features: np.ndarray, gradient: Vector, rng: np.random.Generator) -> np.ndarray:
    """SGD on the mean of gradient · tanh(xθ / 2)."""
    size = len(features) // BATCHES
    theta = np.zeros(features.shape[1])
    for _ in range(SGD_STEPS // BATCHES):
        order = rng.permutation(len(features))[: BATCHES * size].reshape(BATCHES, size)
        for x, g in zip(features.take(order, axis=0), gradient[order], strict=True):
            atom = np.tanh(x @ (theta / 2))
            theta -= RATE / (2 * size) * ((g * (1 - atom * atom)) @ x)
    return theta
