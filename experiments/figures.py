"""Regenerate all of paper_figures/. Every study resumes from experiments/cache/."""

import argparse
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.figures", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the two papers only, on tiny studies")
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    workers = [f"--workers={given.workers}"]
    studies = {"poster": [], "no_harm": workers}
    if not given.quick:
        studies |= dict.fromkeys(("guarantee", "real_studies", "doses", "censoring"), workers)
        studies |= dict.fromkeys(("effects", "planning", "overlap", "acic"), workers)
        studies |= dict.fromkeys(("hidden_confounding", "subgroups", "ablation"), workers)
    for name, options in studies.items():
        options = [*options, f"--out={given.out}", *["--quick"] * given.quick]
        subprocess.run([sys.executable, "-m", f"experiments.{name}", *options], check=True)


if __name__ == "__main__":
    main()
