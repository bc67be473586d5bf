"""The pipeline in grf.R. It needs `Rscript` on the path, with the package grf."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from experiments.censoring.designs import Design


def fit_grf(design: Design, seed: int) -> tuple[np.ndarray, float]:
    """Each arm's chance in the design's population, and the CPU seconds of the fit alone."""
    x, roles, times = design.draw(seed)
    names = [f"x{i + 1}" for i in range(design.columns)]
    target = "RMST" if design.mean_time else "survival.probability"
    with TemporaryDirectory() as name:
        folder = Path(name)
        study = pd.DataFrame(x, columns=names).assign(treatment=roles["treatment"], **times)
        study.to_csv(folder / "study.csv", index=False)
        pd.DataFrame(design.population(), columns=names).to_csv(folder / "new.csv", index=False)
        script = Path(__file__).with_name("grf.R")
        arguments = [script, folder, target, design.max_harm, 0.5]
        subprocess.run(["Rscript", *map(str, arguments)], check=True, capture_output=True)
        chosen = pd.read_csv(folder / "chosen.csv")
    return np.eye(2)[chosen.treat], float(chosen.seconds[0])
