"""What the figures share: the grid, the size of a run, and the truth about a policy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from experiments import truth
from experiments.scenarios import MAIN
from fwpolicy import Policy
from fwpolicy.datasets import Simulation
from fwpolicy.frank_wolfe.settings import Step

BETA = 0.05
LAMBDAS = (0.0, 0.5, *map(float, range(1, 11)))
SCORED_ROWS = 2**13


@dataclass(frozen=True)
class Setting:
    """`rows` sizes every study but the comparison's, which take `compared_rows` or their own."""

    rows: int
    draws: int
    rounds: dict[Step, tuple[int, ...]]
    grid_lambdas: tuple[float, ...]
    grid_betas: tuple[float, ...]
    scenarios: tuple[str, ...]
    compared_rows: int | None
    compared_betas: tuple[float, ...] | None
    learners: tuple[str, ...]
    corrections: tuple[str, ...]
    econml: bool


FULL = Setting(
    rows=2000,
    draws=10,
    rounds={"corrective": (1, 2, 4, 8, 16), "textbook": (1, 4, 16, 64)},
    grid_lambdas=tuple(np.arange(0, 6.1, 0.25)),
    grid_betas=(0.0, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0),
    scenarios=MAIN,
    compared_rows=None,
    compared_betas=None,
    learners=("default", "k-NN", "constant"),
    corrections=("none", "sieve", "targeting"),
    econml=True,
)
QUICK = Setting(
    rows=1000,
    draws=1,
    rounds={"corrective": (7,), "textbook": (8,)},  # Sizes that other figures compile anyway.
    grid_lambdas=(0.0, 2.0, 4.0, 6.0, 8.0, 10.0),
    grid_betas=(0.0, 0.5),
    scenarios=("linear", "poster"),
    compared_rows=1000,
    compared_betas=(BETA,),
    learners=("constant",),
    corrections=("none", "sieve"),
    econml=False,
)


def score(scenario: str, policy: Policy) -> dict[str, Any]:
    """The policy's true gain, harm, share and breach."""
    X = truth.population(scenario).X[:SCORED_ROWS]
    return truth.score(scenario, policy.predict_proba(X))._asdict()


def scaled_benefit(simulation: Simulation) -> np.ndarray:
    """The true Δμ with the outcome scaled to [0, 1]."""
    return simulation.benefit / np.ptp(simulation.outcome)
