"""python -m experiments.no_harm [--quick] [--out DIR] [--workers N]"""

import argparse
from pathlib import Path

from experiments.no_harm import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make the no-harm paper's tables and figures.")
    parser.add_argument("--quick", action="store_true", help="two realisations, and no cache")
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    main(arguments.out, arguments.quick, arguments.workers)
