"""Totals that describe a study and its fit. A saved result holds these, and no rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Facts:
    """Totals that describe a study and its fit."""

    arm_rows: tuple[int, ...]
    events: dict[str, tuple[float, ...]]
    """Each adverse event's total in each arm."""
    missing: dict[str, int]
    clusters: int | None
    weighted: bool
    known_propensity: bool
    unsupported: float
    """The share of rows at which some arm is all but never seen."""
    binary_outcome: bool
    lower_is_better: bool
    hurt_bound: str | None
    digest: str
    """Recognises the study again, whatever the order of its rows."""
    seed: int
    versions: dict[str, str]

    @property
    def rows(self) -> int:
        return sum(self.arm_rows)
