"""The sieve for both contrasts at once, on raw covariates."""

from dataclasses import replace
from operator import itemgetter
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from fwpolicy.correction import checks
from fwpolicy.correction.basis import keep_order, quantiles
from fwpolicy.correction.ep_learner import Correction, sieve
from fwpolicy.frank_wolfe.inputs import FINITE, Checks
from fwpolicy.frank_wolfe.padding import pad, rows_to_hold
from fwpolicy.frank_wolfe.sharding import with_automatic_sharding

_GROUPS = 5


class Corrected(eqx.Module):
    """Both responses' corrected predictions. `adverse` is None if none was given."""

    outcome: Correction
    adverse: Correction | None = None

    @property
    def benefit(self) -> Float[Array, " n"]:
        """Δμ: what treatment adds to each row's outcome."""
        return self.outcome.contrast

    @property
    def harm(self) -> Float[Array, " n"] | None:
        """Δν: what treatment adds to each row's chance of the adverse event, if there is one."""
        return None if self.adverse is None else self.adverse.contrast


def correct(
    X: Float[ArrayLike, "n d"],
    *,
    treatment: Bool[ArrayLike, " n"] | Int[ArrayLike, " n"],
    outcome: Float[ArrayLike, " n"],
    adverse: Float[ArrayLike, " n"] | None = None,
    outcome_means: Float[ArrayLike, "n 2"],
    adverse_means: Float[ArrayLike, "n 2"] | None = None,
    propensity: Float[ArrayLike, " #n"],
    weights: Float[ArrayLike, " n"] | None = None,
    bounded: bool | None = None,
    groups: Int[ArrayLike, " n"] | None = None,
    size: int | None = None,
) -> Corrected:
    """Correct predictions of the outcome and the adverse event with the sieve EP-learner.

    Pass the result's `benefit` and `harm` to `solve`. Works under `jit` and `vmap`, where the
    values of traced arguments cannot be checked.

    Args:
        X: Numeric covariates on any scale. NaN counts as the column's median.
        treatment: 1 or True for treated rows, 0 or False for controls.
        outcome: Y, any real number.
        adverse: ξ, in [0, 1]. Leave it and `adverse_means` out to correct the outcome alone.
        outcome_means: Out-of-fold predictions of the outcome, [control, treated]: μ.
        adverse_means: The same for the adverse event: ν.
        propensity: P(treated | X), one number or one for each row.
        weights: How many rows each row stands for. A row with 0 is corrected but has no influence.
        bounded: Whether to keep outcome predictions in [0, 1], by moving them on the logit scale.
            By default, if the outcome is binary and its predictions lie in [0, 1].
        groups: Inner folds for choosing the sieve's size, taken modulo 5. Give related rows the
            same number.
        size: Take this many basis columns, the intercept included, and do not cross-validate.
    """
    if (adverse is None) != (adverse_means is None):
        raise ValueError("`adverse` and `adverse_means` must be given together, or both left out.")
    read = Checks()
    checked, covariates = read.numbers, read.matrix("X", X, checks.FINITE_OR_MISSING)
    if not (n := len(covariates)):
        raise ValueError("`X` must have some rows.")
    rows, pairs = (n,), (n, 2)
    treatment = checked("treatment", treatment, checks.BINARY, rows)
    weights = read.weights(weights, n)
    checks.check_both_arms(treatment, weights)
    outcome_domain = checks.UNIT if bounded else FINITE
    outcome = checked("outcome", outcome, outcome_domain, rows)
    checks.check_precision("outcome", outcome, weights)
    propensity = checked("propensity", propensity, checks.CHANCE, rows, ())
    responses, means = [outcome], [checked("outcome_means", outcome_means, outcome_domain, pairs)]
    if adverse is not None:
        responses.append(checked("adverse", adverse, checks.UNIT, rows))
        means.append(checked("adverse_means", adverse_means, checks.UNIT, pairs))
    arrays: dict[str, Any] = dict(
        treatment=treatment,
        responses=responses,
        means=means,
        inverse_chance=checks.inverse_propensity(treatment, propensity, weights),
        weights=weights,
        groups=None if groups is None else checked("groups", groups, checks.FOLD, rows) % _GROUPS,
    )
    covariates, dtype = keep_order(covariates), jnp.result_type(float)
    # Rows of weight 0 fill up to a size that is likely to be compiled already.
    held = rows_to_hold(covariates, *jax.tree.leaves(arrays))
    padded = jax.tree.map(
        lambda a: pad(a.astype(dtype), (held, *a.shape[1:])), [covariates, arrays]
    )
    found = with_automatic_sharding(
        lambda X, rest: _correct(X, **rest, bounded=bounded, size=size), *padded
    )
    return Corrected(*(replace(each, means=each.means[: len(covariates)]) for each in found))


@eqx.filter_jit
def _correct(
    X: Float[Array, "n d"],
    treatment: Float[Array, " n"],
    *,
    responses: list[Float[Array, " n"]],
    means: list[Float[Array, "n 2"]],
    inverse_chance: Float[Array, " n"],
    weights: Float[Array, " n"],
    groups: Float[Array, " n"] | None,
    bounded: bool | Bool[Array, ""] | None,
    size: int | None,
) -> list[Correction]:
    features, treated = quantiles(X, weights), treatment == 1
    if bounded is None:
        fits = checks.BINARY.holds(responses[0]) & checks.UNIT.holds(means[0]).all(axis=1)
        bounded = jnp.all(fits | (weights == 0))

    def one(response: Array, means: Array, bounded: Array) -> Correction:
        return sieve(
            features,
            treated,
            response,
            means,
            inverse_chance,
            weights=weights,
            bounded=bounded,
            groups=None if groups is None else groups.astype(int),
            n_groups=_GROUPS,
            size=size,
        )

    count = len(responses)
    found = jax.vmap(one)(
        jnp.stack(responses), jnp.stack(means), jnp.array([bounded, True])[:count]
    )
    return [jax.tree.map(itemgetter(k), found) for k in range(count)]
