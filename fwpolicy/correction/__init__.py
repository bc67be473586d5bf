"""Predictions in, corrected predictions out, so that the plug-in Lagrangian is efficient."""

from fwpolicy.correction.basis import cosine_basis
from fwpolicy.correction.contrasts import Corrected, correct
from fwpolicy.correction.ep_learner import Correction, sieve
from fwpolicy.correction.fluctuation import Fluctuation, fluctuate
from fwpolicy.correction.targeting import Targeted, target

__all__ = [
    "Corrected",
    "Correction",
    "Fluctuation",
    "Targeted",
    "correct",
    "cosine_basis",
    "fluctuate",
    "sieve",
    "target",
]
