"""What `fit` returns."""

from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fwpolicy.facts import Facts
from fwpolicy.inference.criteria import GAIN, TREATED
from fwpolicy.inference.estimated import Estimated
from fwpolicy.inference.measure import Estimate
from fwpolicy.policy import Policy
from fwpolicy.report.summary import summarise

if TYPE_CHECKING:
    from fwpolicy.fitted import Fitted


@dataclass(frozen=True)
class Limit:
    """A limit, whether it holds the policy back, and the gain that one more unit would buy."""

    maximum: float
    binds: bool
    price: float


@dataclass(frozen=True, eq=False, repr=False)
class Result(Estimated):
    """A policy, with what it gains and costs against treating nobody.

    Attributes:
        policy: the rule to apply to new people.
        estimates: the policy's "gain", each adverse event, the share "treated" and, where they
            were limited, the "cost" and the share "hurt".
        limits: the limited ones among those.
        everyone: the same estimates for giving each treated arm to everyone.
        advantage: the gain over the best single arm given to a random share at the same harm.
        path: for each name in `estimates`, (estimate, lower, upper) along the path of policies.
        chosen: the policy's position on the path.
        passed: the last position that the certificate reached.
        confidence: the level of every one-sided bound.
        caveat: why the limits are not certified, or None where they are.
        given_up: for a simplified policy, the gain that it loses against the full one.
    """

    policy: Policy
    estimates: dict[str, Estimate]
    limits: dict[str, Limit]
    everyone: tuple[dict[str, Estimate], ...]
    advantage: Estimate
    path: dict[str, np.ndarray]
    chosen: int
    passed: int
    confidence: float
    facts: Facts
    caveat: str | None = None
    given_up: Estimate | None = None
    fitted: "Fitted | None" = field(default=None, metadata={"saved": False})

    @property
    def certified(self) -> bool:
        return self.caveat is None

    @property
    def frontier(self) -> pd.DataFrame:
        """The path from treating nobody to the unconstrained rule, one policy a row.

        Each bound covers its own policy only: a limit picked after seeing them is not certified.
        """
        columns = {"share_treated": self.path[TREATED][:, 0]}
        for name, table in self.path.items():
            if name in self.harms:
                name = "harm" if len(self.harms) == 1 else f"harm_{name}"
            if name != TREATED:
                columns |= dict(zip((name, f"{name}_lower", f"{name}_upper"), table.T, strict=True))
        position = np.arange(len(self.path[GAIN]))
        columns["certified"] = (position <= self.passed) & self.certified
        columns["chosen"] = position == self.chosen
        return pd.DataFrame(columns)

    def with_limits(
        self,
        *,
        max_harm: Any = None,
        max_treated: float | None = None,
        max_cost: float | None = None,
        max_hurt: float | None = None,
    ) -> "Result":
        """The result for other values of this fit's limits, without fitting again."""
        if self.given_up is not None:
            raise ValueError("Call with_limits on the full result, and simplify after that.")
        if self.fitted is None:
            raise ValueError(
                "This result holds no rows of the study, as no saved one does, so it cannot be "
                "certified for another limit. Fit the study again."
            )
        problem = self.fitted.problem.with_maxima(
            max_harm=max_harm, max_treated=max_treated, max_cost=max_cost, max_hurt=max_hurt
        )
        return self.fitted.certify(problem)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result, without any row of the study, for `fwpolicy.load`."""
        from fwpolicy.storage import save

        save(self, path)

    def simplify(self, max_depth: int = 3) -> "Result":
        """A shallow decision tree that imitates the policy, with a certificate of its own."""
        from fwpolicy.simplify import simplify

        return simplify(self, max_depth)

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        from fwpolicy.report.page import render

        return render(self)

    def _repr_html_(self) -> str:
        from fwpolicy.report.page import render_inline

        return render_inline(self)

    def __repr__(self) -> str:
        return summarise(self)
