"""The study's figure: the gain and the breaches in each scenario that has draws."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from experiments import style, truth
from experiments.guarantee.tables import GROUPS, WITH_REFERENCE

_ROW = 0.155  # inches


def figure(draws: pd.DataFrame, compared: pd.DataFrame) -> Figure:
    drawn = dict(iter(draws.groupby("scenario")))
    groups = {group: [name for name in names if name in drawn] for group, names in GROUPS.items()}
    names = [name for own in groups.values() for name in own]
    at = np.arange(len(names))
    study = "The default fit, scored against the truth. Brackets hold the number of draws"
    picture, (gain, breaches) = style.panels(1, 2, 1.4 + _ROW * len(names), study, sharey=True)

    means = draws.groupby("scenario")[["share", "lottery_share"]].mean().reindex(names)
    ranked = {name for group in WITH_REFERENCE for name in GROUPS[group]}
    limits = [truth.reference_limit(name) if name in ranked else np.nan for name in names]
    gain.plot(means.share, at, "o", color=style.BLUE, label="fit", zorder=3)
    gain.plot(limits, at, "|", color=style.INK, ms=8, label="reference limit", zorder=4)
    gain.plot(means.lottery_share, at, "x", color=style.GREY, label="best lottery")
    if len(peer := compared[compared.method == "EconML"].groupby("scenario").share):
        fewest, most = peer.size().agg(["min", "max"])
        label = f"EconML ({fewest}{f' to {most}' * int(most > fewest)} draws)"
        gain.plot(peer.mean().reindex(names), at, "s", color=style.ORANGE, ms=3.5, label=label)
    for row in at[means.share.isna()]:
        note = {"va": "center", "ha": "center", "style": "italic", "fontsize": style.SMALL}
        gain.text(0.5, row, "no policy gains here", bbox={"color": "white", "pad": 0}, **note)
    gain.set(xlabel="share of the best gain", title="Gain", ylim=(len(names) - 0.5, -0.5))
    gain.set_yticks(at, [f"{name} ({len(drawn[name])})" for name in names])

    for row, name in enumerate(names):
        test = binomtest(int(drawn[name].breach.sum()), len(drawn[name]))
        breaches.plot(100 * np.array(test.proportion_ci()), [row, row], color=style.BLUE, lw=0.9)
        breaches.plot(100 * test.statistic, row, "o", color=style.BLUE)
    breaches.axvline(5, color=style.INK, ls="--", lw=0.8, label="the nominal 5%")
    breaches.set(xlabel="studies whose true harm passes the limit (%)")
    breaches.set_title("Breaches, with 95% intervals")

    beside = breaches.get_yaxis_transform()
    for index, (group, own) in enumerate(item for item in groups.items() if item[1]):
        first, last = names.index(own[0]), names.index(own[-1])
        breaches.text(
            1.02, (first + last) / 2, group, va="center", style="italic", transform=beside
        )
        for axes in (gain, breaches):
            axes.axhspan(first - 0.5, last + 0.5, color=style.PALE, lw=0, visible=index % 2 == 0)
            axes.tick_params(axis="y", length=0)
    gain.grid(axis="y", color=style.GREY, lw=0.2)
    style.legend(picture)
    return picture
