"""A tree in place of the policy: learned on two fifths of the study, certified on the rest."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from fwpolicy.api.fitted import Fitted
from fwpolicy.inference.certificate import certify, estimate
from fwpolicy.nuisance.cross_fit import cross_fit
from fwpolicy.nuisance.folds import assign_folds
from fwpolicy.nuisance.scoring import score_study
from fwpolicy.nuisance.user_learner import read_learners
from fwpolicy.policies.contrasts import correct_contrasts
from fwpolicy.policies.tree.path import TreePath, tree_path
from fwpolicy.problem.criteria import GAIN
from fwpolicy.report.records import ResultRecord

MAX_DEPTH = 5


def simplify(full: Fitted, max_depth: int) -> ResultRecord:
    """The result for a tree that asks each person at most `max_depth` questions."""
    if not isinstance(max_depth, Integral) or not 1 <= max_depth <= MAX_DEPTH:
        raise ValueError(f"max_depth must be a whole number, 1 to {MAX_DEPTH}, not {max_depth!r}.")
    problem, confidence = full.problem, full.options.confidence
    training = full.nuisances.fold < 2 * full.nuisances.folds // 5
    path = learn_trees(full, training, max_depth)
    scores = score_study(full.study, full.nuisances, problem, rows=~training)
    # The walk's finer steps can fall between two trees, and so test the same one again.
    certificate = certify(path, scores, problem, confidence=confidence).without_repeats()
    # A tree that stands in for an uncertified policy is not certified either.
    certificate = replace(certificate, caveats=full.certificate.caveats or certificate.caveats)

    chances, optimism = full.path.held_out(full.certificate.position)
    difference = chances - path.held_out(certificate.position)[0]
    (lost,) = estimate(difference, scores, problem, optimism=optimism, confidence=confidence)
    tree = replace(full, scores=scores, path=path, certificate=certificate)
    return replace(tree.record(), given_up=lost[GAIN])


def learn_trees(full: Fitted, training: np.ndarray, depth: int) -> TreePath:
    """The trees to test, from the rows that `training` marks alone.

    The fitted policy saw every row, so imitating it would let the other rows shape the tree. Its
    contrasts are learned again, in the same way, from the training rows.
    """
    options, rows = full.options, np.flatnonzero(training & (full.study.weights > 0))
    part, rng = full.study.at(rows), np.random.default_rng([options.seed, 2])
    learners = read_learners(options.learners, full.study)
    given = full.scores.provenance.given_predictions
    predictions = {name: full.nuisances.held_out(name)[rows] for name in given}
    try:
        nuisances = cross_fit(part, assign_folds(part, 5, rng), learners, options.seed, predictions)
    except ValueError as error:
        raise ValueError(
            f"The part of the study that shapes the tree is too small. {error}"
        ) from error
    sieve = options.correction != "none"
    contrasts = correct_contrasts(part, nuisances, full.problem.at(rows), sieve=sieve, seed=rng)
    return tree_path(
        full.study,
        replace(contrasts, rows=rows[contrasts.rows]),
        full.problem,
        test_rows=int((~training).sum()),
        max_depth=depth,
        policy_columns=options.policy_columns,
        confidence=options.confidence,
    )
