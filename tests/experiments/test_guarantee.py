"""A small, seeded version of the simulation study."""

import pandas as pd
import pytest

from experiments import truth
from experiments.guarantee import tables, tasks
from experiments.guarantee.figure import figure


def run(task, scenarios, draws):
    return pd.DataFrame(
        {"scenario": name, "seed": seed} | row
        for name in scenarios
        for seed in range(draws)
        for row in task(name, seed)
    )


@pytest.fixture(scope="module")
def draws():
    return run(tasks.default, ("binary", "flat", "never_treated", "wrong_model"), 20)


@pytest.mark.parametrize("column", ["breach", "gain_missed"])
def test_the_bounds_hold(draws, column):
    assert not truth.too_many_breaches(dict(iter(draws.groupby("scenario")[column])))


@pytest.mark.parametrize("name", ["binary", "flat", "wrong_model"])
def test_little_gain_is_given_away(draws, name):
    assert draws[draws.scenario == name].share.mean() > truth.reference_limit(name) - 0.08


def test_the_figure_has_a_row_only_for_scenarios_with_draws(draws):
    rows = [label.get_text() for label in figure(draws, draws).axes[0].get_yticklabels()]
    assert rows == [f"{name} (20)" for name in draws.scenario.unique()]


def test_the_study_catches_rules_without_a_certificate():
    variants = run(tasks.variants, ["binary"], 10)
    for method in ("no margin", "unconstrained"):
        assert truth.too_many_breaches({method: variants[variants.method == method].breach})
    assert "summed shortfall" in tables.comparison(variants)


def test_the_correction_removes_most_of_a_wrong_models_bias():
    means = run(tasks.correction, ["binary"], 6).groupby("method").mean(numeric_only=True)
    on, off = means.loc["fit"], means.loc["no correction"]
    assert abs(on.error_r) < abs(off.error_r) / 2
    assert abs(on.error_s) < abs(off.error_s) / 2
    assert on.share > off.share + 0.2
