import jax
import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy.inference.bounds import margin
from fwpolicy.traced.leftovers import is_left_over


@pytest.mark.parametrize("transformed", [jax.vmap, jax.jit])
def test_fit_under_a_transformation_points_to_learn(either_fit, transformed):
    study = fw.datasets.simulate("binary", n=100)
    roles = {name: getattr(study, name) for name in ("treatment", "outcome", "adverse")}
    with pytest.raises(TypeError, match=r"Use fwpolicy\.learn"):
        transformed(lambda most: either_fit(study.X, **roles, max_harm=most))(np.ones(2))


def test_the_margin_in_float32_is_that_of_float64_or_a_little_more():
    rng = np.random.default_rng(0)
    variance, degrees = 10 ** rng.uniform(-10, -2, 200), 10 ** rng.uniform(0, 6, 200)
    second = variance[:, None] * rng.random((200, 2))
    noise = np.stack([second, second**1.5 * rng.random((200, 2))], axis=-1)
    traced = jax.jit(margin, static_argnums=2)(variance, noise, 0.95, degrees)
    excess = traced / margin(variance, noise, 0.95, degrees) - 1
    assert excess.min() > -1e-4 and excess.max() < 1e-3


def test_a_draw_from_a_key_follows_the_scenarios_own_means():
    scenario = fw.datasets.SCENARIOS["poster"]
    drawn = jax.jit(lambda key: scenario.draw(20_000, key=key))(jax.random.key(0))
    study = jax.tree.map(np.asarray, drawn)
    exact = scenario.from_uniforms(study.X.astype(float), np.random.default_rng(0))
    assert abs(study.harm - exact.harm).mean() + abs(study.benefit - exact.benefit).mean() < 1e-4
    received = np.arange(20_000), study.treatment
    errors = np.array(
        [
            study.treatment - exact.propensity,
            study.outcome - exact.outcome_means[received],
            study.adverse - exact.adverse_means[received],
        ]
    )
    assert abs(errors @ study.X / np.sqrt(errors**2 @ study.X**2)).max() < 4
    assert abs(np.corrcoef(errors) - np.eye(3)).max() < 0.03
    assert errors[1].var() == pytest.approx(exact.outcome_variances.mean(), rel=0.05)


def test_every_numeric_scenario_draws_from_a_key():
    for name, scenario in fw.datasets.SCENARIOS.items():
        if scenario.labels:
            with pytest.raises(ValueError, match="cannot be drawn from a key"):
                fw.datasets.simulate(name, key=jax.random.key(0))
        else:
            shapes = jax.eval_shape(lambda key, s=scenario: s.draw(key=key), jax.random.key(0))
            assert shapes.outcome_means.shape == (scenario.n, 2)


@pytest.mark.parametrize(
    ("log_odds", "seen"),
    [
        (lambda code, day, z: 0 * z, False),
        (lambda code, day, z: 1.5 * np.sin(code**2), True),
        (lambda code, day, z: 1.5 * np.sin((code % 20) ** 2) * z, True),
        (lambda code, day, z: 2.0 * (day % 7 < 2) - 0.6, True),
    ],
    ids=["nothing", "a long code", "slopes", "a week"],
)
def test_what_the_basis_has_no_room_for_is_seen(log_odds, seen):
    for seed in range(5):
        rng, n = np.random.default_rng(seed), 1500
        code, day, z = rng.integers(200, size=n), 1400 * rng.random(n), rng.normal(size=n)
        treated = rng.logistic(size=n) < log_odds(code, day, z)
        X, ones = np.column_stack([code, day, z]), np.ones(n)
        assert jax.jit(is_left_over)(X, ones[:, None], treated - 0.5, ones) == seen
