"""The smooth rule, as published: treat with chance σ_β(ψ)."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.policies.rules.support import Support, where_supported


def chance(psi: np.ndarray, beta: np.ndarray | float) -> np.ndarray:
    """σ_β(ψ) in float64, which a policy needs and JAX lacks by default. It is exactly 0 at −1."""
    beta = np.maximum(beta, 1e-100)
    return np.clip(np.log1p(expit(-beta) * np.expm1(beta * (1 + psi))) / beta, 0, 1)


@dataclass(frozen=True)
class SmoothRule:
    """The mixture of the folds' rules, each weighted by its fold's share of the study.

    `psis` holds each fold's ψ, and `betas` and `lambdas` say where on the grid it lies. λ is
    infinite for a ψ between treating nobody and the solution at the largest λ.
    """

    psis: tuple[AtomExpansion, ...] = field(metadata={"saved_as": "surfaces"})
    shares: Float[np.ndarray, " folds"]
    betas: Float[np.ndarray, " folds"]
    lambdas: Float[np.ndarray, " folds"]
    support: Support | None = None

    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows 1"]:
        total = np.zeros((len(features), 1))
        for psi, share, beta in zip(self.psis, self.shares, self.betas, strict=True):
            total += share * chance(psi(features)[:, 0], beta)
        return where_supported(self.support, features, total.clip(0, 1)[:, None], 0)[:, 0]
