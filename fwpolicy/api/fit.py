"""`fit`: the most benefit within limits on adverse events, cost or the share treated."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fwpolicy.api.flow import fit_study
from fwpolicy.api.options import Options
from fwpolicy.api.result import Result
from fwpolicy.problem.reading import read_problem
from fwpolicy.runtime.compiling import refuse_if_traced
from fwpolicy.study.checks import check_choice
from fwpolicy.study.grouping import add_groups
from fwpolicy.study.study import read_study


def fit(
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    adverse: Any = None,
    max_harm: float | Mapping[str, float] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    control: Any = None,
    lower_is_better: bool | None = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    policy_columns: Sequence[str | int] | None = None,
    max_treated: float | None = None,
    cost: Any = None,
    max_cost: float | None = None,
    max_hurt: float | None = None,
    hurt_bound: Literal["u", "w"] = "u",
    groups: Any = None,
    max_group_harm: float | Mapping[str, float] | None = None,
    hidden_confounding: float = 1.0,
    learners: Any = None,
    predictions: Mapping[str, Any] | None = None,
    folds: Any = 5,
    rule: Literal["soft", "sharp", "smooth"] = "soft",
    lambdas: Any = None,
    betas: Any = None,
    correction: Literal["sieve", "targeting", "none"] = "sieve",
    progress: bool = False,
) -> Result:
    """Learn the policy with the most gain that stays within the limits, and certify that.

    Args:
        X: Covariates known before treatment, as an array or a pandas or Polars frame.
        treatment: The arm that each row received (A).
        outcome: Binary or any real number (Y), a `risk` or a `mean_time`. Missing values and
            censoring are weighted for.
        adverse: The adverse event, in [0, 1] (ξ) or as a `risk`, or a dict of several by name.
        max_harm: The most extra adverse events allowed, as a share of everyone, treated or not
            (α). A dict gives one limit for each event. Leave it out together with `adverse` to have
            only the other limits, or none.
        confidence: The level of the certificate and of every one-sided bound.
        seed: Fixes the folds and the learners.
        control: The reference arm. It is needed unless the labels are 0/1 or booleans.
        lower_is_better: Whether the gain is a fall in the outcome. It is False unless given, but
            a time to an event must state it.
        propensity: Known chances of treatment: a number, a column, or a dict of those by arm.
        weights: Sampling weights, which define the population that the result is about.
        clusters: Labels of rows that are not independent, such as one patient's cycles.
        policy_columns: The covariates that the policy may use: by default, all that do not label
            the `clusters`. All of X is adjusted for.
        max_treated: A cap on the share given any arm but control.
        cost: What treatment costs: a number, a column, or a dict of those by arm.
        max_cost: A cap on the mean cost per person, beyond the cost of control.
        max_hurt: For a binary outcome, a cap on the share whose outcome the policy makes worse.
        hurt_bound: The bound on that share. "u" assumes that a person's outcomes with and without
            treatment are not negatively correlated; "w" assumes nothing.
        groups: Labels of subgroups known before treatment, or a frame or dict of such columns. They
            need not be in X. `result.groups` has each one's estimates.
        max_group_harm: As `max_harm`, within every group and as a share of that group.
        hidden_confounding: The most that something unrecorded may multiply or divide a person's
            odds of treatment (Λ). The limits are met, and the gain bounded, in the worst such case.
        learners: A scikit-learn estimator for the outcome and the adverse events, or a dict with
            any of the keys "outcome", "adverse", an event's name and "propensity".
        predictions: Your own predictions by arm, in place of a model. They void the certificate.
        folds: The number of folds. Each row's fold may be given instead, but is not certified.
        rule: "soft" treats with a chance that rises with ψ, unless that adds too little to the
            gain of "sharp", which treats where ψ is positive. "smooth" is the constrained
            EP-learner as published, for two arms and one limit: its chance is σ_β(ψ).
        lambdas: The only values of λ that the smooth rule may use, for the outcome scaled to
            [0, 1]. By default it follows the whole path from treating nobody to λ = 0.
        betas: The values of β that the smooth rule chooses among, by default five from 0 to 0.5.
        correction: "sieve" for the EP-learner, "none" for the plug-in or, with the smooth rule,
            "targeting" to correct and minimise in turn.
        progress: Whether to show a progress bar.
    """
    refuse_if_traced("fit", locals())
    check_choice(rule, "rule", ("soft", "sharp", "smooth"))
    study = read_study(
        X,
        treatment=treatment,
        outcome=outcome,
        adverse=adverse,
        control=control,
        propensity=propensity,
        weights=weights,
        clusters=clusters,
        lower_is_better=lower_is_better,
        others={"cost": cost, "folds": folds, "predictions": predictions, "groups": groups},
    )
    study = add_groups(study, groups, limited=max_group_harm is not None)
    problem = read_problem(
        study,
        max_harm=max_harm,
        max_treated=max_treated,
        cost=cost,
        max_cost=max_cost,
        max_hurt=max_hurt,
        hurt_bound=hurt_bound,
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
        rule=rule,
        lambdas=lambdas,
        betas=betas,
        correction=correction,
        progress=progress,
    )
    return Result.of(fit_study(study, problem, options))
