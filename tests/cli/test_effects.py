"""`predict --effects`, `explain` and `plan`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.bedside import fitted, registry


@pytest.fixture
def people(command):
    X = registry(seed=1)[0][:20]
    X.to_csv("people.csv", index=False)
    for rule in ("soft", "tree"):
        fitted(rule).save(f"{rule}.fwp")
    return X


@pytest.mark.parametrize("rule", ["soft", "tree"])
def test_predict_adds_the_effects_of_people_alone(command, people, rule):
    with Path("people.csv").open("a") as file:
        file.write("Total,,,,\n")
    table = pd.read_csv(
        io.StringIO(command(f"predict {rule}.fwp people.csv --effects --seed 0").out)
    )
    expected = fitted(rule).effects(people)
    np.testing.assert_allclose(table[expected.columns][:-1], expected)
    assert table[expected.columns].iloc[-1].isna().all()


def test_explain_finds_a_person_by_row_or_by_value(command, people):
    expected = fitted("soft").explain(people.iloc[4])
    assert command("explain soft.fwp people.csv --row 5").out == f"{expected}\n"
    found = json.loads(
        command(f"explain soft.fwp people.csv --where number={people.number[4]} --json").out
    )
    assert (found["rank"], found["arm"]) == (pytest.approx(expected.rank), expected.arm)
    assert list(found["covariates"]) == list(expected.covariates.index)


def test_plan_prints_and_writes(command, people):
    assert "\n4,000 " in command("plan soft.fwp --rows 4000 --out plan.png").out
    assert Path("plan.png").read_bytes().startswith(b"\x89PNG")
    printed = json.loads(command("plan soft.fwp --rows 500 4000 --out plan.csv --json").out)
    for table in pd.read_csv("plan.csv"), pd.DataFrame(printed["plan"]):
        pd.testing.assert_frame_equal(table, fitted("soft").plan([500, 4000]))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain soft.fwp people.csv", "20 rows of people. Pick one"),
        ("explain soft.fwp people.csv --row 0", "counting from 1"),
        ("explain soft.fwp people.csv --where site=north", "must pick one person"),
        ("plan soft.fwp --rows 3", "20 or more"),
        ("plan soft.fwp --out plan.pdf", "must end in"),
    ],
)
def test_mistakes_are_named(command, people, line, message):
    done = command(line)
    assert done.status == 1 and message in done.err
