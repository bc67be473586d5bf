"""Each fold's contrasts as functions that can be saved: atoms, and products for what they lose.

Atoms are smooth, and blur a step, a far tail or an interaction of many features.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.interactions.dictionary import Dictionary, build_dictionary
from fwpolicy.nuisance.interactions.growth import grow_terms
from fwpolicy.nuisance.interactions.products import Columns, Product
from fwpolicy.nuisance.likelihood import Likelihood
from fwpolicy.policies.projection import project, rows_to_project
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.runtime.threads import map_in_threads, threaded_size
from fwpolicy.study.scales import Scales, unit_scores

_NEGLIGIBLE, _TOLERATED = 0.02, 1.5
_TERMS_WORTH = 15  # A smaller loss is within the error of estimating that many terms.
_MOST_ENTRIES = 200
_CLOSE_ENOUGH = 4e-3  # A thousandth of the standardised target's variance.


def distil(
    features: Float[np.ndarray, "rows features"],
    contrasts: Float[np.ndarray, "folds rows criteria treated_arms"],
    weights: Float[np.ndarray, "folds rows"],
    scales: Scales,
    errors: Float[np.ndarray, "criteria treated_arms"],
) -> list[AtomExpansion]:
    """Rows must be in random order. `errors` are the variances of the estimated mean effects."""
    functions = _project_on_better_scale(features, contrasts, weights, scales)
    most = rows_to_project(features.shape[1])
    inputs, weights = scales(features[:most]), weights[:, :most]
    targets = contrasts[:, :most].reshape(*weights.shape, -1)
    fitted = np.stack([f.of_inputs(inputs) for f in functions]).reshape(targets.shape)
    shares = weights[..., None] / weights.sum()

    def variance(axis: int, values: np.ndarray) -> np.ndarray:
        total = shares.sum(axis, keepdims=True) + 1e-300
        centred = values - (shares * values).sum(axis, keepdims=True) / total
        return (shares * centred**2).sum(axis=(0, 1))

    # A fold's contrasts come from several models. No one function can follow their differences.
    spread, noise, lost = variance(1, targets), variance(0, targets), variance(1, targets - fitted)
    rounding = 1e-12 * (shares * targets**2).sum(axis=(0, 1))
    lanes = np.flatnonzero(
        lost
        > np.maximum(
            _TOLERATED * noise + _NEGLIGIBLE * spread + rounding, _TERMS_WORTH * errors.ravel()
        )
    )
    if not len(lanes):
        return functions
    dictionary = build_dictionary(features, scales)

    def mended(j: int) -> AtomExpansion:
        function, rows = functions[j], np.flatnonzero(weights[j])
        own = np.asfortranarray(inputs[rows])
        for lane in lanes.tolist():
            data = targets[j, rows, lane], fitted[j, rows, lane], weights[j, rows]
            function = _with_products(function, lane, *_fit_products(dictionary, own, *data))
        return function

    return map_in_threads(mended, range(len(functions)), threaded_size(inputs))


def _project_on_better_scale(
    features: np.ndarray, contrasts: np.ndarray, weights: np.ndarray, scales: Scales
) -> list[AtomExpansion]:
    count, raw = features.shape[1], False
    if len(scales.features):
        rows = np.flatnonzero(weights[0, : rows_to_project(count)])
        scores = unit_scores(contrasts[0, rows].reshape(len(rows), -1).T, weights[0, rows])
        raw = scales.fit_better(features[rows], scores)
    columns = np.arange(count)
    if raw:
        columns[scales.features] = count + np.arange(len(scales.features))
    functions = project(scales(features)[:, columns] if raw else features, contrasts, weights)
    placed = np.eye(count + len(scales.features))[:, columns]
    return [replace(f, slopes=placed @ f.slopes, scales=scales) for f in functions]


def _fit_products(
    dictionary: Dictionary,
    inputs: np.ndarray,
    target: np.ndarray,
    atoms: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, list[Product], np.ndarray]:
    """The share of the atoms to keep, the products with 1 first, and their coefficients."""
    weights, centre, unit = weights / weights.mean(), target.mean(), target.std() / 2 or 1.0
    standard = (target - centre) / unit
    likelihood = Likelihood(np.zeros(len(target), int), standard, weights, False, _CLOSE_ENOUGH)
    products = [
        (),
        *(product for product, _ in grow_terms(dictionary, inputs, likelihood, _MOST_ENTRIES)),
    ]
    design = Columns(inputs)(products).astype(np.float64)
    gram = (design * weights) @ design.T
    moments = design * weights @ np.column_stack([target, atoms])
    solved = np.linalg.solve(gram + 1e-6 * np.diag(gram.diagonal() + 1), moments)
    left, along = target - solved[:, 0] @ design, atoms - solved[:, 1] @ design
    kept = float(np.clip(weights @ (left * along) / (weights @ along**2 + 1e-300), 0, 1))
    return kept, products, solved @ [1, -kept]


def _with_products(
    function: AtomExpansion, lane: int, kept: float, products: list[Product], weights: np.ndarray
) -> AtomExpansion:
    pick = (np.arange(function.offsets.size) == lane).reshape(function.offsets.shape)
    scale = np.where(pick, kept, 1)
    return replace(
        function,
        coefficients=np.vstack([scale * function.coefficients, weights[1:, None, None] * pick]),
        offsets=scale * function.offsets + weights[0] * pick,
        products=(*function.products, *products[1:]),
    )
