"""`solve`: minimise the Lagrangian at every point of a grid of β and λ."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from fwpolicy.frank_wolfe.arguments import read_family, read_link, read_terms
from fwpolicy.frank_wolfe.derivatives import Terms, with_envelope, without_derivative
from fwpolicy.frank_wolfe.diagnostics import Status, diagnose
from fwpolicy.frank_wolfe.family import TANH, Family
from fwpolicy.frank_wolfe.inputs import NON_NEGATIVE, Checks
from fwpolicy.frank_wolfe.link import Link
from fwpolicy.frank_wolfe.link import link as default_link
from fwpolicy.frank_wolfe.objective import Lanes
from fwpolicy.frank_wolfe.padding import pad, padded_size, rows_to_hold
from fwpolicy.frank_wolfe.result import Minimiser, Path
from fwpolicy.frank_wolfe.rounds import run
from fwpolicy.frank_wolfe.rows import Rows
from fwpolicy.frank_wolfe.scaling import Scaling, find_exponents, find_origin, from_origin, rescale
from fwpolicy.frank_wolfe.settings import Settings, Step
from fwpolicy.frank_wolfe.sharding import with_automatic_sharding
from fwpolicy.frank_wolfe.starts import Survey
from fwpolicy.frank_wolfe.warm import read_start, resume

_TEXTBOOK_ROUNDS = 21


def solve(
    X: Any,
    *,
    benefit: Any,
    harm: Any = None,
    lambdas: Any = None,
    betas: Any = (0.0,),
    weights: Any = None,
    max_harm: Any = 0.0,
    radius: Any = 1.0,
    family: Family = TANH,
    link: Callable[[Array, Array], Array] = default_link,
    start: Path | None = None,
    step: Step = "corrective",
    rounds: int | None = None,
    oracle_lanes: int = Settings.oracle_lanes,
    oracle_steps: int = Settings.oracle_steps,
    tolerance: Any = 0.01,
) -> Path:
    """Minimise L(ψ) = E[ψ² - 2ψ·benefit] + λ·(E[σ_β(ψ / radius)·harm] - max_harm) for each β and λ.

    ψ ranges over `radius` times the convex hull of the atoms. The call works under `jax.jit` and
    `jax.vmap`, where an argument out of range gives NaN and `Status.INVALID_INPUT`, not an error.
    The result's `lagrangian` has first derivatives in the arguments from `benefit` to `radius`.

    Args:
        X: (rows, columns) of numbers on any scale. The solver scales them and adds an intercept.
        benefit: Δμ for each row.
        harm: Δν for each row, of either sign, or (rows, constraints). Without it, ψ is the
            projection of the benefit onto the hull.
        lambdas: the prices of harm, λ ≥ 0. For a `harm` with columns, (points, constraints) of
            either sign: a negative price pushes its column's mean up.
        betas: the link's curvatures, β ≥ 0.
        weights: non-negative row weights. Only their ratios matter.
        max_harm: α, or one for each constraint. It shifts S and L, and leaves ψ alone.
        radius: the largest size of ψ. A benefit beyond it gives `Status.SATURATED`.
        family: the atoms, 2·expit(xθ) - 1 by default.
        link: σ, an elementwise JAX function from a score in [-1, 1] and β to a probability.
        start: an earlier path, whose atoms are kept and whose weights are the starting point.
        step: "corrective" refits every weight after each round; "textbook" steps by 2 / (k + 2).
        rounds: Frank-Wolfe rounds: 7 by default, or 21 with the textbook step. With a `start`,
            0 refits the weights on its atoms.
        oracle_lanes: the most grid points at which the oracle runs. All points share its atoms.
        oracle_steps: optax steps in each run of the oracle.
        tolerance: for `status` alone, as a share of the fall in L from ψ = 0 to the lower bound.
    """
    checks = Checks()
    if rounds is None:
        rounds = _TEXTBOOK_ROUNDS if step == "textbook" else Settings.rounds
    settings = Settings(
        rounds,
        oracle_lanes,
        oracle_steps=oracle_steps,
        step=step,
        family=read_family(checks, family),
        warm=start is not None,
    )
    X = without_derivative(checks.matrix("X", X), "`solve` has no derivative in `X`.")
    n, d = X.shape
    if n == 0:
        raise ValueError("`X` has no rows.")
    given = {"benefit": benefit, "harm": harm, "weights": weights, "max_harm": max_harm}
    terms, columns = read_terms(checks, n, **given, lambdas=lambdas, betas=betas, radius=radius)
    tolerance = checks.numbers("tolerance", tolerance, NON_NEGATIVE, ()).astype(checks.dtype)
    chosen_link = read_link(checks, link, terms.betas)
    start = None if start is None else read_start(start, terms, d, settings)

    exponents = find_exponents(X) if start is None else start.exponents
    X = rescale(X, exponents)
    origin = find_origin(X, terms.weights, checks.dtype) if start is None else start.origin
    size = rows_to_hold(X, terms.benefit, terms.harm, terms.weights)
    X = pad(from_origin(X, origin), (size, padded_size(d + 1) - 1))
    per_row = {name: getattr(terms, name) for name in ("benefit", "harm", "weights")}
    padded: Any = jax.tree.map(lambda array: pad(array, (size, *array.shape[1:])), per_row)
    path = with_automatic_sharding(
        functools.partial(_solve, settings=settings, link=chosen_link, columns=columns),
        X,
        dataclasses.replace(terms, **padded),
        start,
        tolerance,
        checks.passed,
    )
    found = path._minimiser
    return dataclasses.replace(
        path,
        _minimiser=dataclasses.replace(found, thetas=found.thetas[..., : d + 1]),
        exponents=jnp.asarray(exponents),
        origin=jnp.asarray(origin),
        scaling=jax.tree.map(lambda leaf: leaf[:d], path.scaling),
    )


@functools.partial(jax.jit, static_argnames=("settings", "link", "columns"))
def _solve(
    X: Float[Array, "n d"],
    given: Terms,
    start: Path | None,
    tolerance: Float[Array, ""],
    valid: Bool[Array, ""],
    *,
    settings: Settings,
    link: Link,
    columns: bool,
) -> Path:
    terms, tolerance = jax.lax.stop_gradient((given, tolerance))
    scaling, warm = (
        (Scaling.fit(X, terms.weights), None) if start is None else resume(start, terms, X)
    )
    rows = Rows(scaling(X), jnp.column_stack([terms.benefit, terms.harm]), terms.weights)
    # In ψ / radius the hull is the unit one, and L is divided by the radius squared.
    (beta, prices), radius = terms.grid(), terms.radius
    harm_mix = jnp.pad(prices, ((0, 0), (1, 0))) / radius**2
    lanes = Lanes(jnp.zeros_like(harm_mix).at[:, 0].set(1 / radius), harm_mix, beta, link)
    survey = Survey(rows)
    state = run(rows, survey, lanes, settings, warm)
    found = diagnose(state, lanes, rows, survey, terms.harm, tolerance, settings)

    def on_grid(values: Array, if_invalid: float = jnp.nan) -> Array:
        values = jnp.where(valid, values, if_invalid)
        return values.reshape(len(terms.betas), len(terms.lambdas), *values.shape[1:])

    risk, constraint = radius**2 * found.risk, found.harm - terms.max_harm
    lagrangian = risk + jnp.sum(prices * constraint, axis=1)
    status = jnp.where(jnp.isfinite(lagrangian), found.status, Status.NOT_FINITE.value)
    lagrangian = with_envelope(link, lagrangian, given, state.coefficients, state.dictionary.values)
    spoilt = jnp.where(valid, 1, jnp.nan)  # A factor, so that the derivatives do not pass for 0.
    own = ... if columns else (..., 0)
    return Path(
        betas=given.betas,
        lambdas=given.lambdas[own],
        radius=given.radius,
        lagrangian=(lagrangian * spoilt).reshape(len(terms.betas), -1),
        status=on_grid(status, Status.INVALID_INPUT.value),
        _minimiser=Minimiser(
            risk=on_grid(risk),
            constraint=on_grid(constraint[own]),
            gap=on_grid(radius**2 * found.gap),
            excess=on_grid(radius**2 * found.excess),
            thetas=rows.for_features(state.dictionary.thetas),
            coefficients=on_grid(radius * state.coefficients),
        ),
        exponents=jnp.zeros(X.shape[1], jnp.int32),
        origin=jnp.zeros((2, X.shape[1]), X.dtype),
        scaling=scaling,
        family=settings.family,
        link=link,
    )
