"""The flow: study → nuisances → correction → Frank-Wolfe → certificate → policy."""

from functools import partial

import numpy as np
from tqdm import tqdm

from fwpolicy.fitted import Fitted
from fwpolicy.nuisance.cross_fit import Nuisances, cross_fit
from fwpolicy.nuisance.folds import assign_folds
from fwpolicy.options import Options
from fwpolicy.problem import Problem
from fwpolicy.result import Result
from fwpolicy.rules.lessons import prepare_lessons
from fwpolicy.rules.sharp_path import SharpPath, learn_rankings
from fwpolicy.study.study import Study

_OWN_PREDICTIONS = (
    "The policy learned from predictions that you supplied. Unless their models never saw this "
    "study, each fold's policy has seen that fold's outcomes, and the bounds can be too narrow."
)


def learn(study: Study, problem: Problem, options: Options) -> Result:
    layout = "{bar:20} {n}/{total} {elapsed} {desc}"
    stages = len(study.responses) + 3
    with tqdm(total=stages, disable=not options.progress, bar_format=layout, leave=False) as bar:

        def announce(stage: str) -> None:
            bar.update(bool(bar.format_dict.get("prefix")))
            bar.set_description_str(stage)

        fold = assign_folds(study, options.folds, np.random.default_rng(options.seed))
        nuisances = cross_fit(
            study, fold, options.learners, options.seed, options.predictions, announce
        )
        announce("correcting and solving")
        fitted = solve_folds(study, nuisances, problem, options)
        announce("certifying")
        return fitted.certify(problem)


def solve_folds(study: Study, nuisances: Nuisances, problem: Problem, options: Options) -> Fitted:
    """Correct each fold's contrasts, and minimise its Lagrangian."""
    encoder, allowed = study.encoder.select(options.policy_columns)
    rng = np.random.default_rng([options.seed, 1])
    lessons = prepare_lessons(study, nuisances, problem.priced, options.correction == "sieve", rng)
    rankings = learn_rankings(study.features[:, allowed], lessons, options.confidence)
    return Fitted(
        study=study,
        nuisances=nuisances,
        problem=problem,
        encoder=encoder,
        path_for=partial(SharpPath, rankings, fold=nuisances.fold, weights=study.weights),
        options=options,
        caveat=_OWN_PREDICTIONS if options.predictions else None,
    )
