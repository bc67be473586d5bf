"""How much work the solver does."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    """Static and hashable: each distinct value compiles its own program.

    Attributes:
        rounds: Frank-Wolfe rounds.
        oracle_lanes: the most lanes at which the oracle runs. All lanes share the atoms found.
        oracle_starts: starts for each lane and round. Each becomes an atom.
        oracle_steps: optax steps from each start.
        step: "corrective" refits every weight after each round; "textbook" steps by 2 / (k + 2).
        quadratic: a promise that every β is 0, which makes the program smaller.
    """

    rounds: int = 6
    oracle_lanes: int = 8
    oracle_starts: int = 2
    oracle_steps: int = 12
    step: Literal["corrective", "textbook"] = "corrective"
    quadratic: bool = False
    rate: float = 0.3
    floor: float = 1e-3
    sparse: float = 0.3
    rho: float = 1e-2
    admm: int = 40
    ridge: float = 1e-6
    slopes: tuple = (2.0, 16.0)


PROJECTION = Settings(
    rounds=6, oracle_lanes=16, oracle_starts=3, quadratic=True, rho=1e-3, slopes=(2.0,)
)
"""For projecting contrasts with a root mean square near 0.1 onto the hull, at β = 0."""
