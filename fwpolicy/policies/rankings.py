"""Each fold's benefit and burdens as functions in the hull, from which rules are made."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.policies.distillation import distil
from fwpolicy.policies.fold_contrasts import Contrasts
from fwpolicy.policies.projection import project
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.runtime.arrays import Rows, floored, namespace, threaded_rows
from fwpolicy.runtime.threads import map_in_threads
from fwpolicy.study.scales import Scales

_LEAST_KEPT = 0.2
_SAMPLE = 2048


@dataclass(frozen=True)
class Rankings:
    """Each fold's benefit and burdens, as functions and at the study's rows."""

    fold: Int[np.ndarray, " rows"]
    functions: list[AtomExpansion]
    values: Float[np.ndarray, "folds rows criteria treated_arms"]
    reserves: Float[np.ndarray, "folds limits"]
    """The part of each bound's margin that the burden does not already include."""
    contrasts: Contrasts | None = None
    """What they were learned from."""

    def at(self, rows: Rows) -> "Rankings":
        return replace(self, fold=self.fold[rows], values=self.values[:, rows])

    def shrunk(self, mix: Float[np.ndarray, " criteria"], rows: Rows) -> "Rankings":
        """Drawn towards their means, as far as the folds disagree about ψ, which is this `mix`.

        As in a jackknife, a fold's own noise has a few times the variance that is seen between
        folds. Some of the ranking is always kept, as the folds can disagree widely about the size
        of a real one. A known cost is kept whole, and so is a group's harm, which is 0 outside it.
        """
        xp, means = namespace(mix), self.values[:, rows].mean(axis=1)
        psi = mix @ (self.values[:, rows] - means[:, None])
        noise = 0.75 * (len(psi) - 1) * psi.var(axis=0, ddof=1).mean()
        kept = xp.maximum(1 - (noise / floored((psi**2).mean())) ** 2, _LEAST_KEPT)
        grouped = np.isin(
            np.arange(len(mix)), list(self.contrasts.within if self.contrasts else ())
        )
        scale = xp.where(xp.append(True, self.reserves[0] > 0) & ~grouped, kept, 1)[:, None]
        functions = [
            replace(f, coefficients=scale * f.coefficients, offsets=scale * f.offsets + moved)
            for f, moved in zip(self.functions, (1 - scale) * means, strict=True)
        ]
        values = scale * self.values + (1 - scale) * means[:, None]
        return replace(self, functions=functions, values=values)


def learn_rankings(
    features: np.ndarray, contrasts: Contrasts, confidence: float, scales: Scales | None = None
) -> Rankings:
    """Project each fold's contrasts on the hull by Frank-Wolfe.

    Given the features' `scales`, raw values are read too, and products mend what the atoms lose.
    """
    charged, reserves = contrasts.with_margin(len(features), confidence)
    inputs, data = features, (features[contrasts.rows], charged, contrasts.weights)
    if scales is None:
        functions = project(*data)
    else:
        errors = np.median(contrasts.variances[0, :_SAMPLE], axis=0) / len(features)
        inputs, functions = scales(features), distil(*data, scales, errors)
    values = map_in_threads(lambda each: each.of_inputs(inputs), functions, threaded_rows(inputs))
    return Rankings(
        contrasts.fold, functions, namespace(features).stack(values), reserves, contrasts
    )
