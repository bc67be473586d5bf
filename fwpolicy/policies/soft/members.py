"""The soft rules of some rankings, in the order of rising budgets."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.policies.optimism import optimism_sign
from fwpolicy.policies.rules.expansion import AtomExpansion, average
from fwpolicy.policies.rules.ramp import ramp
from fwpolicy.policies.sharp.rays import STEPS
from fwpolicy.policies.soft.ramps import Ramps
from fwpolicy.policies.soft.sample import Shrinking
from fwpolicy.runtime.arrays import Rows, namespace, summed, surely


class SoftMembers:
    """The rule that is shipped, on the mean of all the folds' rankings, beside each fold's own.

    These are the members, the shipped one first. Each solves for a few rising budgets, its knots,
    and mixes neighbouring ones between them. They are lined up by how far their arms' shares have
    moved, and the folds' rules give the optimism of the shipped one.
    """

    def __init__(self, shrinking: Shrinking) -> None:
        xp, sample, self.splits = namespace(shrinking.mix), shrinking.sample, shrinking.splits()
        self.plug_in = sample.plug_in([each.at(sample.rows) for each in self.splits]).after_pooled()
        solved = self.plug_in.solve(self.plug_in.knots(shrinking.maxima))
        self.ramps = Ramps(
            xp.pad(solved.mix, ((0, 0), (1, 0), (0, 0))),
            xp.pad(solved.offset, ((0, 0), (1, 0)), constant_values=-1),
            xp.pad(solved.prices, ((0, 0), (1, 0), (0, 0)), "edge"),
        )
        self.at_knots = self.ramps.chances(self.plug_in.values)
        self.moves = abs(xp.diff(self.at_knots @ self.plug_in.weights, axis=1)).sum(axis=-1)

    @property
    def positions(self) -> np.ndarray:
        top = self.moves.sum(axis=1).max()
        return np.zeros(1) if surely(top == 0) else namespace(top).linspace(0, top, STEPS + 1)

    def policies(self, positions: np.ndarray) -> Policies:
        xp, folds = namespace(self.moves), len(self.splits[0].values)
        members = self.ramps.mix, self.ramps.offset, self.mixtures(positions)

        def at(rows: Rows) -> tuple[Chances, Chances]:
            values = xp.concatenate([split.values[:, rows] for split in self.splits])
            signs = [
                optimism_sign(split.fold[rows], left_out, folds)
                for split in self.splits
                for left_out in range(folds)
            ]
            by_fold = xp.stack(signs), values, *(part[1:] for part in members)
            optimism = summed(lambda sign, *member: sign * _chances(*member), *by_fold)
            shipped = _chances(values.mean(axis=0), *(part[0] for part in members))
            return shipped, optimism / len(self.splits)

        return at

    def scores(self, position: float) -> tuple[AtomExpansion, Float[np.ndarray, " 2"]]:
        """The scores of the shipped rule's two ramps, as functions, and their shares."""
        mixture = self.mixture(position)[0]
        knots = namespace(mixture).argsort(-mixture, stable=True)[:2]
        functions = [function for split in self.splits for function in split.functions]
        scores = average(functions).mixed(self.ramps.mix[0, knots])
        offsets = scores.offsets + self.ramps.offset[0, knots, None]
        return replace(scores, offsets=offsets), mixture[knots]

    def promises_gain(self, position: float) -> Any:
        """Whether the models expect any gain. Near the start, saving harm can outweigh it."""
        gains = (self.on_sample(position)[0] * self.plug_in.values[0, 0]).sum(axis=0)
        return gains @ self.plug_in.weights > 0

    def on_sample(self, position: float) -> Float[np.ndarray, "members treated_arms sample"]:
        return namespace(self.moves).einsum("mk,mkai->mai", self.mixture(position), self.at_knots)

    def mixture(self, position: float) -> Float[np.ndarray, "members knots"]:
        return self.mixtures(namespace(position).asarray([position]))[:, 0]

    def mixtures(self, positions: np.ndarray) -> Float[np.ndarray, "members positions knots"]:
        starts = namespace(self.moves).pad(self.moves.cumsum(axis=1)[:, :-1], ((0, 0), (1, 0)))
        # Where knots coincide, take the first.
        passed = (positions[:, None] - starts[:, None]) / (self.moves[:, None] + 1e-12)
        places = passed.clip(0, 1).sum(axis=-1, keepdims=True)
        return (1 - abs(places - np.arange(starts.shape[1] + 1))).clip(0)


def _chances(
    values: Float[np.ndarray, "rows criteria treated_arms"],
    mix: Float[np.ndarray, "knots criteria"],
    offset: Float[np.ndarray, " knots"],
    mixtures: Float[np.ndarray, "positions knots"],
) -> Chances:
    xp = namespace(values)
    knots = ramp(xp.tensordot(mix, values.transpose(1, 2, 0), 1) + offset[:, None, None])
    return xp.tensordot(mixtures, knots, 1).swapaxes(1, 2)
