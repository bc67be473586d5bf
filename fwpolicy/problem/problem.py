"""What to maximise and what to limit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from fwpolicy.problem.criteria import GAIN, Criterion

Value = TypeVar("Value")


@dataclass(frozen=True)
class Problem:
    """`criteria` always has the gain first and the share treated. `maxima` limits some of them."""

    criteria: dict[str, Criterion]
    maxima: dict[str, float]

    @property
    def priced(self) -> dict[str, Criterion]:
        """The gain, then the limited criteria in the order of `maxima`."""
        return {name: self.criteria[name] for name in (GAIN, *self.maxima)}

    @property
    def modelled(self) -> dict[str, Criterion]:
        """Those of them that are effects on a response, over everyone."""
        return {name: c for name, c in self.priced.items() if c.response and not c.within}

    def at(self, rows: np.ndarray) -> "Problem":
        """The problem for some of the study's rows."""

        def part(own: Criterion) -> Criterion:
            offset = own.offset[rows] if isinstance(own.offset, np.ndarray) else own.offset
            within = own.within and replace(own.within, members=own.within.members[rows])
            return replace(own, offset=offset, within=within)

        return replace(self, criteria={name: part(own) for name, own in self.criteria.items()})

    @property
    def odds_ratio(self) -> float:
        """The strength of the hidden confounding that it allows for."""
        return max(own.odds_ratio for own in self.criteria.values())

    def allowing(self, odds_ratio: float) -> "Problem":
        """The problem under a hidden confounder of that strength."""
        criteria = {name: replace(c, odds_ratio=odds_ratio) for name, c in self.criteria.items()}
        return replace(self, criteria=criteria)

    def over_groups(
        self, values: Mapping[str, Value], combine: Callable[[list[Value]], Any]
    ) -> dict[str, Value]:
        """Values by criterion, with those of one limit's groups combined under its name."""
        parts: dict[str, list[Value]] = {}
        for name, value in values.items():
            within = self.criteria[name].within
            parts.setdefault(within.limit if within else name, []).append(value)
        return {n: values[n] if n in values else combine(own) for n, own in parts.items()}
