"""What to maximise and what to limit."""

from dataclasses import dataclass, replace

import numpy as np

from fwpolicy.problem.criteria import GAIN, Criterion


@dataclass(frozen=True)
class Problem:
    """`criteria` always has the gain first and the share treated. `maxima` limits some of them."""

    criteria: dict[str, Criterion]
    maxima: dict[str, float]

    @property
    def priced(self) -> dict[str, Criterion]:
        """The gain, then the limited criteria in the order of `maxima`."""
        return {name: self.criteria[name] for name in (GAIN, *self.maxima)}

    def at(self, rows: np.ndarray) -> "Problem":
        """The problem for some of the study's rows."""
        criteria = {
            name: replace(c, offset=c.offset[rows]) if isinstance(c.offset, np.ndarray) else c
            for name, c in self.criteria.items()
        }
        return replace(self, criteria=criteria)
