"""Write paper_figures/censoring.md. Every study resumes from experiments/cache/."""

import argparse
from pathlib import Path

import pandas as pd

from experiments.censoring.designs import DESIGNS
from experiments.censoring.tasks import bound, fit, grf, oracle
from experiments.markdown import count, mean, page, table, verdict
from experiments.runner import draws, run

COMPARED = ("trial", "mean_time")


def write(fits: pd.DataFrame, bounds: pd.DataFrame, peer: pd.DataFrame | None) -> str:
    fitted, bounded = (dict(list(rows.groupby("scenario", sort=False))) for rows in (fits, bounds))
    parts = [
        "Studies whose censoring depends on the covariates and the arm, at 95% confidence. A share "
        "is of the best gain within the limit. Standard errors are in brackets.",
        table(
            ["design", "what it has", "certified", "breaches", "gain below `gain.lower`", "share"],
            [
                [
                    f"`{name}`",
                    DESIGNS[name].about,
                    int(own.certified.sum()),
                    count(own.breach),
                    count(own.missed),
                    mean(own.share),
                ]
                for name, own in fitted.items()
            ],
        ),
        verdict("Breaches", {name: own.breach for name, own in fitted.items()}),
        "## The bound on the harm of treating everyone",
        table(
            ["design", "true harm", "bias", "standard deviation", "margin", "harm above the bound"],
            [
                [
                    f"`{name}`",
                    f"{own.truth.mean():.4f}",
                    f"{own.error.mean():+.4f} ({own.error.sem():.4f})",
                    f"{own.error.std():.4f}",
                    f"{own.margin.mean():.4f}",
                    count(own.missed),
                ]
                for name, own in bounded.items()
            ],
        ),
        verdict("Misses", {name: own.missed for name, own in bounded.items()}),
    ]
    if peer is not None:
        both = fits.merge(peer, on=["scenario", "seed"], suffixes=("", "_grf"))
        parts += [
            "## Against grf's causal survival forest",
            "The pipeline is in `experiments/censoring/grf.R`. The reference is a fit that is told "
            "the true means and still pays the margin. Shares count the draws that breach too. "
            "Seconds are medians on one thread, without start-up.",
            _comparison(both),
        ]
    return page("censoring", "Times to an event", *parts)


def _comparison(both: pd.DataFrame) -> str:
    header = ["design", "draws", "share", "grf's", "reference"]
    header += ["shortfall over grf's, from the best", "from the reference", "grf's breaches"]
    lines = [
        [
            *(f"`{name}`", len(own), mean(own.share), mean(own.share_grf)),
            mean(own.reference),
            *(
                f"{(top - own.share.mean()) / (top - own.share_grf.mean()):.2f}"
                for top in (1, own.reference.mean())
            ),
            count(own.breach_grf),
            f"{own.seconds.median():.1f} and {own.seconds_grf.median():.1f}",
        ]
        for name, own in both.groupby("scenario", sort=False)
    ]
    return table([*header, "CPU seconds, ours and grf's"], lines)


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.censoring", description=__doc__)
    parser.add_argument("--draws", type=int, default=36, help="fits of each design")
    parser.add_argument("--bounds", type=int, default=100, help="evaluations of each design")
    parser.add_argument("--grf", type=int, default=0, help="draws for grf, which needs Rscript")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    given = parser.parse_args()
    harms = [name for name in DESIGNS if not DESIGNS[name].mean_time]
    plan = [(fit, DESIGNS, given.draws), (bound, harms, given.bounds)]
    plan += [(task, COMPARED, given.grf) for task in (grf, oracle)]
    fits, bounds, peer, told = (
        run(f"censoring_{task.__name__}", task, draws(names, range(size)), given.workers)
        for task, names, size in plan
    )
    text = write(fits, bounds, peer.assign(reference=told.share) if given.grf else None)
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "censoring.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
