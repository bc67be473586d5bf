"""What is computed on each draw. Every policy is scored against the truth on fresh rows."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor

import fwpolicy as fw
from experiments import truth
from experiments.runner import Rows
from experiments.scenarios import SCENARIOS
from fwpolicy.api.fitted import Fitted, score_study
from fwpolicy.api.flow import solve_folds
from fwpolicy.datasets import Simulation
from fwpolicy.inference.certificate import walk
from fwpolicy.nuisance.default_learner import fit_default
from fwpolicy.nuisance.terms import expand
from fwpolicy.policies.contrasts import prepare_lessons
from fwpolicy.policies.sharp.path import CEILING, Rankings, SharpPath
from fwpolicy.policies.sharp.rule import find_switches
from fwpolicy.study.table import as_table

SCORED_ROWS = 2**14


def fit_draw(scenario: str, seed: int, **options: Any) -> tuple[Simulation, fw.Result]:
    """`fit` at its defaults, but for the learners that "wrong_model" calls for."""
    study = SCENARIOS[scenario].draw(seed=seed)
    if scenario == "wrong_model":
        options["learners"] = DummyRegressor()
    return study, fw.fit(
        study.X,
        treatment=study.treatment,
        outcome=study.outcome,
        adverse=study.adverse,
        max_harm=study.max_harm,
        seed=seed,
        **options,
    )


def default(scenario: str, seed: int) -> Rows:
    return [_shipped("fit", scenario, fit_draw(scenario, seed)[1])]


def variants(scenario: str, seed: int) -> Rows:
    """`fit` with one step taken out at a time. All share its folds and its nuisances."""
    result = fit_draw(scenario, seed)[1]
    fitted = _fitted(result)
    path = fitted.path_for(np.array(list(fitted.problem.maxima.values())))
    fresh = _fresh_features(scenario, fitted)
    levels = np.linspace(0, path.levels[-1], 400)
    harm = np.diff(fitted.nuisances.held_out("adverse"))[:, 0]
    plug_in = path.policies(levels)(np.arange(len(harm)))[0][..., 0] @ harm / len(harm)
    affordable = levels[plug_in <= fitted.problem.maxima["adverse"]][-1]
    return [
        _shipped("fit", scenario, result),
        _shipped("no correction", scenario, _uncorrected(fitted)),
        _scored("no Frank-Wolfe", scenario, _thresholded(fitted, fresh)),
        _scored("no margin", scenario, path.rule(affordable).chances(fresh)),
        _scored("unconstrained", scenario, path.rule(levels[-1]).chances(fresh)),
    ]


def correction(scenario: str, seed: int) -> Rows:
    """Learners that ignore the covariates, a known propensity, and the correction on and off.

    R and S are the plug-in risk and constraint of one fixed ψ, the true minimiser at λ = 2, β = 0.
    """
    propensity = SCENARIOS[scenario].draw(seed=seed).propensity
    study, result = fit_draw(scenario, seed, learners=DummyRegressor(), propensity=propensity)
    fitted = _fitted(result)
    psi = np.clip(study.benefit - study.harm / 2, -1, 1)
    rows = []
    for method, own in (("fit", result), ("no correction", _uncorrected(fitted))):
        rng = np.random.default_rng(seed)
        lessons = prepare_lessons(
            fitted.study, fitted.nuisances, fitted.problem.priced, method == "fit", rng
        )
        true = np.column_stack([study.benefit, study.harm])[lessons.rows]
        loadings = np.column_stack([-2 * psi, (1 + psi) / 2])[lessons.rows]
        errors = (lessons.contrasts[..., 0] - true) * loadings
        r, s = np.einsum("ji,jic->c", lessons.weights, errors) / lessons.weights.sum()
        rows.append(_shipped(method, scenario, own) | {"error_r": r, "error_s": s})
    return rows


def _fitted(result: fw.Result) -> Fitted:
    assert result.fitted is not None
    return result.fitted


def _uncorrected(fitted: Fitted) -> fw.Result:
    options = replace(fitted.options, correction="none")
    return solve_folds(fitted.study, fitted.nuisances, fitted.problem, options).certify(
        fitted.problem
    )


def _fresh_features(scenario: str, fitted: Fitted) -> np.ndarray:
    table = as_table(truth.population(scenario).X[:SCORED_ROWS])
    return fitted.encoder.encode(fitted.encoder.match(table))[0]


def _scored(method: str, scenario: str, chances: np.ndarray) -> dict[str, Any]:
    return {"method": method, **truth.score(scenario, chances[:, 0])._asdict()}


def _shipped(method: str, scenario: str, result: fw.Result) -> dict[str, Any]:
    chances = result.policy.rule.chances(_fresh_features(scenario, _fitted(result)))
    row = _scored(method, scenario, chances)
    return row | {
        "gain_missed": bool(result.gain.lower > row["gain"] + 1e-12),
        "gain_estimate": result.gain.estimate,
        "gain_lower": result.gain.lower,
        "harm_estimate": result.harm.estimate,
        "harm_upper": result.harm.upper,
        "treated": result.share_treated,
    }


def _thresholded(fitted: Fitted, fresh: np.ndarray) -> np.ndarray:
    """Threshold the learners' own Δμ − λΔν, under the same certificate.

    The correction exists only on the study's rows, so this rule has none.
    """
    study, nuisances, problem = fitted.study, fitted.nuisances, fitted.problem
    terms = expand(np.vstack([study.features, fresh]), study.encoder.sources)
    contrasts = np.zeros((nuisances.folds, len(terms.values), 2, 1))
    for pair in combinations(range(nuisances.folds), 2):
        rows = np.flatnonzero(~np.isin(nuisances.fold, pair))
        for q, response in enumerate(study.responses.values()):
            data = study.arm[rows], response.values[rows], study.weights[rows], response.bounded
            means = fit_default(terms.take(rows), *data, fitted.options.seed)(terms)
            contrasts[list(pair), :, q] += np.diff(means) / (nuisances.folds - 1)
    rankings = Rankings([], contrasts[:, : study.rows], np.zeros((nuisances.folds, 1)))
    path = SharpPath(rankings, np.array([problem.maxima["adverse"]]), nuisances.fold, study.weights)
    scores = score_study(study, nuisances, problem.criteria)
    walked = walk(scores, path.policies, path.levels, problem.maxima, fitted.options.confidence)
    switches = find_switches(path.shipped.mix @ contrasts[:, study.rows :].mean(axis=0), CEILING)
    return switches.chances(path.shipped.ladder.cuts(walked.levels[[walked.last]]))[0]
