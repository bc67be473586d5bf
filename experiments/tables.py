"""A two-arm study as every method under comparison takes it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import fwpolicy as fw


@dataclass(frozen=True)
class Table:
    """Larger outcomes are better. The fields are named as a simulation's are."""

    X: Any
    treatment: np.ndarray
    outcome: np.ndarray
    adverse: np.ndarray
    max_harm: float
    clusters: np.ndarray | None = None
    arms: tuple[int, int] = (0, 1)

    @property
    def roles(self) -> dict[str, np.ndarray]:
        names = ("treatment", "outcome", "adverse", "clusters")
        return {name: own for name in names if (own := getattr(self, name)) is not None}

    def complete(self) -> "Table":
        """The rows with both responses, which are all that the peers can use."""
        kept = pd.notna(self.outcome) & pd.notna(self.adverse)
        return replace(
            self, X=self.X[kept], **{name: own[kept] for name, own in self.roles.items()}
        )

    def fit(self, seed: int = 0) -> "fw.Result":
        return fw.fit(self.X, **self.roles, max_harm=self.max_harm, seed=seed)
