"""What a user's estimator is given, and which estimators are refused."""

import copy
from functools import partial

import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostRegressor, StackingClassifier, VotingRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.tree import ExtraTreeRegressor

import fwpolicy as fw
from fwpolicy.nuisance.fitter import Fitter
from fwpolicy.nuisance.learner_weights import resample
from fwpolicy.nuisance.user_learner import UserLearner, read_learners
from fwpolicy.study.study import OUTCOME, read_study

N = 600
rng = np.random.default_rng(0)
X, ARM, Y = rng.random((N, 3)), rng.integers(2, size=N), rng.binomial(1, 0.3, N)
COUNT, FOLD, WEIGHTS = rng.poisson(1 + 2 * X[:, 0]), np.arange(N) % 3, 1 + 4 * Y
FITTED = LogisticRegression().fit(X, Y)


def predictions(learner, outcome=Y, seed=0, **roles):
    """Each row's held-out means, in the user's sign and units."""
    study = read_study(X, treatment=ARM, outcome=outcome, **roles)
    estimator = read_learners(learner, study)[OUTCOME]
    own = UserLearner(estimator, study.features, study.lower_is_better, seed)
    response = study.responses[OUTCOME]
    means = Fitter(study, FOLD).without_pairs(own, response)
    sign = -1 if study.lower_is_better else 1
    return sign * (response.origin + response.unit * means[FOLD, np.arange(N)])


class KeepsItsFit(LogisticRegression):
    def __sklearn_clone__(self):
        return copy.deepcopy(self)


def after(step):
    return make_pipeline(step, LogisticRegression())


@pytest.mark.parametrize(
    "learner",
    [
        FrozenEstimator(FITTED),
        make_pipeline(StandardScaler(), FrozenEstimator(FITTED)),
        CalibratedClassifierCV(FrozenEstimator(FITTED)),
        GridSearchCV(after(None), {"logisticregression": [FrozenEstimator(FITTED)]}),
        StackingClassifier([("a", FITTED)], cv="prefit"),
        KeepsItsFit(warm_start=True).fit(X, Y),
        after(SelectFromModel(FITTED, prefit=True)),
        after(FunctionTransformer(FITTED.predict_proba)),
        after(FunctionTransformer(partial(LogisticRegression.predict_proba, FITTED))),
        after(FunctionTransformer(lambda x: FITTED.predict_proba(x))),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_a_learner_that_stays_fitted_is_refused(learner):
    with pytest.raises(ValueError, match=r"learners: .*outcome.*(frozen|already fitted)"):
        predictions(learner)


@pytest.mark.parametrize(
    "entry",
    [
        partial(fw.fit, adverse=Y[::-1], max_harm=0.1),
        partial(fw.fit_no_harm, max_harm=0.1),
        partial(fw.evaluate, 1),
        partial(fw.share_hurt, 1),
    ],
)
def test_every_entry_point_refuses_it(entry):
    with pytest.raises(ValueError, match=r"propensity.*frozen"):
        entry(X, treatment=ARM, outcome=Y, learners={"propensity": FrozenEstimator(FITTED)})


def test_a_fit_that_cloning_resets_and_stateless_steps_are_fine():
    expected = predictions(LogisticRegression())
    for learner in (FITTED, KeepsItsFit(), after(FunctionTransformer(lambda x: np.abs(x)))):
        np.testing.assert_allclose(predictions(learner), expected)
    assert predictions(after(Normalizer()).fit(X, Y)).std() > 0


def search(learner, grid=None, **options):
    return GridSearchCV(learner, grid or {}, **{"cv": 2} | options)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(StandardScaler(), make_pipeline(model)),
        lambda model: search(make_pipeline(model)),
        lambda model: make_pipeline(search(model)),
        lambda model: search(Pipeline([("last", KNeighborsRegressor())]), {"last": [model]}),
        lambda model: VotingRegressor([("a", make_pipeline(model))]),
        lambda model: TransformedTargetRegressor(make_pipeline(model)),
    ],
)
def test_weights_reach_a_wrapped_model(wrap, routing):
    expected = predictions(LinearRegression(), weights=WEIGHTS)
    learner = wrap(LinearRegression())
    with sklearn.config_context(enable_metadata_routing=routing):
        np.testing.assert_allclose(predictions(learner, weights=WEIGHTS), expected, atol=1e-8)
    assert type(learner).__module__.startswith("sklearn")


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_a_search_scores_by_weight(scoring):
    """The outcome's mean is 0.3, and 0.68 by weight."""
    constant = make_pipeline(DummyRegressor(strategy="constant"))
    learner = search(constant, {"dummyregressor__constant": [0.3, 0.68]}, scoring=scoring)
    np.testing.assert_allclose(predictions(learner, weights=WEIGHTS), 0.68)


