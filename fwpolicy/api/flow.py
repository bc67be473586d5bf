"""A fit, as the composition of its steps: nuisances, scores, contrasts, a path, a certificate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from jax.stages import Lowered
from tqdm import tqdm

from fwpolicy.api.fitted import Fitted
from fwpolicy.api.options import Options
from fwpolicy.inference.certificate import certify
from fwpolicy.inference.scores import Scores
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.estimation import fit_nuisances, refit_means
from fwpolicy.nuisance.scoring import score_study
from fwpolicy.policies.contrasts import Contrasts, correct_contrasts
from fwpolicy.policies.even_groups import even_groups
from fwpolicy.policies.fold_sieve import lower_sieve
from fwpolicy.policies.logistic.path import logistic_path
from fwpolicy.policies.path import PolicyPath
from fwpolicy.policies.projection import lower_projection
from fwpolicy.policies.sharp.path import sharp_path
from fwpolicy.policies.smooth.path import smooth_path
from fwpolicy.policies.soft.choice import soft_path
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.compiling import compiling
from fwpolicy.runtime.forks import refuse_if_forked
from fwpolicy.study.study import Study, count_folds

_REPEATS = 2


def fit_study(study: Study, problem: Problem, options: Options) -> Fitted:
    options = options.checked(study, problem)
    refuse_if_forked()
    with _progress(len(study.responses) + 3, options.progress) as announce:
        with compiling(_lowerings(study, problem, options)):
            nuisances = fit_nuisances(
                study,
                folds=options.folds,
                learners=options.learners,
                predictions=options.predictions,
                seed=options.seed,
                announce=announce,
            )
            scores = score_study(study, nuisances, problem, published=options.published)
        announce("correcting and solving")
        path = _build_path(study, nuisances, scores, problem, options)
        announce("certifying")
        path = even_groups(path, scores, problem, options.confidence)
        certificate = certify(path, scores, problem, confidence=options.confidence)
    return Fitted(study, problem, options, nuisances, scores, path, certificate)


def _build_path(
    study: Study, nuisances: Nuisances, scores: Scores, problem: Problem, options: Options
) -> PolicyPath:
    columns, confidence = options.policy_columns, options.confidence
    if options.rule == "logistic":
        return logistic_path(study, scores, problem, policy_columns=columns)
    sieve = options.correction == "sieve"
    contrasts = correct_contrasts(study, nuisances, problem, sieve=sieve, seed=options.seed)
    if options.rule == "sharp":
        return sharp_path(study, contrasts, problem, policy_columns=columns, confidence=confidence)
    if options.rule == "soft":
        # The user's own folds or predictions cannot be split again.
        count = 0 if np.ndim(options.folds) or options.predictions else _REPEATS
        return soft_path(
            study,
            contrasts,
            problem,
            repeats=partial(_other_splits, study, nuisances, problem, options, count),
            policy_columns=columns,
            confidence=confidence,
            seed=options.seed,
        )
    return smooth_path(
        study,
        contrasts,
        problem,
        lambdas=options.lambdas,
        betas=options.betas,
        targeting=nuisances if options.correction == "targeting" else None,
        policy_columns=columns,
        confidence=confidence,
    )


def _other_splits(
    study: Study, first: Nuisances, problem: Problem, options: Options, count: int
) -> list[Contrasts]:
    splits, sieve = [], options.correction == "sieve"
    for seed in np.random.SeedSequence(options.seed).generate_state(count).tolist():
        nuisances = refit_means(study, first, learners=options.learners, seed=seed)
        splits.append(correct_contrasts(study, nuisances, problem, sieve=sieve, seed=seed))
    return splits


def _lowerings(study: Study, problem: Problem, options: Options) -> Iterator[Lowered]:
    """What `_build_path` will run, the slowest to compile first."""
    folds = count_folds(options.folds)
    if options.rule in ("soft", "sharp"):
        features = int(study.encoder.select(options.policy_columns)[1].sum())
        yield lower_projection(study.rows, features, folds, problem, len(study.arms) - 1)
    if options.correction == "sieve" and options.rule != "logistic":
        yield lower_sieve(study.rows, study.features.shape[1], folds)


@contextmanager
def _progress(stages: int, shown: bool) -> Iterator[Callable[[str], None]]:
    layout = "{bar:20} {n}/{total} {elapsed} {desc}"
    with tqdm(total=stages, disable=not shown, bar_format=layout, leave=False) as bar:

        def announce(stage: str) -> None:
            bar.update(bool(bar.format_dict.get("prefix")))
            bar.set_description_str(stage)

        yield announce
