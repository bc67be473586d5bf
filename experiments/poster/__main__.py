"""python -m experiments.poster [--quick] [--out DIR]"""

import argparse
from pathlib import Path

from experiments.poster import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draw the constrained EP-learner's figures.")
    parser.add_argument(
        "--quick", action="store_true", help="small studies, no targeting or EconML"
    )
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    arguments = parser.parse_args()
    main(arguments.out, arguments.quick)
