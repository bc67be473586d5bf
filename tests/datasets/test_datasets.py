import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fwpolicy.datasets import SCENARIOS, Scenario, by_arm, simulate


def assert_centred(residuals):
    assert abs(residuals.mean()) <= 4.5 * residuals.std() / np.sqrt(len(residuals))


def by_event(value):
    return value if isinstance(value, dict) else {"adverse": value}


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_data_follow_the_stated_truth(name):
    study = simulate(name, n=40_000)
    given = study.treatment[:, None] == np.array(study.arms)
    chances = study.propensity
    if chances.ndim == 1:
        chances = np.column_stack([1 - chances, chances])
    for residuals in ((given - chances) * (1 + chances)).T:
        assert_centred(residuals)

    residuals = study.outcome - study.outcome_means[given]
    assert_centred(residuals)
    assert_centred(residuals * study.outcome_means[given])
    assert_centred(residuals**2 - study.outcome_variances[given])
    for event, means in by_event(study.adverse_means).items():
        assert_centred(by_event(study.adverse)[event] - means[given])


def test_contrasts_are_the_differences_that_a_trial_sees():
    study = simulate("flat", n=100_000)
    treated = study.treatment == 1
    for observed, contrast, truth in [
        (study.outcome, study.benefit, 0.15),
        (study.adverse, study.harm, 0.2),
    ]:
        assert_allclose(contrast, np.full(100_000, truth), strict=True)
        assert_allclose(observed[treated].mean() - observed[~treated].mean(), truth, atol=0.012)


def test_the_seed_fixes_the_study():
    first, again, other = (simulate("poster", seed=seed) for seed in (3, 3, 4))
    assert_array_equal(first.outcome, again.outcome)
    assert not np.any(first.X == other.X)


def test_the_continuous_outcome_of_linear_stays_in_the_unit_interval():
    outcome = simulate("linear").outcome
    assert 0 < outcome.min() < outcome.max() < 1


@pytest.mark.parametrize("name", ["few_events", "small_arm", "never_treated", "two_binary"])
def test_only_the_limit_restrains_the_hard_cases(name):
    study = simulate(name)
    assert study.benefit.min() > 0
    assert study.harm.mean() > 1.5 * study.max_harm


def test_nobody_is_treated_where_the_propensity_is_zero():
    study = simulate("never_treated")
    assert study.treatment[study.X[:, 0] > 0.7].max() == 0


def test_ivf_is_an_untidy_frame_with_a_finite_truth():
    study = simulate("ivf")
    assert study.X.shape[0] == 4000
    assert (study.control, set(study.treatment)) == ("standard", {"standard", "high"})
    assert 0.05 < study.X.amh.isna().mean() < 0.12
    assert study.X.amh.skew() > 1
    assert pd.api.types.is_string_dtype(study.X.clinic)
    assert study.X.pcos.dtype == bool
    assert np.isfinite([study.benefit, study.harm, study.propensity]).all()


def test_ivf_doses_extends_ivf_by_an_arm_and_an_event():
    two, three = simulate("ivf", n=50), simulate("ivf_doses", n=50)
    assert three.arms == ("standard", "medium", "high")
    assert three.adverse.keys() == three.max_harm.keys() == {"hyperstimulation", "cancellation"}
    assert three.benefit.shape == three.harm["cancellation"].shape == (50, 2)
    assert_allclose(three.benefit[:, 1], two.benefit)
    assert_allclose(three.harm["hyperstimulation"][:, 1], two.harm)


def test_a_new_scenario_may_use_constants():
    study = Scenario(
        n=7,
        max_harm=0.05,
        propensity=lambda x: 0.5,
        outcome=lambda x: by_arm(0.3, 0.4 * x[:, 0]),
        adverse=lambda x: by_arm(0.1, 0.2),
    ).draw()
    assert study.control is None
    assert_allclose(study.benefit, 0.4 * study.X[:, 0])
    assert_allclose(study.adverse_means, [[0.1, 0.3]] * 7, strict=True)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"name must be one of linear, .*'lineal'"):
        simulate("lineal")


@pytest.mark.parametrize("n", [0, -5, 2.5])
def test_a_bad_size_is_refused(n):
    with pytest.raises(ValueError, match="n must be a positive whole number"):
        simulate("linear", n=n)


def test_array_studies_load_neither_pandas_nor_jax():
    script = (
        "import sys; from fwpolicy.datasets import simulate; simulate('linear');"
        "assert not {'pandas', 'jax', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
