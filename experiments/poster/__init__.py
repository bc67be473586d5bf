"""The figures of the constrained EP-learner's poster, and answers to its three open questions."""

from pathlib import Path

from experiments.poster import comparison, convergence, correction, published
from experiments.poster.setting import FULL, QUICK


def main(out: Path, quick: bool) -> None:
    """Write every figure to the folder `out`. A `quick` run only shows that the code works."""
    setting = QUICK if quick else FULL
    out.mkdir(parents=True, exist_ok=True)
    for part in (published, correction, convergence, comparison):
        for name, figure in part.figures(setting).items():
            figure.savefig(out / f"poster_{name}.png", dpi=100)
