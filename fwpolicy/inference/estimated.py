"""A policy's estimates by their everyday names, for results and evaluations alike."""

from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.criteria import COST, GAIN, IN_ANY_GROUP, TREATED


class Estimated:
    estimates: dict[str, Estimate]

    @property
    def gain(self) -> Estimate:
        """The mean improvement in the outcome, in its own units."""
        return self.estimates[GAIN]

    @property
    def share_treated(self) -> float:
        return self.estimates[TREATED].estimate

    @property
    def harms(self) -> dict[str, Estimate]:
        """The extra chance of each adverse event, over everyone, treated or not."""
        return {
            name: estimate
            for name, estimate in self.estimates.items()
            if name not in (GAIN, TREATED, COST) and not name.endswith(IN_ANY_GROUP)
        }

    @property
    def harm(self) -> Estimate:
        harms = self.harms
        if len(harms) != 1:
            advice = f"use harms[name], with one of {list(harms)}" if harms else "give adverse="
            raise ValueError(f"There is no single harm: {advice}.")
        return next(iter(harms.values()))
