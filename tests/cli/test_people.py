import json
from pathlib import Path

import pandas as pd
import pytest

from fwpolicy.cli.people import find_non_people
from tests.bedside import fitted

HEADER, HELPED = "id,born,age,marker,site", "7,1940-06-01,80,1.0,north"


@pytest.fixture
def predict(command):
    def run(rule, *lines):
        fitted(rule).save("result.fwp")
        Path("people.csv").write_text("\n".join([HEADER, *lines]))
        return command("predict . people.csv --json")

    return run


@pytest.mark.parametrize("rule", ["sharp", "tree"])
@pytest.mark.parametrize(
    "line", ["-,-,-,-,-", "---,---,---,---,---", "Total,,80,1.0,", "8,1940-06-01,999,1.0,north"]
)
def test_what_is_no_patient_of_the_study_gets_control_and_a_flag(predict, rule, line):
    found = json.loads(predict(rule, HELPED, line).out)
    assert (found["policy_arm"], found["policy_unfamiliar"]) == ([1, 0], [0, 1])


def test_a_total_gets_one_note(predict):
    assert predict("sharp", HELPED, "Total,,80,1.0,").err.lower().count("total") == 1


def test_a_total_in_a_study_is_pointed_out(command):
    Path("study.csv").write_text("id,x,arm,y\n1,2,0,1\n2,3,1,0\nTotal,5,1,1\n")
    run = command("evaluate all=1 study.csv --treatment arm --outcome y --covariates x")
    assert "line 4 is a total" in run.err


def test_ages_in_months_are_refused(predict):
    run = predict("sharp", *[HELPED.replace("80", "960")] * 10)
    assert run.status == 1
    assert "'age' is mostly outside" in run.err


@pytest.mark.parametrize(
    ("words", "levels", "totals"),
    [
        (["Partial", "Grand total:"], set(), 1),
        (["Partial", "Total"], {"Total"}, 0),
        (["Total", "Partial", "Total"], set(), 0),
        (["Partial", "Total hip"], set(), 0),
    ],
)
def test_a_category_called_total_is_a_person(words, levels, totals):
    assert find_non_people(pd.DataFrame({"surgery": words, "age": 70}), levels).sum() == totals
