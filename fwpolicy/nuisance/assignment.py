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
from fwpolicy.nuisance.follow_up.censoring import FEWEST_MISSING
from fwpolicy.nuisance.follow_up.model import FollowUp, fit_follow_up
from fwpolicy.nuisance.follow_up.support import find_support
from fwpolicy.study.cluster_labels import design_effect, find_cluster_labels, mixes_arms
from fwpolicy.study.response import Response
from fwpolicy.study.study import Study
from fwpolicy.study.times.censored import CensoredResponse

ByArm = Float[np.ndarray, "rows arms"]


@dataclass(frozen=True)
class Assignment:
    """`observed` has the chance of being seen under each arm, for each incomplete response."""

    study: Study
    propensity: ByArm
    observed: dict[str, ByArm]
    follow_up: dict[str, FollowUp]
    """For each response that is censored before its horizon."""

    @property
    def completed(self) -> dict[str, Response]:
        return {name: model.completed for name, model in self.follow_up.items()}

    def joint(self) -> dict[str, ByArm]:
        """The chance of receiving each arm and having each response seen."""
        study, joint = self.study, {}
        for name, response in study.responses.items():
            chance = self.propensity
            if name in self.observed:
                seen = np.where(response.observed, study.arm, -1)
                chance = positivity.recalibrate(study, seen, chance * self.observed[name])
            if name in self.follow_up:
                chance = chance * find_support(study, self.follow_up[name].censoring, chance)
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
        follow_up = {name: model.refitted(basis) for name, model in self.follow_up.items()}
        return Assignment(study, propensity, observed, follow_up)


def fit_assignment(fitter: Fitter, learner: Learner, default: Learner, seed: int) -> Assignment:
    """`learner` models who was treated, and `default` whose responses were seen."""
    study, observer = fitter.study, fitter
    propensity = study.propensity
    if propensity is None:
        together = np.zeros(study.rows, dtype=int)
        each = [fitter.probability(learner, together, study.arm == arm) for arm in _modelled(study)]
        propensity = _calibrated(study, each)
    positivity.check_overlap(study, study.arm, positivity.drop_unsupported(study, propensity))
    incomplete = {name: r for name, r in study.responses.items() if not r.complete}
    if incomplete and find_cluster_labels(study):
        # Only a model that has seen other rows of a cluster can read its label.
        by_row = replace(study, clusters=None)
        fold = deal(by_row, fitter.folds, np.random.default_rng(seed))
        observer = Fitter(by_row, fold)
    observed, follow_up = {}, {}
    for name, response in incomplete.items():
        if isinstance(response, CensoredResponse):
            follow_up[name] = fit_follow_up(observer, default, response)
        else:
            observed[name] = observer.probability(default, study.arm, response.observed)
    return Assignment(study, propensity, observed, follow_up)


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
        if unexplained := _who_is_seen(assignment, name):
            # What makes people leave one arm can keep them in another, and cancel overall.
            contrasts = [(study.arm == arm) - np.mean(study.arm == arm) for arm in _modelled(study)]
            designs += [(c * unexplained[0], c * unexplained[1]) for c in (1, *contrasts)]
        elif study.propensity is not None:
            continue
        values, model = response.values, means[name][rows, study.arm]
        if name in assignment.follow_up:
            values = assignment.follow_up[name].completed.pseudo_values(study.arm, means[name])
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


def _who_is_seen(assignment: Assignment, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    """How far each row was seen, less its arm's mean and less its model, if enough were not."""
    study = assignment.study
    if name in assignment.follow_up:
        return assignment.follow_up[name].unexplained()
    seen = study.responses[name].observed * 1.0
    if np.count_nonzero(study.weights * (1 - seen)) < FEWEST_MISSING:
        return None
    return _centred(study, seen), seen - assignment.observed[name][np.arange(study.rows), study.arm]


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
