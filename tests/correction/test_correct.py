import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy.stats import rankdata

import fwpolicy as fw
from fwpolicy.correction.basis import quantiles

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def arguments(arm_averages):
    def of(study):
        return {
            "X": study.X,
            "treatment": study.treatment,
            "outcome": study.outcome,
            "adverse": study.adverse,
            "outcome_means": arm_averages(study.treatment, study.outcome),
            "adverse_means": arm_averages(study.treatment, study.adverse),
            "propensity": study.propensity,
        }

    return of


def test_bias_of_a_wrong_model_is_mostly_removed(study, arguments):
    biases, errors = [], []
    for seed in range(20):
        draw = fw.datasets.simulate("binary", len(study.X), seed)
        given = arguments(draw)
        corrected = fw.correct(**given)
        plug_in = np.diff([given["outcome_means"], given["adverse_means"]])[..., 0]
        error = np.array([plug_in, [corrected.benefit, corrected.harm]]) - [draw.benefit, draw.harm]
        psi = draw.benefit - draw.harm / 2
        biases.append(np.mean(error * [-2 * psi, psi > 0], axis=-1))
        errors.append(np.mean(error**2, axis=-1))
    for before, after in (np.abs(np.mean(biases, axis=0)), np.mean(errors, axis=0)):
        assert np.all(after < before / 4)


def test_the_adverse_event_may_be_left_out(study, arguments):
    given = arguments(study)
    alone = fw.correct(**given | {"adverse": None, "adverse_means": None})
    np.testing.assert_allclose(alone.benefit, fw.correct(**given).benefit, atol=1e-4)
    assert alone.harm is None
    with pytest.raises(ValueError, match="`adverse` and `adverse_means` must be given together"):
        fw.correct(**given | {"adverse": None})


def test_scale_and_skew_of_covariates_do_not_matter(study, arguments):
    given = arguments(study)
    plain, skewed = fw.correct(**given), fw.correct(**given | {"X": 1e6 * study.X**3})
    np.testing.assert_allclose(skewed.benefit, plain.benefit, atol=1e-3)


def test_only_a_binary_outcome_is_bounded_by_default(study, arguments):
    given = arguments(study)
    rescaled = [
        given | {name: unit * given[name] for name in ("outcome", "outcome_means")}
        for unit in (0.5, 50)
    ]
    small, large = (fw.correct(**other).benefit for other in rescaled)
    np.testing.assert_allclose(large / 100, small, atol=1e-5)
    # Equal and opposite moves mark the linear scale.
    for other, linear in [(given, False), (rescaled[0], True)]:
        moves = fw.correct(**other).outcome.means - other["outcome_means"]
        assert np.allclose(moves.sum(axis=1), 0, atol=1e-5) == linear


def test_rows_without_weight_have_no_influence(study, arguments):
    given, out = arguments(study), np.arange(len(study.X)) % 3 == 0
    spoilt = given | {
        "X": np.where(out[:, None], 1 - study.X, study.X),
        "treatment": study.treatment ^ out,
        "outcome": np.where(out, 7.0, study.outcome),
    }
    before, after = (fw.correct(**each, weights=~out).benefit for each in (given, spoilt))
    np.testing.assert_array_equal(before[~out], after[~out])


def test_padding_changes_nothing_and_spares_a_new_size_from_compiling(arguments, caplog):
    given = arguments(fw.datasets.simulate("binary", 1_700))
    unpadded = jax.jit(lambda traced: fw.correct(**traced))(given)
    np.testing.assert_allclose(fw.correct(**given).harm, unpadded.harm, atol=1e-5)
    with jax.log_compiles():
        fw.correct(**arguments(fw.datasets.simulate("binary", 1_785)))
    assert "Compiling" in caplog.text  # the cut back to 1,785 rows
    assert "Compiling jit(_correct)" not in caplog.text


@pytest.mark.parametrize("rows", [2_000, 17_000])
def test_rows_without_weight_change_nothing_however_many_they_are(arguments, rows):
    given = arguments(fw.datasets.simulate("binary", 24_000))
    counts = np.random.default_rng(0).permutation(24_000) < rows
    alone = fw.correct(**{name: values[counts] for name, values in given.items()})
    among = fw.correct(**given, weights=counts)
    np.testing.assert_allclose(among.benefit[counts], alone.benefit, atol=1e-4)


