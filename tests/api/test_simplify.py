import io
import pickle
import re
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from fwpolicy.api.simplify import learn_trees
from fwpolicy.report.tree_plot import plot_tree
from fwpolicy.study.thresholds import roundest

ARMS = ("none", "high", "low")
LIMITS = {"max_harm": {"mild": 0.2, "severe": 0.2}, "max_treated": 0.9}
pytestmark = pytest.mark.filterwarnings("ignore::fwpolicy.UnfamiliarValuesWarning")


def people(rng, n):
    return pd.DataFrame(
        {
            "age": rng.integers(20, 80, n),
            "marker $_{x$": np.where(rng.random(n) < 0.15, np.nan, rng.normal(size=n)),
            "site": rng.choice(list("ABCD"), n),
            "noise": rng.random(n),
        }
    )


def benefits(X):
    """The high dose helps the young where the marker is low or missing; the low one, A and B."""
    high = np.where((X.age <= 50) & ~(X["marker $_{x$"] > 0), 4, -2)
    return np.column_stack([0 * high, high, np.where(X.site.isin(["A", "B"]), 2, -2)])


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X, arm = people(rng, 1000), rng.integers(3, size=1000)
    return X, {
        "treatment": np.array(ARMS)[arm],
        "control": "none",
        "outcome": benefits(X)[np.arange(1000), arm] + rng.normal(size=1000) / 4,
        "adverse": {name: rng.random(1000) < 0.03 + 0.05 * arm for name in ("mild", "severe")},
        "propensity": dict.fromkeys(ARMS, 1 / 3),
        "clusters": np.arange(1000) // 2,
    }


@pytest.fixture(scope="module")
def full(study):
    return fw.fit(study[0], **study[1], **LIMITS)


@pytest.fixture(scope="module")
def tree(full):
    return full.simplify(3)


def follow(lines, person):
    """Apply the printed rule as a reader would, to get the chance of each arm."""
    if not lines[0].startswith("if "):
        given = re.findall(r"give '(\w+)'(?: (\d+)%)?", lines[0])
        chances = {arm: int(share or 100) / 100 for arm, share in given}
        return [chances.get(arm, 0) for arm in ARMS]
    name, options = re.fullmatch(r"if (.+?) is (.+):", lines[0]).groups()
    value, yes = person[name], False
    for option in options.split(" or "):
        if option.startswith(("at most", "above")):
            number = float(option.split()[-1])
            yes |= value > number if option.startswith("above") else value <= number
        else:
            yes |= pd.isna(value) if option == "missing" else repr(value) == option
    split = lines.index("otherwise:")
    return follow([line[4:] for line in (lines[1:split] if yes else lines[split + 1 :])], person)


def test_the_printed_rule_is_the_rule_applied(full, tree):
    rng = np.random.default_rng(1)
    for result in (tree, full.with_limits(max_treated=0.15).simplify(5)):
        X = people(rng, 2000)
        asked = [node.question for node in result.policy.rule.nodes() if node.question]
        for name in ("age", "marker $_{x$", "noise"):
            cuts = np.array([q.threshold or 0 for q in asked if q.column.name == name])
            edges = [*cuts, *np.nextafter(cuts, np.inf), np.nan, X[name].min(), X[name].max()]
            X[name] = np.where(rng.random(len(X)) < 0.5, X[name], rng.choice(edges, len(X)))
        X["site"] = rng.choice(np.array([*"ABCDE", None]), len(X))
        lines = str(result.policy).splitlines()
        expected = [follow(lines, person) for person in X.to_dict("records")]
        np.testing.assert_allclose(result.policy.predict_proba(X), expected, atol=1e-12)


def test_a_tree_finds_a_rule_that_is_one(tree):
    X = people(np.random.default_rng(1), 5000)
    gain = (tree.policy.predict_proba(X[list(tree.policy.columns)]) * benefits(X)).sum(1).mean()
    assert gain > 0.85 * benefits(X).max(axis=1).mean()
    assert tree.policy.rule.depth <= 3
    assert "noise" not in tree.policy.columns


