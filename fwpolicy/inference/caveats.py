"""Every reason to withhold a certificate."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

_IN_SAMPLE = (
    "The paper's recipe holds only the estimate within the limit, with no margin, and fits "
    "the policy to the same scores that measure it. So the estimates and bounds flatter it."
)
_ESTIMATORS = {
    "or": "Outcome regression takes the outcome model as true, so the bounds leave out its error.",
    "ipw": (
        "The bounds for inverse probability weighting leave out the error of the fitted models, "
        "and can be too narrow when few outcomes are bad."
    ),
    "aipw": (
        "The bounds on the paper's doubly robust scores use only the variance that was seen, and "
        "can be too narrow when few outcomes are bad."
    ),
}
_GIVEN_PREDICTIONS = (
    "The policy learned from predictions that you supplied. Unless their models never saw this "
    "study, each fold's policy has seen that fold's outcomes, and the bounds can be too narrow."
)
_GIVEN_FOLDS = (
    "You supplied the folds. If they differ from each other, as sites or periods do, the bounds "
    "can be wrong, and no check can rule that out. Pass a number of folds instead. Give a few "
    "sites as a covariate, and many groups of related rows as clusters=."
)


class Reason(Enum):
    IN_SAMPLE = auto()
    PUBLISHED_ESTIMATOR = auto()
    GIVEN_PREDICTIONS = auto()
    GIVEN_FOLDS = auto()
    IMBALANCE = auto()


@dataclass(frozen=True)
class Caveat:
    reason: Reason
    message: str


@dataclass(frozen=True)
class Provenance:
    """How scores were made, as far as it bears on a certificate."""

    given_predictions: tuple[str, ...] = ()
    """The responses whose means came from the user."""
    given_folds: bool = False
    imbalance: str | None = None
    """What the weights could not balance, in words."""
    published: str | None = None
    """The estimator of Li et al. that stands in for the orthogonal scores."""


def find_caveats(provenance: Provenance, in_sample: bool = False) -> tuple[Caveat, ...]:
    """`in_sample` is whether the policy was fitted to the scores that measure it."""
    estimator = provenance.published
    if in_sample and estimator == "aipw":  # That is the paper's recipe itself.
        estimator = None
    messages = {
        Reason.IN_SAMPLE: _IN_SAMPLE if in_sample else None,
        Reason.PUBLISHED_ESTIMATOR: _ESTIMATORS[estimator] if estimator else None,
        Reason.GIVEN_PREDICTIONS: _GIVEN_PREDICTIONS if provenance.given_predictions else None,
        Reason.GIVEN_FOLDS: _GIVEN_FOLDS if provenance.given_folds else None,
        Reason.IMBALANCE: provenance.imbalance,
    }
    return tuple(Caveat(reason, message) for reason, message in messages.items() if message)


def in_words(caveats: Iterable[Caveat]) -> str | None:
    return " ".join(caveat.message for caveat in caveats) or None
