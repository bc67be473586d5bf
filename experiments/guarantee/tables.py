"""The study's tables, in Markdown, and its figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from experiments import truth
from experiments.markdown import count, mean, table, verdict
from experiments.scenarios import HARD, MAIN, NULL, TUNING, UNSEEN

GROUPS = {"main": MAIN, "hard": HARD, "no effect": NULL, "tuning": TUNING, "unseen": UNSEEN}
VARIANTS = ("fit", "EconML", "no correction", "no Frank-Wolfe", "no margin", "unconstrained")


def guarantee(draws: pd.DataFrame) -> str:
    rows, pooled = [], []
    columns = {"breach": "Breaches", "gain_missed": "Misses of `gain.lower`"}
    for group, names in GROUPS.items():
        for name in names:
            each = draws[draws.scenario == name]
            share = mean(each.share) if group != "no effect" else "-"
            reference = f"{truth.reference_limit(name):.3f}" if group in _WITH_REFERENCE else "-"
            rows.append([group, f"`{name}`", share, reference, *(count(each[c]) for c in columns)])
        every = draws[draws.scenario.isin(names)]
        pooled.append([group, "pooled", "", "", *(count(every[c]) for c in columns)])
    verdicts = [
        verdict(what, dict(iter(draws.groupby("scenario")[column])))
        for column, what in columns.items()
    ]
    header = ["group", "scenario", "share", "reference", "breaches", "`gain.lower` misses"]
    return "\n\n".join([table(header, rows + pooled), *verdicts])


_WITH_REFERENCE = ("main", "tuning", "unseen")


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
    cost = _paired(good, "fit", "no correction")
    return (
        f"{table(header, rows)}\n\nWith the default learners, the correction changes the share by "
        f"{cost} over the {len(good[good.method == 'fit'])} main draws."
    )


def figure(draws: pd.DataFrame, compared: pd.DataFrame) -> Figure:
    picture = Figure(figsize=(11, 7.5), layout="constrained")
    shares, breaches = picture.subplots(1, 2, sharey=True)
    names = [name for group in GROUPS.values() for name in group]
    position = {name: i for i, name in enumerate(names)}
    means = compared.groupby(["method", "scenario"]).share.mean()
    ranked = [name for name in names if name in means["fit"]]
    at = [position[name] for name in ranked]
    limits = [truth.reference_limit(name) for name in ranked]
    shares.plot(limits, at, "|", color="black", markersize=14, label="reference limit")
    for method, style in (("fit", "o"), ("EconML", "s")):
        if method in means:
            shares.plot(means[method].reindex(ranked), at, style, label=method)
    shares.set(xlabel="Share of the best gain", title="Gain, on the same draws")
    shares.set_yticks(range(len(names)), names)
    shares.invert_yaxis()
    shares.legend(loc="center left")
    for name, each in draws.groupby("scenario"):
        interval = binomtest(int(each.breach.sum()), len(each)).proportion_ci()
        breaches.plot(100 * np.array(interval), [position[str(name)]] * 2, color="C0")
        breaches.plot(100 * each.breach.mean(), position[str(name)], "o", color="C0")
    breaches.axvline(5, color="black", linestyle="--")
    breaches.set(xlabel="Studies whose true harm passes the limit (%)")
    breaches.set(title="Breaches by fit, with 95% intervals")
    for axes in (shares, breaches):
        axes.grid(axis="y", alpha=0.25)
    return picture


def _paired(draws: pd.DataFrame, first: str, second: str) -> str:
    shares = draws.pivot(index=["scenario", "seed"], columns="method", values="share")
    difference = shares[first] - shares[second]
    return f"{difference.mean():+.4f} ({difference.sem():.4f})"
