"""Totals that describe a study and its fit. A saved result holds these, and no rows."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.inference.measure import Estimate
from fwpolicy.study.groups import Group


@dataclass(frozen=True)
class Draws:
    """The shares of the study that are `never` treated, `drawn` by lot and `always` treated."""

    never: float
    drawn: float
    always: float
    alike: bool
    """Whether everyone has the same chances."""
    chances: tuple[float, ...]
    """The lowest, mean and highest chance of treatment among the drawn, if five or more are."""
    groups: dict[str, dict[str, tuple[float, ...]]]
    """The same three shares, by covariate and group."""


@dataclass(frozen=True)
class Risk:
    """One response on its own scale. What would tell of fewer than five people is left empty."""

    means: tuple[float, ...]
    """Its estimated mean under control, and under the policy."""
    events: tuple[int, ...]
    """Its total in each arm, unless it is an outcome that is not binary."""


@dataclass(frozen=True)
class Horizon:
    """A response that is a "risk" or a "mean_time". None is a count of one to four."""

    kind: str
    time: float
    censored: int | None
    """The rows censored before the horizon."""
    competing: int | None


@dataclass(frozen=True)
class GroupEstimates:
    """A policy's estimates within one group. They are left empty if under five people set them."""

    group: Group
    rows: int
    estimates: dict[str, Estimate]


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """How a policy fares if a hidden confounder has each of these odds `ratios`."""

    ratios: Float[np.ndarray, " ratios"]
    bounds: dict[str, Float[np.ndarray, "ratios 2"]]
    """The lower and the upper bound on the gain, and on each limited harm."""
    safer: Float[np.ndarray, "ratios 2"]
    """The share treated and the gain of the last policy on the path that keeps to the limits."""
    strengths: dict[str, float]
    """The odds ratios of the strongest recorded covariates, largest first."""


@dataclass(frozen=True)
class Lacking:
    """A kind of people who all but never get an `arm`."""

    arm: int
    condition: str
    among: float
    """The share that lacks the arm, among those who meet the condition."""
    of_all: float
    """Their share of all who lack it."""


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """What the report draws. No group or bin describes fewer than five people."""

    rows: int
    """How many rows were read: a random part, where the study is large."""
    arm_shares: tuple[float, ...]
    """The share of the study that the policy gives each arm."""
    drivers: dict[str, float]
    """The share whose arm changes when a covariate is taken from someone else, largest first."""
    groups: dict[str, dict[str, tuple[float, ...]]]
    """By covariate and group: its share of the study, then its share given each arm."""
    draws: Draws | None
    """None in a file of format 1."""
    overlap: Int[np.ndarray, "arms 2 bins"]
    """Each arm's chance, in equal bins of [0, 1], among those who received it and who did not."""
    effective_rows: tuple[float, ...]
    balance: dict[str, tuple[float, ...]]
    """A covariate's largest gap from control, in standard deviations: unweighted, then weighted."""
    calibration: dict[str, Float[np.ndarray, "bins 3"]]
    """By response: the mean held-out prediction, the mean seen, and its standard error."""
    explained: dict[str, float]
    """By response: the share of its variance that held-out predictions explain."""
    lacking: tuple[Lacking, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class StudySummary:
    """Totals that describe the rows behind a result or an evaluation."""

    arm_rows: tuple[int, ...]
    events: dict[str, int | None]
    """Each adverse event's total. Here and in `missing`, None is a count of one to four."""
    missing: dict[str, int | None]
    names: dict[str, str]
    """What the user's columns call the "treatment", the "outcome" and a lone "adverse" event."""
    clusters: int | None
    weighted: bool
    known_propensity: bool
    unsupported: float
    """The share of rows at which some arm is all but never seen. One to four count as five."""
    binary_outcome: bool
    lower_is_better: bool
    hurt_bound: str | None
    rho: float
    charges_cost: bool
    """With ρ below 1 or a cost, the gain is a net reward."""
    hidden_confounding: float = field(default=1.0, kw_only=True)
    """The odds ratio of the hidden confounding that the bounds allow for."""
    horizons: dict[str, Horizon] = field(default_factory=dict, kw_only=True)
    """For each response that is a time to an event."""

    @property
    def net_reward(self) -> bool:
        return self.charges_cost or self.rho != 1

    @property
    def rows(self) -> int:
        return sum(self.arm_rows)


@dataclass(frozen=True)
class FitSummary(StudySummary):
    """Those, and what a fit adds."""

    seed: int
    versions: dict[str, str]
    diagnostics: Diagnostics
    covariates: tuple[str, ...]
    risks: dict[str, Risk]
    """By response. A file of format 1 has none."""
    disagreement: float | None
    """How far a person's chances differ between two training folds' rules, on average."""
    incidence: dict[str, Float[np.ndarray, "times 3"]] = field(default_factory=dict, kw_only=True)
    """For each of the `horizons`: a time, and the share with the event by then under control and
    under the policy. No arm has one to four events between two times, which lie on an even grid."""
