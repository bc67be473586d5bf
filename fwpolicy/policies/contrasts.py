"""`correct_contrasts`: from a study and its nuisances to what each fold's policy learns from."""

from dataclasses import replace
from functools import partial

import numpy as np

from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import observe
from fwpolicy.policies.fold_contrasts import Contrasts, contrasts_by_fold
from fwpolicy.policies.fold_sieve import MOST_SIEVE_ROWS
from fwpolicy.problem.problem import Problem
from fwpolicy.study.study import Study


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
    contrasts = contrasts_by_fold(
        study.features,
        nuisances.fold,
        study.weights,
        nuisances.means,
        partial(observe, study, nuisances),
        problem,
        rows=rng.permutation(study.rows)[:MOST_SIEVE_ROWS],
        sieve=sieve,
    )
    limited = {problem.criteria[name].response for name in problem.maxima}
    charged = [chances for name, chances in nuisances.propensity.items() if name in limited]
    return replace(contrasts, propensity=np.min(charged, axis=0) if charged else None)
