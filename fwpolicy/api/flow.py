"""The flow: study → nuisances → correction → Frank-Wolfe → certificate → policy."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from jax.stages import Lowered
from tqdm import tqdm

from fwpolicy.api.fitted import Fitted, Path
from fwpolicy.api.options import Options
from fwpolicy.api.result import Result
from fwpolicy.nuisance.cross_fit import Nuisances, cross_fit
from fwpolicy.nuisance.folds import assign_folds
from fwpolicy.policies.contrasts import Lessons, count_varying, lower_sieve, prepare_lessons
from fwpolicy.policies.design import MOST_ROWS
from fwpolicy.policies.sharp.path import SharpPath, learn_rankings
from fwpolicy.policies.sharp.projection import lower_projection
from fwpolicy.policies.smooth.grid import outcome_spans, solve_grid
from fwpolicy.policies.smooth.path import SmoothPath
from fwpolicy.policies.smooth.targeting import Evidence
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.compiling import compiling
from fwpolicy.runtime.forks import refuse_if_forked
from fwpolicy.study.study import Study


def learn(study: Study, problem: Problem, options: Options) -> Result:
    options.check_suits(problem)
    refuse_if_forked()
    layout = "{bar:20} {n}/{total} {elapsed} {desc}"
    stages = len(study.responses) + 3
    with tqdm(total=stages, disable=not options.progress, bar_format=layout, leave=False) as bar:

        def announce(stage: str) -> None:
            bar.update(bool(bar.format_dict.get("prefix")))
            bar.set_description_str(stage)

        fold = assign_folds(study, options.folds, np.random.default_rng(options.seed))
        with compiling(_programs(study, problem, options, int(fold.max()) + 1)):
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
    features = study.features[:, allowed]
    if options.rule == "smooth":
        path_for = _smooth_paths(study, nuisances, problem, options, features, lessons)
    else:
        rankings = learn_rankings(features, lessons, options.confidence)
        path_for = partial(SharpPath, rankings, fold=nuisances.fold, weights=study.weights)
    return Fitted(
        study=study,
        nuisances=nuisances,
        problem=problem,
        encoder=encoder,
        path_for=path_for,
        options=options,
        caveat=options.caveat(nuisances),
    )


def _programs(study: Study, problem: Problem, options: Options, folds: int) -> Iterator[Lowered]:
    """What `solve_folds` will run, the slowest to compile first."""
    if options.rule == "sharp":
        features = int(study.encoder.select(options.policy_columns)[1].sum())
        contrasts = count_varying(problem.priced, len(study.arms) - 1)
        yield lower_projection(study.rows, features, folds, contrasts)
    if options.correction == "sieve":
        yield lower_sieve(study.rows, study.features.shape[1], folds)


def _smooth_paths(
    study: Study,
    nuisances: Nuisances,
    problem: Problem,
    options: Options,
    features: np.ndarray,
    lessons: Lessons,
) -> Callable[[np.ndarray], Path]:
    evidence = None
    if options.correction == "targeting":
        evidence = Evidence(study, nuisances, problem.priced, lessons.rows[:MOST_ROWS])
    spans = outcome_spans(study, lessons)
    return partial(
        SmoothPath,
        solve_grid(features, lessons, spans, options.lambdas, options.betas, evidence),
        exact=options.lambdas is not None,
        features=features,
        fold=nuisances.fold,
        weights=study.weights,
        confidence=options.confidence,
    )
