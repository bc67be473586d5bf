"""Several arms under several limits."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import fwpolicy as fw
from fwpolicy.policies.prices import relative_prices
from fwpolicy.policies.rules.sharp import Ladder, find_switches

ROWS = 1000
ARMS = ("none", "high", "low")
LOOSE = {"max_harm": {"mild": 1, "severe": 1}, "max_treated": 1, "max_cost": 100, "max_hurt": 1}


def truths(X):
    """Each criterion's true value by row and arm. The low dose is as good where x1 is small."""
    zero = np.zeros(len(X))
    gain = np.column_stack([zero, zero + 0.5, 0.6 - 0.5 * X[:, 0]])
    return {
        "gain": gain,
        "mild": np.outer(X[:, 1], [0, 0.6, 0.2]),
        "severe": np.outer(X[:, 2], [0, 0.3, 0.1]),
        "treated": np.outer(zero + 1, [0, 1, 1]),
        "cost": np.outer(1 + X[:, 3], [0, 10, 4]),
        "hurt": 0.3 * (0.7 - gain) * [0, 1, 1],
    }


def draw(seed):
    rng = np.random.default_rng(seed)
    X, arm = rng.random((ROWS, 5)), rng.integers(3, size=ROWS)
    own = {name: values[np.arange(ROWS), arm] for name, values in truths(X).items()}
    return X, {
        "treatment": np.array(ARMS)[arm],
        "control": "none",
        "outcome": rng.binomial(1, 0.3 + own["gain"]),
        "adverse": {name: rng.binomial(1, 0.03 + own[name]) for name in ("mild", "severe")},
        "cost": {"none": 2, "high": 12 + 10 * X[:, 3], "low": 6 + 4 * X[:, 3]},
    }


@pytest.fixture(scope="module")
def study():
    return draw(0)


@pytest.fixture(scope="module")
def fits():
    return [fw.fit(X, **roles, **LOOSE) for X, roles in map(draw, range(4))]


@pytest.fixture(scope="module")
def loose(fits):
    return fits[0]


def true_value(result, name):
    X = np.random.default_rng(1).random((10_000, 5))
    return (result.policy.predict_proba(X) * truths(X)[name]).sum(axis=1).mean()


def test_each_person_gets_their_best_arm_by_its_label(loose):
    assert loose.policy.arms == ARMS
    assert loose.share_treated == pytest.approx(1)
    assert not any(limit.binds for limit in loose.limits.values())
    assert true_value(loose, "gain") > 0.48
    assert loose.policy.predict([[0.95, 0.5, 0.5, 0.5, 0.5]]).tolist() == ["high"]
    with pytest.raises(ValueError, match=r"harms\[name\]"):
        _ = loose.harm


@pytest.mark.parametrize(
    ("name", "most"),
    [("mild", 0.08), ("severe", 0.04), ("treated", 0.4), ("cost", 3.0), ("hurt", 0.04)],
)
def test_each_kind_of_limit_binds_and_holds(fits, name, most):
    event = name in LOOSE["max_harm"]
    limits = {"max_harm": {name: most}} if event else {f"max_{name}": most}
    results = [each.with_limits(**limits) for each in fits]
    result = results[0]
    assert 0.85 * most < result.estimates[name].upper <= most
    assert [key for key, limit in result.limits.items() if limit.binds] == [name]
    assert result.limits[name].price > 0
    # The mean of four errors has half their margin, and twice that is beyond chance.
    for key in result.estimates:
        values = [(true_value(each, key), each.estimates[key]) for each in results]
        errors = [(true - found.estimate) / (found.upper - found.lower) for true, found in values]
        assert abs(np.mean(errors)) < 0.5, key


def test_all_limits_hold_together_and_survive_saving(study, loose, tmp_path):
    X, roles = study
    limits = {"max_treated": 0.6, "max_cost": 4.0, "max_hurt": 0.07}
    result = loose.with_limits(max_harm={"mild": 0.08, "severe": 0.05}, **limits)
    assert result.gain.lower > 0
    assert all(result.estimates[name].upper <= lim.maximum for name, lim in result.limits.items())
    chances = result.policy.predict_proba(X)
    assert chances[:, 2].mean() > chances[:, 1].mean()
    assert result.estimates["cost"].estimate == pytest.approx(
        (chances * truths(X)["cost"]).sum(axis=1).mean(), rel=0.05
    )

    result.save(tmp_path / "doses")
    loaded = fw.load(tmp_path / "doses")
    np.testing.assert_array_equal(loaded.policy.predict_proba(X), chances)
    assert (loaded.limits, loaded.harms, str(loaded)) == (result.limits, result.harms, str(result))
    evaluated = fw.evaluate(result, X, **roles)
    assert evaluated.harms["severe"].upper == pytest.approx(result.harms["severe"].upper)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_harm": 0.1}, "max_harm must be a dict"),
        ({"max_harm": {"mild": 0.1}}, "max_harm must name the events"),
        ({"max_treated": 60}, "max_treated must be"),
        ({"max_cost": None}, "cost and max_cost"),
        ({"cost": {"high": 1}}, "cost must name the arms"),
        ({"propensity": 0.3}, "propensity must map the arms"),
        ({"outcome": np.arange(ROWS)}, "outcome must be binary"),
        ({"treatment": np.arange(ROWS)}, "limit is 8 arms"),
    ],
)
def test_unclear_limits_are_refused(study, change, message):
    with pytest.raises(ValueError, match=message):
        fw.fit(study[0], **study[1] | LOOSE | change)


def best_gain(benefit, burdens, budgets):
    rows, arms = benefit.shape
    spending = burdens.transpose(1, 0, 2).reshape(len(budgets), -1) / rows
    one_arm_each = sparse.kron(sparse.eye(rows), np.ones((1, arms)))
    bounds = sparse.vstack([spending, one_arm_each]), [*budgets, *np.ones(rows)]
    return -linprog(-benefit.ravel() / rows, *bounds, method="highs").fun


@pytest.mark.parametrize(
    "budgets", [(0.05, 0.02, 0.5), (0.02, 0.05, 0.9), (0.1, 0.05, 0.25), (0.06, 0.025, 0.7)]
)
@pytest.mark.parametrize("protective", [0.0, 0.2])
def test_with_true_contrasts_the_gain_is_within_one_percent_of_a_linear_program(
    budgets, protective
):
    rows, doses, budgets = 2000, np.array([1, 2, 3]), np.array(budgets)
    x = np.random.default_rng(0).random((4, rows, 1))
    benefit = (0.4 + 1.2 * x[0]) * np.exp(-((doses - 0.5 - 3 * x[1]) ** 2) / 1.5) - 0.1
    mild, severe = 0.12 * doses * (x[2] - protective), 0.025 * doses**2 * x[3]
    burdens = np.stack([mild, severe, np.ones_like(mild)], axis=1)

    prices = relative_prices(benefit, burdens, budgets, np.ones(rows))
    values = np.stack([benefit, prices @ burdens], axis=1)
    switches = find_switches(values / np.sqrt((values**2).mean(axis=(0, 2)))[:, None], 100.0)
    ladder = Ladder.of(switches, np.ones(rows))
    chances = switches.chances(ladder.cuts(np.linspace(0, ladder.top, 1000)))
    within = (np.einsum("pia,ima->pm", chances, burdens) / rows <= budgets).all(axis=1)
    gain = (chances[within.argmin() - 1] * benefit).sum() / rows

    assert 0.99 <= gain / best_gain(benefit, burdens, budgets) <= 1 + 1e-9
