"""`fit_no_harm`: the most reward from a policy that hurts at most a given share of people."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fwpolicy.api.flow import fit_study
from fwpolicy.api.options import Options
from fwpolicy.api.result import Result
from fwpolicy.inference.published import ESTIMATORS
from fwpolicy.problem.reading import read_no_harm_problem
from fwpolicy.runtime.compiling import refuse_if_traced
from fwpolicy.study.checks import check_choice
from fwpolicy.study.grouping import add_groups
from fwpolicy.study.study import read_study


def fit_no_harm(
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    max_harm: float,
    bound: Literal["u", "w"] = "u",
    cost: Any = None,
    rho: float = 1.0,
    estimator: Literal["aipw", "or", "ipw"] = "aipw",
    method: Literal["frank_wolfe", "paper"] = "frank_wolfe",
    rule: Literal["soft", "sharp"] = "soft",
    confidence: float = 0.95,
    seed: int = 0,
    control: Any = None,
    lower_is_better: bool | None = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    policy_columns: Sequence[str | int] | None = None,
    groups: Any = None,
    max_group_harm: float | Mapping[str, float] | None = None,
    hidden_confounding: float = 1.0,
    learners: Any = None,
    predictions: Mapping[str, Any] | None = None,
    folds: Any = 5,
    progress: bool = False,
) -> Result:
    """Learn the policy with the most gain that hurts at most `max_harm` of everyone.

    A person is hurt if the policy treats them, their outcome is bad, and it would have been good
    without treatment. That is never seen, so the limit is on an upper bound (Li et al., 2023).
    The arguments not listed here are as in `fit`.

    Args:
        outcome: Binary (Y), or a `risk`. Missing values and censoring are weighted for.
        max_harm: The most people hurt, as a share of everyone, treated or not (the paper's λ).
        bound: "u" assumes that a person's outcomes with and without treatment are not negatively
            correlated, given X. "w" assumes nothing, and is larger.
        cost: What treating someone costs, in the outcome's units (c): a number, a column, or a
            dict of those by arm. It is taken off the gain.
        rho: What a good outcome is worth without treatment, against 1 with it (ρ). At 1 the gain
            is the treatment's effect. At 0 only the treated count, as for a recommendation.
        estimator: "aipw" (doubly robust), "or" (outcome regression) or "ipw" (inverse probability
            weighting). Only "aipw" is certified.
        method: "frank_wolfe" is the flow of `fit`. "paper" is the paper's equation 2: a logistic
            policy optimised directly on its scores, with no margin. It is never certified.
    """
    refuse_if_traced("fit_no_harm", locals())
    check_choice(estimator, "estimator", ESTIMATORS)
    check_choice(method, "method", ("frank_wolfe", "paper"))
    check_choice(rule, "rule", ("soft", "sharp"))
    study = read_study(
        X,
        treatment=treatment,
        outcome=outcome,
        control=control,
        propensity=propensity,
        weights=weights,
        clusters=clusters,
        lower_is_better=lower_is_better,
        others={"cost": cost, "folds": folds, "predictions": predictions, "groups": groups},
    )
    study = add_groups(study, groups, limited=max_group_harm is not None)
    problem = read_no_harm_problem(
        study,
        max_harm=max_harm,
        bound=bound,
        cost=cost,
        rho=rho,
        max_group_harm=max_group_harm,
        hidden_confounding=hidden_confounding,
    )
    options = Options(
        confidence=confidence,
        seed=seed,
        learners=learners,
        predictions=predictions,
        policy_columns=policy_columns,
        folds=folds,
        correction="none" if estimator == "or" else "sieve",
        progress=progress,
        rule="logistic" if method == "paper" else rule,
        published=None if (method, estimator) == ("frank_wolfe", "aipw") else estimator,
    )
    return Result.of(fit_study(study, problem, options))
