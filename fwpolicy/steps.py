"""The steps of a fit, to call one by one."""

from fwpolicy.inference.caveats import Caveat, Reason
from fwpolicy.inference.certificate import Certificate, certify, estimate
from fwpolicy.inference.published import ESTIMATORS, published_scores
from fwpolicy.inference.scores import Scores, make_scores
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.default_learner import DefaultLearner
from fwpolicy.nuisance.estimation import fit_nuisances
from fwpolicy.nuisance.scoring import score_study
from fwpolicy.policies.contrasts import Contrasts, correct_contrasts
from fwpolicy.policies.even_groups import even_groups
from fwpolicy.policies.logistic.optimiser import optimise as optimise_logistic
from fwpolicy.policies.logistic.path import logistic_path
from fwpolicy.policies.path import PolicyPath
from fwpolicy.policies.sharp.path import Rankings, SharpPath, sharp_path
from fwpolicy.policies.smooth.path import SmoothPath, smooth_path
from fwpolicy.policies.soft.choice import soft_path
from fwpolicy.problem.criteria import Criterion
from fwpolicy.problem.problem import Problem
from fwpolicy.problem.reading import read_no_harm_problem, read_problem
from fwpolicy.study.grouping import add_groups
from fwpolicy.study.response import Observations
from fwpolicy.study.scale_search import find_scales
from fwpolicy.study.study import Study, read_study

__all__ = [
    "ESTIMATORS",
    "Caveat",
    "Certificate",
    "Contrasts",
    "Criterion",
    "DefaultLearner",
    "Nuisances",
    "Observations",
    "PolicyPath",
    "Problem",
    "Rankings",
    "Reason",
    "Scores",
    "SharpPath",
    "SmoothPath",
    "Study",
    "add_groups",
    "certify",
    "correct_contrasts",
    "estimate",
    "even_groups",
    "find_scales",
    "fit_nuisances",
    "logistic_path",
    "make_scores",
    "optimise_logistic",
    "published_scores",
    "read_no_harm_problem",
    "read_problem",
    "read_study",
    "score_study",
    "sharp_path",
    "smooth_path",
    "soft_path",
]
