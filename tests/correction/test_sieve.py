from itertools import combinations

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fwpolicy.correction import cosine_basis, sieve


@pytest.fixture(scope="module")
def wrong(study, inverse_chance, arm_averages):
    n = len(study.X)
    return {
        "features": study.X,
        "treated": study.treatment == 1,
        "response": study.outcome.astype(float),
        "means": arm_averages(study.treatment, study.outcome),
        "inverse_chance": inverse_chance,
        "weights": np.ones(n),
        "groups": np.arange(n) % 5,
    }


def cosines(features):
    waves = [np.cos(k * np.pi * features) for k in (1, 2, 3)]
    pairs = [first * second for first, second in combinations(waves[0].T, 2)]
    return np.column_stack([np.ones(len(features)), *waves, *pairs])


def scores(given, means):
    """The doubly robust estimate of each row's contrast, less the plug-in one."""
    treated, means = given["treated"], np.asarray(means, float)
    residual = given["response"] - np.where(treated, means[:, 1], means[:, 0])
    return np.where(treated, 1, -1) * given["inverse_chance"] * residual


def test_basis_is_the_cosines_and_their_pairs(study):
    np.testing.assert_allclose(cosine_basis(study.X), cosines(study.X), atol=5e-6)


@pytest.mark.parametrize("bounded", [False, True])
def test_chosen_columns_solve_their_estimating_equations(wrong, bounded):
    corrected = sieve(**wrong, bounded=bounded)
    basis = cosines(wrong["features"])[:, corrected.columns[: corrected.size]]
    assert corrected.solved
    assert np.abs(scores(wrong, wrong["means"]) @ basis).max() / len(basis) > 0.05
    np.testing.assert_allclose(scores(wrong, corrected.means) @ basis / len(basis), 0, atol=2e-5)


def test_fixed_size_is_forward_selection_and_skips_what_is_collinear(wrong):
    x = wrong["features"]
    one_hot = np.eye(3)[(3 * x[:, 0]).astype(int)]
    features = np.c_[one_hot, x[:, 4], x[:, 4], np.zeros(len(x))]
    corrected = sieve(**wrong | {"features": features}, bounded=False, size=19)
    basis, root = cosines(features), np.sqrt(wrong["inverse_chance"])

    def regress(columns):
        design = basis[:, columns] * root[:, None]
        response = scores(wrong, wrong["means"]) / root
        theta = np.linalg.lstsq(design, response, rcond=1e-8)[0]
        return basis[:, columns] @ theta, np.sum((response - design @ theta) ** 2)

    chosen, rank = np.asarray(corrected.columns[: corrected.size]), np.linalg.matrix_rank
    with_additive = basis[:, [*chosen, *range(19)]]
    assert 1 + 2 + 3 < len(chosen) == rank(basis[:, chosen], 1e-6) == rank(with_additive, 1e-6)
    best_second = min(regress([0, column])[1] for column in range(basis.shape[1]))
    assert regress(np.asarray(corrected.columns[:2]))[1] == pytest.approx(best_second, rel=1e-9)
    expected = wrong["means"] + np.outer(regress(chosen)[0], [-1, 1])
    np.testing.assert_allclose(corrected.means, expected, atol=1e-4)


@pytest.mark.parametrize("bounded", [False, True])
def test_weight_of_two_is_a_repeated_row(wrong, bounded):
    n = len(wrong["weights"])
    rows = np.r_[np.arange(n - 1000), np.arange(1000)]
    repeated = sieve(**{name: value[rows] for name, value in wrong.items()}, bounded=bounded)
    weights = np.bincount(rows, minlength=n).astype(float)
    weighted = sieve(**wrong | {"weights": weights}, bounded=bounded)
    assert weighted.size > 1
    np.testing.assert_array_equal(weighted.columns, repeated.columns)
    np.testing.assert_allclose(weighted.means[rows], repeated.means, atol=2e-5)


