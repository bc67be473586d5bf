"""What `fit` and `load` return.

Loading and predicting need neither JAX nor matplotlib, so the methods that do import them.
"""

from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from fwpolicy.io import storage
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.summary import summarise

if TYPE_CHECKING:
    from fwpolicy.api.fitted import Fitted


@dataclass(frozen=True, eq=False, repr=False)
class Result(ResultRecord):
    """A policy with its estimates, as in `ResultRecord`, and what can be done with them."""

    fitted: "Fitted | None" = None

    @staticmethod
    def of(fitted: "Fitted") -> "Result":
        return Result(**vars(fitted.record()), fitted=fitted)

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
        maxima = {"max_treated": max_treated, "max_cost": max_cost, "max_hurt": max_hurt}
        return Result.of(self.fitted.with_limits(max_harm=max_harm, **maxima))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result, without any row of the study, for `fwpolicy.load`."""
        storage.save(self, path)

    def simplify(self, max_depth: int = 3) -> "Result":
        """A shallow decision tree that imitates the policy, with a certificate of its own."""
        if self.fitted is None:
            raise ValueError(
                "This result holds no rows of the study, as no saved or simplified one does, so a "
                "tree cannot be certified. Simplify the result of fit itself."
            )
        from fwpolicy.api.simplify import simplify

        return Result(**vars(replace(simplify(self.fitted, max_depth), full_kind=self.kind)))

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        from fwpolicy.report.page import render

        return render(self)

    def _repr_html_(self) -> str:
        from fwpolicy.report.page import render_inline

        return render_inline(self)

    def __repr__(self) -> str:
        return summarise(self)


def load(path: str | PathLike[str]) -> Result:
    """Open a result written by `Result.save`."""
    return Result(**vars(storage.load(path)))
