"""`correct_contrasts`: from a study and its nuisances to what each fold's policy learns from."""

from dataclasses import replace
from functools import partial

import numpy as np

from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import observe
from fwpolicy.policies.fold_contrasts import Contrasts, contrasts_by_fold
from fwpolicy.policies.fold_sieve import MOST_SIEVE_ROWS
from fwpolicy.policies.stacking import stack_hull
from fwpolicy.problem.problem import Problem
from fwpolicy.study.scale_search import find_scales
from fwpolicy.study.study import Study


def correct_contrasts(
    study: Study,
    nuisances: Nuisances,
    problem: Problem,
    *,
    sieve: bool = True,
    hull: bool | None = None,
    seed: int | np.random.Generator = 0,
) -> Contrasts:
    """Each fold's contrasts, corrected by the EP-learner's `sieve` or left as the plug-in.

    The `hull` is first stacked with each model, by default wherever the sieve runs.
    Where an arm has no support, every criterion but the gain is charged its worst case.
    """
    rng = seed if isinstance(seed, np.random.Generator) else np.random.default_rng([seed, 1])
    means = dict(nuisances.means)
    if sieve if hull is None else hull:
        scales = find_scales(study.encoder, study.features)
        for name in {c.response for c in problem.priced.values() if c.response is not None}:
            seen = observe(study, nuisances, name, nuisances.held_out(name))
            means[name] = stack_hull(study.features, scales, nuisances.fold, seen, means[name])
    contrasts = contrasts_by_fold(
        study.features,
        nuisances.fold,
        study.weights,
        means,
        partial(observe, study, nuisances),
        problem,
        rows=rng.permutation(study.rows)[:MOST_SIEVE_ROWS],
        sieve=sieve,
    )
    limited = {problem.criteria[name].response for name in problem.maxima}
    charged = [chances for name, chances in nuisances.propensity.items() if name in limited]
    return replace(contrasts, propensity=np.min(charged, axis=0) if charged else None)
