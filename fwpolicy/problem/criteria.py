"""What a policy is judged on: for each row and treated arm, a function of two means.

The adverse-event problem and the no-harm problem differ only in which criteria they use.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float

from fwpolicy.runtime.arrays import namespace

GAIN, TREATED, COST, HURT = "gain", "treated", "cost", "hurt"

ByArm = Float[np.ndarray, "... treated_arms"]
Form = Literal["difference", "u", "w", "least_hurt"]


@dataclass(frozen=True)
class Criterion:
    """`form` of the response's means, plus a known `offset`.

    With means m0 under control and m1 under the arm, the forms are m1 − ρ·m0 ("difference") and,
    for a binary outcome, the bounds on the share hurt: m0(1 − m1) ("u"), min(m0, 1 − m1) ("w") and
    max(m0 − m1, 0) ("least_hurt"). Without a response it is the offset alone: a cost, or 1 to
    count the treated. A value of 1 is `unit` in the user's units.
    """

    response: str | None
    form: Form = "difference"
    rho: float = 1.0
    offset: Float[np.ndarray, "rows treated_arms"] | float = 0.0
    unit: float = 1.0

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
            rises_with_treated = self.form == "difference"
            control, treated = span if (side > 0) == rises_with_treated else span[::-1]
            xp = namespace(means, supported)
            ends = xp.asarray([control] + [treated] * (means.shape[-1] - 1))
            means = xp.where(supported, means, ends)
        return means[..., :1], means[..., 1:]
