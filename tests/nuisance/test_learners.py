import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fwpolicy.nuisance.default_learner import fit_default
from fwpolicy.nuisance.terms import expand


def contrast_error(means, rows=3000):
    """The learned contrast's root mean square error on fresh rows, over its spread if any."""
    rng = np.random.default_rng(0)
    x, arm = rng.random((rows + 2000, 10)).astype(np.float32), rng.integers(2, size=rows)
    true = np.column_stack(means(x))
    mean = true[np.arange(rows), arm]
    response = rng.normal(mean)
    terms = expand(x, np.arange(10))
    predict = fit_default(terms.take(np.arange(rows)), arm, response, np.ones(rows), False, 0)
    error = np.diff(predict(terms.take(np.arange(rows, len(x)))) - true[rows:])
    return np.sqrt(np.mean(error**2)) / (np.diff(true).std() or 1)


@pytest.mark.parametrize(
    "effect",
    [
        lambda x: 3 * x[:, 0],
        lambda x: np.sin(6 * x[:, 1]),
        lambda x: 8 * (x[:, 2] - 0.5) * (x[:, 3] - 0.5),
        lambda x: 2.0 * (x[:, 4] > 0.37),
        lambda x: 2.0 * ((abs(x[:, 5] - 0.5) < 0.3) & (x[:, 6] < 0.6)),
    ],
    ids=["linear", "curved", "product", "step", "subgroup"],
)
def test_it_finds_each_shape_of_effect(effect):
    assert contrast_error(lambda x: (2 * x[:, 9], 2 * x[:, 9] + effect(x))) < 0.3


def test_a_strong_baseline_does_not_leak_into_the_contrast():
    def means(x):
        baseline = 4 * x[:, 0] + 2 * np.sin(6 * x[:, 1]) + 3 * (x[:, 2] > 0.5)
        return baseline, baseline

    assert contrast_error(means) < 0.12  # A difference of two means alone errs by 0.037.


def test_trees_take_over_where_boxes_run_out(monkeypatch):
    def means(x):
        return 0 * x[:, 0], 6 * np.sin(14 * x[:, 0]) * np.sign(x[:, 1] - 0.2) + 6 * np.sin(
            20 * x[:, 2]
        )

    with_trees = contrast_error(means)
    monkeypatch.setattr("fwpolicy.nuisance.boosting._boost", lambda *_: None)
    assert with_trees < 0.7 * contrast_error(means)


def test_with_ample_data_it_agrees_with_logistic_regression():
    rng = np.random.default_rng(0)
    x = rng.random((20_000, 3)).astype(np.float32)
    y = rng.binomial(1, expit(x @ [2, -3, 1.5])).astype(float)
    terms = expand(x, np.arange(3))
    ours = fit_default(terms, np.zeros(len(y), int), y, np.ones(len(y)), True, 0)(terms)[:, 0]
    theirs = LogisticRegression(C=1e6).fit(x, y).predict_proba(x)[:, 1]
    assert np.abs(ours - theirs).mean() < 0.005