@given(junk=st.sampled_from([np.nan, np.inf, -1e30, 0.0, 0.7]), bounded=st.booleans())
def test_rows_without_weight_have_no_influence(wrong, junk, bounded):
    out = np.arange(len(wrong["weights"])) % 7 == 0
    held = wrong | {"weights": 1.0 * ~out}
    spoilt = {name: value.copy() for name, value in held.items()}
    for name in ("features", "response", "means", "inverse_chance"):
        spoilt[name][out] = junk
    spoilt["treated"] ^= out
    before, after = (sieve(**given, bounded=bounded).means for given in (held, spoilt))
    np.testing.assert_array_equal(before[~out], after[~out])


def test_unobserved_rows_are_corrected_but_do_not_inform(wrong, study):
    unseen = np.arange(len(study.X)) % 7 == 0
    partial = wrong | {"inverse_chance": wrong["inverse_chance"] * ~unseen / (6 / 7)}
    before = sieve(**partial, bounded=True)
    after = sieve(**partial | {"response": np.where(unseen, np.nan, study.outcome)}, bounded=True)
    np.testing.assert_array_equal(before.means, after.means)
    assert np.corrcoef(after.contrast[unseen], study.benefit[unseen])[0, 1] > 0.7


@given(power=st.integers(-15, 15), offset=st.floats(-20, 20))
def test_units_of_the_response_do_not_matter(wrong, power, offset):
    unit = 10.0**power
    rescaled = {name: unit * (wrong[name] + offset) for name in ("response", "means")}
    plain, other = (sieve(**given, bounded=False) for given in (wrong, wrong | rescaled))
    np.testing.assert_array_equal(plain.columns, other.columns)
    np.testing.assert_allclose(other.contrast / unit, plain.contrast, atol=1e-4)


def test_batched_flags_and_folds_match_separate_calls(wrong):
    weights, flags = 1.0 * (wrong["groups"] != np.arange(2)[:, None]), np.array([True, False])

    def one(weights, bounded):
        return sieve(**wrong | {"weights": weights}, bounded=bounded).means

    for batched, *lane in zip(jax.jit(jax.vmap(one))(weights, flags), weights, flags, strict=True):
        np.testing.assert_allclose(batched, one(lane[0], bool(lane[1])), atol=1e-5)


def test_an_interaction_that_the_models_miss_is_picked():
    rng, n, left = np.random.default_rng(0), 2000, []
    for _ in range(5):
        x, treated = rng.random((n, 7)), rng.random(n) < 0.5
        effect = 5 * (x[:, 2] - 0.5) * (x[:, 5] - 0.5)
        response = rng.normal((treated - 0.5) * effect)
        found = sieve(x, treated, response, np.zeros((n, 2)), np.full(n, 2.0), bounded=False)
        wanted = np.cos(np.pi * x[:, 2]) * np.cos(np.pi * x[:, 5])
        np.testing.assert_allclose(cosines(x)[:, found.columns[1]], wanted)
        left.append(np.mean((found.contrast - effect) ** 2) / effect.var())
    assert np.mean(left) < 0.2


def test_true_models_are_left_almost_alone_among_many_noise_columns():
    rng, n = np.random.default_rng(0), 300
    sizes, errors = [], []
    for _ in range(150):
        features, treated = rng.random((n, 200)), rng.random(n) < 0.5
        means = 0.2 + 0.3 * features[:, :2]
        response = rng.random(n) < np.where(treated, means[:, 1], means[:, 0])
        corrected = sieve(features, treated, response, means, np.full(n, 2.0), bounded=True)
        sizes.append(int(corrected.size))
        errors.append(np.mean((corrected.contrast - np.diff(means)[:, 0]) ** 2))
    assert np.mean(np.array(sizes) == 1) >= 0.9
    # Estimating only the average effect has a variance of 4 · Var(Y) / n, which is under 1 / n.
    assert np.mean(errors) < 2 / n


@pytest.mark.parametrize("option", [{"size": 0}, {"max_size": 0}, {"n_groups": 1}, {"degree": -1}])
def test_impossible_sizes_are_refused(wrong, option):
    with pytest.raises(ValueError, match=f"`{next(iter(option))}` must be at least"):
        sieve(**wrong, bounded=True, **option)
