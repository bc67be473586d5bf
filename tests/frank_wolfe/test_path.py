"""`solve`. Most tests share one grid shape and one padded size, and so one compiled program."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit

import fwpolicy as fw
from fwpolicy.frank_wolfe import Family, Status

N = 1_000
LAMBDAS, BETAS = np.arange(1.0, 9.0), np.array([0, 0.05, 0.1, 0.25, 0.5])
X = np.random.default_rng(0).random((N, 10))
BENEFIT, HARM = 0.95 * np.tanh(1 - X[:, 0] - X[:, 1]), 0.75 * expit(4 * X[:, 1] - 2)


def solve(X=X, **changes):
    arguments = {"benefit": BENEFIT, "harm": HARM, "lambdas": LAMBDAS, "betas": BETAS}
    return fw.solve(X, **arguments | changes)


def chance(psi, beta):
    beta = np.maximum(beta, 1e-6)
    return (np.logaddexp(0, beta * psi) - np.logaddexp(0, -beta)) / beta


def terms(psi, price, beta, harm=HARM):
    return psi**2 - 2 * psi * BENEFIT + price * harm * chance(psi, beta)


def atom_values(path):
    return np.tanh(np.asarray(path.features(X), float) @ np.asarray(path.atoms, float).T / 2)


def assert_same_solution(psi, other):
    """The oracle's choices turn on rounding, so runs share only the solver's accuracy: 0.001 in L.

    L is strongly convex in ψ, so that also bounds their distance.
    """
    at = LAMBDAS[:, None], BETAS[:, None, None]
    first, second = (terms(np.asarray(each, float), *at).mean(axis=-1) for each in (psi, other))
    assert np.abs(first - second).mean() < 0.001


@pytest.fixture(scope="module")
def path():
    return solve(max_harm=0.1)


@pytest.mark.parametrize(("name", "target"), [("linear", 0.001), ("threshold", 0.025)])
def test_defaults_come_close_to_the_lower_bound(name, target):
    studies = [fw.datasets.simulate(name, n=N, seed=seed) for seed in range(10)]
    excess = [solve(study.X, benefit=study.benefit, harm=study.harm).excess for study in studies]
    assert np.mean(excess) < target


def test_psi_is_a_convex_combination_of_the_atoms(path):
    assert path.weights.min() >= 0
    np.testing.assert_allclose(path.weights.sum(axis=-1), 1, atol=1e-5)
    np.testing.assert_allclose(path.psi(X), path.weights @ atom_values(path).T, atol=1e-5)


def test_reported_values_are_those_of_psi(path):
    psi = np.asarray(path.psi(X), float)
    risk = np.mean(psi**2 - 2 * psi * BENEFIT, axis=-1)
    constraint = np.mean(chance(psi, BETAS[:, None, None]) * HARM, axis=-1) - 0.1
    np.testing.assert_allclose(path.risk, risk, atol=1e-5)
    np.testing.assert_allclose(path.constraint, constraint, atol=1e-5)
    np.testing.assert_allclose(path.lagrangian, risk + LAMBDAS * constraint, atol=1e-5)


def refit_with_scipy(path, point):
    """The objective and its gradient at the path's weights, and the least on the same atoms."""
    values = atom_values(path)
    beta, price = float(path.betas[point[0]]), float(path.lambdas[point[1]])

    def lagrangian(weights):
        psi = values @ weights
        slope = 2 * (psi - BENEFIT) + price * HARM * expit(beta * psi)
        return terms(psi, price, beta).mean(), slope @ values / N

    count = values.shape[1]
    best = minimize(
        lagrangian,
        np.full(count, 1 / count),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-9, "maxiter": 500},
    )
    return *lagrangian(np.asarray(path.weights[point], float)), best.fun


@pytest.mark.parametrize("point", [(0, 0), (2, 3), (4, 1), (4, 7)])
def test_weights_match_scipy(path, point):
    ours, gradient, least = refit_with_scipy(path, point)
    assert ours == pytest.approx(least, abs=5e-5)
    assert path.gap[point] >= gradient @ path.weights[point] - gradient.min() - 1e-5


