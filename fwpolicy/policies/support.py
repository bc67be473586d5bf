"""Learn which rows lack overlap, so that a policy can leave them out.

Their worst case is a jump many times the size of a rare harm. A smooth function would spread it
over their neighbours, and still let some of them through.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import logit

from fwpolicy.nuisance.classification_tree import grow_tree
from fwpolicy.policies.fold_contrasts import Contrasts
from fwpolicy.policies.rankings import Rankings, learn_rankings
from fwpolicy.policies.rules.support import Index, Support
from fwpolicy.runtime.arrays import Rows
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.scale_search import find_scales

_MOST_ROWS, _MOST_INDEX_ROWS = 60_000, 12_000
_MOST_FEATURES = 32
_CORNERS = np.array([0, 1, 2, 4, 8, 16, 32, 48, 56, 60, 62, 63]) / 64
_RIDGE = 1e-6
_MOST = 0.5


@dataclass(frozen=True, kw_only=True)
class SupportedRankings(Rankings):
    """An arm that is not `allowed` has no benefit and no harm, so that no rule gives it."""

    support: Support
    allowed: Bool[np.ndarray, "rows treated_arms"]

    def masked(self) -> "SupportedRankings":
        nothing = np.pad(2 * self.reserves, ((0, 0), (1, 0)))[:, None, :, None]
        return replace(self, values=np.where(self.allowed[:, None], self.values, nothing))

    def at(self, rows: Rows) -> "SupportedRankings":
        return replace(cast(SupportedRankings, super().at(rows)), allowed=self.allowed[rows])

    def shrunk(self, mix: Float[np.ndarray, " criteria"], rows: Rows) -> "SupportedRankings":
        inside = np.arange(len(self.fold))[rows][self.allowed[rows].any(axis=1)]
        return cast(
            SupportedRankings, super().shrunk(mix, inside if len(inside) else rows)
        ).masked()


def support_of(rankings: Rankings) -> Support | None:
    return rankings.support if isinstance(rankings, SupportedRankings) else None


def rank_within_support(
    encoder: Encoder,
    features: Float[np.ndarray, "study features"],
    contrasts: Contrasts,
    confidence: float,
    first: Rankings | None = None,
) -> Rankings:
    """Rankings that give no arm outside its support. Later splits share that of the `first`."""
    scales = find_scales(encoder, features)
    learn = partial(learn_rankings, features, confidence=confidence, scales=scales)
    support = support_of(first) if first else find_support(features, contrasts)
    if support is None:
        return learn(contrasts)
    allowed = support(features)
    found = replace(learn(within(contrasts, allowed)), contrasts=contrasts)
    return SupportedRankings(**vars(found), support=support, allowed=allowed).masked()


def find_support(
    features: Float[np.ndarray, "study features"], contrasts: Contrasts
) -> Support | None:
    """Where a policy that reads these features may give each arm, or None for everywhere.

    Where they cannot tell the charged rows from the rest, a region is left out if that charge,
    spread over all of it, would dwarf the harm. Otherwise it stays in the region's price.
    """
    if contrasts.propensity is None or contrasts.propensity.all():
        return None
    charged = np.broadcast_to(contrasts.surcharges, contrasts.values.shape).any(axis=(0, 1, 3))
    harms = contrasts.uncharged().values[:, :, charged]
    least = np.sqrt(np.mean(harms**2, axis=(0, 1, 3))).min(initial=_MOST)
    return learn_support(features, contrasts.propensity, 2 * least)


def within(contrasts: Contrasts, allowed: Bool[np.ndarray, "study treated_arms"]) -> Contrasts:
    """With no charge for an arm that is not allowed, and no weight on a row that has none."""
    allowed = allowed[contrasts.rows]
    weights = contrasts.weights * allowed.any(axis=1)
    groups = [np.ones(len(allowed), bool), *(own.members for own in contrasts.within.values())]
    if not (weights @ np.transpose(groups)).all():  # Every fold needs some rows of every group.
        weights = contrasts.weights
    lifted = contrasts.surcharges * ~allowed[:, None]
    return replace(
        contrasts,
        weights=weights,
        values=contrasts.values - lifted,
        surcharges=contrasts.surcharges - lifted,
    )


def learn_support(
    features: Float[np.ndarray, "rows features"],
    propensity: Float[np.ndarray, "rows arms"],
    enough: float = _MOST,
) -> Support | None:
    """The leaves of a tree in which `enough` rows, or most, have a propensity of 0.

    A treated arm is lacking there if either its own propensity is 0 or control's is.
    """
    lacking = (propensity[:, :1] == 0) | (propensity[:, 1:] == 0)
    if not lacking.any():
        return None
    rows = np.random.default_rng(0).permutation(len(features))[:_MOST_ROWS]
    index = _fit_index(features[rows[:_MOST_INDEX_ROWS]], propensity[rows[:_MOST_INDEX_ROWS]])
    inputs, kinds = index.beside(features[rows]), np.packbits(lacking[rows], axis=1)[:, 0]
    leaves = grow_tree(inputs, kinds, np.arange(len(rows)), np.log(inputs.size))
    counts = [np.bincount(leaves.of_row, own) for own in lacking[rows].T]
    shares = np.column_stack(counts) / np.bincount(leaves.of_row)[:, None]
    # A leaf that is no worse than the whole study has singled nobody out.
    overall = lacking[rows].mean(axis=0)
    lacks = (shares >= np.maximum(enough, 2 * overall).clip(max=_MOST)) & (shares > overall)
    lacks |= shares == 1
    if not lacks.any():
        return None
    boxes = lacks.any(axis=1)
    above, up_to = np.array(leaves.edges)[boxes].swapaxes(0, 1)
    used = np.flatnonzero((np.isfinite(above) | np.isfinite(up_to)).any(axis=0))
    above, up_to = (np.nan_to_num(each[:, used]) for each in (above, up_to))
    if used.max(initial=0) < features.shape[1]:
        index = _no_index(propensity)
    return Support(index, used, above, up_to, lacks[boxes])


def _no_index(propensity: np.ndarray) -> Index:
    arms = propensity.shape[1]
    return Index(np.zeros(0, int), np.zeros(0), np.zeros((0, arms)), np.zeros(arms))


def _fit_index(features: np.ndarray, propensity: np.ndarray) -> Index:
    """An additive model of each arm's log odds, which lets the tree cut across many columns."""
    known = propensity.all(axis=1)
    features, odds = features[known].astype(np.float64), logit(propensity[known])
    if not known.any():
        return _no_index(propensity)
    centred = odds - odds.mean(axis=0)
    strength = ((features.T @ centred) ** 2).sum(axis=1) / (features.var(axis=0) + 1e-6)
    chosen = np.argsort(-strength)[:_MOST_FEATURES]
    curved = ((features > 0) & (features < 1)).sum(axis=0) > 0
    which, at = np.nonzero(curved[chosen, None] | (_CORNERS == 0))
    index = Index(chosen[which], _CORNERS[at], np.zeros(0), np.zeros(0))
    hinges = index.hinges(features)
    means = hinges.mean(axis=0)
    hinges -= means
    system = hinges.T @ hinges
    ridge = _RIDGE * len(hinges) * (1 - index.corners) ** 2
    slopes = np.linalg.solve(system + np.diag(ridge), hinges.T @ centred)
    return replace(index, slopes=slopes, intercepts=odds.mean(axis=0) - means @ slopes)
