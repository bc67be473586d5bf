"""What each fold's policy learns from: corrected contrasts on its training rows."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from fwpolicy.inference.scores import expected_noise
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import observe
from fwpolicy.policies.fold_sieve import MOST_SIEVE_ROWS, sieve_by_fold
from fwpolicy.problem.criteria import Criterion
from fwpolicy.problem.problem import Problem
from fwpolicy.study.response import Observations
from fwpolicy.study.study import Study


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

    def with_margin(self, rows: int, confidence: float) -> tuple[np.ndarray, np.ndarray]:
        """The values with each row's share of the margin added to its harms, and the reserves.

        A row costs its harm and also the width that it adds to a bound on that many `rows`. The
        margin z·sqrt(V/n) is replaced by its tangent in V at a policy that treats half of them.
        The reserves, by fold and limit, are the part of the margin that no row is charged.
        """
        typical = np.stack(
            [
                np.median(variance[weights > 0], axis=(0, 2)) / 2
                for variance, weights in zip(self.variances, self.weights, strict=True)
            ]
        )
        typical[:, 0] = 0
        half_margin = ndtri(confidence) * np.sqrt(typical / rows) / 2
        rate = half_margin / np.maximum(typical, 1e-300)
        return self.values + rate[:, None, :, None] * self.variances, half_margin[:, 1:]


def correct_contrasts(
    study: Study,
    nuisances: Nuisances,
    problem: Problem,
    *,
    sieve: bool = True,
    seed: int | np.random.Generator = 0,
) -> Contrasts:
    """Each fold's contrasts, corrected by the EP-learner's `sieve` or left as the plug-in.

    Where an arm has no support, every criterion but the gain is charged its worst case.
    """
    rng = seed if isinstance(seed, np.random.Generator) else np.random.default_rng([seed, 1])
    criteria = problem.priced
    rows = rng.permutation(study.rows)[:MOST_SIEVE_ROWS]
    weights = study.weights[rows] * (nuisances.fold[rows] != np.arange(nuisances.folds)[:, None])
    weights *= weights.sum() / (weights**2).sum()  # The sieve reads weights as numbers of rows.
    shape = (*weights.shape, len(criteria), len(study.arms) - 1)
    contrasts, variances = np.zeros(shape), np.zeros(shape)
    for q, (name, criterion) in enumerate(criteria.items()):
        contrasts[:, :, q] = np.broadcast_to(criterion.offset, (study.rows, shape[-1]))[rows]
        if criterion.response is None:
            continue
        views = [
            _view(observe(study, nuisances, criterion.response, means), rows, own)
            for means, own in zip(nuisances.means[criterion.response], weights, strict=True)
        ]
        variances[:, :, q] = [_added_variance(criterion, view) for view in views]
        # The sieve's rounding error would pass for an effect on a response that never varies.
        response = study.responses[criterion.response]
        varies = np.ptp(response.values[response.observed & (study.weights > 0)]) > 0
        for arm in range(1, len(study.arms)):
            means = np.stack([view.means[:, [0, arm]] for view in views])
            if sieve and varies:
                means = sieve_by_fold(
                    study.features[rows], nuisances.fold[rows], views, criterion, arm
                )
            supported = views[0].propensity[:, [0, arm]] > 0
            pair = criterion.extreme(means, supported, (0, 1), criterion.cautious_side(name))
            contrasts[:, :, q, arm - 1] += criterion.linearise(*pair)[0][..., 0]
    return Contrasts(nuisances.fold, rows, weights, contrasts, variances)


def _added_variance(criterion: Criterion, seen: Observations) -> np.ndarray:
    """The variance that the models expect, and more where they have few events to go on.

    With few events, the bound's width is set by how much a single one would count. So a row with a
    heavy weight is costly even where the models expect no event.
    """
    expected = expected_noise(criterion, seen)[..., 0].sum(axis=-1)
    if not seen.bounded:
        return expected
    events = (seen.received * seen.means * (1 - seen.means)).sum(axis=0)[1:]
    slope = criterion.linearise(seen.means[:, :1], seen.means[:, 1:])[2]
    return expected + 0.15 / (1 + (events / 30) ** 2) * slope**2 * seen.inverse_propensity[:, 1:]


def _view(seen: Observations, rows: np.ndarray, weights: np.ndarray) -> Observations:
    """The rows as one fold's policy sees them, with that fold's own responses hidden."""
    return replace(
        seen,
        values=np.where(weights > 0, seen.values[rows], np.nan),
        arm=seen.arm[rows],
        means=seen.means[rows],
        propensity=seen.propensity[rows],
        weights=weights,
    )
