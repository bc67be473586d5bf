"""The study's tables, in Markdown."""

import numpy as np
import pandas as pd

from experiments import truth
from experiments.markdown import count, mean, table, verdict
from experiments.scenarios import CONFOUNDED, HARD, MAIN, NO_HARM, NULL, TUNING, UNSEEN, WEAK

GROUPS = {
    "main": MAIN,
    "weak": WEAK,
    "hard": HARD,
    "no effect": NULL,
    "no harm": NO_HARM,
    "registry": CONFOUNDED,
    "tuning": TUNING,
    "unseen": UNSEEN,
}
VARIANTS = (
    *("fit", "EconML", "sharp rule"),
    *("no correction", "no Frank-Wolfe", "no margin", "unconstrained"),
)
_BESIDE = ("sharp", "lottery")
WITH_REFERENCE = ("main", "weak", "registry", "tuning", "unseen")


def guarantee(draws: pd.DataFrame) -> str:
    """Breaches and misses are counted among all draws, certified or not."""
    rows, pooled = [], []
    columns = {"breach": "Breaches", "gain_missed": "Misses of `gain.lower`"}

    def cells(group: str, *names: str) -> list[str]:
        each = draws[draws.scenario.isin(names)]
        shares = [mean(each.share), *(f"{each[f'{c}_share'].mean():.3f}" for c in _BESIDE), "-"]
        if group in WITH_REFERENCE:
            shares[-1] = f"{np.mean([truth.reference_limit(name) for name in names]):.3f}"
        counts = [f"{each.certified.mean():.0%}", *(count(each[c]) for c in columns)]
        return [*(["-"] * len(shares) if group == "no effect" else shares), *counts]

    for group, names in GROUPS.items():
        for name in names:
            rows.append([group, f"`{name}`", *cells(group, name)])
        if len(names) > 1:
            pooled.append([group, "pooled", *cells(group, *names)])
    verdicts = [
        verdict(what, dict(iter(draws.groupby("scenario")[column])))
        for column, what in columns.items()
    ]
    header = ["group", "scenario", "share", *_BESIDE, "reference", "certified", "breaches"]
    return "\n\n".join([table([*header, "`gain.lower` misses"], rows + pooled), *verdicts])


def comparison(draws: pd.DataFrame) -> str:
    """Shares, with the breaches where there are any, on the same draws for every method."""
    methods = [method for method in VARIANTS if method in set(draws.method)]
    rows, shortfall = [], dict.fromkeys(methods, 0.0)
    for name, each in draws.groupby("scenario", sort=False):
        reference, cells = truth.reference_limit(str(name)), []
        for method in methods:
            own = each[each.method == method]
            shortfall[method] += reference - own.share.mean()
            cells.append(f"{own.share.mean():.3f}, {own.breach.sum()}")
        difference = _paired(each, "fit", "EconML") if "EconML" in methods else "-"
        rows.append([f"`{name}`", each.seed.nunique(), f"{reference:.3f}", *cells, difference])
    rows.append(["summed shortfall", "", "", *(f"{shortfall[m]:.3f}" for m in methods), ""])
    return table(["scenario", "draws", "reference", *methods, "fit − EconML"], rows)


def correction(wrong: pd.DataFrame, good: pd.DataFrame) -> str:
    rows = []
    for name, each in wrong.groupby("scenario", sort=False):
        on, off = (each[each.method == method] for method in ("fit", "no correction"))
        cells = [
            f"{off[column].mean():.3f} → {on[column].mean():.3f}"
            for column in ("error_r", "error_s", "share")
        ]
        rows.append([f"`{name}`", len(on), *cells])
    header = ["scenario", "draws", "bias in R", "bias in S", "share"]
    cost = _paired(good, "sharp rule", "no correction")
    return (
        f"{table(header, rows)}\n\nWith the default learners, the correction changes the share by "
        f"{cost} over the {len(good[good.method == 'sharp rule'])} main draws."
    )


def _paired(draws: pd.DataFrame, first: str, second: str) -> str:
    shares = draws.pivot(index=["scenario", "seed"], columns="method", values="share")
    difference = shares[first] - shares[second]
    return f"{difference.mean():+.4f} ({difference.sem():.4f})"
