"""A fingerprint of a study that gives none of its rows away."""

import hashlib

import numpy as np

from fwpolicy.study.study import Study


def digest(study: Study) -> str:
    """The size of each arm and the sorted outcomes, hashed. Order and covariates play no part."""
    outcome = next(iter(study.responses.values()))
    values = np.nan_to_num(outcome.values, nan=np.inf) + 0.0
    ordered = np.lexsort([values, study.arm])
    return hashlib.sha256(study.arm[ordered].tobytes() + values[ordered].tobytes()).hexdigest()
