"""`groups=` and `max_group_harm=`."""

import json
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

import fwpolicy as fw
from fwpolicy import steps
from fwpolicy.inference.scores import restrict

MARKUP, FORMULA = "<script>men</script>", "=women()"
ROWS = 1000


@cache
def trial():
    """Men gain and suffer most. X does not say who they are."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((ROWS, 3)), columns=["a", "b", "c"])
    man, arm = rng.random(ROWS) < 0.4, rng.binomial(1, 0.5, ROWS)
    roles = {
        "treatment": arm,
        "outcome": rng.binomial(1, 0.2 + arm * (0.1 + 0.5 * X.a)),
        "adverse": rng.binomial(1, 0.05 + arm * (0.02 + 0.4 * man)),
        "propensity": 0.5,
    }
    return X, roles, pd.Series(np.where(man, MARKUP, FORMULA), name="sex")


@cache
def limited():
    X, roles, sex = trial()
    return fw.fit(X.assign(sex=sex), **roles, max_harm=0.2, groups=sex, max_group_harm=0.15)


def grouped(groups, **roles):
    X, own, _ = trial()
    return steps.add_groups(steps.read_study(X, **own | roles), groups)


def test_groups_alone_leave_a_trials_policy_as_it_is():
    X, roles, sex = trial()
    plain, result = (fw.fit(X, **roles, max_harm=0.1, groups=given) for given in (None, sex))
    assert result.estimates == plain.estimates and plain.groups is None
    table = result.groups
    assert table.rows.to_dict() == sex.value_counts().to_dict()
    shares = pd.Series(result.policy.predict_proba(X)[:, 1]).groupby(sex).mean()
    pd.testing.assert_series_equal(table.share_treated, shares, check_names=False, atol=0.02)
    assert table.harm_lower[MARKUP] > 0.1 > table.harm_upper[FORMULA]
    assert "The limit is on the mean over everyone" in str(result)


@pytest.mark.parametrize("clustered", [False, True])
def test_a_groups_bounds_are_those_of_its_rows_alone(clustered):
    """Its size is estimated too: a mean over everyone, divided by its share, has a wider bound."""
    rng = np.random.default_rng(1)
    arm, inside = rng.binomial(1, 0.5, ROWS), rng.random(ROWS) < 0.3
    outcome, weights = 50 * arm + rng.normal(size=ROWS), rng.uniform(0.5, 2, ROWS)
    clusters = np.arange(ROWS) // 4 if clustered else None
    means, chances = np.tile([0.0, 50.0], (ROWS, 1)), np.full((ROWS, 2), 0.5)
    seen = steps.Observations(outcome, False, arm, means, chances, weights)
    problem = steps.Problem({"gain": steps.Criterion("y")}, {})
    scores = restrict(steps.make_scores(problem.criteria, {"y": seen}, clusters), inside[:, None])
    (found,) = steps.estimate(np.ones((1, ROWS, 1)), scores, problem)

    each, own = (50 + (4 * arm - 2) * (outcome - 50 * arm))[inside], weights[inside]
    mean = np.average(each, weights=own)
    units = clusters[inside] if clustered else np.arange(len(own))
    error = np.linalg.norm(np.bincount(units, own * (each - mean))) / own.sum()
    assert found["gain"].estimate == pytest.approx(mean)
    assert found["gain"].upper - mean == pytest.approx(t.ppf(0.95, 150) * error, rel=0.1)


def test_the_limit_holds_back_the_group_that_bears_the_harm():
    result, (X, _, sex) = limited(), trial()
    chances = result.policy.predict_proba(X.assign(sex=sex))[:, 1]
    assert (
        0.06 < 0.42 * chances[sex == MARKUP].mean() < 0.15 and chances[sex == FORMULA].mean() > 0.8
    )
    worst = result.estimates["adverse in any group"]
    assert result.groups.harm_upper.max() < worst.upper <= 0.15
    assert result.limits["adverse in any group"].binds and not result.limits["adverse"].binds
    assert result.harm.upper < 0.1 and "group_harm_upper" in result.frontier


def test_other_limits_and_a_tree_keep_to_it():
    tighter, tree = limited().with_limits(max_group_harm=0.08), limited().simplify(2)
    assert (
        0 < tighter.groups.harm_upper.max() <= 0.08
        and tighter.gain.estimate < limited().gain.estimate
    )
    assert tree.chosen and tree.groups.harm_upper.max() <= 0.15


def test_evaluate_sets_the_same_groups_beside_their_limit():
    result, (X, roles, sex) = limited(), trial()
    found = fw.evaluate(result, X.assign(sex=sex), **roles, groups=sex, versus=1)
    pd.testing.assert_frame_equal(found.groups, result.groups)
    assert found.limits.keys() == result.limits.keys()
    np.testing.assert_allclose(
        found.difference.groups.gain, found.groups.gain - found.versus.groups.gain
    )
    other = fw.evaluate(result, X.assign(sex=sex), **roles, groups=X.b > 0.5)
    assert other.unchecked == ("150 extra adverse events per 1,000 people in any group",)


def test_a_limited_group_outside_x_is_modelled_but_not_read():
    X, roles, sex = trial()
    result = fw.fit(X.to_numpy(), **roles, max_harm=0.2, groups=sex, max_group_harm=0.15)
    assert result.facts.covariates[-1] == "sex" and result.policy.columns == ("x1", "x2", "x3")
    assert 0.42 * result.policy.predict_proba(X.to_numpy())[sex == MARKUP, 1].mean() < 0.15


def test_a_registry_adjusts_only_for_groups_that_x_does_not_determine():
    X, _, sex = trial()
    bands = pd.cut(X.a, [0, 0.3, 0.6, 1], labels=["low", "middle", "high"])
    groups = grouped({"band": bands, "sex": sex}, propensity=None).groups
    assert groups.added == ("sex",)
    assert [group.label for group in groups.each[:3]] == ["low", "middle", "high"]


def test_a_tiny_group_leaves_no_trace(tmp_path):
    X, roles, sex = trial()
    result = fw.fit(X, **roles, max_harm=0.1, groups=sex.where(sex.index != 7, "Jane Doe"))
    assert result.groups.rows.sum() == ROWS and len(result.groups) == 2
    result.save(tmp_path / "policy.fwp")
    with zipfile.ZipFile(tmp_path / "policy.fwp") as archive:
        assert b"Jane" not in archive.read("result.json")
    assert "too small to show" in " ".join(str(result).split())
    pooled = grouped(
        np.where(np.arange(ROWS) < 30, np.arange(ROWS), np.where(X.a > 0.1, -1, np.nan))
    )
    assert [group.label for group in pooled.groups.each] == [-1, "(missing)", "(others)"]


def test_a_group_in_which_few_are_treated_is_withheld():
    X, roles, sex = trial()
    found = fw.evaluate(
        (sex == FORMULA) | (X.a == X.a[sex == MARKUP].max()), X, **roles, groups=sex
    )
    assert found.groups.loc[MARKUP].drop("rows").isna().all()
    assert found.groups.loc[FORMULA].notna().all() and "withheld" in str(found)


def test_labels_stay_text_in_the_saved_report(tmp_path):
    limited().save(tmp_path / "policy.fwp")
    loaded = fw.load(tmp_path / "policy.fwp")
    pd.testing.assert_frame_equal(loaded.groups, limited().groups)
    page = loaded.to_html()
    assert "<script>" not in page and "sex: &lt;script&gt;men" in page


def test_the_command_line_writes_the_groups(tmp_path, monkeypatch, capsys):
    from fwpolicy.cli import main

    monkeypatch.setattr("fwpolicy.cli.fit.keep_compiled_programs", lambda: None)
    X, roles, sex = trial()
    X.assign(sex=sex, **roles).to_csv(tmp_path / "trial.csv", index=False)
    line = "--treatment treatment --outcome outcome --adverse adverse --covariates a:sex --json"
    line += " --groups sex --hidden-confounding 1.1 --max-harm 0.2 --max-group-harm 0.15"
    assert main(["fit", str(tmp_path / "trial.csv"), *line.split(), "--out", str(tmp_path)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["robustness"] >= printed["hidden_confounding"] == 1.1
    assert [group["label"] for group in printed["groups"]] == [MARKUP, FORMULA]
    assert list(pd.read_csv(tmp_path / "groups.csv").sex) == [MARKUP, f"'{FORMULA}"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_group_harm": 0.1}, "needs groups="),
        ({"groups": "a"}, "one value for each row"),
        ({"groups": np.arange(ROWS)}, "no group large enough"),
        ({"groups": dict.fromkeys("abc", np.arange(ROWS) // 50)}, "over 50 groups"),
        ({"groups": np.arange(ROWS) % 13, "max_group_harm": 0.1}, "13 limits"),
        ({"groups": np.arange(ROWS) < 3, "max_group_harm": 0.1}, "such as group = True"),
        ({"groups": np.arange(ROWS) % 2, "max_group_harm": {"rash": 0.1}}, "some of .'adverse'"),
        ({"groups": np.arange(ROWS) % 2, "max_group_harm": 5}, "a share of everyone"),
        ({"groups": trial()[1]["outcome"]}, "known before treatment"),
        ({"groups": trial()[1]["treatment"]}, "known before treatment"),
        ({"groups": trial()[2][::-1]}, "index of groups differs"),
    ],
)
def test_bad_groups_are_refused(changes, message):
    X, roles, _ = trial()
    with pytest.raises(ValueError, match=message):
        fw.fit(X, **roles, max_harm=0.1, **changes)
