"""The path of soft rules, from treating nobody to treating everyone who benefits."""

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.optimism import mean_distance
from fwpolicy.policies.path import PolicyPath
from fwpolicy.policies.rules.soft import SoftRule
from fwpolicy.policies.soft.members import SoftMembers
from fwpolicy.policies.soft.sample import Shrinking
from fwpolicy.policies.soft.ties import Ties
from fwpolicy.policies.support import support_of
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study


class SoftPath(SoftMembers, PolicyPath):
    """A study's soft rules. The `seed` fixes each person's lot."""

    def __init__(
        self, study: Study, encoder: Encoder, shrinking: Shrinking, ties: Ties, seed: int
    ) -> None:
        super().__init__(shrinking)
        self.study, self.encoder, self.ties, self.seed = study, encoder, ties, seed

    def rule(self, position: float) -> SoftRule:
        support = support_of(self.splits[0])
        return SoftRule(*self.scores(position), self.seed, self.ties.keys, support)

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        return self.mixture(position)[0] @ self.ramps.prices[0]

    def disagreement(self, position: float) -> float:
        return mean_distance(self.on_sample(position)[1:].swapaxes(1, 2), self.plug_in.weights)
