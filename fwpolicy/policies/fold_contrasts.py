"""What each fold's policy learns from: corrected contrasts on its training rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from fwpolicy.inference.scores import expected_noise
from fwpolicy.policies.fold_sieve import sieve_by_fold
from fwpolicy.problem.criteria import GAIN, Criterion, Within
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.arrays import either, floored, namespace, put, stacked
from fwpolicy.study.response import Observations


@dataclass(frozen=True)
class Contrasts:
    """The CATE of the gain and of each limited criterion, at a random ordering of `rows`.

    A fold's own rows have weight 0 for it.
    """

    fold: Int[np.ndarray, " study"]
    rows: Int[np.ndarray, " rows"]
    weights: Float[np.ndarray, "folds rows"]
    values: Float[np.ndarray, "folds rows criteria treated_arms"]
    variances: Float[np.ndarray, "folds rows criteria treated_arms"]
    """The variance that a row adds to a criterion's score when it is treated."""
    surcharges: Float[np.ndarray, "folds rows criteria treated_arms"] | float = 0.0
    """The part of `values` that is a worst case, and not the models' best estimate."""
    propensity: Float[np.ndarray, "study arms"] | None = None
    """The least among the responses that a limit reads, if any. At 0 the worst case is charged."""
    within: Mapping[int, Within] = field(default_factory=dict)
    """The groups of the criteria that have one, by position. Their values are 0 outside it."""

    def uncharged(self) -> "Contrasts":
        """The best estimates, with no worst case. At a confidence of 0.5 they pay no margin."""
        return replace(self, values=self.values - self.surcharges, surcharges=0.0, propensity=None)

    def with_margin(self, rows: int, confidence: float) -> tuple[np.ndarray, np.ndarray]:
        """The values with each row's share of the margin added to its harms, and the reserves.

        A row costs its harm and also the width that it adds to a bound on that many `rows`. The
        margin z·sqrt(V/n) is replaced by its tangent in V at a policy that treats half of them.
        The reserves, by fold and limit, are the part of the margin that no row is charged.
        """
        xp = namespace(self.variances)

        def typical_of(q: int, variances: np.ndarray) -> np.ndarray:
            if q not in self.within:
                return xp.nanmedian(variances)
            members = self.within[q].members
            return np.nanmedian(variances[members]) * members.mean()

        def half_median(variances: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray]:
            counted = xp.where(weights[:, None, None] > 0, variances, np.nan)
            limits = [typical_of(q, counted[:, q]) / 2 for q in range(1, counted.shape[1])]
            return (xp.asarray([0.0, *limits]),)

        (typical,) = stacked(half_median, self.variances, self.weights)
        tests = [own.groups if (own := self.within.get(q)) else 1 for q in range(typical.shape[1])]
        half_margin = (
            xp.asarray(ndtri(1 - (1 - confidence) / np.array(tests))) * xp.sqrt(typical / rows) / 2
        )
        rate = half_margin / floored(typical)
        return self.values + rate[:, None, :, None] * self.variances, half_margin[:, 1:]


def contrasts_by_fold(
    features: Float[np.ndarray, "study features"],
    fold: Int[np.ndarray, " study"],
    weights: Float[np.ndarray, " study"],
    means: Mapping[str, Float[np.ndarray, "folds study arms"]],
    observe: Callable[[str, np.ndarray], Observations],
    problem: Problem,
    *,
    rows: Int[np.ndarray, " rows"],
    sieve: bool,
) -> Contrasts:
    """`observe` puts the response of that name beside one fold's `means`."""
    xp, criteria = namespace(features), problem.priced
    folds, size, arms = next(iter(means.values())).shape
    training = weights[rows] * (fold[rows] != np.arange(folds)[:, None])
    training *= training.sum() / (training**2).sum()  # The sieve reads weights as numbers of rows.
    shape = (*training.shape, len(criteria), arms - 1)
    contrasts, variances, surcharges = xp.zeros(shape), xp.zeros(shape), xp.zeros(shape)
    correct = partial(sieve_by_fold, features[rows], fold[rows]) if sieve else None
    within, found = {}, {}
    for q, (name, criterion) in enumerate(criteria.items()):
        values = xp.broadcast_to(criterion.offset, (size, arms - 1))[rows]
        if (response := criterion.response) is not None:
            observed = partial(observe, response)
            if (kind := (name == GAIN, response, criterion.form)) not in found:
                found[kind] = _modelled(
                    name, criterion, observed, means[response], rows, training, correct
                )
            own, plain, added = found[kind]
            if group := criterion.within:
                within[q] = replace(group, members=group.members[rows])
                share = max(np.average(group.members, weights=weights), 1 / size)
                scale = within[q].members[:, None] / share
                own, plain, added = own * scale, plain * scale, added * scale**2
            values, variances = values + own, put(variances, np.s_[:, :, q], added)
            surcharges = put(surcharges, np.s_[:, :, q], own - plain)
        contrasts = put(contrasts, np.s_[:, :, q], values)
    return Contrasts(fold, rows, training, contrasts, variances, surcharges, within=within)


