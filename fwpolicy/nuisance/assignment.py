"""Models of who was treated and of whose responses were seen."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from fwpolicy.balance.evidence import Targets
from fwpolicy.balance.refit import refit_chance
from fwpolicy.balance.search import Basis, find_basis
from fwpolicy.nuisance import positivity
from fwpolicy.nuisance.fitter import Fitter, Learner
from fwpolicy.nuisance.folds import deal
from fwpolicy.study.cluster_labels import design_effect, find_cluster_labels, mixes_arms
from fwpolicy.study.study import Study

ByArm = Float[np.ndarray, "rows arms"]

_FEWEST_MISSING = 10  # Whatever singles out fewer rows would seem to explain them.


@dataclass(frozen=True)
class Assignment:
    """`observed` has the chance of being seen under each arm, for each incomplete response."""

    study: Study
    propensity: ByArm
    observed: dict[str, ByArm]

    def joint(self) -> dict[str, ByArm]:
        """The chance of receiving each arm and having each response seen."""
        study, joint = self.study, {}
        for name, response in study.responses.items():
            chance = self.propensity
            if name in self.observed:
                seen = np.where(response.observed, study.arm, -1)
                chance = positivity.recalibrate(study, seen, chance * self.observed[name])
            joint[name] = positivity.drop_unsupported(study, chance)
        return joint

    def refitted(self, basis: Basis) -> "Assignment":
        study, propensity = self.study, self.propensity
        observed = {
            name: refit_chance(basis, own, study.arm, study.responses[name].observed, study.weights)
            for name, own in self.observed.items()
        }
        if study.propensity is None:
            together = np.zeros(study.rows, dtype=int)
            each = [
                refit_chance(basis, propensity[:, [arm]], together, study.arm == arm, study.weights)
                for arm in _modelled(study)
            ]
            if not np.array_equal(np.hstack(each), propensity[:, _modelled(study)]):
                propensity = _calibrated(study, each)
        return Assignment(study, propensity, observed)


def fit_assignment(fitter: Fitter, learner: Learner, default: Learner, seed: int) -> Assignment:
    """`learner` models who was treated, and `default` whose responses were seen."""
    study, observer = fitter.study, fitter
    propensity = study.propensity
    if propensity is None:
        together = np.zeros(study.rows, dtype=int)
        each = [fitter.probability(learner, together, study.arm == arm) for arm in _modelled(study)]
        propensity = _calibrated(study, each)
    positivity.check_overlap(study, study.arm, positivity.drop_unsupported(study, propensity))
    incomplete = {name: r.observed for name, r in study.responses.items() if not r.observed.all()}
    if incomplete and find_cluster_labels(study):
        # Only a model that has seen other rows of a cluster can read its label.
        by_row = replace(study, clusters=None)
        fold = deal(by_row, fitter.folds, np.random.default_rng(seed))
        observer = Fitter(by_row, fold)
    observed = {
        name: observer.probability(default, study.arm, seen) for name, seen in incomplete.items()
    }
    return Assignment(study, propensity, observed)


def find_confounders(assignment: Assignment, means: dict[str, ByArm]) -> Basis:
    """The basis to balance, given each response's held-out means."""
    study, rows = assignment.study, np.arange(assignment.study.rows)
    # Each pair is a variable less its mean, and less its model.
    designs, responses = [], []
    if study.propensity is None:
        for arm in _modelled(study):
            given = study.arm == arm
            mean = np.average(given, weights=study.weights)
            designs.append((given - mean, given - assignment.propensity[:, arm]))
    smallest = np.inf
    for name, response in study.responses.items():
        if np.count_nonzero(study.weights * ~response.observed) >= _FEWEST_MISSING:
            seen, model = response.observed * 1.0, assignment.observed[name][rows, study.arm]
            # What makes people leave one arm can keep them in another, and cancel overall.
            contrasts = [(study.arm == arm) - np.mean(study.arm == arm) for arm in _modelled(study)]
            designs += [(c * _centred(study, seen), c * (seen - model)) for c in (1, *contrasts)]
        elif study.propensity is not None:
            continue
        values, model = response.values, means[name][rows, study.arm]
        responses.append((_centred(study, values), np.nan_to_num(values - model)))
        smallest = min(smallest, _smallest_arm(study, study.weights * response.observed))
    if not designs:
        return Basis(np.ones((study.rows, 1), np.float32))
    bare, missed = (
        Targets(*(np.column_stack([pair[k] for pair in kind]) for kind in (designs, responses)))
        for k in (0, 1)
    )
    # Where arms were given to whole clusters, their labels only restate the treatment.
    labels = study.clusters is not None and (study.propensity is not None or mixes_arms(study))
    return find_basis(study, bare, missed, smallest / design_effect(study, study.arm), labels)


def _centred(study: Study, values: np.ndarray) -> np.ndarray:
    """Less the mean of their arm, and 0 where missing."""
    weights = study.weights * ~np.isnan(values)
    totals, sizes = (np.bincount(study.arm, weights * v) for v in (np.nan_to_num(values), 1))
    return np.nan_to_num(values - (totals / sizes)[study.arm])


def _smallest_arm(study: Study, weights: np.ndarray) -> float:
    totals, squares = (np.bincount(study.arm, weights**power) for power in (1, 2))
    return float((totals**2 / squares).min())


def _modelled(study: Study) -> list[int]:
    return list(range(len(study.arms))) if len(study.arms) > 2 else [1]


def _calibrated(study: Study, modelled: list[np.ndarray]) -> ByArm:
    estimate = np.hstack(modelled if len(modelled) > 1 else [1 - modelled[0], *modelled]).clip(1e-6)
    return positivity.recalibrate(study, study.arm, estimate / estimate.sum(axis=1, keepdims=True))
