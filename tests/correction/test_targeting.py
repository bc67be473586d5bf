import jax
import jax.numpy as jnp
import numpy as np
import pytest

from fwpolicy.correction import target

LAMBDAS = np.array([0.5, 2.0])


def link(psi):
    return (1 + psi) / 2


def minimiser(penalty):
    """The Lagrangian's row-by-row minimiser at β = 0."""
    return lambda benefit, harm: jnp.clip(benefit - penalty * harm / 4, -1, 1)


@pytest.fixture(scope="module")
def given(study, inverse_chance):
    """Predictions that rank the rows well but show a third of each effect."""

    def timid(means):
        return means.mean(axis=1, keepdims=True) + np.diff(means) * [-1 / 6, 1 / 6]

    return {
        "treated": study.treatment == 1,
        "outcome": study.outcome,
        "adverse": study.adverse,
        "outcome_means": timid(study.outcome_means),
        "adverse_means": timid(study.adverse_means),
        "inverse_chance": inverse_chance,
        "bounded": True,
    }


def equation(study, inverse_chance, response, means, column):
    residual = response - np.asarray(means)[np.arange(len(means)), study.treatment]
    return np.mean((2 * study.treatment - 1) * inverse_chance * column * residual)


@pytest.fixture(scope="module")
def grid(given):
    return jax.jit(jax.vmap(lambda penalty: target(minimiser(penalty), link, **given)))(LAMBDAS)


@pytest.mark.parametrize("point", range(len(LAMBDAS)))
def test_bias_in_risk_and_harm_is_removed(study, inverse_chance, given, grid, point):
    found = jax.tree.map(lambda x: np.asarray(x[point]), grid)
    assert found.converged
    assert 1 < found.rounds <= 5
    np.testing.assert_allclose(
        found.psi, minimiser(LAMBDAS[point])(found.benefit, found.harm), atol=1e-6
    )
    for name, truth, corrected, column in [
        ("outcome", study.benefit, found.benefit, found.psi),
        ("adverse", study.harm, found.harm, link(found.psi)),
    ]:
        before = np.mean(column * (np.diff(given[f"{name}_means"])[:, 0] - truth))
        after = np.mean(column * (corrected - truth))
        assert abs(after) < abs(before) / 3
        means = getattr(found, f"{name}_means")
        assert abs(equation(study, inverse_chance, given[name], means, column)) < abs(before) / 20


def test_clever_covariate_form_solves_the_equations_of_every_earlier_solution(
    study, inverse_chance, given
):
    clever = np.c_[-1 / (1 - study.propensity), 1 / study.propensity]
    options = given | {"inverse_chance": 1.0, "directions": (clever, clever), "tolerance": 0.0}
    seen = []

    def recording(benefit, harm):
        psi = minimiser(1.0)(benefit, harm)
        jax.debug.callback(lambda psi: seen.append(np.array(psi)), psi, ordered=True)
        return psi

    found = target(recording, link, **options, max_rounds=2)
    jax.effects_barrier()
    assert (len(seen), found.rounds, found.converged) == (3, 2, False)
    plug_in = (np.diff(given[name])[:, 0] for name in ("outcome_means", "adverse_means"))
    np.testing.assert_allclose(seen[0], minimiser(1.0)(*plug_in), atol=1e-6)
    for psi in seen[:2]:
        risk = equation(study, inverse_chance, study.outcome, found.outcome_means, psi)
        harm = equation(study, inverse_chance, study.adverse, found.adverse_means, link(psi))
        np.testing.assert_allclose([risk, harm], 0, atol=2e-5)


def test_weights_count_rows(given):
    n = len(given["treated"])
    rows = np.r_[np.arange(n - 1000), np.arange(1000)]
    run = jax.jit(lambda given, weights: target(minimiser(1.0), link, **given, weights=weights))
    repeated = run({k: v if k == "bounded" else v[rows] for k, v in given.items()}, np.ones(n))
    weighted = run(given, np.bincount(rows, minlength=n).astype(float))
    assert weighted.rounds == repeated.rounds
    np.testing.assert_allclose(weighted.psi[rows], repeated.psi, atol=1e-3)
