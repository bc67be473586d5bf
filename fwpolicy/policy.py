"""The learned policy, as applied to new people."""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from jaxtyping import Bool, Float

from fwpolicy.report.tree_text import describe_tree
from fwpolicy.rules.tree import TreeRule
from fwpolicy.study.checks import Arm, check_seed
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.fingerprint import Fingerprint
from fwpolicy.study.table import as_table, as_values
from fwpolicy.threads import map_in_threads

_CHUNK = 16_384


class Rule(Protocol):
    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]: ...


class UnfamiliarValuesWarning(UserWarning):
    """Some rows hold values that the study taught nothing about."""


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Who gets which arm. `arms` holds the user's own labels, control first.

    `learned_from` lets `evaluate` recognise the study that shaped the policy.
    """

    arms: tuple[Arm, ...]
    encoder: Encoder
    rule: Rule
    learned_from: tuple[Fingerprint, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The covariates that the policy reads."""
        return self.encoder.names

    def predict_proba(self, X: Any) -> Float[np.ndarray, "rows arms"]:
        """Each row's chance of each arm, in the order of `arms`."""
        return self._chances(X)

    def predict(self, X: Any, *, seed: int | None = None) -> np.ndarray:
        """Each row's arm. Where a chance is fractional the arm is drawn, which needs a `seed`."""
        chances = self._chances(X)
        drawn = int((chances.max(axis=1) < 1).sum())
        if not drawn:
            return self._labels[chances.argmax(axis=1)]
        if seed is None:
            raise ValueError(
                f"The policy gives {drawn:,} of these rows a fractional chance, so their arms must "
                "be drawn. Pass seed= to predict, or use predict_proba."
            )
        uniform = np.random.default_rng(check_seed(seed)).random((len(chances), 1))
        return self._labels[(chances.cumsum(axis=1)[:, :-1] <= uniform).sum(axis=1)]

    def unfamiliar(self, X: Any) -> Bool[np.ndarray, " rows"]:
        """Rows with a category, or a missing value, that the study had too few of to learn from."""
        table = as_table(X)
        return np.asarray(self._encode(self.encoder.match(table), table.rows)[1].any(axis=1))

    def __repr__(self) -> str:
        return f"Policy(arms={self.arms}, columns={self.columns})"

    def __str__(self) -> str:
        return describe_tree(self) if isinstance(self.rule, TreeRule) else repr(self)

    @property
    def _labels(self) -> np.ndarray:
        return np.array(
            self.arms, dtype=object if any(isinstance(a, str) for a in self.arms) else None
        )

    def _encode(self, columns: list[Any], rows: int) -> tuple[np.ndarray, np.ndarray]:
        if not columns:  # A tree that treats everyone alike reads nothing.
            return np.zeros((rows, 0)), np.zeros((rows, 0), dtype=bool)
        return self.encoder.encode(columns)

    def _chances(self, X: Any) -> Float[np.ndarray, "rows arms"]:
        table = as_table(X)
        columns = [as_values(column) for column in self.encoder.match(table)]
        chances = np.empty((table.rows, len(self.arms)))

        def fill(start: int) -> np.ndarray:
            """Returns how many rows are unfamiliar: in all, and then in each column."""
            rows = slice(start, start + _CHUNK)
            features, unfamiliar = self._encode([c[rows] for c in columns], len(chances[rows]))
            chances[rows, 1:] = self.rule.chances(features)
            return np.append(unfamiliar.any(axis=1).sum(), unfamiliar.sum(axis=0))

        by_chunk = map_in_threads(fill, range(0, table.rows, _CHUNK), table.rows)
        count, *where = sum(by_chunk, np.zeros(1 + len(columns), dtype=int))
        chances[:, 0] = (1 - chances[:, 1:].sum(axis=1)).clip(0)
        if count:
            names = ", ".join(repr(self.columns[i]) for i in np.flatnonzero(where))
            tree = isinstance(self.rule, TreeRule)
            fate = (
                "go where the printed tree sends them" if tree else "count as the study's average"
            )
            warnings.warn(
                f"{count:,} of {table.rows:,} rows have a category or a missing value that the "
                f"study had too few of to learn from, in {names}. Those values {fate}; "
                "policy.unfamiliar(X) marks the rows.",
                UnfamiliarValuesWarning,
                stacklevel=3,
            )
        return chances
