"""A tree in place of the policy: learned on two fifths of the study, certified on the rest."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from fwpolicy.api.evaluation.own_study import chosen_policy
from fwpolicy.api.fitted import Fitted, score_study
from fwpolicy.api.result import Result
from fwpolicy.inference.criteria import GAIN
from fwpolicy.inference.measure import Estimate, measure
from fwpolicy.nuisance.cross_fit import cross_fit
from fwpolicy.nuisance.folds import assign_folds
from fwpolicy.policies.contrasts import prepare_lessons
from fwpolicy.policies.design import MOST_ROWS
from fwpolicy.policies.sharp.path import burdens
from fwpolicy.policies.tree.path import TreePath, find_trees
from fwpolicy.policies.tree.rule import TreeRule, stand_alone
from fwpolicy.study.study import Study

MAX_DEPTH = 5


def simplify(result: Result, max_depth: int = 3) -> Result:
    """The result for a tree that asks each person at most `max_depth` questions."""
    if not isinstance(max_depth, Integral) or not 1 <= max_depth <= MAX_DEPTH:
        raise ValueError(f"max_depth must be a whole number, 1 to {MAX_DEPTH}, not {max_depth!r}.")
    fitted = result.fitted
    if fitted is None:
        raise ValueError(
            "This result holds no rows of the study, as no saved or simplified one does, so a tree "
            "cannot be certified. Simplify the result of fit itself."
        )
    study = fitted.study
    teaches = fitted.nuisances.fold < 2 * fitted.nuisances.folds // 5
    path = learn_trees(fitted, teaches, max_depth)
    judge = replace(fitted, study=replace(study, weights=study.weights * ~teaches))
    certified = Fitted.certify(replace(judge, path_for=lambda _: path), fitted.problem)
    tree = certified.policy.rule
    assert isinstance(tree, TreeRule)
    encoder, rule = stand_alone(tree, fitted.encoder, path.features, study.weights)
    return replace(
        _without_repeats(certified),
        policy=replace(result.policy, encoder=encoder, rule=rule),
        facts=replace(certified.facts, weighted=result.facts.weighted),
        given_up=_given_up(judge, tree, path.features),
        fitted=None,
    )


def learn_trees(fitted: Fitted, teaches: np.ndarray, depth: int) -> TreePath:
    """The trees to test, from the rows that `teaches` marks alone.

    The fitted policy saw every row, so imitating it would let the other rows shape the tree. Its
    benefit and burdens are learned again, in the same way, from the teaching rows.
    """
    options, rows = fitted.options, np.flatnonzero(teaches & (fitted.study.weights > 0))
    part, rng = _part(fitted.study, rows), np.random.default_rng([options.seed, 2])
    predictions = {name: means[rows] for name, means in options.predictions.items()}
    try:
        fold = assign_folds(part, 5, rng)
        nuisances = cross_fit(part, fold, options.learners, options.seed, predictions)
    except ValueError as error:
        raise ValueError(
            f"The part of the study that shapes the tree is too small. {error}"
        ) from error
    criteria = {
        name: replace(c, offset=c.offset[rows]) if isinstance(c.offset, np.ndarray) else c
        for name, c in fitted.problem.priced.items()
    }
    lessons = prepare_lessons(part, nuisances, criteria, options.correction != "none", rng)
    by_fold, reserves = burdens(lessons, int((~teaches).sum()), options.confidence)
    contrasts = np.einsum("ji,jica->ica", lessons.weights / lessons.weights.sum(axis=0), by_fold)
    maxima = np.array(list(fitted.problem.maxima.values()))
    budgets = np.maximum(maxima - reserves.mean(axis=0), maxima / 10)

    features = fitted.study.features[:, fitted.study.encoder.select(fitted.encoder.names)[1]]
    used = rows[lessons.rows[:MOST_ROWS]]
    taught, weights = features[used], fitted.study.weights[used]
    trees = find_trees(fitted.encoder, taught, contrasts[:MOST_ROWS], budgets, weights, depth)
    return TreePath(trees, taught, features)


def _part(study: Study, rows: np.ndarray) -> Study:
    clusters = study.clusters
    return replace(
        study,
        features=study.features[rows],
        covariates=study.covariates[rows],
        arm=study.arm[rows],
        responses={n: replace(r, values=r.values[rows]) for n, r in study.responses.items()},
        weights=study.weights[rows] / study.weights[rows].mean(),
        clusters=None if clusters is None else np.unique(clusters[rows], return_inverse=True)[1],
        propensity=None if study.propensity is None else study.propensity[rows],
    )


def _given_up(judge: Fitted, tree: TreeRule, features: np.ndarray) -> Estimate:
    """The full policy's gain less the tree's, paired on the rows that certify the tree."""
    gain = judge.problem.criteria[GAIN]
    chances, optimism = chosen_policy(judge)
    difference = chances - tree.chances(features)
    measures = measure(
        score_study(judge.study, judge.nuisances, {GAIN: gain}),
        lambda rows: (difference[:, rows], optimism[:, rows]),
        judge.options.confidence,
    )
    return measures.at(0, GAIN, gain.unit)


def _without_repeats(result: Result) -> Result:
    """The walk's finer steps can fall between two trees, and so test the same one again."""
    table = np.hstack(list(result.path.values()))
    new = np.append(True, ~np.isclose(table[1:], table[:-1], 1e-9, 0).all(axis=1))
    position = (np.cumsum(new) - 1).tolist()
    path = {name: part[new] for name, part in result.path.items()}
    return replace(
        result, path=path, chosen=position[result.chosen], passed=position[result.passed]
    )
