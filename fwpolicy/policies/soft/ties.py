"""Find the rows that are alike in every column that a policy reads, and so would share a lot."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import UInt64

from fwpolicy.policies.rules.sharp import SMALLEST_TIE
from fwpolicy.study.disclosure import SMALLEST_GROUP
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.fingerprint import row_keys, seen_through
from fwpolicy.study.study import Study


@dataclass(frozen=True)
class Ties:
    keys: UInt64[np.ndarray, " ties"]
    """The hashes of the rows that tie in numbers, for whom a lot needs a seed."""
    others: float
    """How many people share the lot of the average row, among the rest."""


def find_ties(study: Study, encoder: Encoder) -> Ties:
    keys, kind, counts = np.unique(
        row_keys(*seen_through(study, encoder)), return_inverse=True, return_counts=True
    )
    shares = np.bincount(kind, study.weights) / study.weights.sum()
    many = (counts >= SMALLEST_GROUP) & (shares >= SMALLEST_TIE)
    return Ties(keys[many], float(shares[~many] @ (counts[~many] - 1)))
