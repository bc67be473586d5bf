import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fwpolicy import steps
from fwpolicy.study.response import Response


def learn(x, rows, arm, response, bounded=False):
    """The default learner's means at every row of x, from the first `rows` of them."""
    learner = steps.DefaultLearner(x, np.arange(x.shape[1]), 0)
    predict = learner.fit(np.arange(rows), arm, Response(response, bounded), np.ones(rows))
    return predict(np.arange(len(x)))


def contrast_error(means, rows=3000):
    """The learned contrast's root mean square error on fresh rows, over its spread if any."""
    rng = np.random.default_rng(0)
    x, arm = rng.random((rows + 2000, 10)).astype(np.float32), rng.integers(2, size=rows)
    true = np.column_stack(means(x))
    mean = true[np.arange(rows), arm]
    response = rng.normal(mean)
    error = np.diff(learn(x, rows, arm, response) - true)[rows:]
    return np.sqrt(np.mean(error**2)) / (np.diff(true).std() or 1)


@pytest.mark.parametrize(
    "effect",
    [
        lambda x: 3 * x[:, 0],
        lambda x: np.sin(6 * x[:, 1]),
        lambda x: 8 * (x[:, 2] - 0.5) * (x[:, 3] - 0.5),
        lambda x: 2.0 * (x[:, 4] > 0.37),
        lambda x: 2.0 * ((abs(x[:, 5] - 0.5) < 0.3) & (x[:, 6] < 0.6)),
        lambda x: 3.0 * ((x[:, :4] > [0.2, 0.3, 0.25, 0.4]).all(axis=1)),
        lambda x: 1.0 * np.sign(x[:, 0] - 0.5) * np.sign(x[:, 1] - 0.5),
        lambda x: 8 * (x[:, 0] > 0.4) * (x[:, 1] - 0.5) * (x[:, 2] < 0.7),
    ],
    ids=["linear", "curved", "product", "step", "subgroup", "four-way", "chequered", "slope"],
)
def test_it_finds_each_shape_of_effect(effect):
    assert contrast_error(lambda x: (2 * x[:, 9], 2 * x[:, 9] + effect(x))) < 0.3


def test_a_strong_baseline_does_not_leak_into_the_contrast():
    def means(x):
        baseline = 4 * x[:, 0] + 2 * np.sin(6 * x[:, 1]) + 3 * (x[:, 2] > 0.5)
        return baseline, baseline

    assert contrast_error(means) < 0.12  # A difference of two means alone errs by 0.037.


def test_it_follows_many_bends():
    def means(x):
        return 0 * x[:, 0], 6 * np.sin(14 * x[:, 0]) * np.sign(x[:, 1] - 0.2) + 6 * np.sin(
            20 * x[:, 2]
        )

    assert contrast_error(means) < 0.3


def test_with_ample_data_it_agrees_with_logistic_regression():
    rng = np.random.default_rng(0)
    x = rng.random((20_000, 3)).astype(np.float32)
    y = rng.binomial(1, expit(x @ [2, -3, 1.5])).astype(float)
    ours = learn(x, len(y), np.zeros(len(y), int), y, bounded=True)[:, 0]
    theirs = LogisticRegression(C=1e6).fit(x, y).predict_proba(x)[:, 1]
    assert np.abs(ours - theirs).mean() < 0.005
