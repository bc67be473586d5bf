import numpy as np
import pytest
from scipy import stats

from fwpolicy.inference.measure import measure
from fwpolicy.inference.scores import Scores, make_scores
from fwpolicy.inference.walk import walk
from fwpolicy.problem.criteria import Criterion
from fwpolicy.study.response import Observations


@pytest.fixture
def seen():
    rng = np.random.default_rng(0)
    e = rng.uniform(0.2, 0.8, 5000)
    means = rng.uniform(0.1, 0.9, (5000, 2))
    arm, y = rng.binomial(1, e), rng.binomial(1, 0.4, 5000).astype(float)
    return Observations(y, True, arm, means, np.column_stack([1 - e, e]), np.ones(5000))


def gammas(seen):
    (m0, m1), e, a, y = seen.means.T, seen.propensity[:, 1], seen.arm, seen.values
    return m0 + (1 - a) * (y - m0) / (1 - e), m1 + a * (y - m1) / np.maximum(e, 1e-9)


def values(seen, form):
    return make_scores({"x": Criterion("y", form)}, {"y": seen}, None).values[:, 0, 0]


def test_each_form_has_its_textbook_score(seen):
    (m0, m1), (g0, g1) = seen.means.T, gammas(seen)
    expected = {
        "difference": g1 - g0,
        "u": g0 - m0 * g1 - m1 * (g0 - m0),
        "w": np.where(m0 + m1 >= 1, 1 - g1, g0),
        "least_hurt": np.where(m1 <= m0, g0 - g1, 0),
    }
    for form, score in expected.items():
        np.testing.assert_allclose(values(seen, form)[:, 0], score, atol=1e-12)


def test_a_row_that_is_never_treated_is_charged_its_worst_case(seen):
    never = (seen.arm == 0) & (np.arange(5000) < 500)
    seen.propensity[never] = [1, 0]
    g0 = gammas(seen)[0][never]
    for form, worst in (("difference", 1 - g0), ("u", g0)):
        estimate, _, largest = values(seen, form)[never].T
        np.testing.assert_allclose([estimate, largest], [worst, worst])
    np.testing.assert_allclose(values(seen, "difference")[never, 1], -g0)


def plain(values, weights=None, clusters=None):
    rows = len(values)
    weights = np.ones(rows) if weights is None else weights
    return Scores(
        ("x",), values.reshape(-1, 1, 1, 1), np.zeros((rows, 1, 1, 2, 2)), weights, clusters
    )


def everyone(rows):
    return np.ones((1, len(rows), 1)), None


@pytest.mark.parametrize("size", [1, 7, 3000])
def test_bounds_are_the_t_interval_of_the_cluster_means(size):
    rng = np.random.default_rng(size)
    count = 5000 if size < 100 else 12
    clusters = rng.permutation(np.arange(count).repeat(size))
    scores = rng.normal(size=count)[clusters] + rng.normal(size=len(clusters))
    means = np.bincount(clusters, scores) / size
    found = measure(plain(scores, clusters=clusters if size > 1 else None), everyone, 0.95).at(
        0, "x"
    )
    expected = stats.t.interval(0.9, count - 1, means.mean(), stats.sem(means))
    assert (found.lower, found.upper) == pytest.approx(expected)


def test_weights_give_the_weighted_mean():
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(size=300), rng.random(300)
    found = measure(plain(scores, weights), everyone, 0.95).at(0, "x")
    assert found.estimate == pytest.approx(np.average(scores, weights=weights))


def test_the_walk_stops_at_the_first_failure_though_later_policies_would_pass():
    position = np.arange(4000) / 4000
    scores = plain(np.where(position < 0.5, 1.0, -1.0))

    def path(positions):
        return lambda rows: ((position[rows] < positions[:, None])[..., None] * 1.0, None)

    walked = walk(scores, path, np.linspace(0, 1, 11), {"x": 0.25}, 0.95)
    assert walked.stopped_by == ("x",)
    assert 0.23 < walked.positions[walked.last] < 0.25
    assert walked.measures.at(-1, "x").upper < 0.25
    assert walk(scores, path, np.linspace(0, 1, 11), {"x": 0.6}, 0.95).stopped_by == ()
