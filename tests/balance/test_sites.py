"""Sites that confound: as a covariate, and as the clusters too."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import fwpolicy as fw

ROWS, HARM = 4000, 0.2


def draw(sites):
    """The sites that treat most have the fewest events, so a crude contrast sees little harm."""
    rng = np.random.default_rng(0)
    site = np.arange(ROWS) * sites // ROWS
    keen = rng.permutation(np.linspace(0, 1, sites))[site]
    X = pd.DataFrame({"age": rng.random(ROWS), "site": [f"site {s}" for s in site]})
    arm = rng.random(ROWS) < 0.2 + 0.6 * keen
    roles = {
        "treatment": arm,
        "outcome": rng.random(ROWS) < 0.3 + 0.4 * arm * X.age,
        "adverse": 0.75 - 0.7 * keen + HARM * arm,  # a risk, so that little but bias is left
    }
    assert roles["adverse"][arm].mean() - roles["adverse"][~arm].mean() < HARM - 0.12
    return X, roles


X, ROLES = draw(sites=20)
DUMMIES = pd.get_dummies(X, dtype=float)


@pytest.mark.parametrize("covariates", [X, DUMMIES], ids=["category", "indicators"])
def test_sites_are_adjusted_for_when_they_are_the_clusters_too(covariates):
    result = fw.fit(covariates, **ROLES, clusters=X.site, max_harm=0.1)
    assert result.everyone[0]["adverse"].estimate == pytest.approx(HARM, abs=0.02)
    assert result.certified and result.policy.columns == ("age",)
    assert "which the policy does not read" in " ".join(str(result).split())
    assert 0.3 < result.policy.predict(pd.DataFrame({"age": np.linspace(0, 1, 200)})).mean() < 0.5


NUMBER = pd.factorize(X.site)[0]


@pytest.mark.parametrize(
    ("code", "clusters"), [(101 + NUMBER, X.site), (70 * NUMBER, (70 * NUMBER).astype(str))]
)
def test_evaluate_adjusts_for_them_too_even_by_their_codes(code, clusters):
    found = fw.evaluate(np.ones(ROWS), X.assign(site=code), **ROLES, clusters=clusters)
    assert found.harm.estimate == pytest.approx(HARM, abs=0.02)


def test_a_policy_cannot_be_made_to_read_the_clusters_labels():
    with pytest.raises(ValueError, match=r"\['site'\], which label the clusters"):
        fw.fit(X, **ROLES, clusters=X.site, max_harm=0.1, policy_columns=["age", "site"])
    with pytest.raises(ValueError, match="Every column of X labels the clusters"):
        fw.fit(X[["site"]], **ROLES, clusters=X.site, max_harm=0.1)


def test_a_policy_reads_a_number_that_describes_the_sites():
    result = fw.fit(X.assign(beds=50 + 7 * NUMBER), **ROLES, clusters=X.site, max_harm=0.1)
    assert result.policy.columns == ("age", "beds")


def test_a_policy_reads_sites_that_hold_many_clusters():
    result = fw.fit(X, **ROLES, clusters=np.arange(ROWS) // 4, max_harm=0.1)
    assert result.policy.columns == ("age", "site")


@pytest.mark.parametrize("propensity", [0.5, None])
def test_a_cluster_trial_is_not_explained_away_by_its_own_labels(propensity):
    site = pd.factorize(X.site)[0]
    arm = site % 2
    risk = np.random.default_rng(1).uniform(0.1, 0.7, 20)[site] + HARM * arm
    roles = ROLES | {"treatment": arm, "adverse": risk}
    found = fw.evaluate(np.ones(ROWS), X, **roles, clusters=site, propensity=propensity).harm
    by_site = risk[:: ROWS // 20]
    error = np.sqrt((by_site[::2].var(ddof=1) + by_site[1::2].var(ddof=1)) / 10)
    assert found.upper - found.estimate > 1.645 * error


@pytest.mark.parametrize("clustered", [False, True])
def test_many_small_sites_are_adjusted_for_even_by_a_learner_that_ignores_them(clustered):
    X, roles = draw(sites=200)
    options = {"clusters": X.site if clustered else None, "learners": DummyRegressor()}
    result = fw.fit(X, **roles, **options, max_harm=0.1)
    assert result.everyone[0]["adverse"].estimate == pytest.approx(HARM, abs=0.01)
    again = fw.evaluate(result, X[::-1], **{k: v[::-1] for k, v in roles.items()})
    assert again.harm.estimate == pytest.approx(result.harm.estimate)


def test_a_site_that_lacks_an_arm_borrows_its_risk_from_the_other():
    X, roles = draw(sites=200)
    site = pd.factorize(X.site)[0]
    risk = roles["adverse"] - HARM * roles["treatment"]
    arm = roles["treatment"] & (risk < np.quantile(risk, 0.97))
    assert (np.bincount(site, arm) == 0).sum() >= 6
    roles |= {"treatment": arm, "adverse": risk + HARM * arm}
    found = fw.evaluate(np.ones(ROWS), X, **roles, learners=DummyRegressor())
    assert found.harm.estimate == pytest.approx(HARM, abs=0.003)


def test_each_arm_has_its_own_effect_of_a_site():
    rng = np.random.default_rng(0)
    site = np.arange(ROWS) // 40
    keen = np.linspace(0, 1, 100)[site]
    arm = rng.random(ROWS) < 0.25 + 0.6 * keen
    roles = ROLES | {"treatment": arm, "adverse": 0.02 + 2 * HARM * keen * arm}
    assert roles["adverse"][arm].mean() - 0.02 > HARM + 0.03
    blind = {"learners": dict.fromkeys(["adverse", "propensity"], DummyRegressor())}
    found = fw.evaluate(np.ones(ROWS), X.assign(site=pd.Categorical(site)), **roles, **blind)
    assert found.harm.estimate == pytest.approx(HARM, abs=0.005)


def test_small_sites_that_never_give_an_arm_are_charged_its_worst_case():
    X, roles = draw(sites=200)
    never = pd.factorize(X.site)[0] < 30
    roles["treatment"] &= ~never
    found = fw.evaluate(never, X, **roles)
    assert found.facts.unsupported == pytest.approx(never.mean(), abs=0.01)
    assert found.harm.upper > 0.95 * np.mean(never * (1 - roles["adverse"]))


def test_tiny_levels_that_often_lack_an_arm_are_not_certified():
    X, roles = draw(sites=800)
    result = fw.fit(X, **roles, max_harm=0.1)
    assert not result.certified and not result.simplify(1).certified
    for found in (result, fw.evaluate(np.ones(ROWS), X, **roles)):
        assert "Column 'site' predicts who is treated" in " ".join(str(found).split())


def test_rare_levels_are_doubted_only_if_they_predict_an_unknown_propensity():
    rng = np.random.default_rng(0)
    doctor = rng.integers(700, size=3000)
    habit = rng.uniform(0.1, 0.9, 700)[doctor]

    def caveat(chance, **known):
        roles = {"treatment": rng.binomial(1, chance, 3000), "outcome": rng.random(3000)}
        X = {"doctor": doctor, "age": rng.random(3000)}
        return fw.evaluate(np.ones(3000), X, **roles, **known).caveat

    assert caveat(0.5) is None and caveat(habit, propensity=habit) is None
    assert "'doctor'" in caveat(habit)
