"""Find where an arm is all but never seen, from local counts rather than a smooth model."""

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.nuisance.classification_tree import Leaves, grow_tree
from fwpolicy.nuisance.subgroups import find_empty_subgroup
from fwpolicy.nuisance.support import has_overlap, supported_part
from fwpolicy.study.cluster_labels import design_effect
from fwpolicy.study.study import Study

_TREE_ROWS = 60_000
_MOST_SUBGROUPS = 4


def recalibrate(
    study: Study, seen: np.ndarray, propensity: Float[np.ndarray, "rows arms"]
) -> Float[np.ndarray, "rows arms"]:
    """Rescale propensities to the counts in regions where the arms' shares clearly differ.

    `seen` is each row's arm, or −1 where its response is missing. A region in which an arm is never
    seen gets a chance of 0, however high the model put it.
    """
    region = find_regions(study, seen, propensity)
    calibrated = np.empty_like(propensity)
    for arm, chance in enumerate(propensity.T):
        counted = np.bincount(region, study.weights * (seen == arm))
        expected = np.bincount(region, study.weights * chance)
        calibrated[:, arm] = chance * (counted / np.maximum(expected, 1e-12))[region]
    return calibrated / np.maximum(calibrated.sum(axis=1, keepdims=True), 1)


def find_regions(
    study: Study, seen: np.ndarray, propensity: Float[np.ndarray, "rows arms"]
) -> Int[np.ndarray, " rows"]:
    """Each row's region: a leaf of a tree, or a subgroup without some arm that the tree missed."""
    inputs = np.hstack([study.features, propensity], dtype=np.float32)
    region = _tree(study, inputs, seen).of_row
    caution = design_effect(study, seen)
    for arm in range(propensity.shape[1]):
        # Rows already known to lack the arm would only be found again.
        rows = np.flatnonzero(np.bincount(region, seen == arm)[region] > 0)
        for _ in range(_MOST_SUBGROUPS):
            subgroup = find_empty_subgroup(study.features[rows], seen[rows] == arm, caution)
            if subgroup is None:
                break
            region[rows[subgroup]] = region.max() + 1
            rows = rows[~subgroup]
    return region


def drop_unsupported(
    study: Study, propensity: Float[np.ndarray, "rows arms"]
) -> Float[np.ndarray, "rows arms"]:
    return supported_part(propensity, study.weights, design_effect(study, study.arm))


def check_overlap(study: Study, seen: np.ndarray, propensity: np.ndarray) -> None:
    if has_overlap(propensity, study.weights > 0):
        return
    if study.propensity is not None:
        raise ValueError("propensity is 0 or 1 in almost every row, so no arms can be compared.")
    importance = _tree(study, study.features, seen).importance
    if not importance.any():
        raise ValueError(
            "The propensity model gives chances of 0 or 1 that the arms' counts do not bear out. "
            "Give learners['propensity'] a smoother model, or pass propensity=."
        )
    by_column = np.bincount(study.encoder.sources, importance)
    names = [repr(study.encoder.names[i]) for i in np.flatnonzero(by_column >= by_column.max() / 3)]
    raise ValueError(
        f"X gives the treatment away, through {' and '.join(names)}: almost no row could have "
        "received either arm. Leave out columns that record or follow from the treatment."
    )


def _tree(study: Study, inputs: np.ndarray, seen: np.ndarray) -> Leaves:
    """A tree that splits only where a likelihood-ratio test survives the search for the split."""
    rows = np.random.default_rng(0).permutation(study.rows)[:_TREE_ROWS]
    classes = len(np.unique(seen))
    needed = np.log(len(rows) * inputs.shape[1]) + 1.5 * (classes - 2)
    return grow_tree(inputs, seen, rows, needed * design_effect(study, seen))
