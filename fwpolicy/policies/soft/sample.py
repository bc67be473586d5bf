"""Rankings on a sample of rows, where they are shrunk and where softness is weighed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.soft.plug_in import PlugIn
from fwpolicy.policies.soft.ramps import squares
from fwpolicy.runtime.arrays import namespace

WORTHWHILE = 0.03
_ROWS, _ROWS_FOR_SEVERAL_LIMITS = 1536, 6144

Maxima = Float[np.ndarray, " limits"]


@dataclass(frozen=True)
class Sample:
    """`splits` has the rankings of each split into folds. The first makes every choice."""

    splits: Sequence[Rankings]
    weights: Float[np.ndarray, " study"]
    shuffled: Int[np.ndarray, " rows"]
    """Rows in a random order, with any of no weight last."""
    confidence: float

    @cached_property
    def rows(self) -> Int[np.ndarray, " sample"]:
        several = self.splits[0].reserves.shape[1] != 1
        return self.shuffled[: _ROWS_FOR_SEVERAL_LIMITS if several else _ROWS]

    @cached_property
    def pooled(self) -> PlugIn:
        return self.plug_in([self.splits[0].at(self.rows)]).pooled()

    def plug_in(self, sampled: Sequence[Rankings]) -> PlugIn:
        return PlugIn.of(sampled, self.weights[self.rows], len(self.weights), self.confidence)

    def shrinking(self, maxima: Maxima) -> "Shrinking":
        return Shrinking(self, maxima, self.pooled.solve(maxima[None, None]).mix[0, 0])


@dataclass(frozen=True)
class Shrinking:
    """Keeps as much of the ranking at those limits, which is `mix`, as the folds agree on."""

    sample: Sample
    maxima: Maxima
    mix: Float[np.ndarray, " criteria"]

    @cached_property
    def members(self) -> PlugIn:
        """The first split's folds, shrunk."""
        sample = self.sample
        return sample.plug_in([sample.splits[0].at(sample.rows).shrunk(self.mix, slice(None))])

    def splits(self) -> list[Rankings]:
        """Every split, shrunk at all of the study's rows."""
        return [each.shrunk(self.mix, self.sample.rows) for each in self.sample.splits]

    def softness_pays(self) -> Any:
        """Whether the margin that the best soft rule saves is worth enough of its gain.

        It counts twice. Where a ramp is wide the folds' sharp rules disagree, and their optimism
        widens the bound by about as much again.
        """
        xp, plug_in = namespace(self.mix), self.members.pooled()
        ramps = plug_in.solve(self.maxima[None, None])
        chances = ramps.chances(plug_in.values)
        whole, soft = (p[0, 0] @ plug_in.weights for p in (chances.sum(axis=2), squares(chances)))
        saved = ramps.prices[0, 0] @ plug_in.margins[0] * (xp.sqrt(whole) - xp.sqrt(soft))
        worth = WORTHWHILE * plug_in.expected(chances)[0, 0, 0]
        return (worth > 0) & (worth < 2 * saved)
