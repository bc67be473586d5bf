"""Predictions in, corrected predictions out, so that the plug-in Lagrangian is efficient."""

from fwpolicy.correction.basis import cosine_basis
from fwpolicy.correction.ep_learner import Correction, sieve
from fwpolicy.correction.fluctuation import Fluctuation, fluctuate

__all__ = ["Correction", "Fluctuation", "cosine_basis", "fluctuate", "sieve"]