def test_quantiles_are_mid_ranks_of_the_repeated_observed_rows():
    rng = np.random.default_rng(0)
    X, weights = rng.integers(-3, 4, (50, 2)).astype(float), rng.integers(1, 4, 50)
    X[::6, 1] = np.nan
    ranks = rankdata(np.repeat(X, weights, axis=0), axis=0, nan_policy="omit")
    mapped = np.repeat(jax.jit(quantiles)(X, 1.0 * weights), weights, axis=0)
    np.testing.assert_allclose(mapped, (ranks - 0.5) / np.isfinite(ranks).sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize("pattern", ["equal", "rising", "periodic", "few"])
def test_quantiles_of_many_rows_are_within_sampling_error(pattern):
    rng, row = np.random.default_rng(0), np.arange(60_000)
    X = np.column_stack([row, row % 4, rng.lognormal(size=len(row))])
    X[::7, 2] = np.nan
    weights = {"equal": row >= 0, "rising": row // 10_000, "periodic": row % 4, "few": row < 50}
    weights = weights[pattern].astype(int)
    ranks = rankdata(np.repeat(X, weights, axis=0), axis=0, nan_policy="omit")
    mapped = np.repeat(jax.jit(quantiles)(X, 1.0 * weights), weights, axis=0)
    # By the Dvoretzky-Kiefer-Wolfowitz bound, 12,000 draws pass this once in 7,000 times.
    np.testing.assert_allclose(mapped, (ranks - 0.5) / np.isfinite(ranks).sum(axis=0), atol=0.02)


@pytest.mark.parametrize(("factor", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e9)])
def test_covariates_keep_their_order_beyond_float32(study, arguments, factor, offset):
    given = arguments(study)
    moved = fw.correct(**given | {"X": factor * study.X + offset})
    np.testing.assert_allclose(moved.benefit, fw.correct(**given).benefit, atol=1e-3)


@pytest.mark.parametrize(("extreme", "plain"), [(1e36, 1e6), (1e300, 1e6), (1e-300, 1e-6)])
def test_extreme_weights_give_the_limit_of_ordinary_ones(study, arguments, extreme, plain):
    weights = 1 + study.X[:, 0]
    found, limit = (fw.correct(**arguments(study), weights=w * weights) for w in (extreme, plain))
    assert found.outcome.solved
    assert found.outcome.size == limit.outcome.size
    np.testing.assert_allclose(found.benefit, limit.benefit, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("X", lambda x: x[:, 0], "shape"),
        ("X", lambda x: x * np.inf, "finite"),
        ("X", lambda x: np.full(x.shape, "tall"), "numbers"),
        ("treatment", lambda a: a + 1, "0 or 1"),
        ("treatment", np.ones_like, "both arms"),
        ("outcome", lambda y: y[1:], "shape"),
        ("outcome", lambda y: y * np.nan, "finite"),
        ("outcome", lambda y: y * 1e50, "finite"),
        ("outcome", lambda y: y * 1e-50, "rescaled"),
        ("outcome", lambda y: y + 1e9, "centred"),
        ("propensity", lambda _: 1e-50, "at least"),
        ("adverse", lambda event: 2 * event, "between 0 and 1"),
        ("outcome_means", np.transpose, "shape"),
        ("adverse_means", np.negative, "between 0 and 1"),
        ("propensity", lambda _: 1.0, "strictly between"),
        ("weights", lambda _: -np.ones(4000), "at least 0"),
        ("groups", lambda _: np.full(4000, 0.5), "whole"),
    ],
)
def test_bad_input_is_named(study, arguments, name, spoil, cause):
    given = arguments(study)
    with pytest.raises(ValueError, match=f"`{name}` must .*{cause}"):
        fw.correct(**given | {name: spoil(given.get(name))})


def test_documented_example_runs_without_pandas_or_scikit_learn():
    page = (ROOT / "docs" / "correction.md").read_text(encoding="utf-8")
    example = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    check = """
import sys
assert not {"pandas", "sklearn"} & set(sys.modules)
assert psi.shape == (2, 1, 3, 3000)
for study, found in zip(studies, psi):
    ideal = study.benefit - lambdas[1] * study.harm / 4
    assert np.corrcoef(found[0, 1], ideal)[0, 1] > 0.7
"""
    run = subprocess.run(
        [sys.executable, "-c", example + check], cwd=ROOT, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
