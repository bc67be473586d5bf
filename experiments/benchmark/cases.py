"""The timed calls. `python -m experiments.benchmark.cases NAME SOURCE FOLDER` runs one.

Each case imports what it needs itself, so that a process's start-up is its own. It prepares its
input and returns the call to time. The folder holds a saved result.
"""

import json
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import fwpolicy as fw

Call = Callable[[], Any]
SAVED, ONCE, TABLE = "result.fwp", "--once", "fit a table"
_PATIENCE = 20.0


def draw(rows: int, columns: int, arms: int = 2, seed: int = 0) -> Any:
    """A confounded study with a curve, a product and a step. No default was tuned on it."""

    def by_dose(control: np.ndarray, effect: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-control[:, None] - np.outer(effect, np.linspace(0, 1, arms))))

    scenario = fw.datasets.Scenario(
        n=rows,
        dimensions=columns,
        max_harm=0.05,
        propensity=lambda x: 0.3 + 0.4 * x[:, 3] if arms == 2 else np.full(arms, 1 / arms),
        outcome=lambda x: by_dose(np.cos(4 * x[:, 3]) - x[:, 5], 3 * x[:, 0] * x[:, 6]),
        adverse=lambda x: by_dose(x[:, 3] - 2.8, 0.5 + 1.5 * (x[:, 8] > 0.55)),
        labels=None if arms == 2 else tuple(f"dose {i}" for i in range(arms)),
    )
    return scenario.draw(seed=seed)


def roles(study: Any) -> dict[str, Any]:
    return {name: getattr(study, name) for name in ("treatment", "outcome", "adverse")}


def fit(study: Any, **options: Any) -> Call:
    return lambda: fw.fit(study.X, **roles(study), max_harm=0.05, control=study.control, **options)


def fit_censored(study: Any, folder: Path) -> Call:
    """The same events, at random times up to 1. Censoring follows a covariate and the arm."""
    rng, rows = np.random.default_rng(0), len(study.X)
    leaves = rng.exponential(2 * np.exp((1 + study.treatment) * (0.5 - study.X[:, 3])))
    timed = {}
    for name, rival in ("outcome", np.inf), ("adverse", rng.exponential(4, rows)):
        happens = getattr(study, name) == 1
        end = np.where(happens, rng.random(rows), rival)
        timed[name] = fw.risk(np.minimum(end, leaves), (end <= leaves) * (2 - happens), by=1)
    return fit(replace(study, **timed), lower_is_better=False)


def solve(study: Any, folder: Path) -> Call:
    grid = {"lambdas": np.arange(1.0, 9), "betas": [0, 0.05, 0.1, 0.25, 0.5]}
    return lambda: np.asarray(fw.solve(study.X, benefit=study.benefit, harm=study.harm, **grid).gap)


def sieve(study: Any, folder: Path) -> Call:
    means = np.full((len(study.X), 2), 0.3)
    models = {"outcome_means": means, "adverse_means": means, "propensity": study.propensity}
    return lambda: np.asarray(fw.correct(study.X, **roles(study), **models).harm)


def fit_no_harm(study: Any, folder: Path) -> Call:
    given = {"treatment": study.treatment, "outcome": study.outcome}
    return lambda: fw.fit_no_harm(study.X, **given, max_harm=0.05)


def econml(study: Any, folder: Path) -> Call:
    from experiments.econml_pipeline import fit_econml

    return lambda: fit_econml(study, seed=0, jobs=-1)


def evaluate(study: Any, folder: Path) -> Call:
    policy = fw.load(folder / SAVED).policy
    return lambda: fw.evaluate(policy, study.X, **roles(study))


def share_hurt(study: Any, folder: Path) -> Call:
    policy = fw.load(folder / SAVED).policy
    return lambda: fw.share_hurt(policy, study.X, treatment=study.treatment, outcome=study.outcome)


def predict(study: Any, folder: Path) -> Call:
    policy = fw.load(folder / SAVED).policy
    return lambda: policy.predict(study.X)


def boosted_predict(study: Any, folder: Path) -> Call:
    from sklearn.ensemble import HistGradientBoostingClassifier

    taught = draw(3000, study.X.shape[1])
    model = HistGradientBoostingClassifier().fit(taught.X, taught.outcome)
    return lambda: model.predict(study.X)


CASES: dict[str, Callable[[Any, Path], Call]] = {
    "solve, 40 points": solve,
    "correct (sieve)": sieve,
    "fit": lambda study, _: fit(study),
    "fit, censored": fit_censored,
    "EconML": econml,
    "fit, smooth": lambda study, _: fit(study, rule="smooth"),
    "fit, smooth with targeting": lambda study, _: fit(
        study, rule="smooth", correction="targeting"
    ),
    "fit_no_harm": fit_no_harm,
    "fit, 4 arms and 2 limits": lambda study, _: fit(draw(*study.X.shape, 4), max_treated=0.5),
    "fit, hidden confounding": lambda study, _: fit(study, hidden_confounding=2),
    "fit, 3 limited groups": lambda study, _: fit(
        study, groups=(3 * study.X[:, 8]).astype(int), max_group_harm=0.06
    ),
    "with_limits": lambda study, _: partial(fit(study)().with_limits, max_harm=0.03),
    "simplify": lambda study, _: fit(study)().simplify,
    "evaluate": evaluate,
    "share_hurt": share_hurt,
    "predict": predict,
    "scikit-learn's boosted predict": boosted_predict,
    "effects": lambda study, folder: partial(fw.load(folder / SAVED).effects, study.X),
    "load": lambda _, folder: lambda: fw.load(folder / SAVED),
    "report": lambda _, folder: fw.load(folder / SAVED).to_html,
}


def main(name: str, source: str, folder: str, *flags: str) -> None:
    """Print when the first call ended, the median time of later ones, and the peak memory.

    The `source` is a simulation's ROWSxCOLUMNS, or a pickled `Table`.
    """
    if source.endswith(".pickle"):
        study = pickle.loads(Path(source).read_bytes())
    else:
        study = draw(*map(int, source.split("x")))
    call = study.fit if name == TABLE else CASES[name](study, Path(folder))
    start = time.time()
    call()
    ended, seconds = time.time(), []
    # Beside a call this slow, compiling is a small part, and the first call stands for the rest.
    repeated = (name == TABLE or ended - start < _PATIENCE) and ONCE not in flags
    while repeated and len(seconds) < 200 and sum(seconds) < 1.5:
        again = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - again)
    # Linux's own count, since `getrusage` would include the parent's peak.
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    found = {"ended": ended, "call": median(seconds or [ended - start]), "peak": peak}
    print(json.dumps(found | {"shape": study.X.shape}))


if __name__ == "__main__":
    main(*sys.argv[1:])
