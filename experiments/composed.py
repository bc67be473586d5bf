"""Fits of one simulated study that share its nuisances, composed from the public steps."""

from typing import Any

from fwpolicy import Policy, steps
from fwpolicy.datasets import Simulation


class Composed:
    """`learners`, `propensity` and `seed` are as in `fit`."""

    def __init__(
        self, drawn: Simulation, *, learners: Any = None, propensity: Any = None, seed: int = 0
    ) -> None:
        roles = {name: getattr(drawn, name) for name in ("treatment", "outcome", "adverse")}
        self.study, self.seed = steps.read_study(drawn.X, **roles, propensity=propensity), seed
        self.problem = steps.read_problem(self.study, max_harm=drawn.max_harm)
        self.nuisances = steps.fit_nuisances(self.study, learners=learners, seed=seed)
        self.scores = steps.score_study(self.study, self.nuisances, self.problem)

    def contrasts(self, correction: str = "sieve") -> steps.Contrasts:
        return steps.correct_contrasts(
            self.study, self.nuisances, self.problem, sieve=correction == "sieve", seed=self.seed
        )

    def sharp(self, correction: str = "sieve") -> steps.SharpPath:
        return steps.sharp_path(self.study, self.contrasts(correction), self.problem)

    def soft(self) -> steps.PolicyPath:
        return steps.soft_path(self.study, self.contrasts(), self.problem, seed=self.seed)

    def smooth(self, correction: str = "sieve", **grid: Any) -> steps.SmoothPath:
        targeting = self.nuisances if correction == "targeting" else None
        contrasts = self.contrasts(correction)
        return steps.smooth_path(self.study, contrasts, self.problem, targeting=targeting, **grid)

    def certify(self, path: steps.PolicyPath) -> steps.Certificate:
        return steps.certify(path, self.scores, self.problem)

    def policy(self, path: steps.PolicyPath) -> Policy:
        return path.policy(self.certify(path).position)
