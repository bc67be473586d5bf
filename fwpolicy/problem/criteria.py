"""What a policy is judged on: for each row and treated arm, a function of two means.

The adverse-event problem and the no-harm problem differ only in which criteria they use.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float

from fwpolicy.runtime.arrays import namespace
from fwpolicy.study.confounding import Seen, confound
from fwpolicy.study.response import Observations

GAIN, TREATED, COST, HURT = "gain", "treated", "cost", "hurt"
IN_ANY_GROUP = " in any group"
"""Follows a harm's name, to name its limit within groups and the largest of its values there."""

ByArm = Float[np.ndarray, "... treated_arms"]
Form = Literal["difference", "u", "w", "least_hurt"]


@dataclass(frozen=True, eq=False)
class Within:
    """The group over which a criterion is averaged. It is one of `groups` that share a `limit`."""

    members: Bool[np.ndarray, " rows"]
    limit: str
    groups: int


@dataclass(frozen=True)
class Criterion:
    """`form` of the response's means, plus a known `offset`.

    With means m0 under control and m1 under the arm, the forms are m1 − ρ·m0 ("difference") and,
    for a binary outcome, the bounds on the share hurt: m0(1 − m1) ("u"), min(m0, 1 − m1) ("w") and
    max(m0 − m1, 0) ("least_hurt"). Without a response it is the offset alone: a cost, or 1 to
    count the treated. A value of 1 is `unit` in the user's units. The bounds allow for a hidden
    confounder that changes the odds of an arm by up to `odds_ratio`.
    """

    response: str | None
    form: Form = "difference"
    rho: float = 1.0
    offset: Float[np.ndarray, "rows treated_arms"] | float = 0.0
    unit: float = 1.0
    odds_ratio: float = 1.0
    within: Within | None = None

    def linearise(self, control: ByArm, treated: ByArm) -> tuple[ByArm, ByArm, ByArm]:
        """The value without the offset, and its derivatives in the control and treated means."""
        xp = namespace(control, treated)
        control, treated = xp.broadcast_arrays(control, treated)
        ones = xp.ones_like(treated)
        if self.form == "difference":
            return treated - self.rho * control, -self.rho * ones, ones
        if self.form == "u":
            return control * (1 - treated), 1 - treated, -control
        if self.form == "w":
            capped = control + treated >= 1
            return xp.minimum(control, 1 - treated), ones * ~capped, -ones * capped
        worse = ones * (treated <= control)
        return worse * (control - treated), worse, -worse

    def cautious_side(self, name: str) -> int:
        """The side to estimate where an arm has no support: the model's for the gain, or the worst.

        The cautious reading of a lower bound is the smallest.
        """
        return -1 if self.form == "least_hurt" else int(name != GAIN)

    def extreme(
        self,
        means: Float[np.ndarray, "... arms"],
        supported: np.ndarray,
        span: tuple[float, float],
        side: int,
    ) -> tuple[ByArm, ByArm]:
        """Control and treated means, with the unsupported ones moved to an end of their `span`.

        Side +1 makes the criterion as large as it can be, −1 as small, and 0 trusts the model.
        """
        if side:
            control, treated = span if self._raises_treated(side) else span[::-1]
            xp = namespace(means, supported)
            ends = xp.asarray([control] + [treated] * (means.shape[-1] - 1))
            means = xp.where(supported, means, ends)
        return means[..., :1], means[..., 1:]

    def confounded(self, seen: Observations, side: int) -> Seen:
        """The response under the hidden confounder that moves the criterion most to that side."""
        if not side or self.odds_ratio == 1:
            return seen
        signs = np.append(-1.0, np.ones(seen.means.shape[1] - 1))
        return confound(seen, self.odds_ratio, signs if self._raises_treated(side) else -signs)

    def _raises_treated(self, side: int) -> bool:
        """Whether that side has the treated arms' means high, and so the control's low."""
        return (side > 0) == (self.form == "difference")
