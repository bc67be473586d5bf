"""Say when an arm has too few rows to balance a confounder."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from fwpolicy.balance.covariates import Sources
from fwpolicy.balance.search import Basis
from fwpolicy.inference.balancing import MOST_UNBALANCED, out_of_reach
from fwpolicy.study.response import Observations
from fwpolicy.study.study import Study

_MOST_NAMED = 8


def assigned_weights(study: Study) -> Float[np.ndarray, "rows arms"] | float:
    """What each row stands for in each arm. Known propensities need no balancing themselves."""
    if study.propensity is None:
        return 1.0
    given = study.arm[:, None] == np.arange(len(study.arms))
    return given / study.propensity.clip(1e-300)


def doubt_balance(
    study: Study, basis: Basis, observations: Mapping[str, Observations]
) -> str | None:
    """A caveat that names the confounders which some arm cannot be made to resemble."""
    unbalanced = list(basis.too_large)
    shares, assigned = study.weights / study.weights.sum(), assigned_weights(study)
    for name, response in list(study.responses.items()) if basis.confounders else []:
        if response.complete and study.propensity is not None:
            continue
        seen = observations[name]
        for wanted, carried in zip(
            ((seen.propensity > 0) * assigned).T, seen.carried.T, strict=True
        ):
            left = out_of_reach(basis.columns, shares * carried, shares * (wanted - carried))
            parts = np.array([left[at].sum() for _, at in basis.confounders])
            if parts.sum() > MOST_UNBALANCED:
                worst = np.flatnonzero(parts >= parts.max() / 4)
                unbalanced += [basis.confounders[i][0] for i in worst]
    return _words(study, unbalanced) if unbalanced else None


def _words(study: Study, unbalanced: list[Sources]) -> str:
    names = [repr(study.encoder.names[i]) for i in sorted(set().union(*unbalanced))]
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED:,} more"
    subject = f"Columns {listed} predict" if len(names) > 1 else f"Column {listed} predicts"
    incomplete = any(not response.complete for response in study.responses.values())
    whom = ["who is treated"] * (study.propensity is None) + [
        "whose response is missing or censored"
    ] * incomplete
    known = ", or pass known propensity=" * (study.propensity is None)
    return (
        f"{subject} {' or '.join(whom)} in more detail than the arms can be balanced on, as when "
        "small levels lack an arm, so the bounds can be wrong. Group levels that are alike, "
        f"leave out what cannot confound{known}."
    )
