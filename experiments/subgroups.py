"""Does `max_group_harm` hold in every group, and how much of the gain does it leave?

python -m experiments.subgroups [--draws N] [--workers N] [--out DIR]
"""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import expit, ndtri

import fwpolicy as fw
from experiments.markdown import count, mean, table, verdict
from experiments.runner import Rows
from experiments.short_study import main

COLUMNS, CONFIDENCE = 5, 0.95
_SCORED_ROWS, _TANGENTS = 2**15, 8


@dataclass(frozen=True)
class Design:
    """`harms` scales each group's harm. A policy may read the groups only if they are `in_x`."""

    about: str
    rows: int
    shares: tuple[float, ...]
    harms: tuple[float, ...]
    max_harm: float
    max_group_harm: float
    in_x: bool = True
    randomised: bool = True


DESIGNS = {
    "one_bears_it": Design(
        "a trial; one of two has most harm", 4000, (0.6, 0.4), (0.4, 2), 0.045, 0.05
    ),
    "unread": Design(
        "a registry; three groups that confound and are not in X",
        *(4000, (0.5, 0.35, 0.15), (0.5, 1, 2), 0.06, 0.1),
        in_x=False,
        randomised=False,
    ),
    "all_bind": Design(
        "a trial; six groups, each held back",
        6000,
        (1 / 6,) * 6,
        (1, 1.4, 1.8, 2.2, 2.6, 3),
        1,
        0.08,
    ),
}


def _people(design: Design, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Covariates, the group and every mean. Where X lacks the group, x4 hints at it."""
    x = rng.random((COLUMNS, rows))
    latent = (0.7 * rng.random(rows) + 0.3 * x[3] * (not design.in_x)).argsort().argsort() / rows
    group = np.searchsorted(np.cumsum(design.shares), latent, "right")
    tilt = group / (len(design.shares) - 1) - 0.5
    return pd.DataFrame(x.T, columns=[f"x{i + 1}" for i in range(COLUMNS)]).assign(
        group=np.array(list("abcdef"))[group],
        propensity=0.5 if design.randomised else expit(x[2] - 0.5 - tilt),
        good=0.25 + 0.2 * x[2],
        benefit=0.02 + 0.4 * x[0],
        risk=0.05 + 0.04 * x[2] + 0.04 * tilt,
        harm=np.array(design.harms)[group] * (0.03 + 0.14 * x[1]),
    )


def _covariates(design: Design, people: pd.DataFrame) -> pd.DataFrame:
    return people.iloc[:, : COLUMNS + design.in_x]


@cache
def population(name: str) -> pd.DataFrame:
    return _people(DESIGNS[name], _SCORED_ROWS, np.random.default_rng(0))


@cache
def reference_gain(name: str, shared: bool) -> float:
    """The gain of a linear program that knows the true effects, and pays each bound's margin.

    A margin is z efficient standard errors, with z as `fit` has it if the groups' chance of error
    is `shared`, and otherwise at 95% for each. Its root is replaced by a tangent a few times over.
    """
    design, people = DESIGNS[name], population(name)
    arms = [(people.risk, 1 - people.propensity), (people.risk + people.harm, people.propensity)]
    variance = sum(risk * (1 - risk) / chance for risk, chance in arms) + people.harm**2
    members = np.column_stack([np.ones(len(people)), pd.get_dummies(people.group)])
    sizes = members.mean(axis=0)
    # A rule may treat each cell of the covariates that matter, and that it can read, as it likes.
    read = [people[x] // (1 / bins) for x, bins in (("x1", 16), ("x2", 12))]
    read += [people.group] if design.in_x else [people.x4 // (1 / 4)]

    def totals(values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values).groupby(read).sum().to_numpy().T / len(people)

    (benefit,), harm = totals(people.benefit), totals(members / sizes * people[["harm"]].to_numpy())
    noise = totals(members / sizes**2 * variance.to_numpy()[:, None]) / design.rows
    tests = np.array([1] + [len(design.shares) if shared else 1] * len(design.shares))
    z = ndtri(1 - (1 - CONFIDENCE) / tests)
    limits = np.array([design.max_harm] + [design.max_group_harm] * len(design.shares))
    chances = np.full(len(benefit), 0.3)
    for _ in range(_TANGENTS):
        error = np.sqrt((noise @ chances).clip(1e-12))
        burdens = harm + (z / (2 * error))[:, None] * noise
        chances = linprog(-benefit, burdens, limits - z * error / 2, bounds=(0, 1)).x
    return float(benefit @ chances)


def task(name: str, seed: int) -> Rows:
    design, rng = DESIGNS[name], np.random.default_rng([seed, 1 + list(DESIGNS).index(name)])
    people, fresh = _people(design, design.rows, rng), population(name)
    arm = rng.binomial(1, people.propensity)
    result = fw.fit(
        _covariates(design, people),
        treatment=arm,
        outcome=rng.binomial(1, people.good + arm * people.benefit),
        adverse=rng.binomial(1, people.risk + arm * people.harm),
        propensity=0.5 if design.randomised else None,
        max_harm=design.max_harm,
        groups=people.group,
        max_group_harm=design.max_group_harm,
        seed=seed,
    )
    with warnings.catch_warnings(action="ignore", category=fw.UnfamiliarValuesWarning):
        chances = result.policy.predict_proba(_covariates(design, fresh))[:, 1]
    by_group = (chances * fresh.harm).groupby(fresh.group).mean()
    breach = (
        by_group.max() > design.max_group_harm or (chances * fresh.harm).mean() > design.max_harm
    )
    return [
        {
            "gain": (chances * fresh.benefit).mean(),
            "breach": breach and result.certified,
            "misses": (by_group > result.groups.harm_upper).mean(),
        }
    ]


def page(rows: pd.DataFrame) -> str:
    lines, breaches = [], {}
    for name, own in rows.groupby("scenario", sort=False):
        breaches[name], design = own.breach, DESIGNS[name]
        shares = [mean(own.gain / reference_gain(name, shared)) for shared in (True, False)]
        about = [f"`{name}`", design.about, f"{design.rows:,}"]
        lines.append([*about, count(own.breach), f"{own.misses.mean():.1%}", *shares])
    header = ["study", "what is special", "rows", "a breach, overall or in any group"]
    header += ["groups' harms above `harm_upper`", "gain over the program's, same margins"]
    return "\n\n".join(
        [
            "# Limits within groups",
            "The linear program knows every true effect, reads what the policy may read, and adds "
            "to each harm the efficient normal margin at that study's size. With the same margins, "
            "the groups share the 5% chance of error, as they do in `fit`. Standard errors are in "
            "brackets.",
            table([*header, "over the program's, with 5% for each group"], lines),
            verdict("Breaches", breaches),
        ]
    )


if __name__ == "__main__":
    main("subgroups", task, DESIGNS, page, default_draws=100)
