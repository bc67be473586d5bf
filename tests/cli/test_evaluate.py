import json
from dataclasses import asdict

import numpy as np
import pytest

import fwpolicy as fw
from tests.report.fits import ARMS, MARKUP, doses, study

COHORT = "cohort.csv --treatment dose --outcome good --adverse bleed"
COVARIATES = "--covariates", f"{MARKUP}:noise"


def test_a_saved_policy_against_a_column_is_the_python_call(command, saved):
    table = study(seed=2)
    guideline = np.where(table.noise > 0, ARMS[1], "none")
    table.assign(guideline=np.char.upper(guideline)).to_csv("cohort.csv")
    run = command(f"evaluate . {COHORT} --versus column=guideline --json", *COVARIATES)
    roles = {"treatment": table.dose, "outcome": table.good, "adverse": {"bleed": table.bleed}}
    expected = fw.evaluate(doses(), table.iloc[:, :3], **roles, versus=guideline)
    found = json.loads(run.out)["difference"]
    assert found["gain"] == pytest.approx(asdict(expected.difference.gain))
    limits = json.loads(run.out)["limits"]
    assert {name: limit["maximum"] for name, limit in limits.items()} == {
        "bleed": 0.12,
        "treated": 0.9,
    }


def test_one_arm_for_all_matches_the_difference_in_means(command):
    table = study(seed=2)
    table.to_csv("cohort.csv")
    line = f"evaluate all={ARMS[1]} {COHORT} --control none --covariates noise --json"
    means = table.groupby("dose").good.mean()
    gain = json.loads(command(line).out)["estimates"]["gain"]["estimate"]
    assert gain == pytest.approx(means[ARMS[1]] - means["none"], abs=0.01)


def test_a_saved_policy_is_refused_on_its_own_study(command, saved):
    study().to_csv("cohort.csv")
    assert "learned from these people" in command(f"evaluate . {COHORT}", *COVARIATES).err