def test_the_certificate_and_the_gain_given_up_are_the_shipped_trees(study, full, tree):
    X, roles = study
    assert tree.certified
    assert all(tree.estimates[name].upper <= limit.maximum for name, limit in tree.limits.items())
    judged = full.fitted.nuisances.fold >= 2
    treated = 1 - tree.policy.predict_proba(X)[:, 0]
    assert tree.share_treated == pytest.approx(treated[judged].mean())
    assert tree.policy.rule.branches[0].share == pytest.approx(
        tree.policy.rule.question.holds(
            tree.policy.encoder.encode([X[c] for c in tree.policy.columns])[0]
        ).mean()
    )
    stump = full.simplify(1)
    assert stump.given_up.lower > 0
    assert stump.given_up.estimate == pytest.approx(
        full.gain.estimate - stump.gain.estimate, abs=0.15
    )
    with pytest.raises(ValueError, match="learned from these people"):
        fw.evaluate(tree, X, **roles)


def test_the_rows_that_certify_do_not_shape_the_trees(study, full):
    X, roles = study
    fold = full.fitted.nuisances.fold
    changed = {
        "outcome": np.where(fold < 2, roles["outcome"], -roles["outcome"]),
        "adverse": {name: event ^ (fold >= 2) for name, event in roles["adverse"].items()},
    }
    other = fw.fit(X, **roles | changed, **LIMITS, folds=fold)
    assert (other.policy.predict_proba(X) != full.policy.predict_proba(X)).any()
    paths = [learn_trees(result.fitted, fold < 2, 2) for result in (full, other)]
    first, second = (path.policies(path.positions)(np.arange(1000))[0] for path in paths)
    np.testing.assert_array_equal(first, second)


def test_a_tight_limit_holds_the_tree_back(full, tree):
    tight = full.with_limits(max_harm={"severe": 0.04}).simplify(2)
    assert tight.harms["severe"].upper <= 0.04 < tree.harms["severe"].upper
    assert tight.limits["severe"].binds
    assert tight.frontier.chosen.sum() == 1
    assert astuple(tight.gain) == pytest.approx(tight.path["gain"][tight.chosen])


def test_a_tree_that_treats_nobody_reads_no_column(study, full):
    nobody = full.with_limits(max_harm={"severe": 1e-5}).simplify()
    assert nobody.policy.columns == ()
    assert set(nobody.policy.predict(study[0])) == {"none"}
    assert str(nobody.policy) == "give 'none'  [100% of people]"
    plot_tree(nobody).savefig(io.BytesIO())


def test_a_tree_is_saved_and_pickled(study, tree, tmp_path):
    tree.save(tmp_path / "tree")
    for again in (fw.load(tmp_path / "tree"), pickle.loads(pickle.dumps(tree))):
        assert str(again.policy) == str(tree.policy)
        assert again.given_up == tree.given_up
        np.testing.assert_array_equal(
            again.policy.predict_proba(study[0]), tree.policy.predict_proba(study[0])
        )


def test_the_picture_has_every_node_and_takes_names_as_text(tree):
    figure = plot_tree(tree)
    figure.savefig(io.BytesIO())
    words = [
        text.get_text() for text in figure.axes[0].texts if text.get_text() not in ("yes", "no")
    ]
    assert len(words) == len(list(tree.policy.rule.nodes()))
    assert any("marker $_{x$" in word for word in words)


def test_what_cannot_be_simplified_says_why(full):
    for depth in (0, 6, 2.5):
        with pytest.raises(ValueError, match="max_depth"):
            full.simplify(depth)
    with pytest.raises(ValueError, match="holds no rows"):
        replace(full, fitted=None).simplify()
    with pytest.raises(ValueError, match="not a tree"):
        plot_tree(full)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0, 1, 0), (38.2, 41.7, 40), (0.2999999, 0.31, 0.3), (-0.3, 0.2, 0), (1234, 1790, 1500)],
)
def test_thresholds_are_round(low, high, expected):
    assert roundest(low, high) == expected
