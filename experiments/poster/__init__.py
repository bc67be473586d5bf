"""The figures of the constrained EP-learner's poster, and answers to its three open questions."""

from pathlib import Path

from experiments import style
from experiments.poster import comparison, convergence, correction, grid, published
from experiments.poster.setting import FULL, QUICK


def main(out: Path, quick: bool) -> None:
    """Write every figure to the folder `out`. A `quick` run only shows that the code works."""
    setting = QUICK if quick else FULL
    out.mkdir(parents=True, exist_ok=True)
    with style.paper():
        for part in (published, grid, correction, convergence, comparison):
            for name, figure in part.figures(setting).items():
                style.save(figure, out / f"poster_{name}.png", draft=quick)