def test_excess_matches_brute_force_where_the_objective_is_not_convex():
    harm, betas = HARM - 0.6, np.array([0, 1, 4, 10, 40])
    path = solve(harm=harm, betas=betas)
    for i, j in [(0, 0), (2, 3), (3, 1), (4, 7)]:
        at = {"price": LAMBDAS[j], "beta": betas[i], "harm": harm}
        bound = terms(np.linspace(-1, 1, 2001)[:, None], **at).min(axis=0).mean()
        reached = terms(np.asarray(path.psi(X, at=(i, j)), float), **at).mean()
        assert path.excess[i, j] == pytest.approx(reached - bound, abs=1e-5)


@given(st.floats(-2, 2), st.floats(-1, 1))
def test_constant_contrasts_have_a_closed_form(benefit, harm):
    path = solve(benefit=np.full(N, benefit), harm=np.full(N, harm))
    expected = np.clip(benefit - LAMBDAS * harm / 4, -1, 1)
    np.testing.assert_allclose(path.psi(X, at=0), np.tile(expected[:, None], N), atol=1e-3)


@pytest.mark.parametrize("size", [0.5, 1e-4])
def test_a_target_inside_the_hull_is_recovered(size):
    target = size * np.tanh(3 * X[:, 2] - 2 * X[:, 5])
    path = solve(benefit=target, harm=np.zeros(N))
    assert np.std(path.psi(X) - target) < 0.01 * size
    assert (path.status == Status.OPTIMAL).all()


def test_status_admits_a_target_out_of_reach():
    path = solve(benefit=np.random.default_rng(1).normal(size=N))
    assert np.isin(path.status, [Status.OUT_OF_ROUNDS, Status.STATIONARY]).all()
    assert (solve(benefit=1e38 * (2 + BENEFIT)).status == Status.NOT_FINITE).all()


def test_status_is_stationary_where_the_hull_is_the_limit():
    path = solve(np.ones((N, 3)))
    assert (path.status[0] == Status.STATIONARY).all()
    np.testing.assert_allclose(path.excess[0, 0], np.var(BENEFIT - HARM / 4), atol=1e-4)


@pytest.mark.parametrize("size", [2, 10])
def test_a_benefit_beyond_the_radius_is_flagged_and_a_larger_one_holds_it(size):
    given = {"benefit": size * BENEFIT, "lambdas": LAMBDAS - 1}
    assert solve(**given).status[0, 0] == Status.SATURATED
    path = solve(**given, radius=3 * size)
    assert (path.status == Status.OPTIMAL).all()
    assert np.std(path.psi(X, at=(0, 0)) - size * BENEFIT) < 0.01 * size
    np.testing.assert_allclose(
        path.psi(X), 3 * size * path.weights @ path.atom_values(X), atol=1e-4
    )


def test_the_radius_is_a_change_of_units(path):
    wide = solve(benefit=5 * BENEFIT, radius=5, lambdas=25 * LAMBDAS, max_harm=0.1)
    assert_same_solution(wide.psi(X) / 5, path.psi(X))
    bounds = (each.lagrangian - each.excess for each in (wide, path))
    np.testing.assert_allclose(next(bounds) / 25, next(bounds), atol=1e-5)
    expected = chance(np.asarray(wide.psi(X), float) / 5, BETAS[:, None, None])
    np.testing.assert_allclose(wide.predict_proba(X), expected, atol=1e-5)
    np.testing.assert_allclose(wide.predict_proba(X, at=(4, 1)), expected[4, 1], atol=1e-5)


def test_without_harm_psi_is_the_benefit():
    assert np.std(solve(harm=None).psi(X) - BENEFIT) < 0.01
    alone = jax.eval_shape(lambda benefit: fw.solve(X, benefit=benefit).psi(X), BENEFIT)
    assert alone.shape == (1, 1, N)


def test_a_warm_start_keeps_its_atoms_and_refits_their_weights(path):
    same = solve(start=path, rounds=0, max_harm=0.1)
    assert (same.lagrangian <= path.lagrangian + 1e-6).all()
    assert jax.tree.map(np.shape, same) == jax.tree.map(np.shape, path)
    # Other rows, with another mean and spread, and another grid.
    moved = solve(start=path, rounds=0, weights=X[:, 0] ** 2, lambdas=LAMBDAS[::-1] / 2)
    np.testing.assert_allclose(moved.atom_values(X), path.atom_values(X), atol=1e-4)
    moved = solve(start=path, rounds=0, lambdas=LAMBDAS[::-1] / 2)
    ours, _, least = refit_with_scipy(moved, (2, 7))
    assert ours == pytest.approx(least, abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"X": X[:, :4]}, "columns of `X`"),
        ({"harm": X[:, :2], "lambdas": [1, 1]}, "constraints"),
        ({"family": Family(jnp.cos)}, "same `family`"),
        ({"step": "textbook"}, "corrective"),
    ],
)
def test_a_start_must_fit_the_problem(path, changes, cause):
    with pytest.raises(ValueError, match=f"`start`.*{cause}"):
        solve(start=path, **changes)


