"""Each fold's benefit and burdens as functions in the hull, from which rules are made."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.policies.contrasts import Contrasts
from fwpolicy.policies.projection import project
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.runtime.threads import map_in_threads

_LEAST_KEPT = 0.2


@dataclass(frozen=True)
class Rankings:
    """Each fold's benefit and burdens, as functions and at the study's rows."""

    fold: Int[np.ndarray, " rows"]
    functions: list[AtomExpansion]
    values: Float[np.ndarray, "folds rows criteria treated_arms"]
    reserves: Float[np.ndarray, "folds limits"]
    """The part of each bound's margin that the burden does not already include."""

    def shrunk(self, mix: Float[np.ndarray, " criteria"], rows: np.ndarray) -> "Rankings":
        """Drawn towards their means, as far as the folds disagree about ψ, which is this `mix`.

        As in a jackknife, a fold's own noise has a few times the variance that is seen between
        folds. Some of the ranking is always kept, as the folds can disagree widely about the size
        of a real one. A known cost is kept whole.
        """
        means = self.values[:, rows].mean(axis=1)
        psi = mix @ (self.values[:, rows] - means[:, None])
        noise = 0.75 * (len(psi) - 1) * psi.var(axis=0, ddof=1).mean()
        kept = max(1 - (noise / max(np.mean(psi**2), 1e-300)) ** 2, _LEAST_KEPT)
        scale = np.where(np.append(True, self.reserves[0] > 0), kept, 1)[:, None]
        functions = [
            replace(f, coefficients=scale * f.coefficients, offsets=scale * f.offsets + moved)
            for f, moved in zip(self.functions, (1 - scale) * means, strict=True)
        ]
        values = scale * self.values + (1 - scale) * means[:, None]
        return replace(self, functions=functions, values=values)


def learn_rankings(features: np.ndarray, contrasts: Contrasts, confidence: float) -> Rankings:
    """Project each fold's contrasts on the hull by Frank-Wolfe."""
    charged, reserves = contrasts.with_margin(len(features), confidence)
    functions = project(features[contrasts.rows], charged, contrasts.weights)
    values = map_in_threads(lambda each: each(features), functions, len(features))
    return Rankings(contrasts.fold, functions, np.stack(values), reserves)
