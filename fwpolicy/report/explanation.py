"""Why a policy gives one person their arm, in a clinician's words."""

from dataclasses import dataclass
from itertools import product
from textwrap import fill

import numpy as np
import pandas as pd

from fwpolicy.policies.rules.tree import TreeRule
from fwpolicy.problem.criteria import GAIN
from fwpolicy.report import wording
from fwpolicy.report.headline import doubt
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.text import WIDTH, aligned, bullets
from fwpolicy.study.checks import Arm
from fwpolicy.study.thresholds import percent

_MOST_COVARIATES = 5
_NEAR = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """One person under a policy.

    Attributes:
        arm: what `predict` gives them, or None where that needs a seed.
        chances: their chance of each arm.
        effects: their row of `Result.effects`.
        rank: the share of the study that the policy ranks below them. None if it ranks nobody.
        cut: the ranks below which nobody is treated, and above which everybody is.
        left_out: the arms that the study could not compare with control in people like them.
        covariates: each one's value, a typical value, and how much larger each effect is than with
            that one. Those that move the policy most come first.
    """

    arm: Arm | None
    chances: dict[Arm, float]
    effects: pd.Series
    rank: float | None
    cut: tuple[float, float] | None
    left_out: tuple[Arm, ...]
    covariates: pd.DataFrame
    result: ResultRecord

    def __repr__(self) -> str:
        result = self.result
        notes = [
            "The effects are averages over people with the same covariates. Their bounds are "
            f"rough, aim at {100 * result.confidence:g}% on each side, and are not certified.",
            doubt(result),
            None if result.certified else f"This policy is not certified. {result.caveat}",
        ]
        opening = fill(f"{self._decision()} {self._reason()}", WIDTH)
        return "\n\n".join(
            [opening, self._effects(), self._leading(), bullets(filter(None, notes))]
        )

    @property
    def _names(self) -> dict[Arm, str]:
        if self.result.policy.arms == (0, 1):
            return {0: "no treatment", 1: "treatment"}
        return {arm: wording.arm_name(arm) for arm in self.chances}

    def _decision(self) -> str:
        names = self._names
        if max(self.chances.values()) == 1 and self.arm is not None:
            return f"The policy gives this person {names[self.arm]}."
        odds = [f"{percent(part)} for {names[arm]}" for arm, part in self.chances.items() if part]
        drawn = "" if self.arm is None else f" Their draw is {names[self.arm]}."
        return f"The policy draws this person's arm by lot: {wording.listed(odds)}.{drawn}"

    def _reason(self) -> str:
        result, said = self.result, ""
        if self.left_out:
            control, *arms = (self._names[a] for a in (result.policy.arms[0], *self.left_out))
            said = (
                f"The study cannot compare {' or '.join(arms)} with {control} in people like them, "
                "as one of those was all but never seen. Such effects are extrapolated, and "
                "the policy does not rely on them: decide on other grounds."
            )
            if len(arms) == len(self.chances) - 1:
                return said
        if not result.chosen:
            return "It treats nobody."
        if isinstance(result.policy.rule, TreeRule):
            return "It follows its tree, whose thresholds are its cuts."
        if self.rank is None or self.cut is None:
            return f"It ranks nobody above another. {said}".strip()
        return (
            f"Weighing benefit against the limits, it ranks them above {percent(self.rank)} of "
            f"the study's people. {_against_cut(self.rank, *self.cut)} {said}"
        ).strip()

    @property
    def _criteria(self) -> list[tuple[str, Arm]]:
        assert self.result.effect_model is not None
        return list(product(self.result.effect_model.names, self.result.policy.arms[1:]))

    def _effects(self) -> str:
        rows = [["If treated", "estimate", "at least", "at most"]]
        triples = self.effects.to_numpy().reshape(-1, 3)
        for (name, arm), numbers in zip(self._criteria, triples, strict=True):
            words = f"{'Benefit' if name == GAIN else 'Harm'}"
            words += f" of {wording.arm_name(arm)}" * (len(self.chances) > 2)
            unit = wording.unit(self.result, name, "such people")
            rows.append([f"{words}: {unit}", *self._written(name, numbers, numbers)])
        return aligned(rows)

    def _leading(self) -> str:
        changes = self.covariates.iloc[:_MOST_COVARIATES, 2:]
        changes = changes[changes.any(axis=1)]
        if changes.empty:
            return "No covariate sets this person apart from a typical one."
        triples = self.effects.to_numpy().reshape(-1, 3)
        columns = [
            [title, *self._written(name, own, beside, signed=True)]
            for (name, _), (title, own), beside in zip(
                self._criteria, changes.items(), triples, strict=True
            )
        ]
        people = self.covariates.loc[changes.index, ["value", "typical"]].itertuples()
        words = [f"{name} is {own}, not {typical}" for name, own, typical in people]
        title = "What counts most, against a typical value"
        return aligned([list(row) for row in zip([title, *words], *columns, strict=True)])

    def _written(
        self, name: str, values: np.ndarray, beside: np.ndarray, signed: bool = False
    ) -> list[str]:
        """To the third digit of the largest number `beside` them."""
        times = wording.factor(self.result, name)
        size = np.abs(beside).max() * times
        decimals = int(np.clip(2 - np.floor(np.log10(size)), 0, 12)) if size else 0
        return [f"{value * times:{'+' * signed}z,.{decimals}f}" for value in values]


def _against_cut(rank: float, low: float, high: float) -> str:
    if low == 0 and high > 1 - 1e-9:
        return "Everyone's chance rises with their rank, so there is no cut."
    if high == 0:
        return "It treats everyone, so there is no cut."
    if low < rank < high or high - low > _NEAR:
        top = f"to certainty above {percent(high)}" if high < 1 - 1e-9 else "towards the top"
        start = f"from none below {percent(low)}" if low else "from the bottom"
        return f"The chance of treatment rises {start} {top}."
    near = "near" if min(abs(rank - low), abs(rank - high)) < _NEAR else "well"
    side = "it" if near == "near" else "above it" if rank > low else "below it"
    return f"The cut is at {percent((low + high) / 2)}, so they are {near} {side}."
