"""The learned policy, as applied to new people."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from jaxtyping import Bool, Float

from fwpolicy.policies.rules.soft import SoftRule
from fwpolicy.policies.rules.support import allowed_arms
from fwpolicy.policies.rules.tree import TreeRule
from fwpolicy.policies.rules.tree_text import describe_tree
from fwpolicy.runtime.threads import map_in_threads
from fwpolicy.study.checks import Arm, check_seed
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.familiarity import Screening, screen
from fwpolicy.study.fingerprint import Fingerprint
from fwpolicy.study.table import as_table, as_values

_CHUNK = 16_384


class Rule(Protocol):
    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]: ...


class UnfamiliarValuesWarning(UserWarning):
    """Some rows hold values that the study taught nothing about."""


class SeedNeededError(ValueError):
    """Some rows' arms can be drawn only with a seed."""

    ADVICE = "Pass seed= to predict, or use predict_proba."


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
        return self._chances(X)[0]

    def predict(self, X: Any, *, seed: int | None = None) -> np.ndarray:
        """Each row's arm. Where a chance is fractional the arm is drawn.

        A soft rule draws by a row's values, so a person always gets the same answer. Rows that tie
        in numbers, and other rules, need a `seed`, which draws afresh for every row.
        """
        chances, lots = self._chances(X, with_lots=seed is None)
        drawn = chances.max(axis=1) < 1
        if not drawn.any():
            return self._labels[chances.argmax(axis=1)]
        if seed is not None:
            lots = np.random.default_rng(check_seed(seed)).random(lots.shape)
        if unkeyed := int((drawn & np.isnan(lots[:, 0])).sum()):
            raise SeedNeededError(
                f"The policy gives {unkeyed:,} of these rows a fractional chance, so their arms "
                f"must be drawn. {SeedNeededError.ADVICE}"
            )
        passed = (chances.cumsum(axis=1)[:, :-1] <= lots).sum(axis=1)
        return self._labels[np.where(drawn, passed, chances.argmax(axis=1))]

    def unfamiliar(self, X: Any) -> Bool[np.ndarray, " rows"]:
        """Rows with a value that the study had too few of, or none like, and rows with none."""
        return apply_to_rows(self.encoder, X, lambda features: features[:, :0].copy())[1].unfamiliar

    def unsupported(self, X: Any) -> Bool[np.ndarray, " rows"]:
        """Rows from which an arm is withheld, since the study could not compare it with control."""
        allowed = apply_to_rows(self.encoder, X, partial(allowed_arms, self.rule))[0]
        return np.asarray(~allowed.all(axis=1))

    def __repr__(self) -> str:
        return f"Policy(arms={self.arms}, columns={self.columns})"

    def __str__(self) -> str:
        if isinstance(self.rule, TreeRule):
            return describe_tree(self.rule, self.arms, self.encoder)
        return repr(self)

    @property
    def _labels(self) -> np.ndarray:
        return np.array(
            self.arms, dtype=object if any(isinstance(a, str) for a in self.arms) else None
        )

    def _chances(self, X: Any, with_lots: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each row's chances, and its lot or NaN."""
        rule = self.rule

        def decide(features: np.ndarray) -> np.ndarray:
            both = np.full((len(features), len(self.arms) + 1), np.nan)
            both[:, 1:-1] = rule.chances(features)
            if with_lots and isinstance(rule, SoftRule):
                both[:, -1] = rule.lots(features)
            return both

        both, found = apply_to_rows(self.encoder, X, decide)
        chances, lots = both[:, :-1].copy(), both[:, -1:]
        found.check(self.encoder)
        chances[found.unknown, 1:] = 0
        chances[:, 0] = (1 - chances[:, 1:].sum(axis=1)).clip(0)
        if found.unfamiliar.any():
            tree = isinstance(self.rule, TreeRule)
            fate = (
                "go where the printed tree sends them" if tree else "count as the study's average"
            )
            warnings.warn(
                f"{found.describe(self.encoder, fate)} policy.unfamiliar(X) marks the rows.",
                UnfamiliarValuesWarning,
                stacklevel=3,
            )
        return chances, lots


def apply_to_rows(
    encoder: Encoder, X: Any, function: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, Screening]:
    """A function of the features at each row, and what is wrong with the rows."""
    table = as_table(X)
    columns = [as_values(column) for column in encoder.match(table)]

    def part(start: int) -> tuple[np.ndarray, Screening]:
        count = min(_CHUNK, table.rows - start)
        features, found = screen(encoder, [c[start : start + count] for c in columns], count)
        return function(features), found

    starts = range(0, max(table.rows, 1), _CHUNK)
    values, found = zip(*map_in_threads(part, starts, table.rows), strict=True)
    return np.concatenate(values), Screening.joined(found)
