from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fwpolicy import steps
from fwpolicy.nuisance.interactions.dictionary import build_dictionary
from fwpolicy.nuisance.interactions.growth import grow_terms
from fwpolicy.nuisance.interactions.products import Columns, Factor, times
from fwpolicy.nuisance.interactions.stepwise import select
from fwpolicy.nuisance.likelihood import Likelihood
from fwpolicy.study.scale_search import find_scales
from fwpolicy.study.scales import NO_SCALES

factors = st.builds(
    Factor, st.integers(0, 1), st.integers(-1, 1), st.sampled_from([0.25, 0.5, 0.7])
)
products = st.lists(factors, max_size=3).map(lambda each: tuple(sorted(each)))


@given(products, products)
def test_a_product_of_products_has_the_product_of_their_values(first, second):
    x = np.random.default_rng(0).random((50, 2))
    one, other, both = Columns(x)([first, second, times(first, second)])
    np.testing.assert_allclose(both, one * other, atol=1e-12)


@given(st.integers(0, 1000), st.integers(0, 6))
def test_stepwise_selection_ends_at_least_squares_that_no_single_move_improves(seed, start):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 6)) + rng.normal(size=(40, 1))
    y, charges = x @ rng.normal(0, 0.5, 6) + rng.normal(size=40), rng.uniform(1, 8, 6)
    kept, coefficients, _ = select(x.T @ x, y @ x, charges, start, room=20)

    def fit(mask):
        solution = np.linalg.lstsq(x[:, mask], y)[0]
        return solution, np.sum((y - x[:, mask] @ solution) ** 2) + charges[mask].sum()

    np.testing.assert_allclose(coefficients, fit(kept)[0], atol=1e-8)
    assert min(fit(kept ^ flip)[1] for flip in np.eye(6, dtype=bool)) > fit(kept)[1] - 1e-5


def grown(x, y, bounded):
    arm = (np.arange(len(y)) >= len(y) // 2) * 1
    y = y if bounded else 2 * (y - y.mean()) / y.std()
    return grow_terms(
        build_dictionary(x, NO_SCALES), x, Likelihood(arm, y, np.ones(len(y)), bounded)
    )


@pytest.mark.parametrize("noise", ["normal", "heavy", "rare"])
def test_noise_seldom_grows_a_term(noise):
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y = {
            "normal": rng.normal(size=800),
            "heavy": rng.lognormal(0, 1.5, 800),
            "rare": (rng.random(800) < 0.02) * 1.0,
        }[noise]
        found += bool(grown(rng.random((800, 8), np.float32), y, noise == "rare"))
    assert found <= 4


def test_a_step_is_placed_between_the_screened_cuts():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 3), np.float32)
    (step,), block = grown(x, rng.normal(4.0 * (x[:, 1] > 0.31)), False)[0]
    assert (step.column, block) == (1, 0)
    assert step.cut == pytest.approx(0.31, abs=0.005)


def test_raw_scales_undo_the_ranks_of_all_but_the_most_extreme():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"even": rng.random(900), "site": rng.choice(list("abc"), 900)})
    X["long"] = 1e200 * rng.lognormal(size=900)
    study = steps.read_study(X, treatment=np.arange(900) % 2, outcome=rng.random(900))
    (raw,) = find_scales(study.encoder, study.features).raw(study.features).T
    inner = np.argsort(X.long)[9:-9]
    assert np.corrcoef(raw[inner], X.long[inner] / 1e200)[0, 1] > 0.99999
    assert np.sum(raw == raw.max()) > 1


def test_categories_interact_with_each_other():
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame({name: rng.choice(list("abcdef"), n) for name in "pqr"})
    effect = 3.0 * sum((X[u] == "a") & (X[v] == "b") for u, v in combinations("pqr", 2))
    arm = rng.integers(2, size=n)
    study = steps.read_study(X, treatment=arm, outcome=rng.normal(arm * effect))
    means = steps.fit_nuisances(study).held_out("outcome") * study.responses["outcome"].unit
    assert np.mean((means[:, 1] - means[:, 0] - effect) ** 2) < 0.15 * effect.var()
