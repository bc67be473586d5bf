"""A policy's bounds under hidden confounders of rising strength, and safer policies' gains."""

from dataclasses import astuple, replace

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr, ndtri

from fwpolicy.diagnostics.records import Sensitivity
from fwpolicy.diagnostics.sample import sample_rows
from fwpolicy.diagnostics.strengths import measure_strengths
from fwpolicy.inference.certificate import Certificate, fixed
from fwpolicy.inference.measure import measure
from fwpolicy.inference.robustness import STEPS_PER_UNIT, find_robustness, for_many_ratios
from fwpolicy.inference.scores import Scores, rescore
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import score_study
from fwpolicy.policies.path import PolicyPath
from fwpolicy.problem.criteria import GAIN, TREATED
from fwpolicy.problem.problem import Problem
from fwpolicy.study.study import OUTCOME, SMALLEST_ARM

_RATIOS = (1.0, 1.25, 1.5, 2.0, 3.0, 5.0)
_PARTS_OF_PATH = np.array([0, 0.1, 0.25, 0.45, 0.7, 1])

Bounds = dict[str, Float[np.ndarray, "ratios policies 3"]]


def assess_confounding(
    nuisances: Nuisances, scores: Scores, problem: Problem, path: PolicyPath, found: Certificate
) -> tuple[float | None, Sensitivity | None]:
    """The robustness and the curves, wherever a certificate could be confounded."""
    if not found.certified or (path.study.propensity is not None and problem.odds_ratio == 1):
        return None, None
    if not found.chosen:
        return np.inf, None
    modelled = Problem(
        {n: c for n, c in problem.priced.items() if c.response},
        {n: most for n, most in problem.maxima.items() if problem.criteria[n].response},
    )
    maxima = {n: own.maximum for n, own in found.limits.items() if _reads_response(problem, n)}
    study = replace(path.study, weights=scores.weights)
    rows = sample_rows(study, np.random.default_rng(0))
    if np.bincount(study.arm[rows], minlength=len(study.arms)).min() < SMALLEST_ARM:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(study.weights))
    ratios = np.unique([*_RATIOS, problem.odds_ratio])
    bounds = _along_path(nuisances, scores, modelled, path, found, rows, ratios)
    used = [bounds[name][..., 2] / most for name, most in maxima.items()]
    needed = np.maximum.accumulate(np.max([0 * bounds[GAIN][..., 0], *used], axis=0), axis=1)
    values = [bounds[name][0, :, 0] for name in (TREATED, GAIN)]
    sensitivity = Sensitivity(
        ratios=ratios,
        bounds={name: bounds[name][:, -1, 1:] for name in (GAIN, *maxima)},
        safer=np.array([[np.interp(1, own, value) for value in values] for own in needed]),
        strengths=measure_strengths(study, nuisances.propensity[OUTCOME], rows),
    )
    if not maxima:
        return np.inf, sensitivity
    # Most policies spend a whole limit. The curves show that without reading every row again.
    guess = np.interp(1, np.max(used, axis=0)[:, -1], ratios)
    if guess < min(problem.odds_ratio + 0.5 / STEPS_PER_UNIT, ratios[-1]):
        return problem.odds_ratio, sensitivity
    policy = fixed(*path.held_out(found.position))
    return find_robustness(scores, policy, modelled, found.confidence, guess), sensitivity


def _reads_response(problem: Problem, limit: str) -> bool:
    return limit not in problem.criteria or problem.criteria[limit].response is not None


def _along_path(
    nuisances: Nuisances,
    scores: Scores,
    problem: Problem,
    path: PolicyPath,
    found: Certificate,
    rows: np.ndarray,
    ratios: np.ndarray,
) -> Bounds:
    """Estimates and bounds at each ratio, for a few policies that end at the chosen one.

    Of a large study only `rows` are read, and the curves are moved to meet the certificate.
    """
    study, part = path.study, len(rows) / np.count_nonzero(scores.weights)
    # At this level, the margins of a part of the study are those of the whole.
    level = ndtr(ndtri(found.confidence) * np.sqrt(part))
    if part < 1:
        unbalanced = replace(nuisances.reordered(rows, study.responses), basis=None)
        problem = problem.at(rows)
        scores = score_study(study.at(rows), unbalanced, problem.allowing(1))
    else:
        rows = np.arange(study.rows)
    chances, optimism = path.policies(_PARTS_OF_PATH * found.position)(rows)
    criteria = {
        f"{name} {i}": own
        for i, ratio in enumerate(ratios)
        for name, own in problem.allowing(ratio).criteria.items()
    }
    policies = fixed(chances, optimism)
    table = measure(rescore(for_many_ratios(scores), criteria), policies, level).table
    table = table.reshape(len(chances), len(ratios), -1, 3).transpose(2, 1, 0, 3)
    each = {n: own * c.unit for (n, c), own in zip(problem.criteria.items(), table, strict=True)}
    bounds = problem.over_groups(each, lambda parts: np.max(parts, axis=0))

    shares = np.average(chances.sum(axis=2), axis=1, weights=scores.weights)
    parts, stated = shares / max(shares[-1], 1e-12), list(ratios).index(problem.odds_ratio)
    for name, own in bounds.items():
        # A row's pivot changes with the ratio, and its noise with it. The curves do not turn back.
        own[..., 1] = np.minimum.accumulate(own[..., 1])
        own[..., 2] = np.maximum.accumulate(own[..., 2])
        own += np.outer(parts, astuple(found.estimates[name]) - own[stated, -1])
    return bounds | {TREATED: np.broadcast_to(parts[:, None] * found.share_treated, table[0].shape)}
