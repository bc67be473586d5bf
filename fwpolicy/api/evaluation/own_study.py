"""A policy looks too good on the study that it was learned from: correct for that, or refuse."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from fwpolicy.api.evaluation.given import learned_policy, position
from fwpolicy.api.evaluation.same_people import is_subgroup, shares_people
from fwpolicy.api.fitted import Fitted
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.fingerprint import Keys, outcome_sizes, row_keys, seen_through
from fwpolicy.study.study import OUTCOME, Study

_MOST_UNPLACED = 0.02


@dataclass(frozen=True)
class OwnRows:
    """For each of the cohort's rows, its row in the fitted study, or −1 for someone new."""

    fitted: Fitted
    rows: Int[np.ndarray, " rows"]

    def held_out(
        self, chances: np.ndarray, study: Study
    ) -> Float[np.ndarray, "2 rows treated_arms"]:
        """The policy's `chances` and its optimism, as the fit tested them, by the cohort's arms."""
        chosen = self.fitted.path.held_out(self.fitted.certificate.position)
        own = np.concatenate(chosen)[:, self.rows]
        control = np.array([1, 0])[:, None, None] - own.sum(axis=2, keepdims=True)
        by_arm = np.concatenate([control, own, np.zeros_like(control)], axis=2)
        moved = by_arm[..., [position(arm, self.fitted.study.arms) for arm in study.arms[1:]]]
        return np.where(self.rows[:, None] >= 0, moved, [chances, np.zeros_like(chances)])

    def nuisances(self, study: Study) -> Nuisances | None:
        """The fit's own models, if the cohort is that very study in some order."""
        own, rows, known = self.fitted.study, self.rows, self.fitted.nuisances
        if (
            (own.rows, own.arms) != (study.rows, study.arms)
            or set(own.encoder.names) != set(study.encoder.names)
            or (rows < 0).any()
            or not set(study.responses) <= set(own.responses)
            or self.fitted.scores.provenance.given_predictions
        ):
            return None
        pairs: list[tuple[Any, Any]] = [(own.weights, study.weights)]
        for name, response in study.responses.items():
            pairs += zip_longest(own.responses[name].recorded, response.recorded)
        pairs += [(own.propensity, study.propensity)]
        for old, new in pairs:
            if (old is None) != (new is None):
                return None
            if old is not None and not np.allclose(old[rows], new, 1e-9, 0, equal_nan=True):
                return None
        return known.reordered(rows, study.responses)


def find_own_rows(given: Any, name: str, X: Any, study: Study) -> OwnRows | None:
    """None if the policy never saw these people. An error if it did, and has no folds at hand."""
    policy = learned_policy(given)
    if policy is None:
        return None
    arm = np.array([position(label, policy.arms) for label in study.arms])[study.arm]
    outcome = outcome_sizes(study)
    # The fingerprint with the most columns decides: it tells people apart best.
    for fingerprint in policy.learned_from:
        if (features := _features(fingerprint.encoder, X)) is not None:
            break
    else:
        return None
    fitted = getattr(given, "fitted", None)
    recognised = fingerprint.matches(features, arm, len(policy.arms), outcome)
    if fitted is not None:
        old = row_keys(*seen_through(fitted.study, fingerprint.encoder), fitted.study.arm)
        new, other_arm = (row_keys(*features.T, a) for a in (arm, (arm + 1) % len(policy.arms)))
        recognised = recognised or _recur(fitted.study, old, study, new, other_arm)
    if not recognised:
        return None

    refusal = f"{name} was learned from these people, or many of them, so it looks too good on them"
    if fitted is None:
        raise ValueError(
            f"{refusal}. Use a new cohort, or pass the result of the fit itself while it is in "
            "memory, which corrects for that. A saved or simplified result has its own estimates."
        )
    if fitted.path.in_sample:
        raise ValueError(f"{refusal}, and its method holds no fold out. Use a new cohort.")
    rows = _locate(fitted.study, old, study, new)
    if rows is None:
        raise ValueError(
            f"{refusal}, and too many rows are alike to tell which fold held each one out. Give "
            "all the rows and columns of the fit, in the same order."
        )
    if study.clusters is not None and _splits(fitted, rows, old, study.clusters):
        raise ValueError(
            f"{refusal}, and its folds split these clusters. Fit with these clusters=."
        )
    return OwnRows(fitted, rows)


def _recur(old: Study, old_keys: Keys, new: Study, new_keys: Keys, other_arm: Keys) -> bool:
    """Match by covariates and arm and, for rows that those cannot tell apart, by outcome too."""
    before = row_keys(outcome_sizes(old), start=old_keys)
    now, other = (row_keys(outcome_sizes(new), start=keys) for keys in (new_keys, other_arm))
    return (
        shares_people(old_keys, new_keys, other_arm)
        or shares_people(before, now, other)
        or is_subgroup(before, now)
    )


def _splits(fitted: Fitted, rows: np.ndarray, keys: Keys, clusters: np.ndarray) -> bool:
    """Whether a cluster has rows in several folds. Rows that are alike may have been swapped."""
    found = np.flatnonzero(rows >= 0)
    fold = pd.Series(fitted.nuisances.fold[rows[found]])
    if fold.groupby(clusters[found]).nunique().max() <= 1:
        return False
    own = fitted.study.clusters
    if own is None:
        return True
    # The fit's own clusters in another order hold the same rows, whichever way ties were paired.
    contents = pd.Series(keys).groupby(own).sum()
    return not pd.Series(keys[rows[found]]).groupby(clusters[found]).sum().isin(contents).all()


def _features(encoder: Encoder, X: Any) -> np.ndarray | None:
    try:
        return encoder.features(X)
    except ValueError:
        return None


def _locate(old: Study, old_keys: Keys, new: Study, new_keys: Keys) -> np.ndarray | None:
    """Match by covariates and arm, and among rows alike in those, by their responses."""
    by_design = _pair(old_keys, new_keys)
    events = [name for name in new.responses if name in old.responses and name != OUTCOME]
    by_response = _pair(
        *(
            row_keys(outcome_sizes(study), *(study.responses[e].values for e in events), start=keys)
            for study, keys in ((old, old_keys), (new, new_keys))
        )
    )
    if (by_response >= 0).sum() >= (by_design >= 0).sum():
        return by_response
    alike = pd.Index(old_keys).duplicated(keep=False)[by_design[by_design >= 0]]
    same_order = np.array_equal(old_keys, new_keys)
    return by_design if same_order or alike.mean() <= _MOST_UNPLACED else None


def _pair(old: Keys, new: Keys) -> Int[np.ndarray, " rows"]:
    """The k-th new row with a key goes to the k-th old row with it, or to −1."""
    known, asked = (
        pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])
        for keys in (old, new)
    )
    return np.asarray(known.get_indexer(asked))