def _modelled(
    name: str,
    criterion: Criterion,
    observe: Callable[[np.ndarray], Observations],
    means: Float[np.ndarray, "folds study arms"],
    rows: np.ndarray,
    training: Float[np.ndarray, "folds rows"],
    correct: Callable[..., np.ndarray] | None,
) -> tuple[Float[np.ndarray, "folds rows treated_arms"], np.ndarray, np.ndarray]:
    """One criterion's contrasts without its offset, as charged and plain, and their variances."""

    def in_fold(own_means: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        view = _view(observe(own_means), rows, weights)
        carried = view.received * view.inverse_propensity
        return view.values, view.means, carried, _added_variance(criterion, view)

    def confounded(arm: int, own: np.ndarray, weights: np.ndarray, pair: np.ndarray) -> tuple[Any]:
        view, both = _view(observe(own), rows, weights), np.s_[:, [0, arm]]
        view = replace(view, means=put(view.means, both, pair))
        return (criterion.confounded(view, criterion.cautious_side(name)).means[both],)

    xp, seen, by_fold = namespace(means), observe(means[0]), means
    values, means, carried, variances = stacked(in_fold, means, training)
    # The sieve's rounding error would pass for an effect on a response that never varies.
    counted = xp.where(seen.weights > 0, seen.values, np.nan)
    varies, contrasts, plain = xp.nanmax(counted) > xp.nanmin(counted), [], []
    for arm in range(1, means.shape[-1]):
        both = np.s_[..., : arm + 1 : arm]
        pair = means[both]
        if correct is not None:
            data = seen.arm[rows] == arm, values, pair, carried[both].sum(axis=-1), training
            corrected = partial(correct, *data, criterion=criterion, bounded=seen.bounded)
            pair = either(varies, corrected, pair.copy)
        supported = seen.propensity[rows][both] > 0
        worst, side = pair, criterion.cautious_side(name)
        if side and criterion.odds_ratio > 1:
            (worst,) = stacked(partial(confounded, arm), by_fold, training, pair)
        ends = criterion.extreme(worst, supported, (0, 1), side)
        contrasts.append(criterion.linearise(*ends)[0])
        plain.append(criterion.linearise(pair[..., :1], pair[..., 1:])[0])
    return xp.concatenate(contrasts, axis=-1), xp.concatenate(plain, axis=-1), variances


def _added_variance(criterion: Criterion, seen: Observations) -> np.ndarray:
    """The variance that the models expect, and more where they have few events to go on.

    With few events, the bound's width is set by how much a single one would count. So a row with a
    heavy weight is costly even where the models expect no event.
    """
    expected = expected_noise(criterion, criterion.confounded(seen, 1))[..., 0].sum(axis=-1)

    def with_few_events() -> np.ndarray:
        events = (seen.received * seen.means * (1 - seen.means)).sum(axis=0)[1:]
        slope = criterion.linearise(seen.means[:, :1], seen.means[:, 1:])[2]
        inverse = seen.inverse_propensity[:, 1:]
        return expected + 0.15 / (1 + (events / 30) ** 2) * slope**2 * inverse

    return either(seen.bounded, with_few_events, lambda: expected)


def _view(seen: Observations, rows: np.ndarray, weights: np.ndarray) -> Observations:
    """The rows as one fold's policy sees them, with that fold's own responses hidden."""
    return replace(
        seen,
        values=namespace(weights).where(weights > 0, seen.values[rows], np.nan),
        arm=seen.arm[rows],
        means=seen.means[rows],
        propensity=seen.propensity[rows],
        weights=weights,
        censoring=seen.censoring and seen.censoring.at(rows),
    )
