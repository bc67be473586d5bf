"""What is computed on each draw. Every policy is scored against the truth on fresh rows."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor

import fwpolicy as fw
from experiments import truth
from experiments.composed import Composed
from experiments.runner import Rows
from experiments.scenarios import NO_HARM, SCENARIOS
from fwpolicy import steps

SCORED_ROWS = 2**14


def default(scenario: str, seed: int) -> Rows:
    """`fit` at its defaults, but for the learners that "wrong_model" calls for.

    Beside it stand the sharp rule and the best lottery, certified on the same scores.
    """
    study = SCENARIOS[scenario].draw(seed=seed)
    given = {name: getattr(study, name) for name in ("treatment", "outcome", "max_harm")}
    given |= {"learners": _learners(scenario), "seed": seed}
    if scenario in NO_HARM:
        result = fw.fit_no_harm(study.X, **given)
    else:
        result = fw.fit(study.X, adverse=study.adverse, **given)
    fitted, everyone = result.fitted, result.everyone[0]
    sharp = steps.SharpPath(fitted.study, fitted.path.encoder, fitted.path.rankings, fitted.problem)
    position = steps.certify(sharp, fitted.scores, fitted.problem).position
    sharp_chances = sharp.rule(position).chances(_fresh_features(scenario, sharp))
    (bound,) = (everyone[name].upper for name in result.limits)
    lottery = (everyone["gain"].estimate > 0) * study.max_harm / max(bound, study.max_harm)
    beside = {
        "sharp_share": _scored("", scenario, sharp_chances)["share"],
        "lottery_share": truth.score(scenario, np.full(SCORED_ROWS, lottery)).share,
    }
    return [_shipped("fit", scenario, result.policy, result) | beside]


def variants(scenario: str, seed: int) -> Rows:
    """The sharp rule with one step taken out at a time. All share its folds and its nuisances."""
    fits = Composed(SCENARIOS[scenario].draw(seed=seed), learners=_learners(scenario), seed=seed)
    path = fits.sharp()
    fresh = _fresh_features(scenario, path)
    positions = np.linspace(0, path.positions[-1], 400)
    harm = np.diff(fits.nuisances.held_out("adverse"))[:, 0]
    plug_in = path.policies(positions)(np.arange(len(harm)))[0][..., 0] @ harm / len(harm)
    affordable = positions[plug_in <= fits.problem.maxima["adverse"]][-1]
    return [
        _certified("sharp rule", scenario, fits, path),
        _certified("no correction", scenario, fits, fits.sharp("none")),
        _scored("no Frank-Wolfe", scenario, _thresholded(fits, fresh)),
        _scored("no margin", scenario, path.rule(affordable).chances(fresh)),
        _scored("unconstrained", scenario, path.rule(positions[-1]).chances(fresh)),
    ]


def correction(scenario: str, seed: int) -> Rows:
    """Learners that ignore the covariates, a known propensity, and the correction on and off.

    R and S are the plug-in risk and constraint of one fixed ψ, the true minimiser at λ = 2, β = 0.
    """
    study = SCENARIOS[scenario].draw(seed=seed)
    fits = Composed(study, learners=DummyRegressor(), propensity=study.propensity, seed=seed)
    psi = np.clip(study.benefit - study.harm / 2, -1, 1)
    rows = []
    for method, kind in (("fit", "sieve"), ("no correction", "none")):
        contrasts = fits.contrasts(kind)
        true = np.column_stack([study.benefit, study.harm])[contrasts.rows]
        loadings = np.column_stack([-2 * psi, (1 + psi) / 2])[contrasts.rows]
        errors = (contrasts.values[..., 0] - true) * loadings
        r, s = np.einsum("ji,jic->c", contrasts.weights, errors) / contrasts.weights.sum()
        path = steps.sharp_path(fits.study, contrasts, fits.problem)
        rows.append(_certified(method, scenario, fits, path) | {"error_r": r, "error_s": s})
    return rows


def _learners(scenario: str) -> Any:
    return DummyRegressor() if scenario == "wrong_model" else None


def _fresh_features(scenario: str, reader: fw.Policy | steps.PolicyPath) -> np.ndarray:
    return reader.encoder.features(truth.population(scenario).X[:SCORED_ROWS])


def _scored(method: str, scenario: str, chances: np.ndarray) -> dict[str, Any]:
    return {"method": method, **truth.score(scenario, chances[:, 0])._asdict()}


def _certified(
    method: str, scenario: str, fits: Composed, path: steps.PolicyPath
) -> dict[str, Any]:
    certificate = fits.certify(path)
    return _shipped(method, scenario, path.policy(certificate.position), certificate)


def _shipped(
    method: str, scenario: str, policy: fw.Policy, found: fw.Result | steps.Certificate
) -> dict[str, Any]:
    row = _scored(method, scenario, policy.rule.chances(_fresh_features(scenario, policy)))
    return row | {
        "certified": found.certified,
        "gain_missed": bool(found.gain.lower > row["gain"] + 1e-12),
        "gain_estimate": found.gain.estimate,
        "gain_lower": found.gain.lower,
        "harm_estimate": found.harm.estimate,
        "harm_upper": found.harm.upper,
        "treated": found.share_treated,
    }


def _thresholded(fits: Composed, fresh: np.ndarray) -> np.ndarray:
    """Threshold the learners' own Δμ − λΔν, under the same certificate.

    The correction exists only on the study's rows, so this rule has none.
    """
    study, fold, folds = fits.study, fits.nuisances.fold, fits.nuisances.folds
    features = np.vstack([study.features, fresh])
    scales = steps.find_scales(study.encoder, study.features)
    learner = steps.DefaultLearner(features, study.encoder.sources, fits.seed, scales)
    contrasts = np.zeros((folds, len(features), 2, 1))
    for pair in combinations(range(folds), 2):
        rows = np.flatnonzero(~np.isin(fold, pair))
        for q, response in enumerate(study.responses.values()):
            means = learner.fit(rows, study.arm, response, study.weights)(np.arange(len(features)))
            contrasts[list(pair), :, q] += np.diff(means) / (folds - 1)
    rankings = steps.Rankings(fold, [], contrasts[:, : study.rows], np.zeros((folds, 1)))
    path = steps.SharpPath(study, study.encoder, rankings, fits.problem)
    return path.choose(contrasts[:, study.rows :].mean(axis=0), fits.certify(path).position)
