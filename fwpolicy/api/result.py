"""What `fit` and `load` return.

Loading and predicting need neither JAX nor matplotlib, so the methods that do import them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from fwpolicy.api.effects import estimate_effects, explain
from fwpolicy.api.held_out import nuisance_frame, score_frame
from fwpolicy.io import storage
from fwpolicy.report.explanation import Explanation
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.summary import summarise

if TYPE_CHECKING:
    from fwpolicy.api.fitted import Fitted
    from fwpolicy.api.learned_effects import LearnedEffects


@dataclass(frozen=True, eq=False, repr=False)
class Result(ResultRecord):
    """A policy with its estimates, as in `ResultRecord`, and what can be done with them."""

    fitted: "Fitted | None" = None
    learned: "LearnedEffects | None" = None

    @staticmethod
    def of(fitted: "Fitted", learned: "LearnedEffects | None" = None) -> "Result":
        from fwpolicy.api.learned_effects import LearnedEffects

        learned = learned or LearnedEffects(fitted)
        return Result(**vars(fitted.record()), fitted=fitted, learned=learned)

    def effects(self, X: Any) -> pd.DataFrame:
        """Each row's estimated benefit and harm if treated, with rough one-sided bounds."""
        return estimate_effects(self._with_effects, X)

    def explain(self, person: Any) -> Explanation:
        """Why the policy gives its arm to one person: a row of a frame or an array, or a dict."""
        return explain(self._with_effects, person)

    @property
    def nuisances(self) -> pd.DataFrame:
        """Each of the study's rows' fold, and its out-of-fold propensities and means by arm."""
        return nuisance_frame(self._with_rows("nuisances"))

    @property
    def scores(self) -> pd.DataFrame:
        """Each of the study's rows' doubly robust scores for the benefit and the harm."""
        return score_frame(self._with_rows("scores"))

    def with_limits(
        self,
        *,
        max_harm: Any = None,
        max_treated: float | None = None,
        max_cost: float | None = None,
        max_hurt: float | None = None,
        max_group_harm: Any = None,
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
        harms = {"max_harm": max_harm, "max_group_harm": max_group_harm}
        return Result.of(self.fitted.with_limits(**harms, **maxima), self.learned)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result, without any row of the study, for `fwpolicy.load`."""
        storage.save(self._with_effects, path)

    def simplify(self, max_depth: int = 3) -> "Result":
        """A shallow decision tree that imitates the policy, with a certificate of its own."""
        if self.fitted is None:
            raise ValueError(
                "This result holds no rows of the study, as no saved or simplified one does, so a "
                "tree cannot be certified. Simplify the result of fit itself."
            )
        from fwpolicy.api.simplify import simplify

        tree = replace(simplify(self.fitted, max_depth), full_kind=self.kind)
        return Result(**vars(replace(tree, effect_model=self._with_effects.effect_model)))

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        from fwpolicy.report.page import render

        return render(self)

    def _repr_html_(self) -> str:
        from fwpolicy.report.page import render_inline

        return render_inline(self)

    def __repr__(self) -> str:
        return summarise(self)

    @cached_property
    def _with_effects(self) -> ResultRecord:
        if self.learned is None:
            return self
        standing = self.learned.standing(self.policy.rule)
        return replace(self, effect_model=self.learned.model, standing=standing, learned=None)

    def _with_rows(self, wanted: str) -> "Fitted":
        if self.fitted is None:
            raise ValueError(
                "This result holds no rows of the study, as no saved or simplified one does. Take "
                f"the {wanted} from the result of fit itself."
            )
        return self.fitted


def load(path: str | PathLike[str]) -> Result:
    """Open a result written by `Result.save`."""
    return Result(**vars(storage.load(path)))
