"""The path of soft rules, from treating nobody to treating everyone who benefits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.policies.path import PolicyPath, mean_distance, optimism_sign
from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.rules.expansion import average
from fwpolicy.policies.rules.soft import SoftRule
from fwpolicy.policies.soft.plug_in import PlugIn
from fwpolicy.policies.soft.ramps import Ramps
from fwpolicy.policies.soft.ties import find_ties
from fwpolicy.problem.problem import Problem
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study

_STEPS = 40


class SoftPath(PolicyPath):
    """The rule that is shipped, on the mean of all the folds' rankings, beside each fold's own.

    These are the members, the shipped one first. Each solves for a few rising budgets, its knots,
    and mixes neighbouring ones between them. They are lined up by how far their arms' shares have
    moved, and the folds' rules give the optimism of the shipped one.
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
        self.plug_in = PlugIn.of(study, splits, confidence).after_pooled()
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

    @property
    def positions(self) -> np.ndarray:
        top = self.reached.max()
        return np.linspace(0, top, _STEPS + 1) if top else np.zeros(1)

    def policies(self, positions: np.ndarray) -> Policies:
        mixtures = self._mixtures(positions)

        def member(m: int, values: np.ndarray) -> Chances:
            knots = self.ramps[m : m + 1].chances(values.transpose(1, 2, 0)[None])[0]
            return np.tensordot(mixtures[m], knots, 1).swapaxes(1, 2)

        def at(rows: np.ndarray) -> tuple[Chances, Chances]:
            values = np.stack([split.values[:, rows] for split in self.splits])
            chances, folds = member(0, values.mean(axis=(0, 1))), values.shape[1]
            optimism = np.zeros_like(chances)
            for s, j in np.ndindex(values.shape[:2]):
                sign = optimism_sign(self.splits[s].fold[rows], j, folds)
                optimism += sign * member(1 + s * folds + j, values[s, j])
            return chances, optimism / len(values)

        return at

    def rule(self, position: float) -> SoftRule:
        mixture = self._mixtures(np.array([position]))[0, 0]
        knots = np.argsort(-mixture, kind="stable")[:2]
        functions = [function for split in self.splits for function in split.functions]
        scores = average(functions).mixed(self.ramps.mix[0, knots])
        scores = replace(scores, offsets=scores.offsets + self.ramps.offset[0, knots, None])
        return SoftRule(scores, mixture[knots], self.seed, find_ties(self.study, self.encoder).keys)

    def promises_gain(self, position: float) -> bool:
        """Whether the models expect any gain. Near the start, saving harm can outweigh it."""
        gains = (self._on_sample(position)[0] * self.plug_in.values[0, 0]).sum(axis=0)
        return bool(gains @ self.plug_in.weights > 0)

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        return self._mixtures(np.array([position]))[0, 0] @ self.ramps.prices[0]

    def disagreement(self, position: float) -> float:
        return mean_distance(self._on_sample(position)[1:].swapaxes(1, 2), self.plug_in.weights)

    def _on_sample(self, position: float) -> Float[np.ndarray, "members treated_arms sample"]:
        return np.einsum("mk,mkai->mai", self._mixtures(np.array([position]))[:, 0], self.at_knots)

    def _mixtures(self, positions: np.ndarray) -> Float[np.ndarray, "members positions knots"]:
        knots = np.arange(self.reached.shape[1])
        rising = self.reached + knots * 1e-12  # Where knots coincide, take the first.
        places = np.array([np.interp(positions, own, knots) for own in rising])
        return (1 - np.abs(places[..., None] - knots)).clip(0)
