"""The path of soft rules, from treating nobody to treating everyone who benefits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.policies.path import PolicyPath, mean_distance
from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.rules.soft import SoftRule
from fwpolicy.policies.soft.plug_in import PlugIn
from fwpolicy.policies.soft.ramps import Ramps
from fwpolicy.policies.soft.ties import find_ties
from fwpolicy.problem.problem import Problem
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study

_STEPS = 40


class SoftPath(PolicyPath):
    """The mean of the members' rules. A member is one training fold of one split.

    Each member solves for a few rising budgets, its knots, and mixes neighbouring ones between
    them. Members are lined up by how far their arms' shares have moved. Each row is judged by the
    members that never saw it, whose mean harm is that of the mean rule.
    """

    def __init__(
        self,
        study: Study,
        encoder: Encoder,
        splits: Sequence[Rankings],
        problem: Problem,
        confidence: float,
        seed: int,
    ) -> None:
        self.study, self.encoder, self.splits, self.seed = study, encoder, splits, seed
        self.plug_in = PlugIn.of(study, splits, confidence)
        solved = self.plug_in.solve(self.plug_in.knots(problem))
        self.ramps = Ramps(
            np.pad(solved.mix, ((0, 0), (1, 0), (0, 0))),
            np.pad(solved.offset, ((0, 0), (1, 0)), constant_values=-1),
            np.pad(solved.prices, ((0, 0), (1, 0), (0, 0)), "edge"),
        )
        self.at_knots = self.ramps.chances(self.plug_in.values)
        shares = self.at_knots @ self.plug_in.weights
        moved = np.abs(np.diff(shares, axis=1, prepend=0)).sum(axis=-1)
        self.reached = moved.cumsum(axis=1)
        sizes = np.concatenate([np.bincount(split.fold, study.weights) for split in splits])
        self.sizes = sizes / sizes.sum()

    @property
    def positions(self) -> np.ndarray:
        top = self.reached.max()
        return np.linspace(0, top, _STEPS + 1) if top else np.zeros(1)

    def policies(self, positions: np.ndarray) -> Policies:
        mixtures = self._mixtures(positions)
        members = [(split, j) for split in self.splits for j in range(len(split.values))]

        def at(rows: np.ndarray) -> tuple[Chances, Chances]:
            mean, held_out = np.zeros((2, len(positions), len(self.study.arms) - 1, len(rows)))
            for m, (split, j) in enumerate(members):
                values = split.values[j, rows].transpose(1, 2, 0)
                knots = self.ramps[m : m + 1].chances(values[None])[0]
                own = split.fold[rows] == j
                mean += np.tensordot(self.sizes[m] * mixtures[m], knots, 1)
                held_out[..., own] += np.tensordot(mixtures[m], knots[..., own], 1)
            return mean.swapaxes(1, 2), (held_out / len(self.splits) - mean).swapaxes(1, 2)

        return at

    def rule(self, position: float) -> SoftRule:
        functions = [function for split in self.splits for function in split.functions]
        mixtures, members = self._mixtures(np.array([position]))[:, 0], []
        knots = np.argsort(-mixtures, axis=1, kind="stable")[:, :2]
        for m, function in enumerate(functions):
            scores = function.mixed(self.ramps.mix[m, knots[m]])
            offsets = scores.offsets + self.ramps.offset[m, knots[m], None]
            members.append(replace(scores, offsets=offsets))
        shares = np.take_along_axis(mixtures, knots, axis=1) * self.sizes[:, None]
        return SoftRule(tuple(members), shares, self.seed, find_ties(self.study, self.encoder).keys)

    def promises_gain(self, position: float) -> bool:
        """Whether the models expect any gain. Near the start, saving harm can outweigh it."""
        gains = (self.by_member(position) * self.plug_in.values[:, 0]).sum(axis=1)
        return bool(self.sizes @ gains @ self.plug_in.weights > 0)

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        mixtures = self._mixtures(np.array([position]))
        return np.median((mixtures @ self.ramps.prices)[:, 0], axis=0)

    def disagreement(self, position: float) -> float:
        return mean_distance(self.by_member(position).swapaxes(1, 2), self.plug_in.weights)

    def by_member(self, position: float) -> Float[np.ndarray, "members treated_arms sample"]:
        """Each member's chances, on a sample of the rows."""
        return np.einsum("mk,mkai->mai", self._mixtures(np.array([position]))[:, 0], self.at_knots)

    def _mixtures(self, positions: np.ndarray) -> Float[np.ndarray, "members positions knots"]:
        knots = np.arange(self.reached.shape[1])
        rising = self.reached + knots * 1e-12  # Where knots coincide, take the first.
        places = np.array([np.interp(positions, own, knots) for own in rising])
        return (1 - np.abs(places[..., None] - knots)).clip(0)
