"""The experiments of Li et al. (2023) on the counterfactual no-harm criterion."""

from pathlib import Path
from tempfile import TemporaryDirectory


def main(out: Path, quick: bool, workers: int = 1) -> None:
    """Write every table and figure to `out`. A quick run neither reads nor fills the cache."""
    # Imported here so that workers, which load this package too, do not pay for Matplotlib.
    from experiments.no_harm.report import write_report
    from experiments.no_harm.runs import FULL, QUICK, run_plan
    from experiments.runner import CACHE

    with TemporaryDirectory() as scratch:
        parts = run_plan(QUICK if quick else FULL, workers, Path(scratch) if quick else CACHE)
    write_report(parts, out, draft=quick)