@pytest.mark.parametrize(
    ("factor", "offset"),
    [(1e6, -3e5), (1e-12, 0), (1, 1e9), (1e7, 1.7e18), (1e-300, 0), (1e-40, 0), (6e38, -3e38)],
)
def test_units_do_not_matter(path, factor, offset):
    moved = factor * X + offset
    assert_same_solution(solve(moved).psi(moved), path.psi(X))


def test_the_units_of_a_jax_array_do_not_matter(path):
    moved = jnp.asarray(6e38 * X - 3e38)
    assert_same_solution(solve(moved).psi(moved), path.psi(X))


@pytest.mark.parametrize(
    ("module", "size"), [(np, 1e-300), (np, 1e36), (np, 1e300), (jnp, 1e-37), (jnp, 1e38)]
)
def test_only_the_ratios_of_weights_matter(module, size):
    weights = 1 + 2 * X[:, 0]
    assert_same_problem(solve(weights=module.asarray(size * weights)), solve(weights=weights))


def assert_same_problem(path, other):
    """The lower bounds owe nothing to the oracle, so they agree to rounding."""
    bounds = (each.lagrangian - each.excess for each in (path, other))
    np.testing.assert_allclose(*bounds, atol=1e-5)
    assert (np.array([path.status, other.status]) == Status.OPTIMAL).all()


@pytest.mark.parametrize("size", [1e-30, 1e-18, 1e25])
def test_contrasts_that_float32_cannot_square_are_flagged(size):
    assert (solve(benefit=size * BENEFIT, harm=0 * HARM).status == Status.NOT_FINITE).all()


def test_a_weight_of_two_is_a_repeated_row():
    counts = np.where(X[:, 0] > 0.6, 2, X[:, 1] > 0.7)
    rows = np.repeat(np.arange(N), counts)

    def both(**options):
        repeated = solve(X[rows], benefit=BENEFIT[rows], harm=HARM[rows], **options)
        return solve(weights=counts, **options), repeated

    assert_same_problem(*both())
    with jax.enable_x64():  # Over a short run in float64, rounding has no time to grow.
        weighted, repeated = both(rounds=2)
    np.testing.assert_allclose(weighted.lagrangian, repeated.lagrangian, atol=1e-8)


def test_outliers_skew_and_constant_columns_do_little_harm():
    awkward = X.copy()
    awkward[:2, :3] = [[1e12], [-1e30]]
    awkward[:, 1] = np.exp(4 * X[:, 1])
    awkward[:, 3] = 7
    awkward[:, 4] = np.exp(30 * X[:, 4])
    awkward[:, 5] = X[:, 5] > 0.995
    # Rounding alone moves this excess by thousandths. Ignoring every column would leave 0.2.
    assert solve(awkward).excess.mean() < solve(np.ones((N, 3))).excess.mean() / 10


@pytest.mark.parametrize("order", ["rising", "shuffled", "spoilt"])
def test_a_fine_grid_gives_each_point_its_own_answer(order):
    """Points start from their neighbours' answers, which may be far off or may have overflowed."""
    lambdas = np.linspace(0, 40, 89)
    if order == "shuffled":
        lambdas = np.random.default_rng(0).permutation(lambdas)
    if order == "spoilt":
        lambdas[40] = 3e38
    path = solve(lambdas=lambdas, betas=[0, 2])
    second, third = np.argsort(lambdas)[1:3]  # Here a neighbour's answer is far outside the bound.
    for point in [(0, 41), (1, 0), (1, 41), (1, 88), (0, second), (0, third)]:
        ours, gradient, least = refit_with_scipy(path, point)
        # The refit stops at a fall of 1e-4. Its steps are damped by the curvature and by ADMM's
        # penalty, 3 times the steepest slope, so what is left can be that many times more.
        curvature = 1 + float(path.betas[point[0]]) * lambdas[point[1]] * HARM.max() / 8
        damping = curvature + 3 * np.abs(gradient).max()
        assert ours == pytest.approx(least, abs=1e-4 * damping)