@pytest.mark.parametrize(
    "learner",
    [
        KNeighborsRegressor(40),
        make_pipeline(StandardScaler().set_output(transform="pandas"), KNeighborsRegressor(40)),
        make_pipeline(AdaBoostRegressor(DummyRegressor(), n_estimators=1)),
    ],
)
def test_weights_count_for_learners_that_take_none_or_cannot_route_them(learner):
    with sklearn.config_context(enable_metadata_routing=True):
        mean = predictions(learner, weights=WEIGHTS).mean()
    assert mean == pytest.approx(np.average(Y, weights=WEIGHTS), abs=0.06)


@given(st.lists(st.floats(1e-6, 1e3), min_size=2, max_size=50))
def test_resampling_repeats_each_row_by_its_weight(weights):
    weights = np.array(weights)
    target = np.arange(len(weights)) % 2
    rows = resample(target, weights)
    assert set(target[rows]) == {0, 1}
    assert np.abs(np.bincount(rows, minlength=len(rows)) - weights / weights.mean()).max() < 2


@pytest.mark.parametrize(
    ("learner", "outcome"),
    [
        (PoissonRegressor(alpha=1e-4), COUNT),
        (LogisticRegression(class_weight={0: 1, 1: 5}), Y),
        (DummyClassifier(strategy="constant", constant=1), Y),
    ],
)
def test_lower_is_better_does_not_change_what_a_learner_sees(learner, outcome):
    lowered = predictions(learner, outcome, lower_is_better=True)
    np.testing.assert_allclose(lowered, predictions(learner, outcome), atol=1e-12)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_regressor_sees_two_values_in_their_own_units(lower_is_better):
    learner = DummyRegressor(strategy="constant", constant=12)
    np.testing.assert_allclose(
        predictions(learner, 10 + 5 * Y, lower_is_better=lower_is_better), 12
    )


@pytest.mark.parametrize(
    "build",
    [
        lambda: RidgeCV(np.geomspace(0.1, 1e3, 6), cv=KFold(2, shuffle=True)),
        lambda: make_pipeline(RidgeCV([0.1, 1e3], cv=ShuffleSplit(1))),
        lambda: RidgeCV([0.1, 1e3], cv=RepeatedKFold(n_splits=2, n_repeats=1)),
        lambda: ExtraTreeRegressor(random_state=np.random.RandomState()),
        lambda: search(Pipeline([("last", RidgeCV())]), {"last": [ExtraTreeRegressor()]}),
    ],
)
def test_the_seed_fixes_every_random_part(build):
    first, again, other = (predictions(build(), seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_whole_number_is_kept_as_the_seed():
    learner = ExtraTreeRegressor(random_state=7)
    assert (predictions(learner, seed=1) == predictions(learner, seed=2)).all()


class ReadsSettings(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.memory_ = sklearn.get_config()["working_memory"]
        return self

    def predict(self, X):
        return np.full(len(X), self.memory_ + sklearn.get_config()["working_memory"])


def test_settings_reach_our_threads(monkeypatch):
    monkeypatch.setattr("fwpolicy.runtime.threads._FEWEST_ROWS", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    with sklearn.config_context(working_memory=7):
        np.testing.assert_allclose(predictions(ReadsSettings(), COUNT), 14)
