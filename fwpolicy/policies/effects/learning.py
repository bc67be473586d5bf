"""Learn the effects as a policy's rankings are learned, from contrasts that carry no charge."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.scores import Scores
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.policies.effects.model import EffectModel
from fwpolicy.policies.fold_contrasts import Contrasts
from fwpolicy.policies.path import policy_features
from fwpolicy.policies.support import learn_support, rank_within_support
from fwpolicy.problem.criteria import Criterion
from fwpolicy.problem.problem import Problem
from fwpolicy.study.study import Study

_UNSEEN = 2
"""The error that a jackknife over the folds misses, in standard errors of the mean effect.

Shrinkage hides weak effect modifiers from all the folds alike. This is a rule of thumb, whose
coverage `experiments.effects` measures.
"""


def learn_effects(
    study: Study,
    nuisances: Nuisances,
    problem: Problem,
    scores: Scores,
    splits: Sequence[Contrasts],
    columns: Sequence[str],
) -> EffectModel:
    """The effects given these `columns`, from the contrasts of each split into folds."""
    encoder, features = policy_features(study, columns)
    modelled = problem.modelled
    outputs = np.array([list(problem.priced).index(name) for name in modelled])
    # At a confidence of one half there is no margin to charge for.
    learned = [rank_within_support(encoder, features, each.uncharged(), 0.5) for each in splits]

    propensity = np.min(list(nuisances.propensity.values()), axis=0)
    counted = study.weights[:, None] * ((propensity[:, :1] > 0) & (propensity[:, 1:] > 0))
    shares = counted / counted.sum(axis=0).clip(1e-300)
    noise = [_variance_of_mean(scores, name, shares) for name in modelled]
    return EffectModel(
        encoder=encoder,
        names=tuple(modelled),
        functions=tuple(function for each in learned for function in each.functions),
        outputs=outputs,
        units=np.array([own.unit for own in modelled.values()], dtype=float),
        inflation=nuisances.folds - 1,
        shared_error=_UNSEEN**2 * np.array(noise),
        extremes=np.array([_extremes(study, own) for own in modelled.values()]).T,
        support=learn_support(features, propensity),
    )


def _variance_of_mean(
    scores: Scores, name: str, shares: Float[np.ndarray, "rows treated_arms"]
) -> Float[np.ndarray, " treated_arms"]:
    """Of the mean effect: as seen, or as the models expect if there were few events to see."""
    q = scores.names.index(name)
    own = scores.values[:, :, q, 0]
    parts = shares * (own - (shares * own).sum(axis=0))
    if scores.clusters is not None:
        parts = np.column_stack([np.bincount(scores.clusters, part) for part in parts.T])
    expected = shares**2 * scores.noise[:, :, q, :, 0].sum(axis=-1)
    return np.maximum((parts**2).sum(axis=0), expected.sum(axis=0))


def _extremes(study: Study, criterion: Criterion) -> tuple[float, float]:
    """A range of values, or a cost, is rounded up to a power of two so that it is nobody's own."""
    if criterion.form != "difference":
        return 0.0, 1.0
    response = study.responses[str(criterion.response)]
    span = 1.0 if response.bounded else np.nanmax(response.values) - np.nanmin(response.values)
    most = span + np.abs(criterion.offset).max()
    most = float(2 ** np.ceil(np.log2(most))) if most else 0.0
    return -most, most