def test_psi_at_chosen_points(path):
    whole = np.asarray(path.psi(X[:7]))
    for at in [(1, 3), -1, np.s_[:, [0, 5]], ([0, 4], [7, 2])]:
        np.testing.assert_allclose(path.psi(X[:7], at=at), whole[at], atol=1e-6)
    traced = jax.jit(lambda path, X, j: path.psi(X, at=(1, j)))(path, X[:7], 3)
    np.testing.assert_allclose(traced, whole[1, 3], atol=1e-5)
    assert path.psi(X[:0]).shape == (5, 8, 0)


def test_textbook_steps_leave_the_textbook_weights():
    path = solve(step="textbook", rounds=20)
    # Step k of K ends with the weight (k + 1) / (1 + 2 + ... + K).
    shares = np.asarray(path.coefficients) * 210
    np.testing.assert_allclose(shares, shares.round(), atol=1e-3)
    assert solve().excess.mean() < path.excess.mean() < 0.02


def test_new_sizes_and_values_reuse_the_program(path, monkeypatch):
    monkeypatch.setattr("fwpolicy.frank_wolfe.path.run", lambda *_: pytest.fail("traced again"))
    solve(X[:800, :6], benefit=BENEFIT[:800], harm=HARM[:800], lambdas=LAMBDAS / 2, max_harm=0.3)
    solve(jnp.asarray(X), weights=np.arange(N), tolerance=1)
    with pytest.raises(pytest.fail.Exception, match="traced again"):
        solve(lambdas=[1, 2, 3])


def test_jit_and_vmap_match_the_plain_call_and_flag_bad_input(path):
    @jax.jit
    @jax.vmap
    def traced(X, benefit, price):
        path = solve(X, benefit=benefit, lambdas=[price, *LAMBDAS[1:]])
        return path, path.psi(X)

    benefits = np.stack([BENEFIT, BENEFIT, np.where(X[:, 0] > 0.5, np.nan, BENEFIT)])
    with jax.numpy_dtype_promotion("strict"):
        paths, psi = traced(np.stack([X] * 3), benefits, np.array([1.0, -1.0, 1.0]))
    assert_same_solution(psi[0], path.psi(X))
    assert (paths.status[0] == Status.OPTIMAL).all()
    assert (paths.status[1:] == Status.INVALID_INPUT).all()
    assert np.isnan(psi[1:]).all()
    with pytest.raises(ValueError, match="batch"):
        paths.psi(X)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("X", X[:, 0], "shape"),
        ("X", X[:0], "no rows"),
        ("X", np.where(X > 0.999, np.inf, X), "infinity"),
        ("X", X * 1e300, "too large"),
        ("X", [["a", "b"]], "real numbers"),
        ("benefit", BENEFIT[1:], "each row"),
        ("benefit", BENEFIT + 1j, "real numbers"),
        ("weights", np.full(N, np.inf), "infinity"),
        ("harm", np.full(N, np.nan), "NaN"),
        ("weights", -np.ones(N), "negative"),
        ("weights", np.zeros(N), "all be 0"),
        ("lambdas", [1, -1], "negative"),
        ("lambdas", [], "non-empty"),
        ("betas", [[0.1]], "vector"),
        ("betas", -0.1, "negative"),
        ("max_harm", [0.1, 0.2], "one number"),
        ("tolerance", -1, "negative"),
        ("harm", X[1:, :2], "each row"),
        ("lambdas", None, "must be given"),
        ("radius", 0, "between"),
        ("family", jnp.cos, "Family"),
        ("family", Family(jnp.exp), "between -1 and 1"),
        ("family", Family(jnp.mean), "element by element"),
        ("family", Family(jnp.cos, indices=2), "failed on 2"),
        ("link", "logistic", "function"),
        ("link", lambda psi, beta: psi, "between 0 and 1"),
        ("start", np.zeros(3), "Path"),
        ("step", "newton", "one of"),
        ("rounds", 0, "at least 1"),
    ],
)
def test_bad_input_is_named(name, value, cause):
    with pytest.raises(ValueError, match=f"`{name}`.*{cause}"):
        solve(**{name: value})


def test_bad_input_to_psi_is_named(path):
    with pytest.raises(ValueError, match=r"`X` has 9 columns.*10"):
        path.psi(X[:, 1:])
    with pytest.raises(ValueError, match="`X` must be finite"):
        path.psi(jnp.asarray(X).at[0, 0].set(jnp.nan))
    with pytest.raises(IndexError, match="`at`"):
        path.psi(X, at=(5, 0))
