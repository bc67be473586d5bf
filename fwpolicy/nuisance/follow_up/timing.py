"""When events happen: one shape of the cumulative hazard for each arm, at any level.

For a risk it is the subdistribution hazard of Fine and Gray, so one level gives the whole curve.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fwpolicy.runtime.arrays import divide
from fwpolicy.study.times.endpoints import Kind
from fwpolicy.study.times.statuses import EVENT
from fwpolicy.study.times.timeline import Curves, Timeline

_PRIOR_EVENTS = 3.0


@dataclass(frozen=True, eq=False)
class Timing:
    kind: Kind
    timeline: Timeline
    shape: Curves
    """The share of the cumulative hazard at the horizon that has passed by each cell's end."""
    level: Float[np.ndarray, " arms"]
    """Each arm's own cumulative hazard at the horizon."""

    @staticmethod
    def of(kind: Kind, line: Timeline) -> "Timing":
        """An arm with few events borrows the others' shape, and they borrow an even one."""
        hazard = line.cumulative_hazard(1 - line.incidence)
        events = np.bincount(line.arm, (line.ending == EVENT) & (line.weights > 0))[:, None]
        own = events * divide(hazard, hazard[:, -1:], 0)
        pooled = own.sum(axis=0) + _PRIOR_EVENTS * line.times.clip(0)
        shape = own + _PRIOR_EVENTS * pooled / pooled[-1]
        return Timing(kind, line, shape / shape[:, -1:], hazard[:, -1])

    @property
    def stakes(self) -> Curves:
        """How much of the response an event in each cell decides."""
        if self.kind == "risk":
            return np.ones_like(self.shape)
        return np.broadcast_to(1 - self.timeline.times.clip(0), self.shape.shape)

    @property
    def shares(self) -> Float[np.ndarray, "arms spans"]:
        """How much of the response is decided in each span."""
        steps = np.diff(self.shape, prepend=0) * self.stakes
        if self.kind == "mean_time":
            steps = steps * np.exp(-self.level[:, None] * self.shape)
        shares = self.timeline.by_span(steps)
        return shares / shares.sum(axis=1, keepdims=True)

    def expected(
        self, levels: Float[np.ndarray, " levels"], cells: np.ndarray
    ) -> Float[np.ndarray, "arms cells levels"]:
        """The response's mean for someone without the event at the end of these cells, or −1."""
        shape = np.pad(self.shape, ((0, 0), (1, 0)))
        to_come = shape[:, None] - shape[:, cells + 1, None]
        if self.kind == "risk":
            return -np.expm1(-to_come[..., -1:] * levels)
        widths = np.diff(self.timeline.times.clip(0), prepend=0)
        return widths @ np.exp(-to_come[..., :-1, None].clip(0) * levels)
