"""Where the solver searches, and how much work it does."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from fwpolicy.frank_wolfe.family import TANH, Family

Step = Literal["corrective", "textbook"]


@dataclass(frozen=True)
class Settings:
    """Static and hashable: each distinct value compiles its own program.

    Attributes:
        rounds: Frank-Wolfe rounds.
        oracle_lanes: the most lanes at which the oracle runs. All lanes share the atoms found.
        oracle_starts: the oracle's starts for each lane and round. Each becomes an atom.
        oracle_steps: optax steps from each start.
        step: "corrective" refits every weight after each round; "textbook" steps by 2 / (k + 2).
        selective: admit a column to an atom only on evidence that it matters beyond these rows.
            That costs some fit on the rows given, and generalises better.
        family: the atoms.
        warm: whether earlier atoms are given, so that no round is needed.
    """

    # These make 57 atoms. Above 64, OpenBLAS threads the Gram matrix's eigendecomposition, which
    # then takes tens of times longer if the cores are busy.
    rounds: int = 7
    oracle_lanes: int = 4
    oracle_starts: int = 2
    oracle_steps: int = 12
    step: Step = "corrective"
    selective: bool = False
    family: Family = TANH
    warm: bool = False

    def __post_init__(self) -> None:
        for name in ("rounds", "oracle_lanes", "oracle_starts", "oracle_steps"):
            count, least = getattr(self, name), 0 if name == "rounds" and self.warm else 1
            if not isinstance(count, Integral) or count < least:
                raise ValueError(
                    f"`{name}` must be a whole number of at least {least}, not {count!r}."
                )
        if self.step not in get_args(Step):
            raise ValueError(f"`step` must be one of {get_args(Step)}, not {self.step!r}.")
