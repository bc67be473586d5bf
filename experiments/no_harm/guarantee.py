"""Tables of how often the bounds hold: over fresh outcome models, and for one fixed policy."""

import pandas as pd

from experiments import markdown
from experiments.no_harm.default import DEFAULT, TRUE_MODELS
from experiments.no_harm.outcomes import BUDGET
from experiments.no_harm.theorems import CONFIDENCE
from experiments.truth import too_many_breaches

TARGETS = {"IHDP": 0.6, "JOBS": 0.55}


def fresh_draws(rows: pd.DataFrame) -> str:
    rows = rows[(rows.objective == "CATE") & (rows.cost == 0) & (rows.estimator == "aipw")]
    best = rows.groupby(["scenario", "seed"]).best.transform("max")
    rows = rows.assign(
        share=rows.expected_welfare / best, breach=rows.expected_harm > rows.limit
    ).dropna(subset="share")
    lines = []
    for method, every in rows.groupby("method"):
        by_name = {str(name): own for name, own in every.groupby("scenario")}
        excess = too_many_breaches({name: own.breach for name, own in by_name.items()})
        for name, own in by_name.items():
            too_many = excess.pooled or name in excess.scenarios
            met = own.share.mean() >= TARGETS[name] and not too_many
            verdict = f"{TARGETS[name]:.0%}: {'met' if met else 'missed'}"
            lines.append(
                [
                    name,
                    method,
                    f"{own.breach.sum()} of {len(own)}{' (too many)' * too_many}",
                    f"{own.share.mean():.1%} ({own.share.sem():.1%})",
                    verdict if method == DEFAULT else "",
                    f"{(own.expected_harm / own.limit).mean():.0%}",
                    f"{(own.treated == 0).mean():.0%}",
                ]
            )
    header = ["Data", "Method", "Breaches", "Share (standard error)", "Target", "Limit used"]
    return markdown.page(
        "no_harm",
        "The no-harm criterion over fresh outcome models",
        f"The reward is CATE-based with no cost, and the limit is {BUDGET:.0%} of the expected "
        "number hurt by treating everyone. A breach is an expected number hurt above it. “Too "
        "many” is significantly over 5%, pooled or in one data set after Holm's adjustment. The "
        "share is of the gain of the best rule within the limit that knows the truth, so only "
        f"breaches can take it over 100%. “{TRUE_MODELS}” still estimates the propensity and pays "
        "the same bound's margin. The paper's methods use AIPW.",
        markdown.table([*header, "Treats nobody"], sorted(lines)),
    )


def coverage(rows: pd.DataFrame) -> str:
    lines = []
    for (quantity, size), own in rows.groupby(["quantity", "rows"]):
        error = (own.estimate - own.truth) * own.rows**0.5
        lines.append(
            [
                quantity,
                f"{size:,.0f}",
                len(own),
                f"{error.mean():.2f}",
                f"{error.std():.2f}",
                f"{(own.lower <= own.truth).mean():.1%}",
                f"{(own.truth <= own.upper).mean():.1%}",
            ]
        )
    header = ["Quantity", "n", "Draws", "√n × bias", "√n × standard deviation"]
    return markdown.page(
        "no_harm",
        "Theorem 6.2 of Li et al. (2023): coverage",
        "One fixed policy on the `binary` scenario, with cross-fitted logistic models that are "
        f"correctly specified. Each bound is one-sided, at {CONFIDENCE:.0%}.",
        markdown.table([*header, "Lower bound holds", "Upper bound holds"], lines),
    )
